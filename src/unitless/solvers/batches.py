"""The input of gradient descent: rows that can be read repeatedly, and their moments."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from unitless.kernels.compiler import Floats

_CACHED_CELLS = 2**17


class Batch(NamedTuple):
    """Some rows, perhaps none. Only y has been scaled, so x may be the caller's own array."""

    x: Floats  # (rows, terms), row-major and finite
    y: Floats
    weights: Floats | None  # positive; they count as repeats


class RowScaling(NamedTuple):
    """The scaling that the user asked for: (x − centers)·factors."""

    centers: Floats
    factors: Floats

    def apply(self, x: Floats) -> Floats:
        return (x - self.centers) * self.factors


@dataclass(frozen=True)
class Problem:
    """Minimise ½·weighted MSE + ½·ridge·‖w‖². The intercept is not penalised."""

    batches: Callable[[], Iterable[Batch]]  # each call is a pass, which may parse a sorted file
    names: Sequence[str]
    rows: int
    total_weight: float
    intercept: bool
    means: Floats
    spreads: Floats  # population standard deviations; 0 only without an intercept
    target_mean: float
    target_spread: float
    ridge: float
    # Mean cross-products of [terms, target], centred if there is an intercept. Without a ridge,
    # its terms are independent. None for a very wide table, whose terms may be anything.
    covariance: Floats | None
    scaling: RowScaling | None = None  # of the batches' x; all the figures above are after it

    def arrays(self) -> Iterator[tuple[Floats, Floats, Floats]]:
        """One pass, as kernels take it: x, y, and weights that average 1 or are empty."""
        for x, y, weights in self.batches():
            if len(y):
                mean_weight = self.total_weight / self.rows
                relative = np.empty(0) if weights is None else weights / mean_weight
                yield read_only(x), read_only(y), read_only(relative)

    def scaled_arrays(self) -> Iterator[tuple[Floats, Floats]]:
        """One pass for NumPy: scaled copies of x, a few rows at a time, and their weights."""
        step = _CACHED_CELLS // (len(self.means) + 1) + 1
        for x, _, weights in self.arrays():
            for rows in (slice(start, start + step) for start in range(0, len(x), step)):
                yield self.scaling.apply(x[rows]) if self.scaling else x[rows], weights[rows]


def read_only(values: Floats) -> Floats:
    """One kind of array for the kernels, which would compile again for each other kind."""
    view = np.ascontiguousarray(values, dtype=np.float64).view()
    view.flags.writeable = False
    return view
