"""Tables of every kind that a picture or a report must cope with."""

import warnings

import numpy as np
import polars as pl

import unitless as ul

ODD_NAMES = ["距离 $x_$", "<script>alert(1)</script>", '"><img src=x onerror=alert(1)>']
ODD_TARGET = "价格 </title><b>$\\nope$"


def fit(X, y, **options):
    with warnings.catch_warnings(action="ignore", category=ul.UnitlessWarning):
        return ul.Regressor(**options).fit(X, y)


def oddly_named():
    X, y = ul.datasets.house_prices(200)
    towns = np.random.default_rng(1).choice(["北京", "</td></table>", "a\x00&b"], 200)
    frame = pl.DataFrame(dict(zip(ODD_NAMES, (*X.T, towns), strict=True)))
    return frame, pl.Series(ODD_TARGET, y)


def kinds_of_table():
    """Name → (X, y, options)."""
    X, y = ul.datasets.house_prices(120)
    random = np.random.default_rng(2)
    towns = [["Leeds", "York", None][k] for k in random.integers(0, 3, 120)]
    gaps = np.where(random.random(120) < 0.1, np.nan, X[:, 1])
    days = np.datetime64("2020-01-01") + random.integers(0, 900, 120)
    mixed = pl.DataFrame({"town": towns, "area": gaps, "sold": days, "far": X[:, 0] > 9, "one": 1})
    holed = np.where(np.arange(120) % 17, y, np.nan)
    return {
        "one feature": (X[:, 1:], y, {}),
        "many features": (np.hstack((X, random.normal(size=(120, 30)))), y, {"alpha": 0.1}),
        "mixed": (mixed, holed, {"solver": "gd"}),
        "text only": (mixed.select("town"), y, {}),
        "logs": (
            mixed,
            y,
            {"scaling": {"area": "log"}, "target_scaling": "log", "missing": "drop"},
        ),
        "extreme units": (X * [1e-150, 1e150], y, {}),
        "no intercept": (X, y, {"fit_intercept": False, "scaling": "quantile"}),
        "constant target": (X, np.full(120, 0.1), {}),
        "three rows": (X[:3], y[:3], {}),
    }
