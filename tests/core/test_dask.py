"""On a real cluster of worker processes."""

import os
import time

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose
from oracles import quietly, table

import unitless as ul

pytestmark = pytest.mark.xdist_group("cluster")

X, y = table(6000)
FRAME = pd.DataFrame(X, columns=list("abc")).assign(
    town=np.sort(np.random.default_rng(0).choice(list("pqr"), 6000)), y=np.exp(y / 9)
)
FRAME.loc[::17, "b"] = np.nan
FEATURES = ["a", "b", "c", "town"]


@pytest.fixture(scope="module", autouse=True)
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, processes=True, **options) as cluster, Client(cluster) as client:
        yield client


@pytest.mark.parametrize(
    "options",
    [
        {"cv": 5},
        {"missing": "drop", "target_scaling": "log", "cv": 3},
        {"scaling": {"a": "yeojohnson", "b": "normal", "c": "robust"}},
        {"alpha": "cv", "l1_ratio": 0.5},
    ],
)
@pytest.mark.filterwarnings("ignore::unitless.MissingValueWarning")
def test_a_frame_gives_the_single_machine_answer(options):
    parts = dd.from_pandas(FRAME, npartitions=7)
    with quietly():
        model = ul.Regressor(**options).fit(parts[FEATURES], parts.y, parts.a.abs())
        single = ul.Regressor(**options).fit(FRAME[FEATURES], FRAME.y, FRAME.a.abs())
        expected = single.predict(FRAME)
    assert_allclose(model.coef_, single.coef_, rtol=1e-10)
    assert getattr(model, "cv_rmse_", 0) == pytest.approx(getattr(single, "cv_rmse_", 0), rel=1e-10)
    lazy = model.predict(parts)
    assert isinstance(lazy, dd.Series)
    assert_allclose(lazy.compute(), expected, rtol=1e-10)


@pytest.mark.parametrize("target", [y, da.from_array(y, 1300)], ids=["numpy", "dask"])
def test_an_array_in_any_chunks(target):
    array = da.from_array(X, (900, 2))
    model, single = ul.Regressor(cv=4).fit(array, target), ul.Regressor(cv=4).fit(X, y)
    assert_allclose([*model.coef_, model.cv_rmse_], [*single.coef_, single.cv_rmse_], rtol=1e-10)
    assert_allclose(model.predict(array).compute(), single.predict(X), rtol=1e-10)
    assert_allclose(model.predict_interval(array).compute(), single.predict_interval(X), rtol=1e-10)


@pytest.mark.parametrize("method", ["zscore", "quantile", "yeojohnson"])
def test_scaling_stays_lazy(method):
    parts = dd.from_pandas(FRAME, npartitions=5)
    scaler = ul.Scaler(method).fit(parts)
    lazy = scaler.transform(parts)
    assert isinstance(lazy, dd.DataFrame)
    numbers = ["a", "b", "c", "y"]
    expected = ul.Scaler(method).fit_transform(FRAME[numbers])
    assert_allclose(lazy.compute()[numbers], expected, atol=1e-10)
    assert_allclose(scaler.inverse_transform(lazy).compute().a, FRAME.a)
    array = ul.Scaler(method).fit_transform(da.from_array(X, 1000))
    assert isinstance(array, da.Array)
    assert_allclose(array.compute(), ul.Scaler(method).fit_transform(X), atol=1e-10)


def test_no_rows_come_to_the_client():
    client_process = os.getpid()

    class StaysOnWorkers(np.ndarray):
        def __setstate__(self, state):
            assert os.getpid() != client_process
            super().__setstate__(state)

    def made_on_a_worker(block):
        assert os.getpid() != client_process
        return block.view(StaysOnWorkers)

    array = da.from_array(X, 1000).map_blocks(made_on_a_worker, meta=np.empty((0, 0)))
    assert_allclose(ul.Regressor().fit(array, y).coef_, ul.Regressor().fit(X, y).coef_)
    assert_allclose(ul.Scaler("robust").fit(array).center_, np.median(X, axis=0))


def test_a_worker_lost_in_the_middle(tmp_path):
    marker = tmp_path / "died"

    def die_once(block, block_id=None):
        if block_id[0] == 5 and not marker.exists():
            marker.touch()
            os._exit(1)
        return block

    array = da.from_array(X, 500).map_blocks(die_once, meta=np.empty((0, 0)))
    assert_allclose(ul.Regressor().fit(array, y).coef_, ul.Regressor().fit(X, y).coef_, rtol=1e-10)
    assert marker.exists()


def test_the_range_guard_reaches_the_client():
    lazy = ul.Regressor().fit(X, y).predict(da.from_array(X * 1000, 6000))
    with pytest.warns(ul.RangeWarning, match="'x1'") as caught:
        lazy.compute()
        for _ in range(200):  # it comes by a message of its own
            if not caught.list:
                time.sleep(0.05)


def test_errors_reach_the_caller():
    parts = dd.from_pandas(FRAME, npartitions=3)
    with pytest.raises(ul.OptionError, match="can't be distributed"):
        ul.Regressor(solver="gd").fit(parts[FEATURES], parts.y)
    with pytest.raises(ul.DataError, match=r"'a' has -.* of partition"):
        ul.Scaler("log").fit(parts[["a"]] - 1e9)
