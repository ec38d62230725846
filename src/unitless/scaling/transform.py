"""Applying fitted scales, or their inverses, to the columns of a table."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from unitless.kernels.affine import UNCHANGED, rescale
from unitless.kernels.block import Array, Block
from unitless.kernels.compiler import Floats
from unitless.scaling.methods import METHODS
from unitless.scaling.scale import Scale
from unitless.scaling.warping import Warping, require_image
from unitless.scaling.warps import Warp
from unitless.tables.table import Table

_CACHED_CELLS = 2**16  # NumPy's functions run on pieces that stay in the cache
_FEWEST_ROWS = 2**13  # of a piece whose columns each take calls of their own


class Transform:
    def __init__(self, scales: Sequence[Scale]) -> None:
        self.scales = scales
        self._parameters = np.array([scale.parameters for scale in scales]).reshape(-1, 5).T.copy()
        self._warps = [scale.warp for scale in scales]
        self._alike = all(warp == self._warps[0] for warp in self._warps)
        self._floor = max((METHODS[each.method].domain.floor for each in scales), default=0.0)

    def matrix(self, table: Table, positions: Sequence[int], *, inverse: bool = False) -> Array:
        """The results as one array, laid out as the input is where that is faster."""
        single = all(table.schema.kinds[j] == "float32" for j in positions)
        row_major = self._alike and table.is_row_major(positions)
        shape, dtype = (table.rows, len(positions)), np.float32 if single else np.float64
        out = np.empty(shape, dtype, "C" if row_major else "F")
        self._fill(table, positions, Block.of_matrix(out), inverse)
        return out

    def columns(self, table: Table, positions: Sequence[int], *, inverse: bool) -> list[Array]:
        """The results as contiguous columns, each float32 if its input was."""
        singles = [table.schema.kinds[j] == "float32" for j in positions]
        # One allocation for each dtype, large enough for NumPy to ask for huge pages.
        pools = {
            single: iter(np.empty((singles.count(single), table.rows), "f4" if single else "f8"))
            for single in set(singles)
        }
        columns = [next(pools[single]) for single in singles]
        self._fill(table, positions, Block.of_columns(columns, table.rows), inverse)
        return columns

    def _fill(self, table: Table, positions: Sequence[int], out: Block, inverse: bool) -> None:
        def fill_chunk(chunk: Table) -> None:
            first = chunk.start - table.start
            self._fill_chunk(chunk, positions, out.slice(first, first + chunk.rows), inverse)

        if positions and table.rows:
            table.fold(fill_chunk, lambda *_: None)

    def _fill_chunk(
        self, chunk: Table, positions: Sequence[int], out: Block, inverse: bool
    ) -> None:
        block = chunk.numbers(positions)
        row_major = out.is_row_major()
        transposed = block.is_row_major() and not row_major
        if not any(self._warps) and not transposed:
            extremes = rescale(block, out, self._parameters, inverse=inverse)
            self._check(chunk, positions, *extremes, inverse)
            return
        before, after = self._unchanged, self._parameters
        if inverse:
            before, after = after, before
        step = max(_CACHED_CELLS // block.width, 1 if self._alike else _FEWEST_ROWS)
        for start in range(0, chunk.rows, step):
            source = block.slice(start, start + step)
            if transposed:
                values = source.copy().T
            else:
                values = np.empty((source.rows, source.width), order="C" if row_major else "F")
            work = Block.of_matrix(values)
            extremes = rescale(work if transposed else source, work, before, inverse=inverse)
            self._check(chunk, positions, *extremes, inverse, slice(start, start + step))
            with np.errstate(all="ignore"):
                for part, warp in self._by_warp(values):
                    result = warp.invert(part) if inverse else warp.apply(part)
                    if inverse and (np.isfinite(result) != np.isfinite(part)).any():
                        self._refuse_unreachable(chunk, positions, inverse)
                    part[...] = result
            low, high = rescale(work, out.slice(start, start + step), after, inverse=inverse)
            if low == -np.inf or high == np.inf:
                self._refuse_unreachable(chunk, positions, inverse)

    @cached_property
    def _unchanged(self) -> Floats:
        return np.array(UNCHANGED)[:, None].repeat(len(self.scales), axis=1)

    def _by_warp(self, values: Floats) -> Iterator[tuple[Floats, Warp]]:
        parts = [values.ravel("K")] if self._alike else values.T
        return ((part, warp) for part, warp in zip(parts, self._warps, strict=False) if warp)

    def _check(
        self,
        chunk: Table,
        positions: Sequence[int],
        low: float,
        high: float,
        inverse: bool,
        rows: slice | None = None,
    ) -> None:
        """Look at each column only if the extremes of them all leave room for a fault."""
        if low > (-np.inf if inverse else self._floor) and high < np.inf:
            return
        methods = ["none" if inverse else scale.method for scale in self.scales]
        piece = chunk.slice(rows.start, rows.stop) if rows else chunk
        Warping(positions, methods, self._warps).measure(piece)

    def _refuse_unreachable(self, chunk: Table, positions: Sequence[int], inverse: bool) -> None:
        for position, scale in zip(positions, self.scales, strict=True):
            require_image(chunk, position, scale, inverse=inverse)
