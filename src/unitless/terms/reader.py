"""Reading the terms of a chunk: to combine them with coefficients, or to write them out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from unitless.kernels.affine import rescale, unchanged
from unitless.kernels.block import Block
from unitless.kernels.compiler import Floats, Integers
from unitless.kernels.linear import COEFFICIENT, FILL, PIVOT, evaluate
from unitless.scaling.warping import Warping
from unitless.tables.table import Table
from unitless.terms.features import Factor, Feature, Numeric, Term

# What a cell of a factor can be, other than the number of a term.
REFERENCE, UNSEEN = -1, -2


class Cells(NamedTuple):
    numbers: Block  # warped
    levels: list[Integers]  # for each factor and row, the term that is on


class Weights(NamedTuple):
    """Coefficients, laid out for `Reader.combine`."""

    parameters: Floats
    effects: Floats  # by term, then for an unseen level and for the reference
    baseline: float


class Reader:
    """The features that have a term in use. Its methods take the numeric ones first."""

    def __init__(self, features: Sequence[Feature], terms: Sequence[Term]) -> None:
        self.numerics: list[Numeric] = []
        self.factors: list[Factor] = []
        self._term_of_level: list[dict[str | None, int]] = []
        numeric_terms, first = [], 0
        for feature in features:
            if isinstance(feature, Numeric):
                if terms[first].used:
                    self.numerics.append(feature)
                    numeric_terms.append(first)
                first += 1
                continue
            own = {level: first + k for k, level in enumerate(feature.levels)}
            if any(terms[k].used for k in own.values()):
                self.factors.append(feature)
                self._term_of_level.append(dict.fromkeys(feature.reference, REFERENCE) | own)
            first += len(own)
        self.columns = [f.column for f in self.numerics] + [f.column for f in self.factors]
        self.numeric_terms = np.array(numeric_terms, np.int64)
        self.used = np.array([term.used for term in terms], bool)
        self.means = np.array([term.mean for term in terms])
        self.warped = any(feature.scale.warp for feature in self.numerics)

    def warping(self, positions: Sequence[int]) -> Warping:
        scales = [feature.scale for feature in self.numerics]
        return Warping(
            positions[: len(scales)], [s.method for s in scales], [s.warp for s in scales]
        )

    def read(self, chunk: Table, positions: Sequence[int]) -> Cells:
        if not (self.warped or self.factors):
            return Cells(chunk.numbers(positions), [])
        count = len(self.numerics)
        numbers = chunk.numbers(positions[:count])
        if self.warped:
            numbers = self.warping(positions).apply(numbers)
        levels = []
        factors = zip(self.factors, positions[count:], self._term_of_level, strict=True)
        for factor, position, term_of in factors:
            labels = chunk.labels(position)
            names = map(_as_number, labels.levels) if factor.numeric else labels.levels
            terms = [term_of.get(label, UNSEEN) for label in (*names, None)]
            levels.append(np.array(terms)[labels.codes])
        return Cells(numbers, levels)

    def pivots(self, centred: bool) -> Floats:
        """Where each term is measured from. Raw coefficients would lose digits on timestamps."""
        pivots = np.zeros(len(self.means))
        if centred:
            pivots[self.numeric_terms] = self.means[self.numeric_terms]
        return pivots

    def weights(self, coef: Floats, baseline: float, *, centred: bool, fill: bool) -> Weights:
        parameters = np.empty((5, len(self.numerics)))
        parameters[PIVOT] = self.pivots(centred)[self.numeric_terms]
        parameters[COEFFICIENT] = coef[self.numeric_terms]
        parameters[FILL] = self.means[self.numeric_terms] if fill else np.nan
        parameters[FILL + 1 :] = [[-np.inf], [np.inf]]
        return Weights(parameters, np.append(coef, (np.nan, 0.0)), baseline)

    def combine(self, cells: Cells, weights: Weights, out: Floats) -> tuple[Floats, bool]:
        """Write the linear predictor. Returns what `evaluate` saw of the numeric terms."""
        seen = evaluate(cells.numbers, weights.parameters, weights.baseline, out)
        for terms in cells.levels:
            out += weights.effects[terms]
        return seen

    def write(self, cells: Cells, centers: Floats, scales: Floats, out: Floats, fill: bool) -> None:
        """Write (term − center) / scale for the terms in use, as the columns of `out`."""
        column_of = np.append(np.where(self.used, self.used.cumsum() - 1, -1), (-1, -1))
        if cells.levels:
            out[:] = (-centers / scales)[self.used]
        for terms in cells.levels:
            rows = (column_of[terms] >= 0).nonzero()[0]
            out[rows, column_of[terms[rows]]] += 1 / scales[terms[rows]]
        numbers, columns = cells.numbers, column_of[self.numeric_terms]
        parameters = unchanged(numbers.width)
        parameters[:2] = centers[self.numeric_terms], scales[self.numeric_terms]
        if numbers.is_row_major():
            rescale(numbers, Block.of_matrix(out).select(columns), parameters)
        else:
            scaled = np.empty((numbers.rows, numbers.width), order="F")
            rescale(numbers, Block.of_matrix(scaled), parameters)
            out[:, columns if cells.levels else slice(None)] = scaled
        if fill:
            np.copyto(out, ((self.means - centers) / scales)[self.used], where=np.isnan(out))


def _as_number(label: str) -> str:
    """Where the levels were numbers, the text 007 is the level 7."""
    return (label.lstrip("0") or "0") if label.isdecimal() else label
