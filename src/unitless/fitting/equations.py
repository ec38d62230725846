"""The normal equations of a design: cross-products of [1, terms, target], with the gaps filled.

Columns are in the survey's frame, (x − shift)·unit. A fit is a `residual`: the double-double
weights that combine those columns into target − prediction.
"""

from functools import cached_property
from math import hypot

import numpy as np

from unitless.fitting.design import Design
from unitless.kernels import algebra
from unitless.kernels.compiler import Flags, Floats
from unitless.kernels.cross_products import SHIFT, UNIT
from unitless.kernels.double_double import exact_sum
from unitless.solvers.exact import collinearity_limits, times
from unitless.summaries.cross_products import CrossProducts, Level


class Equations:
    def __init__(self, design: Design, whole: CrossProducts) -> None:
        self._design, self._whole = design, whole
        self.centred = design.plan.options.fit_intercept
        self._frame = whole.frame
        if not self.centred:
            self._frame = whole.frame.copy()
            self._frame[SHIFT] = 0
        places = whole.places()
        columns = [places[key] if isinstance(key, Level) else 1 + key for key in design.sources]
        self._order = np.array([0, *columns, whole.width])
        frame = np.zeros((2, len(whole.sums[0])))
        frame[UNIT] = 1
        frame[:, 1 : 1 + whole.width] = self._frame[:2]
        self.shift, self.unit = frame.take(self._order, axis=1)
        self.sums = self.of(whole)
        self.wanted: Flags = np.array([self.centred, *(term.used for term in design.terms), True])

    def of(self, part: CrossProducts) -> Floats:
        """The same equations for some of the rows."""
        whole = self._whole
        sums = part.sums
        if part is not whole or whole.missing or not self.centred:
            sums = part.expressed_in(self._frame, whole.indicators)
        if whole.missing:
            columns, places = np.array(list(whole.missing)), whole.places()
            means = [self._design.stats[j].mean for j in whole.missing]
            amounts = np.array((means, self._frame[SHIFT, columns])) * self._frame[UNIT, columns]
            sources = np.array([places[j] for j in whole.missing])
            algebra.add_columns(sums, 1 + columns, sources, amounts)
        return sums.take(self._order, axis=1).take(self._order, axis=2)

    @cached_property
    def sizes(self) -> Floats:
        """Each column's spread or, without an intercept, its root mean square."""
        target = self._design.stats[-1]
        pairs = [(term.mean, term.spread) for term in self._design.terms]
        pairs.append((target.mean, target.spread))
        sizes = [hypot(spread, 0 if self.centred else mean) for mean, spread in pairs]
        in_frame: Floats = np.array([0.0, *sizes]) * self.unit
        return in_frame

    def limits(self, sums: Floats) -> Floats:
        """When a column counts as collinear, on the rows of `sums`."""
        weight, means = sums[0, 0, 0], sums[0, 0] / sums[0, 0, 0]
        squares = abs(sums[0].diagonal())
        variation = abs(squares - weight * means * means)
        norms = np.sqrt(variation + weight * (means + self.shift * self.unit) ** 2)
        rounding = np.array([0.0, *self._design.roundings, 0.0]) * norms
        return collinearity_limits(
            squares, rounding, variation if self.centred else squares, self._whole.precise
        )

    def covariance(self, sums: Floats) -> Floats:
        """Mean products of [terms, target], about their means if there is an intercept."""
        if not self.centred:
            products: Floats = sums[0, 1:, 1:] / sums[0, 0, 0]
            return products
        covariance = np.empty((len(sums[0]) - 1,) * 2)
        algebra.centre(sums, covariance)
        return covariance

    def coef(self, residual: Floats) -> Floats:
        """In raw units."""
        coef: Floats = 0.0 - residual[0, 1:-1] * (self.unit[1:-1] / self.unit[-1])
        return coef

    def evaluate(self, residuals: Floats, terms: Floats) -> Floats:
        """Each residual of a row that has these raw terms and a target of 0."""
        point = np.concatenate(((1.0,), terms, (0.0,)))
        values: Floats = times(residuals, np.array(exact_sum(point, -self.shift)) * self.unit)[0]
        return values

    def prediction(self, residual: Floats, terms: Floats) -> float:
        return 0.0 - float(self.evaluate(residual[:, None], terms)[0] / self.unit[-1])

    def residual(self, coef: Floats, sums: Floats) -> Floats:
        """Of these raw coefficients, with the intercept that suits them on the rows of `sums`."""
        residual = np.zeros((2, len(self.unit)))
        residual[0, 1:-1], residual[0, -1] = -coef * (self.unit[-1] / self.unit[1:-1]), 1
        if self.centred:
            residual[0, 0] = -times(sums[:, :1], residual)[0, 0] / sums[0, 0, 0]
        return residual
