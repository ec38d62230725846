import tracemalloc
from functools import reduce
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracles import digits, exact_least_squares, parameters, quietly, table

import unitless as ul
from unitless.fitting.least_squares import fit_regression
from unitless.fitting.scales import fit_scaler
from unitless.options.fitting import RegressorOptions, ScalerOptions
from unitless.summaries.ranks import QuantileSketch, Ranks
from unitless.tables.stream import Stream

seeds = st.integers(0, 10**6)


@given(seeds, st.lists(st.integers(-150, 150), min_size=4, max_size=4), st.sampled_from([0, 0.1]))
def test_units_do_not_matter(seed, powers, alpha):
    X, y = table(seed=seed)
    units, money = 10.0 ** np.array(powers[:3]), 1 if alpha else 10.0 ** powers[3]
    plain, other = ul.Regressor(alpha=alpha, cv=3).fit(X, y), ul.Regressor(alpha=alpha, cv=3)
    other.fit(X * units, y * money)
    assert_allclose(other.predict(X * units) / money, plain.predict(X), atol=1e-12)
    assert_allclose(other.stderr_ * units / money, plain.stderr_, rtol=1e-12)
    assert_allclose([other.r2_, other.cv_r2_], [plain.r2_, plain.cv_r2_], rtol=1e-12)
    assert_allclose(ul.Scaler().fit_transform(X * units), ul.Scaler().fit_transform(X), atol=1e-13)


@given(seeds, st.integers(0, 14), st.sampled_from([1, -1]))
def test_offsets_do_not_matter(seed, power, sign):
    random = np.random.default_rng(seed)
    X, y = random.integers(0, 100, (50, 3)).astype(float), random.normal(size=50)
    moved = X + sign * 10.0**power * np.array([1, 0, 3])  # exactly, since these are whole
    expected = ul.Regressor().fit(X, y).predict(X)
    assert_allclose(ul.Regressor().fit(moved, y).predict(moved), expected, atol=1e-14)


@given(seeds, st.integers(1, 9), st.booleans(), st.booleans())
def test_coefficients_are_the_exact_ones(seed, columns, intercept, weighted):
    X, y = table(30, columns, seed)
    weights = np.random.default_rng(seed).choice([1.0, 4.0, 0.25], 30) if weighted else None
    model = ul.Regressor(fit_intercept=intercept).fit(X, y, weights)
    assert digits(parameters(model), exact_least_squares(X, y, intercept, weights)) == 15


@given(seeds, st.lists(st.integers(1, 119), max_size=5), st.sampled_from(["auto", "mean", "drop"]))
def test_merged_equals_whole(seed, cuts, missing):
    random = np.random.default_rng(seed)
    X, y = table(120, seed=seed)
    X[:, 0] = np.sort(X[:, 0]) + 1.7e9
    X[:, 1] *= 10.0 ** random.integers(-200, 200)
    X[random.random(X.shape) < 0.1], y[3] = np.nan, np.nan
    frame = pl.DataFrame(X).with_columns(town=np.sort(random.choice(list("abcd"), 120))[::-1])
    weights, edges = random.uniform(0.5, 2, 120), [0, *sorted(set(cuts)), 120]
    model, scaler = ul.Regressor(missing=missing, cv=3), ul.Scaler()
    with quietly():
        for a, b in pairwise(edges):
            model.partial_fit(frame[a:b, ::-1] if a else frame[a:b], y[a:b], weights[a:b])
            scaler.partial_fit(frame[a:b], sample_weight=weights[a:b])
        whole = ul.Regressor(missing=missing, cv=3).fit(frame, y, weights)
        assert_allclose(model.predict(frame), whole.predict(frame), atol=1e-9)
    assert model.terms_ == whole.terms_
    assert_allclose(model.cv_rmse_, whole.cv_rmse_, rtol=1e-9)
    assert_allclose(scaler.scale_, ul.Scaler().fit(frame, sample_weight=weights).scale_, rtol=1e-13)


@pytest.mark.parametrize("shape", [(270_000, 3), (20_000, 40)])
def test_the_number_of_threads_changes_nothing(monkeypatch, short_chunks, shape):
    X, y = table(*shape)
    results = []
    for threads in "125":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        models = [ul.Regressor(cv=3), ul.Regressor(solver="gd"), ul.Regressor(alpha="cv")]
        models.append(ul.Regressor(solver="gd", learning_rate=0.01, max_epochs=2, tol=0))
        scalers = [ul.Scaler(method) for method in ("zscore", "normal", "yeojohnson")]
        results.append([model.fit(X, y).predict(X) for model in models])
        results[-1] += [scaler.fit_transform(X).ravel() for scaler in scalers]
    for other in results[1:]:
        assert_array_equal(np.concatenate(other), np.concatenate(results[0]))


