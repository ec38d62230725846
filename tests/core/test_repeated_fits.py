"""Fits of the same columns share their plan, and must share nothing that the rows decide."""

import numpy as np
import pandas as pd
import pytest

import unitless as ul


def frame(seed, rows=60):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(rows, 2)), columns=["a", "b"])
    return X, X @ random.normal(size=2) + random.normal(size=rows)


def least_squares(X, y, intercept=True):
    return np.linalg.lstsq(np.c_[X, np.full(len(y), float(intercept))], y)[0][:-1]


def test_each_fit_follows_its_own_rows_and_options():
    models = []
    for seed, intercept in enumerate([True, False, True, False]):
        X, y = frame(seed, 40 + seed)
        models.append((ul.Regressor(fit_intercept=intercept).fit(X, y), X, y, intercept))
    for model, X, y, intercept in models:
        assert model.coef_ == pytest.approx(least_squares(X, y, intercept), rel=1e-12)
        assert model.scaled_coef_ == pytest.approx(model.coef_ * X.std(ddof=0), rel=1e-12)


def test_a_column_left_out_once_is_used_the_next_time():
    X, y = frame(0)
    with pytest.warns(ul.ColumnWarning, match="constant"):
        ul.Regressor().fit(X.assign(b=1.0), y)
    assert ul.Regressor().fit(X, y).coef_ == pytest.approx(least_squares(X, y), rel=1e-12)


def test_the_rows_say_each_time_whether_a_column_is_an_id():
    X, y = frame(0)
    assert not ul.Regressor().fit(X.assign(id=np.arange(60) % 3), y).left_out_
    with pytest.warns(ul.ColumnWarning, match="named like an id"):
        assert list(ul.Regressor().fit(X.assign(id=np.arange(60)), y).left_out_) == ["id"]


def test_levels_are_those_of_each_table():
    X, y = frame(0)
    first, second = (
        ul.Regressor().fit(X.assign(t=list(levels) * 30), y) for levels in ("pq", "rs")
    )
    assert (first.terms_[-1], second.terms_[-1]) == ("t=q", "t=s")


def test_changing_a_models_options_changes_no_other_fit():
    X, y = frame(0)
    ul.Regressor().fit(X, y).fitted_.options.alpha = 5.0
    assert ul.Regressor().fit(X, y).coef_ == pytest.approx(least_squares(X, y), rel=1e-12)
