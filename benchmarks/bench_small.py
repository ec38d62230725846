"""The small end, where overhead decides."""

import pandas as pd
import polars as pl
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import unitless as ul
from benchmarks.data import label, names, regression
from benchmarks.harness import Case, Peer

FORMS = {
    "": lambda X: X,
    "list": lambda X: X.tolist(),
    "pandas": lambda X: pd.DataFrame(X, columns=names(X.shape[1])),
    "Polars": lambda X: pl.DataFrame(X, names(X.shape[1]), orient="row"),
    "Arrow": lambda X: pl.DataFrame(X, names(X.shape[1]), orient="row").to_arrow(),
}


def pipeline():
    return make_pipeline(StandardScaler(), LinearRegression())


def small(rows, columns, note):
    matrix, y = regression(rows, columns)
    X, row, shape = FORMS[note](matrix), FORMS[note](matrix[:1]), label(rows, columns, note)
    headline = columns == 2 and rows == 1000
    peer = Peer(
        "scikit-learn pipeline", lambda: pipeline().fit(X, y), 4 if headline and not note else 1
    )
    yield Case("Exact fit", shape, lambda: ul.Regressor().fit(X, y), [peer])
    peer = Peer("scikit-learn `StandardScaler`", lambda: StandardScaler().fit_transform(X))
    yield Case("`zscore`, fit and transform", shape, lambda: ul.Scaler().fit_transform(X), [peer])
    ours, theirs = ul.Regressor().fit(X, y), pipeline().fit(X, y)
    target = 20 if headline and note in ("", "list") else 1
    peer = Peer("scikit-learn pipeline", lambda: theirs.predict(row), target)
    yield Case("Predict, guard on", label(1, columns, note), lambda: ours.predict(row), [peer])


def cases():
    for note in FORMS:
        yield from small(1000, 2, note)
    for rows, columns, note in [
        (300, 40, ""),
        (30_000, 9, ""),
        (5000, 150, "Polars"),
        (5000, 150, "pandas"),
    ]:
        yield from small(rows, columns, note)
