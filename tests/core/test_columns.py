"""Real columns, in each frame library."""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import quietly
from scipy import sparse

import unitless as ul
from unitless.tables.inputs import as_table

x = np.array([3, 1, 4, 1, 5, 9, 2, 6.0])
i = np.arange(8.0)


@pytest.fixture(params=[pd.DataFrame, pl.DataFrame, pa.table], ids=["pandas", "polars", "arrow"])
def frame(request):
    return lambda **columns: request.param(columns)


def test_a_frame_comes_back_as_it_was(frame):
    days = [date(2024, 1, 1 + n) for n in range(8)]
    data = frame(t=list("abcdefgh"), a=x, on=x > 3, day=days, f=np.float32(i), n=[None, *range(7)])
    scaled = ul.Scaler("minmax").fit_transform(data)
    assert type(scaled) is type(data)
    before, after = nw.from_native(data), nw.from_native(scaled)
    assert after.columns == before.columns
    assert all(after[name].to_list() == before[name].to_list() for name in ("t", "on", "day"))
    assert (after["f"].dtype, after["n"].null_count()) == (nw.Float32, 1)
    assert_array_equal(after["a"].to_numpy(), (x - 1) / 8)


def test_fitted_columns_come_first_and_a_pandas_index_is_kept():
    scaler = ul.Scaler({"a": "minmax"}).fit(pd.DataFrame({"a": x, "label": i, "b": i}))
    scaled = scaler.transform(pd.DataFrame({"new": 1, "b": i, "a": x}, index=list("ppqrstuv")))
    assert (list(scaled), list(scaled.index)) == (["a", "b", "new"], list("ppqrstuv"))
    assert list(scaler.transform(scaled[["a"]].iloc[:0])) == ["a"]


def test_changing_a_result_leaves_the_input_alone():
    data = pd.DataFrame({"a": x, "kept": i})
    scaled = ul.Scaler({"a": "zscore"}).fit_transform(data)
    scaled.loc[0, "kept"] = 99
    assert data.kept[0] == 0


def test_frames_are_read_in_place(frame):
    data = frame(a=np.ones(9000), b=np.arange(9000))
    assert np.shares_memory(as_table(data).column(1), nw.from_native(data)["b"].to_numpy())


def test_text_booleans_and_dates_become_terms(frame):
    start = datetime(2024, 3, 1, tzinfo=UTC)
    data = frame(
        town=["b", "a", None, "a", "b", None, "a", "b"],
        lift=[True, False, False, True, True, True, False, False],
        sold=[start + timedelta(hours=12 * n) for n in x],
    )
    y = np.array([5, 0, 7, 0, 5, 7, 0, 5]) + np.array([2, 0, 0, 2, 2, 2, 0, 0]) + 3 * x
    model = ul.Regressor().fit(data, y)
    assert model.terms_ == ["town=b", "town=(missing)", "lift", "sold"]
    assert_allclose(model.coef_, [5, 7, 2, 6])
    assert_allclose(model.predict(data), y)
    with pytest.raises(ul.DataError, match="'sold' held dates"):
        model.predict(frame(town=["a"], lift=[True], sold=[19783.0]))


@pytest.mark.parametrize(
    "column",
    [
        pd.Series([1, None, 3, 4], dtype="Int64"),
        pd.Series([1, None, 3, 4], dtype="Float32"),
        pd.Series([1, None, 3, 4], dtype="double[pyarrow]"),
        pd.Series([1, pd.NA, 3, 4.0], dtype=object),
        pd.Series([Decimal(1), None, Decimal(3), Decimal(4)]),
        pd.Series([1, np.nan, 3, 4], dtype="float16"),
        pd.to_timedelta(pd.Series([1, None, 3, 4]), "D"),
        pd.to_datetime(pd.Series([1, None, 3, 4]), unit="D"),
        pd.Series([date(1970, 1, 2), None, date(1970, 1, 4), date(1970, 1, 5)]),
        pl.Series([1, None, 3, 4], dtype=pl.UInt8),
        pl.Series([1, None, 3, 4], dtype=pl.Int128),
        pl.Series([1, None, 3, 4], dtype=pl.Decimal(9, 2)),
        pl.Series([1, float("nan"), 3, 4], dtype=pl.Float64),
        pl.Series([1, None, 3, 4]).cast(pl.Date),
        pl.Series([timedelta(1), None, timedelta(3), timedelta(4)]),
        pa.chunked_array([[1, None], [3, 4]]),
        pa.chunked_array([pa.array([1, None, 3, 4], pa.date32())]),
    ],
    ids=lambda column: f"{type(column).__module__[:6]}-{getattr(column, 'dtype', '')}",
)
def test_every_kind_of_number(column):
    data = pa.table({"a": column}) if isinstance(column, pa.ChunkedArray) else column.to_frame("a")
    with pytest.warns(ul.MissingValueWarning, match="1 in 'a'"):
        model = ul.Regressor().fit(data, [2, 16 / 3, 6, 8])
    assert_allclose([model.coef_[0], model.intercept_], [2, 0], atol=1e-14)


