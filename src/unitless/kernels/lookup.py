"""Kernels that look each value up: between knots, or in a fold or group."""

from typing import Any

import numpy as np

from unitless.kernels.block import Array
from unitless.kernels.compiler import Floats, Integers, inlined, intrinsic, kernel
from unitless.kernels.lanes import greater, lesser

_TOGETHER = 32  # searches that advance in step, so that their loads overlap
_MOST_BUCKETS = 2048
_BITS = 6
_STRATUM, _LOWEST = 2**_BITS, 2 ** (32 - _BITS)  # adjacent rows, and one row's share of the lots


def interpolate(x: Floats, knots: Floats, values: Floats) -> Floats:
    """`numpy.interp` of x (any shape) for rising knots and their values (k,).

    A branchless binary search finds a ≤ x < b, and then v(a) + (x − a) / (b − a) · (v(b) − v(a)).
    For many x, buckets of equal width tell each search where to start, and so shorten it.
    """
    x = np.asarray(x, np.float64, order="C")
    x = x if x.flags.writeable else x.copy()  # one compiled signature
    out = np.empty(x.shape)
    left, starts = (np.empty(n, np.uint64) for n in (_TOGETHER, min(x.size // 4, _MOST_BUCKETS)))
    _interpolate(x.ravel(), knots, values, starts, left, out.ravel())
    return out


@kernel
def _interpolate(
    x: Floats, knots: Floats, values: Floats, starts: Array, left: Array, out: Floats
) -> None:
    low, high = knots[len(knots) >> 8], knots[len(knots) - 1 - (len(knots) >> 8)]  # not outliers
    buckets, widest = (low, len(starts) / (high - low), len(starts) - 1.0), len(knots) - 1
    if len(starts):
        widest = _fill_buckets(knots, buckets, starts)
    for start in range(0, len(x), _TOGETHER):
        these, results = x[start : start + _TOGETHER], out[start : start + _TOGETHER]
        for i in range(len(these)):
            left[i] = starts[_bucket(these[i], buckets)] if len(starts) else 0
        span = widest
        while span > 1:
            half = np.uint64(span // 2)
            for i in range(len(these)):
                left[i] += _step_if(knots[left[i] + half] <= these[i], half)
            span -= span // 2
        for i in range(len(these)):
            a, b = left[i], left[i] + np.uint64(1)
            share = lesser(1.0, greater(0.0, (these[i] - knots[a]) / (knots[b] - knots[a])))
            results[i] = values[b] if share == 1 else values[a] + share * (values[b] - values[a])


@intrinsic
def _step_if(condition: Any, step: Any) -> Any:
    """`step if condition else 0`. Unless told otherwise, LLVM makes a branch of that under AVX2."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        chosen = builder.select(*values, values[1].type(0))
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return step(condition, step), emit


@inlined
def _bucket(x: float, buckets: tuple[float, float, float]) -> int:
    """It never falls as x rises. `buckets` is where they begin, 1 / their width, and the last."""
    return int(lesser(greater((x - buckets[0]) * buckets[1], 0.0), buckets[2]))


@inlined
def _fill_buckets(knots: Floats, buckets: tuple[float, float, float], starts: Array) -> int:
    """Returns a span such that any x's segment is among so many from its bucket's start."""
    for k in range(len(starts)):
        starts[k] = 0
    for k in range(1, len(knots) - 1):
        starts[_bucket(knots[k], buckets)] += 1
    span, before = 1, 0
    for k in range(len(starts)):
        count = int(np.int64(starts[k]))
        starts[k], before, span = before, before + count, count + 1 if count >= span else span
    last = np.uint64(len(knots) - 1 - span)
    for k in range(len(starts)):
        starts[k] = starts[k] if starts[k] < last else last
    return span


@kernel
def assign_folds(start: int, seed: int, folds: int, fold_of_row: Integers) -> None:
    """Each run of `folds` rows goes to all the folds, turned by a hash: random, yet balanced."""
    place = start % folds
    turn = (_lot(start - place, seed) * folds) >> 32
    for row in range(len(fold_of_row)):
        if place == folds:
            place, turn = 0, (_lot(start + row, seed) * folds) >> 32
        place += 1
        over = turn + place - folds
        fold_of_row[row] = over + ((over >> 63) & folds)  # a branch would often be mispredicted


@kernel
def count_groups(group_of_row: Integers, counts: Integers) -> None:
    """Add each row to its group's count. The last count is of the rows in no group."""
    last = np.uint64(len(counts) - 1)
    for row in range(len(group_of_row)):
        group = np.uint64(group_of_row[row])
        counts[group if group < last else last] += 1


def draw_lots(start: int, count: int, limit: int) -> tuple[Integers, Integers]:
    """Of `count` rows from `start` on, those whose lot is below the limit, and their lots. A lot is
    a random key that depends only on the row's place."""
    drawn = np.empty((2, count), np.int64)
    rows, lots = drawn[:, : _draw_lots(start, limit, drawn)].copy()
    return rows, lots


@kernel
def _draw_lots(start: int, limit: int, drawn: Integers) -> int:
    """One random row of each stratum has its lot among the lowest 1 / 64, and the others above. So
    lots are uniform, and a sparse sample need look only at those rows."""
    count, stop, is_sparse = 0, start + drawn.shape[1], limit <= _LOWEST
    for stratum in range(start & -_STRATUM, stop, _STRATUM):
        lowest = stratum + (_lot(stratum, 1) & (_STRATUM - 1))
        first = lowest if is_sparse else stratum
        for row in range(first, first + (1 if is_sparse else _STRATUM)):
            hashed = _lot(row, 0)
            lot = hashed >> _BITS if row == lowest else _LOWEST + (hashed * (_STRATUM - 1) >> _BITS)
            if lot < limit and start <= row < stop:
                drawn[0, count], drawn[1, count] = row - start, lot
                count += 1
    return count


@inlined
def _lot(position: int, seed: int) -> int:
    """The SplitMix64 hash of a position, from 0 to 2³² − 1."""
    bits = np.uint64(position) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(seed)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return int(np.int64(bits >> np.uint64(32)))
