"""The learning rates at which fixed-rate descent is stable, and the error for any other."""

import math
from typing import Any

import numpy as np

from unitless.errors import DivergenceError
from unitless.kernels.compiler import Floats
from unitless.notices import Notice
from unitless.solvers.batches import Problem


def column_sizes(problem: Problem) -> Floats:
    """The root mean square of each term."""
    sizes: Floats = np.hypot(problem.means, problem.spreads)
    return sizes


def exceeds_limit(problem: Problem, rate: float) -> bool:
    """Whether even full batches diverge, however slowly: rate > 2 / the steepest curvature."""
    trace = np.sum(column_sizes(problem) ** 2) + problem.intercept + problem.ridge
    return bool(rate * trace > 2 and rate * steepest_curvature(problem) > 2)


def steepest_curvature(problem: Problem) -> float:
    """The largest eigenvalue of H = mean([x, 1]ᵀ[x, 1]) + ridge, of shape (terms + 1, terms + 1).

    Without the covariance it is found by Lanczos iteration, at one pass for each product H·v.
    """
    if not np.isfinite(np.sum(column_sizes(problem) ** 2)):
        return math.inf
    ridges = np.append(np.full(len(problem.means), problem.ridge), 0.0)
    if problem.covariance is not None:
        means = np.append(problem.means, 1.0) * problem.intercept
        hessian = np.outer(means, means) + np.diag(ridges)
        hessian[:-1, :-1] += problem.covariance[:-1, :-1]
        return float(np.linalg.eigvalsh(hessian)[-1])

    from scipy.sparse.linalg import LinearOperator, eigsh  # slow to import, and seldom needed

    def hessian_times(v: Floats) -> Floats:
        product: Floats = ridges * v
        for x, weights in problem.scaled_arrays():
            change = (x @ v[:-1] + v[-1] * problem.intercept) / problem.rows
            change *= weights if len(weights) else 1.0
            product += np.append(change @ x, change.sum() * problem.intercept)
        return product

    operator = LinearOperator((len(ridges), len(ridges)), hessian_times, dtype=np.float64)
    start = np.random.default_rng(0).standard_normal(len(ridges))
    return float(eigsh(operator, 1, v0=start, tol=1e-6, return_eigenvectors=False)[0])


def safe_rate(problem: Problem, batch_size: int) -> float:
    """1 / L, which is half the rate up to which descent is stable, rounded down to two digits.

    L = s·max‖x‖² + (1 − s)·λ is the expected curvature of b rows out of n, where λ is the whole
    table's and s = (n − b) / (b·(n − 1)).
    """
    largest_row = 0.0
    for x, weights in problem.scaled_arrays():
        norms = np.einsum("ij,ij->i", x, x) + problem.intercept
        largest_row = max(largest_row, np.max(norms * weights if len(weights) else norms))
    share = (problem.rows - batch_size) / (batch_size * max(problem.rows - 1, 1))
    curvature = share * (largest_row + problem.ridge) + (1 - share) * steepest_curvature(problem)
    if not 0 < curvature < 1e305:
        return 0.0
    last_digit = 10.0 ** (math.floor(-math.log10(curvature)) - 1)
    return float(f"{math.floor(1 / curvature / last_digit) * last_digit:.2g}")


def divergence(problem: Problem, rate: float, batch_size: int) -> DivergenceError:
    """The error for a descent that blew up, with the column that is most to blame."""
    sizes, safe = column_sizes(problem), safe_rate(problem, batch_size)
    fact = "Gradient descent diverges at {rate:--learning-rate} with {batch_size:--batch-size}."
    remedies = ["{safe:--learning-rate} or less"] * bool(safe) + ["{--learning-rate auto}"]
    size = float(sizes.max(initial=0))
    columns = [problem.names[int(np.argmax(sizes))]] if len(sizes) else []
    if columns:
        fact += " Column {column!r} has the largest values, typically {size:.3g} in size."
    if size > 2:
        remedies.insert(0, "{--scaling zscore}")
    remedy = "Use " + ", or ".join(remedies) + "."
    figures: dict[str, Any] = {"rate": float(rate), "batch_size": int(batch_size), "safe": safe}
    return DivergenceError(Notice("divergence", fact, remedy, columns, size=size, **figures))
