"""Fitting a linear regression, step by step."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from unitless.caching import cached_property
from unitless.errors import DataError
from unitless.fitting import scan
from unitless.fitting.absorbing import with_absorbed
from unitless.fitting.assembly import assemble
from unitless.fitting.columns import LEAST_WEIGHT, NO_WEIGHT, empty_table, require_distinguishable
from unitless.fitting.design_columns import DesignColumns
from unitless.fitting.exact_formula import exact_formula
from unitless.fitting.folds import Folds, given_folds, make_folds
from unitless.fitting.idle import idle_inputs
from unitless.fitting.interactions import too_many_columns
from unitless.fitting.learning import learn_terms
from unitless.fitting.levels import doubtful_levels, require_references
from unitless.fitting.long_chunks import expected_levels, reduce_products
from unitless.fitting.penalties import cross_validated_alpha
from unitless.fitting.plan import FitPlan
from unitless.fitting.scan import SufficientStats, total
from unitless.fitting.second_pass import Fits, for_predicting, may_be_swayed, second_pass
from unitless.fitting.solving import choose_rows, drop_incomplete, solve
from unitless.fitting.validation import fit_folds, splits, why_not_held_out
from unitless.model.notes import fit_notices
from unitless.model.regression import AnyModel, Model
from unitless.notices import Notice
from unitless.options.fitting import RegressorOptions
from unitless.screening.evidence import Evidence, alarms, gather
from unitless.solvers.exact import Elimination
from unitless.summaries.merging import combine
from unitless.summaries.moments import Stats
from unitless.tables.source import Source
from unitless.tables.stream import Stream
from unitless.tables.table import Table

_MOST_KEPT_CELLS = 2**20  # of a table that is copied, to look for its influential rows later


class Scanned(NamedTuple):
    """What the main pass found, and the plan that it followed."""

    plan: FitPlan
    stats: SufficientStats
    evidence: Evidence | None

    def without_dropped_rows(self) -> "Scanned":
        return self._replace(stats=drop_incomplete(self.plan, self.stats))


@dataclass(frozen=True)
class RegressionFit:
    """The `draft` predicts. What it lacks of the whole model, `complete` works out."""

    draft: AnyModel | None  # None while no batch has had a usable row
    notices: list[Notice]
    scanned: Scanned  # all that a later batch needs of this one
    complete: Callable[[], Model] | None = None  # None if the draft lacks nothing

    @cached_property
    def model(self) -> AnyModel | None:
        return self.complete() if self.complete else self.draft


def fit_regression(
    source: Source, options: RegressorOptions, splits: Any = None, wanted: Collection[str] = ()
) -> RegressionFit:
    """`splits` are (train, test) positions, in place of the folds that the options ask for."""
    if options.solver == "gd":
        source.tables()  # a source that can't give its rows in order refuses here, before any pass
    plan = FitPlan.of(source, options, wanted)
    source, schemes, scanned = first_pass(source, plan, splits)
    scanned = scanned.without_dropped_rows()
    require_rows(scanned)
    fits = solve_all(source, scanned, schemes[1:])
    if fits.need_precision:  # float64 sums turned out too coarse for this table
        scanned = scan_rows(source, replace(scanned.plan, precise=True)).without_dropped_rows()
        fits = solve_all(source, scanned, schemes[1:])
    if fits.main.within and (anchors := fits.main.within.anchors(fits.main.used)):
        scanned = scan_rows(source, replace(scanned.plan, anchors=anchors)).without_dropped_rows()
        fits = solve_all(source, scanned, schemes[1:])
    return finish(source, scanned, fits)


def first_pass(source: Source, plan: FitPlan, splits: Any) -> tuple[Source, list[Folds], Scanned]:
    """Settle the folds and any absorbed factor, and scan the rows by the first set of folds."""
    source, schemes = choose_folds(source, plan, splits)
    if schemes:
        plan = replace(plan, folds=schemes[0], rows=source.rows if isinstance(source, Table) else 0)
    scanned = main_pass(source, with_absorbed(source, plan))
    crowded = scanned.stats.crowded
    if crowded and not plan.formula and (again := with_absorbed(source, plan, crowded)) is not plan:
        scanned = main_pass(source, again)
    require_references(plan, scanned.stats)
    return source, schemes, scanned


def choose_folds(source: Source, plan: FitPlan, splits: Any) -> tuple[Source, list[Folds]]:
    if splits is not None:
        assert isinstance(source, Table)
        return source, given_folds(splits, source.rows)
    if not (plan.options.cv or plan.options.alpha == "cv"):
        return source, []
    source = source.numbered()
    dates = [each.column for each in plan.design.numeric_inputs if each.kind == "date"]
    return source, [make_folds(source, plan.options, dates)]


def main_pass(source: Source, plan: FitPlan) -> Scanned:
    """Scan the rows; and again if the table is wider than was planned for, or if the gaps of a
    column that turns out to be left out made rows look incomplete."""
    scanned = scan_rows(source, learn_terms(source, plan))
    if scanned.stats.too_wide:
        if plan.options.solver == "exact" or plan.design.has_slopes:
            raise too_wide(plan)
        plan = replace(plan, products=False)
        scanned = scan_rows(source, learn_terms(source, plan))
    while idle := _costing_rows(plan, scanned.stats):
        plan = replace(plan, idle=plan.idle | idle)
        scanned = scan_rows(source, learn_terms(source, plan))
    return scanned


def _costing_rows(plan: FitPlan, stats: SufficientStats) -> set[str]:
    """The newly idle inputs, if their gaps have put complete rows among incomplete ones."""
    if not (idle := idle_inputs(plan, stats, stats.usable).keys() - plan.idle):
        return idle
    gapped = [rows.gaps.keys() for rows in (*stats.by_class.values(), stats.dropped) if rows]
    is_mixed = any(gaps & idle and (gaps - idle - plan.idle or stats.dropped) for gaps in gapped)
    return idle if is_mixed else set()


def scan_rows(source: Source, plan: FitPlan) -> Scanned:
    evidence: Callable[[Table], Evidence | None] = gather(source, plan.measured)
    is_local = isinstance(source, Table | Stream)  # a cluster may run a merge twice
    return Scanned(
        plan,
        *reduce_products(
            source,
            lambda chunk: (scan.summarise(plan, chunk), evidence(chunk)),
            lambda a, b: (scan.merge(plan, a[0], b[0], consume=is_local), combine(a[1], b[1])),
            expected_levels(source, plan),
        ),
    )


def solve_all(
    source: Source,
    scanned: Scanned,
    more_folds: Sequence[Folds] = (),
    eliminated: Elimination | None = None,
) -> Fits:
    """The coefficients, any fallback for rows with gaps, and the same for each fold. The main
    equations may have been `eliminated` already, beside other targets."""
    plan, stats, options = scanned.plan, scanned.stats, scanned.plan.options
    assert stats.usable
    choice = choose_rows(plan, stats, stats.by_class, stats.usable)

    def by_scheme() -> Iterator[Scanned]:
        yield from [scanned] if plan.folds else []
        yield from (scan_rows(source, replace(plan, folds=folds)) for folds in more_folds)

    alpha = options.alpha
    if alpha == "cv":
        classes = {
            key
            for key, rows in stats.by_class.items()
            if rows.groups & choice.estimating.rows.groups
        }
        parts = (
            [[rows for key, rows in side.items() if key in classes] for side in split]
            for each in by_scheme()
            for split in splits(each.plan, each.stats)
        )
        sides = ((total(train), total(test)) for train, test in parts if train and test)
        alpha = cross_validated_alpha(choice.estimating, sides)
    main = solve(
        choice.estimating,
        alpha,
        source,
        stats.rows,
        by_descent=options.solver == "gd",
        eliminated=eliminated,
    )
    fallback = (
        solve(choice.fallback, alpha, source, stats.rows, by_descent=False)
        if choice.fallback
        else None
    )
    schemes = by_scheme() if options.cv else ()
    folds = [fit for each in schemes for fit in fit_folds(source, each.plan, each.stats, alpha)]
    return Fits(main, fallback, folds, alpha)


def finish(
    source: Source,
    scanned: Scanned,
    fits: Fits,
    *,
    has_all_rows: bool = True,
    may_wait: bool = True,
) -> RegressionFit:
    """Read the rows again if anything needs them, make the model, and say what was set aside.

    What only a summary or an interval needs can wait for its first use, unless that would mean
    keeping the rows of more than a small table.
    """
    stats, raw = scanned.stats, raw_columns(source, scanned, fits.solved[-1].columns)
    reads_rows = has_all_rows and may_be_swayed(stats, fits.main)
    early = for_predicting(fits) if may_wait and (_is_small(source) or not reads_rows) else None
    measured = early or second_pass(source if has_all_rows else None, stats, fits, raw)
    model = assemble(stats, fits, measured, raw)
    notices = [*measured.notices, *why_not_held_out(scanned.plan, fits.folds, measured.held_out)]
    fit = concluded(source, scanned, fits, model, raw, notices)
    if not early:
        return fit
    rows = source.copy() if reads_rows and isinstance(source, Table) else None
    return RegressionFit(
        model, fit.notices, fit.scanned, partial(_completed, rows, stats, fits, raw)
    )


def _is_small(source: Source) -> bool:
    width = len(source.schema.names) + 1
    return isinstance(source, Table) and source.rows * width <= _MOST_KEPT_CELLS


def _completed(rows: Table | None, stats: SufficientStats, fits: Fits, raw: list[Stats]) -> Model:
    return assemble(stats, fits, second_pass(rows, stats, fits, raw), raw)


def raw_columns(source: Source, scanned: Scanned, columns: DesignColumns) -> list[Stats]:
    """The moments of the plan's measured columns. `columns` are those of all the usable rows."""
    raw = scanned.stats.raw.columns() if scanned.stats.raw else columns.dense
    require_distinguishable(source, scanned.plan.measured, raw)
    return raw


