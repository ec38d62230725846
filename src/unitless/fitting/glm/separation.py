"""Separation: a direction in which the likelihood rises for ever, so that it has no maximum.

It is proved by a Newton step that worsens no row. The directions in which the Hessian has then
vanished are those that the other rows leave undetermined.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from unitless.fitting.glm.jobs import Job
from unitless.fitting.glm.objective import ChunkRows, Objective
from unitless.kernels.compiler import Floats
from unitless.model.linear import LinearModel, Uncertainty
from unitless.model.records import Matrix
from unitless.tables.table import Table

_ROUNDING = 1e-9  # of the largest gain
_VANISHED = 1e-7  # a curvature
_INVOLVED = 1e-4  # of the largest weight
_MOST_COPIES = 10


class Gains(NamedTuple):
    """What a step does to the rows."""

    least: float
    most: float
    lightest: float  # the least weight
    gaining: Floats  # Σ w·z over the rows that it moves

    def merge(self, other: "Gains") -> "Gains":
        return Gains(
            min(self.least, other.least),
            max(self.most, other.most),
            min(self.lightest, other.lightest),
            self.gaining + other.gaining,
        )


class SeparationTest:
    """Call it with a step. Afterwards it can say what was separated."""

    def __init__(self, objective: Objective) -> None:
        self._objective, self.was_asked = objective, False

    def __call__(self, step: Floats) -> Job[bool]:
        objective, self.was_asked = self._objective, True
        self._gains: Gains = yield partial(_gains, objective, objective.linears(step, True))
        return bool(self._gains.least > -_ROUNDING * self._gains.most)

    def observations(self, rows: int) -> float:
        """How many rows the remedy is weighed against. With relative weights the lightest row
        counts as one, within reason, so that whole weights act as repeated rows do."""
        weight = float(self._objective.weight)
        if self._objective.plan.options.weight_type == "count":
            return weight
        return float(min(weight / self._gains.lightest, _MOST_COPIES * rows))

    def undetermined(self, hessian: Floats) -> Floats:
        """Orthonormal directions, each in the shape of θ."""
        objective, (curvatures, axes) = self._objective, np.linalg.eigh(hessian)
        shape = -1, len(objective.contrasts), len(objective.basis)
        return axes.T[curvatures < _VANISHED].reshape(shape)

    def culprits(self, directions: Floats) -> tuple[str, ...]:
        """Numeric columns that have a part in the directions, and levels whose every row is moved
        by them; or else the whole term of such levels."""
        blank, names = self._objective.blank, []
        weights = directions.reshape(-1, directions.shape[-1])[:, 1:]
        least = _INVOLVED * abs(weights).max(initial=0)
        moved = self._gains.gaining[1:] / self._objective.weight
        for term, span in zip(blank.design.terms, blank.design.spans, strict=True):
            own = np.array(term.column_names)
            if not term.factors:
                names += own[abs(weights[:, span]).max(axis=0, initial=0) > least].tolist()
            elif np.ptp(weights[:, span], axis=1).max(initial=0) > least:
                shares = np.array(blank.means[span])
                is_whole = (moved[span] > shares * (1 - 1e-9)) & (shares > 0)
                names += ([] if term.number_names else own[is_whole].tolist()) or [term.name]
        return tuple(names)


def _gains(objective: Objective, step: list[LinearModel], chunk: Table) -> Gains:
    assert objective.family.gains
    rows = objective.rows(chunk)
    gains = objective.family.gains(rows.y, rows.predictors(step))
    weights = np.ones(chunk.rows) if rows.weights is None else rows.weights
    return Gains(
        gains.min(initial=0),
        gains.max(initial=0),
        weights.min(initial=np.inf, where=weights > 0),
        objective.scores(rows, (weights * (gains > _INVOLVED).any(axis=0))[None])[0],
    )


class PseudoObservations:
    """One observation of the average outcome for each undetermined direction, shared among the rows
    by their leverage in those directions. No other row is touched.

    This is Firth's adjustment with the leverages held fixed, which keeps the loss convex, and with
    the overall mean in place of ½. A level of m rows without an event gets mean / (m + 1).
    """

    def __init__(
        self, objective: Objective, directions: Floats, observations: float, null: Floats
    ) -> None:
        """With an offset, the average outcome is that of the `null` model."""
        root = directions.reshape(-1, directions.shape[-1]) / np.sqrt(observations)
        self._family, self._mean = objective.family, objective.mean[:, None]
        has_offset = objective.blank.design.offsets and objective.blank.centred
        self._null = objective.linears(null) if has_offset else None
        self._leverage = replace(objective.blank, uncertainty=Uncertainty(1, 1, 1, Matrix(root)))

    def __call__(self, rows: ChunkRows) -> ChunkRows:
        with np.errstate(all="ignore"):
            added = self._leverage.leverages(rows.design)
        if rows.weights is not None:
            added[rows.weights == 0] = 0
        weights = 1 + added if rows.weights is None else (1 + added) * rows.weights
        mean = self._family.mean(rows.predictors(self._null)) if self._null else self._mean
        return ChunkRows(rows.design, (rows.y + added * mean) / (1 + added), weights)
