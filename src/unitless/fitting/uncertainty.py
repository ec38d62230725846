"""What a solved fit knows of its own error: for intervals, and for the table of coefficients."""

from math import nan, sqrt
from typing import Any

import numpy as np
from msgspec.structs import replace

from unitless.design.contrasts import against_references, as_reported
from unitless.design.spec import DesignSpec
from unitless.errors import DataError
from unitless.fitting.covariance import Covariance
from unitless.fitting.design_columns import observations
from unitless.fitting.gram_forms import rmse_on
from unitless.fitting.plan import WIDE
from unitless.fitting.scan import RowStats
from unitless.fitting.solving import Solved
from unitless.kernels import algebra
from unitless.kernels.blas import serial_blas
from unitless.kernels.compiler import Floats
from unitless.model.level_effects import Packed
from unitless.model.linear import LinearModel, Uncertainty
from unitless.model.records import Matrix
from unitless.model.regression import Estimate, Relation
from unitless.names import distinct

_ENOUGH_ROWS = 20  # that are complete, to measure their own error
_MOST_RELATIONS = 50
_BROKEN = 0.01  # of a column's standard deviation: less is taken for rounding


def residual_freedom(solved: Solved) -> float:
    columns = solved.columns
    rank = int(np.count_nonzero(solved.used)) + columns.plan.options.fit_intercept
    rank += solved.factorisation.absorbed_rank if solved.factorisation else 0
    return observations(columns.plan, columns.rows) - rank


def filled_inputs(solved: Solved) -> dict[str, int]:
    """The cells that were filled in, of the inputs that are in use."""
    gaps = solved.columns.rows.gaps
    return (
        {i.column: gaps[i.column][0] for i in solved.in_use[0].inputs if i.column in gaps}
        if gaps
        else {}
    )


def with_uncertainty(linear: LinearModel, solved: Solved, complete: RowStats | None) -> LinearModel:
    """Classical. `complete` are those of the fit's rows that have no gap."""
    columns, factorisation, freedom = solved.columns, solved.factorisation, residual_freedom(solved)
    if factorisation is None or solved.rmse is None or freedom <= 0:
        return linear
    count, own = observations(columns.plan, columns.rows), solved.in_use[1]
    rmse = _rmse_without_gaps(linear, solved, complete) if filled_inputs(solved) else solved.rmse
    sigma, unit_weight = rmse * sqrt(count / freedom), columns.rows.weight / count
    known = Uncertainty(sigma, unit_weight, freedom, inverse_root(solved), _correlations(solved))
    if linear.absorbed and (levels := factorisation.equations.levels):
        units = np.append(np.inf, columns.sizes * factorisation.equations.unit[1 : 1 + len(own)])
        chosen = np.append(True, own).nonzero()[0]
        deviations = levels.deviations.take(chosen, axis=1)
        deviations /= units[chosen]
        linear = replace(linear, absorbed=replace(linear.absorbed, deviations=Packed(deviations)))
    return replace(linear, uncertainty=known)


def inverse_root(solved: Solved) -> Matrix:
    """rootᵀ·root = (ZᵀWZ)⁻¹, for the z of the terms in use and weights of one a row on average."""
    factorisation, columns, own = solved.factorisation, solved.columns, solved.in_use[1]
    assert factorisation
    root = factorisation.without_names(factorisation.whitening)
    root = root if own.all() else root[:, np.append(True, own)]
    return Matrix(root / sqrt(observations(columns.plan, columns.rows)))


def _rmse_without_gaps(linear: LinearModel, solved: Solved, complete: RowStats | None) -> float:
    """A filled-in fit's error includes that of filling, which intervals add for each row itself.

    With too few complete rows to measure it on, and a share pⱼ of column j missing at random, a
    complete row's mean squared error is rmse² − Σ pⱼ·bⱼ²·var(xⱼ) + Σⱼ≠ₖ pⱼ·pₖ·bⱼ·bₖ·cov(xⱼ, xₖ).
    The last sum is there because related columns have learnt to stand in for each other.
    """
    columns = solved.columns
    assert solved.rmse is not None
    has_enough = complete and observations(columns.plan, complete) >= _ENOUGH_ROWS
    if complete and complete.gram and has_enough and not linear.absorbed:
        return rmse_on(linear, complete.gram, columns.plan.design)
    if not solved.rmse:
        return 0.0
    ratios = columns.stds / np.where(columns.stds > 0, columns.present_stds, 1)
    missing = np.where(columns.stds > 0, np.maximum(1 - ratios * ratios, 0), 0)
    effects = solved.coef * columns.present_stds / solved.rmse
    share = 1 - float((missing * effects * effects).sum())
    if correlations := _correlations(solved):  # of the filled columns, which √(1 − p) each weakens
        parts = (effects * missing / np.sqrt(1 - missing))[
            solved.in_use[1] & columns.design.is_dense
        ]
        share += 2 * float(np.einsum("j,jk,k->", parts, correlations.values, parts))
    return solved.rmse * sqrt(max(share, 0.25))


def _correlations(solved: Solved) -> Matrix | None:
    assert solved.factorisation
    columns, equations = solved.columns, solved.factorisation.equations
    dense = (solved.in_use[1] & columns.design.is_dense).nonzero()[0]
    if not 1 < len(dense) <= WIDE:
        return None
    covariance = np.empty((len(equations.unit) - 1,) * 2)
    algebra.centre(equations.overall, covariance)
    stds = (columns.stds * equations.unit[equations.design])[dense]
    stds[stds == 0] = np.inf
    return Matrix(
        np.tril(covariance.take(dense, axis=0).take(dense, axis=1) / stds / stds[:, None], -1)
    )


