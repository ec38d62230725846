"""Independent answers, in exact or very long arithmetic."""

import json
import warnings
from fractions import Fraction

import numpy as np

import unitless as ul


def exact_least_squares(X, y, intercept=True, weights=None):
    """The true solution for the float64 data, intercept first, by elimination on fractions."""
    rows = [[Fraction(1)] * intercept + list(map(Fraction, row)) for row in np.c_[X, y].tolist()]
    weights = [1] * len(rows) if weights is None else list(map(Fraction, weights.tolist()))
    size = len(rows[0]) - 1
    system = [
        [
            sum(w * row[i] * row[j] for w, row in zip(weights, rows, strict=True))
            for j in range(size + 1)
        ]
        for i in range(size)
    ]
    for i in range(size):
        system[i] = [cell / system[i][i] for cell in system[i]]
        for k in set(range(size)) - {i}:
            system[k] = [a - system[k][i] * b for a, b in zip(system[k], system[i], strict=True)]
    return np.array([float(row[-1]) for row in system])


def digits(found, true):
    """NIST's log relative error of the worst value, at most 15."""
    found, true = np.atleast_1d(found), np.atleast_1d(np.asarray(true, float))
    error = abs(found - true) / np.where(true == 0, 1, abs(true))
    return float(-np.log10(max(error.max(), 1e-15)))


def parameters(model):
    return np.r_[[model.intercept_] * model.fit_intercept, model.coef_]


def quietly():
    return warnings.catch_warnings(action="ignore", category=ul.UnitlessWarning)


def table(rows=200, columns=3, seed=0):
    """Columns of different units, and a noisy linear target."""
    random = np.random.default_rng(seed)
    z = random.normal(size=(rows, columns))
    units = 10.0 ** random.integers(-3, 4, columns)
    y = 3 + z @ random.uniform(0.5, 2, columns) + random.normal(size=rows)
    return (z + random.uniform(-3, 3, columns)) * units, y


def nist_set(shared_data, name):
    certified = json.loads((shared_data / "nist" / "certified.json").read_text())[name]
    data = np.loadtxt(shared_data / "nist" / f"{name}.csv", delimiter=",", skiprows=1, ndmin=2)
    X = data[:, 1:]
    if X.shape[1] == 1:
        X = X ** np.arange(1, certified["degree"] + 1)
    return X, data[:, 0], certified
