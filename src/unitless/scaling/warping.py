"""Reading a chunk's columns through their warps, with the checks that go with it."""

from collections.abc import Sequence
from operator import gt

import numpy as np

from unitless.kernels.block import Block
from unitless.kernels.compiler import Floats
from unitless.scaling.methods import METHODS
from unitless.scaling.warps import Warp
from unitless.summaries.moments import Moments
from unitless.tables.table import Table

_CACHED_ROWS = 2**15


class Warping:
    """Some numeric columns of a table, each with its method and what that does first."""

    def __init__(
        self, positions: Sequence[int], methods: Sequence[str], warps: Sequence[Warp | None]
    ) -> None:
        self.positions, self.methods, self.warps = positions, methods, warps
        self.floors = [METHODS[name].domain.floor for name in methods]
        self.warped = [j for j, warp in enumerate(warps) if warp is not None]

    def select(self, columns: Sequence[int]) -> "Warping":
        return Warping(
            [self.positions[j] for j in columns],
            [self.methods[j] for j in columns],
            [self.warps[j] for j in columns],
        )

    def measure(self, chunk: Table) -> Moments:
        """The moments of the raw columns, which must be finite and in their domains."""
        moments = Moments.of(chunk.numbers(self.positions), chunk.weights)
        self.check(chunk, moments.low, moments.high)
        return moments

    def check(self, chunk: Table, low: Floats, high: Floats) -> None:
        """Given the raw columns' extremes, refuse infinity and values outside a domain."""
        if all(map(gt, low.tolist(), self.floors)) and np.inf not in high.tolist():
            return
        chunk.require_finite(self.positions, low, high)
        j = int(np.argmax(low <= self.floors))
        name, floor = self.methods[j], self.floors[j]
        others = "'log1p' or 'yeojohnson'" if low[j] > -1 else "'yeojohnson' or 'zscore'"
        if METHODS[name].affine:
            others = "'maxabs'"
        elif self.positions[j] in chunk.schema.target_positions:
            others = "'log1p'" if low[j] > -1 else "'none'"
        why = f", but {name} needs values {METHODS[name].domain.words}. Use {others} instead."
        state = f"is outside the domain of {name}"
        raise chunk.refuse(self.positions[j], lambda values: values <= floor, why, state)

    def apply(self, raw: Block) -> Block:
        """The block with its warped columns replaced."""
        if not self.warped:
            return raw
        columns = raw.select(self.warped).copy()
        with np.errstate(all="ignore"):  # callers check the extremes
            for values, warp in zip(columns, filter(None, self.warps), strict=True):
                for start in range(0, len(values), _CACHED_ROWS):
                    part = values[start : start + _CACHED_ROWS]
                    part[:] = warp.apply(part)
        return raw.replace(self.warped, Block.of_matrix(columns.T))
