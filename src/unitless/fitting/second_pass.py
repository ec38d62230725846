"""The one further pass over the rows, made only if something can't be had from their statistics:
a log target's smearing, some held-out errors, robust standard errors, or influential rows."""

from collections.abc import Callable
from functools import partial, reduce
from itertools import groupby
from math import log, sqrt
from typing import Any, NamedTuple

from msgspec.structs import replace

from unitless.fitting.covariance import Covariance, MeatPass, covariance_kind
from unitless.fitting.design_columns import observations
from unitless.fitting.idle import idle_inputs
from unitless.fitting.influence import is_worth_a_pass, most_influential
from unitless.fitting.residuals import ResidualPass, ResidualSums, Trial
from unitless.fitting.scan import SufficientStats, total
from unitless.fitting.solving import Solved, complete_rows
from unitless.fitting.training_rows import TrainingRows
from unitless.fitting.uncertainty import filled_inputs, residual_freedom, with_uncertainty
from unitless.fitting.validation import (
    FoldError,
    FoldFit,
    absolute_errors,
    held_out,
    with_absolute_error,
)
from unitless.model.linear import LinearModel
from unitless.model.regression import HeldOut, Inference, InfluentialRow
from unitless.notices import Notice
from unitless.summaries.merging import combine
from unitless.summaries.moments import Stats
from unitless.tables.source import Source
from unitless.tables.table import Table

_EXACT = 1e-12  # an RMSE below this share of the target's size is only rounding
_SWAYING, _NEARLY_ALL = 0.1, 0.9  # of the smearing factor, from one row


class Fits(NamedTuple):
    main: Solved
    fallback: Solved | None
    folds: list[FoldFit]
    alpha: float

    @property
    def solved(self) -> list[Solved]:
        return [self.main, self.fallback] if self.fallback else [self.main]

    @property
    def need_precision(self) -> bool:
        return any(s.needs_precision for s in self.solved) or any(
            f.needs_precision for f in self.folds
        )

    @property
    def need_residuals(self) -> bool:
        return bool(self.main.columns.plan.targets.warped) or self.main.rmse is None

    @property
    def need_meat(self) -> bool:
        kind = covariance_kind(self.main.columns.plan.options)
        return kind != "classical" and not filled_inputs(self.main)

    def linears(self) -> list[LinearModel]:
        return [each.linear(has_fallback=each is not self.solved[-1]) for each in self.solved]


class Measured(NamedTuple):
    linears: list[LinearModel]  # the main one and any fallback, with classical uncertainty
    rmse: float
    covariance: Covariance | None
    held_out: HeldOut | None
    influential: tuple[InfluentialRow, ...]
    notices: list[Notice]
    is_whole: bool = True  # or else only enough for predicting


def for_predicting(fits: Fits) -> Measured | None:
    """What predictions and warnings need, without the uncertainty, the scaling, the influential
    rows or the held-out mean absolute error. None if even that takes a pass."""
    main, errors = fits.main, [fold.error for fold in fits.folds if fold.error]
    if fits.need_residuals or fits.need_meat or len(errors) < len(fits.folds):
        return None
    if (gram := main.columns.rows.gram) is None or gram.has_extreme_sizes:
        return None  # a scaling may refuse those, which must not wait
    assert main.rmse is not None
    validated = held_out(main.columns.plan, errors) if errors else None
    return Measured(fits.linears(), main.rmse, _classical(main), validated, (), [], is_whole=False)


def may_be_swayed(stats: SufficientStats, main: Solved) -> bool:
    """Whether influential rows are worth a pass of their own."""
    dense = main.columns.dense
    return bool(main.factorisation) and is_worth_a_pass(stats.rows, len(main.coef), dense)


