"""The few non-linear maps that scaling methods start with.

Each `apply` and `invert` is written against a namespace of functions, so that one formula serves
NumPy here and SQL, ONNX and PyTorch in the exports.
"""

from math import exp, inf, log1p, pi
from types import SimpleNamespace
from typing import Any, ClassVar, Literal, TypeAlias

import numpy as np
from msgspec import Struct

from unitless.caching import cached_property
from unitless.kernels import elementary
from unitless.kernels.compiler import Floats
from unitless.kernels.lookup import interpolate
from unitless.kernels.piecewise import piecewise_cubics

NUMPY = SimpleNamespace(
    log=np.log,
    log1p=elementary.log1p,
    exp=np.exp,
    expm1=elementary.expm1,
    tan=np.tan,
    arctan=np.arctan,
    maximum=np.maximum,  # of a column and a number; missing stays missing
    greater=lambda x, y, then, otherwise: np.where(x > y, then, otherwise),
    at_least=lambda x, lowest: np.where(x < lowest, np.nan, x),
    interpolate=interpolate,
    piecewise_cubics=piecewise_cubics,
    sqrt=np.sqrt,
    floor=np.floor,
    divide=np.divide,
    power=lambda x, y: np.power(x, y) + (x - x) + (y - y),  # NaN ** 0 and 1 ** NaN are missing too
)


class _Warp(Struct, frozen=True, tag=str.lower, forbid_unknown_fields=True):
    """The tag names the warp in a model file."""


class Elementary(_Warp, frozen=True):
    """One function that NumPy has, and that can therefore write straight into the result."""

    function: ClassVar[np.ufunc]
    inverse: ClassVar[np.ufunc]
    reach: ClassVar[float] = inf  # the largest size of a result

    def apply(self, x: Any, math: Any = NUMPY) -> Any:
        return (self.function if math is NUMPY else getattr(math, self.function.__name__))(x)

    def invert(self, t: Any, math: Any = NUMPY) -> Any:
        if self.reach < inf:
            t = math.at_least(-math.at_least(-t, -self.reach), -self.reach)
        return (self.inverse if math is NUMPY else getattr(math, self.inverse.__name__))(t)


class Log(Elementary, frozen=True):
    function: ClassVar[np.ufunc] = np.log
    inverse: ClassVar[np.ufunc] = np.exp


class Log1p(Elementary, frozen=True):
    function: ClassVar[np.ufunc] = np.log1p
    inverse: ClassVar[np.ufunc] = np.expm1


class Arctan(Elementary, frozen=True):
    function: ClassVar[np.ufunc] = np.arctan
    inverse: ClassVar[np.ufunc] = np.tan
    reach: ClassVar[float] = pi / 2


class BoxCox(_Warp, frozen=True):
    """((x / pivot)^power − 1) / power.

    The usual (x^power − 1) / power differs only by a shift and a factor, which the z-score that
    follows removes; but it rounds to a constant when x^power is far from 1.
    """

    power: float
    pivot: float

    def logarithm(self, x: Any, math: Any = NUMPY) -> Any:
        return math.log(x / self.pivot)

    def apply(self, x: Any, math: Any = NUMPY) -> Any:
        return _box_cox_of_log(self.logarithm(x, math), self.power, math)

    def invert(self, t: Any, math: Any = NUMPY) -> Any:
        return self.pivot * math.exp(_log_of_box_cox(t, self.power, math))


class YeoJohnson(_Warp, frozen=True):
    """Box-Cox of 1 + x above zero and, with 2 − power, of 1 − x below; measured from `pivot`.

    A column with no positive value is mirrored, so that its pivot is at or above zero too.
    """

    power: float
    pivot: float
    side: Literal[1, -1]

    def __post_init__(self) -> None:
        if not self.pivot >= 0:
            raise ValueError("a pivot can't be negative")

    def logarithms(self, x: Any, math: Any = NUMPY) -> tuple[Any, Any]:
        """Those of the two branches. The lower is None where no x needs it, as in most columns."""
        above, below = x if self.side > 0 else -x, None
        if math is not NUMPY or (above < 0).any():
            below = math.log1p(math.maximum(-x if self.side > 0 else x, 0.0))
            above = math.maximum(above, 0.0)
        return math.log1p((above - self.pivot) / (1 + self.pivot)), below

    def apply(self, x: Any, math: Any = NUMPY) -> Any:
        above, below = self.logarithms(x, math)
        t = _box_cox_of_log(above, self.power, math)
        if below is not None:
            t = t - self._gain * _box_cox_of_log(below, 2 - self.power, math)
        return t if self.side > 0 else -t

    def invert(self, t: Any, math: Any = NUMPY) -> Any:
        """Each branch is given only values on its own side, so that no gradient is NaN."""
        with np.errstate(over="ignore"):
            at_zero = float(_box_cox_of_log(-log1p(self.pivot), self.power, np))
        t = t if self.side > 0 else -t
        both = math is not NUMPY or (t <= at_zero).any()
        logarithm = _log_of_box_cox(math.maximum(t, at_zero) if both else t, self.power, math)
        x = self.pivot + (1 + self.pivot) * math.expm1(logarithm)
        if both:
            short = math.greater(t, at_zero, 0.0, at_zero - t) / self._gain
            below = -math.expm1(_log_of_box_cox(short, 2 - self.power, math))
            x = math.greater(t, at_zero, x, below)
        return x if self.side > 0 else -x

    @property
    def _gain(self) -> float:
        """(1 + pivot)^−power, by which measuring from the pivot stretched the upper branch."""
        return exp(min(-self.power * log1p(self.pivot), 700))


class Knots(_Warp, frozen=True, dict=True):
    """Piecewise-linear interpolation between rising knots, and constant beyond the ends."""

    inputs: tuple[float, ...]
    outputs: tuple[float, ...]

    def __post_init__(self) -> None:
        if not 2 <= len(self.inputs) == len(self.outputs):
            raise ValueError("inputs and outputs must be two or more pairs")

    def apply(self, x: Any, math: Any = NUMPY) -> Any:
        return math.interpolate(x, *self._arrays)

    def invert(self, t: Any, math: Any = NUMPY) -> Any:
        return math.interpolate(t, *self._arrays[::-1])

    @cached_property
    def _arrays(self) -> tuple[Floats, Floats]:
        count = len(self.inputs)
        return np.fromiter(self.inputs, float, count), np.fromiter(self.outputs, float, count)


Warp: TypeAlias = Log | Log1p | Arctan | BoxCox | YeoJohnson | Knots


def _box_cox_of_log(logarithm: Any, power: float, math: Any) -> Any:
    """(x^power − 1) / power, given log x."""
    return math.expm1(logarithm * power) / power if power else logarithm


def _log_of_box_cox(t: Any, power: float, math: Any) -> Any:
    """log x, given t = (x^power − 1) / power."""
    return math.log1p(t * power) / power if power else t
