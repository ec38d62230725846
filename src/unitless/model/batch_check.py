"""Is a batch like the training data? One pass summarises it, and `drift` judges each column."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from unitless.design.expressions import Input
from unitless.design.namespace import ChunkNamespace
from unitless.display import Grid, Page, Part, figure
from unitless.errors import DataError
from unitless.kernels.block import Block
from unitless.model import drift
from unitless.model.baseline import Baseline
from unitless.model.conforming import conformed, suits
from unitless.model.drift import BatchNumbers, Change
from unitless.model.guard import RangeGuard
from unitless.notices import counted
from unitless.summaries.level_counts import MOST_COUNTED, LevelCounts
from unitless.summaries.merging import combine
from unitless.summaries.moments import Moments
from unitless.tables.cells import Label
from unitless.tables.source import Source
from unitless.tables.table import Table

_HOLDS = {"date": "dates", "duration": "durations", "text": "text"}


class CheckedColumn(NamedTuple):
    training: str  # a few words on its values, then and now
    batch: str
    change: Change | None


@dataclass(frozen=True, repr=False)
class BatchCheck(Page):
    """The result of `check`. It prints as a table, with the columns that have a problem first."""

    rows: int
    columns: dict[str, CheckedColumn]

    @property
    def problems(self) -> dict[str, str]:
        """The reason, for each column that is unlike training."""
        return {name: each.change.reason for name, each in self.columns.items() if each.change}

    @property
    def ok(self) -> bool:
        return not self.problems

    def to_dict(self) -> dict[str, Any]:
        columns = {
            name: {"training": then, "batch": now, "code": change.code if change else None}
            for name, (then, now, change) in self.columns.items()
        }
        return {"ok": self.ok, "rows": self.rows, "problems": self.problems, "columns": columns}

    def parts(self) -> list[Part]:
        problems, batch = self.problems, f"The batch of {counted(self.rows, 'row')}"
        verdict = f"{batch} is unlike the training data in {counted(len(problems), 'column')}."
        rows = [[name, *each[:2], problems.get(name, "")] for name, each in self.columns.items()]
        rows.sort(key=lambda row: not row[-1])
        return [
            verdict if problems else f"{batch} shows no change from the training data.",
            Grid(["column", "training", "batch", "problem" * bool(problems)], rows, range(4)),
        ]


class _BatchStats(NamedTuple):
    rows: int
    present: frozenset[str]
    mistyped: frozenset[str]
    gaps: dict[str, int]
    numbers: dict[str, BatchNumbers]
    levels: dict[str, LevelCounts]


def check_batch(baseline: Baseline, source: Source) -> BatchCheck:
    if not baseline.inputs.by_name(source.schema):  # refuses an array of another width
        baseline.inputs.find([], source.schema, "the fit")
    guard = RangeGuard(list(baseline.numbers.values()))
    batch = source.map_reduce(partial(_summarise, baseline, guard), combine)
    if not batch.rows:
        raise DataError("The batch has no rows. Give some to check.")
    changes = {each.column: _change(baseline, batch, each) for each in baseline.needed}
    moved = [
        n for n, c in changes.items() if c and c.code in ("other_unit", "out_of_range", "shift")
    ]
    stats = {
        name: each.stats for name, each in batch.numbers.items() if name not in baseline.partial
    }
    for name, other in drift.swapped_pairs(baseline.numbers, stats, moved).items():
        changes[name] = Change("swapped", f"looks swapped with {other!r}")
    columns = {
        name: CheckedColumn(_as_trained(baseline, name), _as_given(baseline, batch, name), change)
        for name, change in changes.items()
    }
    return BatchCheck(batch.rows, columns)


def _summarise(baseline: Baseline, guard: RangeGuard, chunk: Table) -> _BatchStats:
    chunk = conformed(chunk, baseline.inputs, baseline.needed, strictly=False)
    positions = baseline.inputs.present(chunk.schema)
    given = [each for each in baseline.needed if each.column in positions]
    mistyped = frozenset(x.column for x in given if not _is_typed(baseline, chunk, positions, x))
    gaps, numbers, levels = {}, {}, {}
    for each in (each for each in given if each.column not in mistyped):
        gaps[each.column] = int(np.count_nonzero(chunk.missing(positions[each.column])))
        if each.as_levels and each.column in baseline.factors:
            levels[each.column] = LevelCounts.of(ChunkNamespace(chunk, positions).labels(each))
    for j, column in enumerate(guard.columns):
        if column.name in gaps:
            numbers[column.name] = _numbers(guard, j, chunk.values(positions[column.name]))
    return _BatchStats(chunk.rows, frozenset(positions), mistyped, gaps, numbers, levels)


def _is_typed(baseline: Baseline, chunk: Table, positions: Mapping[str, int], each: Input) -> bool:
    at, schema = positions[each.column], chunk.schema
    if not suits(chunk, at, each.kind, strictly=not each.as_levels):
        return False
    tells_durations = schema.named and baseline.inputs.durations is not None
    is_alike = (schema.kinds[at] == "duration") == (each.kind == "duration")
    return is_alike or not tells_durations or bool(chunk.missing(at).all())


def _numbers(guard: RangeGuard, j: int, values: Any) -> BatchNumbers:
    moments, infinite = Moments.of(Block.of_columns([values], len(values))), 0
    extent = guard.columns[j].extent
    if extent.low <= moments.low[0] and moments.high[0] <= extent.high:
        return BatchNumbers(moments, 0, 0, 0)
    if infinite := int(np.isinf(values).sum()):
        values = values[np.isfinite(values)]
        moments = Moments.of(Block.of_columns([values], len(values)))
    outside = np.count_nonzero((values < extent.low) | (values > extent.high))
    return BatchNumbers(moments, infinite, int(outside), int(guard.beyond_limits(j, values).sum()))


def _change(baseline: Baseline, batch: _BatchStats, each: Input) -> Change | None:
    """The first of the column's problems, the plainest first."""
    name, numbers = each.column, batch.numbers.get(each.column)
    if name not in batch.present:
        return Change("absent", "is not in the table")
    if name in batch.mistyped:
        return Change("other_type", f"held {_HOLDS.get(each.kind, 'numbers')}, and doesn't now")
    if numbers and numbers.infinite:
        return Change("infinite", f"is infinite in {counted(numbers.infinite, 'row')}")
    before = baseline.gaps.get(name, 1.0)
    if change := drift.gaps_change(batch.gaps[name], batch.rows, before, baseline.rows):
        return change
    if levels := batch.levels.get(name):
        if levels.crowded:
            return Change("new_levels", f"has over {MOST_COUNTED:,} levels")
        return drift.levels_change(baseline.factors[name], levels.counts, baseline.rows)
    if not (numbers and (stats := numbers.stats).weight):
        return None
    column, known = baseline.numbers[name], baseline.partial.get(name)
    if known == "range" or column.kind == "date":  # dates move on, and a day's batch has only one
        return drift.range_change(numbers)
    if known == "moments":
        return drift.mean_change(column, stats)
    return (
        drift.stuck_change(column, stats)
        or drift.unit_change(column, numbers)
        or drift.range_change(numbers)
        or drift.mean_change(column, stats)
    )


