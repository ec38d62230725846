"""The maximum-likelihood power of Box-Cox and Yeo-Johnson.

The likelihood depends on the rows only through sums of smooth functions of t = ±log|x|. So one
pass puts t into narrow bins, and the search runs on two points for each bin that have its weight,
mean and variance.
"""

from collections.abc import Callable, Sequence

import numpy as np
from msgspec.structs import replace

from unitless.errors import DataError
from unitless.kernels.compiler import Floats
from unitless.kernels.lanes import WIDTH
from unitless.kernels.power import add_to_bins, likelihood_slope
from unitless.scaling.fit_parameters import ColumnsToFit, FittedParameters
from unitless.scaling.warps import BoxCox, YeoJohnson
from unitless.summaries.moments import Stats
from unitless.tables.table import Table

_BINS = 1024
_CACHED_ROWS = 2**15
# A power that flattens one end of the data by more than e^16 would leave under nine digits for
# the inverse, so the search stops there.
_FLATTEST = 16.0


def box_cox(to_fit: ColumnsToFit) -> list[FittedParameters]:
    return _fit(to_fit, lambda stats: BoxCox(1.0, stats.low))


def yeo_johnson(to_fit: ColumnsToFit) -> list[FittedParameters]:
    def start(stats: Stats) -> YeoJohnson:
        if stats.high <= 0:
            return YeoJohnson(1.0, abs(stats.high), -1)
        return YeoJohnson(1.0, max(stats.low, 0.0), 1)

    return _fit(to_fit, start)


def _signed_log(warp: BoxCox | YeoJohnson, x: Floats) -> Floats:
    above, below = (warp.logarithm(x), None) if isinstance(warp, BoxCox) else warp.logarithms(x)
    t: Floats = above if below is None else above - below
    return t


def _fit(
    to_fit: ColumnsToFit, start: Callable[[Stats], BoxCox | YeoJohnson]
) -> list[FittedParameters]:
    positions = to_fit.positions
    warps = list(map(start, to_fit.stats))
    spans = []
    for position, warp, stats in zip(positions, warps, to_fit.stats, strict=True):
        with np.errstate(over="ignore"):
            spans.append(sorted(_signed_log(warp, np.array([stats.low, stats.high])).tolist()))
        if max(map(abs, spans[-1])) > 670:
            raise DataError(
                f"Column {to_fit.source.schema[position].name!r} spans {stats.low:g} to "
                f"{stats.high:g}, too far for a power. Use 'normal' or 'quantile'."
            )

    def summarise(chunk: Table) -> Floats:
        bins = np.zeros((len(positions), _BINS, 3))
        block = chunk.numbers(positions)
        for row in range(0, chunk.rows, _CACHED_ROWS):
            stop = row + _CACHED_ROWS
            weights = np.empty(0) if chunk.weights is None else chunk.weights[row:stop]
            for j, values in enumerate(block.slice(row, stop).copy()):
                low, high = spans[j]
                with np.errstate(all="ignore"):  # a row of no weight may be outside the domain
                    add_to_bins(_signed_log(warps[j], values), weights, low, high, bins[j])
        return bins

    bins = to_fit.source.map_reduce(summarise, lambda ours, theirs: ours + theirs)
    return [
        FittedParameters(replace(warp, power=_best_power(*_points(column, span), span)))
        for warp, column, span in zip(warps, bins, spans, strict=True)
    ]


def _points(bins: Floats, span: Sequence[float]) -> tuple[Floats, Floats]:
    """Two points, mean ± deviation, for each of `bins` (bins, 3), and their weights."""
    used = bins[:, 0].nonzero()[0]
    weight, mean, mean_square = bins[used, 0], *(bins[used, 1:] / bins[used, :1]).T
    spread = np.sqrt(np.maximum(mean_square - mean * mean, 0))
    places = np.concatenate((used + mean - spread, used + mean + spread)) / _BINS
    t = np.clip(span[0] + places * (span[1] - span[0]), span[0], span[1])
    shares, spare = weight / (2 * weight.sum()), np.zeros(-len(t) % WIDTH)  # to fill the lanes
    return np.concatenate((t, spare)), np.concatenate((shares, shares, spare))


def _best_power(t: Floats, shares: Floats, span: Sequence[float]) -> float:
    """Maximise the log-likelihood (λ − 1)·mean(t) − ½·log var(ψ), where ψ is the warped column.

    It is concave, so Brent's method finds the root of its slope. `t` and `shares` are (points,).
    """
    from scipy.optimize import brentq  # slow to import, and only these two methods need it

    below, above = -span[0], span[1]
    reach = max(above, below)
    scaled = t / reach  # in this unit nothing under- or overflows
    work = np.empty((2, len(t)))

    def slope(scaled_power: float) -> float:
        return likelihood_slope(scaled, shares, scaled_power, 2 * reach - scaled_power, work)

    least, most = -_FLATTEST / above, min(1 + _FLATTEST / above, 690 / above)
    if below > 0:
        least, most = max(least, 1 - _FLATTEST / below), min(most, 2 + _FLATTEST / below)
    if slope(least * reach) <= 0:
        return least
    if slope(most * reach) >= 0:
        return most
    return float(brentq(slope, least * reach, most * reach, xtol=1e-13)) / reach
