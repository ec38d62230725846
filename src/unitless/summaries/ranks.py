"""One column's values in order: all of them, or a fixed number that stand for the rest."""

from dataclasses import dataclass

import numpy as np

from unitless.kernels.compiler import Floats

# Thinning moves a rank by at most 1 / (2·points), and a value is thinned once for each level of
# the merge tree: under 0.1 % for up to 2¹⁵ chunks.
_POINTS = 8192


@dataclass(frozen=True)
class Ranks:
    values: Floats  # rising
    weights: Floats | None  # None if each value counts once
    step: float  # the weight of one repeat: 1, or the least weight if that is less

    @classmethod
    def of(cls, values: Floats, weights: Floats | None = None) -> "Ranks":
        """Takes `values` over, and sorts it in place."""
        if weights is None:
            values.sort()
            return cls(values[: np.searchsorted(values, np.nan)], None, 1.0)
        present = ~np.isnan(values) & (weights > 0)
        values, weights = values[present], weights[present]
        order = np.argsort(values)
        return cls(values[order], weights[order], float(weights.min(initial=1.0)))

    @property
    def repeats(self) -> float:
        """The number of values, with weights counted as repeats."""
        return len(self.values) if self.weights is None else float(self.weights.sum()) / self.step

    def merge(self, other: "Ranks", exact_up_to: int = 0) -> "Ranks":
        if len(self.values) + len(other.values) > exact_up_to:
            self, other = self.thinned(), other.thinned()
        values = np.concatenate((self.values, other.values))
        if self.weights is None and other.weights is None:
            return Ranks.of(values)
        merged = Ranks.of(values, np.concatenate((self._weights(), other._weights())))
        return Ranks(merged.values, merged.weights, min(self.step, other.step))

    def thinned(self) -> "Ranks":
        """The middle of each of a fixed number of equal shares, and the two extremes."""
        if len(self.values) <= _POINTS + 2:
            return self
        shares = np.concatenate(([0], (np.arange(_POINTS) + 0.5) / _POINTS, [1]))
        weights = np.full(_POINTS + 2, (self.repeats - 2) * self.step / _POINTS)
        weights[[0, -1]] = self.step
        return Ranks(self.quantiles(shares), weights, self.step)

    def quantiles(self, shares: Floats) -> Floats:
        """`numpy.quantile` of the values, each repeated by its weight."""
        last = len(self.values) - 1
        if self.weights is None:
            places = shares * last
        else:  # a value holds its place from its first repeat to its last
            ends = np.cumsum(self.weights)
            edges = np.column_stack((ends - self.weights, ends - self.step)).ravel()
            edges = np.maximum.accumulate(edges)
            places = np.interp(shares * edges[-1], edges, np.arange(len(edges)) // 2)
        # A share such as 3/7 must land on its value, or ties would be split by rounding.
        places = np.where(abs(places - places.round()) < 1e-9, places.round(), places)
        below = places.astype(np.int64)
        low, high = self.values[below], self.values[np.minimum(below + 1, last)]
        quantiles: Floats = low + (places - below) * (high - low)
        return quantiles

    def _weights(self) -> Floats:
        return np.ones(len(self.values)) if self.weights is None else self.weights
