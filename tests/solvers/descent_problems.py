"""Problems for the iterative solvers, and their answers by another route."""

import numpy as np

from unitless.solvers.batches import Batch, Problem


def problem_of(x, y, weights=None, *, intercept=True, ridge=0.0, chunk=None, wide=False):
    x, y = np.ascontiguousarray(x, dtype=float), np.asarray(y, dtype=float)
    repeats = np.ones(len(y)) if weights is None else weights
    shares = repeats / repeats.sum()
    table = np.column_stack([x, y])
    means = table[0] + np.einsum("i,ij->j", shares, table - table[0])
    spreads = np.sqrt(np.einsum("i,ij->j", shares, (table - means) ** 2))
    about = (table - means * intercept) * np.sqrt(shares)[:, None]
    step = chunk or len(y)
    parts = [slice(at, at + step) for at in range(0, len(y), step)]
    if chunk:
        parts.insert(1, slice(0, 0))
    return Problem(
        batches=lambda: (Batch(x[p], y[p], None if weights is None else weights[p]) for p in parts),
        names=[f"x{k + 1}" for k in range(x.shape[1])],
        rows=len(y),
        total_weight=float(repeats.sum()),
        intercept=intercept,
        means=means[:-1],
        spreads=spreads[:-1],
        target_mean=float(means[-1]),
        target_spread=float(spreads[-1]),
        ridge=ridge,
        covariance=None if wide else about.T @ about,
    )


def least_squares(x, y, weights=None, *, intercept=True, ridge=0.0):
    """Weights and intercept by an SVD of the rows; the shortest scaled weights if many fit."""
    shares = np.ones(len(y)) / len(y) if weights is None else weights / weights.sum()
    centers, center = shares @ x * intercept, shares @ y * intercept
    a = np.sqrt(shares)[:, None] * (x - centers)
    b = np.sqrt(shares) * (y - center)
    if ridge:
        a = np.vstack([a, np.sqrt(ridge) * np.eye(x.shape[1])])
        b = np.append(b, np.zeros(x.shape[1]))
    scales = np.linalg.norm(a, axis=0)
    w = np.linalg.lstsq(a / scales, b, rcond=1e-12)[0] / scales
    return w, center - centers @ w


def table(rows, terms, *, correlation=0.0, noise=1.0, seed=0):
    random = np.random.default_rng(seed)
    x = np.sqrt(1 - correlation) * random.standard_normal((rows, terms))
    x += np.sqrt(correlation) * random.standard_normal((rows, 1))
    return x, x @ random.standard_normal(terms) + 3 + noise * random.standard_normal(rows)


def distance(found, expected):
    return np.abs(found - expected).max() / np.abs(expected).max()
