"""pandas, Polars and PyArrow frames as tables, and results as frames of the same kind."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from unitless.errors import DataError, listing
from unitless.kernels.block import Array
from unitless.tables.cells import MICROSECONDS_A_DAY, Cells, Labels, number_kind, read_cells
from unitless.tables.schema import NUMBERS, Kind, Schema
from unitless.tables.table import Table


def is_frame(data: Any) -> bool:
    return bool(
        nw.dependencies.is_into_dataframe(data) or nw.dependencies.is_polars_lazyframe(data)
    )


def is_series(data: Any) -> bool:
    return bool(nw.dependencies.is_into_series(data))


def column_names(native: Any) -> tuple[str, ...]:
    names = tuple(map(str, getattr(native, "column_names", None) or list(native.columns)))
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise DataError(f"More than one column is called {listing(repeated)}. Rename them.")
    return names


def frame_table(native: Any, needed: Collection[str] | None = None, *, text: bool = True) -> Table:
    """Columns that aren't `needed`, and text unless asked for, are listed but not read."""
    if nw.dependencies.is_polars_lazyframe(native):
        raise DataError("X is a LazyFrame. Call X.collect(), or give its files to `unitless fit`.")
    names = column_names(native)
    if not names:
        raise DataError("The table has no columns. Give it at least one.")
    if (matrix := _pandas_matrix(native)) is not None and (kind := number_kind(matrix.dtype)):
        return Table(Schema(names, (kind,) * len(names), named=True), len(matrix), matrix)
    frame = nw.from_native(native, eager_only=True)
    columns = [
        _read_column(frame.get_column(key), name, text)
        if needed is None or name in needed
        else ("other", None)
        for key, name in zip(frame.columns, names, strict=True)
    ]
    kinds, cells = zip(*columns, strict=True)
    return Table(Schema(names, kinds, named=True), len(frame), cells)


def read_series(native: Any, unnamed: str) -> tuple[str, Kind, Cells | None]:
    series = nw.from_native(native, series_only=True)
    name = unnamed if series.name in (None, "") else str(series.name)
    return name, *_read_column(series, name, text=True)


def _pandas_matrix(native: Any) -> Array | None:
    """The one array behind a frame, if it has one: pandas takes 50 µs to hand out a column."""
    if not nw.dependencies.is_pandas_dataframe(native):
        return None
    head = native.iloc[:1]
    first = head.to_numpy()
    shared = first.dtype.kind in "fiu" and np.may_share_memory(first, head.to_numpy())
    return native.to_numpy() if shared else None


def _read_column(series: Any, name: str, text: bool) -> tuple[Kind, Cells | None]:
    dtype, native = series.dtype, series.to_native()
    if dtype.is_numeric() or dtype == nw.Boolean:
        kind: Kind = "boolean" if dtype == nw.Boolean else "integer"
        if not dtype.is_integer() and kind == "integer":
            kind = "float32" if dtype == nw.Float32 else "float64"
        awkward = dtype in (nw.Decimal, nw.Int128, nw.UInt128)
        if awkward or (kind not in NUMBERS and series.null_count()):
            series = series.cast(nw.Float64)
        return kind, series.to_numpy()
    if dtype in (nw.Date, nw.Datetime):
        ticks = series.dt.timestamp("us").cast(nw.Float64).to_numpy()
        return "date", ticks / MICROSECONDS_A_DAY
    if dtype == nw.Duration or _holds_objects(native):
        try:
            return read_cells(series.to_numpy(), name)
        except DataError:
            if text:
                raise
            return "other", None
    if dtype in (nw.String, nw.Categorical, nw.Enum):
        return "text", _labels(series) if text else None
    if series.null_count() == len(series):
        return "float64", np.full(len(series), np.nan)
    return "other", None


def _holds_objects(native: Any) -> bool:
    """Whether a pandas column's cells have to be looked at one by one to tell its kind."""
    if not nw.dependencies.is_pandas_series(native):
        return False
    if native.dtype != object:
        return bool(native.dtype.kind in "cf")
    return bool(nw.dependencies.get_pandas().api.types.infer_dtype(native) != "string")


def _labels(series: Any) -> Labels:
    """Each library has a fast way to number the distinct values; Narwhals has none."""
    native = series.to_native()
    if series.implementation.is_polars():
        polars = nw.dependencies.get_polars()
        levels = native.unique().drop_nulls().cast(polars.String)
        codes = native.cast(polars.String).cast(polars.Enum(levels)).to_physical()
        return Labels(codes.cast(polars.Int32).fill_null(-1).to_numpy(), levels.to_list())
    if series.implementation.is_pyarrow():
        encoded = series.cast(nw.String).to_native().dictionary_encode().combine_chunks()
        return Labels(encoded.indices.fill_null(-1).to_numpy(), encoded.dictionary.to_pylist())
    codes, distinct = native.factorize()
    if number_kind((numbers := np.asarray(distinct)).dtype):
        numbered = Labels.of_numbers(numbers)
        return Labels(codes, [numbered.levels[code] for code in numbered.codes])
    return Labels(codes, list(map(str, distinct.tolist())))


def rebuild(
    native: Any, order: Sequence[int], changed: Sequence[int], values: Sequence[Array]
) -> Any:
    """The frame's columns in a new order, with new values for some, and its index."""
    frame = nw.from_native(native, eager_only=True)
    keys, new = frame.columns, dict(zip(changed, values, strict=True))
    if frame.implementation.is_pandas_like():
        columns = {keys[j]: new[j] if j in new else native[keys[j]].array for j in order}
        return type(native)(columns, index=native.index, copy=False)
    series = {
        keys[j]: _like(frame.get_column(keys[j]), new[j]) if j in new else frame.get_column(keys[j])
        for j in order
    }
    return nw.from_dict(series, backend=frame.implementation).to_native()


def rebuild_matrix(native: Any, order: Sequence[int], matrix: Array) -> Any:
    """`rebuild` for a pandas frame whose columns all change, which then stays one array."""
    return type(native)(matrix, index=native.index, columns=native.columns[order], copy=False)


def _like(old: Any, values: Array) -> Any:
    """Polars and Arrow tell null from NaN: what was null stays null."""
    series = nw.new_series(old.name, values, backend=old.implementation)
    if not old.null_count():
        return series
    nulls = nw.when(~nw.col("null")).then(nw.col("value"))
    both = nw.from_dict({"value": series, "null": old.is_null()}, backend=old.implementation)
    return both.select(nulls).get_column("value")
