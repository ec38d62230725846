"""Applying fitted scales, or their inverses, to the columns of a table."""

from collections.abc import Callable, Sequence
from typing import Literal, TypeAlias

import numpy as np

from unitless.caching import cached_property
from unitless.kernels.affine import UNCHANGED, extremes, rescale, unchanged
from unitless.kernels.block import Array, Block
from unitless.kernels.compiler import Floats
from unitless.kernels.threads import in_parallel
from unitless.scaling.domain_check import DomainCheck
from unitless.scaling.scale import Scale
from unitless.scaling.warps import Elementary, Warp
from unitless.tables.table import Table

_CACHED_CELLS = 2**17  # NumPy's functions run on pieces that stay in the cache
_GROUPS = 16  # of columns, to share out among threads
_FEWEST_ROWS = 2**14  # of a piece whose columns each take calls of their own
_LARGEST_LOG = 709  # of a float64

Met: TypeAlias = list[Floats] | None


class Transform:
    """z = (warp(x) − center) / scale + offset for each scale, or the inverse, in parallel.

    A list given as `met` gains the extremes (2, scales) of each piece of a forward pass.
    """

    def __init__(self, scales: Sequence[Scale], *, inverse: bool = False) -> None:
        self.scales, self._inverse = scales, inverse
        parameters = [scale.parameters for scale in scales]
        self._parameters = np.array(parameters).reshape(-1, 5).T.copy()
        self._warps = [scale.warp for scale in scales]
        self._same_warp = all(warp == self._warps[0] for warp in self._warps)
        self._rescales = any(each != UNCHANGED for each in parameters)
        self._check = DomainCheck(scales, inverse)

    def matrix(self, table: Table, positions: Sequence[int], met: Met = None) -> Array:
        """The results as one array, laid out as the input is where that is faster."""
        single = {table.schema.kinds[j] for j in positions or [0]} == {"float32"}
        row_major = self._same_warp and table.is_row_major(positions)
        shape, dtype = (table.rows, len(positions)), np.float32 if single else np.float64
        out = np.empty(shape, dtype, "C" if row_major else "F")
        warp, cells = self._warps[0] if self._same_warp and positions else None, table.cells
        whole = isinstance(cells, np.ndarray) and list(positions) == list(range(cells.shape[1]))
        if isinstance(warp, Elementary) and whole and _is_plain(cells):
            self._in_pieces(
                table,
                lambda piece, rows: self._with_ufunc(warp, piece, out[rows]),
                met,
                cached=False,
            )
        else:
            self._fill(table, positions, Block.of_matrix(out), met)
        return out

    def columns(self, table: Table, positions: Sequence[int], met: Met = None) -> list[Array]:
        """The results as contiguous columns, each float32 if its input was."""
        singles = [table.schema.kinds[j] == "float32" for j in positions]
        if len(set(singles)) < 2 and not (self._same_warp and table.is_row_major(positions)):
            return list(self.matrix(table, positions, met).T)
        # One allocation for each dtype, large enough for NumPy to ask for huge pages.
        pools = {
            single: iter(np.empty((singles.count(single), table.rows), "f4" if single else "f8"))
            for single in set(singles)
        }
        columns = [next(pools[single]) for single in singles]
        self._fill(table, positions, Block.of_columns(columns, table.rows), met)
        return columns

    def _fill(self, table: Table, positions: Sequence[int], out: Block, met: Met) -> None:
        transposed = table.is_row_major(positions) and not out.is_row_major()
        staged = transposed or any(self._warps)
        step = self._with_warps if staged else self._affine_only

        def fill(piece: Table, rows: slice) -> Floats:
            return step(piece, positions, out.slice(rows.start, rows.stop))

        if not out.is_row_major() and len(positions) >= _GROUPS * (4 if staged else 1):
            seen = self._by_columns(table, positions, out, staged)
            if met is not None:
                met.append(seen)
        elif positions:
            self._in_pieces(table, fill, met, cached=staged)

    def _by_columns(
        self, table: Table, positions: Sequence[int], out: Block, staged: bool
    ) -> Floats:
        """Threads that split a column-major result by rows would fight over each new page."""
        groups = _GROUPS if table.rows * len(positions) > _CACHED_CELLS else 1
        edges = [len(positions) * k // groups for k in range(groups + 1)]
        rows = 2 * _FEWEST_ROWS if staged else table.rows or 1

        def fill(k: int) -> Floats:
            some = slice(edges[k], edges[k + 1])
            part = Transform(self.scales[some], inverse=self._inverse) if groups > 1 else self
            step = part._with_warps if staged else part._affine_only
            own, starts = out.select(range(len(positions))[some]), range(0, table.rows or 1, rows)
            pieces = zip(table.pieces(rows), starts, strict=True)
            return overall([step(p, positions[some], own.slice(i, i + rows)) for p, i in pieces])

        return np.hstack(list(in_parallel(fill, range(groups))))

    def _in_pieces(
        self, table: Table, work: Callable[[Table, slice], Floats], met: Met, cached: bool
    ) -> None:
        step = max(_CACHED_CELLS // len(self.scales), 1 if self._same_warp else _FEWEST_ROWS)

        def work_on(chunk: Table) -> None:
            for piece in chunk.pieces(step) if cached else [chunk]:
                first = piece.start - table.start
                seen = work(piece, slice(first, first + piece.rows))
                if met is not None:
                    met.append(seen)

        if table.rows:
            table.map_reduce(work_on, lambda *_: None)

    def _affine_only(self, piece: Table, positions: Sequence[int], out: Block) -> Floats:
        """No warp: one loop from the caller's memory to the result."""
        seen = rescale(piece.numbers(positions), out, self._parameters, inverse=self._inverse)
        self._check.inputs(piece, positions, *(span := _span(seen)))
        self._check.results(piece, positions, *span)
        return seen

    def _with_warps(self, piece: Table, positions: Sequence[int], out: Block) -> Floats:
        """Into float64 in the result's layout, through the warps, and into the result."""
        source, inverse = piece.numbers(positions), self._inverse
        before, after = (self._unchanged, self._parameters)[:: -1 if inverse else 1]
        order: Literal["C", "F"] = "C" if out.is_row_major() else "F"
        if source.is_row_major() and order == "F":
            source = staged = Block.of_matrix(values := source.copy().T)
        else:
            staged = Block.of_matrix(values := np.empty((source.rows, source.width), order=order))
        if source is staged and not inverse:
            seen = extremes(source)
        else:
            seen = rescale(source, staged, before, inverse=inverse)
        self._check.inputs(piece, positions, *_span(seen))
        if self._same_warp:
            flat = self._warped(self._warps[0], values.ravel(order))
            values = flat.reshape(values.shape, order=order)
        else:
            for warp, column in zip(self._warps, values.T, strict=True):
                column[:] = self._warped(warp, column)
        low, high = _span(rescale(Block.of_matrix(values), out, after, inverse=inverse))
        if inverse and np.isnan(values.max()):  # missing, or beyond the warp's reach
            self._check.every_result(piece, positions)
        self._check.results(piece, positions, low, high)
        return seen

    def _with_ufunc(self, warp: Elementary, piece: Table, out: Floats) -> Floats:
        """NumPy's function straight from a matrix into the result, in half the time of staging."""
        matrix, positions = np.asarray(piece.cells), range(out.shape[1])
        found, step = [], max(_CACHED_CELLS // len(positions), 64)
        with np.errstate(all="ignore"):
            for start in range(0, len(out), step):
                x, z = matrix[start : start + step], out[start : start + step]
                if self._inverse and self._rescales:
                    rescale(Block.of_matrix(x), Block.of_matrix(z), self._parameters, inverse=True)
                    x = z
                found.append(extremes(Block.of_matrix(x)))
                (warp.inverse if self._inverse else warp.function)(x, out=z)
                if self._rescales and not self._inverse:
                    rescale(Block.of_matrix(z), Block.of_matrix(z), self._parameters)
        low, high = _span(seen := overall(found))
        self._check.inputs(piece, positions, low, high)
        if self._inverse and max(-low, high) > min(warp.reach, _LARGEST_LOG):
            self._check.every_result(piece, positions)
        return seen

    def _warped(self, warp: Warp | None, values: Floats) -> Floats:
        if warp is None:
            return values
        with np.errstate(all="ignore"):
            warped: Floats = warp.invert(values) if self._inverse else warp.apply(values)
        return warped

    @cached_property
    def _unchanged(self) -> Floats:
        return unchanged(len(self.scales))


def overall(met: Sequence[Floats]) -> Floats:
    """The extremes (2, columns) of several pieces together."""
    if len(met) == 1:
        return met[0]
    return np.array((np.min(met, axis=0)[0], np.max(met, axis=0)[1]))


def _span(seen: Floats) -> tuple[float, float]:
    lows, highs = seen.tolist()
    return min(lows), max(highs)


def _is_plain(cells: object) -> bool:
    """Whether NumPy will take its vector loops, whose last bit can differ from its others'."""
    if not isinstance(cells, np.ndarray) or cells.dtype != np.float64:
        return False
    return bool(cells.flags.c_contiguous or cells.flags.f_contiguous)
