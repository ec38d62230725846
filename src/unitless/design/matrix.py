"""The design matrix of a chunk of rows, and its products. Indicators are never written out."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from unitless.design.namespace import ChunkNamespace
from unitless.design.spec import DesignSpec
from unitless.design.terms import AnyTerm, Factor, Interaction
from unitless.errors import DataError
from unitless.kernels.affine import rescale, unchanged
from unitless.kernels.block import Block
from unitless.kernels.compiler import Flags, Floats, Integers
from unitless.kernels.cross_products import NO_SLOTS, NO_VALUES, RowsToSum
from unitless.kernels.linear import evaluate
from unitless.kernels.numbering import factorize
from unitless.kernels.scores import NO_LEVELS, add_cells, add_dense_rows
from unitless.scaling.warping import Warping
from unitless.summaries.cross_products import GAP, CrossProducts, Level
from unitless.tables.cells import Label, Labels
from unitless.tables.table import Table

Cell: TypeAlias = tuple[Label, ...]  # a level of each of a term's factors
Standardise: TypeAlias = tuple[Floats, Floats, Floats]  # dense columns' centers, scales and fills


class Coefficients(NamedTuple):
    """A coefficient vector, laid out for `DesignChunk.matvec`."""

    dense: Floats  # the parameters of `kernels.linear.evaluate`
    by_slot: Floats
    baseline: float
    by_level: Floats | None = None  # of the absorbed factor
    fills_gaps: bool = True  # in the numbers of sparse terms


class SparseValues(NamedTuple):
    """What a term with factors gives a chunk's rows."""

    term: AnyTerm
    levels: list[Labels]
    numbers: list[Floats]

    def gaps(self) -> Flags | None:
        """The rows that lack the numbers, if any do."""
        return gaps if self.numbers and (gaps := np.isnan(self.numbers[0])).any() else None

    def filled(self) -> list[Floats]:
        """The numbers with their gaps filled, once the term knows with what."""
        fills = self.term.fills if isinstance(self.term, Interaction) else ()
        if not fills or (gaps := self.gaps()) is None:
            return self.numbers
        return [np.where(gaps, *each) for each in zip(fills, self.numbers, strict=True)]

    def cells(self) -> tuple[Integers, list[Cell]]:
        """Each row's place in a list of the combinations of levels that occur."""
        codes, shape = np.zeros(len(self.levels[0]), np.int64), []
        for labels in self.levels:
            shape.append(len(labels.levels) + 1)
            codes = codes * shape[-1] + labels.codes + 1
        if prod(shape) >= 2**62:
            raise DataError(f"{self.term.name!r} has too many levels. Use fewer factors in it.")
        present, places = factorize(codes)
        axes = [
            [labels.levels[code - 1] if code else None for code in each.tolist()]
            for labels, each in zip(self.levels, np.unravel_index(present, shape), strict=True)
        ]
        return places, list(zip(*axes, strict=True))


def level_codes(factor: Factor, labels: Labels) -> Integers:
    """Each row's place among a fitted factor's levels; one past the last for an unseen level."""
    known, unseen = {level: k for k, level in enumerate(factor.levels)}, len(factor.levels)
    codes: Integers = np.array([known.get(each, unseen) for each in (*labels.levels, None)])
    return codes[labels.codes]


