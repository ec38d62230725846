"""Numeric columns, read where they lie in the caller's memory."""

from collections.abc import Sequence
from ctypes import c_size_t
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from unitless.kernels.compiler import Floats, Integers, inlined, kernel
from unitless.kernels.lanes import WIDTH
from unitless.kernels.memory import FLOAT32, FLOAT64, INT64, read, store
from unitless.kernels.strided import gather, gather_two, row_addresses

Array = NDArray[Any]

# A layout has one row for each column: where its first cell is, the bytes to its next, its format.
ADDRESS, STRIDE, FORMAT = range(3)
EVERY_ROW: Integers = np.empty(0, np.int64)

FORMATS = {np.dtype(np.float64): FLOAT64, np.dtype(np.float32): FLOAT32, np.dtype(np.int64): INT64}
_BAND = 512  # rows copied from one scattered column before the next, while they are cached
_NARROW = 64  # rows of fewer cells than this are handled several at a time


class Block:
    """Columns of one length, each with its own place, stride and format."""

    __slots__ = ("layout", "owners", "rows")

    def __init__(self, layout: Integers, rows: int, owners: object) -> None:
        self.layout, self.rows, self.owners = layout, rows, owners

    @classmethod
    def of_matrix(cls, matrix: Array, beside: Sequence[Array] = ()) -> Self:
        """The matrix's columns, and then any `beside` it."""
        owners, (rows, width) = [matrix := _readable(matrix)], matrix.shape
        layout, (down, across) = np.empty((width + len(beside), 3), np.int64), matrix.strides
        _lay_out(layout, address_of(matrix), down, across, FORMATS[matrix.dtype])
        for column in beside:
            layout[width + len(owners) - 1] = _place(column := _readable(column), rows)
            owners.append(column)
        return cls(layout, rows, owners)

    @classmethod
    def of_columns(cls, columns: Sequence[Array], rows: int) -> Self:
        return cls.in_place([_readable(column) for column in columns], rows)

    @classmethod
    def in_place(cls, columns: Sequence[Array | None], rows: int) -> Self:
        """A column that is None, or would have to be converted, gets format 0: don't read it."""
        layout = np.array([_place(each, rows) for each in columns], np.int64)
        return cls(layout if len(columns) else layout.reshape(0, 3), rows, columns)

    def __reduce__(self) -> tuple[Any, ...]:
        """Addresses mean nothing in another process."""
        return Block.of_matrix, (self.copy().T,)

    @property
    def width(self) -> int:
        return len(self.layout)

    def beside(self, other: "Block") -> "Block":
        layout = np.concatenate((self.layout, other.layout))
        return Block(layout, min(self.rows, other.rows), (self.owners, other.owners))

    def select(self, columns: Sequence[int] | Integers) -> "Block":
        if isinstance(columns, range) and columns == range(len(self.layout)):
            return self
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

    def copy(self, picked: Integers = EVERY_ROW) -> Floats:
        """The values, or those of the `picked` rows, as float64 with one row for each column."""
        rows = len(picked) or self.rows
        columns = np.empty((self.width, max(rows, WIDTH)))
        _copy(self.layout, picked, rows, columns)
        return columns if rows >= WIDTH else columns[:, :rows].copy()


def address_of(array: Array) -> int:
    """`array.ctypes.data`, at a fraction of its cost: in NumPy's binary interface it is the first
    field after the object's header."""
    if not isinstance(array, np.ndarray):
        raise TypeError("kernels read only NumPy arrays")
    return c_size_t.from_address(id(array) + object.__basicsize__).value


def aligned(rows: int, pitch: int) -> Floats:
    """Zeros that start on a cache line, unless they are too few for that to matter."""
    if pitch <= WIDTH:
        return np.zeros((rows, pitch))
    memory = np.zeros(rows * pitch + WIDTH)
    skip = -address_of(memory) % 64 // 8
    return memory[skip : skip + rows * pitch].reshape(rows, pitch)


