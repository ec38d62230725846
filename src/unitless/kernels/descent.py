"""The loops of gradient descent. Tables are row-major; vectors of terms come from `padded`."""

import numpy as np

from unitless.kernels.compiler import Floats, Integers, inlined, kernel
from unitless.kernels.lanes import WIDTH, Lanes, fma, if_present, splat, total
from unitless.kernels.memory import FLOAT64, load, prefetch, read, store

_LINE = 64  # bytes in a cache line
_LINES_AHEAD = 64  # enough requests in flight to hide the wait for a random row


def padded(values: Floats) -> Floats:
    """A copy that starts on a cache line, with zeros up to a whole number of lanes."""
    size = -(-len(values) // WIDTH) * WIDTH
    room = np.zeros(size + WIDTH)
    start = -room.ctypes.data % _LINE // FLOAT64
    room[start : start + len(values)] = values
    return room[start : start + size]


@inlined
def _cells(row: int, first: int, terms: int) -> Lanes:
    """Eight cells of the row at this address, with zeros past its end."""
    cells = read(row + first * FLOAT64, FLOAT64, terms - first)
    return if_present(cells, cells, 0.0)


@kernel
def shuffle(order: Integers, keys: Integers) -> None:
    """Fill `order` with the permutation that four random keys select.

    Adding a key, multiplying by an odd number and folding the high bits down each permute the
    numbers below a power of two; those that are too large are skipped. Unlike swapping, this
    touches memory in order.
    """
    bits = 8
    while 1 << bits < len(order):
        bits += 1
    mask, half = (1 << bits) - 1, bits // 2
    in_registers = keys[0], keys[1], keys[2], keys[3]
    filled = counter = 0
    while filled < len(order):
        mixed = counter
        for key in in_registers:
            mixed = (mixed + key) * 0x2545F4914F6CDD1D & mask
            mixed ^= mixed >> half
        order[filled] = mixed
        filled += mixed < len(order)
        counter += 1


@kernel
def take_steps(
    x: Floats,
    y: Floats,
    weights: Floats,
    order: Integers,
    centers: Floats,
    factors: Floats,
    z: Floats,
    w: Floats,
    pending: Floats,
    decay: Floats,
    drift: Floats,
    bias: Floats,
    row_rate: float,
    bias_rate: float,
    batch_size: int,
    room: int,
) -> None:
    """Mini-batch gradient steps on x (rows, terms) and y (rows,), visiting the rows in `order`.

    Each is scaled as it is visited: z = (row − centers)·factors. A batch ends with
    w ← decay·w − drift − row_rate·Σ weight·(z·w + intercept − y)·z. It may span calls: `room` rows
    will complete the current one, whose move so far, drift included, is `pending`. `bias` holds the
    intercept and its own pending move. Empty `weights` stand for ones.
    """
    terms, table = x.shape[1], np.int64(x.ctypes.data)
    row_bytes = terms * FLOAT64
    ahead = 2 + 2 * _LINES_AHEAD // (row_bytes // _LINE + 2)
    weighted = len(weights) > 0
    intercept, intercept_move = bias[0], bias[1]
    for position in range(len(order)):
        soon = order[position + ahead if position + ahead < len(order) else position]
        coming_row = table + soon * row_bytes
        prefetch(coming_row + row_bytes - FLOAT64)
        prefetch(coming_row + (len(z) - 1) * FLOAT64)  # a masked load waits for unused lanes too
        prefetch(np.int64(y.ctypes.data) + soon * FLOAT64)
        if weighted:
            prefetch(np.int64(weights.ctypes.data) + soon * FLOAT64)

        i = order[position]
        row = table + i * row_bytes
        products = splat(0.0)
        for j in range(0, terms, WIDTH):
            prefetch(coming_row + j * FLOAT64 // 2)  # half of it here, and half in the next loop
            scaled = (_cells(row, j, terms) - load(centers, j)) * load(factors, j)
            store(z, j, scaled)
            products = fma(scaled, load(w, j), products)
        residual = total(products) + (intercept - y[i])
        if weighted:
            residual *= weights[i]

        move = row_rate * residual
        intercept_move += bias_rate * residual
        room -= 1
        second_half = coming_row + row_bytes // 2
        if room > 0:
            for j in range(0, terms, WIDTH):
                prefetch(second_half + j * FLOAT64 // 2)
                store(pending, j, fma(load(z, j), move, load(pending, j)))
        else:
            for j in range(0, terms, WIDTH):
                prefetch(second_half + j * FLOAT64 // 2)
                kept = fma(load(decay, j), load(w, j), -load(pending, j))
                store(w, j, fma(load(z, j), -move, kept))
                store(pending, j, load(drift, j))
            intercept, intercept_move, room = intercept - intercept_move, 0.0, batch_size
    bias[0], bias[1] = intercept, intercept_move


@kernel
def add_gradient(
    x: Floats,
    y: Floats,
    weights: Floats,
    centers: Floats,
    factors: Floats,
    target_center: float,
    target_factor: float,
    u: Floats,
    gradient: Floats,
    draws: Integers,
    draw_rate: float,
    phase: float,
) -> tuple[float, int]:
    """Add Σ weight·(z·u − t)·z to `gradient`, for x (rows, terms) and y (rows,).

    Here z = (row − centers)·factors and t = (y − target_center)·target_factor. On the way,
    systematic sampling from a random `phase` in [0, 1) puts each row's number in `draws`
    draw_rate·weight·‖z‖² times on average. Returns Σ weight·(z·u − t)² and the number of draws.
    """
    terms, table = x.shape[1], np.int64(x.ctypes.data)
    squares, drawn = 0.0, 0
    for i in range(len(y)):
        row = table + i * terms * FLOAT64
        products = norms = splat(0.0)
        for j in range(0, terms, WIDTH):
            prefetch(row + j * FLOAT64 + _LINES_AHEAD * _LINE)
            z = (_cells(row, j, terms) - load(centers, j)) * load(factors, j)
            products, norms = fma(z, load(u, j), products), fma(z, z, norms)
        residual = total(products) - (y[i] - target_center) * target_factor
        weight = weights[i] if len(weights) > 0 else 1.0
        squares += weight * residual * residual
        for j in range(0, terms, WIDTH):
            z = (_cells(row, j, terms) - load(centers, j)) * load(factors, j)
            store(gradient, j, fma(z, weight * residual, load(gradient, j)))

        phase += draw_rate * weight * total(norms)
        while phase >= 1 and drawn < len(draws):
            draws[drawn] = i
            drawn += 1
            phase -= 1
    return squares, drawn
