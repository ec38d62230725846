"""A fitted regression. It takes and gives raw units."""

from typing import Literal, TypeAlias

import numpy as np

from unitless.caching import cached_property
from unitless.design.expressions import Input
from unitless.kernels.compiler import Floats
from unitless.model.inputs import Extent, Inputs
from unitless.model.linear import LinearModel
from unitless.model.records import Record
from unitless.options.fitting import RegressorOptions
from unitless.scaling.scale import Scale
from unitless.solvers.solution import Status
from unitless.spelling import Spelling

ClassLabel: TypeAlias = str | bool | int | float


class Estimate(Record, frozen=True):
    """A coefficient as it is reported: in raw units, and for a level against the reference."""

    name: str
    coef: float
    mean: float
    spread: float
    used: bool  # False if it was left out, with coefficient 0
    term: str  # the whole term that it belongs to
    center: float = 0.0  # how penalties and descent saw the column
    scale: float = 1.0
    stderr: float | None = None
    vif: float | None = None
    scaled: float | None = None  # the weight that those saw, in a model with products


class RowCounts(Record, frozen=True):
    used: int  # for the coefficients
    weight: float  # of those
    without_target: int
    incomplete: int  # not used because of a missing feature
    filled: dict[str, int]  # cells that were filled in among the rows used, by column
    missing: dict[str, int] = {}  # noqa: RUF012  # cells that the incomplete rows lack
    unit_weight: float = 1.0  # of the row that σ describes: the average, unless weights are counts

    @property
    def dropped(self) -> int:
        return self.without_target + self.incomplete


class LeftOut(Record, frozen=True):
    name: str  # a column, or one level's term
    cause: Literal[
        "constant",
        "empty",
        "mostly missing",
        "identifier",
        "id",
        "collinear",
        "absorbed",
        "not absorbed",
    ]
    reason: str
    partners: tuple[str, ...] = ()


class Score(Record, frozen=True):
    rmse: float
    r2: float | None  # None for a constant target


class HeldOut(Score, frozen=True):
    """Cross-validated, in the target's units."""

    folds: int
    scheme: Literal["random", "groups", "time", "order", "given"]  # "order": found, not asked for
    column: str | None = None  # that the folds follow
    mae: float | None = None  # the mean absolute error; None in format 1, and after `partial_fit`
    mae_sample: int | None = None  # the rows that it was estimated from, unless it is exact


class Inference(Record, frozen=True):
    """What the standard errors assume. Those of a fit on filled-in values are "withheld"."""

    kind: Literal["classical", "hc1", "hc3", "cluster", "newey-west", "withheld"]
    freedom: float  # of the t statistics
    clusters: tuple[int, ...] = ()  # how many, for each column of `groups`
    lags: int = 0


class Relation(Record, frozen=True):
    """A left-out term's exact relation to others: `residual` is 0 on the training rows."""

    name: str
    partners: tuple[str, ...]
    residual: LinearModel
    tolerance: float
    of_complete_rows: bool = False  # then it says nothing of a row that the fallback predicts


class InfluentialRow(Record, frozen=True):
    place: str  # "row 12", or "flats.csv, line 14"
    distance: float  # Cook's
    target: float
    fitted: float


class Training(Record, frozen=True):
    """The course of a gradient descent."""

    steps: tuple[int, ...]
    losses: tuple[float, ...]  # ½·MSE in the target's units
    path: tuple[tuple[float, ...], ...]  # the scaled weights of the terms in use
    epochs: int
    learning_rate: float
    batch_size: int


class Shortfall(Record, frozen=True):
    """Why an iterative solver's tolerance wasn't met. Format 1 kept only a sentence."""

    status: Status
    error: float | None = None  # the relative distance that may be left; None if it is unbounded
    sentence: str = ""


class LikelihoodScore(Record, frozen=True):
    mean_deviance: float  # for classes, twice the log loss
    accuracy: float | None = None
    auc: float | None = None  # of held-out rows, for two classes


class Separation(Record, frozen=True):
    """The terms or levels that left the likelihood without a maximum."""

    names: tuple[str, ...]
    complete: bool  # then a ridge was added; or else pseudo-observations


class Likelihood(Record, frozen=True):
    """What a generalised linear model has beyond least squares."""

    score: LikelihoodScore
    null_mean_deviance: float
    dispersion: float | None  # None where the family fixes it at 1
    separation: Separation | None
    converged: bool
    classes: tuple[ClassLabel, ...] = ()
    held_out: LikelihoodScore | None = None


