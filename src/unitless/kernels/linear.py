"""baseline + Σ (x − pivot)·coefficient for each row, in column order whatever the layout."""

from typing import TypeAlias

import numpy as np

from unitless.kernels.block import (
    ADDRESS,
    EVERY_ROW,
    FORMAT,
    STRIDE,
    Block,
    aligned,
    is_scattered,
    longest_line,
    rows_per_line,
    run_length,
)
from unitless.kernels.compiler import Floats, Integers, inlined, kernel
from unitless.kernels.lanes import (
    WIDTH,
    Lanes,
    fma,
    greater,
    greatest,
    if_present,
    least,
    lesser,
    splat,
    total,
    whole_lanes,
)
from unitless.kernels.memory import load, nan_from, prefetch, read, store
from unitless.kernels.strided import gather, gather_two, row_addresses

# The rows of the parameters, and of what was seen; both have a column for each of the block's.
PIVOT, COEFFICIENT, FILL, FLOOR, CEILING = range(5)
LOW, HIGH, MISSING = range(3)

Seen: TypeAlias = tuple[Lanes, Lanes, Lanes]  # least, greatest, and how many are present
Band: TypeAlias = tuple[int, int, bool]  # first row, rows, and whether to look for gaps
_BAND = 2048  # rows whose sums stay in the cache
_SHORT_BAND = 128  # rows that stay there themselves, while their columns are read one by one


def evaluate(block: Block, parameters: Floats, baseline: float, out: Floats) -> tuple[Floats, bool]:
    """Fill `out` (rows,) with the linear predictor, where a missing x counts as its fill.

    `parameters` is (5, width). Returns what was seen (3, width), and whether every cell is present
    and between its floor and ceiling.
    """
    width, rows = len(block.layout), block.rows
    if len(out) != rows or parameters.shape[1] != width:
        raise ValueError("kernels would write past the end of an array")
    seen, sums = np.empty((3, width)), aligned(1, whole_lanes(min(rows, _BAND)))[0]
    state = np.empty((3, longest_line(width)))
    return seen, _evaluate(block.layout, EVERY_ROW, parameters, baseline, sums, state, seen, out)


@kernel
def _evaluate(
    layout: Integers,
    every_row: Integers,
    parameters: Floats,
    baseline: float,
    sums: Floats,
    state: Floats,
    seen: Floats,
    out: Floats,
) -> bool:
    """Bands are taken to be complete until one sums to NaN; from then on gaps are looked for."""
    width, start, gaps = len(layout), 0, False
    for j in range(width):
        seen[LOW, j], seen[HIGH, j], seen[MISSING, j] = np.inf, -np.inf, 0.0
    height = _SHORT_BAND if is_scattered(layout) else _BAND
    while start < len(out):
        count = height if start + height < len(out) else len(out) - start
        for i in range(0, count, WIDTH):
            store(sums, i, splat(0.0))
        for j in range(width if gaps else 0):
            seen[MISSING, j] += count  # less each that is found present
        first, band = 0, (start, count, gaps)
        while first < width:
            length = 1 if _has_short_rows(layout, first) else run_length(layout, first)
            if length == 1:
                _add_column(layout, every_row, first, band, parameters, sums, seen)
            else:
                _add_run(layout, every_row, first, length, band, parameters, sums, state, seen)
            first += length
        unknown = False
        for i in range(count):
            out[np.uint64(start + i)] = baseline + sums[i]
            unknown |= np.isnan(sums[i])
        start, gaps = start + count if gaps or not unknown else start, gaps or unknown
    ordinary = True
    for j in range(width):
        ordinary &= parameters[FLOOR, j] <= seen[LOW, j] and seen[HIGH, j] <= parameters[CEILING, j]
        ordinary &= seen[MISSING, j] == 0
    return ordinary


@inlined
def _has_short_rows(layout: Integers, j: int) -> bool:
    """Rows of two or three cells are quicker a column at a time than as a run."""
    size = abs(layout[j, FORMAT])
    return bool(size < layout[j, STRIDE] <= 3 * size)


