"""When a batch's column is unlike its training values.

A rule speaks only of a change that is both large enough to matter and beyond chance. Size keeps a
batch of a million rows from failing on a trifle, and chance keeps one of ten from failing on luck.
"""

from collections.abc import Mapping
from math import log, pi, sqrt
from typing import NamedTuple

import numpy as np

from unitless.design.terms import Factor
from unitless.display import figure
from unitless.kernels.compiler import Floats
from unitless.model.guard_limits import FEWEST_ROWS, TrainedColumn
from unitless.notices import listing
from unitless.summaries.moments import Moments, Stats
from unitless.tables.cells import Label

_SHIFT = 0.5  # of the mean, in training standard deviations
_MORE_GAPS, _NEW_LEVELS, _STRAYS = 0.1, 0.05, 0.01  # shares of the rows
_OTHER_MIX = 0.25  # the share of the rows that would have to change level
_SURPRISE = 10.0  # −log of the chance that is taken for none
_ERRORS = sqrt(2 * _SURPRISE)  # the same, in standard errors


class Change(NamedTuple):
    code: str
    reason: str  # a clause whose subject is the column


class BatchNumbers(NamedTuple):
    moments: Moments  # of the finite cells
    infinite: int
    outside: int  # the training range
    strays: int  # beyond the range guard's limits

    @property
    def stats(self) -> Stats:
        return self.moments.columns()[0]


def gaps_change(missing: float, rows: int, before: float, trained_rows: int) -> Change | None:
    share = missing / rows
    if share < before + _MORE_GAPS or not _exceeds_chance(share, rows, before, trained_rows):
        return None
    return Change(
        "more_gaps", f"is missing in {share:.0%} of rows, against {before:.0%} in training"
    )


def range_change(batch: BatchNumbers) -> Change | None:
    stats = batch.stats
    if batch.strays < _STRAYS * stats.weight:
        return None
    reason = f"is far out of range in {batch.strays / stats.weight:.0%} of rows"
    return Change("out_of_range", reason)


def unit_change(column: TrainedColumn, batch: BatchNumbers) -> Change | None:
    stats, extent = batch.stats, column.extent
    factor = column.batch_factor(stats, batch.outside)
    if not factor and column.has_collapsed(stats.weight, stats.low, stats.high):
        factor = stats.mean / extent.mean
    if not factor or factor < 0:
        return None
    times, size = (
        figure(float(f"{max(factor, 1 / factor):.2g}")),
        "large" if factor > 1 else "small",
    )
    return Change("other_unit", f"is about {times} times as {size}, as in another unit")


def stuck_change(column: TrainedColumn, stats: Stats) -> Change | None:
    """Training values have E(x − v)² = σ² + (μ − v)², and none is further from v than an end of the
    range. So a share of at least E(x − v)² / (that distance)² differ from v, and by Cantelli's
    inequality at least (μ − v)² / E(x − v)²."""
    extent, value = column.extent, stats.mean
    if not (stats.constant and extent.spread and stats.weight >= FEWEST_ROWS):
        return None
    distance = float(np.hypot(extent.spread, extent.mean - value))
    furthest = max(extent.high - value, value - extent.low)
    differing = max(distance / furthest, abs(extent.mean - value) / distance) ** 2
    if not _is_unlikely_run(differing, stats.weight, column.rows):
        return None
    return Change("stuck", f"is stuck at {column.shown(value, value)}")


def mean_change(column: TrainedColumn, stats: Stats) -> Change | None:
    """Cohen's d, and a z-test with the larger deviation, so that a long tail doesn't pass it."""
    extent, shift = column.extent, stats.mean - column.extent.mean
    error = max(extent.spread, stats.spread) * sqrt(1 / stats.weight + 1 / column.rows)
    least = max(_SHIFT * extent.spread or 1e-6 * abs(extent.mean), _ERRORS * error)
    if stats.weight < FEWEST_ROWS or abs(shift) <= least:
        return None
    if not extent.spread:
        return Change("shift", f"was always {figure(extent.mean)} in training")
    size, side = figure(abs(shift) / extent.spread, 2), "higher" if shift > 0 else "lower"
    return Change("shift", f"is {side} by {size} standard deviations")


