"""Weighted sums of products of a table's columns: all that least squares needs of the rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import sqrt
from typing import NamedTuple

import numpy as np

from unitless.kernels import algebra, pages
from unitless.kernels.compiler import Floats, Integers
from unitless.kernels.cross_products import LOW, SHIFT, UNIT, RowsToSum, Sums, sum_products
from unitless.kernels.shifts import correct_frame, merge_frames
from unitless.kernels.threads import can_share_work, in_parallel
from unitless.summaries.moments import Stats

_UNMEASURED = np.array([[np.nan], [1.0], [np.inf], [-np.inf]])
_WIDE = 64  # columns, from which a group's products take much longer than finding its rows


GAP = -1


class Level(NamedTuple):
    """The indicator of one level of each of a term's factors, times one of its numbers if it has
    any. None is the level of missing cells."""

    factor: str  # the term's name
    label: tuple[str | None, ...]
    number: int = 0  # which one; or GAP, for the rows that lack them, where they count as 0


Indicator = Level | int  # a number stands for the missing cells of that numeric column


@dataclass(frozen=True)
class CrossProducts:
    """In double-double, of [1, each (x − shift)·unit, indicators]. A missing x counts as 0."""

    sums: Floats  # (2, n, n), the high parts and the low
    frame: Floats  # (4, width): shift, unit, low and high of each column
    indicators: tuple[Indicator, ...]
    missing: dict[int, int]  # cells, in the columns that lack any
    precise: bool  # False if the products of a tile were summed in float64

    @classmethod
    def of(
        cls,
        rows: RowsToSum,
        levels: Sequence[Level] = (),
        *,
        precise: bool = True,
        required: int = 0,
    ) -> "CrossProducts | None":
        """ZᵀWZ of the rows; None if one of the last `required` columns has a missing cell."""
        frame = _UNMEASURED.repeat(rows.block.width, axis=1)
        found = sum_products(rows, frame[None], precise=precise, required=required)
        return (
            cls._from_first_pass(found[0], frame, lambda: rows, levels, precise) if found else None
        )

    @classmethod
    def by_group(
        cls,
        rows: RowsToSum,
        group_of_row: Integers,
        groups: int,
        levels: Sequence[Level] = (),
        *,
        precise: bool = True,
        required: int = 0,
    ) -> "list[CrossProducts | None] | None":
        """The same as `of` each group's rows, in one read. It suits a few groups, such as folds.

        `group_of_row` takes the place of `rows.picked`: a row whose group is negative is skipped.
        A group without rows gives None.
        """

        def rows_of(group: int) -> RowsToSum:
            return rows._replace(picked=(group_of_row == group).nonzero()[0])

        def alone(some: RowsToSum) -> CrossProducts | None:
            return cls.of(some, levels, precise=precise, required=required)

        if rows.block.width > _WIDE and can_share_work():  # as when a file's batch is one chunk
            present = {g: some for g in range(groups) if len((some := rows_of(g)).picked)}
            parts = dict(zip(present, in_parallel(alone, list(present.values())), strict=True))
            return list(map(parts.get, range(groups))) if all(parts.values()) else None
        frames = _UNMEASURED.repeat(rows.block.width, axis=1)[None].repeat(groups, axis=0)
        found = sum_products(rows, frames, group_of_row, precise=precise, required=required)
        if found is None:
            return None
        return [
            cls._from_first_pass(sums, frame, partial(rows_of, g), levels, precise)
            if sums.rows
            else None
            for g, (sums, frame) in enumerate(zip(found, frames, strict=True))
        ]

    @classmethod
    def _from_first_pass(
        cls,
        found: Sums,
        frame: Floats,
        rows: Callable[[], RowsToSum],
        levels: Sequence[Level],
        precise: bool,
    ) -> "CrossProducts":
        """Sum the rows again if the frame, guessed from the first of them, turned out wrong."""
        if correct_frame(frame, found.products, precise):
            again = sum_products(rows(), frame[None], precise=precise)
            assert again
            found = again[0]
        return cls(found.products, frame, (*levels, *found.missing), found.missing, precise)

    @property
    def width(self) -> int:
        return int(self.frame.shape[1])

    @property
    def weight(self) -> float:
        return float(self.sums[0, 0, 0])

    @property
    def has_extreme_sizes(self) -> bool:
        """Whether any column is so large or small that it is measured in a unit of its own."""
        return any(unit != 1 for unit in self.frame[UNIT].tolist())

    def places(self) -> dict[Indicator, int]:
        return {key: place for place, key in enumerate(self.indicators, 1 + self.width)}

    def columns(self, first: int = 0) -> list[Stats]:
        """The moments of each column's cells that are present, from the `first` on."""
        variances = np.empty(self.width)
        algebra.variances(self.sums, variances)
        whole, places, stats = self.weight, self.places(), []
        totals, frame = self.sums[0, 0, 1 + first : 1 + len(variances)], self.frame[:, first:]
        rows = zip(*frame.tolist(), totals.tolist(), variances[first:].tolist(), strict=True)
        for j, (shift, unit, low, high, total, variance) in enumerate(rows, first):
            weight = whole
            if j in self.missing:
                weight -= float(self.sums[0, 0, places[j]])
                if low > high or weight <= 0:
                    stats.append(Stats(0.0, 0.0, 0.0, np.inf, -np.inf))
                    continue
                # The gaps counted as zeros, which added to the variance.
                variance = (
                    (variance - total * total * (1 / weight - 1 / whole) / whole) * whole / weight
                )
            mean = shift + total / weight / unit
            mean = low if mean < low else high if mean > high else mean
            spread = 0.0 if variance < 0 or low >= high else sqrt(variance) / unit
            stats.append(Stats(weight, mean, spread, low, high))
        return stats

    def merge(self, other: "CrossProducts") -> "CrossProducts":
        """The sums of both sets of rows, about this one's shifts."""
        if other.frame.shape != self.frame.shape:
            raise ValueError("only sums of the same columns can be merged")
        frame = np.empty(self.frame.shape)
        merge_frames(self.frame, other.frame, frame)
        indicators = tuple(dict.fromkeys(self.indicators + other.indicators))
        sums, stays = other.expressed_in(frame, indicators), self._is_in(frame, indicators)
        algebra.add_matrix(sums, self.sums if stays else self.expressed_in(frame, indicators))
        missing = self.missing | {j: n + self.missing.get(j, 0) for j, n in other.missing.items()}
        return CrossProducts(sums, frame, indicators, missing, self.precise and other.precise)

    def select(self, columns: Sequence[int]) -> "CrossProducts":
        """Only these dense columns, of which any that has gaps must keep its place."""
        order = [0, *(1 + j for j in columns), *self.places().values()]
        sums = self.sums.take(order, axis=1).take(order, axis=2)
        return replace(self, sums=sums, frame=self.frame.take(columns, axis=1))

    def without_factors(self, factors: frozenset[str]) -> "CrossProducts":
        kept = [k for k in self.indicators if not isinstance(k, Level) or k.factor not in factors]
        if len(kept) == len(self.indicators):
            return self
        return replace(self, sums=self.expressed_in(self.frame, kept), indicators=tuple(kept))

    def _is_in(self, frame: Floats, indicators: Sequence[Indicator]) -> bool:
        is_alike = frame[:LOW].tobytes() == self.frame[:LOW].tobytes()
        return is_alike and tuple(indicators) == self.indicators

    def expressed_in(self, frame: Floats, indicators: Sequence[Indicator]) -> Floats:
        """A copy of the sums for other shifts and units, and another list of indicators."""
        if self._is_in(frame, indicators):
            return pages.copy(self.sums)
        sums, places, dense = self.sums, self.places(), slice(1, 1 + self.width)
        shift, unit = frame[SHIFT], frame[UNIT]
        if unit.tobytes() != self.frame[UNIT].tobytes():
            exponents = np.zeros(len(sums[0]), np.int32)
            exponents[dense] = np.frexp(unit)[1] - np.frexp(self.frame[UNIT])[1]
            sums = np.ldexp(sums, exponents + exponents[:, None])
        # x − new = (x − old) + (old − new)·(1 − missing)
        if shift.tobytes() != self.frame[SHIFT].tobytes():
            amounts = np.zeros(sums.shape[:2])
            amounts[0, dense], amounts[1, dense] = self.frame[SHIFT] * unit, shift * unit
            if empty := [1 + j for j in self.missing if self.frame[LOW, j] == np.inf]:
                amounts[:, empty] = 0
            before, sums = sums, pages.empty(sums.shape)
            algebra.add_constants(before, amounts, sums)
            if gaps := [j for j in self.missing if amounts[0, 1 + j] != amounts[1, 1 + j]]:
                targets, sources = 1 + np.array(gaps), np.array([places[j] for j in gaps])
                algebra.add_columns(sums, targets, sources, amounts[::-1].take(targets, axis=1))
        if tuple(indicators) == self.indicators:
            return pages.copy(sums) if sums is self.sums else sums
        order = np.array([*range(1 + self.width), *(places.get(key, -1) for key in indicators)])
        sums = sums.take(order, axis=1).take(order, axis=2)
        sums[:, order < 0] = sums[:, :, order < 0] = 0
        return sums
