"""From the coefficients of a design's columns to those that are reported, as R reports them.

A design has a column for every level, and takes powers and products of centred numbers. Reported
effects are against a reference level (treatment contrasts), and are of the raw numbers. Both
changes move part of a term to its margins: the terms that lack some of its variables.

`coef` is (…, 1 + columns) throughout, with the constant first.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import product
from math import comb

import numpy as np

from unitless.design.spec import DesignSpec
from unitless.design.terms import Factor, Numeric, Poly, Term
from unitless.kernels.block import Array
from unitless.kernels.compiler import Flags, Floats


class _Margins:
    """Each term's coefficients as a grid, with an axis for each of its variables."""

    def __init__(self, design: DesignSpec, intercept: bool) -> None:
        self.design, self._places = design, dict[frozenset[str], int]()
        for k, term in reversed(list(enumerate(design.terms))) if design.has_products else ():
            self._places[_key(term.variables)] = k
        # Without an intercept, the first factor keeps all its levels and takes the constant's part.
        first = (k for k, term in enumerate(design.terms) if isinstance(term, Factor))
        self._places[frozenset()] = -1 if intercept else next(first, -2)

    def find(self, variables: Iterable[Term]) -> int:
        """The term that has just these; −1 for the intercept, and −2 if there is none."""
        return self._places.get(_key(variables), -2)

    def grid(self, k: int, coef: Array) -> Array:
        """A view: (…, the columns of each of `_axes`)."""
        span, axes = self.design.spans[k], _axes(self.design.terms[k])
        own = coef[..., 1 + span.start : 1 + span.stop]
        return own.reshape(*coef.shape[:-1], *(each.width for each in axes))

    def add(self, variables: Sequence[Term], block: Floats, coef: Floats) -> None:
        """Add a grid over some variables to their term."""
        if (k := self.find(variables)) < 0:
            coef[..., 0] += block.reshape(coef.shape[:-1])
            return
        lead, axes = coef.ndim - 1, [each.name for each in _axes(self.design.terms[k])]
        names = [each.name for each in variables]
        order = sorted(range(len(names)), key=lambda j: [*axes, *names].index(names[j]))
        sizes = [variables[names.index(name)].width if name in names else 1 for name in axes]
        block = block.transpose(*range(lead), *(lead + j for j in order))
        self.grid(k, coef)[...] += block.reshape(*coef.shape[:-1], *sizes)

    def contrasted(self) -> Iterator[tuple[int, int, int]]:
        """R's rule: a factor has a reference where the term without it is in the model. Gives the
        term, the factor's axis and that margin, with the widest interactions first."""
        terms = self.design.terms
        for k in sorted(
            (k for k, t in enumerate(terms) if t.factors), key=lambda k: -len(terms[k].variables)
        ):
            axes = _axes(terms[k])
            for axis in range(len(terms[k].factors)):
                if (margin := self.find(axes[:axis] + axes[axis + 1 :])) not in (k, -2):
                    yield k, axis, margin


def _axes(term: Term) -> list[Term]:
    return sorted(term.variables, key=lambda each: not each.factors)


def _key(variables: Iterable[Term]) -> frozenset[str]:
    """A factor of one level is the constant 1."""
    return frozenset(v.name for v in variables if not (v.factors and v.width == 1))


def is_reported(design: DesignSpec, intercept: bool) -> Flags:
    """False for an offset, and for the columns of a reference level."""
    if not (design.offsets or design.sparse_terms):
        return design.is_dense
    reported = np.ones(1 + design.width, bool)
    for j in design.offsets:
        reported[1 + j] = False
    if design.sparse_terms:
        margins = _Margins(design, intercept)
        for k, axis, _ in margins.contrasted():
            np.moveaxis(margins.grid(k, reported), axis, 0)[0] = 0
    return reported[1:]


