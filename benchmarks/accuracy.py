"""`python -m benchmarks.accuracy` prints the tables of docs/accuracy.md, from ../shared/data."""

import json
import warnings
from pathlib import Path

import numpy as np
import polars as pl
import statsmodels.api as sm
from sklearn.linear_model import LinearRegression

import unitless as ul
from tests.oracles import digits, exact_least_squares, nist_set, parameters

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
SPLITS = 50


def row(*cells):
    print("|", " | ".join(f"{max(c, 0):.1f}" if isinstance(c, float) else c for c in cells), "|")


def nist():
    row("Set", "Ceiling", "unitless", "Repeated", "Std. errors", "scikit-learn", "statsmodels")
    row("---", *["--:"] * 6)
    for name, facts in json.loads((DATA / "nist" / "certified.json").read_text()).items():
        if facts["kind"] != "linear":
            continue
        X, y, _ = nist_set(DATA, name)
        intercept, many = facts["intercept"], np.tile(np.arange(len(y)), 1_000_000 // len(y))
        model = ul.Regressor(fit_intercept=intercept).fit(X, y)
        errors = np.r_[[model.intercept_stderr_] * intercept, model.stderr_]
        answers = [
            exact_least_squares(X, y, intercept),
            parameters(model),
            parameters(ul.Regressor(fit_intercept=intercept).fit(X[many], y[many])),
            parameters(LinearRegression(fit_intercept=intercept).fit(X, y)),
            sm.OLS(y, sm.add_constant(X) if intercept else X).fit().params,
        ]
        scores = [digits(answer, facts["coefficients"]) + 0.0 for answer in answers]
        row(name, *scores[:3], digits(errors, facts["standard_errors"]), *scores[3:])


def alarms(model, X):
    with warnings.catch_warnings(record=True, action="always") as caught:
        model.predict(X)
    return any(each.category is ul.RangeWarning for each in caught)


def guard():
    row(
        "Table",
        "Held-out rows",
        "False alarms: rows",
        "batches",
        "Caught: ×1000",
        "÷1000",
        "z-scored",
    )
    row("---", *["--:"] * 6)
    for case in json.loads((DATA / "tables" / "expected.json").read_text(encoding="utf-8")):
        table = ul.read_table(DATA / "tables" / case["file"], **case["options"])
        X, y = table[case["features"]], table[case["target"]]
        X = X.select(pl.selectors.numeric()).cast(pl.Float64).to_numpy()
        random, rows, batches, caught = np.random.default_rng(0), 0, 0, []
        for split in range(SPLITS):
            test = random.permutation(len(X)) < len(X) // 5
            model, fresh = ul.Regressor().fit(X[~test], y.filter(~test)), X[test]
            if alarms(model, fresh):
                batches += 1
                rows += sum(alarms(model, one[None]) for one in fresh)
            column = np.arange(X.shape[1]) == split % X.shape[1]
            wrong = [fresh * np.where(column, factor, 1) for factor in (1e3, 1e-3)]
            caught.append(
                [alarms(model, each) for each in (*wrong, ul.Scaler().fit_transform(fresh))]
            )
        shares = [f"{share:.0%}" for share in np.mean(caught, axis=0)]
        row(case["file"], f"{SPLITS * len(fresh):,}", str(rows), f"{batches} of {SPLITS}", *shares)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    nist()
    print()
    guard()
