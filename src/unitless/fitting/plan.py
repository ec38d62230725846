"""What a regression will read of a table, settled before its main pass."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from math import prod
from typing import Any, TypeAlias

from unitless.caching import cached_property
from unitless.design.absorbed import AbsorbedFactor
from unitless.design.binding import (
    Binder,
    FormulaTerms,
    factor_term,
    input_kind,
    position_in,
    spelt_for,
)
from unitless.design.expressions import Input
from unitless.design.formula import Formula, parse_formula
from unitless.design.matrix import DesignReader
from unitless.design.spec import DesignSpec
from unitless.design.terms import AnyTerm, Numeric, Spline
from unitless.errors import DataError, OptionError
from unitless.fitting.anchoring import Anchors
from unitless.fitting.columns import methods_by_position, numeric_positions, with_names
from unitless.fitting.folds import Folds
from unitless.fitting.rounding import Rounding
from unitless.model.regression import LeftOut
from unitless.notices import Notice
from unitless.options.fitting import RegressorOptions
from unitless.scaling.methods import METHODS, require_method, require_methods
from unitless.scaling.warping import Warping
from unitless.screening.identifiers import REASON, find_identifiers, named_like_identifiers
from unitless.tables.schema import Schema
from unitless.tables.source import Source
from unitless.tables.table import Table

WIDE = 1000  # above this many terms, descent does without the cross-products
_ALWAYS_PRECISE = 6  # columns: so few that double-double sums cost little more than reading them
_SMALL_WORK = 2**24  # products
_SHARED_WIDTH = 64  # columns; the plans of wider tables are not kept

FindIds: TypeAlias = Callable[[Collection[str]], list[str]]  # given the columns that are exempt


@dataclass(frozen=True)
class FitPlan:
    options: RegressorOptions  # with columns under the table's own names
    schema: Schema
    design: DesignSpec  # its factors don't know their levels yet
    identifiers: tuple[LeftOut, ...] = ()
    target_quartiles: tuple[float, ...] = ()
    products: bool = True  # whether to sum cross-products, or only moments
    precise: bool = True  # whether in double-double
    folds: Folds | None = None
    anchors: Anchors | None = None
    idle: frozenset[str] = frozenset()  # inputs that are left out, whose gaps therefore cost no row
    declared: frozenset[str] = frozenset()  # the factors that a formula has in C( )
    references: Mapping[str, str] = field(default_factory=dict)  # the levels that those name
    is_learnt: bool = False  # whether the terms' questions have been answered
    rows: int = 0  # of a table with folds, if they are known without a pass

    @classmethod
    def of(
        cls, source: Source, options: RegressorOptions, wanted: Collection[str] = ()
    ) -> "FitPlan":
        """A `wanted` column is used even if it looks like an id, as is one that an option names."""
        schema, settings = source.schema, tuple(vars(options).values())
        plan = None
        if len(schema.names) <= _SHARED_WIDTH and not schema.categories and _is_hashable(settings):
            plan = _shared_plan(schema, settings, tuple(wanted))
        plan = plan or cls._planned(schema, options, wanted, partial(find_identifiers, source))
        # Reading a file or a cluster twice would cost more than precise sums do.
        if isinstance(source, Table) and plan.width > _ALWAYS_PRECISE:
            return (
                replace(plan, precise=False) if source.rows * plan.width**2 > _SMALL_WORK else plan
            )
        return plan

    @classmethod
    def _planned(
        cls, schema: Schema, options: RegressorOptions, wanted: Collection[str], find_ids: FindIds
    ) -> "FitPlan":
        options = _resolved(options, schema)
        named = {*wanted, *map(str, options.categorical or ()), *grouping_columns(options)}
        named.update(() if isinstance(options.scaling, str) else options.scaling)
        if formula := formula_of(options):
            ids, (terms, declared, references) = _formula_terms(
                schema, options, formula, named, find_ids
            )
        else:
            ids, declared, references = find_ids(named), frozenset(), {}
            terms = _terms(schema, options, {*ids, *grouping_columns(options)})
        if ids and not terms:
            fact = "Beside the target there is only {columns}, which looks like an id."
            remedy, flag = (
                "To fit on it anyway, name it in {--scaling}.",
                "To fit on it anyway, name it with --feature.",
            )
            raise DataError(Notice("only_ids", fact, remedy, ids, command_remedy=flag))
        design = DesignSpec(tuple(terms))
        left_out = tuple(LeftOut(name, "id", REASON) for name in ids)
        plan = cls(options, schema, design, left_out, declared=declared, references=references)
        has_products = options.solver == "exact" or plan.width <= WIDE or design.has_slopes
        return plan if has_products else replace(plan, products=False)

    @classmethod
    def for_every_column(cls, schema: Schema) -> "FitPlan":
        """To describe a table: every column that can be a term is one, with or without a target."""
        unusable = {
            name for name, kind in zip(schema.names, schema.kinds, strict=True) if kind == "other"
        }
        options = RegressorOptions("none", missing="mean")
        design = DesignSpec(tuple(_terms(schema, options, unusable)))
        return cls(options, schema, design, products=len(design.dense_terms) <= WIDE)

    @property
    def formula(self) -> Formula | None:
        return formula_of(self.options)

    @property
    def absorbed(self) -> AbsorbedFactor | None:
        return self.design.absorbed

    @cached_property
    def width(self) -> int:
        """The dense columns that there will be."""
        terms = self.design.dense_terms
        return sum(map(_planned_width, terms)) if self.formula else len(terms)

    @cached_property
    def takes_one_pass(self) -> bool:
        return takes_one_pass(self.options) and not self.absorbed

    @cached_property
    def roundings(self) -> list[Rounding]:
        """Of each term."""
        return [Rounding.of(term, self.schema) for term in self.design.terms]

    @cached_property
    def targets(self) -> Warping:
        positions, method = list(self.schema.target_positions), self.options.target_scaling
        return Warping(
            positions, [method] * len(positions), [METHODS[method].warp] * len(positions)
        )

    @cached_property
    def reader(self) -> DesignReader:
        return DesignReader(self.design, self.schema.positions, self.targets)

    @cached_property
    def measured(self) -> Sequence[int]:
        """The positions of the numeric inputs, and then of the targets."""
        inputs = [self.schema.positions[each.column] for each in self.design.numeric_inputs]
        positions = inputs + list(self.schema.target_positions)
        in_order = range(len(positions))  # which tables read sooner
        return in_order if positions == list(in_order) else positions

    @cached_property
    def is_plain(self) -> bool:
        """Whether the dense columns are the `measured` ones as they stand."""
        return self.design.is_plain and not self.targets.warped

    def is_declared(self, term: AnyTerm) -> bool:
        """Whether the user said that these are levels."""
        return term.name in (self.options.categorical or ()) or term.name in self.declared

    def is_wanted(self, term: AnyTerm) -> bool:
        """Whether a sparse term stays however many levels it has: the user asked for it."""
        if not (formula := self.formula):
            return self.is_declared(term)
        named = (self.schema.position(name) for name in formula.columns)
        is_named = self.schema.positions[term.inputs[0].column] in named
        return is_named or len(term.variables) > 1 or self.is_declared(term)


@lru_cache(maxsize=32)
def _shared_plan(
    schema: Schema, settings: tuple[Any, ...], wanted: tuple[str, ...]
) -> FitPlan | None:
    """Fits of the same columns, as in a bootstrap, share a plan and all that is worked out from it,
    which is a fifth of a small fit. None if the rows must say whether a column is an id."""
    if named_like_identifiers(schema):
        return None
    options = RegressorOptions(**dict(zip(vars(RegressorOptions()), settings, strict=True)))
    return FitPlan._planned(schema, options, wanted, lambda exempt: [])


def _is_hashable(value: object) -> bool:
    try:
        hash(value)
    except TypeError:
        return False
    return True


def formula_of(options: RegressorOptions) -> Formula | None:
    return None if options.formula is None else parse_formula(options.formula)


def grouping_columns(options: RegressorOptions) -> list[str]:
    """Those named by `groups` and `time`, of options whose names are resolved."""
    assert not isinstance(options.groups, str | int)
    return [str(name) for name in (*(options.groups or ()), options.time) if name is not None]


def takes_one_pass(options: RegressorOptions, *, shows_centres: bool = False) -> bool:
    """Whether one look at each row is enough, as `partial_fit` needs."""
    methods = require_methods(options.scaling) + require_methods(options.target_scaling)
    is_plain = options.vcov in ("auto", "classical") and not grouping_columns(options)
    is_plain &= options.family == "gaussian"
    is_plain &= options.solver == "exact" and methods[-1].affine and isinstance(options.cv, int)
    if formula := formula_of(options):
        is_plain &= not (formula.absorbed or formula.target_scaling or formula.learns)
        # The first batch's centres serve as well as any, unless a penalty or the caller sees them.
        is_plain &= not ((options.alpha or shows_centres) and formula.has_products)
    return is_plain and all(method.study is None for method in methods)


def _resolved(options: RegressorOptions, schema: Schema) -> RegressorOptions:
    """The options with the table's own names, and refused if they contradict each other."""
    options = _as_the_formula_says(options)
    target = require_method(options.target_scaling)
    if not METHODS[target].affine and target not in ("log", "log1p"):
        fact = (
            "{--target-scaling!s} must be an affine method such as 'zscore', or 'log' or "
            "'log1p', not {given!r}."
        )
        raise OptionError(Notice("bad_option", fact, given=target))
    if options.solver == "gd" and options.alpha and (options.alpha == "cv" or options.l1_ratio):
        fact = "{--solver gd} takes only a fixed ridge penalty."
        remedy = "Give {--alpha!s} a number and leave {--l1-ratio!s} at 0, or use {--solver exact}."
        raise OptionError(Notice("bad_option", fact, remedy))
    assert not isinstance(options.groups, str | int)
    if len(options.groups or ()) > 2:
        fact = "{--groups!s} takes one or two columns, not {count:value}."
        remedy = "Put each row's group in a column of the table, and give that column's name."
        raise OptionError(Notice("bad_option", fact, remedy, count=len(options.groups or ())))
    declared = {schema.find(key, "categorical") for key in options.categorical or ()}
    groups = dict.fromkeys(schema.names[schema.find(key, "groups")] for key in options.groups or ())
    return replace(
        options,
        scaling=with_names(options.scaling, schema, "scaling"),
        categorical=tuple(schema.names[j] for j in sorted(declared)) or None,
        groups=tuple(groups) or None,
        time=None if options.time is None else schema.names[schema.find(options.time, "time")],
    )


