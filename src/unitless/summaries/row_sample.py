"""A random sample of whole rows, text included: the rows that `Sample` would draw."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from unitless.kernels.block import Array
from unitless.kernels.compiler import Floats, Integers
from unitless.kernels.lookup import draw_lots
from unitless.summaries.sample import lot_limit
from unitless.tables.cells import Cells, Labels, concatenated
from unitless.tables.columns import Columns
from unitless.tables.schema import Schema
from unitless.tables.table import Table

_MOST_PIECES, _SPARE_CELLS = 64, 2**20


class _Piece(NamedTuple):
    lots: Integers
    tags: Integers
    weights: Floats
    columns: dict[int, Cells]  # by position


class RowSample(NamedTuple):
    """About `size` rows, or all if there are no more. Each has a tag, such as its fold."""

    pieces: list[_Piece]
    reach: int  # the whole table has at least this many rows
    size: int

    @classmethod
    def of(
        cls,
        chunk: Table,
        positions: Sequence[int],
        tags: Callable[[Integers], Integers],
        size: int,
        known: int,
    ) -> "RowSample":
        """If the table is `known` to have many rows, its first chunks need copy fewer."""
        reach = max(chunk.start + chunk.rows, known)
        rows, lots = draw_lots(chunk.start, chunk.rows, lot_limit(size, reach))
        weights = np.ones(len(rows)) if chunk.weights is None else chunk.weights[rows]
        if isinstance(chunk.cells, np.ndarray) and len(positions) > chunk.cells.shape[1]:
            whole = [*_rows_of(chunk.cells, rows).T, *(_taken(y, rows) for y in chunk.targets)]
            columns = dict(enumerate(whole))  # a row's cells may lie side by side
        else:
            columns = {at: _taken(chunk.column(at), rows) for at in positions}
        return cls([_Piece(lots, tags(rows), weights, columns)], reach, size)

    def merge(self, other: "RowSample") -> "RowSample":
        both = RowSample(self.pieces + other.pieces, max(self.reach, other.reach), self.size)
        rows = sum(len(piece.lots) for piece in both.pieces)
        spare = min(3 * self.size, _SPARE_CELLS // len(self.pieces[0].columns))
        if rows <= self.size + spare and len(both.pieces) <= _MOST_PIECES:
            return both  # thinning at every merge would copy the sample once for each chunk
        return both._replace(pieces=[both._thinned()])

    @property
    def is_whole(self) -> bool:
        return self.reach <= self.size

    def with_column(self, position: int, source: int) -> "RowSample":
        """With the column at `source` in the place of that at `position`."""
        moved = [p._replace(columns=p.columns | {position: p.columns[source]}) for p in self.pieces]
        return self._replace(pieces=moved)

    def table(self, schema: Schema) -> tuple[Table, Integers]:
        """The rows, with only the sampled columns, and their tags."""
        _, tags, weights, columns = self._thinned()
        features = Columns.of(list(map(columns.get, range(len(schema.names)))), len(tags))
        targets = tuple(columns[at] for at in schema.target_positions)
        return Table(schema, len(tags), features, targets, weights), tags

    def _thinned(self) -> _Piece:
        if len(self.pieces) == 1 and self.is_whole:
            return self.pieces[0]
        limit = lot_limit(self.size, self.reach)
        kept = [(piece, (piece.lots < limit).nonzero()[0]) for piece in self.pieces]
        lots, tags, weights = zip(
            *((p.lots[rows], p.tags[rows], p.weights[rows]) for p, rows in kept), strict=True
        )
        columns = {  # one at a time, so that the sample is never held three times over
            at: concatenated([_taken(p.columns[at], rows) for p, rows in kept])
            for at in self.pieces[0].columns
        }
        return _Piece(np.concatenate(lots), np.concatenate(tags), np.concatenate(weights), columns)


def _rows_of(matrix: Array, rows: Integers) -> Array:
    """`take` is the quicker, but it would first copy a matrix that isn't contiguous."""
    return matrix.take(rows, axis=0) if matrix.flags.c_contiguous else matrix[rows]


def _taken(cells: Cells, rows: Integers) -> Cells:
    """Text keeps no more levels than it has rows: a column of postcodes may have millions."""
    if not isinstance(cells, Labels) or len(cells.levels) <= len(rows):
        return cells[rows]
    present, codes = np.unique(np.append(-1, cells.codes[rows]), return_inverse=True)
    return Labels(codes[1:] - 1, [cells.levels[code] for code in present[1:].tolist()])
