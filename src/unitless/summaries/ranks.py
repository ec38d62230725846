"""Quantiles of one column: exact from all its values, or approximate from a mergeable sketch."""

from dataclasses import dataclass
from functools import lru_cache, reduce

import numpy as np

from unitless.kernels.compiler import Floats

# Thinning moves a rank by at most π / (4·points), once for each doubling of the rows. With the
# most points that stays under 0.1 % for 2¹⁵ chunks even if no errors cancel, and nearly all do.
_FEWEST_POINTS, _MOST_POINTS = 4096, 12_288
_FEWEST_SELECTED = 2048  # fewer values are sorted sooner


@dataclass(frozen=True)
class Ranks:
    """Sorted values with their weights, each (n,). Missing values are left out."""

    values: Floats  # rising
    weights: Floats | None  # None if each value counts once
    step: float  # the weight of one repeat: 1, or the least weight if that is less

    @classmethod
    def of(cls, values: Floats, weights: Floats | None = None) -> "Ranks":
        """Takes `values` over, and sorts it in place."""
        if weights is None:
            values.sort()
            return cls._of_sorted(values)
        present = ~np.isnan(values) & (weights > 0)
        values, weights = values[present], weights[present]
        order = np.argsort(values)
        step = max(weights.min(initial=1.0), min(1e-12 * weights.sum(), 1.0))
        return cls(values[order], weights[order], float(step))

    @classmethod
    def _of_sorted(cls, values: Floats) -> "Ranks":
        return cls(values[: np.searchsorted(values, np.nan)], None, 1.0)

    @classmethod
    def of_each(
        cls, columns: Floats, weights: Floats | None, shares: Floats | None = None
    ) -> list["Ranks"]:
        """`of` each of (k, n) columns. With a few rising `shares`, they may be good only for those
        quantiles: by quickselect. One call takes them all, as threads wait for each other between
        calls."""
        rows = columns.shape[1]
        if weights is not None or not rows:
            return [cls.of(values, weights) for values in columns]
        if shares is None or rows < _FEWEST_SELECTED:
            columns.sort()
            return list(map(cls._of_sorted, columns))
        if np.isnan(columns.min()):
            return [cls.of_each(v[v == v][None], None, shares)[0] for v in columns]
        _select(columns, sorted(set((shares * (rows - 1)).astype(int).tolist())))
        return [cls(values, None, 1.0) for values in columns]

    @property
    def weight(self) -> float:
        return len(self.values) if self.weights is None else float(self.weights.sum())

    @property
    def repeats(self) -> float:
        """The number of values, with weights counted as repeats."""
        return min(self.weight / self.step, 1e15)

    def merge(self, other: "Ranks", capacity: int = 0) -> "Ranks":
        """Exact up to `capacity` values. More are replaced by weighted quantiles."""
        values = np.concatenate((self.values, other.values))
        if self.weights is None and other.weights is None:
            merged = Ranks.of(values)
        else:
            order = np.argsort(values, kind="stable")  # linear for two sorted runs
            weights = np.concatenate((self._weights(), other._weights()))[order]
            merged = Ranks(values[order], weights, min(self.step, other.step))
        points = min(max(capacity, _FEWEST_POINTS), _MOST_POINTS)
        return merged._thinned(points) if len(values) > max(capacity, points) else merged

    def _thinned(self, points: int) -> "Ranks":
        """The middle quantile of each of `points` bins, which narrow to one value at both ends."""
        middles, weights = _bins(points, self.repeats, self.weight)
        return Ranks(self.quantiles(middles), weights, self.step)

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
        nearest = np.rint(places)
        places = np.where(abs(places - nearest) < 1e-9, nearest, places)
        below = places.astype(np.int64)
        low, high = self.values[below], self.values[np.minimum(below + 1, last)]
        quantiles: Floats = low + (places - below) * (high - low)
        return quantiles

    def _weights(self) -> Floats:
        return np.ones(len(self.values)) if self.weights is None else self.weights


@dataclass(frozen=True)
class QuantileSketch:
    """A merge-and-reduce sketch, in the manner of Munro and Paterson.

    A layer is merged only with one of like weight, so that in whatever order chunks come, a value
    is thinned about log₂(chunks) times.
    """

    layers: tuple[Ranks, ...]  # the heaviest first
    capacity: int

    def merge(self, other: "QuantileSketch") -> "QuantileSketch":
        layers = list(self.layers)
        for layer in other.layers:
            while layers and layers[-1].weight <= 1.5 * layer.weight:
                layer = layers.pop().merge(layer, self.capacity)
            layers.append(layer)
        return QuantileSketch(tuple(layers), self.capacity)

    def whole(self) -> Ranks:
        return reduce(lambda above, below: below.merge(above, self.capacity), reversed(self.layers))


def _select(columns: Floats, places: list[int]) -> None:
    """Put at each place of (k, n) columns, and the one after it, the value that sorting would."""
    if not places:
        return
    at = places[middle := len(places) // 2]
    columns.partition(at)  # NumPy has vector code for one place, but not for several
    _select(columns[:, :at], places[:middle])
    _select(above := columns[:, at + 1 :], later := [k - at - 1 for k in places[middle + 1 :]])
    if (lowest := above[:, : later[0]] if later else above).size:
        lowest[:, 0] = lowest.min(axis=1)  # what was there is of no use


@lru_cache(maxsize=32)  # columns with no gaps share the arrays
def _bins(points: int, repeats: float, weight: float) -> tuple[Floats, Floats]:
    """The share of the ranks below each bin's middle, and each bin's weight.

    The edges are at the shares sin²(π/2 · i/points), as with the t-digest's arcsine scale.
    """
    shares = np.sin(np.linspace(0, np.pi / 2, points + 1)) ** 2
    inner = (shares * repeats).round().clip(1, repeats - 1)
    edges = np.unique(np.concatenate(([0, repeats], inner)))
    return (edges[:-1] + edges[1:] - 1) / 2 / (repeats - 1), np.diff(edges) * (weight / repeats)
