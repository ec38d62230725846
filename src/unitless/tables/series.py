"""Reading one column of pandas, Polars or PyArrow, without a copy where its memory allows."""

from collections import Counter
from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from unitless.errors import CellTypeError, ColumnWarning, DataError, warn
from unitless.kernels.block import Array
from unitless.kernels.numbering import Numbering
from unitless.lazy import is_instance, nw
from unitless.notices import listing
from unitless.tables.cells import MICROSECONDS_A_DAY, Cells, Labels, number_label, read_cells
from unitless.tables.columns import Columns
from unitless.tables.schema import NUMBERS, Categories, Kind, Schema
from unitless.tables.table import Table

# By the name of the dtype, which is the same in Narwhals and Polars.
PLAIN_KINDS: dict[str, Kind] = {"Float64": "float64", "Float32": "float32", "Int64": "integer"}
# What Narwhals doesn't know, such as sparse, big-endian or wide numbers, NumPy may.
_THROUGH_NUMPY = ("Date", "Datetime", "Duration", "String", "Object", "Unknown")


class ReadColumn(NamedTuple):
    kind: Kind
    cells: Cells | None  # None if they aren't needed, or can't be used
    categories: Categories | None = None


UNREAD = ReadColumn("other", None)


def column_names(keys: Iterable[Any]) -> tuple[str, ...]:
    names = tuple(map(str, keys))
    if not names:
        raise DataError("The table has no columns. Give it at least one.")
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise DataError(f"More than one column is called {listing(repeated)}. Rename them.")
    return names


def table_of(
    names: tuple[str, ...],
    columns: Sequence[ReadColumn],
    rows: int,
    *,
    named: bool = True,
    of_records: bool = False,
) -> Table:
    kinds, cells, declared = zip(*columns, strict=True)
    categories = {name: each for name, each in zip(names, declared, strict=True) if each}
    schema = Schema(names, kinds, named, (), categories, of_records)
    return Table(schema, rows, Columns.of(cells, rows))


def is_series(data: Any) -> bool:
    return is_instance(data, "polars", "Series") or bool(nw.dependencies.is_into_series(data))


def series_table(native: Any, unnamed: str) -> Table:
    series = native if hasattr(native, "name") else nw.from_native(native, series_only=True)
    name = unnamed if series.name in (None, "") else str(series.name)
    return table_of((name,), [read_series(native, name)], len(native))


def read_series(native: Any, name: str, text: bool = True) -> ReadColumn:
    # Wrapping a column takes five times as long as reading a plain one.
    if is_instance(native, "polars", "Series") and (
        kind := PLAIN_KINDS.get(type(native.dtype).__name__)
    ):
        return ReadColumn(kind, native.to_numpy())
    return read_column(nw.from_native(native, series_only=True), name, text)


def read_array(values: Array, name: str) -> ReadColumn:
    """A named column. Unlike those of a matrix, its booleans aren't taken for integers."""
    if values.dtype == bool:
        return ReadColumn("boolean", values)
    return ReadColumn(*read_cells(values, name))


def read_column(series: Any, name: str, text: bool) -> ReadColumn:
    """A Narwhals series. Without `text`, the cells of a text column aren't read."""
    if series.name and str(series.name).startswith(("^", "*")):  # Polars takes these for patterns
        series = series.alias("cells")
    dtype, native = series.dtype, series.to_native()
    # Comparing dtypes takes longer than reading a column, so the usual ones go first.
    if kind := PLAIN_KINDS.get(type(dtype).__name__):
        return ReadColumn(kind, series.to_numpy())
    if dtype.is_numeric() or dtype == nw.Boolean:
        kind = "boolean" if dtype == nw.Boolean else "integer" if dtype.is_integer() else "float64"
        kind = "float32" if str(dtype) == "Float16" else kind
        awkward = dtype in (nw.Decimal, nw.Int128, nw.UInt128)
        if awkward or (kind not in NUMBERS and series.null_count()):
            series = series.cast(nw.Float64)
        return ReadColumn(kind, series.to_numpy())
    arrow = _arrow_column(native)
    if dtype in (nw.Date, nw.Datetime) and arrow is None:
        ticks = series.dt.timestamp("us").cast(nw.Float64).to_numpy()
        return ReadColumn("date", ticks / MICROSECONDS_A_DAY)
    if dtype in (nw.Categorical, nw.Enum):
        return _categorical(series, arrow, text)
    if _holds_strings(series):
        return ReadColumn("text", _labels(series) if text else None)
    binary = arrow is not None and "binary" in str(arrow.type)  # float() would parse b"12"
    if type(dtype).__name__ in _THROUGH_NUMPY and not binary:
        try:
            return read_array(np.asarray(native if arrow is None else arrow), name)
        except CellTypeError:
            if text and dtype != nw.Unknown and not series.implementation.is_polars():
                raise
        except DataError as error:
            if text:
                raise
            warn(f"{error} As it is, it isn't scaled.", ColumnWarning)
        except NotImplementedError:  # an Arrow type with no counterpart
            pass
    if series.null_count() == len(series):
        return ReadColumn("float64", np.full(len(series), np.nan))
    return UNREAD


