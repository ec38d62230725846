"""Lists, NumPy arrays and PyTorch tensors as tables."""

import sys
from typing import Any

import numpy as np

from unitless.errors import CellTypeError, DataError
from unitless.kernels.block import Array
from unitless.tables.cells import EXACT_INTEGERS, number_kind, read_cells
from unitless.tables.schema import Schema, matrix_schema
from unitless.tables.series import ReadColumn, table_of
from unitless.tables.table import Table


def as_array(data: Any, what: str) -> Array:
    """A plain array with the same cells. `what` is the argument's name, for messages."""
    if type(data) is np.ndarray:
        return data
    if hasattr(data, "tocsr"):
        raise CellTypeError(f"{what} is sparse, which isn't supported yet. Pass {what}.toarray().")
    if isinstance(data, np.ma.MaskedArray):
        return _unmasked(data)
    if (torch := sys.modules.get("torch")) and isinstance(data, torch.Tensor):
        if data.layout != torch.strided:
            raise CellTypeError(f"{what} is a sparse tensor. Pass {what}.to_dense().")
        narrow = data.is_floating_point() and data.element_size() < 4  # NumPy has no bfloat16
        return np.asarray((data.float() if narrow else data).numpy(force=True))
    try:
        array = np.asarray(data)
    except ValueError:
        raise DataError(
            f"The rows of {what} differ in length. Give each the same columns, with NaN for gaps."
        ) from None
    # NumPy would turn the numbers of a mixed list into text, and round its large integers.
    kind = array.dtype.kind
    several = kind == "f" and isinstance(data, list) and len(data) > 1 and array.ndim == 2
    if kind in "SU" or (several and (abs(array) > EXACT_INTEGERS).any()):
        return np.asarray(data, dtype=object)
    return array


def _unmasked(data: Any) -> Array:
    """A masked array's cells, with NaN, NaT or None for the masked ones."""
    if data.dtype.names:
        return record_array({name: _unmasked(data[name]) for name in data.dtype.names})
    kind = data.dtype.kind
    gap: Any = np.nan if kind in "fiub" else data.dtype.type("NaT") if kind in "Mm" else None
    cells: Array = np.where(data.mask, gap, data.data)
    return cells


def record_array(fields: dict[str, Array]) -> Array:
    dtype = [(name, field.dtype) for name, field in fields.items()]
    records: Array = np.rec.fromarrays(list(fields.values()), dtype)
    return records


def array_table(data: Any) -> Table:
    matrix = as_array(data, "X")
    if matrix.ndim == 1 and matrix.dtype.names:
        return _column_table(matrix.dtype.names, [matrix[n] for n in matrix.dtype.names], True)
    if matrix.ndim != 2:
        raise DataError(
            f"X must have rows and columns, but its shape is {matrix.shape}. Reshape your data "
            "with X.reshape(-1, 1) if it is one column, or X.reshape(1, -1) if it is one row."
        )
    rows, width = matrix.shape
    if width == 0:
        raise DataError(
            f"X has 0 feature(s) (shape={matrix.shape}) while a minimum of 1 is required."
        )
    if kind := number_kind(matrix.dtype):
        return Table(matrix_schema(width, kind), rows, matrix)
    return _column_table(matrix_schema(width, "other").names, list(matrix.T), False)


def vector_table(data: Any, what: str) -> Table:
    """One column called `what`, or several called `what`1, `what`2, …."""
    array = as_array(data, what)
    if array.ndim not in (1, 2) or array.shape[1:] == (0,):
        raise DataError(
            f"{what} should be a 1d array, got an array of shape {array.shape} instead. "
            "Give one number for each row."
        )
    if array.ndim == 1 and (kind := number_kind(array.dtype)):
        return Table(Schema((what,), (kind,), named=False), len(array), array[:, None])
    columns = [array] if array.ndim == 1 else list(array.T)
    names = [f"{what}{j + 1}" for j in range(len(columns))] if columns[1:] else [what]
    return _column_table(tuple(names), columns, False)


def _column_table(names: tuple[str, ...], columns: list[Array], named: bool) -> Table:
    read = [ReadColumn(*each) for each in map(read_cells, columns, names)]
    return table_of(names, read, len(columns[0]), named=named)