def _as_trained(baseline: Baseline, name: str) -> str:
    values = "not recorded"
    if factor := baseline.factors.get(name):
        values = _commonest(dict(zip(factor.levels, factor.shares, strict=True)))
    elif column := baseline.numbers.get(name):
        values = _typical(baseline, name, column.extent)
    return _with_gaps(values, baseline.gaps.get(name, 0))


def _as_given(baseline: Baseline, batch: _BatchStats, name: str) -> str:
    values = ""
    if levels := batch.levels.get(name):
        values = _commonest(levels.counts)
    elif (numbers := batch.numbers.get(name)) and numbers.stats.weight:
        values = _typical(baseline, name, numbers.stats)
    return _with_gaps(values, batch.gaps.get(name, 0) / batch.rows)


def _typical(baseline: Baseline, name: str, values: Any) -> str:
    """`values` is an `Extent` or `Stats`."""
    column = baseline.numbers[name]
    if column.kind == "date" or baseline.partial.get(name) == "range":
        return column.shown(values.low, values.high)
    return f"{figure(values.mean, 4)} ± {figure(values.spread, 3)}"


def _commonest(amounts: Mapping[Label, float]) -> str:
    if not (named := sorted(level for level in amounts if level is not None)):
        return ""
    top = max(named, key=lambda level: amounts[level])
    return (
        f"{counted(len(named), 'level')}, {amounts[top] / sum(amounts.values()):.0%} {top[:20]!r}"
    )


def _with_gaps(values: str, share: float) -> str:
    return ", ".join(filter(None, [values, f"{share:.0%} missing" * (share >= 0.005)]))
