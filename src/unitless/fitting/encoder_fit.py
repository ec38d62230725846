"""Fitting an encoder: a model's terms, and one pass for their moments and their levels' counts."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import msgspec

from unitless.design.matrix import DesignReader
from unitless.design.spec import DesignSpec
from unitless.design.terms import AnyTerm, Factor
from unitless.errors import DataError, OptionError
from unitless.fitting.columns import empty_table, require_distinguishable, with_names
from unitless.fitting.idle import FEW_LEVELS
from unitless.fitting.learning import learn_terms
from unitless.fitting.levels import doubtful_levels, ordered_levels
from unitless.fitting.plan import FitPlan, formula_of
from unitless.model.conforming import conformed, input_positions
from unitless.model.encoded import all_numbers
from unitless.model.encoding import MOST_WRITTEN, Encoding, NumberScale
from unitless.model.inputs import Extent, Inputs
from unitless.model.regression import LeftOut
from unitless.notices import Notice
from unitless.options.encoding import EncoderOptions
from unitless.options.fitting import RegressorOptions
from unitless.scaling.warping import Warping
from unitless.screening.evidence import Evidence, alarms, gather
from unitless.summaries.level_counts import MOST_COUNTED, LevelCounts
from unitless.summaries.merging import combine
from unitless.summaries.moments import Moments, Stats
from unitless.tables.cells import Label
from unitless.tables.source import Source
from unitless.tables.table import Table

RARE_ROWS, RARE_SHARE = 10, 0.01  # a level is rare if it has less than both
MOST_INDICATORS = 200  # for one factor
_REMEDIES = {
    "id": "To use it, name it in {--method}.",
    "identifier": "To use it, name it in {--categorical}, or group its values.",
}


class TermStats(NamedTuple):
    rows: int
    raw: Moments  # of the numeric inputs
    numbers: Moments  # of the terms' numbers
    levels: dict[str, LevelCounts]  # by factor


class EncoderFit(NamedTuple):
    encoding: Encoding
    notices: list[Notice]
    plan: FitPlan  # these two are all that a later batch needs of this one
    stats: TermStats


def model_options(options: EncoderOptions) -> RegressorOptions:
    """Those of a model that has the same terms."""
    return RegressorOptions(
        options.method, categorical=options.categorical, formula=options.formula, missing="mean"
    )


def fit_encoder(
    source: Source, options: EncoderOptions, earlier: EncoderFit | None = None
) -> EncoderFit:
    plan = earlier.plan if earlier else _plan(source, options)
    inputs, measured = Inputs.of(plan.schema), [] if earlier else plan.measured
    evidence_of = gather(source, measured)

    def summarise(chunk: Table) -> tuple[TermStats, Evidence | None]:
        return _summarise(chunk, inputs, plan.design), evidence_of(chunk)

    stats, evidence = source.map_reduce(summarise, combine)
    stats = combine(earlier.stats, stats) if earlier else stats
    if not stats.rows:
        raise empty_table(source.schema)
    raw = stats.raw.columns()[: len(measured)]
    require_distinguishable(source, measured, raw)
    encoding = _assemble(plan, options, stats)
    notices = [*_notices(encoding), *doubtful_levels(plan, encoding.design)]
    return EncoderFit(encoding, notices + alarms(source, measured, raw, evidence), plan, stats)


def _plan(source: Source, options: EncoderOptions) -> FitPlan:
    options = replace(options, method=with_names(options.method, source.schema, "method"))
    formula = formula_of(as_model := model_options(options))
    if formula and (formula.target or formula.absorbed or "offset" in formula.functions):
        fact = "An encoder's {--formula!s} has no target, offset or absorbed factor."
        raise OptionError(Notice("bad_option", fact, "Give only terms, as in '~ area + town'."))
    return learn_terms(source, FitPlan.of(source, as_model))


def _summarise(chunk: Table, inputs: Inputs, spec: DesignSpec) -> TermStats:
    chunk = conformed(chunk, inputs, spec.inputs)
    positions = input_positions(chunk, inputs, spec.inputs, "Encoder")
    numeric = [positions[each.column] for each in spec.numeric_inputs]
    raw = Warping(numeric, ["none"] * len(numeric), [None] * len(numeric)).measure(chunk)
    design = DesignReader(spec, positions)(chunk)
    block = all_numbers(design)
    levels = {
        factor.name: LevelCounts.of(labels)
        for term, every, _ in design.sparse
        for factor, labels in zip(term.factors, every, strict=True)
    }
    is_plain = spec.is_plain and block is design.dense
    return TermStats(chunk.rows, raw, raw if is_plain else Moments.of(block), levels)


def _assemble(plan: FitPlan, options: EncoderOptions, stats: TermStats) -> Encoding:
    spec, rows = plan.design, stats.rows
    factors = {factor.name: factor for term in spec.terms for factor in term.factors}
    raw = dict(zip((x.column for x in spec.numeric_inputs), stats.raw.columns(), strict=True))
    useless = [LeftOut(name, "empty", "it is empty") for name, own in raw.items() if not own.weight]
    useless += filter(None, (_without_use(plan, factor, stats) for factor in factors.values()))
    left_out, idle = (*plan.identifiers, *useless), {each.name for each in useless}

    def is_used(term: AnyTerm) -> bool:
        return idle.isdisjoint([*(x.column for x in term.inputs), *(f.name for f in term.factors)])

    fitted = {
        name: _with_counts(factor, stats.levels[name].counts, rows)
        for name, factor in factors.items()
        if is_used(factor)
    }
    terms = [
        term.with_factors([fitted[each.name] for each in term.factors])
        for term in filter(is_used, spec.terms)
    ]
    if not terms:
        fact = "There is nothing to encode but {columns}, which is empty or only tells rows apart."
        remedy = "To encode an id anyway, name it in {--categorical}."
        raise DataError(Notice("only_ids", fact, remedy, [each.name for each in left_out]))
    numbers = [
        (t, name) for t in (*spec.dense_terms, *spec.sparse_terms) for name in t.number_names
    ]
    common = {name: _common(each, stats.levels[name].counts, rows) for name, each in fitted.items()}
    encoding = Encoding(
        replace(options, method=plan.options.scaling, categorical=plan.options.categorical),
        Inputs.of(plan.schema),
        DesignSpec(tuple(terms)),
        {name: kept for name, kept in common.items() if len(kept) < len(fitted[name].levels) - 1},
        tuple(
            _scale(term, name, own)
            for (term, name), own in zip(numbers, stats.numbers.columns(), strict=True)
            if is_used(term)
        ),
        rows,
        {name: Extent.of(own) for name, own in raw.items() if own.weight},
        {name: rows - int(own.weight) for name, own in raw.items() if 0 < own.weight < rows},
        left_out,
    )
    if not encoding.fits_in_memory:
        fact = "The matrix would have over {most:,} columns, or an interaction has too many levels."
        remedy = "Encode fewer columns, or fewer interactions of levels."
        raise OptionError(Notice("too_wide", fact, remedy, most=MOST_WRITTEN))
    return encoding


def _without_use(plan: FitPlan, factor: Factor, stats: TermStats) -> LeftOut | None:
    counts, crowded = stats.levels[factor.name]
    levels = len(counts) - (None in counts)
    if not (levels or crowded):
        return LeftOut(factor.name, "empty", "it is empty")
    if crowded:
        reason = f"it has over {MOST_COUNTED:,} different values, so it identifies rows"
    elif levels > max(FEW_LEVELS, stats.rows / 2) and not plan.is_wanted(factor):
        reason = f"it has {levels:,} different texts in {stats.rows:,} rows, so it identifies them"
    else:
        return None
    return LeftOut(factor.name, "identifier", reason)


def _with_counts(factor: Factor, counts: Mapping[Label, int], rows: int) -> Factor:
    levels = ordered_levels(factor, counts)
    shares = tuple(counts[level] / rows for level in levels)
    return msgspec.structs.replace(factor, levels=levels, shares=shares)


def _common(factor: Factor, counts: Mapping[Label, int], rows: int) -> tuple[Label, ...]:
    """The levels that get a column, missing cells among them. Levels with as many rows as each
    other are all kept or all pooled, so that their names don't decide."""
    ranked = sorted((n for level, n in counts.items() if level is not None), reverse=True)
    too_few = ranked[MOST_INDICATORS] if len(ranked) > MOST_INDICATORS else 0
    least = max(min(RARE_ROWS, RARE_SHARE * rows), too_few + 1)
    return tuple(level for level in factor.levels if level is None or counts[level] >= least)


def _scale(term: AnyTerm, name: str, stats: Stats) -> NumberScale:
    if term.in_place and term.in_place.kind == "boolean":  # an indicator already
        return NumberScale(0.0, 1.0, stats.mean)
    if stats.size == float("inf"):
        raise DataError(f"The term {name} overflows. Bring its columns closer to 1 first.")
    scale = term.scale(name, stats, True)
    return NumberScale(scale.center, scale.scale, stats.mean)


def _notices(encoding: Encoding) -> list[Notice]:
    notices = [
        Notice(
            "left_out",
            "Left out {column!r}: {reason}.",
            _REMEDIES.get(each.cause, ""),
            [each.name],
            reason=each.reason,
        )
        for each in encoding.left_out
    ]
    extents, numeric = encoding.extents, (each.column for each in encoding.design.numeric_inputs)
    flat = [name for name in numeric if not extents[name].spread]
    flat += [name for name, kept in encoding.kept.items() if not kept]
    if flat:
        fact = "Encoded {columns}, which has no two values or common levels to tell rows apart by."
        notices.append(Notice("no_spread", fact, "Drop it, or check the data.", flat))
    return notices