@inlined
def _add_column(
    layout: Integers,
    every_row: Integers,
    j: int,
    band: Band,
    parameters: Floats,
    sums: Floats,
    seen: Floats,
) -> None:
    """Add the terms of a column on its own to a band's sums."""
    start, count, gaps = band
    stride, format = layout[j, STRIDE], layout[j, FORMAT]
    address, own = layout[j, ADDRESS] + start * stride, _parameters_of(parameters, j)
    after = j + 1 if j + 1 < len(layout) else 0
    following = layout[after, ADDRESS] + (start if after else start + count) * layout[after, STRIDE]
    if _has_short_rows(layout, j):  # the next column is in the same lines, so fetch the next band
        following = address + count * stride + j * WIDTH * abs(format)
    lanes = splat(np.inf), splat(-np.inf), splat(0.0)
    for i in range(0, count, WIDTH):
        prefetch(following + i * stride)
        if stride == abs(format):
            x = read(address + i * stride, format, count - i)
        else:
            x = gather(row_addresses(address, stride, every_row, i, count - 1), 0, format)
            x = x if i + WIDTH <= count else nan_from(x, count - i)
        lanes = _observe(lanes, x, gaps)
        store(sums, i, _add_term(load(sums, i), x, own, gaps))
    _record(seen, j, least(lanes[0]), greatest(lanes[1]), total(lanes[2]))


@inlined
def _add_run(
    layout: Integers,
    every_row: Integers,
    first: int,
    length: int,
    band: Band,
    parameters: Floats,
    sums: Floats,
    state: Floats,
    seen: Floats,
) -> None:
    """The same for columns that lie side by side, reading a few rows twice while they are cached.

    The sums take them with a lane for each row. The checks take them as they lie, in lines of one
    or more rows, and `state` holds what was seen at each place in a line.
    """
    start, count, gaps = band
    stride, format, pitch = layout[first, STRIDE], layout[first, FORMAT], state.shape[1]
    address, size = layout[first, ADDRESS] + start * stride, abs(format)
    fused = rows_per_line(layout, first, length) if count > WIDTH else 1
    line, height = fused * length, fused * WIDTH
    for k in range(0, line, WIDTH):
        _keep(state, k, (splat(np.inf), splat(-np.inf), splat(0.0)))
    for top in range(0, count, height):
        bottom = top + height if top + height < count else count
        ahead = address + (top + height + WIDTH) * stride  # each loop fetches half of those rows
        for i in range(top, bottom, WIDTH):
            rows = row_addresses(address, stride, every_row, i, count - 1)
            partial_sums = load(sums, i)
            for k in range(0, length - 1, 2):
                prefetch(ahead)
                ahead += size * WIDTH
                left, right = gather_two(rows, k * size, format)
                partial_sums = _add_term(
                    partial_sums, left, _parameters_of(parameters, first + k), gaps
                )
                partial_sums = _add_term(
                    partial_sums, right, _parameters_of(parameters, first + k + 1), gaps
                )
            if length % 2:
                prefetch(ahead)
                ahead += size * WIDTH // 2
                x = gather(rows, (length - 1) * size, format)
                partial_sums = _add_term(
                    partial_sums, x, _parameters_of(parameters, first + length - 1), gaps
                )
            store(sums, i, partial_sums)
        for k in range(0, line, WIDTH):
            lanes = load(state, k), load(state, pitch + k), load(state, 2 * pitch + k)
            for i in range(top, bottom, fused):
                prefetch(ahead)
                ahead += size * WIDTH // 2
                cells = (fused if fused < count - i else count - i) * length - k
                lanes = _observe(lanes, read(address + i * stride + k * size, format, cells), gaps)
            _keep(state, k, lanes)
    for row in range(fused):
        for j in range(length):
            k = row * length + j
            _record(seen, first + j, state[0, k], state[1, k], state[2, k])


@inlined
def _add_term(sums: Lanes, x: Lanes, own: tuple[float, float, float], gaps: bool) -> Lanes:
    return fma((if_present(x, x, own[FILL]) if gaps else x) - own[PIVOT], own[COEFFICIENT], sums)


@inlined
def _parameters_of(parameters: Floats, j: int) -> tuple[float, float, float]:
    column = np.uint64(j)
    return parameters[PIVOT, column], parameters[COEFFICIENT, column], parameters[FILL, column]


@inlined
def _observe(lanes: Seen, x: Lanes, gaps: bool) -> Seen:
    present = lanes[2] + if_present(x, 1.0, 0.0) if gaps else lanes[2]
    return lesser(x, lanes[0]), greater(x, lanes[1]), present


@inlined
def _keep(state: Floats, k: int, lanes: Seen) -> None:
    store(state, k, lanes[0])
    store(state, state.shape[1] + k, lanes[1])
    store(state, 2 * state.shape[1] + k, lanes[2])


@inlined
def _record(seen: Floats, j: int, low: float, high: float, present: float) -> None:
    seen[LOW, j], seen[HIGH, j] = lesser(low, seen[LOW, j]), greater(high, seen[HIGH, j])
    seen[MISSING, j] -= present