@pytest.mark.parametrize(
    "data",
    [
        pd.DataFrame({"g": pd.Categorical(["u", "v", None, "u"], ["z", "u", "v"])}),
        pd.DataFrame({"g": pd.Series(["u", "v", np.nan, "u"], dtype=object)}),
        pl.DataFrame({"g": pl.Series(["u", "v", None, "u"], dtype=pl.Categorical)}),
        pl.DataFrame({"g": pl.Series(["u", "v", None, "u"], dtype=pl.Enum(["z", "u", "v"]))}),
        pa.table({"g": pa.array(["u", "v", None, "u"]).dictionary_encode()}),
        [["u"], ["v"], [None], ["u"]],
    ],
)
def test_every_kind_of_text(data):
    model = ul.Regressor().fit(data, [1, 3, 6, 1])
    assert_allclose([model.intercept_, *model.coef_], [1, 2, 5])


def test_numbers_as_levels_match_whatever_their_type(frame):
    model = ul.Regressor(categorical=["zip"]).fit(frame(zip=[10, 9, 10, 9]), [1, 5, 1, 5])
    assert model.terms_ == ["zip=10"]
    for spelt in ([9.0, 10.0], ["009", "10"]):
        assert_allclose(model.predict(frame(zip=spelt)), [5, 1])


@pytest.mark.parametrize("twin", ["ELY", "Ely ", "Ely.", "Ｅｌｙ"])
def test_two_spellings_of_a_level_are_named(twin):
    with pytest.warns(ul.ColumnWarning, match="taken as two levels"):
        ul.Regressor().fit([["Ely"], [twin], ["Rye"]], [1, 2, 3])


def test_a_list_may_mix_numbers_and_text():
    rows = [[a, "ab"[n % 2]] for n, a in enumerate(x)]
    assert_allclose(ul.Regressor().fit(rows, x + i % 2 * 4).coef_, [1, 4])
    assert ul.Scaler("minmax").fit_transform(rows)[0].tolist() == [0.25, "a"]


def test_an_unseen_level_may_have_no_prediction(frame):
    model = ul.Regressor(unseen="missing").fit(frame(g=list("abab")), [1, 2, 1, 2])
    with pytest.warns(ul.ColumnWarning, match=r"'g' has .*'c'.* 3 rows"):
        assert_allclose(model.predict(frame(g=["b", "c", None, "c"])), [2, *[np.nan] * 3])


@pytest.mark.parametrize("missing", ["mean", "drop"])
def test_columns_that_are_left_out(frame, missing):
    n = np.arange(300.0)
    columns = {
        "a": np.sqrt(n), "seven": np.full(300, 7), "empty": [None] * 300, "one": ["k"] * 300,
        "id": [None if k % 9 == 0 else f"r{k}" for k in range(300)], "twice": 2 * np.sqrt(n) + 1,
    }  # fmt: skip
    with pytest.warns(ul.ColumnWarning):
        model = ul.Regressor(missing=missing).fit(frame(**columns), 3 * np.sqrt(n))
    causes = {each.name: each.cause for each in model.fitted_.left_out}
    assert causes == {
        "seven": "constant", "empty": "empty", "one": "constant", "id": "identifier",
        "twice": "collinear",
    }  # fmt: skip
    assert model.fitted_.rows.used == 300
    assert_allclose(model.coef_, [3, 0, 0, 0])
    assert_allclose(model.predict(frame(a=[2.0])), 6)


