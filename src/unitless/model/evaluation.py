"""How far predictions are from a known target: for `score`, the command line and the report."""

from math import hypot
from typing import NamedTuple

import numpy as np

from unitless.errors import DataError
from unitless.kernels.block import Array, Block
from unitless.kernels.compiler import Floats
from unitless.model.families import family_of
from unitless.model.observed import Observed
from unitless.model.predictor import Predictor
from unitless.model.regression import Model, Score
from unitless.summaries.merging import combine
from unitless.summaries.moments import LARGEST, Moments, Stats
from unitless.tables.source import Source
from unitless.tables.table import Table


class Errors(NamedTuple):
    """Over every row that has a target. One without a prediction counts as if the training mean
    had been guessed, so that no model gains by declining to answer. `combine` merges it."""

    rows: int
    unpredicted: int
    covered: int  # by their intervals
    moments: Moments  # of the target, and of the size of each miss

    @classmethod
    def of(cls, model: Model, target: Array, results: Floats, weights: Floats | None) -> "Errors":
        """`results` is what `Predictor.predict` gave."""
        predicted, *ends = np.atleast_2d(results)
        known = np.isfinite(target) if weights is None else np.isfinite(target) & (weights > 0)
        declined = np.isnan(predicted)
        with np.errstate(over="ignore", invalid="ignore"):
            misses = abs(target - np.where(declined, model.target_extent.mean, predicted))
        columns = [target[known].astype(float), np.minimum(misses[known], LARGEST)]
        rows = len(columns[0])
        return cls(
            rows,
            int(np.count_nonzero(declined & known)),
            int(np.count_nonzero(known & (ends[0] <= target) & (target <= ends[1]))) if ends else 0,
            Moments.of(
                Block.of_columns(columns, rows), None if weights is None else weights[known]
            ),
        )

    @property
    def target(self) -> Stats:
        return self.moments.columns()[0]

    @property
    def mean_absolute(self) -> float:
        return float(self.moments.mean[1])

    @property
    def score(self) -> Score:
        return score_of(hypot(self.mean_absolute, self.moments.spread[1]), self.target)


def score_of(rmse: float, target: Stats, centred: bool = True) -> Score:
    """R² = 1 − (rmse / s)², where s is the target's standard deviation or, if not `centred`, its
    root mean square. A log target can predict beyond float64; the error is then the largest."""
    rmse = rmse if rmse < LARGEST else LARGEST
    if target.constant and (centred or target.size == 0):
        return Score(rmse, None)
    ratio = rmse / (target.spread if centred else hypot(target.mean, target.spread))
    return Score(rmse, max(1 - ratio * ratio, -LARGEST))


def in_target_units(model: Model, fitted: Floats) -> Floats:
    """The predictions that these values of the linear function stand for; of two classes, the
    probability of the second."""
    warp = model.target.warp
    with np.errstate(over="ignore"):
        if model.likelihood:
            family = family_of(model.options.family, len(model.classes))
            return family.mean(fitted.reshape(1, -1)).reshape(fitted.shape)
        return warp.invert(fitted + model.linear.log_smearing) if warp else fitted


def on_linear_scale(model: Model, predicted: Floats) -> Floats:
    """The inverse of `in_target_units`, for least squares."""
    warp = model.target.warp
    with np.errstate(all="ignore"):
        return warp.apply(predicted) - model.linear.log_smearing if warp else predicted


def linear_residuals(model: Model, target: Array, predicted: Floats) -> tuple[Floats, Floats]:
    """Residuals and fitted values on the model's own scale: after the target's warp."""
    warp, fitted = model.target.warp, on_linear_scale(model, predicted)
    with np.errstate(all="ignore"):
        return (warp.apply(np.asarray(target, float)) if warp else target) - fitted, fitted


def target_position(model: Model, source: Source) -> int:
    """A duration counts in days, and plain numbers in a unit that only their owner knows."""
    (target,) = source.schema.target_positions
    if source.schema[target].kind == "duration" and model.target_is_duration is False:
        raise DataError(
            f"The target {model.target.column!r} holds durations, but held plain numbers in "
            "fitting. Convert it to numbers in the unit that those had, such as hours."
        )
    return target


def evaluate_on(model: Model, source: Source) -> tuple[Errors, Observed]:
    predictor, target = Predictor.of(model), target_position(model, source)

    def summarise(chunk: Table) -> tuple[Errors, Observed]:
        predicted, observed = predictor.predict(chunk)
        values = chunk.values(target)
        if np.isinf(values).any():
            raise chunk.refuse(target, np.isinf, ". Correct it, or mark it as missing (NaN).")
        return Errors.of(model, values, predicted, chunk.weights), observed

    if isinstance(source, Table):  # the guard judges a batch as a whole
        return summarise(source)
    return source.map_reduce(summarise, combine)
