"""Whatever a caller passes as X, y and weights, as a source."""

import sys
from collections.abc import Collection
from typing import Any

import numpy as np

from unitless.errors import DataError
from unitless.kernels.block import Array
from unitless.kernels.compiler import Floats
from unitless.tables.arrays import array_table, as_array
from unitless.tables.cells import Labels, read_cells
from unitless.tables.frames import Frame, is_frame
from unitless.tables.schema import Column
from unitless.tables.series import is_series, read_series
from unitless.tables.source import Source
from unitless.tables.table import Table

PLAIN = (np.ndarray, list, tuple)  # quicker to rule in than frames are to rule out
_WEIGHT_LIMIT = 1e100  # their products with squares must not overflow


def is_dask(data: Any) -> bool:
    return "dask" in sys.modules and hasattr(data, "__dask_graph__")


def as_source(X: Any, y: Any = None, weights: Any = None, *, text: bool = True) -> Source:
    if not is_dask(X):
        return as_table(X, y, weights, text=text)
    from unitless.tables.partitions import Partitions  # Dask is optional

    return Partitions(X, y, weights)


def as_table(
    X: Any,
    y: Any = None,
    weights: Any = None,
    *,
    needed: Collection[str] | None = None,
    text: bool = True,
) -> Table:
    if isinstance(X, PLAIN) or not is_frame(X):
        table = array_table(X)
    else:
        table = Frame(X).table(needed, text=text)
    if y is not None:
        column, table.target = read_vector(y, "y", table.rows)
        table.schema = table.schema.with_target(column)
    if weights is not None:
        table.weights = read_weights(weights, table)
    return table


def read_vector(data: Any, what: str, rows: int) -> tuple[Column, Array]:
    """One number for each row, from a list, an array, a series or a one-column table."""
    plain = isinstance(data, PLAIN)
    if not plain and is_series(data):
        name, kind, cells = read_series(data, what)
    elif not plain and is_frame(data) and len(Frame(data).names) == 1:
        table = Frame(data).table()
        (name, kind), cells = table.schema[0], table.column(0)
    else:
        array = as_array(data, what)
        if array.ndim == 0 or array.shape[1:] not in ((), (1,)):
            raise DataError(
                f"{what} should be a 1d array, got an array of shape {array.shape} instead. "
                "Give one number for each row."
            )
        name, (kind, cells) = what, read_cells(array.reshape(-1), what)
    if cells is None or isinstance(cells, Labels) or kind == "date":
        raise DataError(
            f"{name!r} must hold numbers, but it holds {kind} values. Convert it first."
        )
    if len(cells) != rows:
        raise DataError(
            f"X has {rows:,} rows but {what} has {len(cells):,}. Give one for each row."
        )
    return Column(name, kind), cells


def read_weights(data: Any, table: Table) -> Floats:
    if isinstance(data, int | float):
        data = np.full(table.rows, data)
    column, values = read_vector(data, "sample_weight", table.rows)
    weights = np.require(values, np.float64, ["C", "W"])
    if not (weights.min(initial=0) >= 0 and weights.max(initial=0) <= _WEIGHT_LIMIT):
        row = int(np.argmin((weights >= 0) & (weights <= _WEIGHT_LIMIT)))
        raise DataError(
            f"Column {column.name!r} has {weights[row]:g} in {table.place(row)}, but a weight is a "
            "number from 0 to 1e100. Correct the cell."
        )
    return weights
