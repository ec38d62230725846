"""Condition numbers, rates and steps, against the textbook, mpmath and descent itself."""

import mpmath
import numpy as np
import pandas as pd
import pytest

import unitless as ul


def hessian(terms):
    rows = np.column_stack((terms, np.ones(len(terms))))
    return rows.T @ rows / len(rows)


def plain(scaling, rate, rows, epochs):
    return ul.Regressor(
        scaling, solver="gd", learning_rate=rate, batch_size=rows, max_epochs=epochs, tol=0
    )


@pytest.fixture
def textbook(shared_data):
    with np.load(shared_data / "textbook" / "ch05.npz") as file:
        return file["data"], file["label"].ravel()


def test_the_textbooks_figures(textbook):
    diagnosis = ul.diagnose(*textbook)
    raw, minmax, zscore = diagnosis.conditioning.values()
    assert round(raw.condition_number) == 118_140
    assert round(minmax.condition_number, 2) == 27.70
    assert round(zscore.condition_number, 3) == 1.055
    assert round(raw.stable_rate, 7) == 2.895e-4
    assert all(text in str(diagnosis) for text in ("118,140", "27.70", "1.055", "0.0002895"))
    assert str(diagnosis).startswith("What to do:\n1. Scale the columns")


def test_raw_descent_on_the_textbook_converges_just_below_the_rate(textbook):
    X, y = textbook
    raw = ul.diagnose(X, y).conditioning["raw"]
    model = plain("none", 0.999 * raw.stable_rate, len(X), raw.steps).fit(X, y)
    exact = ul.Regressor().fit(X, y)
    assert model.coef_ == pytest.approx(exact.coef_, rel=1e-5)
    assert model.intercept_ == pytest.approx(exact.intercept_, rel=1e-5)


def test_raw_descent_on_the_textbook_diverges_just_above_the_rate(textbook):
    X, y = textbook
    rate = 1.001 * ul.diagnose(X, y).conditioning["raw"].stable_rate
    with pytest.raises(ul.DivergenceError):
        plain("none", rate, len(X), 20_000).fit(X, y)
    # The solver could refuse by a formula of its own, so watch a bare loop blow up too.
    rows, weights = np.column_stack((X, np.ones(len(X)))), np.zeros(3)
    for _ in range(10_000):
        weights -= rate * rows.T @ (rows @ weights - y) / len(X)
    assert abs(weights).max() > 1e6


@pytest.mark.parametrize("scaling", ["minmax", "zscore"])
def test_the_steps_are_enough_and_not_far_too_many(scaling):
    X, y = ul.datasets.house_prices()
    found = ul.diagnose(X).conditioning[scaling]
    exact = ul.Regressor(scaling).fit(X, y)
    optimum = np.append(exact.scaled_coef_, exact.scaled_intercept_)

    def error(steps):
        model = plain(scaling, found.best_rate, len(X), steps).fit(X, y)
        weights = np.append(model.scaled_coef_, model.scaled_intercept_)
        return np.linalg.norm(weights - optimum) / np.linalg.norm(optimum)

    assert error(found.steps) <= 1e-6 < error(found.steps // 2)
    with pytest.raises(ul.DivergenceError):
        plain(scaling, 1.001 * found.stable_rate, len(X), 1000).fit(X, y)


@pytest.mark.parametrize("sizes", [(1e9, 1e-9), (1e60, 1.0), (1e-70, 1e-3)])
def test_condition_numbers_beyond_the_precision_of_float64(sizes):
    X = (np.random.default_rng(0).normal(size=(30, 2)) + np.array([1000, 3])) * sizes
    with mpmath.workdps(250):
        rows = mpmath.matrix([[*row, 1] for row in X.tolist()])
        least, *_, most = sorted(mpmath.eigsy(rows.T * rows / len(X), eigvals_only=True))
        expected = float(most / least), float(2 / most)
    raw = ul.diagnose(X).conditioning["raw"]
    assert (raw.condition_number, raw.stable_rate) == pytest.approx(expected, rel=1e-10, abs=0)


def test_terms_are_those_of_a_model():
    """Gaps filled, levels as indicators, and constant and collinear columns left out."""
    random = np.random.default_rng(0)
    a, b, town = random.normal(5, 2, 200), random.random(200), random.choice(["p", "q", "r"], 200)
    gappy = np.where(random.random(200) < 0.2, np.nan, a)
    diagnosis = ul.diagnose(pd.DataFrame({"a": gappy, "b": b, "t": town, "c": 7.0, "d": 3 * b + 1}))
    filled = np.where(np.isnan(gappy), np.nanmean(gappy), gappy)
    z = [(filled - np.nanmean(gappy)) / np.nanstd(gappy), (b - b.mean()) / b.std()]
    for name, numbers in (("raw", [filled, b]), ("zscore", z)):
        expected = np.linalg.cond(hessian(np.array([*numbers, town == "q", town == "r"]).T))
        assert diagnosis.conditioning[name].condition_number == pytest.approx(expected, rel=1e-9)
    assert diagnosis.collinear == {"d": ("b",)}


def test_scaled_columns_need_nothing_done():
    diagnosis = ul.diagnose(np.random.default_rng(0).normal(size=(500, 3)))
    assert diagnosis.advice == []
    assert str(diagnosis).startswith("Nothing to do")