@pytest.mark.parametrize(
    ("rows", "levels", "kept"), [(30, 20, 1), (30, 21, 0), (500, 200, 1), (500, 201, 0)]
)
def test_when_text_identifies_rows(rows, levels, kept):
    data = pl.DataFrame({"g": [f"g{k % levels}" for k in range(rows)]})
    with quietly():
        assert len(ul.Regressor().fit(data, np.arange(rows)).terms_) == kept * (levels - 1)
    assert len(ul.Regressor(categorical="g").fit(data, np.arange(rows)).terms_) == levels - 1


def test_the_three_policies(frame):
    data, y = frame(a=[None, *x[1:]], b=[None] * 5 + [1.0, 2, 4]), 2 * x
    with pytest.warns(ul.MissingValueWarning), pytest.warns(ul.ColumnWarning, match="5 of 8"):
        assert ul.Regressor(missing="mean").fit(data, y).summary().to_dict()["filled"] == {"a": 1}
    with pytest.warns(ul.MissingValueWarning, match="Dropped 5 rows"):
        dropping = ul.Regressor(missing="drop").fit(data, y)
    with pytest.warns(ul.MissingValueWarning, match="no prediction"):
        assert_allclose(dropping.predict(data), [np.nan] * 5 + [18, 4, 12])
    strict = ul.Regressor(missing="error").fit(frame(a=x, b=i), y)
    for step in (strict.predict, lambda data: strict.fit(data, y)):
        with pytest.raises(ul.DataError, match=r"'a' has a missing value \(NaN\) in row 0"):
            step(data)


def test_a_column_that_is_empty_only_in_the_first_batch(frame):
    model = ul.Regressor(missing="drop")
    with quietly():
        assert_allclose(model.partial_fit(frame(a=x, b=x * np.nan), 7 * x).coef_, [7, 0])
        assert_allclose(model.partial_fit(frame(a=x, b=i), x + 2 * i).coef_, [1, 2])
    assert model.summary().to_dict()["rows_dropped"] == 8


def test_without_an_intercept_a_constant_is_kept():
    assert_allclose(ul.Regressor(fit_intercept=False).fit(np.c_[x, 0 * x + 2], x + 6).coef_, [1, 3])


def test_masked_and_structured_arrays():
    assert ul.Scaler().fit(np.ma.masked_greater([[1], [3], [999]], 100)).center_ == 2
    records = np.rec.fromarrays([x, i], names="a,b")
    assert ul.Regressor().fit(records, x + i).terms_ == ["a", "b"]
    assert_array_equal(ul.Scaler("minmax").fit_transform(records)["b"], i / 7)


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (np.empty((0, 2)), [], "no rows.*'x1'"),
        ([], [], "rows and columns"),
        (x, x, "Reshape your data"),
        ([[1, 2], [3]], [1, 2], "differ in length"),
        ([[1], [2]], [1, 2, 3], "2 rows but y has 3"),
        ([[1], [2]], ["a", "b"], "'y' must hold numbers"),
        ([[1], [2]], [1, np.inf], "'y' has infinity in row 1"),
        ([[1], [2]], [None, None], "missing .* in every row"),
        ([[1], ["n/a"]], [1, 2], "'x1' mixes text"),
        (sparse.eye(2), [1, 2], "sparse"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), [1], "called 'a'"),
        (pl.DataFrame({"a": [[1], [2]]}), [1, 2], "'a' has a type"),
        (pl.LazyFrame({"a": [1, 2]}), [1, 2], "collect"),
    ],
)
def test_bad_input(X, y, message):
    with pytest.raises(ul.DataError, match=message):
        ul.Regressor().fit(X, y)


@pytest.mark.parametrize("options", [{}, {"family": "gamma"}, {"formula": "log(wait) ~ x"}])
def test_a_target_of_durations_is_scored_only_against_a_fit_on_durations(options):
    X, hours = pd.DataFrame({"x": [1.0, 2, 3, 4, 5]}), pd.Series([3.0, 5, 8, 9, 13], name="wait")
    durations = pd.to_timedelta(hours, unit="h")
    on_hours, on_durations = (ul.Regressor(**options).fit(X, y) for y in (hours, durations))
    assert on_durations.score(X, durations) == pytest.approx(on_hours.score(X, hours))
    with pytest.raises(ul.DataError, match="'wait' holds durations"):
        on_hours.score(X, durations)
    with pytest.raises(ul.DataError, match="'wait' holds durations"):
        ul.plot.residuals(ul.Regressor().fit(X, hours), X, durations)