def second_pass(
    source: Source | None, stats: SufficientStats, fits: Fits, raw: list[Stats]
) -> Measured:
    """Without a `source`, as after `partial_fit`, only what the statistics tell."""
    main, columns, plan = fits.main, fits.main.columns, fits.main.columns.plan
    linears = _linears(stats, fits)
    steps: dict[Any, Callable[[Table], Any]] = {}

    trial = Trial(
        [
            (linear, each.columns.rows.groups)
            for linear, each in zip(linears, fits.solved, strict=True)
        ]
    )
    residuals = ResidualPass(plan, [trial], raw[-1], columns.target)
    if fits.need_residuals:
        steps["residuals"] = residuals
    untested = (fold for fold in fits.folds if fold.error is None)
    for k, (_, alike) in enumerate(groupby(untested, lambda fold: id(fold.plan))):
        folds = list(alike)
        steps[k] = ResidualPass(
            folds[0].plan, [fold.trial for fold in folds], raw[-1], columns.target
        )
    covariance = _classical(main)
    if source is not None and linears[0].uncertainty and main.rmse is not None:
        rows = TrainingRows(
            plan, linears[0], columns.rows.groups if columns.rows.rows < stats.rows else None
        )
        if fits.need_meat:
            steps["meat"] = meat = MeatPass(plan, rows)
        is_exact = main.rmse <= _EXACT * columns.target.size
        if not is_exact and (steps.keys() - {"meat"} or may_be_swayed(stats, main)):
            steps["influence"] = partial(
                most_influential, rows, plan.targets.positions[0], plan.targets.warps[0]
            )

    # A log target's predictions aren't known until the pass has found their smearing factors.
    if steps and stats.sample and not (stats.sample.is_whole or plan.targets.warped):
        runs = [each for each, _ in absolute_errors(fits.folds, raw[-1])]
        steps["absolute"] = lambda chunk: reduce(combine, (each(chunk) for each in runs), None)

    found: dict[Any, Any] = {}
    if steps and source is not None:
        found = source.numbered().map_reduce(
            lambda chunk: {k: step(chunk) for k, step in steps.items()}, combine
        )

    rmse, notices = main.rmse, list[Notice]()
    if "residuals" in found:
        sums = found["residuals"][0].linears
        linears = [
            replace(each, log_smearing=log(s.factor)) for each, s in zip(linears, sums, strict=True)
        ]
        rmse = (
            sqrt(sums[0].squares / sums[0].weight) / residuals.warped_unit if rmse is None else rmse
        )
        for own, each in zip(sums, fits.solved, strict=True) if plan.targets.warped else ():
            notices = notices or _swayed_smearing(own, each, is_fallback=each is not main)
    if "meat" in found:
        covariance = meat.finish(found["meat"], observations(plan, columns.rows))
    errors = [fold.error for fold in fits.folds if fold.error]
    trials = [sums for k in found if isinstance(k, int) for sums in found[k]]
    errors += [FoldError.of_pass(sums, residuals.unit) for sums in trials]
    influential = found["influence"].named() if "influence" in found else ()
    validated = held_out(plan, errors) if errors and len(errors) == len(fits.folds) else None
    if validated:
        folds = (
            list(map(FoldFit.smeared, fits.folds, trials)) if plan.targets.warped else fits.folds
        )
        validated = with_absolute_error(validated, folds, raw[-1], found.get("absolute"))
    assert rmse is not None
    return Measured(linears, rmse, covariance, validated, influential, notices)


def _linears(stats: SufficientStats, fits: Fits) -> list[LinearModel]:
    complete = None
    if filled_inputs(last := fits.solved[-1]):
        idle = idle_inputs(last.columns.plan, stats, stats.usable)
        complete = total(parts) if (parts := complete_rows(stats.by_class, idle)) else None
    return [
        with_uncertainty(linear, each, complete)
        for linear, each in zip(fits.linears(), fits.solved, strict=True)
    ]


def _classical(solved: Solved) -> Covariance | None:
    if solved.factorisation is None:
        return None
    return Covariance(
        Inference("withheld" if filled_inputs(solved) else "classical", residual_freedom(solved))
    )


def _swayed_smearing(sums: ResidualSums, solved: Solved, *, is_fallback: bool) -> list[Notice]:
    share, columns = sums.largest.value / sums.smearing, solved.columns
    by_chance = min(20 / columns.rows.rows, _NEARLY_ALL)
    if not max(_SWAYING, by_chance) < share < 1:
        return []
    fact = (
        "Column {column!r} is so far above the fit in {place} that this row alone raises every "
        "prediction{of_what} by {rise:.0%}, through the smearing factor."
    )
    return [
        Notice(
            "swayed_smearing",
            fact,
            "Check that cell.",
            [columns.target_scale.column],
            place=sums.largest.place(),
            of_what=" of a row with a gap" * is_fallback,
            rise=share / (1 - share),
        )
    ]
