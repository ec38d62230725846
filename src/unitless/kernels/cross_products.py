"""One read of a block into the sums of products of [1, columns, indicators].

Indicators (one for each level of a factor, and one for each column's missing cells) are nearly
all zero, so they are never written out: a row adds itself only to those that it switches on.
"""

from typing import NamedTuple

import numpy as np

from unitless.kernels import pages
from unitless.kernels.block import EVERY_ROW, STRIDE, Block, aligned, load_tile, plan_prefetch
from unitless.kernels.compiler import Floats, Integers, inlined, kernel
from unitless.kernels.gram import OVERHANG, PANEL, add_tile, patch_count, row_start
from unitless.kernels.lanes import WIDTH, whole_lanes
from unitless.kernels.patches import PRECISE, PRECISE_WEIGHTED, ROUNDED, own_shape
from unitless.kernels.tiles import (
    HIGH,
    LOW,
    SHIFT,
    UNIT,
    add_indicators,
    add_values,
    guess_shift,
    norm,
    set_intercept,
    shift_and_scale,
    start_indicators,
    zero_missing,
)

__all__ = ["HIGH", "LOW", "NO_SLOTS", "SHIFT", "UNIT", "RowsToSum", "Sums", "sum_products"]

NO_SLOTS: Integers = np.empty((0, 0), np.int64)
NO_VALUES: Floats = np.empty((0, 0))
_CACHED_COLUMNS = 400  # a tile of more overflows the second-level cache, however short


class RowsToSum(NamedTuple):
    """The rows to sum."""

    block: Block
    weights: Floats | None = None
    slots: Integers = NO_SLOTS  # for each factor and row, the number of its level among all levels
    levels: int = 0
    picked: Integers = EVERY_ROW
    values: Floats = NO_VALUES  # like `slots`: what each holds, unless they all hold ones


class Sums(NamedTuple):
    products: Floats  # (2, size, size), double-double
    missing: dict[int, int]  # cells, in the columns that lack any
    rows: int


def sum_products(
    rows: RowsToSum,
    frames: Floats,
    group_of_row: Integers = EVERY_ROW,
    *,
    precise: bool,
    required: int = 0,
) -> list[Sums] | None:
    """Each group's ZᵀWZ for Z = [1, (x − shift)·unit, levels, missing]. A missing x counts as 0.

    `frames` is (groups, 4, width); their ranges are filled in, and any shift given as NaN. Without
    `group_of_row` there is one group. Returns None as soon as one of the last `required` columns
    has a missing cell.
    """
    block, width, groups = rows.block, rows.block.width, len(frames)
    count = len(rows.picked) or block.rows
    if group_of_row is not EVERY_ROW:
        if len(group_of_row) != block.rows or len(rows.picked):
            raise ValueError("kernels need a group for every row, or else picked rows")
        group_of_row = np.require(group_of_row, np.int64, ["C", "W"])
        if group_of_row.max(initial=-1) >= groups:
            raise ValueError("kernels were given too few groups")
    if len(rows.values) and rows.values.shape != rows.slots.shape:
        raise ValueError("kernels need a value for every slot, or none")
    mode = PRECISE if precise else ROUNDED
    if rows.weights is not None:
        block = block.beside(Block.of_columns([rows.weights], block.rows))
        mode = PRECISE_WEIGHTED if precise else ROUNDED
    # An odd number of cache lines long, so that the tile's lines don't compete for the same ones.
    pitch = whole_lanes(min(count, _tile_rows(width, precise))) | WIDTH
    first_indicator, lines = whole_lanes(1 + width), 1 + width + OVERHANG
    gapped = max(width - required, 0)  # the columns that may need an indicator of missing cells
    totals = pages.zeros((groups, 2, row_start(first_indicator + rows.levels + gapped)))
    counts = np.zeros((groups, width + 1), np.int64)
    if not _scan(
        block.layout, rows.picked, count, group_of_row, rows.slots, rows.values, rows.levels,
        frames, mode, required, totals, counts,
        aligned(lines, pitch),
        np.zeros((2, min(lines, PANEL) * (lines + WIDTH))),
        np.zeros((2, first_indicator + OVERHANG)),
        np.empty((2, block.width + 1, 2), np.int64),
        np.empty((pitch, 1 + len(rows.slots) + gapped), np.int64),
        np.zeros((groups + 2, 1 + pitch), np.int64),
    ):  # fmt: skip
        return None
    found = []
    for group, (*gaps, seen) in enumerate(counts.tolist()):
        missing = {j: cells for j, cells in enumerate(gaps) if cells}
        after = first_indicator + rows.levels
        order = [*range(1 + width), *range(first_indicator, after), *(after + j for j in missing)]
        products = pages.empty((2, len(order), len(order)))
        _unpack(totals[group], np.array(order, np.int64), products)
        found.append(Sums(products, missing, seen))
    return found


def _tile_rows(width: int, precise: bool) -> int:
    """Rounding grows with the products in each lane, so narrow registers get shorter tiles."""
    lanes = 4 if precise else min(own_shape().lanes, 4)
    return lanes * (64 if 8 <= width <= _CACHED_COLUMNS else 96)


