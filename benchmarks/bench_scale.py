"""Scalers on large tables."""

import numpy as np
import pandas as pd
import polars as pl
from sklearn import preprocessing as sk

import unitless as ul
from benchmarks.data import SHAPES, label, names, read_and_copy, regression
from benchmarks.harness import Case, Peer, script


def scaling(method, shape, X, peer, target, *others):
    theirs = Peer(f"scikit-learn `{type(peer).__name__}`", lambda: peer.fit_transform(X), target)
    return Case(
        f"`{method}`, fit and transform",
        shape,
        lambda: ul.Scaler(method).fit_transform(X),
        [theirs, *others],
    )


def affine(rows, columns):
    X = regression(rows, columns)[0]
    limit = Peer("one read and one copy", lambda: read_and_copy(X), 1 / 1.2)
    yield scaling("zscore", label(rows, columns), X, sk.StandardScaler(), 8, limit)
    yield scaling("minmax", label(rows, columns), X, sk.MinMaxScaler(), 8, limit)


def interfaces(rows, columns):
    X = regression(rows, columns)[0]
    frame = pl.DataFrame(X, names(columns)).rechunk()
    expression = (pl.all() - pl.all().mean()) / pl.all().std(ddof=0)
    yield Case(
        "`zscore`, fit and transform",
        label(rows, columns, "Polars"),
        lambda: ul.Scaler().fit_transform(frame),
        [Peer("Polars expression", lambda: frame.select(expression), 1.2)],
    )
    forms = {
        "pandas": (lambda: pd.DataFrame(X, columns=names(columns)), 5),
        "column-major": (lambda: np.asfortranarray(X), 5),
        "float32": (lambda: X.astype(np.float32), 5),
        "2 % missing": (
            lambda: np.where(np.random.default_rng(0).random(X.shape) < 0.02, np.nan, X),
            5,
        ),
        "Arrow": (frame.to_arrow, 1),
        "int32": (lambda: (100 * X).astype(np.int32), 1),
        "strided": (lambda: np.c_[X, X[:, :1]][:, :-1], 1),
    }
    for note, (make, target) in forms.items():
        if target > 1 or columns == 20:
            yield scaling("zscore", label(rows, columns, note), make(), sk.StandardScaler(), target)


def learnt(rows, columns):
    X, shape = regression(rows, columns)[0] ** 2, label(rows, columns)
    yield scaling("robust", shape, X, sk.RobustScaler(), 8)
    yield scaling("quantile", shape, X, sk.QuantileTransformer(), 15)
    yield scaling("yeojohnson", shape, X, sk.PowerTransformer(), 25)
    if columns == 20:
        yield scaling("normal", shape, X, sk.QuantileTransformer(output_distribution="normal"), 1)
        yield scaling("boxcox", shape, X, sk.PowerTransformer("box-cox"), 1)


def fitted(rows, columns):
    X, shape = regression(rows, columns)[0], label(rows, columns)
    log, arctan, zscore = (ul.Scaler(method).fit(X) for method in ("log", "arctan", "zscore"))
    logs, center, scale = np.log(X), zscore.center_, zscore.scale_
    for work, ours, theirs in [
        ("`log`, transform", lambda: log.transform(X), lambda: np.log(X)),
        ("`arctan`, transform", lambda: arctan.transform(X), lambda: 2 / np.pi * np.arctan(X)),
        ("`log`, inverse", lambda: log.inverse_transform(logs), lambda: np.exp(logs)),
        ("`zscore`, inverse", lambda: zscore.inverse_transform(X), lambda: X * scale + center),
    ]:
        yield Case(work, shape, ours, [Peer("NumPy", theirs, 1.5)])


def guarded(rows, columns):
    X = regression(rows, columns)[0]
    scaler = ul.Scaler().fit(X[::2])
    peer = Peer("the same without the guard", lambda: scaler._apply(X), 0.95)
    return Case("`zscore`, transform", label(rows, columns), lambda: scaler.transform(X), [peer])


def first_call():
    call = "().fit_transform([[1.0, 2.0], [3.0, 5.0]])"
    theirs = script("from sklearn.preprocessing import StandardScaler; StandardScaler" + call)
    ours = script("from unitless import Scaler; Scaler" + call)
    return Case(
        "A process's first `Scaler` call", "2 × 2", ours, [Peer("scikit-learn", theirs, 0.85)]
    )


def cases():
    yield first_call()
    for shape in SHAPES[::4]:
        yield guarded(*shape)
    for shape in SHAPES:
        yield from affine(*shape)
    for shape in SHAPES[::2]:
        yield from interfaces(*shape)
    for shape in [(2_000_000, 2), (300_000, 20), (30_000, 200)]:
        yield from learnt(*shape)
    for shape in SHAPES[::4]:
        yield from fitted(*shape)
