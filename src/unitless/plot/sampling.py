"""One pass over any number of rows, which keeps the few that a picture can show."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from unitless.caching import cached_property
from unitless.errors import DataError, warn_of
from unitless.kernels.block import Block
from unitless.kernels.compiler import Floats
from unitless.model.evaluation import Errors, linear_residuals, target_position
from unitless.model.observed import Observed
from unitless.model.predictor import Predictor
from unitless.model.regression import Model
from unitless.notices import Notice
from unitless.plot.variables import Variable, values_of
from unitless.summaries.merging import combine
from unitless.summaries.moments import Moments
from unitless.summaries.sample import Sample
from unitless.tables.source import Source
from unitless.tables.table import Table

_KEPT = 25_000  # enough for a smooth histogram
_WORST = 20


@dataclass(frozen=True)
class SampledRows:
    """A sample of some columns, and the moments of all their rows."""

    rows: int
    sample: Sample
    moments: Moments

    @classmethod
    def of(cls, block: Block, start: int) -> "SampledRows":
        return cls(block.rows, Sample.of(block, start, _KEPT), Moments.of(block))

    def merge(self, other: "SampledRows") -> "SampledRows":
        sample, moments = self.sample.merge(other.sample), self.moments.merge(other.moments)
        return SampledRows(self.rows + other.rows, sample, moments)

    @cached_property
    def columns(self) -> Floats:
        """The sample in random order, so that its first few rows are a sample too."""
        return self.sample.columns.take(np.argsort(self.sample.lots), axis=1)

    @property
    def ends(self) -> Floats:
        """Each column's least and greatest value, which a sample would miss."""
        return np.column_stack((self.moments.low, self.moments.high))


class _WorstRows(NamedTuple):
    columns: Floats  # (columns, rows), of which the first holds the residuals

    @classmethod
    def of(cls, columns: Sequence[Floats]) -> "_WorstRows":
        sizes = abs(columns[0])
        # Only a row as bad as the worst few of the first can be among them.
        least = np.partition(sizes[:_KEPT], -_WORST)[-_WORST] if len(sizes) > _KEPT else 0
        rows = (sizes >= least).nonzero()[0]
        rows = rows[np.argsort(sizes[rows])[-_WORST:]]
        return cls(np.array([column[rows] for column in columns], float))

    def merge(self, other: "_WorstRows") -> "_WorstRows":
        return _WorstRows.of(list(np.hstack((self.columns, other.columns))))


class Predictions(NamedTuple):
    """How a model does on some rows. The sample is of those with a target and a prediction."""

    errors: Errors
    observed: Observed
    negative: int  # predictions
    sampled: SampledRows
    worst: _WorstRows
    shown: Sequence[Variable | str]  # the columns that follow the residuals and the fitted values

    @property
    def residuals(self) -> Floats:
        """Of the sample, on the model's own scale."""
        residuals: Floats = self.sampled.columns[0]
        return residuals

    def place(self, of: Variable | str | None) -> int:
        """Among the columns of `sampled` and `worst`. None stands for the fitted values."""
        return 1 if of is None else 2 + self.shown.index(of)

    def values(self, of: Variable | str | None) -> Floats:
        values: Floats = self.sampled.columns[self.place(of)]
        return values


def gather(model: Model, source: Source, shown: Sequence[Variable | str] = ()) -> Predictions:
    """`shown` are sampled too: columns of the design, and raw columns by name."""
    predictor, target = Predictor.of(model), target_position(model, source)

    def summarise(chunk: Table) -> tuple[Errors, Observed, int, SampledRows, _WorstRows]:
        predicted, observed = predictor.predict(chunk)
        actual, weights = chunk.values(target), chunk.weights
        columns = [*linear_residuals(model, actual, predicted), *values_of(model, chunk, shown)]
        known = np.isfinite(columns[0]) & (True if weights is None else weights > 0)
        if not known.all():
            columns = [column[known] for column in columns]
        return (
            Errors.of(model, actual, predicted, weights),
            observed,
            int(np.count_nonzero(known & (predicted < 0))),
            SampledRows.of(Block.of_columns(columns, len(columns[0])), chunk.start),
            _WorstRows.of(columns),
        )

    predictions = Predictions(*source.numbered().map_reduce(summarise, combine), shown)
    if not predictions.sampled.columns.size:
        raise no_rows(model)
    warn_of(range_doubts(model, predictions.observed))
    return predictions


def range_doubts(model: Model, observed: Observed) -> list[Notice]:
    """The range guard's notices. Those of missing values are left out: the fit gave them."""
    return Predictor.of(model).guard.notices(observed.ranges)


def no_rows(model: Model) -> DataError:
    return DataError(
        f"No row has both a value of {model.target.column!r} and a prediction, so there is "
        "nothing to show. Give rows like those of the training data."
    )
