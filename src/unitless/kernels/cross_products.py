"""One read of a block into the sums of products of [1, columns, indicators].

Indicators (one for each level of a factor, and one for each column's missing cells) are nearly
all zero, so they are never written out: a row adds itself only to those that it switches on.
"""

from typing import NamedTuple

import numpy as np

from unitless.kernels.block import EVERY_ROW, STRIDE, Block, aligned, load_tile, plan_prefetch
from unitless.kernels.compiler import Floats, Integers, inlined, kernel
from unitless.kernels.double_double import add, add_to_entry, multiply
from unitless.kernels.gram import CACHED_COLUMNS, add_tile, patch_entry
from unitless.kernels.lanes import (
    WIDTH,
    fma,
    greater,
    greatest,
    least,
    lesser,
    root,
    splat,
    total,
)
from unitless.kernels.memory import load, prefetch, store

# The rows of a frame, which says how each column was measured and what range it had.
SHIFT, UNIT, LOW, HIGH = range(4)
NO_SLOTS: Integers = np.empty((0, 0), np.int64)
TIGHT = 1.25  # values whose largest is within this factor of their smallest need a shift


class Rows(NamedTuple):
    """The rows to sum."""

    block: Block
    weights: Floats | None = None
    slots: Integers = NO_SLOTS  # for each factor and row, the number of its level among all levels
    levels: int = 0
    picked: Integers = EVERY_ROW


