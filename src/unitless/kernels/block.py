"""Numeric columns, read where they lie in the caller's memory."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from unitless.kernels.compiler import ZERO, Floats, Integers, inlined, kernel
from unitless.kernels.lanes import WIDTH
from unitless.kernels.memory import FLOAT32, FLOAT64, INT64, read, read_one, store

Array = NDArray[Any]

# A layout has one row for each column: where its first cell is, the bytes to its next, its format.
ADDRESS, STRIDE, FORMAT = range(3)
EVERY_ROW: Integers = np.empty(0, np.int64)

_FORMATS = {np.dtype(np.float64): FLOAT64, np.dtype(np.float32): FLOAT32, np.dtype(np.int64): INT64}
_NARROW = 64  # rows of fewer cells than this are handled several at a time


class Block:
    """Columns of one length, each with its own place, stride and format."""

    __slots__ = ("layout", "owners", "rows")

    def __init__(self, layout: Integers, rows: int, owners: object) -> None:
        self.layout, self.rows, self.owners = layout, rows, owners

    @classmethod
    def of_matrix(cls, matrix: Array) -> Self:
        matrix = _readable(matrix)
        layout = np.empty((matrix.shape[1], 3), np.int64)
        row_step, column_step = matrix.strides
        _lay_out(layout, matrix.ctypes.data, row_step, column_step, _FORMATS[matrix.dtype])
        return cls(layout, len(matrix), matrix)

    @classmethod
    def of_columns(cls, columns: Sequence[Array], rows: int) -> Self:
        columns = [_readable(column) for column in columns]
        if any(column.shape != (rows,) for column in columns):
            raise ValueError("kernels would read past the end of a column")
        layout = [(each.ctypes.data, each.strides[0], _FORMATS[each.dtype]) for each in columns]
        return cls(np.array(layout, np.int64).reshape(-1, 3), rows, columns)

    @property
    def width(self) -> int:
        return len(self.layout)

    def beside(self, other: "Block") -> "Block":
        layout = np.concatenate((self.layout, other.layout))
        return Block(layout, min(self.rows, other.rows), (self.owners, other.owners))

    def select(self, columns: Sequence[int] | Integers) -> "Block":
        return Block(self.layout.take(columns, axis=0), self.rows, self.owners)

    def replace(self, columns: Sequence[int], others: "Block") -> "Block":
        layout = self.layout.copy()
        layout[columns] = others.layout
        return Block(layout, min(self.rows, others.rows), (self.owners, others.owners))

    def slice(self, start: int, stop: int) -> "Block":
        if start == 0:
            return Block(self.layout, min(stop, self.rows), self.owners)
        layout = self.layout.copy()
        layout[:, ADDRESS] += start * layout[:, STRIDE]
        return Block(layout, min(stop, self.rows) - start, self.owners)

    def is_row_major(self) -> bool:
        return bool(self.width > 0 and self.layout[0, STRIDE] != abs(self.layout[0, FORMAT]))

    def copy(self) -> Floats:
        """The values as float64, with one row for each column."""
        columns = np.empty((self.width, self.rows))
        _copy(self.layout, EVERY_ROW, columns)
        return columns


def _readable(array: Array) -> Array:
    return array if array.dtype in _FORMATS else array.astype(np.float64)


@kernel
def _lay_out(layout: Integers, address: int, row_step: int, column_step: int, format: int) -> None:
    for j in range(len(layout)):
        layout[j, ADDRESS] = address + j * column_step
        layout[j, STRIDE] = row_step
        layout[j, FORMAT] = format


@kernel
def _copy(layout: Integers, every_row: Integers, columns: Floats) -> None:
    load_tile(layout, every_row, ZERO, columns.shape[1], columns, ZERO)


@inlined
def run_length(layout: Integers, first: int) -> int:
    """How many columns, from `first` on, lie side by side in every row."""
    address, stride, format = layout[first, ADDRESS], layout[first, STRIDE], layout[first, FORMAT]
    length = 1
    for j in range(first + 1, len(layout)):
        adjacent = layout[j, ADDRESS] == address + length * abs(format)
        if not adjacent or layout[j, STRIDE] != stride or layout[j, FORMAT] != format:
            break
        length += 1
    return length


@inlined
def rows_per_line(layout: Integers, first: int, length: int) -> int:
    """How many rows of a run to treat as one line, so that narrow tables fill the lanes."""
    gapless = layout[first, STRIDE] == length * abs(layout[first, FORMAT])
    return WIDTH * ((WIDTH + length - 1) // length) if gapless and length < _NARROW else 1


def longest_line(width: int) -> int:
    """Room for any line of a block of this many columns, in whole lanes."""
    return max(width, WIDTH * _NARROW) + WIDTH


@inlined
def load_tile(
    layout: Integers, picked: Integers, start: int, count: int, tile: Floats, top: int
) -> None:
    """tile[top + j, :count] = `count` rows of column j, or of its `picked` rows, from `start`."""
    first = 0
    while first < len(layout):
        length = run_length(layout, first)
        stride, format = layout[first, STRIDE], layout[first, FORMAT]
        done = 0
        if length == 1 and stride == abs(format) and len(picked) == 0:
            address = layout[first, ADDRESS] + start * stride
            done = count - count % WIDTH
            for i in range(0, done, WIDTH):
                cells = read(address + i * stride, format, WIDTH)
                store(tile, (top + first) * tile.shape[1] + i, cells)
        # A few rows at a time, so that a row-major table is read in the order that it lies in.
        band = 16 if length > WIDTH else 256
        for low in range(done, count, band):
            high = low + band if low + band < count else count
            for j in range(first, first + length):
                address = layout[j, ADDRESS]
                for i in range(low, high):
                    row = picked[np.uint64(start + i)] if len(picked) else start + i
                    cell = read_one(address + row * stride, format)
                    tile[np.uint64(top + j), np.uint64(i)] = cell
        first += length