def as_reported(design: DesignSpec, intercept: bool, coef: Floats) -> Floats:
    """The same linear function, of raw numbers and with 0 for every reference level."""
    if not design.has_products:
        return against_references(design, intercept, coef)
    margins = _Margins(design, intercept)
    with np.errstate(all="ignore"):  # callers check for overflow
        return _moved(margins, _of_raw_numbers(margins, coef), _reference, is_raw=True)


def against_references(design: DesignSpec, intercept: bool, coef: Floats) -> Floats:
    """The same linear function of the design's columns, with 0 for every reference level."""
    return (
        _moved(_Margins(design, intercept), coef.copy(), _reference)
        if design.sparse_terms
        else coef
    )


def about_averages(design: DesignSpec, intercept: bool, coef: Floats) -> Floats:
    """The same with effects that average 0 over the rows, whatever the levels are called."""
    return _moved(_Margins(design, intercept), coef.copy(), _average)


def _reference(grid: Floats, axis: int, factor: Factor) -> Floats:
    return grid.take([0], axis)


def _average(grid: Floats, axis: int, factor: Factor) -> Floats:
    average: Floats = np.average(grid, axis, factor.shares, keepdims=True)
    return average


def _moved(
    margins: _Margins,
    coef: Floats,
    baseline: Callable[[Floats, int, Factor], Floats],
    is_raw: bool = False,
) -> Floats:
    """Move each factor's `baseline` to its margin, in place. Unless the numbers are raw, a term
    stays as it is where its margin centres them otherwise."""
    terms, lead = margins.design.terms, coef.ndim - 1
    for k, axis, margin in margins.contrasted():
        rest, grid = _axes(terms[k]), margins.grid(k, coef)
        taken = baseline(grid, lead + axis, rest.pop(axis).factors[0])
        block, numbers = taken.squeeze(lead + axis), {v for v in rest if not (v.factors or is_raw)}
        if numbers and isinstance(terms[margin], Numeric):  # which holds x, not u
            (part,) = numbers
            if not isinstance(part, Poly) or part.alone:
                continue
            block = block / part.size
            margins.add([], block * -part.center, coef)
        elif numbers and not numbers <= set(terms[margin].variables):
            continue
        grid -= taken
        margins.add(rest, block, coef)
    return coef


def _of_raw_numbers(margins: _Margins, coef: Floats) -> Floats:
    """By the binomial theorem, ((x − c) / s)ᵏ = Σⱼ C(k, j)·(−c / s)ᵏ⁻ʲ·xʲ / sʲ. A power of x that
    isn't the term's own goes to a margin."""
    terms, raw, lead = margins.design.terms, coef.copy(), coef.ndim - 1
    changed = [k for k, t in enumerate(terms) if any(isinstance(v, Poly) for v in t.variables)]
    for k in changed:
        margins.grid(k, raw)[...] = 0
    for k in changed:
        axes = _axes(terms[k])
        for choice in product(*map(_expansion, axes)):
            block = margins.grid(k, coef)
            for axis, (_, matrix) in enumerate(choice, lead):
                if matrix is not None:
                    block = np.moveaxis(np.moveaxis(block, axis, -1) @ matrix, -1, axis)
            held = [variable for variable, _ in choice if variable]
            if held == axes:
                margins.grid(k, raw)[...] += block
            else:
                shape = (*coef.shape[:-1], *(each.width for each in held))
                margins.add(held, block.reshape(shape), raw)
    return raw


def _expansion(variable: Term) -> list[tuple[Term | None, Floats | None]]:
    """The variable's columns as a sum of raw ones: whose they are, and the matrix to them."""
    if not isinstance(variable, Poly):
        return [(variable, None)]
    lower, degree = variable.lower, variable.degree
    k, j = np.arange(len(lower), 1 + degree)[:, None], np.arange(1 + degree)
    counts = np.array([[comb(a, b) for b in j] for a in k[:, 0]])
    matrix = counts * (-variable.center / variable.size) ** np.maximum(k - j, 0) / variable.size**j
    added = [(each, matrix[:, [power]]) for power, each in enumerate(lower) if variable.center]
    return [(variable, matrix[:, len(lower) :]), *added]
