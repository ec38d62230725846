"""Linear algebra on double-double matrices of cross-products, whose first column is the ones."""

from unitless.kernels.compiler import ZERO, Flags, Floats, Integers, inlined, kernel
from unitless.kernels.double_double import (
    Pair,
    add,
    add_to_entry,
    divide,
    entry,
    exact_sum,
    multiply,
)
from unitless.kernels.lanes import WIDTH
from unitless.kernels.memory import load, store
from unitless.kernels.threads import in_parallel

# The rows of the limits that tell `eliminate` when a column is a combination of earlier ones.
NOISE, ROUNDING, EXPLAINED = range(3)
_PARALLEL_SIZE = 256
_PANEL = 16  # rows updated together, so that each earlier row is fetched once for all of them


@kernel
def add_matrix(sums: Floats, other: Floats) -> None:
    for i in range(sums.shape[1]):
        for j in range(sums.shape[2]):
            add_to_entry(sums, i, j, entry(other, i, j))


@kernel
def add_columns(sums: Floats, targets: Integers, sources: Integers, amounts: Floats) -> None:
    """Update the sums as if each target column had gained (amount₀ − amount₁) · its source."""
    for k in range(len(targets)):
        target, source = targets[k], sources[k]
        amount = exact_sum(amounts[0, k], -amounts[1, k])
        _add_row(sums, target, source, ZERO, sums.shape[1], amount)
        add_to_entry(sums, target, target, multiply(amount, entry(sums, target, source)))
        for j in range(sums.shape[1]):
            sums[0, j, target], sums[1, j, target] = entry(sums, target, j)


@kernel
def centre(sums: Floats, covariance: Floats) -> None:
    """The mean products of the other columns, about their means."""
    for i in range(1, sums.shape[1]):
        mean = divide((-sums[0, 0, i], -sums[1, 0, i]), entry(sums, ZERO, ZERO))
        for j in range(1, sums.shape[1]):
            centred = add(entry(sums, i, j), multiply(mean, entry(sums, ZERO, j)))
            covariance[i - 1, j - 1] = centred[0] / sums[0, 0, 0]


@kernel
def times_vector(matrix: Floats, vector: Floats, product: Floats) -> None:
    for i in range(matrix.shape[1]):
        total = (0.0, 0.0)
        for j in range(matrix.shape[2]):
            total = add(total, multiply(entry(matrix, i, j), (vector[0, j], vector[1, j])))
        product[0, i], product[1, i] = total


def eliminate(sums: Floats, limits: Floats, kept: Flags, squares: Floats) -> None:
    """Regress each column on the kept ones before it, in place: an LDLᵀ that also inverts L.

    Row j becomes the weights u of its residual Σ uₖ·xₖ, with uⱼ = 1, and squares[j] that residual's
    sum of squares. A column is no longer kept if its residual is within the noise of our sums; or
    within the rounding of the columns that make it, and they explain nearly all of it.
    """
    size = len(kept)
    step = _PANEL if size < _PARALLEL_SIZE else 4 * _PANEL
    for top in range(0, size, step):
        bottom = min(top + step, size)

        def catch_up(first: int, top: int = top, bottom: int = bottom) -> None:
            _eliminate(sums, limits, kept, squares, 0, top, first, min(first + _PANEL, bottom))

        if top:
            list(in_parallel(catch_up, range(top, bottom, _PANEL)))
        _eliminate(sums, limits, kept, squares, top, bottom, top, bottom)


@kernel
def _eliminate(
    sums: Floats,
    limits: Floats,
    kept: Flags,
    squares: Floats,
    start: int,
    stop: int,
    top: int,
    bottom: int,
) -> None:
    """Take the columns from `start` to `stop` out of the rows from `top` to `bottom`."""
    size = sums.shape[1]
    for k in range(start, stop):
        if k >= top:
            squares[k] = sums[0, k, k]
            kept[k] = kept[k] and _stands_out(sums, limits, k)
        for j in range(top if top > k else k + 1, bottom):
            sums[0, j, k] = sums[1, j, k] = 0.0
            if kept[k]:
                ratio = divide((-sums[0, k, j], -sums[1, k, j]), entry(sums, k, k))
                _add_row(sums, j, k, ZERO, k, ratio)
                sums[0, j, k], sums[1, j, k] = ratio
                _add_row(sums, j, k, j, size, ratio)
    for j in range(size if stop == size else 0):
        for k in range(j, size):
            sums[0, j, k], sums[1, j, k] = 1.0 if k == j else 0.0, 0.0


@inlined
def _stands_out(sums: Floats, limits: Floats, j: int) -> bool:
    noise, rounding, squares = limits[NOISE, j], limits[ROUNDING, j], sums[0, j, j]
    for k in range(j):
        noise += abs(sums[0, j, k]) * limits[NOISE, k]
        rounding += abs(sums[0, j, k]) * limits[ROUNDING, k]
    return bool(
        squares > noise * noise
        and (squares > rounding * rounding or squares > limits[EXPLAINED, j])
    )


@inlined
def _add_row(sums: Floats, target: int, source: int, start: int, stop: int, times: Pair) -> None:
    to, of, lows = target * sums.shape[2], source * sums.shape[2], sums.size // 2
    whole = stop - (stop - start) % WIDTH
    for j in range(start, whole, WIDTH):
        amount = multiply(times, (load(sums, of + j), load(sums, lows + of + j)))
        high, low = add((load(sums, to + j), load(sums, lows + to + j)), amount)
        store(sums, to + j, high)
        store(sums, lows + to + j, low)
    for j in range(whole, stop):
        add_to_entry(sums, target, j, multiply(times, entry(sums, source, j)))
