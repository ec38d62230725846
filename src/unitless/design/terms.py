"""The terms of a linear model. A new kind is one class here, and its name in `AnyTerm`.

A term gives each row some numbers and some levels. Its columns in the design matrix are each
number times the indicator of each combination of levels: a `Numeric` has one number and no levels,
and a `Factor` levels and no numbers.
"""

from collections.abc import Sequence
from functools import reduce
from itertools import accumulate, pairwise, product
from math import hypot, prod
from operator import mul
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from msgspec.structs import replace

from unitless.design.expressions import (
    Answer,
    Expression,
    Input,
    Learner,
    Namespace,
    Operation,
    Question,
)
from unitless.design.splines import natural_basis
from unitless.scaling.methods import METHODS, ScaleInputs
from unitless.scaling.scale import Scale, place
from unitless.scaling.warps import Warp
from unitless.summaries.moments import Stats
from unitless.tables.cells import Label

MOST_COLUMNS = {"poly": 12, "spline": 50}
MOST_VARIABLES = 6  # in one interaction


class TermValues(NamedTuple):
    numbers: list[Any]  # a row that lacks one of them lacks all
    levels: list[Any]  # one for each of the term's `factors`


class Term(Learner, frozen=True):
    @property
    def name(self) -> str:
        """Of the whole term: `area`, `log(area)` or `town`."""
        raise NotImplementedError

    @property
    def inputs(self) -> tuple[Input, ...]:
        raise NotImplementedError

    def evaluate(self, xp: Namespace) -> TermValues:
        raise NotImplementedError

    @property
    def number_names(self) -> tuple[str, ...]:
        return ()

    @property
    def factors(self) -> tuple["Factor", ...]:
        return ()

    @property
    def variables(self) -> tuple["Term", ...]:
        """The terms that this is the product of."""
        return (self,)

    @property
    def in_place(self) -> Input | None:
        """The input that is the term as it stands, and that kernels can read where it lies."""
        return None

    def with_factors(self, factors: Sequence["Factor"]) -> Self:
        """The term once the training rows have shown its factors' levels."""
        return self

    def scale(self, name: str, stats: Stats, centred: bool) -> Scale:
        """How penalties and descent see one of the term's numbers, given its moments."""
        return place(name, "zscore", None, ScaleInputs(stats, (), (0.0, 1.0), 0), centred=centred)

    @property
    def shape(self) -> tuple[int, ...]:
        """The term's columns as a grid: each factor's levels, then the numbers."""
        return (*(len(each.levels) for each in self.factors), len(self.number_names) or 1)

    @property
    def width(self) -> int:
        return prod(self.shape)

    @property
    def column_names(self) -> Sequence[str]:
        return self.number_names


class _OfSource(Term, frozen=True):
    source: Expression

    @property
    def inputs(self) -> tuple[Input, ...]:
        return self.source.inputs


class Numeric(_OfSource, frozen=True):
    """A number, through its scaling method's warp if that has one."""

    method: str
    warp: Warp | None = None
    quartiles: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise ValueError("the method is unknown")

    @property
    def name(self) -> str:
        return f"{self.method}({self.source.text})" if self.warp else self.source.name

    @property
    def number_names(self) -> tuple[str, ...]:
        return (self.name,)

    @property
    def width(self) -> int:
        return 1

    @property
    def in_place(self) -> Input | None:
        is_changed = self.warp or METHODS[self.method].domain.words
        return self.source if isinstance(self.source, Input) and not is_changed else None

    @property
    def question(self) -> Question | None:
        return Question(self.source, self.method) if METHODS[self.method].study else None

    def given(self, answer: Answer) -> Self:
        return replace(self, warp=answer.warp, quartiles=answer.quartiles)

    def evaluate(self, xp: Namespace) -> TermValues:
        x = xp.in_domain(xp.numbers(self.source), self.method, self.source.name)
        return TermValues([self.warp.apply(x, xp.math) if self.warp else x], [])

    def scale(self, name: str, stats: Stats, centred: bool) -> Scale:
        facts = ScaleInputs(stats, self.quartiles, (0.0, 1.0), 0)
        return place(self.source.name, self.method, self.warp, facts, centred=centred)


class Factor(_OfSource, frozen=True):
    """An indicator for each level. Effects are reported against the first level."""

    levels: tuple[Label, ...] = ()  # before a fit, any that are declared, in their order
    shares: tuple[float, ...] = ()  # of the training rows' weight
    label: str = ""  # its name, where the source's is taken by a number

    @property
    def name(self) -> str:
        return self.label or self.source.name

    @property
    def factors(self) -> tuple["Factor", ...]:
        return (self,)

    @property
    def column_names(self) -> list[str]:
        return [f"{self.name}={'(missing)' if each is None else each}" for each in self.levels]

    def with_factors(self, factors: Sequence["Factor"]) -> "Factor":
        return factors[0]

    def evaluate(self, xp: Namespace) -> TermValues:
        return TermValues([], [xp.labels(self.source)])


class Offset(_OfSource, frozen=True):
    """A dense column whose coefficient is 1. A linear model adds it like any other column, and the
    normal equations take it from the target."""

    @property
    def name(self) -> str:
        return f"offset({self.source.text})"

    @property
    def number_names(self) -> tuple[str, ...]:
        return (self.name,)

    def evaluate(self, xp: Namespace) -> TermValues:
        return TermValues([xp.numbers(self.source)], [])


