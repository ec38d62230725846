"""Inputs that other tools get wrong, each tried in several forms."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import unitless as ul

i, j, k = np.arange(8.0), np.arange(5.0), np.array([3, 1, 4, 1, 5, 9, 2, 6.0])
FORMS = {
    "row-major": np.column_stack,
    "column-major": lambda columns: np.array(columns).T,
    "strided": lambda columns: np.column_stack(columns).repeat(2, 1).repeat(2, 0)[::2, ::2],
    "pandas": lambda columns: pd.DataFrame({f"x{n}": c for n, c in enumerate(columns, 1)}),
    "polars": lambda columns: pl.DataFrame({f"x{n}": c for n, c in enumerate(columns, 1)}),
}


@pytest.fixture(params=FORMS)
def form(request):
    return lambda *columns: FORMS[request.param]([np.asarray(column) for column in columns])


@pytest.fixture
def scaled(form):
    return lambda method, x: np.asarray(ul.Scaler(method).fit_transform(form(x))).ravel()


@pytest.mark.parametrize("scaling", ["zscore", "minmax", "robust", "maxabs", "none"])
@pytest.mark.parametrize(
    ("columns", "y", "slopes"),
    [
        ([1e7 * i, k], i + 2 * k + 5, [1e-7, 2]),
        ([1e150 * i, 1e-150 * k], i + 2 * k + 5, [1e-150, 2e150]),
        ([1.7e9 + 2592000 * i, k % 2], i + 10 * (k % 2), [1 / 2592000, 10]),
        ([1.7e12 + 1000 * i], 3 + 2 * i, [0.002]),
        ([np.float32(2**24 + 2 * (i % 2))], i % 2, [0.5]),
        ([np.float32(2**24 + 2 * (i % 2)), np.float32(k)], i % 2 + k, [0.5, 1]),
        ([1e200 * i], 1e200 * (1 + 2 * i), [2]),
    ],
)
def test_slopes(form, scaling, columns, y, slopes):
    model = ul.Regressor(scaling).fit(form(*columns), y)
    assert_allclose(model.coef_, slopes, rtol=1e-14)
    assert_allclose(model.predict(form(*columns)), y, atol=1e-14 * y.max())


@pytest.mark.parametrize("scaling", ["zscore", "none"])
def test_descent_on_raw_data_and_on_a_tiny_target(form, scaling):
    model, x, z = ul.Regressor(scaling, solver="gd"), 1000 + 100 * i, (i - 3.5) / i.std()
    assert_allclose(model.fit(form(x), 2 * x + 5).coef_, 2, rtol=1e-6)
    assert_allclose(model.fit(form(z), 1e-3 * z).coef_, 1e-3, rtol=1e-6)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_one_quantity_in_two_units(form, dtype):
    celsius = dtype(0.1 * k)
    with pytest.warns(ul.ColumnWarning, match="'x2'.*'x1'"):
        model = ul.Regressor().fit(form(celsius, dtype(1.8) * celsius + 32), k)
    assert_allclose(model.coef_, [10, 0], rtol=8 * np.finfo(dtype).eps)


def test_a_duration_beside_its_two_timestamps(form):
    start = 1.7e9 + 1e5 * np.sqrt(i)
    duration = 1.1 * k
    with pytest.warns(ul.ColumnWarning, match="'x3'.*'x1' and 'x2'"):
        ul.Regressor().fit(form(start, start + duration, duration), i)


@pytest.mark.parametrize("outlier", [1e9, 1e300, np.nan])
def test_a_weight_of_zero(form, outlier):
    X, weights = form(np.r_[outlier, i]), np.r_[0, np.ones(8)]
    model = ul.Regressor().fit(X, np.r_[0, 1 + 2 * i], weights)
    assert_allclose([*model.coef_, model.intercept_], [2, 1], rtol=1e-15)
    assert ul.Scaler("minmax").fit(X, sample_weight=weights).scale_ == 7


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_columns_in_another_order(frame):
    model = ul.Regressor().fit(frame({"a": i, "b": k}), i + 100 * k)
    assert_allclose(model.predict(frame({"b": k, "extra": ["?"] * 8, "a": i})), i + 100 * k)


def test_a_missing_target(form):
    with pytest.warns(ul.MissingValueWarning, match="Dropped 1 row"):
        model = ul.Regressor().fit(form(i), np.r_[1 + 2 * i[:-1], np.nan])
    assert model.coef_ == 2
    assert model.summary().to_dict()["rows_dropped"] == 1


@pytest.mark.parametrize(("method", "less"), [("log", 0), ("log1p", 1)])
def test_a_log_target_predicts_means(form, method, less):
    model = ul.Regressor(target_scaling=method)
    model.fit(form([0, 0, 1, 1]), np.array([1, 100, 2, 200]) - less)
    assert_allclose(model.predict(form([0, 1])) + less, [50.5, 101], rtol=1e-14)


@pytest.mark.parametrize("solver", ["exact", "gd"])
def test_a_constant_target(form, solver):
    model = ul.Regressor(solver=solver).fit(form(i), np.full(8, 0.1))
    assert (model.coef_[0], model.intercept_) == (0, 0.1)
    assert np.isnan(model.r2_)
    assert "R² undefined" in str(model.summary())


@pytest.mark.parametrize(
    ("method", "x", "right"),
    [
        ("minmax", 1e-16 * j, j / 4),
        ("minmax", 1e-300 * j, j / 4),
        ("zscore", 1.7e12 + np.tile([0, 1], 1000), np.tile([-1, 1], 1000)),
        ("minmax", np.float32(1.7e9 + 128 * j[:4]), np.float32(j[:4] / 3)),
        ("zscore", 1e160 * j[1:4], np.sqrt(1.5) * (j[:3] - 1)),
        ("zscore", 1e-170 * j[1:4], np.sqrt(1.5) * (j[:3] - 1)),
        ("proportion", np.int32([10**9] * 3), [1 / 3] * 3),
        ("maxabs", np.int8([-128, 64]), [-1, 0.5]),
        ("center", np.uint8([0, 200]), [-100, 100]),
        ("minmax", 17 * 10**17 + 10**15 * np.arange(5), j / 4),
    ],
)
@pytest.mark.filterwarnings("ignore:Column 'x1' is constant")
def test_scaled_values(scaled, method, x, right):
    assert_allclose(scaled(method, x), right, rtol=1e-15, atol=1e-15)


@pytest.mark.parametrize("step", [1, 50])
def test_integers_that_float64_cannot_tell_apart(form, step):
    X = form(17 * 10**17 + step * np.arange(5))
    for fit in (ul.Scaler("minmax").fit, ul.Regressor().fit):
        with pytest.raises(ul.DataError, match=r"'x1'.*Subtract"):
            fit(X, j)


@pytest.mark.parametrize("method", ["zscore", "minmax", "mean", "robust", "boxcox", "normal"])
@pytest.mark.parametrize("unit", [1, 2.0**400])
def test_constants_and_rounding_noise(scaled, method, unit):
    with pytest.warns(ul.ColumnWarning, match="'x1' is constant"):
        assert_array_equal(scaled(method, unit * np.array([0.1] * 3)), 0)
    with pytest.warns(ul.ColumnWarning, match="'x1' is constant"):
        assert_allclose(scaled(method, unit * np.array([0.3, 0.1 + 0.2, 0.3])), 0, atol=1e-15)


def test_an_empty_first_batch(form):
    with pytest.warns(ul.ColumnWarning, match="empty"):
        scaler = ul.Scaler("minmax").partial_fit(form(j * np.nan))
    assert_array_equal(np.asarray(scaler.partial_fit(form(j)).transform(form(j))).ravel(), j / 4)
    model = ul.Regressor().partial_fit(form(j), j * np.nan)
    with pytest.warns(ul.MissingValueWarning, match="Dropped 5 rows"):
        assert model.partial_fit(form(j), 2 * j).coef_ == 2


@pytest.mark.parametrize("method", ["normal", "quantile"])
def test_no_absolute_tolerance(scaled, method):
    assert_array_equal(scaled(method, 1e-8 * j), scaled(method, j))
    assert (np.diff(scaled(method, j)) > 0).all()


@pytest.mark.parametrize("sign", [1, -1])
def test_a_power_that_underflows(form, sign):
    x = sign * np.array([700.0, 705, 710, 720, 790])
    scaler = ul.Scaler("yeojohnson").fit(form(x))
    assert_allclose(
        np.asarray(scaler.inverse_transform(scaler.transform(form(x)))).ravel(), x, 1e-13
    )


def test_zero_iqr(scaled):
    assert_allclose(scaled("robust", [0, 0, 0, 0, 5e6]), scaled("robust", [0, 0, 0, 0, 5.0]))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_inverse_by_name(frame):
    scaler = ul.Scaler().fit(frame({"a": j, "b": 1000 * j}))
    z = scaler.transform(frame({"a": j, "b": 1000 * j}))
    for names in (["b", "a"], ["b"]):
        assert_allclose(scaler.inverse_transform(z[names])["b"], 1000 * j, atol=1e-12)
    assert_allclose(scaler.inverse_transform(z["b"]), 1000 * j, atol=1e-12)
    assert_allclose(scaler.inverse_transform(z["b"].to_numpy(), ["b"]), 1000 * j, atol=1e-12)
