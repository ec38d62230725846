"""The one pass of a diagnosis: a regression's main pass, and each column's distribution."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from unitless.diagnosis.column_report import ColumnReport, Shape
from unitless.diagnosis.findings import Diagnosis
from unitless.diagnosis.recommendation import Reason, recommend
from unitless.diagnosis.structure import Structure, find_structure
from unitless.fitting import scan
from unitless.fitting.absorbing import choose_absorbed
from unitless.fitting.columns import empty_table
from unitless.fitting.plan import FitPlan
from unitless.fitting.scan import SufficientStats
from unitless.kernels.compiler import Integers
from unitless.model.classes import find_classes, numbered_classes
from unitless.notices import Interface, counted
from unitless.scaling.by_rank import from_sorted_columns
from unitless.screening.evidence import Evidence
from unitless.screening.identifiers import find_identifiers
from unitless.screening.leaks import LEAK_ROWS, find_leaks, sample_size
from unitless.screening.missing_codes import Code, find_codes
from unitless.summaries.merging import combine
from unitless.summaries.skews import Skews
from unitless.tables.inputs import as_source, one_target
from unitless.tables.schema import NUMBERS, Schema, matrix_schema
from unitless.tables.source import Source
from unitless.tables.table import Table

_QUANTILE_ROWS = 2**17  # sampled from a table that isn't in memory


def diagnose(X: Any, y: Any = None) -> Diagnosis:
    """What would keep a table from training well, and what to do about it.

    >>> import unitless as ul
    >>> X, y = ul.datasets.house_prices()
    >>> diagnosis = ul.diagnose(X, y)
    >>> print(diagnosis)
    What to do:
    1. Scale the columns before gradient descent...
    >>> diagnosis.recommended
    {'x1': 'zscore', 'x2': 'zscore'}
    >>> round(diagnosis.conditioning["zscore"].condition_number)
    1
    """
    return diagnose_source(one_target(as_source(X, y, labels=True)))


def diagnose_source(source: Source, interface: Interface = "python") -> Diagnosis:
    has_labels = any(each.kind == "text" for each in source.schema.targets)
    if has_labels:  # numbered, so that a column that gives the class away is found
        source = numbered_classes(source, find_classes(source))
    schema, ids = source.schema, find_identifiers(source, ())
    plan = FitPlan.for_every_column(schema)
    described, stats = _scan(source.numbered(), plan)
    if stats.too_wide:  # the levels of its text are thousands
        plan = replace(plan, products=False)
        described, stats = _scan(source.numbered(), plan)
    if not stats.rows:
        raise empty_table(schema)
    structure, measured = find_structure(plan, stats), plan.measured
    if stats.crowded and (absorbed := choose_absorbed(source, plan, stats.crowded).absorbed):
        structure = replace(
            structure, identifiers=structure.identifiers - {absorbed}, absorbed=absorbed
        )
    sample, ends = described.evidence.sample, described.evidence.ends.columns()
    codes = find_codes([schema[position] for position in measured], ends)
    if isinstance(source, Table):
        shapes = from_sorted_columns(source, measured, Shape.of)
    else:
        width, rows = sample.columns.shape
        drawn = Table(matrix_schema(width, "float64"), rows, sample.columns.T)
        shapes = from_sorted_columns(drawn, range(width), Shape.of)
    reports = _numbers(plan, described, ends, shapes, codes, ids)
    for term, missing in zip(
        plan.design.sparse_terms, described.missing_text.tolist(), strict=True
    ):
        reports[schema.positions[term.name]] = _text(term.name, missing, stats.rows, structure)
    if has_labels:
        name, _, missing, *_ = own = reports[len(schema.names)]
        reason = own.reason if own.reason in (Reason.CONSTANT, Reason.EMPTY) else "class labels"
        reports[len(schema.names)] = ColumnReport(name, "text", missing, None, reason)
    leaks = []
    if schema.targets:
        few = sample.thinned(sample_size(len(measured), LEAK_ROWS)).columns
        leaks = find_leaks(
            [schema[j].name for j in measured], lambda most: few[:, :most], codes, structure.formula
        )
    return Diagnosis(
        schema,
        stats.rows,
        [
            reports.get(j) or ColumnReport(name, "other", 0, None, "not numbers, dates or text")
            for j, name in enumerate(schema.names)
        ],
        reports.get(len(schema.names)),
        codes,
        leaks,
        structure,
        sampled=not isinstance(source, Table) and len(sample.lots) < stats.rows,
        interface=interface,
    )


class _Distributions(NamedTuple):
    evidence: Evidence
    skews: Skews
    missing_text: Integers


def _scan(source: Source, plan: FitPlan) -> tuple[_Distributions, SufficientStats]:
    sampled_rows = LEAK_ROWS if isinstance(source, Table) else _QUANTILE_ROWS
    texts = [plan.schema.positions[term.name] for term in plan.design.sparse_terms]

    def summarise(chunk: Table) -> tuple[_Distributions, SufficientStats]:
        evidence = Evidence.of(chunk, plan.measured, sampled_rows)
        if infinite := {plan.measured[int(j)] for j in evidence.ends.infinite.nonzero()[0]}:
            chunk = _without_infinity(chunk, infinite)
        missing = np.array([np.count_nonzero(chunk.missing(j)) for j in texts], np.int64)
        skews = Skews.of(chunk.numbers(plan.measured))
        return _Distributions(evidence, skews, missing), scan.summarise(plan, chunk)

    return source.map_reduce(
        summarise, lambda a, b: (combine(a[0], b[0]), scan.merge(plan, a[1], b[1]))
    )


def _without_infinity(chunk: Table, positions: set[int]) -> Table:
    """A fit would refuse it, but a diagnosis counts it and carries on."""

    def finite(position: int) -> Any:
        if chunk.schema[position].kind == "other":
            return None
        cells: Any = chunk.column(position)
        return np.where(np.isinf(cells), np.nan, cells) if position in positions else cells

    schema: Schema = chunk.schema
    cleaned = chunk.with_columns(schema, [finite(j) for j in range(len(schema.names))])
    return replace(cleaned, targets=tuple(map(finite, schema.target_positions)))


def _numbers(
    plan: FitPlan,
    described: _Distributions,
    ends: list[dict[float, int]],
    shapes: list[Shape],
    codes: list[Code],
    ids: list[str],
) -> dict[int, ColumnReport]:
    reports, tallies, schema = {}, described.evidence.ends, plan.schema
    for j, (position, stats) in enumerate(
        zip(plan.measured, described.skews.moments.columns(), strict=True)
    ):
        name, kind = schema[position]
        report = ColumnReport(
            name,
            "number" if kind in NUMBERS else kind,
            int(tallies.missing[j]),
            None,
            "",
            infinite=int(tallies.infinite[j]),
            codes=tuple(code.value for code in codes if name in code.cells),
        )
        if stats.weight:
            report = report._replace(
                low=stats.low,
                median=shapes[j].quantiles[2],
                high=stats.high,
                mean=stats.mean,
                spread=stats.spread,
                skew=np.nan if stats.constant else float(described.skews.skews[j]),
                outliers=shapes[j].outliers(stats.weight, ends[j]),
            )
        method, reason = recommend(report, kind, stats, shapes[j], ends[j], name in ids)
        reports[position] = report._replace(method=method, reason=reason)
    return reports


def _text(name: str, missing: int, rows: int, structure: Structure) -> ColumnReport:
    levels = structure.levels.get(name, 0)
    reason = f"a model takes its {counted(levels, 'level')} as indicators"
    if name == structure.absorbed:
        reason = "a model absorbs its many levels"
    elif name in structure.identifiers:
        reason = Reason.FREE_TEXT
    elif missing == rows:
        reason = Reason.EMPTY
    elif levels == 1 and not missing:
        reason = Reason.CONSTANT
    return ColumnReport(name, "text", missing, None, reason)