def concluded(
    source: Source,
    scanned: Scanned,
    fits: Fits,
    model: Model,
    raw: list[Stats],
    more: Sequence[Notice] = (),
) -> RegressionFit:
    plan, stats, evidence = scanned
    formula = partial(exact_formula, plan, fits.main)
    notices = [
        *(each for each in fit_notices(model) if each.code != "shortfall" or plan.options.tol > 0),
        *doubtful_levels(plan, (fits.fallback or fits.main).columns.design),
        *more,
        *alarms(source, plan.measured, raw, evidence, formula),
    ]
    if stats.sample:  # these statistics go into a pickle, which must not hold rows
        scanned = scanned._replace(stats=replace(stats, sample=None))
    return RegressionFit(model, notices, scanned)


def has_rows(stats: SufficientStats) -> bool:
    return bool(stats.usable and stats.usable.weight >= LEAST_WEIGHT)


def require_rows(scanned: Scanned) -> None:
    stats, schema = scanned.stats, scanned.plan.schema
    if has_rows(stats):
        return
    if stats.dropped and not stats.usable:
        worst = sorted(stats.dropped.gaps.items(), key=lambda gaps: -gaps[1][0])[:3]
        fact = "No row is complete, and {--missing drop}."
        remedy = "Most gaps are in {columns}: drop those columns, or use {--missing auto}."
        raise DataError(Notice("no_complete_row", fact, remedy, dict(worst)))
    if stats.without_target and not stats.usable:
        target = schema.targets[0].name
        raise DataError(f"The target {target!r} is missing (NaN) in every row. Check the column.")
    raise DataError(NO_WEIGHT) if stats.rows else empty_table(schema)


def too_wide(plan: FitPlan) -> DataError:
    if plan.design.has_slopes:
        return too_many_columns()
    fact = "The table has more terms than the {most:,} that the exact solver takes."
    remedy = "Use {--solver gd}, whose memory is linear in the columns."
    return DataError(Notice("too_wide", fact, remedy, most=scan.MOST_TERMS))
