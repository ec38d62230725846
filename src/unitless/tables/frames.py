"""pandas, Polars and PyArrow frames as tables, and results as frames of the same kind."""

from collections.abc import Container, Sequence
from typing import Any

import numpy as np

from unitless.caching import cached_property
from unitless.errors import DataError
from unitless.kernels.block import Array
from unitless.lazy import is_instance, nw
from unitless.tables.cells import number_kind
from unitless.tables.schema import Schema
from unitless.tables.series import (
    PLAIN_KINDS,
    UNREAD,
    ReadColumn,
    column_names,
    read_column,
    read_series,
    table_of,
)
from unitless.tables.table import Table

_FEW_ROWS = 512


def is_frame(data: Any) -> bool:
    return (
        is_instance(data, "polars", "DataFrame")
        or is_instance(data, "polars", "LazyFrame")
        or is_instance(data, "pyarrow", "RecordBatch")
        or bool(nw.dependencies.is_into_dataframe(data))
    )


class Frame:
    """A caller's frame, read as a `Table` and rebuilt with new values."""

    def __init__(self, native: Any) -> None:
        if is_instance(native, "polars", "LazyFrame"):
            raise DataError("X is a LazyFrame. Call X.collect(), or give its files to the command.")
        self._batch = is_instance(native, "pyarrow", "RecordBatch")
        self._native = native = (
            nw.dependencies.get_pyarrow().table(native) if self._batch else native
        )
        arrow = is_instance(native, "pyarrow", "Table")
        self._keys = list(native.column_names if arrow else native.columns)
        self._polars = is_instance(native, "polars", "DataFrame")
        self.names = column_names(self._keys)

    @cached_property
    def _wrapped(self) -> Any:
        return nw.from_native(self._native, eager_only=True)

    def table(self, needed: Container[str] | None = None, *, text: bool = True) -> Table:
        """Columns that aren't `needed`, and text unless asked for, are listed but not read."""
        names = self.names
        if (matrix := self._matrix()) is not None and (kind := number_kind(matrix.dtype)):
            return Table(Schema(names, (kind,) * len(names), named=True), len(matrix), matrix)
        columns = [
            self._read(position, name, text) if needed is None or name in needed else UNREAD
            for position, name in enumerate(names)
        ]
        return table_of(names, columns, len(self._native))

    def first_values(self, name: str, count: int) -> list[Any]:
        """Some cells from the top of a column, none of them missing."""
        column = self._wrapped.get_column(self._keys[self.names.index(name)]).alias("cells")
        return list(column.head(count).drop_nulls().to_list() or column.drop_nulls().head(count))

    def renamed(self, names: Sequence[str]) -> "Frame":
        return Frame(self._wrapped.rename(dict(zip(self._keys, names, strict=True))).to_native())

    def rebuilt(self, order: Sequence[int], changed: Sequence[int], values: Sequence[Array]) -> Any:
        """The columns in a new order, with new values for some, and the same index."""
        native, keys, new = self._native, self._keys, dict(zip(changed, values, strict=True))
        if nw.dependencies.is_pandas_like_dataframe(native):
            columns = {keys[j]: new[j] if j in new else native[keys[j]].copy() for j in order}
            return type(native)(columns, index=native.index, copy=False)
        series = {keys[j]: self._column(j, new.get(j)) for j in order}
        if self._polars:
            return type(native)(series)
        frame = nw.from_dict(series, backend=self._wrapped.implementation).to_native()
        if not self._batch:
            return frame
        arrays = [column.combine_chunks() for column in frame.columns]
        return nw.dependencies.get_pyarrow().record_batch(arrays, names=frame.column_names)

    def from_matrix(self, order: Sequence[int], matrix: Array) -> Any:
        """`rebuilt` for a frame that was read as one array, and whose columns all change."""
        native = self._native
        if self._polars:
            return type(native)(matrix, [self._keys[j] for j in order], orient="row")
        return type(native)(matrix, index=native.index, columns=native.columns[order], copy=False)

    @cached_property
    def _series(self) -> list[Any]:
        """Polars gives all its columns sooner than it finds each."""
        return list(self._native.get_columns())

    def _read(self, position: int, name: str, text: bool) -> ReadColumn:
        if self._polars:
            return read_series(self._series[position], name, text)
        return read_column(self._wrapped.get_column(self._keys[position]), name, text)

    def _column(self, position: int, values: Array | None) -> Any:
        """Polars and Arrow tell null from NaN: what was null stays null."""
        old = self._series[position] if self._polars else self._native[self._keys[position]]
        if values is None or not (old.null_count() if self._polars else old.null_count):
            return old if values is None else values
        both = nw.from_dict({"new": values, "old": old}, backend=self._wrapped.implementation)
        return both.select(nw.when(~nw.col("old").is_null()).then(nw.col("new")))["new"].to_native()

    def _matrix(self) -> Array | None:
        """The frame as one array, where that is quicker than taking it column by column."""
        native = self._native
        if self._polars and len(native) <= _FEW_ROWS:  # copying them costs next to nothing
            kinds = {type(dtype).__name__ for dtype in native.dtypes}
            if len(kinds) == 1 and kinds <= PLAIN_KINDS.keys():
                matrix: Array = native.to_numpy()
                return None if np.isnan(matrix).any() else matrix
        if not is_instance(native, "pandas", "DataFrame"):
            return None
        head = native.iloc[:1]
        first = head.to_numpy()
        shared = first.dtype.kind in "fiu" and np.may_share_memory(first, head.to_numpy())
        return native.to_numpy() if shared else None
