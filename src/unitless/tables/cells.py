"""One column's cells, as an array of numbers or as coded text."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from typing import Any, TypeAlias

import numpy as np

from unitless.errors import CellTypeError, DataError
from unitless.kernels.block import Array
from unitless.kernels.numbering import factorize
from unitless.tables.schema import Kind

Label: TypeAlias = str | None  # None is the level of missing cells

MICROSECONDS_A_DAY = 86_400e6
EXACT_INTEGERS = 2.0**53  # float64 holds every whole number up to this


@dataclass(frozen=True)
class Labels:
    """Text as codes into `levels`, some of which may not occur. A missing cell has code −1."""

    codes: Array
    levels: Sequence[str]
    # What has been worked out from the levels, for all the slices of one column.
    shared: dict[str, Array] = field(default_factory=dict, compare=False, repr=False)

    def __getitem__(self, rows: slice | Array) -> "Labels":
        return Labels(self.codes[rows], self.levels, self.shared)

    def __len__(self) -> int:
        return len(self.codes)

    def copy(self) -> "Labels":
        return Labels(self.codes.copy(), self.levels, self.shared)

    @classmethod
    def of_numbers(cls, values: Array) -> "Labels":
        if values.dtype.kind == "i":
            distinct, codes = factorize(values)
            return cls(codes, list(map(str, distinct.tolist())))
        distinct = np.unique(values)
        distinct = distinct[distinct == distinct]
        codes = np.where(values == values, np.searchsorted(distinct, values), -1)
        return cls(codes, [number_label(value) for value in distinct])


Cells: TypeAlias = Array | Labels


def concatenated(parts: Sequence[Cells]) -> Cells:
    """One column from its consecutive parts. It is text if any of them is."""
    arrays = [each for each in parts if not isinstance(each, Labels)]
    if len(arrays) == len(parts):
        return np.concatenate(arrays)
    places: dict[str, int] = {}
    codes = []
    for each in parts:
        labels = each if isinstance(each, Labels) else Labels.of_numbers(each)
        own = [places.setdefault(level, len(places)) for level in labels.levels]
        codes.append(np.array([*own, -1])[labels.codes])
    return Labels(np.concatenate(codes), list(places))


def number_label(value: Any) -> str:
    """The same level for 3, 3.0 and "3", however a later table happens to be typed."""
    return str(int(value)) if float(value).is_integer() and abs(value) < 1e19 else str(value)


def number_kind(dtype: np.dtype[Any]) -> Kind | None:
    if dtype.kind == "f":
        return "float64" if dtype.itemsize > 4 else "float32"
    return "integer" if dtype.kind in "iub" else None


def days(moments: Array) -> Array:
    """Dates as days since 1970, and durations as days."""
    fine = np.datetime_data(moments.dtype)[0] == "ns"
    ticks = moments.astype(f"{moments.dtype.kind}8[{'ns' if fine else 'us'}]").view(np.int64)
    return np.where(np.isnat(moments), np.nan, ticks / (MICROSECONDS_A_DAY * (1000 if fine else 1)))


def read_cells(values: Array, name: str) -> tuple[Kind, Cells]:
    """The kind and the cells of a one-dimensional array of any dtype."""
    if kind := number_kind(values.dtype):
        return kind, values
    if values.dtype.kind in "Mm":
        return "date" if values.dtype.kind == "M" else "duration", days(values)
    if values.dtype.kind == "c":
        raise DataError(f"Complex data not supported: give column {name!r} as two real columns.")
    return _read_objects(values.tolist(), name)


def _read_objects(cells: list[Any], name: str) -> tuple[Kind, Cells]:
    """Python objects, whose types decide the column's kind."""
    types = set(map(type, cells))
    blanks = tuple(each for each in types if each.__name__ in ("NoneType", "NAType", "NaTType"))
    cells = [None if isinstance(cell, blanks) or _is_nan(cell) else cell for cell in cells]
    present = [cell for cell in cells if cell is not None]
    types = set(map(type, present))
    if any(issubclass(each, str) for each in types):
        if not all(issubclass(each, str) for each in types):
            word = next(cell for cell in present if isinstance(cell, str))
            other = next(cell for cell in present if not isinstance(cell, str))
            raise DataError(
                f"Column {name!r} mixes text ({word!r}) with other values ({other!r}). "
                "Make it all numbers, with NaN where one is missing, or all text."
            )
        codes = {level: code for code, level in enumerate(dict.fromkeys(present))}
        column = np.array([codes.get(cell, -1) for cell in cells], np.int64)
        return "text", Labels(column, list(map(str, codes)))
    if types and all(issubclass(each, date | np.datetime64) for each in types):
        return "date", days(np.array([_naive(cell) for cell in cells], "M8[us]"))
    if types and all(issubclass(each, timedelta | np.timedelta64) for each in types):
        return "duration", days(np.array(cells, "m8[us]"))
    if types and types <= {int} and len(present) == len(cells) and max(map(abs, present)) < 2**63:
        return "integer", np.array(cells, np.int64)
    try:
        numbers = np.array([np.nan if cell is None else float(cell) for cell in cells])
    except (TypeError, ValueError, OverflowError) as error:
        raise CellTypeError(
            f"Column {name!r} has a cell that can't be used ({error}). Give numbers, text or dates."
        ) from None
    if types and types <= {int}:
        return "integer", numbers
    return "boolean" if types and types <= {bool, np.bool_} else "float64", numbers


def _is_nan(cell: object) -> bool:
    return isinstance(cell, float | np.floating) and cell != cell


def _naive(cell: Any) -> Any:
    aware = isinstance(cell, datetime) and cell.tzinfo
    return cell.astimezone(UTC).replace(tzinfo=None) if aware else cell
