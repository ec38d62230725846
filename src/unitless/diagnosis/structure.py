"""How a table's columns depend on each other, by the same survey and search as a regression."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from unitless.diagnosis.conditioning import Conditioning, condition
from unitless.fitting import closed_form
from unitless.fitting.design import Design, identifies_rows
from unitless.fitting.equations import Equations
from unitless.fitting.plan import WIDE, Plan
from unitless.fitting.survey import TooWideError, take_survey
from unitless.kernels.compiler import Floats
from unitless.model.options import RegressorOptions
from unitless.solvers.exact import Elimination
from unitless.summaries.cross_products import Level
from unitless.tables.source import Source

NEAR_DUPLICATE = 0.995  # a correlation that inflates both coefficients' variance a hundredfold
_EXACT = 1e-10  # of the target's variance, left by a formula whose inputs were rounded
_OPTIONS = RegressorOptions(solver="gd")  # whose plan does without products when they are too many


class Duplicate(NamedTuple):
    column: str
    of: str  # the earlier column that it is most like
    correlation: float


@dataclass(frozen=True)
class Structure:
    levels: dict[str, int | None] = field(default_factory=dict)  # None if there are too many
    identifiers: frozenset[str] = frozenset()  # text that makes no factor
    too_wide: bool = False  # for anything below
    crowded: bool = False  # there are no more rows than terms
    collinear: dict[str, tuple[str, ...]] = field(default_factory=dict)
    near_duplicates: list[Duplicate] = field(default_factory=list)
    formula: tuple[str, ...] = ()  # columns that add up to the target
    conditioning: dict[str, Conditioning] = field(default_factory=dict)


def find_structure(source: Source) -> Structure:
    """In one pass, unless the levels of its text turn out to be thousands. It needs a target."""
    plan = replace(Plan.of(source, _OPTIONS), precise=True)
    try:
        survey = take_survey(source, plan)
    except TooWideError:
        plan = replace(plan, products=False)
        survey = take_survey(source, plan)
    levels, identifiers = {}, frozenset[str]()
    for j, (position, tally) in enumerate(zip(plan.factors, survey.tallies, strict=True)):
        name = plan.schema.names[position]
        levels[name] = None if tally is None else len(tally) - (None in tally)
        if identifies_rows(plan, survey, j):
            identifiers |= {name}
    if not (plan.products and survey.counts.used):
        return Structure(levels, identifiers, too_wide=not plan.products)
    whole = survey.whole
    design = Design(plan, survey, whole.columns(), whole.missing)
    if len(design.terms) > WIDE:
        return Structure(levels, identifiers, too_wide=True)
    return _searched(Structure(levels, identifiers), design, Equations(design, whole))


def _searched(found: Structure, design: Design, equations: Equations) -> Structure:
    solved = closed_form.solve_exactly(equations, equations.sums)
    whitening = closed_form.infer(equations, solved).whitening.matrix
    closed_form.leave_out_collinear(design, equations, solved)
    kept = solved.kept[1:-1].nonzero()[0]
    sizes = equations.sizes[1 + kept]
    covariance = equations.covariance(equations.sums).take(kept, axis=0).take(kept, axis=1)
    correlation = covariance / sizes / sizes[:, None]
    collinear = {each.name: each.partners for each in design.left_out if each.cause == "collinear"}
    if design.survey.counts.used <= 1 + len(kept):  # any further column is a combination of these
        return replace(found, crowded=True, conditioning=_bowls(design, correlation, whitening))
    return replace(
        found,
        collinear=collinear,
        near_duplicates=_near_duplicates([design.terms[j].name for j in kept], correlation),
        formula=_formula(design, equations, solved),
        conditioning=_bowls(design, correlation, whitening),
    )


def _near_duplicates(names: list[str], correlation: Floats) -> list[Duplicate]:
    earlier = np.tril(abs(correlation), -1)
    found = []
    for j in np.unique((earlier >= NEAR_DUPLICATE).nonzero()[0]):
        k = earlier[j].argmax()
        found.append(Duplicate(names[j], names[k], float(correlation[j, k].clip(-1, 1))))
    return found


def _formula(design: Design, equations: Equations, solved: Elimination) -> tuple[str, ...]:
    size, spare_rows = equations.sizes[-1], design.survey.counts.used - solved.kept.sum()
    exact = solved.squares[-1] <= _EXACT * size * size * design.weight
    if design.stats[-1].constant or spare_rows < 5 or not exact:
        return ()
    shares = abs(solved.residuals[0, -1, 1:-1]) * equations.sizes[1:-1]
    sources = (design.sources[j] for j in (shares > 1e-4 * size).nonzero()[0])
    plan = design.plan
    positions = (
        plan.factors[each.factor] if isinstance(each, Level) else plan.numbers.positions[each]
        for each in sources
    )
    return tuple(dict.fromkeys(plan.schema.names[position] for position in positions))


def _bowls(design: Design, correlation: Floats, whitening: Floats) -> dict[str, Conditioning]:
    """For each scaling, of the terms that a regression keeps. Indicators are never scaled."""
    raw, minmax, zscore = [], [], []
    for term, source in zip(design.terms, design.sources, strict=True):
        if not term.used:
            continue
        raw.append((term.mean, term.spread))
        if isinstance(source, Level):
            minmax.append(raw[-1])
            zscore.append(raw[-1])
            continue
        stats = design.stats[source]
        span = stats.high - stats.low
        minmax.append(((term.mean - stats.low) / span, term.spread / span))
        zscore.append((0.0, term.spread / stats.spread))
    if not raw:
        return {}
    scalings = {"raw": raw, "minmax": minmax, "zscore": zscore}
    return {
        name: condition(np.array(moments), correlation, whitening)
        for name, moments in scalings.items()
    }
