"""Least squares from double-double cross-products of [1, terms, target]."""

from typing import NamedTuple

import numpy as np

from unitless.kernels import algebra
from unitless.kernels.compiler import Flags, Floats

# The relative error of a residual's norm that the sums themselves can cause: the square root of
# their precision, with a margin.
_NOISE = {True: 2.0**-47, False: 2.0**-22}
_UNEXPLAINED = 0.01  # a column with more than this share of its variance left is never collinear


class Elimination(NamedTuple):
    """Each column regressed on the kept ones before it. The last row is the fit."""

    residuals: Floats  # double-double: row j weighs the columns into the residual of column j
    squares: Floats  # each residual's sum of squares
    kept: Flags


def collinearity_limits(
    squares: Floats, rounding: Floats, variation: Floats, precise: bool
) -> Floats:
    """From each column's squares as summed, the norm of its rounding, and its centred squares."""
    return np.array((_NOISE[precise] * np.sqrt(squares), rounding, _UNEXPLAINED * variation))


def least_squares(sums: Floats, limits: Floats, wanted: Flags) -> Elimination:
    residuals, kept, squares = sums.copy(), wanted.copy(), np.empty(len(wanted))
    algebra.eliminate(residuals, limits, kept, squares)
    kept[-1] = False
    return Elimination(residuals, np.maximum(squares, 0), kept)


def times(matrix: Floats, vector: Floats) -> Floats:
    """A double-double matrix times a double-double vector."""
    product = np.empty(matrix.shape[:2])
    algebra.times_vector(np.ascontiguousarray(matrix), np.ascontiguousarray(vector), product)
    return product


def sum_of_squares(sums: Floats, residual: Floats) -> float:
    """Σw·r² for any weighing of the columns into a residual, without the rows."""
    return max(float(times(residual[:, None], times(sums, residual))[0, 0]), 0.0)