class Poly(_OfSource, frozen=True):
    """u, u², … for u = (x − center) / size, which `contrasts` reports as powers of x itself.

    It is `centred` only where the model's other terms take up what that adds. With degree 1, it is
    how an interaction holds a plain number.
    """

    degree: int
    centred: bool = False
    center: float = 0.0
    size: float = 1.0
    alone: bool = False  # only the highest power, as I(x ** 3) is

    def __post_init__(self) -> None:
        if not (1 <= self.degree <= MOST_COLUMNS["poly"] and self.size > 0):
            raise ValueError("a polynomial's degree or size is out of range")

    @property
    def name(self) -> str:
        if self.alone:
            return Operation("**", (self.source, float(self.degree))).name
        return f"poly({self.source.text}, {self.degree})" if self.degree > 1 else self.source.name

    @property
    def number_names(self) -> tuple[str, ...]:
        name = self.source.name
        higher = (f"{name}^{k + 1}" for k in range(1, self.degree))
        return (self.name,) if self.alone else (name, *higher)

    @property
    def lower(self) -> "list[Poly | None]":
        """What holds each power of x from 0 up that this doesn't. Centring adds some of each."""
        powers = range(1, self.degree if self.alone else 1)
        return [None, *(Poly(self.source, k, alone=k > 1) for k in powers)]

    @property
    def question(self) -> Question:
        return Question(self.source)

    def given(self, answer: Answer) -> Self:
        stats = answer.stats
        center = stats.mean if self.centred else 0.0
        size = stats.size if stats.constant else hypot(stats.spread, stats.mean - center)
        return replace(self, center=center, size=size if stats.weight and size else 1.0)

    def evaluate(self, xp: Namespace) -> TermValues:
        u = (xp.numbers(self.source) - self.center) / self.size
        return TermValues(list(accumulate([u] * self.degree, mul))[-1 if self.alone else 0 :], [])


class Spline(_OfSource, frozen=True):
    """A natural cubic spline with knots at quantiles. Knots that coincide count once."""

    intervals: int
    knots: tuple[float, ...] = ()  # the two ends among them

    def __post_init__(self) -> None:
        is_rising = all(a < b for a, b in pairwise(self.knots))
        if not (is_rising and len(self.knots) - 1 <= self.intervals <= MOST_COLUMNS["spline"]):
            raise ValueError("a spline's knots don't rise, or are too many")

    @property
    def name(self) -> str:
        return f"spline({self.source.text}, {self.intervals})"

    @property
    def number_names(self) -> tuple[str, ...]:
        return tuple(f"{self.name}[{k}]" for k in range(1, max(len(self.knots), 2)))

    @property
    def question(self) -> Question:
        return Question(self.source, intervals=self.intervals)

    def given(self, answer: Answer) -> Self:
        return replace(self, knots=tuple(sorted(set(answer.ends))))

    def evaluate(self, xp: Namespace) -> TermValues:
        x = xp.numbers(self.source)
        if len(self.knots) < 2:
            return TermValues([x * 0.0], [])
        knots, pieces = np.array(self.knots), natural_basis(self.knots)
        return TermValues(xp.math.piecewise_cubics(x, knots, pieces), [])


class Interaction(Term, frozen=True):
    """Each column of a part times each column of every other."""

    parts: tuple[Factor | Poly | Spline, ...]
    fills: tuple[float, ...] = ()  # with factors: each number's mean, for a row that lacks it
    label: str = ""  # its name, if it was written as I(a * b)

    def __post_init__(self) -> None:
        if not 2 <= len(self.parts) <= MOST_VARIABLES:
            raise ValueError("an interaction has too few or too many parts")

    @property
    def name(self) -> str:
        return self.label or ":".join(part.name for part in self.parts)

    @property
    def inputs(self) -> tuple[Input, ...]:
        return tuple(dict.fromkeys(each for part in self.parts for each in part.inputs))

    @property
    def variables(self) -> tuple[Term, ...]:
        return self.parts

    @property
    def factors(self) -> tuple[Factor, ...]:
        return tuple(part for part in self.parts if isinstance(part, Factor))

    @property
    def number_names(self) -> tuple[str, ...]:
        axes = [part.number_names for part in self.parts if not part.factors]
        names = tuple(map(":".join, product(*axes))) if axes else ()
        return (self.label,) if self.label else names

    @property
    def column_names(self) -> list[str]:
        """The grid has the factors first, but a name has the parts in the formula's order."""
        if not self.factors:
            return list(self.number_names)
        order = sorted(range(len(self.parts)), key=lambda k: not self.parts[k].factors)
        cells = product(*(self.parts[k].column_names for k in order))
        return [":".join(name for _, name in sorted(zip(order, c, strict=True))) for c in cells]

    def with_factors(self, factors: Sequence[Factor]) -> Self:
        fitted = iter(factors)
        return replace(self, parts=tuple(next(fitted) if p.factors else p for p in self.parts))

    def evaluate(self, xp: Namespace) -> TermValues:
        values = [xp.values(part) for part in self.parts]
        axes = [each.numbers for each in values if each.numbers]
        numbers = [reduce(mul, each) for each in product(*axes)] if axes else []
        return TermValues(numbers, [labels for each in values for labels in each.levels])


AnyTerm: TypeAlias = Numeric | Factor | Offset | Poly | Spline | Interaction
