"""A fitted encoder: a design, how its numbers are scaled, and which levels have a column."""

from itertools import count
from math import prod
from typing import Any

import numpy as np
from msgspec.structs import replace

from unitless.caching import cached_property
from unitless.design.expressions import Input
from unitless.design.spec import DesignSpec
from unitless.design.terms import Factor
from unitless.display import Grid, Page, Part, figure
from unitless.kernels.compiler import Integers
from unitless.kernels.one_hot import NOWHERE, Placement
from unitless.model.inputs import Extent, Inputs
from unitless.model.records import Record
from unitless.model.regression import LeftOut
from unitless.notices import counted, listing
from unitless.options.encoding import EncoderOptions
from unitless.spelling import Spelling
from unitless.tables.cells import Label

OTHER = "(other)"
MOST_WRITTEN = 100_000  # columns
_MOST_SLOTS = 10_000_000  # combinations of levels, rare ones too


class NumberScale(Record, frozen=True):
    """z = (x − center) / scale for one of a term's numbers. A missing x is taken to be `mean`."""

    center: float
    scale: float
    mean: float

    @property
    def fill(self) -> float:
        return (self.mean - self.center) / self.scale


class Encoding(Record, frozen=True, dict=True, tag="encoder"):
    """The matrix has the columns of each term in turn, and then a flag for each input with gaps."""

    options: EncoderOptions
    inputs: Inputs
    design: DesignSpec  # its factors have every level that training saw
    kept: dict[str, tuple[Label, ...]]  # for a factor with rare levels, the others
    scales: tuple[NumberScale, ...]  # of the dense terms' numbers, and then of the sparse ones'
    rows: int
    extents: dict[str, Extent]  # of the numeric inputs that had a value
    missing: dict[str, int]  # cells, of the numeric inputs that lacked any
    left_out: tuple[LeftOut, ...] = ()
    spelling: Spelling | None = None  # of the training file

    @property
    def needed(self) -> list[Input]:
        return self.design.inputs

    @cached_property
    def flagged(self) -> list[Input]:
        return [each for each in self.design.numeric_inputs if each.column in self.missing]

    @cached_property
    def pooled(self) -> DesignSpec:
        """The design as it is written out, with one level for each factor's rare ones."""

        def pool(factor: Factor) -> Factor:
            kept = self.kept.get(factor.name)
            return factor if kept is None else replace(factor, levels=(*kept, OTHER))

        terms = (term.with_factors(list(map(pool, term.factors))) for term in self.design.terms)
        return DesignSpec(tuple(terms))

    @property
    def fits_in_memory(self) -> bool:
        return self.pooled.width <= MOST_WRITTEN and self.design.first_slots[-1] <= _MOST_SLOTS

    @cached_property
    def names(self) -> list[str]:
        """Of the matrix's columns. One that is taken gains a number."""
        wanted = [name for term in self.pooled.terms for name in term.column_names]
        names: dict[str, None] = {}
        for name in wanted + [f"{each.column}=(missing)" for each in self.flagged]:
            options = (f"{name}_{k}" if k > 1 else name for k in count(1))
            names[next(each for each in options if each not in names)] = None
        return list(names)

    def places(self, factor: Factor) -> Integers:
        """For each level, and last for an unseen one, its place among the pooled, or NOWHERE."""
        if (kept := self.kept.get(factor.name)) is None:
            return np.append(np.arange(len(factor.levels)), NOWHERE)
        own = {level: k for k, level in enumerate(kept)}
        return np.array([*(own.get(level, len(kept)) for level in factor.levels), len(kept)])

    @cached_property
    def placement(self) -> Placement:
        dense = self.pooled.is_dense.nonzero()[0]
        by_slot, multipliers, numbers = [np.empty(0, np.int64)], [], count(len(dense))
        for term, (own, span) in zip(
            self.design.sparse_terms, self.pooled.sparse_spans(), strict=True
        ):
            grid = span.start + np.arange(prod(own.shape)).reshape(own.shape)
            grid = np.pad(grid, (0, 1), constant_values=NOWHERE)[..., :-1]  # where −1 leads
            by_slot.append(grid[np.ix_(*map(self.places, term.factors))].ravel())
            multipliers += [next(numbers) for _ in term.number_names] or [NOWHERE]
        fills = np.array([each.fill for each in self.scales])
        return Placement(fills, dense, np.concatenate(by_slot), np.array(multipliers, np.int64))

    @property
    def number_names(self) -> list[str]:
        """Of each of `scales`."""
        terms = (*self.design.dense_terms, *self.design.sparse_terms)
        return [name for term in terms for name in term.number_names]


class EncodingSummary(Page):
    """What becomes of each term."""

    def __init__(self, encoding: Encoding) -> None:
        self._encoding = encoding

    def to_dict(self) -> dict[str, Any]:
        encoding = self._encoding
        numbers = zip(encoding.number_names, encoding.scales, strict=True)
        factors = (factor for term in encoding.design.terms for factor in term.factors)
        levels = {}
        for factor in factors:
            kept = encoding.kept.get(factor.name, factor.levels)
            levels[factor.name] = {"kept": list(kept), "pooled": len(factor.levels) - len(kept)}
        return {
            "rows": encoding.rows,
            "dtype": encoding.options.dtype,
            "columns": encoding.names,
            "numbers": {
                n: {"center": s.center, "scale": s.scale, "mean": s.mean} for n, s in numbers
            },
            "levels": levels,
            "missing": encoding.missing,
            "left_out": {each.name: each.reason for each in encoding.left_out},
        }

    def parts(self) -> list[Part]:
        found = self.to_dict()
        numbers = [
            [name, figure(s["center"]), figure(s["scale"]), str(found["missing"].get(name, ""))]
            for name, s in found["numbers"].items()
        ]
        levels = [
            [name, str(len(each["kept"])), str(each["pooled"] or ""), listing(each["kept"], 4)]
            for name, each in found["levels"].items()
        ]
        grids = (
            Grid(["number", "center", "scale", "gaps"], numbers),
            Grid(["factor", "levels", "pooled", "such as"], levels, words=(0, 3)),
        )
        return [
            f"Encodes a row as {counted(len(found['columns']), 'column')} of {found['dtype']}, "
            f"learnt from {counted(found['rows'], 'row')}.",
            *(grid for grid in grids if grid.rows),
            *(f"Left out {name!r}: {why}." for name, why in found["left_out"].items()),
        ]
