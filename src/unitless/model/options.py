"""The settings of a fit, checked. Python, the command line and the model file share them."""

from collections.abc import Iterable, Mapping
from math import isfinite
from numbers import Integral, Real
from typing import Any, Literal, Self

import numpy as np
from msgspec import Struct

from unitless.errors import OptionError
from unitless.scaling.methods import METHODS, require_method

MOST_FOLDS = 100


class ScalerOptions(Struct, frozen=True, forbid_unknown_fields=True):
    method: str | dict[str, str] = "zscore"
    feature_range: tuple[float, float] = (0.0, 1.0)
    ddof: float = 0
    clip: bool = False
    with_mean: bool = True

    @classmethod
    def checked(cls, method: Any, feature_range: Any, ddof: Any, clip: Any, with_mean: Any) -> Self:
        ends = tuple(feature_range) if isinstance(feature_range, Iterable) else ()
        if not (len(ends) == 2 and all(map(_is_number, ends)) and ends[0] < ends[1]):
            raise _refusal("feature_range", "two numbers, the smaller first", feature_range)
        ends = (float(ends[0]), float(ends[1]))
        flags = _flag("clip", clip), _flag("with_mean", with_mean)
        return cls(_methods(method), ends, _number("ddof", ddof), *flags)

    @property
    def incremental(self) -> bool:
        return _incremental(self.method)


class RegressorOptions(Struct, frozen=True, forbid_unknown_fields=True):
    scaling: str | dict[str, str] = "zscore"
    solver: Literal["exact", "gd"] = "exact"
    target_scaling: str = "none"
    fit_intercept: bool = True
    categorical: tuple[str, ...] | None = None
    missing: Literal["mean", "drop", "error"] = "mean"
    alpha: float | Literal["cv"] = 0.0
    l1_ratio: float = 0.0
    cv: int = 0
    learning_rate: float | Literal["auto"] = "auto"
    batch_size: int | Literal["auto"] = "auto"
    max_epochs: int = 1000
    tol: float = 1e-6
    random_state: int = 0

    @classmethod
    def checked(cls, **given: Any) -> Self:
        options = cls(**{name: _CHECKS[name](name, value) for name, value in given.items()})
        if options.solver == "gd" and options.alpha and (options.alpha == "cv" or options.l1_ratio):
            raise OptionError(
                "solver='gd' takes only a fixed ridge penalty. Give alpha a number and leave "
                "l1_ratio at 0, or use solver='exact'."
            )
        return options

    @property
    def incremental(self) -> bool:
        """Whether one look at each row is enough."""
        plain_target = _incremental(self.target_scaling) and METHODS[self.target_scaling].affine
        return self.solver == "exact" and plain_target and _incremental(self.scaling)


def _incremental(methods: str | dict[str, str]) -> bool:
    names = [methods] if isinstance(methods, str) else methods.values()
    return all(METHODS[name].study is None for name in names)


def _refusal(name: str, wanted: str, value: Any) -> OptionError:
    return OptionError(f"{name} must be {wanted}, not {value!r}.")


def _is_number(value: Any) -> bool:
    return isinstance(value, float | int | Real) and not isinstance(value, bool) and isfinite(value)


def _is_word(value: Any, word: str) -> bool:
    return isinstance(value, str) and value == word


def _number(name: str, value: Any, most: float = np.inf, otherwise: str = "") -> float:
    if not (_is_number(value) and 0 <= value <= most):
        span = "of 0 or more" if most == np.inf else f"from 0 to {most:g}"
        raise _refusal(name, f"a number {span}{otherwise}", value)
    return float(value)


def _whole(name: str, value: Any, least: int, otherwise: str = "") -> int:
    if not (
        _is_number(value) and isinstance(value, int | Integral) and least <= int(value) < 2**63
    ):
        raise _refusal(name, f"a whole number of {least} or more{otherwise}", value)
    return int(value)


def _flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise _refusal(name, "True or False", value)
    return bool(value)


def _choice(name: str, value: Any, *choices: str) -> str:
    if not (isinstance(value, str) and value in choices):
        raise _refusal(name, " or ".join(map(repr, choices)), value)
    return str(value)


def _key(column: Any) -> Any:
    """A position stays a number until the table's names are known."""
    return int(column) if isinstance(column, Integral) else str(column)


def _methods(method: Any) -> str | dict[str, str]:
    if isinstance(method, str) or not isinstance(method, Mapping):
        return require_method(method)
    return {_key(column): require_method(name) for column, name in method.items()}


def _target_method(name: str, value: Any) -> str:
    if not METHODS[require_method(value)].affine and value not in ("log", "log1p"):
        raise _refusal(name, "an affine method such as 'zscore', or 'log' or 'log1p'", value)
    return str(value)


def _columns(_: str, value: Any) -> tuple[str, ...] | None:
    if value is None:
        return None
    several = isinstance(value, Iterable) and not isinstance(value, str)
    return tuple(map(_key, value if several else [value]))


def _folds(name: str, value: Any) -> int:
    if not (_is_number(value) and value in (0, *range(2, MOST_FOLDS + 1))):
        raise _refusal(name, f"0, or a number of folds from 2 to {MOST_FOLDS}", value)
    return int(value)


def _rate(name: str, value: Any) -> Any:
    if not (_is_word(value, "auto") or (_is_number(value) and value > 0)):
        raise _refusal(name, "a number above 0, or 'auto'", value)
    return value if isinstance(value, str) else float(value)


def _seed(name: str, value: Any) -> int:
    if isinstance(value, int | Integral):
        return _whole(name, value, 0)
    if value is not None and not isinstance(value, np.random.RandomState | np.random.Generator):
        raise _refusal(name, "a whole number, a NumPy generator or None", value)
    return int((value or np.random.default_rng()).random() * 2**31)


_CHECKS: dict[str, Any] = {
    "scaling": lambda _, value: _methods(value),
    "solver": lambda name, value: _choice(name, value, "exact", "gd"),
    "target_scaling": _target_method,
    "fit_intercept": _flag,
    "categorical": _columns,
    "missing": lambda name, value: _choice(name, value, "mean", "drop", "error"),
    "alpha": lambda name, v: v if _is_word(v, "cv") else _number(name, v, otherwise=", or 'cv'"),
    "l1_ratio": lambda name, value: _number(name, value, 1),
    "cv": _folds,
    "learning_rate": _rate,
    "batch_size": lambda name, v: v if _is_word(v, "auto") else _whole(name, v, 1, ", or 'auto'"),
    "max_epochs": lambda name, value: _whole(name, value, 1),
    "tol": _number,
    "random_state": _seed,
}
