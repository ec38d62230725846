"""From the statistics of some rows to the linear models that predict. The whole table and each
fold go through the same steps, so a held-out row is predicted just as `predict` would."""

import dataclasses
from collections.abc import Mapping
from math import hypot
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from unitless.caching import cached_property
from unitless.design.spec import DesignSpec
from unitless.fitting.by_descent import descend
from unitless.fitting.design_columns import DesignColumns, observations
from unitless.fitting.factorisation import Factorisation
from unitless.fitting.idle import idle_inputs
from unitless.fitting.normal_equations import NormalEquations
from unitless.fitting.penalties import ScaledColumns
from unitless.fitting.plan import WIDE, FitPlan
from unitless.fitting.scan import ByClass, RowStats, SufficientStats, total
from unitless.kernels.compiler import Flags, Floats
from unitless.model.linear import LinearModel
from unitless.model.regression import LeftOut
from unitless.solvers.exact import Elimination
from unitless.solvers.penalized import elastic_net
from unitless.solvers.solution import Solution
from unitless.summaries.merging import combine
from unitless.tables.source import Source

_TRUSTED_TARGET_VIF = 1e6  # 1 / (1 − R²): up to this, float64 sums leave the residual 10 digits


class RowChoice(NamedTuple):
    """The rows that the coefficients come from, and all the rows if those are more."""

    estimating: DesignColumns
    fallback: DesignColumns | None


def choose_rows(
    plan: FitPlan, stats: SufficientStats, by_class: ByClass, everything: RowStats
) -> RowChoice:
    """Under missing="auto", the complete rows if they are at least half and outnumber the terms.

    Filling in a mean biases the coefficients of every column that is related to the filled one.
    Leaving rows out doesn't, unless whether a value is missing depends on the target.
    """
    idle, raw = idle_inputs(plan, stats, everything), stats.raw.columns() if stats.raw else None
    complete = complete_rows(by_class, idle)
    whole = DesignColumns.of(plan, everything, idle, raw)
    if plan.options.missing == "auto" and 0 < len(complete) < len(by_class):
        rows, terms = total(complete), int((whole.usable & whole.reported).sum()) + 1
        terms += rows.by_level.count() - 1 if rows.by_level and not plan.options.alpha else 0
        if rows.weight >= everything.weight / 2 * (1 - 1e-12) and (
            plan.options.alpha or observations(plan, rows) > terms
        ):
            return RowChoice(DesignColumns.of(plan, rows, idle, raw), whole)
    return RowChoice(whole, None)


def drop_incomplete(plan: FitPlan, stats: SufficientStats) -> SufficientStats:
    """Under missing="drop", rows that were summed because all they lacked seemed idle, and
    wasn't."""
    if plan.options.missing != "drop":
        return stats
    idle, dropped = idle_inputs(plan, stats, stats.usable), stats.dropped
    blocks: dict[int, ByClass] = {}
    for block, by_class in stats.blocks.items():
        for kind, rows in by_class.items():
            if rows.gaps.keys() <= idle.keys():
                blocks.setdefault(block, {})[kind] = rows
            else:
                dropped = combine(dropped, RowStats(frozenset(), rows.rows, 0.0, rows.gaps, {}))
    return (
        stats
        if dropped is stats.dropped
        else dataclasses.replace(stats, blocks=blocks, dropped=dropped)
    )


def complete_rows(by_class: ByClass, idle: Mapping[str, LeftOut]) -> list[RowStats]:
    return [rows for rows in by_class.values() if rows.gaps.keys() <= idle.keys()]


