"""A fit's results as the model that is kept."""

from copy import copy
from math import isfinite

import numpy as np
from msgspec.structs import replace

from unitless.errors import DataError
from unitless.fitting.design_columns import observations
from unitless.fitting.gram_forms import part_stds
from unitless.fitting.scan import SufficientStats, total
from unitless.fitting.second_pass import Fits, Measured
from unitless.fitting.solving import Solved
from unitless.fitting.uncertainty import (
    estimates,
    filled_inputs,
    relations,
    standard_errors,
    with_meat,
)
from unitless.model.evaluation import score_of
from unitless.model.inputs import Extent, Inputs
from unitless.model.regression import LeftOut, Model, Relation, RowCounts, Shortfall, Training
from unitless.summaries.moments import Stats


def assemble(stats: SufficientStats, fits: Fits, measured: Measured, raw: list[Stats]) -> Model:
    """`raw` is of the plan's measured columns."""
    main, columns, plan = fits.main, fits.main.columns, fits.main.columns.plan
    (linear, *fallback), covariance = measured.linears, measured.covariance
    if not isfinite(sum(main.coef.tolist()) + main.intercept + measured.rmse + linear.log_smearing):
        raise DataError(
            f"The coefficients for {columns.target_scale.column!r} overflow float64. Bring the "
            "target and the columns closer in size."
        )
    errors = None
    if covariance and linear.uncertainty and covariance.inference.kind != "withheld":
        errors = standard_errors(main, linear.uncertainty.sigma, covariance)
        if linear.absorbed and covariance.meat is not None:
            errors[0] = np.nan  # these errors take the levels' means as given
        linear = with_meat(linear, covariance.meat, covariance.inference.freedom)
    intercept, scaled_intercept, terms = estimates(main, errors, measured.is_whole)
    centred, inputs = plan.options.fit_intercept, plan.design.numeric_inputs
    gram = columns.rows.gram if plan.options.formula else None
    return Model(
        options=copy(plan.options),  # other fits share the plan
        inputs=Inputs.of(plan.schema),
        target=columns.target_scale,
        target_extent=Extent.of(raw[-1]),
        target_spread=columns.target.spread,
        extents={each.column: Extent.of(own) for each, own in zip(inputs, raw, strict=False)},
        terms=terms,
        intercept=intercept,
        scaled_intercept=scaled_intercept,
        linear=linear,
        rows=_row_counts(stats, fits),
        left_out=_left_out(fits),
        score=score_of(measured.rmse, columns.target, centred),
        observations=observations(plan, columns.rows),
        fallback=fallback[0] if fallback else None,
        relations=_relations(fits),
        intercept_stderr=float(errors[0])
        if errors is not None and centred and isfinite(errors[0])
        else None,
        inference=covariance.inference if covariance else None,
        influential=measured.influential,
        held_out=measured.held_out,
        alpha=fits.alpha,
        training=_training(main),
        shortfall=_shortfall(main),
        target_is_duration=plan.schema.targets[0].kind == "duration",
        part_stds=part_stds(linear, gram, plan.design) if gram else {},
    )


def _relations(fits: Fits) -> tuple[Relation, ...]:
    """Filling in means breaks a relation that the complete rows keep, so both fits are asked."""
    always = relations(fits.solved[-1])
    names = {each.name for each in always}
    more = relations(fits.main) if fits.fallback else ()
    return (*always, *(replace(r, of_complete_rows=True) for r in more if r.name not in names))


def _row_counts(stats: SufficientStats, fits: Fits) -> RowCounts:
    columns, usable = fits.main.columns, stats.usable
    assert usable
    labelled = total(
        filter(
            None,
            (usable._replace(gram=None, moments=None, by_level=None, anchored=None), stats.dropped),
        )
    )
    incomplete = labelled.rows - columns.rows.rows
    missing = {
        name: count for name, (count, _) in labelled.gaps.items() if name not in columns.rows.gaps
    }
    in_order = (
        {name: missing[name] for name in columns.plan.schema.names if name in missing}
        if incomplete
        else {}
    )
    unit_weight = columns.rows.weight / observations(columns.plan, columns.rows)
    return RowCounts(
        columns.rows.rows, float(columns.rows.weight), stats.without_target, incomplete,
        filled_inputs(fits.main), in_order, unit_weight,
    )  # fmt: skip


def _left_out(fits: Fits) -> tuple[LeftOut, ...]:
    """What only the complete rows have no use for is said to be so."""
    main, *fallback = (
        [*each.columns.left_out, *(each.factorisation.left_out() if each.factorisation else ())]
        for each in fits.solved
    )
    always = {each.name for each in (fallback[0] if fallback else main)}
    qualified = (
        each if each.name in always else replace(each, reason=f"in the complete rows {each.reason}")
        for each in main
    )
    return (*fits.main.columns.plan.identifiers, *qualified)


def _training(solved: Solved) -> Training | None:
    if not (course := solved.solution.descent):
        return None
    scale, path = solved.columns.target_scale.scale, course.path
    with np.errstate(over="ignore"):
        losses = np.nan_to_num(course.losses * scale * scale)
    if path.size:
        path = path[:, solved.columns.reported[solved.used]]
    return Training(
        tuple(map(int, course.steps)),
        tuple(losses.tolist()),
        tuple(map(tuple, path.tolist())),
        int(course.epochs),
        float(course.learning_rate),
        int(course.batch_size),
    )


def _shortfall(solved: Solved) -> Shortfall | None:
    status, error = solved.solution.status, float(solved.solution.error)
    return None if status == "converged" else Shortfall(status, error if isfinite(error) else None)
