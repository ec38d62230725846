"""`diagnose` beside the two pandas calls that people make instead."""

import numpy as np
import pandas as pd

import unitless as ul
from benchmarks.data import label, names, regression
from benchmarks.harness import Case, Peer

SHAPES = [
    (50, 1, ""),
    (1000, 2, ""),
    (20_000, 20, "real columns"),
    (5_000_000, 2, ""),
    (1_000_000, 20, ""),
    (1_000_000, 20, "real columns"),
    (20_000, 200, ""),
    (1500, 800, ""),
    (200, 3000, ""),
]


def with_real_columns(frame):
    """Flags, counts, a sorted id, gaps and a missing-value code."""
    random = np.random.default_rng(1)
    rows = len(frame)
    return frame.assign(
        c0=np.arange(rows),
        c1=random.integers(0, 2, rows),
        c2=random.poisson(3, rows),
        c3=frame["c3"].mask(random.random(rows) < 0.05),
        c4=frame["c4"].mask(random.random(rows) < 0.05, -999),
        c5=random.lognormal(size=rows),
    )


def case(rows, columns, note):
    matrix, y = regression(rows, columns)
    X = pd.DataFrame(matrix, columns=names(columns))
    X = with_real_columns(X) if note else X
    whole = X.assign(y=y)
    peer = Peer("pandas `describe()` + `corr()`", lambda: (whole.describe(), whole.corr()))
    return Case("`diagnose`", label(rows, columns, note), lambda: ul.diagnose(X, y), [peer])


def cases():
    for shape in SHAPES:
        yield case(*shape)
