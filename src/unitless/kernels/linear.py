"""baseline + Σ (x − pivot)·coefficient for each row, in column order whatever the layout."""

import numpy as np

from unitless.kernels.block import EVERY_ROW, Block, load_tile
from unitless.kernels.compiler import ZERO, Floats, Integers, kernel
from unitless.kernels.lanes import (
    WIDTH,
    fma,
    greater,
    greatest,
    if_present,
    least,
    lesser,
    splat,
    total,
)
from unitless.kernels.memory import load, store

# The rows of the parameters, and of what was seen; both have a column for each of the block's.
PIVOT, COEFFICIENT, FILL, FLOOR, CEILING = range(5)
LOW, HIGH, MISSING = range(3)


def evaluate(block: Block, parameters: Floats, baseline: float, out: Floats) -> tuple[Floats, bool]:
    """Fill `out`. Returns what was seen, and whether every cell is between floor and ceiling."""
    width, rows = len(block.layout), block.rows
    if len(out) != rows or parameters.shape[1] != width:
        raise ValueError("kernels would write past the end of an array")
    pitch = WIDTH if rows <= WIDTH else 264
    seen = np.empty((3, width))
    tile = np.empty((width + 1, pitch))
    return seen, _evaluate(block.layout, EVERY_ROW, parameters, baseline, tile, seen, out)


@kernel
def _evaluate(
    layout: Integers,
    every_row: Integers,
    parameters: Floats,
    baseline: float,
    tile: Floats,
    seen: Floats,
    out: Floats,
) -> bool:
    width, pitch = len(layout), tile.shape[1]
    for j in range(width):
        seen[LOW, j], seen[HIGH, j], seen[MISSING, j] = np.inf, -np.inf, 0.0
    for start in range(0, len(out), pitch):
        count = pitch if start + pitch < len(out) else len(out) - start
        load_tile(layout, every_row, start, count, tile, ZERO + 1)
        for i in range(0, pitch, WIDTH):
            store(tile, i, splat(0.0))
        for j in range(width):
            for i in range(count, pitch):
                tile[1 + j, i] = np.nan
            pivot, coefficient = parameters[PIVOT, j], parameters[COEFFICIENT, j]
            fill = parameters[FILL, j]
            low, high, present = splat(seen[LOW, j]), splat(seen[HIGH, j]), splat(0.0)
            for i in range(0, pitch, WIDTH):
                x = load(tile, (1 + j) * pitch + i)
                low, high = lesser(x, low), greater(x, high)
                present += if_present(x, 1.0, 0.0)
                store(tile, i, fma(if_present(x, x, fill) - pivot, coefficient, load(tile, i)))
            seen[LOW, j], seen[HIGH, j] = least(low), greatest(high)
            seen[MISSING, j] += count - total(present)
        for i in range(count):
            out[np.uint64(start + i)] = baseline + tile[0, i]
    ordinary = True
    for j in range(width):
        ordinary &= parameters[FLOOR, j] <= seen[LOW, j] and seen[HIGH, j] <= parameters[CEILING, j]
        ordinary &= seen[MISSING, j] == 0
    return ordinary
