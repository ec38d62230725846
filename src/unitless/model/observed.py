"""What was observed of the rows that a model predicted, and the notices that it calls for."""

from typing import NamedTuple

from unitless.kernels.linear import MISSING
from unitless.model.guard import OddCells, RangeGuard, Ranges
from unitless.model.regression import Model
from unitless.model.unseen import UnseenLevels
from unitless.notices import Notice
from unitless.options.fitting import RegressorOptions


class Observed(NamedTuple):
    """`combine` merges it, so that a file in many batches gets each notice once."""

    ranges: Ranges
    unseen: dict[str, UnseenLevels]
    broken: dict[str, OddCells]  # by the name of the relation

    @property
    def is_ordinary(self) -> bool:
        return self.ranges.ordinary and not (self.unseen or self.broken)


def notices_of(observed: Observed, model: Model, guard: RangeGuard) -> list[Notice]:
    notices = guard.notices(observed.ranges)
    counts = zip(guard.columns, observed.ranges.seen[MISSING].tolist(), strict=True)
    if gaps := {column.name: int(count) for column, count in counts if count}:
        fact = "Filled {cells:missing value} in {columns} with the training mean."
        remedy = "Give them for a closer prediction."
        if model.options.missing == "drop":
            fact = "Found {cells:missing value} in {columns}; those rows have no prediction."
            remedy = "Fill them in first."
        notices.append(Notice("missing_input", fact, remedy, gaps, cells=sum(gaps.values())))
    notices += [unseen_notice(*each, model.options) for each in observed.unseen.items()]
    for relation in model.relations:
        if rows := observed.broken.get(relation.name):
            notices.append(
                Notice(
                    "broken_relation",
                    "In training {column!r} followed from {partners}, so it was left out. It "
                    "doesn't in {rows:row}, first in {place}, where the model can't "
                    "know its effect.",
                    "Check those rows, or train on some like them.",
                    [relation.name, *relation.partners],
                    partners=relation.partners or ["the intercept"],
                    rows=rows.total,
                    place=rows.place(),
                )
            )
    return notices


def unseen_notice(column: str, unseen: UnseenLevels, options: RegressorOptions) -> Notice:
    policy = options.unseen
    if policy == "average" and options.missing == "drop" and unseen.levels == (None,):
        policy = "missing"
    outcome = {
        "average": ", so the average effect of the known levels is used for {rows:row}.",
        "missing": ", so there is no prediction for {rows:row}.",
        "error": ", and {--unseen error}.",
    }[policy]
    return Notice(
        "unseen_level",
        "Column {column!r} has {levels}, not seen in training" + outcome,
        "Check the spelling, or train on such rows.",
        [column],
        levels=["(missing)" if level is None else level for level in unseen.levels],
        rows=unseen.rows,
    )
