"""Published tables, byte for byte, must give their reference fits."""

import json

import numpy as np
import polars as pl
import pytest

from unitless.files import ReadOptions, open_table, read_table


@pytest.mark.parametrize("index", range(9))
def test_table_gives_its_reference_fit(shared_data, index):
    case = json.loads((shared_data / "tables/expected.json").read_text("utf-8"))[index]
    with open_table(shared_data / "tables" / case["file"], ReadOptions(**case["options"])) as table:
        whole = table.run(lambda: pl.concat(table.batches()))
    rows = whole[[*case["features"], case["target"]]].drop_nulls()
    y = rows.drop_in_place(case["target"]).to_numpy()
    X = rows.to_dummies(pl.selectors.string(), drop_first=True)
    centred = X.to_numpy() - X.to_numpy().mean(axis=0)
    spread = centred.std(axis=0)
    scaled, residual, *_ = np.linalg.lstsq(centred / spread, y - y.mean())
    coef = dict(zip(X.columns, scaled / spread, strict=True))

    assert len(y) == case["rows_used"]
    assert 1 - residual[0] / (len(y) * y.var()) == pytest.approx(case["r2"], rel=1e-11)
    assert {name: coef[name] for name in case["coef"]} == pytest.approx(case["coef"], rel=1e-9)


def test_textbook_archive(shared_data):
    path = shared_data / "textbook/ch05.npz"
    frame = read_table(path)
    with np.load(path) as arrays:
        assert frame.columns == ["x1", "x2", "label"]
        assert (frame.to_numpy() == np.hstack([arrays["data"], arrays["label"]])).all()
