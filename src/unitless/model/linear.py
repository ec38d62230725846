"""One linear function of a design, with what is known of its error."""

from math import sqrt

import numpy as np

from unitless.caching import cached_property
from unitless.design.contrasts import about_averages
from unitless.design.matrix import Coefficients, DesignChunk
from unitless.design.spec import DesignSpec
from unitless.kernels.compiler import Floats
from unitless.kernels.leverage import QuadraticForm
from unitless.kernels.linear import CEILING, COEFFICIENT, FILL, FLOOR, PIVOT
from unitless.kernels.scores import matmul
from unitless.model.level_effects import LevelEffects
from unitless.model.records import Matrix, Record


class Uncertainty(Record, frozen=True):
    """A new row of weight w has a variance of σ²·(unit_weight / w + ‖root·z‖²), and more if a value
    is missing or a level unseen. z is 1 and then the design's columns, the dense ones standardised
    as (x − pivot) / size, where size is the root mean square of x − pivot."""

    sigma: float
    unit_weight: float
    freedom: float  # the degrees of freedom of Student's t
    root: Matrix  # (rank, 1 + columns)
    correlations: Matrix | None = None  # of the dense columns, below the diagonal
    widens: bool = True  # for gaps and unseen levels; format 1 didn't


class LinearModel(Record, frozen=True, dict=True):
    """baseline + Σ coef·(x − pivot). A dense column's pivot is its mean if the model is `centred`;
    any other is 0. Without pivots, a column such as a time stamp would cost digits."""

    design: DesignSpec
    coef: tuple[float, ...]  # these three have an entry for each of the design's columns
    means: tuple[float, ...]
    stds: tuple[float, ...]
    baseline: float
    centred: bool
    fills_gaps: bool = True  # with the mean; or else the row has no value
    averages_unseen: bool = True  # likewise
    log_smearing: float = 0.0  # added before a log target is turned back, to aim at the mean
    uncertainty: Uncertainty | None = None
    absorbed: LevelEffects | None = None  # of the design's absorbed factor

    @cached_property
    def pivots(self) -> Floats:
        return np.where(self.design.is_dense & self.centred, self.means, 0.0)

    @cached_property
    def sizes(self) -> Floats:
        sizes = np.hypot(self.stds, self.means - self.pivots)
        return np.where(self.design.is_dense & (sizes > 0), sizes, 1.0)

    @property
    def at_means(self) -> float:
        """The value with every column at its training mean."""
        return self.baseline + float((self.coef * (self.means - self.pivots)).sum())

    @cached_property
    def coefficients(self) -> Coefficients:
        design, coef = self.design, np.array(self.coef)
        dense, effects = design.is_dense, design.by_slot(coef)
        parameters = np.empty((5, len(coef)))
        parameters[PIVOT], parameters[COEFFICIENT] = self.pivots, coef
        parameters[FILL] = self.means if self.fills_gaps else np.nan
        parameters[FLOOR], parameters[CEILING] = -np.inf, np.inf
        if design.sparse_terms and not self.averages_unseen:
            effects[design.column_of_slot < 0] = np.nan
        by_level = self.absorbed.effects.values if self.absorbed else None
        if self.absorbed and not self.averages_unseen:
            by_level = np.where(
                self.absorbed.weights.values > 0, self.absorbed.effects.values, np.nan
            )
        return Coefficients(
            parameters.compress(dense, axis=1), effects, self.baseline, by_level, self.fills_gaps
        )

    @cached_property
    def balanced_coef(self) -> Floats:
        """With what an interaction adds on average moved to the terms that it is made of, so that
        each term's part of a prediction doesn't depend on the reference levels."""
        if not self.design.has_products:
            return np.array(self.coef)
        return about_averages(self.design, self.centred, np.append(0.0, self.coef))[1:]

    def __call__(self, chunk: DesignChunk) -> Floats:
        out = np.empty(chunk.dense.rows)
        chunk.matvec(self.coefficients, out)
        return out

    def leverages(self, chunk: DesignChunk) -> Floats:
        """‖root·z‖² of each row. With an absorbed factor, z is less its level's deviation, and the
        uncertainty of the level's mean is added."""
        entries, rows = chunk.slots(), chunk.dense.rows
        if self.absorbed and chunk.absorbed is not None:
            codes = chunk.absorbed % len(self.absorbed.weights.values)
            entries = [*entries, (codes + self.design.first_slots[-1], None)]
        slots, values = np.empty((len(entries), rows), np.int64), np.ones((len(entries), rows))
        for k, (places, numbers) in enumerate(entries):
            slots[k], values[k] = places, 1.0 if numbers is None else numbers
        leverages = self._leverage(chunk.dense, slots, values)
        if self.absorbed and chunk.absorbed is not None:
            leverages += self._level_leverages.take(chunk.absorbed)
        return leverages

    @cached_property
    def _level_leverages(self) -> Floats:
        assert self.absorbed and self.uncertainty
        return self.absorbed.leverages(self.uncertainty.unit_weight)

    @cached_property
    def _leverage(self) -> QuadraticForm:
        assert self.uncertainty
        root, dense = self.uncertainty.root.values.T, self.design.is_dense
        matrix = np.concatenate((root[:1], root[1:][dense], self.design.by_slot(root[1:])))
        if self.absorbed and self.absorbed.deviations:  # a slot for each level
            matrix = np.concatenate((matrix, matmul(self.absorbed.deviations.values, -root)))
        parameters = np.array((self.pivots, 1 / self.sizes, self.means))
        return QuadraticForm(matrix, parameters.compress(dense, axis=1))

    def term_stds(self) -> dict[str, float]:
        """The standard deviation of each whole term's part of the prediction, largest first."""
        coef, means, stds = np.array((self.balanced_coef, self.means, self.stds)).reshape(3, -1)
        known, dense = self.uncertainty, self.design.is_dense.cumsum() - 1
        found = {}
        for term, span in zip(self.design.terms, self.design.spans, strict=True):
            parts = coef[span] * stds[span]
            if term.factors and not term.number_names:  # a row has one level, so a sum will do
                parts = (coef[span] - coef[span] @ means[span]) * np.sqrt(abs(means[span]))
            size = float(np.hypot.reduce(parts, initial=0.0))
            if not term.factors and len(parts) > 1 and size and known and known.correlations:
                below = known.correlations.values[np.ix_(dense[span], dense[span])]
                size *= sqrt(max(1 + 2 * (parts / size) @ below @ (parts / size), 0))
            found[term.name] = size
        if self.absorbed and self.design.absorbed:
            found[self.design.absorbed.name] = self.absorbed.std
        return dict(sorted(found.items(), key=lambda pair: -pair[1]))
