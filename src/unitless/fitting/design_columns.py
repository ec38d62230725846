"""The design's columns as some rows make them: the levels that occur, and what is left out."""

from collections.abc import Mapping
from itertools import product
from math import sqrt

import numpy as np
from msgspec import Struct

from unitless.caching import cached_property
from unitless.design.contrasts import is_reported
from unitless.design.matrix import Cell
from unitless.design.spec import DesignSpec
from unitless.design.terms import AnyTerm, Factor, Interaction, Offset
from unitless.errors import DataError
from unitless.fitting.interactions import slopes_by_cell, too_many_columns
from unitless.fitting.levels import with_levels
from unitless.fitting.plan import FitPlan
from unitless.fitting.rounding import Rounding, is_column
from unitless.fitting.scan import MOST_TERMS, RowStats
from unitless.kernels.compiler import Flags, Floats
from unitless.model.linear import LinearModel
from unitless.model.regression import LeftOut
from unitless.scaling.methods import ScaleInputs
from unitless.scaling.scale import Scale, place
from unitless.summaries.cross_products import Level
from unitless.summaries.moments import Stats
from unitless.tables.cells import EXACT_INTEGERS


def observations(plan: FitPlan, rows: RowStats) -> float:
    return float(rows.weight if plan.options.weight_type == "count" else rows.rows)


class DesignColumns(Struct, frozen=True, dict=True):
    """Each array has an entry for each column of `design`, reference levels among them."""

    plan: FitPlan
    rows: RowStats
    design: DesignSpec
    keys: list[int | Level]  # the column's place among the dense ones of `rows`, or its indicator
    means: Floats
    stds: Floats  # once the gaps are filled
    present_stds: Floats
    roundings: Floats  # the relative precision of its values
    usable: Flags
    left_out: list[LeftOut]
    dense: list[Stats]  # `rows.dense()`, which ends with the targets

    @classmethod
    def of(
        cls, plan: FitPlan, rows: RowStats, idle: Mapping[str, LeftOut], raw: list[Stats] | None
    ) -> "DesignColumns":
        """`raw` is of the plan's measured columns, if the dense ones aren't those."""
        found = _Found(plan, rows, raw)
        for term, rounding in zip(plan.design.terms, plan.roundings, strict=True):
            reasons = [idle[i.column] for i in term.inputs if i.column in idle] if idle else ()
            why = reasons[0] if reasons else None
            (found.add_sparse if term.factors else found.add_dense)(term, rounding, why)
        design = plan.design
        if design.sparse_terms:
            design = DesignSpec(tuple(found.terms), plan.absorbed)
        means, stds, present, roundings = np.array(found.figures).reshape(-1, 4).T
        return cls(
            plan, rows, design, found.keys, means, stds, present, roundings,
            np.array(found.usable, bool), list(found.left_out), found.dense,
        )  # fmt: skip

    @cached_property
    def _affine(self) -> Floats:
        """(2, columns): centers and scales, which the folds of an exact fit never ask for."""
        centred, pairs = self.plan.options.fit_intercept, list[tuple[float, float]]()
        unit = self.rows.weight / observations(self.plan, self.rows)
        dense = iter(self.dense)
        for term in self.design.terms:
            if term.factors:
                pairs += [(0.0, 1.0)] * term.width
                continue
            for name, stats in zip(term.number_names, dense, strict=False):
                stats = stats if unit == 1 else stats._replace(weight=stats.weight / unit)
                scale = None if isinstance(term, Offset) else term.scale(name, stats, centred)
                pairs.append((scale.center, scale.scale) if scale else (0.0, 1.0))
        return np.array(pairs).reshape(-1, 2).T

    @cached_property
    def centers(self) -> Floats:
        return np.array(self._affine[0])

    @cached_property
    def scales(self) -> Floats:
        return np.array(self._affine[1])

    @cached_property
    def reported(self) -> Flags:
        return is_reported(self.design, self.plan.options.fit_intercept)

    @cached_property
    def pivots(self) -> Floats:
        return self.means * (self.design.is_dense & self.plan.options.fit_intercept)

    @cached_property
    def sizes(self) -> Floats:
        """As a `LinearModel` has them."""
        sizes = np.hypot(self.present_stds, self.means - self.pivots)
        return np.where(self.design.is_dense & (sizes > 0), sizes, 1.0)

    def linear(
        self, subset: tuple[DesignSpec, Flags], coef: Floats, baseline: float
    ) -> LinearModel:
        """A linear function of some of the terms, which gives no value at a gap or unseen level."""
        design, own = subset
        coefs, means, stds = [tuple(v[own].tolist()) for v in (coef, self.means, self.present_stds)]
        centred = self.plan.options.fit_intercept
        return LinearModel(
            design, coefs, means, stds, baseline, centred, fills_gaps=False, averages_unseen=False
        )

    @property
    def names(self) -> list[str]:
        return self.design.column_names

    @property
    def target(self) -> Stats:
        return self.dense[-1]

    @cached_property
    def target_scale(self) -> Scale:
        plan, options = self.plan, self.plan.options
        stats = self.target._replace(weight=observations(plan, self.rows))
        facts = ScaleInputs(stats, plan.target_quartiles, (0.0, 1.0), 0)
        name, warp = plan.schema.targets[0].name, plan.targets.warps[0]
        return place(name, options.target_scaling, warp, facts, centred=options.fit_intercept)