def with_meat(linear: LinearModel, meat: Floats | None, freedom: float) -> LinearModel:
    """Two-way clustering can give a negative variance in some direction, which counts as none."""
    if meat is None or not (known := linear.uncertainty):
        return linear
    with serial_blas():
        root = _half(meat) @ known.root.values
    return replace(linear, uncertainty=replace(known, root=Matrix(root), freedom=freedom))


def _half(meat: Floats) -> Floats:
    """R with RᵀR = meat: Cholesky's factor, or else that of the positive eigenvalues alone."""
    try:
        return np.asarray(np.linalg.cholesky(meat).T, float)
    except np.linalg.LinAlgError:
        variances, axes = np.linalg.eigh(meat)
        half: Floats = (axes * np.sqrt(variances.clip(0))).T
        return half


def standard_errors(solved: Solved, sigma: float, covariance: Covariance) -> Floats:
    """Of [intercept, coefficients]."""
    factorisation, columns = solved.factorisation, solved.columns
    assert factorisation
    gradients = factorisation.whitening.copy()
    gradients[:, 0] = factorisation.whitened_origin
    sizes = np.append(1.0, columns.sizes)
    if columns.design.has_products:
        gradients = as_reported(
            columns.design, columns.plan.options.fit_intercept, gradients / sizes
        )
        largest = abs(gradients).max(axis=0, initial=0)  # so that no square overflows
        sizes = 1 / np.where(largest > 1e-300, largest, 1.0)
        gradients *= sizes
    if (meat := covariance.meat) is None:
        variances = np.square(gradients).sum(axis=0)
    else:
        with serial_blas():
            signed = (gradients * (meat @ gradients)).sum(axis=0)
            variances = np.where(signed > 0, signed, np.square(_half(meat) @ gradients).sum(axis=0))
    errors: Floats = sigma * np.sqrt(variances / observations(columns.plan, columns.rows)) / sizes
    return errors


def estimates(
    solved: Solved, errors: Floats | None, is_whole: bool
) -> tuple[float, float, tuple[Estimate, ...]]:
    """The intercept, the scaled intercept, and the coefficients as they are reported. Unless the
    model `is_whole`, the VIFs are None and whatever depends on the scaling is NaN."""
    columns, design, target = solved.columns, solved.columns.design, solved.columns.target_scale
    centred, whole = columns.plan.options.fit_intercept, np.concatenate(((0.0,), solved.coef))
    moved = own = against_references(design, centred, whole)
    if design.has_products and not np.isfinite(moved := as_reported(design, centred, whole)).all():
        raise DataError(
            "The coefficients of the formula's powers and products overflow float64. Bring "
            "their columns closer to 1 by a power of ten."
        )
    absent: list[Any] = [None] * len(solved.coef)
    at_centers, vifs, weights = nan, absent, absent
    centers = scales = [nan] * len(absent)
    if is_whole:
        centers, scales = columns.centers.tolist(), columns.scales.tolist()
        vifs = solved.factorisation.vif.tolist() if solved.factorisation else absent
        at_centers = own[0] + (solved.coef * (columns.centers - columns.pivots)).sum()
        at_centers += solved.baseline
        if design.has_products:
            at_centers += ((own - whole)[1:] * columns.centers).sum()
            weights = (own[1:] * columns.scales / target.scale).tolist()
    stderrs = absent if errors is None else errors[1:].tolist()
    coefs, means, stds = moved[1:].tolist(), columns.means.tolist(), columns.stds.tolist()
    used, shown = solved.used.tolist(), columns.reported.nonzero()[0].tolist()
    names, terms = design.column_names, design.term_names
    table = tuple([
        Estimate(
            name, coefs[j], means[j], stds[j], used[j], terms[j], centers[j], scales[j],
            stderrs[j] if used[j] else None, vifs[j] if used[j] else None, weights[j],
        )
        for name, j in zip(distinct([names[j] for j in shown]), shown, strict=True)
    ])  # fmt: skip
    intercept = solved.intercept + float(moved[0])
    return intercept, float(at_centers - target.center) / target.scale, table


def relations(solved: Solved) -> tuple[Relation, ...]:
    """For each collinear column, the linear function of the columns that is 0 in training."""
    factorisation, columns = solved.factorisation, solved.columns
    if factorisation is None or not len(factorisation.collinear) or factorisation.is_crowded:
        return ()
    found, equations = [], factorisation.equations
    for j in factorisation.collinear[:_MOST_RELATIONS].tolist():
        if factorisation.follows_levels(j):
            continue
        partners, unit = factorisation.partners(j), float(equations.unit[1 + j])
        subset = columns.design.subset(np.isin(np.arange(len(solved.coef)), [j, *partners]))
        subset = DesignSpec(subset[0].terms), subset[1]  # without any absorbed factor
        weights = factorisation.standardised(np.array([1 + j]))[0] / unit
        residual = columns.linear(subset, weights[1:] / columns.sizes, float(weights[0]))
        rms = sqrt(factorisation.elimination.squares[1 + j] / equations.weight) / unit
        tolerance = _BROKEN * (columns.stds[j] or 1.0) + 10 * rms
        if not filled_inputs(solved).keys() & {each.column for each in residual.design.inputs}:
            found.append(
                Relation(
                    columns.names[j],
                    tuple(columns.names[k] for k in partners),
                    residual,
                    float(tolerance),
                )
            )
    return tuple(found)
