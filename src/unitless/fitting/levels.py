"""The levels that a factor turns out to have: their order, and what is doubtful in them."""

import re
import unicodedata
from collections.abc import Mapping
from typing import Literal

from msgspec.structs import replace

from unitless.design.matrix import Cell
from unitless.design.spec import DesignSpec
from unitless.design.terms import AnyTerm, Factor
from unitless.errors import DataError
from unitless.fitting.plan import FitPlan
from unitless.fitting.scan import SufficientStats
from unitless.notices import Notice
from unitless.tables.cells import Label

_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d\d?/\d\d?/\d{4}|\d{8}T\d{6}")


def with_levels(term: AnyTerm, cells: dict[Cell, float]) -> AnyTerm:
    factors, weight = [], sum(cells.values())
    for axis, factor in enumerate(term.factors):
        weights: dict[Label, float] = {}
        for cell, each in cells.items():
            weights[cell[axis]] = weights.get(cell[axis], 0.0) + each
        levels = ordered_levels(factor, weights)
        factors.append(
            replace(factor, levels=levels, shares=tuple(weights[x] / weight for x in levels))
        )
    return term.with_factors(factors)


def ordered_levels(factor: Factor, present: Mapping[Label, float]) -> tuple[Label, ...]:
    """Any declared order; then the others sorted, as numbers if they all are; then missing."""
    named = sorted(level for level in present if level is not None)
    named.sort(key=float if all(map(_is_number, named)) else None)
    every = dict.fromkeys((*factor.levels, *named, None))
    return tuple(level for level in every if level in present)


def _is_number(text: str) -> bool:
    try:
        return float(text) == float(text)
    except ValueError:
        return False


def require_references(plan: FitPlan, stats: SufficientStats) -> None:
    for term in plan.design.sparse_terms if plan.references and stats.usable else ():
        for axis, factor in enumerate(term.factors):
            levels = {cell[axis] for cell in stats.cells.get(term.name, ())} - {None}
            if (wanted := plan.references.get(factor.name)) is not None and wanted not in levels:
                fact = "{column!r} has no level {wanted!r} to be its reference."
                known = sorted(map(str, levels))
                remedy = "Its levels are {known}."
                raise DataError(
                    Notice("no_level", fact, remedy, [factor.name], wanted=wanted, known=known)
                )


def doubtful_levels(plan: FitPlan, design: DesignSpec) -> list[Notice]:
    """Text that was probably not meant as the levels that it became."""
    factors = {f.name: f for term in design.sparse_terms for f in term.factors}.values()
    undeclared = (f for f in factors if not plan.is_declared(f) and f.inputs[0].kind == "text")
    found = (_doubt(each.name, sorted(filter(None, each.levels))) for each in undeclared)
    return list(filter(None, found))


def looks_like(levels: list[str]) -> Literal["numbers", "dates"] | None:
    if len(levels) >= 5 and sum(not _is_number(level) for level in levels) <= len(levels) / 5:
        return "numbers"
    return "dates" if levels and all(map(_DATE.match, levels)) else None


def _doubt(name: str, levels: list[str]) -> Notice | None:
    spellings: dict[str, str] = {}
    for level in levels:
        plain = unicodedata.normalize("NFKC", level).strip().rstrip(".").casefold()
        if len(level) > 1 and (twin := spellings.setdefault(plain, level)) != level:
            fact = (
                "Column {column!r} has both {one!r} and {other!r}, which were taken as two levels."
            )
            remedy = "Spell them alike, or confirm it in {--categorical}."
            return Notice("similar_levels", fact, remedy, [name], one=twin, other=level)
    if not (looks := looks_like(levels)):
        return None
    words = [level for level in levels if not _is_number(level)]
    but = " but for {words:3}" * bool(looks == "numbers" and words)
    fact = (
        "Column {column!r} is text that looks like "
        + looks
        + but
        + ", and was taken as {count} levels."
    )
    remedy = "Convert it, or confirm it in {--categorical}."
    return Notice("doubtful_levels", fact, remedy, [name], words=words, count=len(levels))
