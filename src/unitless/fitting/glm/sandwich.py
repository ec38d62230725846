"""The covariance of a generalised linear model's coefficients.

With A the mean information in the whitened basis, it is φ·A⁻¹ or, for robust errors, A⁻¹·M·A⁻¹,
where M is the meat that least squares makes of the same scores. Either is given as the `meat` of
a `Covariance` about the least-squares root, so that the rest is shared.
"""

from functools import partial
from itertools import combinations
from math import sqrt

import numpy as np
from msgspec.structs import replace

from unitless.fitting.covariance import Covariance, MeatPass, covariance_kind
from unitless.fitting.design_columns import observations
from unitless.fitting.glm.estimation import Estimated
from unitless.fitting.glm.jobs import Job, together
from unitless.fitting.glm.objective import ChunkRows, Objective
from unitless.fitting.training_rows import FittedRows
from unitless.kernels.compiler import Floats
from unitless.model.families import NORMAL, Pair
from unitless.model.linear import LinearModel, Uncertainty
from unitless.model.records import Matrix
from unitless.model.regression import Inference
from unitless.summaries.cross_products import CrossProducts
from unitless.summaries.grouped import GroupSums
from unitless.tables.table import Table


def covariances(fit: Estimated, dispersion: float, freedom: float) -> Job[list[Covariance]]:
    """One for each of `fit.solved()`."""
    objective, columns = fit.objective, fit.problem.columns
    kind, count = covariance_kind(objective.plan.options), observations(columns.plan, columns.rows)
    hessian = fit.optimum.hessian
    half = np.eye(len(hessian)) if objective.family.has_dispersion else _inverse_half(hessian)
    if kind == "classical":
        inner = Covariance(
            Inference(kind, freedom), np.eye(len(half)) * dispersion / objective.unit
        )
    else:
        inner = yield from _meat(fit, half, count, freedom)
        if fit.undetermined is not None and inner.meat is not None:
            # Separated rows are all alike, so their residuals say nothing of the spread. Give
            # those directions the average variance of the others.
            flat = fit.undetermined.reshape(len(fit.undetermined), -1)
            own = np.linalg.qr(half @ fit.optimum.hessian @ flat.T)[0]
            average = inner.meat.trace() / (len(half) - len(flat))
            inner = inner._replace(meat=inner.meat + average * own @ own.T)
    if kind != "cluster" and not objective.family.has_dispersion:
        inner = inner._replace(inference=replace(inner.inference, freedom=NORMAL))
    assert inner.meat is not None
    contrasts = objective.contrasts.T
    contrasts = contrasts[1:] - contrasts[0] if len(contrasts) > 1 else contrasts
    parts = np.einsum("ac,icr->air", contrasts, half.reshape(len(half), *fit.optimum.theta.shape))
    return [inner._replace(meat=part.T @ inner.meat @ part) for part in parts]


def _inverse_half(information: Floats) -> Floats:
    """R with RᵀR = A⁻¹. Where A has no Cholesky factor, its flat directions get huge variances."""
    try:
        return np.linalg.inv(np.linalg.cholesky(information))
    except np.linalg.LinAlgError:
        curvatures, axes = np.linalg.eigh(information)
        half: Floats = (axes / np.sqrt(curvatures.clip(1e-300))).T
        return half


def _meat(fit: Estimated, half: Floats, count: float, freedom: float) -> Job[Covariance]:
    objective, theta = fit.objective, fit.optimum.theta
    linears, kind = objective.linears(theta), covariance_kind(objective.plan.options)
    if kind == "hc1":
        grams = yield partial(_products_of_scores, objective, linears, count)
        meat = objective.hessian(grams[0]) - objective.hessian(grams[1])
        return Covariance(Inference(kind, freedom), half @ meat @ half.T / freedom)
    root = objective.weights_of(half.reshape(-1, *theta.shape)).reshape(len(half), -1)
    known = Uncertainty(1.0, objective.weight / count, freedom, Matrix(root / sqrt(count)))
    passes = [
        MeatPass(objective.plan, _WorkingRows(objective, linears, k, known))
        for k in range(len(linears))
    ]
    sums = yield from together([_once(each) for each in passes])
    if len(passes) > 1:  # each cluster's scores for all classes, end to end
        totals = [[each.totals() for each in way] for way in zip(*sums, strict=True)]
        sums = [tuple(GroupSums([(way[0][0], np.vstack([t for _, t in way]))]) for way in totals)]
    return passes[0].finish(sums[0], count)


def _once(step: MeatPass) -> Job[tuple[GroupSums, ...]]:
    return (yield step)  # type: ignore[no-any-return]


class _WorkingRows:
    """The rows as the last Newton step's weighted least squares sees them, for one predictor."""

    def __init__(
        self, objective: Objective, linears: list[LinearModel], k: int, known: Uncertainty
    ) -> None:
        self._objective, self._linears, self._k = objective, linears, k
        self.linear, self._unit_weight = replace(linears[k], uncertainty=known), known.unit_weight

    def __call__(self, chunk: Table) -> FittedRows:
        objective, family = self._objective, self._objective.family
        rows, mu, residuals, weights, copies = _scores(
            objective, self._linears, self._unit_weight, chunk
        )
        information = np.ones(chunk.rows)
        if len(mu) == 1:  # expected, as in R: the curvature where y = μ
            ((_, information),) = family.curvatures(mu, mu)
            information = np.maximum(information / objective.unit, 1e-100)
        return FittedRows(
            rows.design, residuals[self._k] / information, weights * information, copies
        )


def _scores(
    objective: Objective, linears: list[LinearModel], unit_weight: float, chunk: Table
) -> tuple[ChunkRows, Floats, Floats, Floats, Floats | float]:
    """The rows, their means and score residuals, the weight of one copy, and the copies."""
    rows = objective.rows(chunk)
    mu = objective.family.mean(rows.predictors(linears))
    residuals = objective.family.residual(rows.y, mu) / objective.unit
    if rows.weights is None:
        return rows, mu, residuals, np.ones(chunk.rows), 1.0
    if objective.plan.options.weight_type == "count":
        return rows, mu, residuals, np.sign(rows.weights), rows.weights
    return rows, mu, residuals, rows.weights / unit_weight, 1.0


def _products_of_scores(
    objective: Objective, linears: list[LinearModel], count: float, chunk: Table
) -> tuple[dict[Pair, CrossProducts | None], ...]:
    """Σ r·rᵀ ⊗ z·zᵀ, as a positive part and a negative one, which only softmax has.

    Its residuals r sum to 0, so r·rᵀ = Σ −rₐ·r_b·(eₐ − e_b)(eₐ − e_b)ᵀ over the pairs.
    """
    rows, _, r, weights, copies = _scores(objective, linears, objective.weight / count, chunk)
    if len(r) == 1:
        scores = np.multiply(r[0], weights, r[0])
        return objective.grams(rows, [((0, None), copies * scores * scores)]), {}
    pairs, factor = list(combinations(range(len(r)), 2)), copies * weights * weights
    return tuple(
        objective.grams(rows, (((a, b), (sign * r[a] * r[b]).clip(0) * factor) for a, b in pairs))
        for sign in (-1, 1)
    )