def swapped_pairs(
    columns: Mapping[str, TrainedColumn], batch: Mapping[str, Stats], changed: list[str]
) -> dict[str, str]:
    """Both ways, the pairs in which each column has the mean and spread that the other had."""
    names = [name for name in batch if batch[name].weight >= FEWEST_ROWS and batch[name].spread]
    then = np.array([(columns[n].extent.mean, columns[n].extent.spread) for n in names])
    now = np.array([(batch[n].mean, batch[n].spread) for n in names])

    def unlike(a: Floats, b: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return abs(a[0] - b[0]) / b[1] + abs(np.log(a[1] / b[1])) / 2  # type: ignore[no-any-return]

    pairs: dict[str, str] = {}
    for j in (j for j, name in enumerate(names) if name in set(changed)):
        crossed = np.nan_to_num(np.maximum(unlike(now[j], then.T), unlike(now.T, then[j])), nan=9)
        k = int(crossed.argmin())
        straight = min(unlike(now[j], then[j]), unlike(now[k], then[k]))
        if k != j and crossed[k] < min(_SHIFT, straight / 2):
            pairs |= {names[j]: names[k], names[k]: names[j]}
    return pairs


def levels_change(factor: Factor, counts: Mapping[Label, int], trained_rows: int) -> Change | None:
    """Among the cells that are present: new levels, a single level, or another mix of them."""
    known = {x: p for x, p in zip(factor.levels, factor.shares, strict=True) if x is not None}
    now = {level: count for level, count in counts.items() if level is not None}
    rows, present = sum(now.values()), sum(known.values())
    if not (rows and present):
        return None
    before, trained_rows = np.array(list(known.values())) / present, round(present * trained_rows)
    new = sorted(now.keys() - known.keys(), key=lambda level: (-now[level], level))
    share = sum(now[level] for level in new) / rows
    # Good–Turing: unseen levels have about the share of those that training saw once.
    usual = float(before[before * trained_rows < 1.5].sum())
    if share >= usual + _NEW_LEVELS and _exceeds_chance(share, rows, usual, trained_rows):
        return Change("new_levels", f"has new levels in {share:.0%} of rows: {listing(new, 3)}")
    if len(now) == 1 and not new:
        (level,) = now
        if rows >= FEWEST_ROWS and _is_unlikely_run(1 - known[level] / present, rows, trained_rows):
            return Change("stuck", f"is stuck at {level!r}")
    # The total variation distance, beside its mean by chance and McDiarmid's bound on the excess.
    moved = (abs(np.array([now.get(x, 0) for x in known]) / rows - before).sum() + share) / 2
    variance = 1 / rows + 1 / max(trained_rows, 1)
    by_chance = np.sqrt(before * (1 - before).clip(0) * variance / (2 * pi)).sum()
    if moved - by_chance < max(_OTHER_MIX, sqrt(_SURPRISE / 2 * variance)):
        return None
    return Change("shift", f"has another mix of levels: {moved:.0%} of rows would have to change")


def _exceeds_chance(share: float, rows: int, before: float, trained_rows: int) -> bool:
    """The likelihood-ratio test that two samples have one share: Σ n·KL(own share ‖ pooled)."""
    pooled = (share * rows + before * trained_rows) / (rows + trained_rows)

    def divergence(p: float) -> float:
        return sum(a * log(a / b) for a, b in ((p, pooled), (1 - p, 1 - pooled)) if min(a, b) > 0)

    return rows * divergence(share) + trained_rows * divergence(before) > _SURPRISE


def _is_unlikely_run(differing: float, rows: float, trained_rows: int) -> bool:
    """For all the rows to have one value, from which this share of training's differed."""
    return _exceeds_chance(0.0, int(rows), min(differing, 1.0), trained_rows)