class _Found:
    """The columns of the terms so far. `why` says that one of a term's inputs is idle."""

    def __init__(self, plan: FitPlan, rows: RowStats, raw: list[Stats] | None) -> None:
        self._plan, self._rows, self.dense = plan, rows, rows.dense()
        self._unused = enumerate(self.dense)
        self._centred = self._spans_intercept = plan.options.fit_intercept
        measured = zip(plan.design.numeric_inputs, raw, strict=False) if raw else ()
        self._constant = {each.column for each, stats in measured if stats.constant}
        self.terms: list[AnyTerm] = []
        self.keys: list[int | Level] = []
        self.figures: list[tuple[float, ...]] = []  # mean, std, present std, rounding
        self.usable: list[bool] = []
        self.left_out: dict[LeftOut, None] = {}

    def add_dense(self, term: AnyTerm, rounding: Rounding, why: LeftOut | None) -> None:
        if (is_offset := isinstance(term, Offset)) and why:
            raise DataError(
                f"{term.name} needs column {why.name!r}, but {why.reason}. Fill it in, "
                "or drop those rows."
            )
        constant, rows = self._constant, self._rows
        of_constants = constant and constant.issuperset(each.column for each in term.inputs)
        for name in term.number_names:
            (j, stats), own = next(self._unused), why
            is_constant = (of_constants or stats.constant) and (self._centred or stats.size == 0)
            if is_constant and not (own or is_offset):
                name = term.inputs[0].column if is_column(term) else name
                own = LeftOut(name, "constant", "it is constant")
            if own:
                self.left_out[own] = None
            # Gaps filled with the mean add weight but no variance.
            share, spread = stats.weight / rows.weight, stats.spread
            filled = spread * sqrt(share) if share < 1 else spread
            is_exact = rounding.is_whole and not rows.gaps and stats.size <= EXACT_INTEGERS
            relative = 0.0 if is_exact else rounding.relative
            self.keys.append(j)
            self.figures.append((stats.mean, filled, spread, relative))
            self.usable.append(not (own or is_offset))
        self.terms.append(term)

    def add_sparse(self, term: AnyTerm, rounding: Rounding, why: LeftOut | None) -> None:
        rows = self._rows
        cells = rows.levels.get(term.name, {})
        if why := why or _without_effect(term, cells, self._spans_intercept):
            self.left_out[why] = None
            return
        term = with_levels(term, cells)
        self._spans_intercept |= isinstance(term, Factor)
        if isinstance(term, Interaction) and len(self.keys) + term.width > MOST_TERMS:
            raise too_many_columns()
        grid = list(product(*(factor.levels for factor in term.factors)))
        if isinstance(term, Interaction) and term.number_names:
            assert rows.gram
            term, keys, means, stds = slopes_by_cell(term, grid, rows.gram)
            moments = list(zip(means.tolist(), stds.tolist(), strict=True))
            relative = rounding.relative
        else:
            shares = (min(cells.get(cell, 0.0) / rows.weight, 1.0) for cell in grid)
            moments = [(share, sqrt(share * (1 - share))) for share in shares]
            keys, relative = [Level(term.name, cell) for cell in grid], 0.0
        self.keys += keys
        self.figures += [(mean, std, std, relative) for mean, std in moments]
        self.usable += [True] * len(moments)
        self.terms.append(term)


def _without_effect(
    term: AnyTerm, cells: dict[Cell, float], spans_intercept: bool
) -> LeftOut | None:
    if set(cells) == {(None,)}:
        return LeftOut(term.name, "empty", "it is empty")
    is_constant = len(cells) == 1 and spans_intercept and not term.number_names
    return LeftOut(term.name, "constant", "it is constant") if is_constant else None
