"""A table too large for memory, as frames that are made anew for each pass."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from unitless.kernels import pages
from unitless.tables.inputs import as_table, read_weights
from unitless.tables.source import Source
from unitless.tables.table import Table, row_number

_WIDE = 700  # columns, from which the memory matters more than the time to take it again


class Stream(Source):
    """`empty` is a Polars frame with the columns of all the others, `target` and `weight` too."""

    def __init__(
        self,
        frames: Callable[[], Iterable[Any]],
        empty: Any,
        target: str | Sequence[str] | None = None,
        weight: str | None = None,
        locate: Callable[[int], str] = row_number,
    ) -> None:
        self._frames, self._empty, self._locate = frames, empty, locate
        self._targets, self._weight = [target] if isinstance(target, str) else target or (), weight
        self.schema = self._table(empty).schema

    def tables(self) -> Iterator[Table]:
        start = 0
        for frame in self._frames():
            if len(frame):
                yield self._table(frame, start)
                start += len(frame)
                if frame.width > _WIDE:
                    pages.release_freed()
        if start == 0:
            yield self._table(self._empty)

    def _table(self, frame: Any, start: int = 0) -> Table:
        columns = {column.name: column for column in frame.iter_columns()}
        targets, weights = list(map(columns.pop, self._targets)), columns.pop(self._weight, None)
        y = type(frame)(targets) if targets[1:] else next(iter(targets), None)
        table = as_table(type(frame)(list(columns.values())), y, labels=True)
        table.start, table.locate = start, self._locate
        if weights is not None:
            table.weights = read_weights(weights, table)
        return table
