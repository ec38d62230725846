"""Applying a fitted scaler to a table, or to a file's batches, and noting what looks wrong."""

from collections.abc import Sequence

import numpy as np

from unitless.errors import DataError
from unitless.kernels.block import Array
from unitless.kernels.compiler import Floats, Integers
from unitless.model.group_scales import GroupScales, GroupTransform
from unitless.model.guard import Ranges
from unitless.model.scaling import Scaling
from unitless.model.unseen import UnseenLevels
from unitless.notices import Notice
from unitless.scaling.scale import Scale
from unitless.scaling.transform import Transform, overall
from unitless.summaries.levels import Levels
from unitless.summaries.merging import combine
from unitless.tables.schema import Schema
from unitless.tables.table import Table

_MOST_NAMED = 100  # of the groups that weren't seen


class ScalerCall:
    """`match` a table's columns or `choose` the scales; then scale, and ask for `notices`."""

    _transform: Transform
    _alone = True  # whether there is only one table
    _by: int  # the position of the column that names the groups

    def __init__(self, scaling: Scaling, *, inverse: bool = False, guarded: bool = True) -> None:
        self.scaling, self.inverse = scaling, inverse
        self._guard = scaling.guard if guarded and scaling.extents and not inverse else None
        self._ranges: Ranges | None = None
        self._unseen: UnseenLevels | None = None

    def match(self, schema: Schema) -> Sequence[int]:
        """The positions of the columns to scale."""
        self._transform, positions = self.scaling.match(schema, inverse=self.inverse)
        if groups := self.scaling.groups:
            (self._by,) = self.scaling.inputs.find([groups.column], schema, "Scaler")
        return positions

    def choose(self, scales: Sequence[Scale]) -> None:
        """For batches of those scales' columns, and then any that names the groups."""
        self._by, self._alone = len(scales), False
        self._transform = Transform(scales, inverse=self.inverse)
        if self._guard:
            self._guard = self.scaling.guard_of(scales)

    def matrix(self, table: Table, positions: Sequence[int]) -> Array:
        if self.scaling.groups and positions:
            return np.array(self.columns(table, positions)).T
        met: list[Floats] = []
        result = self._transform.matrix(table, positions, met)
        self._observe(table, positions, met)
        return result

    def columns(self, table: Table, positions: Sequence[int]) -> list[Array]:
        met: list[Floats] = []
        if groups := self.scaling.groups:
            transform = GroupTransform(self._transform.scales, groups, self.inverse)
            result = transform.columns(table, positions, self._codes(table, groups), met)
        else:
            result = self._transform.columns(table, positions, met)
        self._observe(table, positions, met)
        return result

    def notices(self) -> list[Notice]:
        notices = self._guard.notices(self._ranges) if self._guard and self._ranges else []
        if self._unseen and (groups := self.scaling.groups):
            notices.append(
                Notice(
                    "unseen_group",
                    "Column {column!r} has {names}, not seen in training, so the whole table's "
                    "scale is used for {rows:row}.",
                    "Check the spelling, or train on such rows.",
                    [groups.column],
                    names=["(missing)" if name is None else name for name in self._unseen.levels],
                    rows=self._unseen.rows,
                )
            )
        return notices

    def _codes(self, table: Table, groups: GroupScales) -> Integers:
        if table.schema.kinds[self._by] == "other":
            raise DataError(f"Column {groups.column!r} can't name groups. Make it text or numbers.")
        codes = groups.levels.find(cells := table.column(self._by))
        if codes.min(initial=0) < 0:
            rows = (codes < 0).nonzero()[0]
            names = Levels.of(cells[rows]).names[:_MOST_NAMED]
            self._unseen = combine(self._unseen, UnseenLevels(len(rows), tuple(names)))
        return codes

    def _observe(self, table: Table, positions: Sequence[int], met: list[Floats]) -> None:
        if self._guard and met:
            ranges = self._guard.observe(table, positions, overall(met), self._alone)
            self._ranges = combine(self._ranges, ranges)
