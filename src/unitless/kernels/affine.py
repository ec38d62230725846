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
from unitless.kernels.compiler import Floats, Integers, inlined, kernel
from unitless.kernels.lanes import WIDTH, Lanes, fma, greater, if_present, lesser
from unitless.kernels.memory import load, prefetch, read, store, write

# The rows of a table of parameters, which has a column for each column of the block.
CENTER, SCALE, OFFSET, FLOOR, CEILING, _RECIPROCAL, _LOW, _HIGH = range(8)
_FORWARD, _BACKWARD, _READ_ONLY = range(3)
_LINES = 16  # that share one load of the parameters and one store of the extremes
UNCHANGED = (0.0, 1.0, 0.0, -np.inf, np.inf)


def unchanged(width: int) -> Floats:
    """Parameters that leave so many columns as they are."""
    return np.array(UNCHANGED)[:, None].repeat(width, axis=1)


def rescale(source: Block, target: Block, parameters: Floats, *, inverse: bool = False) -> Floats:
    """Write clip((x − center) / scale + offset), or its inverse; give `extremes` of the source.

    `parameters` is (5, width), and the blocks are alike in shape.
    """
    if (source.rows, source.width, source.width) != (target.rows, target.width, len(parameters.T)):
        raise ValueError("kernels would write past the end of a column")
    return _run(source, target, parameters, _BACKWARD if inverse else _FORWARD)


def extremes(block: Block) -> Floats:
    """The least and the greatest cell that is present in each column, as (2, width)."""
    return _run(block, block, np.ones((_RECIPROCAL, block.width)), _READ_ONLY)


def _run(source: Block, target: Block, parameters: Floats, task: int) -> Floats:
    tiled, seen = np.empty((_HIGH + 1, longest_line(source.width))), np.empty((2, source.width))
    _rescale(source.layout, target.layout, source.rows, parameters, task, tiled, seen)
    return seen


@kernel
def _rescale(
    source: Integers,
    target: Integers,
    rows: int,
    parameters: Floats,
    task: int,
    tiled: Floats,
    seen: Floats,
) -> None:
    first, pitch = 0, tiled.shape[1]
    while first < len(source):
        length = min(run_length(source, first), run_length(target, first))
        fused = min(rows_per_line(source, first, length), rows_per_line(target, first, length))
        for k in range(min(fused, rows) * length + WIDTH):
            for row in range(_RECIPROCAL):
                tiled[row, k] = parameters[row, first + k] if k < length else tiled[row, k - length]
            tiled[_RECIPROCAL, k] = (
                1 / tiled[SCALE, k] if k < length else tiled[_RECIPROCAL, k - length]
            )
            tiled[_LOW, k], tiled[_HIGH, k] = np.inf, -np.inf
        source_format, target_format = source[first, FORMAT], target[first, FORMAT]
        origin, step = source[first, ADDRESS], fused * source[first, STRIDE]
        destination, target_step = target[first, ADDRESS], fused * target[first, STRIDE]
        ahead, target_ahead = max(_LINES * step, 4096), max(_LINES * target_step, 4096)
        line, lines = min(fused, rows) * length, (rows + fused - 1) // fused
        is_gapless = step == line * abs(source_format)  # then it is fetched in order
        for top in range(0, lines, _LINES):
            in_order = origin + top * step
            for k in range(0, line, WIDTH):
                center, scale = load(tiled, CENTER * pitch + k), load(tiled, SCALE * pitch + k)
                offset, reciprocal = (
                    load(tiled, OFFSET * pitch + k),
                    load(tiled, _RECIPROCAL * pitch + k),
                )
                floor, ceiling = load(tiled, FLOOR * pitch + k), load(tiled, CEILING * pitch + k)
                lows, highs = load(tiled, _LOW * pitch + k), load(tiled, _HIGH * pitch + k)
                for i in range(top, min(top + _LINES, lines)):
                    at, left = (
                        origin + i * step + k * abs(source_format),
                        min(line, rows * length - i * line) - k,
                    )
                    prefetch((in_order if is_gapless else at) + ahead)
                    in_order += WIDTH * abs(source_format)
                    x = read(at, source_format, left)
                    lows, highs = lesser(x, lows), greater(x, highs)
                    if task == _READ_ONLY:
                        continue
                    if task == _BACKWARD:
                        z = (x - offset) * scale + center
                    else:
                        z = _quotient(x - center, scale, reciprocal) + offset
                        z = lesser(ceiling, greater(floor, z))
                    at = destination + i * target_step + k * target_format
                    prefetch(at + target_ahead)
                    write(at, target_format, left, z)
                store(tiled, _LOW * pitch + k, lows)
                store(tiled, _HIGH * pitch + k, highs)
        for j in range(length):
            low, high = np.inf, -np.inf
            for k in range(j, min(fused, rows) * length, length):
                low, high = lesser(tiled[_LOW, k], low), greater(tiled[_HIGH, k], high)
            seen[0, first + j], seen[1, first + j] = low, high
        first += length


@inlined
def _quotient(a: Lanes, b: Lanes, reciprocal: Lanes) -> Lanes:
    """a / b, correctly rounded (Markstein), in a quarter of the time that dividing takes."""
    rough = a * reciprocal
    refined = fma(fma(-rough, b, a), reciprocal, rough)
    return if_present(refined, refined, rough)  # an infinity must not become NaN