def _as_the_formula_says(options: RegressorOptions) -> RegressorOptions:
    if not (formula := formula_of(options)):
        return options
    if formula.target_scaling and options.target_scaling not in ("none", formula.target_scaling):
        fact = "The formula takes the target's {warp}, but there is also {given:--target-scaling}."
        figures: dict[str, Any] = {"warp": formula.target_scaling, "given": options.target_scaling}
        raise OptionError(Notice("bad_option", fact, "Leave one of them out.", **figures))
    return replace(
        options,
        target_scaling=formula.target_scaling or options.target_scaling,
        fit_intercept=options.fit_intercept and formula.has_intercept,
    )


def _formula_terms(
    schema: Schema, options: RegressorOptions, formula: Formula, named: set[str], find_ids: FindIds
) -> tuple[list[str], FormulaTerms]:
    """Also the columns that a dot doesn't stand for because they look like ids."""
    formula = spelt_for(schema, formula)
    target = None if formula.target is None else schema.position(formula.target)
    apart = {*grouping_columns(options), *([] if target is None else [schema.names[target]])}
    apart.update(filter(None, [schema.weight]))
    if formula.absorbed:
        apart.add(schema.names[position_in(schema, formula, formula.absorbed)])
    named = {*named, *formula.columns, *apart}
    ids = find_ids(named) if formula.has_dot else []
    others = [name for name in schema.names if name not in apart and name not in ids]
    written = [variable for term in formula.terms(others) for variable in term]
    for piece in (each for variable in written for each in variable.walk()):
        if piece.kind == "name" and schema.positions[piece.text] == target:
            raise formula.refusal(piece, "{name!r} is the target.", "Take it out.", name=piece.text)
    if not (written or options.fit_intercept or formula.absorbed):
        raise formula.refusal(formula.right, "No term is left.", "Add a column.")
    bare = {variable.text for variable in written if variable.kind == "name"}
    plain = {t.inputs[0].column: t for t in _terms(schema, options, set(schema.names) - bare)}
    return ids, Binder(formula, schema, plain).terms(others, options.fit_intercept)


