"""Shift and scale each column by numbers of its own, from one block into another."""

import numpy as np

from unitless.kernels.block import (
    ADDRESS,
    FORMAT,
    STRIDE,
    Block,
    longest_line,
    rows_per_line,
    run_length,
)
from unitless.kernels.compiler import Floats, Integers, kernel
from unitless.kernels.lanes import WIDTH, greater, greatest, least, lesser, splat
from unitless.kernels.memory import load, prefetch, read, write

# The rows of a table of parameters, which has a column for each column of the block.
CENTER, SCALE, OFFSET, FLOOR, CEILING = range(5)
UNCHANGED = (0.0, 1.0, 0.0, -np.inf, np.inf)


def rescale(
    source: Block, target: Block, parameters: Floats, *, inverse: bool = False
) -> tuple[float, float]:
    """Write clip((x − center) / scale + offset), or its inverse; give the extremes of all x."""
    if (source.rows, source.width, source.width) != (target.rows, target.width, len(parameters.T)):
        raise ValueError("kernels would write past the end of a column")
    tiled = np.empty((len(parameters), longest_line(source.width)))
    return _rescale(source.layout, target.layout, source.rows, parameters, inverse, tiled)


@kernel
def _rescale(
    source: Integers, target: Integers, rows: int, parameters: Floats, inverse: bool, tiled: Floats
) -> tuple[float, float]:
    low, high, pitch = splat(np.inf), splat(-np.inf), tiled.shape[1]
    first = 0
    while first < len(source):
        length = min(run_length(source, first), run_length(target, first))
        fused = min(rows_per_line(source, first, length), rows_per_line(target, first, length))
        for row in range(len(parameters)):
            for k in range(min(fused, rows) * length + WIDTH):
                tiled[row, k] = parameters[row, first + k % length]
        source_format, target_format = source[first, FORMAT], target[first, FORMAT]
        for i in range(0, rows, fused):
            origin = source[first, ADDRESS] + i * source[first, STRIDE]
            destination = target[first, ADDRESS] + i * target[first, STRIDE]
            line = min(fused, rows - i) * length
            for k in range(0, line, WIDTH):
                prefetch(origin + k * abs(source_format) + 4096)
                x = read(origin + k * abs(source_format), source_format, line - k)
                low, high = lesser(x, low), greater(x, high)
                center, scale = load(tiled, CENTER * pitch + k), load(tiled, SCALE * pitch + k)
                offset = load(tiled, OFFSET * pitch + k)
                if inverse:
                    z = (x - offset) * scale + center
                else:
                    z = greater(load(tiled, FLOOR * pitch + k), (x - center) / scale + offset)
                    z = lesser(load(tiled, CEILING * pitch + k), z)
                write(destination + k * target_format, target_format, line - k, z)
        first += length
    return least(low), greatest(high)
