"""Rows in memory: a caller's array or frame, or one chunk of any source."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from unitless.errors import CellError, DataError
from unitless.kernels.block import FORMATS, Array, Block
from unitless.kernels.compiler import Flags, Floats, Integers
from unitless.kernels.threads import in_parallel, merge_in_tree
from unitless.notices import Notice
from unitless.tables.cells import EXACT_INTEGERS, Cells, Labels
from unitless.tables.columns import Columns
from unitless.tables.schema import Schema
from unitless.tables.source import Source, Summary

# A chunk is a sixteenth of the table, within these numbers of cells: enough work to hide Python's
# share, and enough chunks for many cores.
_FEWEST_CELLS, _MOST_CELLS = 2**19, 2**22
# A wide table needs longer ones, since each costs calls for every column, and a merge. But two
# halves on two cores repay that from a few rows a column.
_FEWEST_ROWS_A_COLUMN, _ENOUGH_ROWS, _HALVED_ROWS_A_COLUMN = 64, 2**14, 4


def row_number(position: int) -> str:
    return f"row {position}"


@dataclass(slots=True)
class Table(Source):
    schema: Schema
    rows: int
    cells: Array | Columns  # a numeric matrix, or columns of any kind
    targets: tuple[Cells, ...] = ()
    weights: Floats | None = None
    start: int = 0  # the position of the first row in the whole source
    locate: Callable[[int], str] = row_number  # words for such a position

    def tables(self) -> Iterator["Table"]:
        yield self

    def map_reduce(
        self,
        summarise: Callable[["Table"], Summary],
        merge: Callable[[Summary, Summary], Summary],
        finish: Callable[[Summary], Summary] | None = None,
    ) -> Summary:
        if self.rows <= _FEWEST_ROWS_A_COLUMN or self.rows <= (step := self._chunk_rows()):
            merged = summarise(self)
        else:
            starts = range(0, self.rows, step)
            summaries = in_parallel(lambda row: summarise(self.slice(row, row + step)), starts)
            merged = merge_in_tree(merge, summaries)
        return finish(merged) if finish else merged

    def map(self, change: Callable[["Table"], "Table"], schema: Schema) -> "Table":
        return change(self)

    def with_columns(self, schema: Schema, columns: Sequence[Cells | None]) -> "Table":
        """The same rows, targets and weights with other features."""
        return replace(self, schema=schema, cells=Columns.of(columns, self.rows))

    def _chunk_rows(self) -> int:
        width = len(self.schema.names) or 1
        cells = min(max(self.rows * width // 16, _FEWEST_CELLS), _MOST_CELLS)
        if isinstance(self.cells, np.ndarray) and self.cells.dtype not in FORMATS:
            cells //= 4  # each chunk is copied to float64
        half = max(ceil(self.rows / 2), _HALVED_ROWS_A_COLUMN * width)
        step = max(cells // width, min(_FEWEST_ROWS_A_COLUMN * width, _ENOUGH_ROWS, half))
        if self.rows <= step:
            return step
        return ceil(self.rows / (2 * ceil(self.rows / (2 * step))))  # an even number, all alike

    def slice(self, start: int, stop: int) -> "Table":
        rows = slice(start, stop)
        return Table(
            self.schema,
            min(stop, self.rows) - start,
            self.cells[rows],
            tuple([target[rows] for target in self.targets]),
            None if self.weights is None else self.weights[rows],
            self.start + start,
            self.locate,
        )

    def take(self, rows: Integers) -> "Table":
        """A copy of some rows."""
        if isinstance(cells := self.cells, np.ndarray):
            taken: Array | Columns = cells[rows]
        else:
            columns = map(cells.column, range(len(self.schema.names)))
            taken = Columns.of(
                [None if each is None else each[rows] for each in columns], len(rows)
            )
        weights = None if self.weights is None else self.weights[rows]
        targets = tuple(target[rows] for target in self.targets)
        return Table(
            self.schema, len(rows), taken, targets, weights, 0, lambda k: self.place(int(rows[k]))
        )

    def copy(self) -> "Table":
        """The same rows, in memory of their own."""
        cells = self.cells.copy("K") if isinstance(self.cells, np.ndarray) else self.cells.copy()
        targets = tuple([target.copy() for target in self.targets])
        weights = None if self.weights is None else self.weights.copy()
        return Table(self.schema, self.rows, cells, targets, weights, self.start, self.locate)

    def spaced(self, most: int, first: int | None = None) -> "Table":
        """At most so many rows, evenly spaced. Only the `first` of them need be there."""
        if self.rows <= most:
            return self
        return self.take(np.arange(min(first or most, most)) * (self.rows - 1) // max(most - 1, 1))

    def pieces(self, rows: int) -> Iterator["Table"]:
        if self.rows <= rows:
            return iter([self])
        return (self.slice(start, start + rows) for start in range(0, self.rows, rows))

    def only(self, wanted: Flags) -> "Table":
        """The same table, with a weight of zero on every other row."""
        weights = wanted.astype(float) if self.weights is None else wanted * self.weights
        return Table(
            self.schema, self.rows, self.cells, self.targets, weights, self.start, self.locate
        )

    def column(self, position: int) -> Cells:
        if position >= (width := len(self.schema.names)):
            column: Cells | None = self.targets[position - width]
        elif isinstance(self.cells, np.ndarray):
            column = self.cells[:, position]
        else:
            column = self.cells.column(position)
        assert column is not None
        return column

    def values(self, position: int) -> Array:
        """A column that must be numeric. Text will do only if all of it is missing."""
        column = self.column(position)
        if not isinstance(column, Labels):
            return column
        if column.codes.max(initial=-1) < 0:
            return np.full(self.rows, np.nan)
        row = int(np.argmax(column.codes >= 0))
        raise DataError(
            f"Column {self.schema[position].name!r} has text ({column.levels[column.codes[row]]!r} "
            f"in {self.place(row)}) where numbers or dates are needed. Convert it first."
        )

    def numbers(self, positions: Sequence[int]) -> Block:
        """Numeric columns, in place where their dtype allows. Targets may come last."""
        count, cells = len(positions), self.cells
        if isinstance(cells, np.ndarray) and positions == range(count) and cells.shape[1] <= count:
            return Block.of_matrix(cells, [*map(self.values, range(cells.shape[1], count))])
        while count and positions[count - 1] >= len(self.schema.names):
            count -= 1
        features, targets = positions[:count], positions[count:]
        if isinstance(self.cells, Columns):
            block = self.cells.in_place(features)
        elif self.cells.dtype in FORMATS or len(features) == self.cells.shape[1]:
            block = Block.of_matrix(self.cells).select(features)
        else:  # convert no more than is needed
            block = Block.of_matrix(self.cells[:, features])
        if block is None:
            return Block.of_columns([self.values(position) for position in positions], self.rows)
        if len(targets):
            return block.beside(Block.of_columns(list(map(self.values, targets)), self.rows))
        return block

    def is_row_major(self, positions: Sequence[int]) -> bool:
        if len(positions) < 2:
            return False
        column = self.column(positions[0])
        return not isinstance(column, Labels) and column.strides[0] != column.itemsize

    def labels(self, position: int) -> Labels:
        column = self.column(position)
        if isinstance(column, Labels):
            return column
        rounded = self.schema[position].kind == "integer" and column.dtype.kind == "f"
        if rounded and (abs(column) > EXACT_INTEGERS).any():
            why = ", too large to be told from its neighbours beside missing cells. Make it text."
            raise self.refuse(position, lambda values: abs(values) > EXACT_INTEGERS, why)
        return Labels.of_numbers(column)

    def missing(self, position: int) -> Flags:
        column = self.column(position)
        return column.codes < 0 if isinstance(column, Labels) else np.isnan(column)

    def place(self, row: int) -> str:
        return self.locate(self.start + row)

    def refuse(
        self, position: int, faulty: Callable[[Array], Flags], why: str, state: str = "is too large"
    ) -> DataError:
        """An error that names the first faulty cell of a column. `state` fits any of them."""
        values, name = self.values(position), self.schema[position].name
        rows = faulty(values)
        row = int(np.argmax(rows if self.weights is None else rows & (self.weights > 0)))
        shown = "infinity" if np.isinf(values[row]) else f"{values[row]:g}"
        error = CellError(f"Column {name!r} has {shown} in {self.place(row)}{why}")
        error.rows, error.reason = self.start + rows.nonzero()[0], f"column {name!r} {state}"
        return error

    def refuse_missing(self, position: int) -> DataError:
        gaps = self.missing(position)
        row = int(np.argmax(gaps if self.weights is None else gaps & (self.weights > 0)))
        fact = "Column {column!r} has a missing value (NaN) in {place}, and {--missing error}."
        remedy = "Fill it in, or use {--missing auto} or {--missing drop}."
        name = self.schema[position].name
        return DataError(Notice("missing_refused", fact, remedy, [name], place=self.place(row)))

    def require_finite(self, positions: Sequence[int], low: Floats, high: Floats) -> None:
        """Given the extremes of some columns, refuse the first that has an infinity."""
        if -np.inf not in low.tolist() and np.inf not in high.tolist():
            return
        for j in ((low == -np.inf) | (high == np.inf)).nonzero()[0]:
            why = ". Correct it, or mark it as missing (NaN)."
            raise self.refuse(positions[j], np.isinf, why, "is infinite")
