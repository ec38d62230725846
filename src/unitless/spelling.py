"""How a training file spelt its cells. A model keeps it, to read later files the same way."""

from dataclasses import dataclass, field
from typing import Literal

Mark = Literal[".", ","]
DateOrder = Literal["day-first", "month-first"]


@dataclass(frozen=True)
class Spelling:
    """What a short file can't show: whether `1.234` is a fraction, and `01/02/2024` in January.

    >>> Spelling(na=("-200",), decimal={"price": ","}).decimal["price"]
    ','
    """

    na: tuple[str, ...] = ()
    decimal: dict[str, Mark] = field(default_factory=dict)
    dates: dict[str, DateOrder] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    headerless_width: int = 0  # the number of columns, if only their positions name them