class Solved(Struct, frozen=True, dict=True):
    """target ≈ baseline + Σ coef·(column − pivot) = intercept + Σ coef·column."""

    columns: DesignColumns
    used: Flags
    coef: Floats
    baseline: float
    intercept: float
    solution: Solution
    rmse: float | None  # None where only the rows can tell
    factorisation: Factorisation | None = None  # None under a penalty, or for a very wide table
    within: NormalEquations | None = None  # if a factor is absorbed

    @property
    def needs_precision(self) -> bool:
        """Whether sums in float64, if that is what they were, turned out too coarse."""
        gram, target = self.columns.rows.gram, self.columns.target
        if gram is None or gram.precise or self.rmse is None:
            return False
        size = hypot(target.spread, 0 if self.columns.plan.options.fit_intercept else target.mean)
        fits_too_well = size > _TRUSTED_TARGET_VIF**0.5 * self.rmse
        return fits_too_well or bool(self.factorisation and self.factorisation.needs_precision)

    def linear(self, has_fallback: bool = False) -> LinearModel:
        """With a fallback, it gives no value to a row that has a gap or an unseen level."""
        columns, options, coef, baseline = (
            self.columns,
            self.columns.plan.options,
            self.coef,
            self.baseline,
        )
        if self.factorisation and len(self.factorisation.collinear) and columns.design.sparse_terms:
            weights = self.factorisation.without_names(
                np.append(baseline, coef * columns.sizes)[None]
            )[0]
            coef, baseline = weights[1:] / columns.sizes, float(weights[0])
        return replace(
            columns.linear(self.in_use, coef, baseline),
            fills_gaps=options.missing != "drop" and not has_fallback,
            averages_unseen=options.unseen == "average" and not has_fallback,
            absorbed=self.within.level_effects(coef, self.rmse or 0.0) if self.within else None,
        )

    @cached_property
    def in_use(self) -> tuple[DesignSpec, Flags]:
        """The terms that have a column in use, and which columns are theirs."""
        return self.columns.design.subset(self.used)


def solve(
    columns: DesignColumns,
    alpha: float,
    source: Source,
    rows: int,
    *,
    by_descent: bool,
    eliminated: Elimination | None = None,
) -> Solved:
    """`source`, which has so many `rows`, is read only by descent. A table that is too wide for the
    normal equations has no other solver."""
    is_wide = columns.plan.options.solver == "gd" and int(columns.reported.sum()) > WIDE
    equations = None if is_wide or columns.rows.gram is None else NormalEquations(columns)
    factorisation = Factorisation(equations, eliminated) if equations and not alpha else None
    used = (
        factorisation.kept if factorisation else columns.usable & (columns.reported | bool(alpha))
    )
    if by_descent or equations is None:
        return _by_descent(ScaledColumns(columns, used), equations, factorisation, source, rows)
    if factorisation:
        augmented = factorisation.elimination.residuals[:, -1].copy()
        squares, solution = factorisation.elimination.squares.item(-1), None
    else:
        scaled = ScaledColumns(columns, used)
        covariance = scaled.covariance(equations, equations.covariance(equations.sums))
        solution = elastic_net(covariance, alpha, columns.plan.options.l1_ratio)
        augmented, squares = equations.augmented(scaled.raw_coef(solution.weights)), None
    coef, baseline = equations.coef(augmented), equations.prediction(augmented, columns.pivots)
    intercept = equations.prediction(augmented, np.zeros(len(coef)))
    rmse = equations.rmse(augmented, squares)
    return Solved(
        columns,
        used,
        coef,
        baseline,
        intercept,
        solution or Solution(coef, intercept),
        rmse,
        factorisation,
        equations if equations.levels else None,
    )


def _by_descent(
    scaled: ScaledColumns,
    equations: NormalEquations | None,
    factorisation: Factorisation | None,
    source: Source,
    rows: int,
) -> Solved:
    columns, target = scaled.columns, scaled.columns.target_scale
    covariance = (
        scaled.covariance(equations, equations.covariance(equations.sums)) if equations else None
    )
    solution = descend(source, scaled, covariance, every_row=columns.rows.rows == rows)
    coef, rmse = scaled.raw_coef(solution.weights), None
    baseline = target.center + target.scale * solution.intercept
    baseline += float((coef * (columns.pivots - columns.centers)).sum())
    coef[columns.design.offsets] = 1
    if equations:
        best = equations.augmented(coef)  # with the best intercept, which descent only nears
        rmse = hypot(equations.rmse(best), baseline - equations.prediction(best, columns.pivots))
    intercept = baseline - float((coef * columns.pivots).sum())
    return Solved(columns, scaled.used, coef, baseline, intercept, solution, rmse, factorisation)