def sum_products(
    rows: Rows, frame: Floats, *, precise: bool, required: int = 0
) -> tuple[Floats, Integers, Integers] | None:
    """Σw·a·b for each two of [1, (x − shift)·unit, levels, missing], where a missing x counts as 0.

    Fills in the frame's range, and any shift given as NaN. Returns the sums, the columns that have
    missing cells, and how many; or None, as soon as one of the last `required` columns has one.
    """
    block, width = rows.block, rows.block.width
    if rows.weights is not None:
        block = Block.of_columns([rows.weights], block.rows).beside(block)
    count = len(rows.picked) or block.rows
    columns = (width + 4) // 4 * 4
    # An odd number of cache lines wide, so that the columns don't compete for the same ones.
    height = min(count, 256 if 8 < columns <= CACHED_COLUMNS else 512)
    tile = aligned(columns, (-(-height // WIDTH) | 1) * WIDTH)
    shares = np.empty((block.width, 2), np.int64)
    patches = np.zeros((2, columns // 2, columns // 4, WIDTH))
    indicators = rows.levels + width
    by_column = np.zeros((2, indicators, columns + WIDTH))
    by_indicator = np.zeros((2, indicators, indicators))
    missing = np.zeros(width, np.int64)
    active = np.empty((tile.shape[1], 1 + len(rows.slots) + width), np.int64)
    spare = np.zeros((2, columns + WIDTH))
    if not _scan(
        block.layout, rows.picked, count, rows.slots, frame, precise, required,
        tile, shares, active, spare, patches, by_column, by_indicator, missing,
    ):  # fmt: skip
        return None
    incomplete = missing.nonzero()[0]
    sums = np.empty((2, *[1 + width + rows.levels + len(incomplete)] * 2))
    _assemble(patches, by_column, by_indicator, rows.levels, incomplete, sums)
    return sums, incomplete, missing[incomplete]


@kernel
def _scan(
    layout: Integers,
    picked: Integers,
    rows: int,
    slots: Integers,
    frame: Floats,
    precise: bool,
    required: int,
    tile: Floats,
    shares: Integers,
    active: Integers,
    spare: Floats,
    patches: Floats,
    by_column: Floats,
    by_indicator: Floats,
    missing: Integers,
) -> bool:
    width, pitch = len(missing), tile.shape[1]
    weighted, levels = len(layout) > width, by_indicator.shape[1] - width
    norms, one_row = spare[0], spare[1]
    plan_prefetch(layout, pitch, shares)
    for start in range(0, rows, pitch):
        count = pitch if start + pitch < rows else rows - start
        load_tile(layout, picked, start, count, tile, 1 + width - len(layout))
        for i in range(count, pitch):  # the last tile is padded with weightless copies of a row
            for j in range(1 + width):
                tile[j, i] = tile[j, 0]
        if weighted or start == 0 or count < pitch:
            norms[0] = _root_weights(tile, count, weighted)
        next_row = picked[start + count - 1] if len(picked) else start + pitch
        sparse = len(slots) > 0
        if sparse:
            _start_indicators(slots, picked, start, count, active)
        for j in range(width):
            if np.isnan(frame[SHIFT, j]):
                frame[SHIFT, j] = _guess_shift(tile, 1 + j, count, precise)
            own = j + weighted  # its row of the layout
            ahead = shares[own, 0] + next_row * layout[own, STRIDE]
            norms[1 + j] = _measure(tile, j, frame, ahead, shares[own, 1])
            if np.isnan(norms[1 + j]):
                if j >= width - required:
                    return False
                if not sparse:
                    _start_indicators(slots, picked, start, count, active)
                sparse = True
                norms[1 + j], found = _zero_missing(tile, 1 + j, count, levels + j, active)
                missing[j] += found
        add_tile(tile, pitch, norms, precise, patches)
        if sparse:
            _add_indicators(tile, count, active, one_row, by_column, by_indicator)
    return True


@inlined
def _root_weights(tile: Floats, count: int, weighted: bool) -> float:
    """Make the tile's first column √w, by which every other is multiplied. Returns its norm."""
    weight = 0.0
    for i in range(tile.shape[1]):
        w = 0.0 if i >= count else tile[0, i] if weighted else 1.0
        tile[0, i] = root(w)
        weight += w
    return float(root(weight))


@inlined
def _guess_shift(tile: Floats, j: int, count: int, precise: bool) -> float:
    """The mean; but precise sums take a shift only where it is needed, and then it is exact."""
    low, high, mean, present = np.inf, -np.inf, 0.0, 0.0
    for i in range(count):
        if not np.isnan(tile[j, i]):
            low, high = lesser(tile[j, i], low), greater(tile[j, i], high)
            mean, present = mean + tile[j, i], present + 1
    if present == 0 or (precise and not (0 < high <= TIGHT * low or TIGHT * high <= low < 0)):
        return 0.0
    return float(greater(lesser(mean / present, high), low))


@inlined
def _measure(tile: Floats, j: int, frame: Floats, ahead: int, step: int) -> float:
    """Turn column j into √w·(x − shift)·unit. Returns its norm, which is NaN if a cell is."""
    shift, unit, top = frame[SHIFT, j], frame[UNIT, j], (1 + j) * tile.shape[1]
    low, high, squares = splat(frame[LOW, j]), splat(frame[HIGH, j]), splat(0.0)
    for i in range(0, tile.shape[1], WIDTH):
        prefetch(ahead + i * step)
        x = load(tile, top + i)
        low, high = lesser(x, low), greater(x, high)
        value = (x - shift) * unit * load(tile, i)
        squares = fma(value, value, squares)
        store(tile, top + i, value)
    frame[LOW, j], frame[HIGH, j] = least(low), greatest(high)
    return float(root(total(squares)))


@inlined
def _start_indicators(
    slots: Integers, picked: Integers, start: int, count: int, active: Integers
) -> None:
    """A row of `active` is how many indicators are on, then their numbers in rising order."""
    for i in range(count):
        active[i, 0] = len(slots)
        for factor in range(len(slots)):
            active[i, 1 + factor] = slots[factor, picked[start + i] if len(picked) else start + i]


@inlined
def _zero_missing(
    tile: Floats, j: int, count: int, slot: int, active: Integers
) -> tuple[float, int]:
    squares, found = 0.0, 0
    for i in range(tile.shape[1]):
        if not np.isnan(tile[j, i]):
            squares += tile[j, i] * tile[j, i]
            continue
        tile[j, i] = 0.0
        if i < count:
            found += 1
            active[i, 0] += 1
            active[i, active[i, 0]] = slot
    return root(squares), found


@inlined
def _add_indicators(
    tile: Floats, count: int, active: Integers, row: Floats, by_column: Floats, by_pair: Floats
) -> None:
    lows = by_column.size // 2
    for i in range(count):
        if active[i, 0] == 0:
            continue
        for j in range(len(tile)):
            row[j] = tile[j, i]
        root_weight = (row[0], 0.0)
        weight = multiply(root_weight, root_weight)
        for a in range(1, 1 + active[i, 0]):
            for b in range(a, 1 + active[i, 0]):
                add_to_entry(by_pair, active[i, a], active[i, b], weight)
            for j in range(0, len(tile), WIDTH):
                at = active[i, a] * by_column.shape[2] + j
                amount = multiply(root_weight, (load(row, j), 0.0))
                high, low = add((load(by_column, at), load(by_column, lows + at)), amount)
                store(by_column, at, high)
                store(by_column, lows + at, low)


@kernel
def _assemble(
    patches: Floats,
    by_column: Floats,
    by_indicator: Floats,
    levels: int,
    incomplete: Integers,
    sums: Floats,
) -> None:
    """Lay the three kinds of totals out as one symmetric matrix."""
    dense = sums.shape[1] - levels - len(incomplete)
    for i in range(sums.shape[1]):
        a = i - dense if i < dense + levels else levels + incomplete[i - dense - levels]
        for j in range(i, sums.shape[1]):
            b = j - dense if j < dense + levels else levels + incomplete[j - dense - levels]
            if j < dense:
                high, low = patch_entry(patches, i, j)
            elif i < dense:
                high, low = by_column[0, b, i], by_column[1, b, i]
            else:
                high, low = by_indicator[0, a, b], by_indicator[1, a, b]
            sums[0, i, j] = sums[0, j, i] = high
            sums[1, i, j] = sums[1, j, i] = low