def _place(column: Array | None, rows: int) -> tuple[int, int, int]:
    """A column's row of a layout."""
    if column is not None and column.shape != (rows,):
        raise ValueError("kernels would read past the end of a column")
    if column is None or not (format := FORMATS.get(column.dtype)):
        return 0, 0, 0
    return address_of(column), column.strides[0], format


def _readable(array: Array) -> Array:
    return array if array.dtype in FORMATS else array.astype(np.float64)


@kernel
def _lay_out(layout: Integers, address: int, row_step: int, column_step: int, format: int) -> None:
    for j in range(len(layout)):
        layout[j, ADDRESS] = address + j * column_step
        layout[j, STRIDE] = row_step
        layout[j, FORMAT] = format


@kernel
def _copy(layout: Integers, picked: Integers, rows: int, columns: Floats) -> None:
    done, band = 0, _BAND if is_scattered(layout) else rows
    while done < rows:
        count = (rows - done if rows - done < band else band) // WIDTH * WIDTH
        if count == 0:  # the last lanes overlap the ones before
            count = WIDTH if rows > WIDTH else rows
            done = rows - count
        load_tile(layout, picked, done, count, columns, done)
        done += count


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
def is_scattered(layout: Integers) -> bool:
    """Whether cells are adjacent neither down a column nor along a row, to judge by the first."""
    if len(layout) < 2:
        return False
    return bool(layout[0, STRIDE] != abs(layout[0, FORMAT]) and run_length(layout, 0) == 1)


@inlined
def rows_per_line(layout: Integers, first: int, length: int) -> int:
    """How many rows of a run to treat as one line, so that narrow tables fill the lanes."""
    gapless = layout[first, STRIDE] == length * abs(layout[first, FORMAT])
    return WIDTH if gapless and length < _NARROW else 1


def longest_line(width: int) -> int:
    """Room for any line of a block of this many columns, in whole lanes."""
    return max(width, WIDTH * _NARROW) + WIDTH


@inlined
def load_tile(
    layout: Integers, picked: Integers, start: int, count: int, tile: Floats, corner: int
) -> None:
    """Copy `count` rows, or `picked` rows, from `start` on, each column to a line of the tile.

    The first cell goes to the flat index `corner`. Copies of the last row fill the last lanes.
    """
    first, pitch, last = 0, tile.shape[1], start + count - 1
    while first < len(layout):
        length, at = run_length(layout, first), corner + first * pitch
        address, stride = layout[first, ADDRESS], layout[first, STRIDE]
        format, done = layout[first, FORMAT], 0
        if length == 1 and stride == abs(format) and len(picked) == 0:
            done = count // WIDTH * WIDTH
            for i in range(0, done, WIDTH):
                store(tile, at + i, read(address + (start + i) * stride, format, WIDTH))
        elif length == 1 and stride == format == FLOAT64:  # constants halve the time of picking
            done = count // WIDTH * WIDTH
            for i in range(0, done, WIDTH):
                rows = row_addresses(address, FLOAT64, picked, start + i, start + i + WIDTH)
                store(tile, at + i, gather(rows, 0, FLOAT64))
        for i in range(done, count, WIDTH):
            rows = row_addresses(address, stride, picked, start + i, last)
            for j in range(0, length - 1, 2):
                left, right = gather_two(rows, j * abs(format), format)
                store(tile, at + j * pitch + i, left)
                store(tile, at + (j + 1) * pitch + i, right)
            if length % 2:
                j = length - 1
                store(tile, at + j * pitch + i, gather(rows, j * abs(format), format))
        first += length


@inlined
def plan_prefetch(layout: Integers, rows: int, shares: Integers) -> None:
    """Share the bytes of a tile out among its columns, each as an address and a step for a row.

    Working on each column then fetches its share of the next tile, so that arithmetic and memory
    overlap whatever the layout.
    """
    first = 0
    while first < len(layout):
        length = run_length(layout, first)
        step = layout[first, STRIDE] // length
        for k in range(length):
            shares[first + k, 0] = layout[first, ADDRESS] + k * rows * step
            shares[first + k, 1] = step
        first += length
