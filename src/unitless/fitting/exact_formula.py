"""Columns that add up to the target, which is a leak."""

from math import hypot

import numpy as np

from unitless.fitting import scan
from unitless.fitting.design_columns import DesignColumns
from unitless.fitting.factorisation import Factorisation
from unitless.fitting.idle import idle_inputs
from unitless.fitting.normal_equations import NormalEquations
from unitless.fitting.plan import FitPlan
from unitless.fitting.solving import Solved
from unitless.options.fitting import RegressorOptions
from unitless.screening.leaks import FirstRows
from unitless.tables.schema import Schema
from unitless.tables.table import Table

_EXACT = 1e-10  # of the target's variance, left by a formula whose inputs were rounded
_SPARE_ROWS = 5  # beyond the terms; with fewer, an exact fit could be chance


def exact_inputs(factorisation: Factorisation) -> tuple[str, ...]:
    """The inputs of which the target is a linear combination, if it is one."""
    equations, columns = factorisation.equations, factorisation.equations.columns
    target = columns.target
    size = hypot(target.spread, 0 if equations.centred else target.mean) * equations.unit[-1]
    spare_rows = columns.rows.rows - np.count_nonzero(factorisation.elimination.kept)
    is_exact = factorisation.elimination.squares[-1] <= _EXACT * size * size * equations.weight
    if target.constant or spare_rows < _SPARE_ROWS or not is_exact:
        return ()
    design = columns.design
    terms = (design.terms[design.term_of_column[j]] for j in factorisation.partners(design.width))
    return tuple(dict.fromkeys(each.column for term in terms for each in term.inputs))


def exact_formula(plan: FitPlan, solved: Solved, rows: FirstRows) -> tuple[str, ...]:
    """A plain fit shows it itself. For any other, fit a sample of the measured
    columns: those that add up to the target in every row do so there too."""
    if plan.is_plain and solved.factorisation:
        return exact_inputs(solved.factorisation)
    sample = rows(None)
    *features, target = (plan.schema[position] for position in plan.measured)
    if not 1 < len(features) <= sample.shape[1] / 2:
        return ()
    names, kinds = zip(*features, strict=True)
    sample = np.where(np.isinf(sample), np.nan, sample)
    table = Table(
        Schema(names, kinds, False, (target,)), sample.shape[1], sample[:-1].T, (sample[-1],)
    )
    plain = FitPlan.of(table, RegressorOptions())
    stats = scan.summarise(plain, table)
    if not stats.usable:
        return ()
    columns = DesignColumns.of(plain, stats.usable, idle_inputs(plain, stats, stats.usable), None)
    return exact_inputs(Factorisation(NormalEquations(columns)))
