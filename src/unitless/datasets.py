"""Generated data for the lesson and the examples."""

import numpy as np
from numpy.typing import NDArray


def house_prices(
    rows: int = 1000, *, random_state: int = 0
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Flats with their distance to the centre (km) and floor area (m²), and their price (¥10,000).

    The law is that of section 5.3 of Microsoft's textbook *ai-edu*:
    price = 2·(20 − km) + 5·m² + 10 + noise, so 93 m² at 15 km is worth 485.

    >>> X, y = house_prices()
    >>> X.shape, y.shape
    ((1000, 2), (1000,))
    """
    random = np.random.default_rng(random_state)
    km = random.uniform(2, 22, rows)
    area = random.integers(40, 120, rows)
    noise = random.integers(-49, 50, rows)
    return np.column_stack([km, area]), 2 * (20 - km) + 5 * area + 10 + noise
