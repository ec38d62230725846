"""scikit-learn's ways to give folds, as the fold of each row."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from unitless.errors import OptionError
from unitless.kernels.compiler import Integers
from unitless.tables.source import Source
from unitless.tables.table import Table


def is_splitting(cv: Any) -> bool:
    return not isinstance(cv, str) and (hasattr(cv, "split") or isinstance(cv, Iterable))


def fold_of_rows(cv: Any, X: Any, y: Any, source: Source) -> Integers:
    """From a splitter such as `KFold`, or a list of (train, test) positions."""
    if not isinstance(source, Table):
        raise OptionError("Splits of one's own can't be distributed. Give cv a number of folds.")
    folds, tested = np.zeros(source.rows, np.int64), np.zeros(source.rows, np.int64)
    rows, complementary = np.arange(source.rows), True
    try:
        for fold, (train, test) in enumerate(cv.split(X, y) if hasattr(cv, "split") else cv):
            folds[test] = fold
            tested[test] += 1
            complementary &= np.array_equal(np.sort(np.append(rows[train], rows[test])), rows)
    except (IndexError, TypeError, ValueError) as error:
        raise OptionError(
            f"cv gave no (train, test) positions ({error}). Give a list of them."
        ) from None
    if not (complementary and (tested == 1).all()):
        raise OptionError(
            "cv must hold each row out exactly once, and train on all the others. "
            "For other schemes use scikit-learn's cross_val_score."
        )
    return folds
