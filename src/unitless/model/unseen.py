"""The levels that a later table has, and training did not."""

from typing import NamedTuple

import numpy as np

from unitless.kernels.block import Array
from unitless.tables.cells import Label, Labels

_MOST_LEVELS = 100  # past these, only the rows are counted


class UnseenLevels(NamedTuple):
    rows: int
    levels: tuple[Label, ...]

    @classmethod
    def of(cls, codes: Array, labels: Labels) -> "UnseenLevels":
        """`codes` are those of the rows that have one."""
        distinct = np.unique(codes)[:_MOST_LEVELS].tolist()
        return cls(len(codes), tuple(None if k < 0 else labels.levels[k] for k in distinct))

    def merge(self, other: "UnseenLevels") -> "UnseenLevels":
        levels = tuple(dict.fromkeys(self.levels + other.levels))
        return UnseenLevels(self.rows + other.rows, levels[:_MOST_LEVELS])