@dataclass(slots=True)
class DesignChunk:
    spec: DesignSpec
    dense: Block  # the dense columns, and then any targets; NaN where a value is missing
    sparse: list[SparseValues]
    absorbed: Integers | None = None  # each row's level of the absorbed factor, or −1
    _slots: list[tuple[Integers, Floats | None]] | None = None

    def slots(self) -> list[tuple[Integers, Floats | None]]:
        """The sparse part, for a fitted spec: in each pair, a row has that value in that slot.
        None stands for ones, and gaps are filled."""
        if self._slots is None:
            self._slots = list(self._find_slots())
        return self._slots

    def _find_slots(self) -> Iterator[tuple[Integers, Floats | None]]:
        for first, each in zip(self.spec.first_slots, self.sparse, strict=False):
            term, levels, numbers = each.term, each.levels, each.filled()
            cell = level_codes(term.factors[0], levels[0])
            for factor, labels in zip(term.factors[1:], levels[1:], strict=True):
                cell = cell * (len(factor.levels) + 1) + level_codes(factor, labels)
            if not numbers:
                yield cell + first, None
            for k, values in enumerate(numbers):
                yield cell * len(numbers) + (first + k), values

    def matvec(self, coefficients: Coefficients, out: Floats) -> tuple[Floats, bool]:
        """out = baseline + Σ coef·(x − pivot). Returns what `evaluate` saw of the dense columns."""
        seen = evaluate(self.dense, coefficients.dense, coefficients.baseline, out)
        for slots, values in self.slots() if self.sparse else ():
            effects = coefficients.by_slot[slots]
            out += effects if values is None else effects * values
        if self.absorbed is not None and coefficients.by_level is not None:
            out += coefficients.by_level.take(self.absorbed)
        for each in () if coefficients.fills_gaps else self.sparse:
            if (gaps := each.gaps()) is not None:
                out[gaps] = np.nan
        return seen

    def column(self, j: int) -> Floats:
        """One of a fitted spec's columns, written out."""
        if self.spec.is_dense[j]:
            values: Floats = self.dense.select([int(self.spec.is_dense[:j].sum())]).copy()[0]
            return values
        values, is_own = np.zeros(self.dense.rows), self.spec.column_of_slot == j
        for slots, numbers in self.slots():
            values += np.where(is_own[slots], 1.0 if numbers is None else numbers, 0.0)
        return values

    def scaled(self, centers: Floats, scales: Floats, fills: Floats, out: Floats) -> None:
        """Write the dense columns as (x − center) / scale, with `fills` for a missing x."""
        parameters = unchanged(self.dense.width)
        parameters[:2] = centers, scales
        alike = self.dense.is_row_major() == (out.strides[1] == out.itemsize)
        result = out if alike else np.empty(out.shape, order="F" if out.flags.c_contiguous else "C")
        rescale(self.dense, Block.of_matrix(result), parameters)
        if not alike:
            out[:] = result
        if len(fills):
            np.copyto(out, (fills - centers) / scales, where=np.isnan(out))

    def rmatvec(
        self,
        values: Floats,
        standardise: Standardise,
        by_level: Floats | None,
        groups: Integers,
        sums: Floats,
    ) -> None:
        """Add value·z to each row's group in `sums`, from `zero_sums`, for z = [1, columns].

        With `by_level`, z is less its row for the absorbed level.
        """
        (centers, scales, fills), columns = standardise, self.spec.column_of_slot
        places = 1 + self.spec.is_dense.nonzero()[0]
        less = NO_LEVELS if by_level is None or self.absorbed is None else (self.absorbed, by_level)
        parameters = np.array((centers, 1 / scales, fills))
        add_dense_rows(self.dense, parameters, places, values, groups, less, sums)
        for slots, numbers in self.slots():
            add_cells(
                slots, 1 + columns, values if numbers is None else values * numbers, groups, sums
            )

    def cells(self) -> dict[str, tuple[Integers, list[Cell]]]:
        """`SparseValues.cells` of each sparse term, whether or not the spec knows its levels."""
        return {each.term.name: each.cells() for each in self.sparse}

    def rows_to_sum(
        self, cells: Mapping[str, tuple[Integers, list[Cell]]], weights: Floats | None
    ) -> tuple[RowsToSum, list[Level]]:
        """The rows as kernels take them, and the indicator that each slot stands for. A cell has
        one for each of its term's numbers, and one for their gaps if there are any."""
        keys: list[Level] = []
        entries: list[tuple[Integers, int, Floats | Flags | float]] = []
        for each in self.sparse:
            if (name := each.term.name) not in cells:
                continue
            places, occurring = cells[name]
            held: dict[int, Any] = dict(enumerate(each.numbers)) or {0: 1.0}
            if (gaps := each.gaps()) is not None:
                held = {k: np.where(gaps, 0.0, x) for k, x in held.items()} | {GAP: gaps}
            places = places * len(held) if len(held) > 1 else places
            entries += [(places, len(keys) + k, x) for k, x in enumerate(held.values())]
            keys += [Level(name, cell, number) for cell in occurring for number in held]
        slots = np.empty((len(entries), self.dense.rows), np.int64) if entries else NO_SLOTS
        values = np.empty(slots.shape) if any(each.numbers for each in self.sparse) else NO_VALUES
        for k, (places, first, x) in enumerate(entries):
            np.add(places, first, slots[k])
            if len(values):
                values[k] = x
        return RowsToSum(self.dense, weights, slots, len(keys), values=values), keys

    def grams(
        self,
        cells: Mapping[str, tuple[Integers, list[Cell]]],
        weights: Floats | None,
        groups: Integers | None,
        count: int,
        *,
        precise: bool,
        required: int = 0,
    ) -> Sequence[CrossProducts | None] | None:
        """Σ w·z·zᵀ for z = [1, dense columns, an indicator for each of `cells`], over the rows of
        each group, or else over all. See `CrossProducts.by_group`."""
        rows, keys = self.rows_to_sum(cells, weights)
        if groups is not None:
            return CrossProducts.by_group(
                rows, groups, count, keys, precise=precise, required=required
            )
        whole = CrossProducts.of(rows, keys, precise=precise, required=required)
        return [whole] if whole else None


class DesignReader:
    """Makes the design matrix of each chunk of one table. `positions` says where each input is."""

    def __init__(
        self, spec: DesignSpec, positions: Mapping[str, int], targets: Warping | None = None
    ) -> None:
        self.spec, self.positions = spec, positions
        self._targets = targets if targets and targets.warped else None
        self._computed, in_place, is_computed = [], [], []
        for term in spec.dense_terms:
            if source := term.in_place:
                in_place.append(positions[source.column])
            else:
                self._computed.append(term)
            is_computed += [not source] * len(term.number_names)
        if targets:
            in_place += [] if self._targets else targets.positions
            is_computed += [bool(self._targets)] * len(targets.positions)
        in_order = in_place == list(range(len(in_place)))
        self._in_place = range(len(in_place)) if in_order else in_place
        # The columns are gathered with those in place first, and then put back in order.
        self._order = np.argsort(np.argsort(is_computed, stable=True)) if any(is_computed) else None

    def __call__(self, chunk: Table) -> DesignChunk:
        dense = chunk.numbers(self._in_place)
        factor = self.spec.absorbed
        absorbed = factor.codes(chunk, self.positions[factor.name]) if factor else None
        if self._order is None and not self.spec.sparse_terms:
            return DesignChunk(self.spec, dense, [], absorbed)
        xp = ChunkNamespace(chunk, self.positions)
        with np.errstate(all="ignore"):  # callers check the extremes
            computed = [x for term in self._computed for x in xp.values(term).numbers]
            values = [(term, xp.values(term)) for term in self.spec.sparse_terms]
        if self._order is not None:
            dense = dense.beside(Block.of_columns(computed, chunk.rows))
            if self._targets:
                dense = dense.beside(self._targets.apply(chunk.numbers(self._targets.positions)))
            dense = dense.select(self._order)
        sparse = [SparseValues(term, each.levels, each.numbers) for term, each in values]
        return DesignChunk(self.spec, dense, sparse, absorbed)