@kernel
def _scan(
    layout: Integers,
    picked: Integers,
    rows: int,
    group_of_row: Integers,
    slots: Integers,
    values: Floats,
    levels: int,
    frames: Floats,
    mode: int,
    required: int,
    totals: Floats,
    counts: Integers,
    tile: Floats,
    panel: Floats,
    vectors: Floats,
    prefetching: Integers,
    active: Integers,
    queues: Integers,
) -> bool:
    """Load, prepare and sum a tile at a time. The arguments from `tile` on are scratch space.

    `counts` gains each group's missing cells in each column, and last its rows.
    """
    width, pitch = frames.shape[2], tile.shape[1]
    weighted, size = len(layout) > width, 1 + width
    norms, one_row, shares, upcoming = vectors[0], vectors[1], prefetching[0], prefetching[1]
    plan_prefetch(layout, pitch, shares)
    patches = patch_count(size, mode)
    position = fetched = last_count = 0
    while True:
        group, start = 0, position
        if len(group_of_row):
            group, count, position = _fill_queues(group_of_row, position, queues)
            picked, start = queues[group], 1
            fetched = fetched + pitch if fetched + pitch > position else position
        else:
            count = pitch if start + pitch < rows else rows - start
            position += count
            fetched = picked[position - 1] if len(picked) else position
        if count == 0:
            return True
        counts[group, width] += count
        frame, padded = frames[group], whole_lanes(count)
        load_tile(layout, picked, start, count, tile, pitch)
        if weighted or count != last_count:
            norms[0], last_count = set_intercept(tile, size, count, weighted, mode), count
        for j in range(len(layout)):
            upcoming[j, 0], upcoming[j, 1] = (
                shares[j, 0] + fetched * layout[j, STRIDE],
                shares[j, 1],
            )
        sparse = len(slots) > 0
        if sparse:
            start_indicators(slots, picked, start, count, active)
        for j in range(width):
            if np.isnan(frame[SHIFT, j]):
                frame[SHIFT, j] = guess_shift(tile, 1 + j, count, mode != ROUNDED)
            ahead = upcoming[j, 0], upcoming[j, 1] if j >= patches else 0  # what `add_tile` can't
            norms[1 + j] = shift_and_scale(tile, j, padded, frame, ahead)
            has_gaps = np.isnan(norms[1 + j])
            if has_gaps:
                if j >= width - required:
                    return False
                if not sparse:
                    start_indicators(slots, picked, start, count, active)
                sparse = True
                counts[group, j] += zero_missing(tile, 1 + j, count, levels + j, active)
            if has_gaps or mode == PRECISE_WEIGHTED:
                norms[1 + j] = norm(tile, 1 + j, padded, size if mode == PRECISE_WEIGHTED else -1)
        add_tile(tile, size, padded, norms, mode, upcoming, len(layout), panel, totals[group])
        if len(values):
            rows_at = picked, start, count
            add_values(tile, size, rows_at, mode, active, values, one_row, totals[group])
        elif sparse:
            add_indicators(tile, size, count, mode, active, one_row, totals[group])


@inlined
def _fill_queues(group_of_row: Integers, position: int, queues: Integers) -> tuple[int, int, int]:
    """Queue rows by group until one queue is full, or take any that is left at the end.

    A queue is its length, then its rows. After those of the groups come one for rows of no group,
    and one of scratch space. Returns the group, its rows, and the next position.
    """
    skipped, places = np.uint64(len(queues) - 2), queues[len(queues) - 1]
    while True:
        fullest = queues[skipped, 0] = 0
        for group in range(1, len(queues) - 2):
            fullest = group if queues[group, 0] > queues[fullest, 0] else fullest
        length, left = queues[fullest, 0], len(group_of_row) - position
        room = queues.shape[1] - 1 - length
        if room == 0 or left == 0:
            queues[fullest, 0] = 0
            return fullest, length, position
        # In one loop, each length would have to wait for the store of the row before.
        coming = group_of_row[position : position + (room if room < left else left)]
        for i in range(len(coming)):
            own = np.uint64(coming[i]) if np.uint64(coming[i]) < skipped else skipped
            queues[own, 0] = places[i] = queues[own, 0] + 1
        for i in range(len(coming)):
            own = np.uint64(coming[i]) if np.uint64(coming[i]) < skipped else skipped
            queues[own, np.uint64(places[i])] = position + i
        position += len(coming)


@kernel
def _unpack(triangle: Floats, order: Integers, matrix: Floats) -> None:
    """The symmetric (2, n, n) matrix of the n rising rows and columns of a packed triangle."""
    size = len(order)
    for part in range(2):
        packed, square = triangle[part], matrix[part]
        for top in range(0, size, WIDTH):
            bottom = top + WIDTH if top + WIDTH < size else size
            for i in range(top, bottom):
                start, row = row_start(order[i]), square[i]
                for j in range(i + 1):
                    row[j] = packed[np.uint64(start + order[j])]
            for j in range(bottom):  # a cache line of each row above
                for i in range(top if top > j else j, bottom):
                    square[j, np.uint64(i)] = square[np.uint64(i), j]