def _arrow_column(native: Any) -> Any:
    """The chunked array of a PyArrow column, or of a pandas one with an Arrow dtype."""
    if hasattr(getattr(native, "dtype", None), "pyarrow_dtype"):
        return native.array.__arrow_array__()
    return native if nw.dependencies.is_pyarrow_chunked_array(native) else None


def _holds_strings(series: Any) -> bool:
    """Narwhals judges a pandas column of objects by its first cells only."""
    native = series.to_native()
    if nw.dependencies.is_pandas_series(native) and native.dtype == object:
        return bool(nw.dependencies.get_pandas().api.types.infer_dtype(native) == "string")
    return bool(series.dtype == nw.String)


def _categorical(series: Any, arrow: Any, text: bool) -> ReadColumn:
    native = series.to_native()
    if series.implementation.is_polars():
        order = tuple(series.dtype.categories) if series.dtype == nw.Enum else ()
        return ReadColumn("text", _labels(series) if text else None, Categories(order, False))
    if arrow is None:
        declared, codes = _declared(native.cat.categories), native.cat.codes.to_numpy()
        return ReadColumn("text", _distinct(codes, declared.order) if text else None, declared)
    whole = arrow.combine_chunks()
    declared = _declared(whole.dictionary.drop_null())
    labels = None
    if text:
        present = whole.dictionary.is_valid().to_numpy(zero_copy_only=False)
        renumbered = np.append(np.where(present, present.cumsum() - 1, -1), -1)
        codes = renumbered[whole.indices.cast("int64").fill_null(-1).to_numpy()]
        labels = _distinct(codes, declared.order)
    # An unordered dictionary lists its values as they happened to come.
    return ReadColumn("text", labels, declared._replace(order=declared.order * arrow.type.ordered))


def _declared(values: Any) -> Categories:
    """A pandas index or an Arrow array of levels. Numbers are spelt as in a column of numbers."""
    cells = np.asarray(values)
    if len(cells) and all(isinstance(cell, Real | np.bool_) for cell in cells):
        return Categories(tuple(map(number_label, cells)), numeric=True)
    plain = values.tolist() if hasattr(values, "dtype") else values.cast("string").tolist()
    return Categories(tuple(map(str, plain)), numeric=False)


def _distinct(codes: Array, levels: Sequence[str]) -> Labels:
    """Labels in which each level is listed once, and only if it occurs."""
    occurring = np.flatnonzero(np.bincount(np.add(codes, 1, dtype=np.intp))[1:]).tolist()
    numbers: dict[str, int] = {}
    renumbered = np.full(len(levels) + 1, -1)
    renumbered[occurring] = [numbers.setdefault(levels[k], len(numbers)) for k in occurring]
    return Labels(renumbered[codes], list(numbers))


def _hashed_labels(texts: Any, seed: int = 0) -> Labels:
    """Of a Polars series. Numbering its hashes is several times faster than its own `unique`."""
    found = Numbering(texts.hash(seed).to_numpy().view(np.int64))
    rows = np.empty(len(found.keys), np.int64)
    rows[found.codes] = np.arange(len(texts))
    distinct = texts.gather(rows)
    if not distinct.gather(found.codes).equals(texts):  # two texts have one hash
        return _hashed_labels(texts, seed + 1)
    levels, codes = distinct.to_list(), found.codes
    if texts.null_count():
        del levels[gap := levels.index(None)]
        codes = np.where(codes == gap, -1, codes - (codes > gap))
    return Labels(codes, levels)


def _labels(series: Any) -> Labels:
    """Each library has a fast way to number the distinct strings; Narwhals has none."""
    native = series.to_native()
    if series.implementation.is_polars():
        return _hashed_labels(native.cast(nw.dependencies.get_polars().String))
    if series.implementation.is_pyarrow():
        encoded = series.cast(nw.String).to_native().dictionary_encode().combine_chunks()
        return Labels(encoded.indices.fill_null(-1).to_numpy(), encoded.dictionary.to_pylist())
    codes, distinct = native.factorize()
    return Labels(codes, list(map(str, distinct.tolist())))
