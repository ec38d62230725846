"""The normal equations ZᵀWZ, for Z = [1, the design's columns, targets] with the gaps filled.

Z's columns are measured as the Gram matrix measured them, as (x − shift)·unit. A fit is a vector
of `augmented` coefficients: the double-double weights that combine them into target − prediction.
Any offset has been taken from the targets already.
"""

from math import sqrt

import numpy as np

from unitless.caching import cached_property
from unitless.design.terms import Interaction
from unitless.fitting.anchoring import Anchors
from unitless.fitting.design_columns import DesignColumns
from unitless.fitting.level_means import LevelMeans
from unitless.fitting.scan import RowStats
from unitless.kernels import algebra
from unitless.kernels.compiler import Flags, Floats
from unitless.kernels.cross_products import SHIFT, UNIT
from unitless.model.level_effects import LevelEffects, Packed
from unitless.solvers.exact import collinearity_limits, sum_of_squares, times
from unitless.summaries.cross_products import GAP, CrossProducts, Level
from unitless.summaries.level_sums import LevelSums

_LEAST_LEFT = 1e-14  # of a column's squares; below it, sums about zero keep under 14 digits


class NormalEquations:
    """`sums` is (2, size, size), and `design` picks the design's columns out of its `size`.

    With an absorbed factor they are those within its `levels`, and `overall` is without it.
    """

    def __init__(self, columns: DesignColumns) -> None:
        assert columns.rows.gram
        self.columns, self._whole = columns, (whole := columns.rows.gram)
        self.centred = columns.plan.options.fit_intercept
        self._frame = whole.frame
        if not self.centred:
            self._frame = whole.frame.copy()
            self._frame[SHIFT] = 0
        elif anchors := columns.plan.anchors:  # the square of a mean would swamp what is left
            self._frame = whole.frame.copy()
            self._frame[SHIFT, anchors.columns] = [columns.dense[j].mean for j in anchors.columns]
        levels = (key for key in columns.keys if isinstance(key, Level))
        self._indicators = tuple(dict.fromkeys((*whole.indicators, *levels)))
        self._places = {key: k for k, key in enumerate(self._indicators, 1 + whole.width)}
        self.targets = len(columns.plan.schema.targets)
        self.design = slice(1, 1 + len(columns.keys))
        order = [self._places[key] if isinstance(key, Level) else 1 + key for key in columns.keys]
        self._order = [0, *order, *range(1 + whole.width - self.targets, 1 + whole.width)]
        shift_unit = np.zeros((2, 1 + whole.width + len(self._indicators)))
        shift_unit[UNIT] = 1
        shift_unit[:, 1 : 1 + whole.width] = self._frame[:2]
        self.shift, self.unit = shift_unit.take(self._order, axis=1)
        self._offsets, self._shift = columns.design.offsets, self.shift.copy()
        for j in self._offsets:
            self.shift[-self.targets :] -= self.shift[1 + j]
        self.overall = self.sums = self.of(whole)
        self.levels = self.within(columns.rows, self.overall)
        if self.levels:
            self.sums = self.levels.sums
        self.weight = float(self.sums[0, 0, 0])

    def of(self, part: CrossProducts) -> Floats:
        """The same equations for some of the rows."""
        whole, sums = self._whole, part.sums
        is_ready = (
            part is whole and self._frame is whole.frame and self._indicators == whole.indicators
        )
        slope_gaps, places = self._slope_gaps, self._places
        if whole.missing or slope_gaps or not is_ready:
            sums = part.expressed_in(self._frame, self._indicators)
        if whole.missing:  # x = mean where its indicator is on
            gapped = np.array(list(whole.missing))
            means = [self.columns.dense[j].mean for j in whole.missing]
            amounts = np.array((means, self._frame[SHIFT, gapped])) * self._frame[UNIT, gapped]
            sources = np.array([self._places[j] for j in whole.missing])
            algebra.add_columns(sums, 1 + gapped, sources, amounts)
        if slope_gaps:
            _add_columns(sums, [(places[key], places[gap], x) for key, gap, x in slope_gaps])
        if self._order != list(range(len(sums[0]))):
            sums = sums.take(self._order, axis=1).take(self._order, axis=2)
        elif sums is part.sums and (self._offsets or self.columns.plan.absorbed):
            sums = sums.copy()  # these write to it
        self._add_offsets(sums, -1)
        return sums

    def _add_offsets(self, sums: Floats, sign: int, rows: Floats | None = None) -> None:
        """To the targets of these equations, and of some `rows` of Z."""
        for j in self._offsets:
            amounts = sign * self.unit[-self.targets :] / self.unit[1 + j]
            first = len(self.unit) - self.targets
            _add_columns(sums, [(k, 1 + j, each) for k, each in enumerate(amounts, first)])
            if rows is not None:
                rows[:, first:] += rows[:, 1 + j, None] * amounts

    @cached_property
    def _slope_gaps(self) -> list[tuple[Level, Level, float]]:
        """Each cell's number that has gaps, the indicator of those, and its fill."""
        terms = self.columns.design.sparse_terms
        fills = {term.name: term.fills for term in terms if isinstance(term, Interaction)}
        return [
            (key, gap, fills[key.factor][key.number])
            for key in (self.columns.keys if any(fills.values()) else ())
            if isinstance(key, Level) and (gap := key._replace(number=GAP)) in self._places
        ]

    def within(self, rows: RowStats, sums: Floats) -> LevelMeans | None:
        """Given the equations `of` these rows. None unless a factor is absorbed."""
        if rows.by_level is None:
            return None
        levels, anchors = self._within(sums, rows.by_level, self._shift), self.columns.plan.anchors
        # A filled gap varies within its level as much as the levels do, so nothing cancels.
        if not (anchors and rows.anchored) or self._whole.missing.keys() & anchors.columns:
            return levels
        moved = 1 + np.flatnonzero([key in anchors.columns for key in self._keys])
        shift = self._shift.copy()
        shift[moved] = 0
        anchored = self.of(rows.anchored.in_frame(self._frame, anchors.columns))
        exact = self._within(anchored, rows.anchored.by_level, shift).sums
        moved = np.union1d(moved, [len(shift) - 1])  # an offset's anchors moved the target too
        means = np.array((sums[0, 0, moved], exact[0, 0, moved])) / sums[0, 0, 0]
        algebra.add_columns(exact, moved, np.zeros_like(moved), means)
        return levels._replace(sums=exact)

    @cached_property
    def _keys(self) -> list[int | Level]:
        """Of Z's columns after the first."""
        width = self._whole.width
        return [*self.columns.keys, *range(width - self.targets, width)]

    def anchors(self, used: Flags) -> Anchors | None:
        """For the target and the `used` columns, if too little of them is left within levels."""
        if not self.levels or self.columns.plan.anchors:
            return None
        left = self.covariance(self.sums).diagonal() * self.weight
        is_lost = (left < _LEAST_LEFT * self.overall[0].diagonal()[1:]) & np.append(used, True)
        lost = {key: j for j in is_lost.nonzero()[0] if isinstance(key := self._keys[j], int)}
        deviations = self.levels.deviations
        means = [
            self.columns.dense[k].mean + deviations[:, 1 + j] / self.unit[1 + j]
            for k, j in lost.items()
        ]
        return Anchors(list(lost), np.array(means)) if lost else None

    def _within(self, sums: Floats, by_level: LevelSums, shift: Floats) -> LevelMeans:
        fills = {j: self.columns.dense[j].mean for j in self._whole.missing}
        sums, frame = sums.copy() if self._offsets else sums, (shift, self.unit)
        self._add_offsets(sums, 1)  # the levels' sums are of the targets themselves
        levels = LevelMeans.of(sums, by_level, self._keys, frame, fills, self._slope_gaps)
        self._add_offsets(levels.sums, -1, levels.deviations)
        return levels

    @cached_property
    def sizes(self) -> Floats:
        """Each of Z's columns' standard deviation or, without an intercept, root mean square."""
        columns, targets = (
            self.columns,
            self.columns.dense[len(self.columns.dense) - self.targets :],
        )
        stds = np.concatenate(([0.0], columns.stds, [each.spread for each in targets]))
        if not self.centred:
            stds = np.hypot(stds, [0.0, *columns.means, *(each.mean for each in targets)])
        sizes: Floats = stds * self.unit
        return sizes

    def limits(self) -> Floats:
        """When a column counts as collinear."""
        totals, squares = self.sums[0, 0], abs(self.overall[0].diagonal())
        means = totals / self.weight
        variation = abs(squares - totals * means)
        rounding = np.zeros(len(means))
        rounding[self.design] = self.columns.roundings
        rounding *= np.hypot(
            np.sqrt(variation), sqrt(self.weight) * (means + self.shift * self.unit)
        )
        explained = variation if self.centred else squares
        return collinearity_limits(squares, rounding, explained, self._whole.precise)

    def covariance(self, sums: Floats) -> Floats:
        """Mean products of [columns, targets], about their means if there is an intercept."""
        if not self.centred:
            products: Floats = sums[0, 1:, 1:] / sums[0, 0, 0]
            return products
        covariance = np.empty((len(sums[0]) - 1,) * 2)
        algebra.centre(sums, covariance)
        return covariance

    def at(self, augmented: Floats, point: Floats) -> Floats:
        """Each of (2, k, size) weight vectors applied to a row that has these raw columns, and
        targets of 0. In double-double, so that a point far from the data costs no digits."""
        values = np.empty(augmented.shape[1])
        algebra.times_row(np.ascontiguousarray(augmented), point, self.shift, self.unit, values)
        return values

    def coef(self, augmented: Floats) -> Floats:
        """In raw units."""
        coef: Floats = 0.0 - augmented[0, self.design] * (self.unit[self.design] / self.unit[-1])
        for j in self._offsets:
            coef[j] = 1
        return coef

    def prediction(self, augmented: Floats, point: Floats) -> float:
        offset = float(point[self._offsets].sum()) if self._offsets else 0.0
        return offset - float(self.at(augmented[:, None], point).item() / self.unit.item(-1))

    def augmented(self, coef: Floats) -> Floats:
        """These raw coefficients, with the intercept that suits them."""
        augmented = np.zeros((2, len(self.unit)))
        augmented[0, self.design] = -coef * (self.unit[-1] / self.unit[self.design])
        augmented[0, -1] = 1
        for j in self._offsets:
            augmented[0, 1 + j] = 0
        if self.centred:
            augmented[0, 0] = -times(self.sums[:, :1], augmented)[0, 0] / self.weight
        return augmented

    def rmse(self, augmented: Floats, squares: float | None = None) -> float:
        """`squares` is their sum of squares, if it is known already."""
        squares = sum_of_squares(self.sums, augmented) if squares is None else squares
        return float(sqrt(squares / self.weight) / self.unit[-1])

    def level_effects(self, coef: Floats, rmse: float) -> LevelEffects:
        """Each absorbed level's mean residual, under these raw coefficients."""
        assert self.levels
        effects = np.einsum("lj,j->l", self.levels.deviations, self.augmented(coef)[0])
        variance = self.covariance(self.sums)[-1, -1]
        varies = variance * self.weight > self.limits()[0, -1] ** 2
        r2 = float(1 - (rmse * self.unit[-1]) ** 2 / variance) if varies else None
        return LevelEffects(Packed(self.levels.weights), Packed(effects / self.unit[-1]), r2)


def _add_columns(sums: Floats, changes: list[tuple[int, int, float]]) -> None:
    """For each (column, source, amount), as if the column had gained amount · source."""
    columns, sources, amounts = map(np.array, zip(*changes, strict=True))
    algebra.add_columns(sums, columns, sources, np.array((amounts, 0 * amounts)))
