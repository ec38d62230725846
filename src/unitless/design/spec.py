"""A model's terms, and the order of the columns that they make."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from math import prod

import numpy as np
from msgspec import Struct

from unitless.caching import cached_property
from unitless.design.absorbed import AbsorbedFactor
from unitless.design.expressions import Input
from unitless.design.terms import AnyTerm, Interaction, Offset, Poly
from unitless.kernels.compiler import Flags, Floats, Integers
from unitless.summaries.cross_products import GAP, Level


class DesignSpec(Struct, frozen=True, dict=True, omit_defaults=True, forbid_unknown_fields=True):
    """The design's columns are those of its terms, in order, every level included.

    A term without factors is dense: its columns are held as numbers. The others are sparse: a row
    holds only the slot of the column that it switches on. Slots number a sparse term's grid with
    one more place along each factor, for a level that training didn't see.
    """

    terms: tuple[AnyTerm, ...]
    absorbed: AbsorbedFactor | None = None  # which has no columns

    @cached_property
    def inputs(self) -> list[Input]:
        found = [each for term in self.terms for each in term.inputs]
        return list(dict.fromkeys([*found, self.absorbed.source] if self.absorbed else found))

    @cached_property
    def numeric_inputs(self) -> list[Input]:
        return [each for each in self.inputs if not each.as_levels]

    @cached_property
    def dense_terms(self) -> list[AnyTerm]:
        return [term for term in self.terms if not term.factors]

    @cached_property
    def sparse_terms(self) -> list[AnyTerm]:
        return [term for term in self.terms if term.factors]

    @cached_property
    def has_products(self) -> bool:
        """Whether any term is an interaction or a polynomial."""
        return any(isinstance(term, Interaction | Poly) for term in self.terms)

    @property
    def has_slopes(self) -> bool:
        """Whether any term is the product of a number and a factor."""
        return any(term.number_names for term in self.sparse_terms)

    @cached_property
    def is_plain(self) -> bool:
        """Whether the dense columns are the numeric inputs as they stand."""
        return [term.in_place for term in self.dense_terms] == self.numeric_inputs

    @cached_property
    def spans(self) -> list[slice]:
        """The columns of each term."""
        ends = list(accumulate((term.width for term in self.terms), initial=0))
        return list(map(slice, ends, ends[1:]))

    @cached_property
    def width(self) -> int:
        return sum([term.width for term in self.terms])

    @cached_property
    def dense_width(self) -> int:
        return sum(len(term.number_names) for term in self.dense_terms)

    @cached_property
    def is_dense(self) -> Flags:
        dense = np.ones(self.width, bool)
        for _, span in self.sparse_spans():
            dense[span] = False
        return dense

    @cached_property
    def offsets(self) -> list[int]:
        """The columns whose coefficient is 1, and isn't estimated."""
        return [self.spans[k].start for k, term in enumerate(self.terms) if type(term) is Offset]

    @cached_property
    def term_of_column(self) -> Integers:
        return np.arange(len(self.terms)).repeat([span.stop - span.start for span in self.spans])

    @cached_property
    def column_names(self) -> list[str]:
        return [name for term in self.terms for name in term.column_names]

    @cached_property
    def term_names(self) -> list[str]:
        """Of each column's term."""
        return [name for term in self.terms for name in [term.name] * term.width]

    def sparse_spans(self) -> Iterator[tuple[AnyTerm, slice]]:
        both = zip(self.terms, self.spans, strict=True) if self.sparse_terms else ()
        return ((term, span) for term, span in both if term.factors)

    def subset(self, wanted: Flags) -> tuple["DesignSpec", Flags]:
        """Offsets and the terms that have a wanted column, and which columns are theirs."""
        if np.count_nonzero(wanted) == len(wanted):
            return self, wanted
        kept = np.bincount(self.term_of_column, wanted, len(self.terms)) > 0
        kept[self.term_of_column[self.offsets]] = True
        terms = tuple(term for term, keep in zip(self.terms, kept, strict=True) if keep)
        return DesignSpec(terms, self.absorbed), kept[self.term_of_column]

    @cached_property
    def first_slots(self) -> list[int]:
        """Of each sparse term."""
        sizes = (prod(n + 1 for n in t.shape[:-1]) * t.shape[-1] for t in self.sparse_terms)
        return list(accumulate(sizes, initial=0))

    def by_slot(self, values: Floats) -> Floats:
        """(columns, …) → (slots, …). An unseen level gets Σ share·value over the known levels."""
        tail, tables = values.shape[1:], [values[:0]]
        for term, span in self.sparse_spans():
            grid = values[span].reshape(*term.shape, *tail)
            for axis, factor in enumerate(term.factors):
                average = np.average(grid, axis, factor.shares, keepdims=True)
                grid = np.concatenate((grid, average), axis)
            tables.append(grid.reshape(-1, *tail))
        return np.concatenate(tables)

    def slots_of(self, keys: Sequence[Level]) -> Integers:
        """The slot of each indicator; −1 for one of a term that isn't here. That of a gap is the
        slot of its cell's first number."""
        grids = {
            t.name: (
                first,
                t.shape[-1],
                [{x: k for k, x in enumerate(f.levels)} for f in t.factors],
            )
            for t, first in zip(self.sparse_terms, self.first_slots, strict=False)
        }
        slots = np.full(len(keys), -1)
        for k, (name, cell, number) in enumerate(keys):
            if name in grids:
                (first, numbers, axes), place = grids[name], 0
                for levels, label in zip(axes, cell, strict=True):
                    place = place * (len(levels) + 1) + levels.get(label, len(levels))
                slots[k] = first + place * numbers + max(number, 0)
        return slots

    def by_key(self, values: Floats, keys: Sequence[Level]) -> Floats:
        """(columns, k) → (keys, k): what each indicator adds to a row, with the gaps filled."""
        by_slot = np.vstack((self.by_slot(values), np.zeros(values.shape[1])))
        found: Floats = by_slot[slots := self.slots_of(keys)]
        fills = {term.name: term.fills for term in self.terms if isinstance(term, Interaction)}
        for k, key in enumerate(keys) if fills else ():
            if key.number == GAP and key.factor in fills:
                own = fills[key.factor]
                found[k] = np.einsum("j,jk->k", own, by_slot[slots[k] : slots[k] + len(own)])
        return found

    @cached_property
    def column_of_slot(self) -> Integers:
        """−1 for a slot that has an unseen level."""
        tables = [np.empty(0, np.int64)]
        for term, span in self.sparse_spans():
            grid = np.arange(span.start, span.stop).reshape(term.shape)
            margins = [(0, 1)] * len(term.factors) + [(0, 0)]
            tables.append(np.pad(grid, margins, constant_values=-1).ravel())
        return np.concatenate(tables)
