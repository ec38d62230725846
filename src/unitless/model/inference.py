"""Standard errors and intervals, as R's `lm` defines them."""

from functools import cached_property
from math import nan, sqrt

import numpy as np

from unitless.errors import OptionError
from unitless.kernels.compiler import Floats
from unitless.kernels.leverage import squared_lengths
from unitless.model.regression import Model


class Statistics:
    """What a term, or a whole model, has no inference for is NaN."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self.rank = int(model.reader.used.sum()) + model.options.fit_intercept
        self.freedom = model.rows.used - self.rank

    @cached_property
    def origins(self) -> Floats:
        return np.where(self._model.options.fit_intercept, self._model.reader.means, 0.0)

    @cached_property
    def sizes(self) -> Floats:
        spreads = np.array([term.spread for term in self._model.terms])
        sizes = np.hypot(spreads, self._model.reader.means - self.origins)
        return np.where(self._model.reader.used, sizes, 1.0)

    @property
    def residual_error(self) -> float:
        """σ: the deviation of a row of weight 1."""
        model = self._model
        return (
            model.score.rmse * sqrt(model.rows.weight / self.freedom) if self.freedom > 0 else nan
        )

    @property
    def adjusted_r2(self) -> float:
        model = self._model
        if model.score.r2 is None or self.freedom <= 0:
            return nan
        return (
            1
            - (1 - model.score.r2) * (model.rows.used - model.options.fit_intercept) / self.freedom
        )

    @cached_property
    def vif(self) -> Floats:
        vif = np.full(len(self._model.terms), nan)
        if self._model.inference:
            vif[self._model.reader.used] = np.square(self._model.inference.whitening.matrix).sum(0)
        return vif

    @property
    def stderr(self) -> Floats:
        errors: Floats = self.residual_error * np.sqrt(self.vif / self._model.rows.weight)
        return errors / self.sizes

    @property
    def intercept_stderr(self) -> float:
        model = self._model
        if not (model.inference and model.options.fit_intercept):
            return nan
        return self.residual_error * sqrt(model.inference.origin_leverage / model.rows.weight)

    def critical_t(self, level: float) -> float:
        from scipy.special import stdtrit  # slow to import, and a bare fit doesn't need it

        if not (isinstance(level, float | np.floating) and 0 < level < 1):
            raise OptionError(f"The level must be between 0 and 1, such as 0.95, not {level!r}.")
        return -float(stdtrit(self.freedom, (1 - level) / 2)) if self.freedom > 0 else nan

    def p_values(self, t: Floats) -> Floats:
        from scipy.special import stdtr

        return np.asarray(2 * stdtr(max(self.freedom, 1), -abs(t)))

    def require_intervals(self) -> None:
        if self._model.alpha:
            raise OptionError("A penalised fit has no intervals. Fit it with alpha=0.")
        if not self._model.inference:
            raise OptionError("Descent on over 1,000 terms has no intervals. Use solver='exact'.")
        if self.freedom <= 0:
            raise OptionError("Intervals need more training rows than terms. Fit on more rows.")

    def prediction_errors(self, standardised: Floats) -> Floats:
        """The standard error of a new observation at each row of (term − origin) / size."""
        model = self._model
        assert model.inference
        distances = squared_lengths(model.inference.whitening.matrix, standardised)
        leverage = model.options.fit_intercept + distances
        errors: Floats = self.residual_error * np.sqrt(1 + leverage / model.rows.weight)
        return errors