class Model(Record, frozen=True, dict=True, tag="regressor"):
    """target.warp(y) ≈ intercept + Σ coef·term. With a `likelihood`, that sum is the logarithm of
    y's mean, or the log-odds of a class against the first.

    `linear` predicts. Where it was estimated from the complete rows only, it leaves the rows that
    have a gap, or a level that it doesn't know, to `fallback`: a fit on all rows, filled in.
    """

    options: RegressorOptions
    inputs: Inputs
    target: Scale
    target_extent: Extent
    target_spread: float  # after its warp
    extents: dict[str, Extent]  # of the numeric inputs
    terms: tuple[Estimate, ...]
    intercept: float
    scaled_intercept: float
    linear: LinearModel
    rows: RowCounts
    left_out: tuple[LeftOut, ...]
    score: Score  # on the rows used, after the target's warp
    observations: float  # the rows used, or their total count
    fallback: LinearModel | None = None
    relations: tuple[Relation, ...] = ()
    intercept_stderr: float | None = None
    inference: Inference | None = None  # None for a penalised fit, or a very wide one
    influential: tuple[InfluentialRow, ...] = ()
    held_out: HeldOut | None = None
    alpha: float = 0.0
    training: Training | None = None
    shortfall: Shortfall | None = None
    spelling: Spelling | None = None  # of the training file
    part_stds: dict[str, float] = {}  # noqa: RUF012  # of terms with several numeric columns
    likelihood: Likelihood | None = None
    target_is_duration: bool | None = None  # None in format 1

    @property
    def members(self) -> tuple["Model", ...]:
        return (self,)

    @property
    def classes(self) -> tuple[ClassLabel, ...]:
        return self.likelihood.classes if self.likelihood else ()

    @property
    def linears(self) -> list[LinearModel]:
        """In the order in which they are tried on a row."""
        return [self.linear, self.fallback] if self.fallback else [self.linear]

    @cached_property
    def needed(self) -> list[Input]:
        """The columns that a prediction needs."""
        return list(dict.fromkeys(each for fit in self.linears for each in fit.design.inputs))

    @cached_property
    def checked(self) -> list[Input]:
        """Left-out columns that are looked at if a table has them."""
        related = (each for relation in self.relations for each in relation.residual.design.inputs)
        return [each for each in dict.fromkeys(related) if each not in self.needed]

    @cached_property
    def coef(self) -> Floats:
        return np.array([term.coef for term in self.terms])

    @cached_property
    def design_coef(self) -> Floats:
        """Of the design's columns, which an estimate's `mean` and `spread` describe. They are the
        reported ones, but for powers and products, which the design takes of centred numbers."""
        unit = self.target.scale
        return np.array(
            [t.coef if t.scaled is None else t.scaled * unit / t.scale for t in self.terms]
        )

    @property
    def scaled_coef(self) -> Floats:
        unit = self.target.scale
        return np.array(
            [t.coef * t.scale / unit if t.scaled is None else t.scaled for t in self.terms]
        )

    @property
    def has_standard_errors(self) -> bool:
        return bool(
            self.linear.uncertainty and self.inference and self.inference.kind != "withheld"
        )

    @property
    def freedom(self) -> float:
        """Of the residuals."""
        rank = sum(term.used for term in self.terms) + self.options.fit_intercept
        rank += self.linear.absorbed.count - 1 if self.linear.absorbed else 0
        return self.observations - rank

    @property
    def residual_error(self) -> float:
        """σ: the standard deviation of a complete row of the unit weight."""
        if self.freedom <= 0:
            return np.nan
        count = self.rows.weight / self.rows.unit_weight
        return float(self.score.rmse * np.sqrt(count / self.freedom))

    @property
    def adjusted_r2(self) -> float:
        if self.score.r2 is None or self.freedom <= 0:
            return np.nan
        total = self.observations - self.options.fit_intercept
        return 1 - (1 - self.score.r2) * total / self.freedom


class ModelSet(Record, frozen=True, tag="several"):
    """Models of the same table: one for each target, or for each class after the first."""

    members: tuple[Model, ...]

    @property
    def options(self) -> RegressorOptions:
        return self.members[0].options

    @property
    def inputs(self) -> Inputs:
        return self.members[0].inputs

    @property
    def classes(self) -> tuple[ClassLabel, ...]:
        return self.members[0].classes

    @property
    def spelling(self) -> Spelling | None:
        return self.members[0].spelling

    @property
    def needed(self) -> list[Input]:
        return list(dict.fromkeys(each for model in self.members for each in model.needed))

    @property
    def checked(self) -> list[Input]:
        related = dict.fromkeys(each for model in self.members for each in model.checked)
        return [each for each in related if each not in self.needed]


AnyModel: TypeAlias = Model | ModelSet