@pytest.mark.parametrize("twist", ["none", "sorted", "ill-conditioned", "perfect", "late outlier"])
def test_large_wide_tables_keep_their_digits(twist):
    """Large enough for float64 sums to be tried. Rows repeat, so fractions give the answer."""
    X, y = table(60, 16)
    if twist == "ill-conditioned":
        X[:, 5] = X[:, 4] * (1 + 1e-9 * X[:, 5] / X[:, 5].std())
    if twist == "perfect":
        y = X @ (1 / X.std(0)) + 1e-9 * y
    if twist == "late outlier":
        X[:, 2] += 1e9
        X[-1, 2] = 0.1
    rows = (np.tile if twist == "none" else np.repeat)(np.arange(60), 4000)
    model, exact = ul.Regressor().fit(X[rows], y[rows]), exact_least_squares(X, y)
    assert digits(model.coef_, exact[1:]) >= (10 if twist == "ill-conditioned" else 13)
    small = ul.Regressor().fit(X, y)
    rounding = np.spacing(y.std())  # residuals can't be known more finely than the target is
    assert_allclose(model.fitted_.score.rmse, small.fitted_.score.rmse, rtol=1e-10, atol=rounding)


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int32])
def test_an_exact_fit_takes_little_memory(monkeypatch, dtype):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    X, y = table(600_000, 20)
    X = (100 * X / X.std(axis=0)).astype(dtype)
    ul.Regressor().fit(X[:50], y[:50])
    tracemalloc.start()
    ul.Regressor().fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 10


@pytest.mark.parametrize("rate", ["auto", 0.01])
def test_descent_reads_a_plain_array_in_place_and_as_it_reads_any_other(rate):
    X, y = table(100_000, 100)
    X, model = np.ascontiguousarray(X), ul.Regressor(solver="gd", learning_rate=rate)
    model.set_params(max_epochs=2, tol=0)
    of_a_copy, before = model.fit(np.asfortranarray(X), y).coef_, X.copy()
    tracemalloc.start()
    in_place = model.fit(X, y).coef_
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes * 0.6
    assert_array_equal(in_place, of_a_copy)
    assert_array_equal(X, before)


@pytest.mark.parametrize("scaling", ["zscore", "robust", "yeojohnson", "normal"])
@pytest.mark.parametrize("solver", ["exact", "gd"])
def test_a_stream_gives_what_memory_gives(scaling, solver):
    X, y = table(3000)
    frame = pl.DataFrame(X).with_columns(y=np.exp(y / 9))
    options = {"scaling": scaling, "solver": solver, "cv": 4, "target_scaling": "log", "tol": 1e-11}
    stream = Stream(lambda: frame.iter_slices(700), frame.clear(), "y")
    streamed = fit_regression(stream, RegressorOptions(**options)).model
    held = ul.Regressor(**options).fit(frame.drop("y"), frame["y"])
    assert_allclose([*streamed.coef, streamed.held_out.rmse], [*held.coef_, held.cv_rmse_], 1e-9)
    scales = fit_scaler(stream, ScalerOptions(scaling)).scaling.scales
    assert_allclose([each.scale for each in scales], ul.Scaler(scaling).fit(X).scale_, rtol=1e-10)


@pytest.mark.parametrize("order", ["random", "sorted"])
def test_thinned_ranks_stay_within_a_tenth_of_a_percent(order):
    x = np.random.default_rng(0).pareto(1.0, 2_000_000)
    x = np.sort(x) if order == "sorted" else x
    sketches = (
        QuantileSketch((Ranks.of(part.copy()),), capacity=0) for part in np.array_split(x, 1000)
    )
    ranks = reduce(QuantileSketch.merge, sketches).whole()
    shares = np.linspace(0, 1, 1000)
    found = ranks.quantiles(shares)
    assert len(ranks.values) < 20_000
    assert abs(np.searchsorted(np.sort(x), found) / len(x) - shares).max() < 0.001
    assert (found[0], found[-1]) == (x.min(), x.max())


@pytest.mark.parametrize("scaling", ["maxabs", "minmax"])
def test_descent_on_a_column_whose_spread_has_no_reciprocal(scaling):
    random = np.random.default_rng(0)
    X = random.normal(size=(300, 2)) + 3
    y = X @ [1, 2] + random.normal(size=300)
    expected = np.linalg.lstsq(np.c_[X, np.ones(300)], y)[0][:2]
    model = ul.Regressor(scaling, solver="gd").fit(X * [1e-309, 1], y * 1e-20)
    assert model.coef_ * [1e-289, 1e20] == pytest.approx(expected, rel=1e-5)