def _planned_width(term: AnyTerm) -> int:
    """A spline's isn't known until it has its knots."""
    return prod(
        each.intervals if isinstance(each, Spline) else each.width for each in term.variables
    )


def _terms(schema: Schema, options: RegressorOptions, excluded: set[str]) -> list[AnyTerm]:
    """A term for each column: its levels if it is text or declared, and otherwise its number."""
    declared, names = set(options.categorical or ()), schema.names
    numeric = numeric_positions(schema, "boolean", "date")
    numeric = [j for j in numeric if names[j] not in declared and names[j] not in excluded]
    methods = methods_by_position(options.scaling, schema, numeric)
    terms: list[AnyTerm] = []
    for j, (name, kind) in enumerate(zip(names, schema.kinds, strict=True)):
        if name in excluded:
            continue
        if kind == "other" or (kind == "date" and name in declared):
            raise DataError(
                f"Column {name!r} has a type that can't be made into "
                f"{'levels' if name in declared else 'terms'}. Convert it to numbers or text."
            )
        if kind == "text" or name in declared:
            terms.append(factor_term(schema, j))
            continue
        method = methods.get(j, "none")
        if kind == "boolean" and not METHODS[method].affine:
            method = "none"  # no curve changes a 0/1 column's fit, and a log can't even take it
        terms.append(Numeric(Input(name, input_kind(kind)), method, METHODS[method].warp))
    return terms
