"""baseline + Σ (x − pivot)·coefficient for each row, in column order whatever the layout."""

import numpy as np

from unitless.kernels.block import EVERY_ROW, STRIDE, Block, aligned, load_tile, plan_prefetch
from unitless.kernels.compiler import ZERO, Floats, Integers, inlined, kernel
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
)
from unitless.kernels.memory import load, prefetch, store

# The rows of the parameters, and of what was seen; both have a column for each of the block's.
PIVOT, COEFFICIENT, FILL, FLOOR, CEILING = range(5)
LOW, HIGH, MISSING = range(3)


def evaluate(block: Block, parameters: Floats, baseline: float, out: Floats) -> tuple[Floats, bool]:
    """Fill `out`. Returns what was seen, and whether every cell is between floor and ceiling."""
    width, rows = len(block.layout), block.rows
    if len(out) != rows or parameters.shape[1] != width:
        raise ValueError("kernels would write past the end of an array")
    pitch = WIDTH if rows <= WIDTH else 264 if width < 8 else 72
    seen = np.empty((3, width))
    tile = aligned(width + 1 + -(-3 * width * WIDTH // pitch), pitch)
    shares = np.empty((width, 2), np.int64)
    return seen, _evaluate(block.layout, EVERY_ROW, parameters, baseline, tile, shares, seen, out)


@kernel
def _evaluate(
    layout: Integers,
    every_row: Integers,
    parameters: Floats,
    baseline: float,
    tile: Floats,
    shares: Integers,
    seen: Floats,
    out: Floats,
) -> bool:
    """The tile holds the sums, then the columns, then the lanes of what was seen of each."""
    width, pitch = len(layout), tile.shape[1]
    states = (1 + width) * pitch
    plan_prefetch(layout, pitch, shares)
    for j in range(width):
        _keep(tile, states + 3 * WIDTH * j, splat(np.inf), splat(-np.inf), splat(0.0))
    for start in range(0, len(out), pitch):
        count = pitch if start + pitch < len(out) else len(out) - start
        load_tile(layout, every_row, start, count, tile, ZERO + 1)
        for i in range(0, pitch, WIDTH):
            store(tile, i, splat(0.0))
        for j in range(width):
            for i in range(count, pitch):
                tile[1 + j, i] = np.nan
            pivot, coefficient = parameters[PIVOT, j], parameters[COEFFICIENT, j]
            fill, state = parameters[FILL, j], states + 3 * WIDTH * j
            ahead, step = shares[j, 0] + (start + 2 * pitch) * layout[j, STRIDE], shares[j, 1]
            low, high, present = _kept(tile, state)
            for i in range(0, pitch, WIDTH):
                prefetch(ahead + i * step)
                x = load(tile, (1 + j) * pitch + i)
                low, high = lesser(x, low), greater(x, high)
                present = if_present(x, present + 1.0, present)
                store(tile, i, fma(if_present(x, x, fill) - pivot, coefficient, load(tile, i)))
            _keep(tile, state, low, high, present)
        for i in range(count):
            out[np.uint64(start + i)] = baseline + tile[0, i]
    ordinary = True
    for j in range(width):
        low, high, present = _kept(tile, states + 3 * WIDTH * j)
        seen[LOW, j], seen[HIGH, j] = least(low), greatest(high)
        seen[MISSING, j] = len(out) - total(present)
        ordinary &= parameters[FLOOR, j] <= seen[LOW, j] and seen[HIGH, j] <= parameters[CEILING, j]
        ordinary &= seen[MISSING, j] == 0
    return ordinary


@inlined
def _keep(tile: Floats, at: int, low: Lanes, high: Lanes, present: Lanes) -> None:
    store(tile, at, low)
    store(tile, at + WIDTH, high)
    store(tile, at + 2 * WIDTH, present)


@inlined
def _kept(tile: Floats, at: int) -> tuple[Lanes, Lanes, Lanes]:
    return load(tile, at), load(tile, at + WIDTH), load(tile, at + 2 * WIDTH)
