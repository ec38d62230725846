"""Cross-validation: a fit for each split, and its error on the rows that were held out."""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import groupby, starmap
from math import log, sqrt
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from unitless.fitting.absolute_error import AbsoluteErrors, AbsoluteSums
from unitless.fitting.gram_forms import rmse_on
from unitless.fitting.plan import FitPlan
from unitless.fitting.residuals import Trial, TrialSums
from unitless.fitting.scan import ByClass, RowStats, SufficientStats, total
from unitless.fitting.solving import choose_rows, solve
from unitless.model.evaluation import score_of
from unitless.model.linear import LinearModel
from unitless.model.regression import HeldOut
from unitless.notices import Notice
from unitless.summaries.cross_products import Level
from unitless.summaries.merging import combine
from unitless.summaries.moments import Moments, Stats
from unitless.summaries.row_sample import RowSample
from unitless.tables.source import Source


class FoldError(NamedTuple):
    rmse: float
    target: Moments  # of the rows that were held out, in raw units

    @classmethod
    def of_pass(cls, sums: TrialSums, unit: float) -> "FoldError":
        squares = sums.unpredicted + sum(each.tested_squares for each in sums.linears)
        return cls(sqrt(squares / sums.target.weight[0]) / unit, sums.target)


class FoldFit(NamedTuple):
    plan: FitPlan
    trial: Trial
    error: FoldError | None  # None where only the rows can tell
    needs_precision: bool
    sample: RowSample | None  # of all the rows, with their groups under this plan

    def smeared(self, sums: TrialSums) -> "FoldFit":
        """With the smearing factors that a pass over its training rows found."""
        linears = [
            (replace(linear, log_smearing=log(own.factor)), groups)
            for (linear, groups), own in zip(self.trial.linears, sums.linears, strict=True)
        ]
        return self._replace(trial=self.trial._replace(linears=linears))


def splits(plan: FitPlan, stats: SufficientStats) -> Iterator[tuple[ByClass, ByClass]]:
    """The training and the test rows of each split that has both.

    Taking the test rows from the whole instead would leave nothing beside an outlier among them.
    """
    assert plan.folds
    blocks = [stats.blocks.get(block, {}) for block in range(plan.folds.blocks)]
    after: list[ByClass] = [{}]  # the blocks that follow each, from the last block back
    for later in blocks[:0:-1]:
        after.append({} if plan.folds.forward else combine(later, after[-1]))
    before: ByClass = {}
    for block, test in enumerate(blocks[: plan.folds.tests.stop]):
        train = combine(before, after.pop())
        if train and test and block in plan.folds.tests:
            yield train, test
        before = combine(before, test) if block + 1 < plan.folds.tests.stop else {}


def fit_folds(
    source: Source, plan: FitPlan, stats: SufficientStats, alpha: float
) -> Iterator[FoldFit]:
    """Where there are normal equations, a descent's folds are taken at their optimum."""

    def fit(train: ByClass, test: ByClass) -> FoldFit:
        choice = choose_rows(plan, stats, train, total(train.values()))
        solved = [
            solve(each, alpha, source, stats.rows, by_descent=False) for each in choice if each
        ]
        linears = [each.linear(has_fallback=each is not solved[-1]) for each in solved]
        trained_on = [each.columns.rows.groups for each in solved]
        tested = frozenset().union(*(rows.groups for rows in test.values()))
        trial = Trial(list(zip(linears, trained_on, strict=True)), tested)
        error = _from_cross_products(plan, linears, list(test.values()))
        needs_precision = any(each.needs_precision for each in solved)
        return FoldFit(plan, trial, error, needs_precision, stats.sample)

    # A loop's variables would keep one fold's matrices while the next fold's are made.
    return starmap(fit, splits(plan, stats))


def held_out(plan: FitPlan, errors: Sequence[FoldError]) -> HeldOut:
    assert plan.folds
    pooled = _pooled(errors)
    score = score_of(pooled.rmse, pooled.target.columns()[0], plan.options.fit_intercept)
    return HeldOut(score.rmse, score.r2, len(errors), plan.folds.scheme, plan.folds.column)


def why_not_held_out(
    plan: FitPlan, folds: Sequence[FoldFit], score: HeldOut | None
) -> list[Notice]:
    """Nothing is said of a table too small to have two random folds."""
    if score or not (plan.folds and plan.options.cv):
        return []
    if folds:
        fact = "There is no held-out error: with these gaps or levels it needs the earlier rows."
        return [Notice("not_held_out", fact, "Use fit() on all the rows.")]
    fact = "There is no held-out error: no fold has usable rows both to fit on and to test."
    notice = Notice("not_held_out", fact, "Check how the rows are split, or use {--cv 0}.")
    return [] if plan.folds.scheme == "random" else [notice]


def absolute_errors(
    folds: Sequence[FoldFit], target: Stats
) -> list[tuple[AbsoluteErrors, RowSample | None]]:
    """For each run of folds that share a plan."""
    runs = (list(run) for _, run in groupby(folds, lambda fold: id(fold.plan)))
    return [
        (AbsoluteErrors(run[0].plan, [fold.trial for fold in run], target), run[0].sample)
        for run in runs
    ]


def with_absolute_error(
    score: HeldOut, folds: Sequence[FoldFit], target: Stats, exact: AbsoluteSums | None
) -> HeldOut:
    """From the `exact` sums of a pass, or else from the sample. Later batches have neither."""
    runs, sums, is_exact = absolute_errors(folds, target), exact, True
    for errors, sample in () if exact else runs:
        if not sample:
            return score
        sums = combine(sums, errors.of_rows(*sample.table(folds[0].plan.schema)))
        is_exact &= sample.is_whole
    assert sums
    return replace(score, mae=runs[0][0].mean(sums), mae_sample=None if is_exact else sums.rows)


def _pooled(errors: Sequence[FoldError]) -> FoldError:
    target = reduce(Moments.merge, (each.target for each in errors))
    parts = [each.rmse * sqrt(each.target.weight[0] / target.weight[0]) for each in errors]
    return FoldError(float(np.hypot.reduce(parts, initial=0.0)), target)


def _from_cross_products(
    plan: FitPlan, linears: list[LinearModel], tests: list[RowStats]
) -> FoldError | None:
    """Possible if the target has no warp, and one linear model predicts all of each class."""
    errors = []
    for rows in tests:
        linear = _sole_predictor(linears, rows)
        if plan.targets.warped or rows.gram is None or linear is None or linear.absorbed:
            return None
        target = Moments.of_stats(*rows.gram.columns(rows.gram.width - 1))
        errors.append(FoldError(rmse_on(linear, rows.gram, plan.design), target))
    return _pooled(errors) if errors[1:] else errors[0]


def _sole_predictor(linears: list[LinearModel], rows: RowStats) -> LinearModel | None:
    for linear in linears:
        needed = {each.column for each in linear.design.inputs} if rows.gaps else set()
        if not linear.fills_gaps and needed & rows.gaps.keys():
            if rows.gaps.keys() <= needed:  # then every one of these rows has a gap that matters
                continue
            return None
        if linear.averages_unseen or not rows.levels:
            return linear
        keys = [Level(name, cell) for name, cells in rows.levels.items() for cell in cells]
        slots = linear.design.slots_of(keys)
        return linear if (linear.design.column_of_slot[slots[slots >= 0]] >= 0).all() else None
    return None
