"""The methods that rest on ranks: quartiles, and maps to a uniform or a Gaussian shape."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from math import ceil
from statistics import NormalDist
from typing import Any, TypeVar

import numpy as np

from unitless.kernels.compiler import Floats
from unitless.kernels.threads import in_parallel, thread_count
from unitless.scaling.fit_parameters import ColumnsToFit, FittedParameters
from unitless.scaling.warps import Knots
from unitless.summaries.ranks import QuantileSketch, Ranks
from unitless.tables.table import Table

KNOTS = 1000
QUARTILES = np.array([0.25, 0.5, 0.75])
EXACT_CELLS = 2**21  # a streamed table keeps all its values up to this many
_ONE_TASK = 2**15  # cells that are sorted sooner than handed to another thread
_CACHED_CELLS = 2**19
_GAUSSIAN = NormalDist()

Result = TypeVar("Result")


def quartiles(to_fit: ColumnsToFit) -> list[FittedParameters]:
    return _from_ranks(
        to_fit,
        lambda r: FittedParameters(quartiles=tuple(r.quantiles(QUARTILES).tolist())),
        QUARTILES,
    )


def uniform_knots(to_fit: ColumnsToFit) -> list[FittedParameters]:
    """The empirical distribution function, as lines through up to `KNOTS` even quantiles."""

    def find(ranks: Ranks) -> FittedParameters:
        even, as_tuple = _even_shares(min(round(ranks.repeats), KNOTS))
        inputs, shares = _without_ties(ranks.quantiles(even), even)
        return FittedParameters(
            Knots(inputs, as_tuple if shares is even else tuple(shares.tolist()))
        )

    return _from_ranks(to_fit, find)


def gaussian_knots(to_fit: ColumnsToFit) -> list[FittedParameters]:
    """The i-th of n values goes to Φ⁻¹((i − ½) / n). Many values get knots evenly spaced in z."""

    def find(ranks: Ranks) -> FittedParameters:
        n = min(ranks.repeats, 1e12)
        if n <= KNOTS:
            shares = np.linspace(0, 1, round(n))
        else:
            scores = np.linspace(1, -1, KNOTS) * _GAUSSIAN.inv_cdf(0.5 / n)
            below = np.array(list(map(_GAUSSIAN.cdf, scores.tolist())))
            shares = np.concatenate(([0], (below[1:-1] * n - 0.5) / (n - 1), [1]))
        inputs, shares = _without_ties(ranks.quantiles(shares), shares)
        below = (shares * (n - 1) + 0.5) / n
        return FittedParameters(Knots(inputs, tuple(map(_GAUSSIAN.inv_cdf, below.tolist()))))

    return _from_ranks(to_fit, find)


@lru_cache(maxsize=4)  # the columns of a table share them
def _even_shares(count: int) -> tuple[Floats, tuple[float, ...]]:
    shares = np.linspace(0, 1, count)
    return shares, tuple(shares.tolist())


def _without_ties(values: Floats, shares: Floats) -> tuple[tuple[float, ...], Floats]:
    """Equal values take the middle of their ranks, which keeps the map invertible."""
    rises = (values[1:] > values[:-1]).nonzero()[0]
    if len(rises) == len(values) - 1:
        return tuple(values.tolist()), shares
    first, last = np.append(0, rises + 1), np.append(rises, len(values) - 1)
    return tuple(values[first].tolist()), (shares[first] + shares[last]) / 2


def _from_ranks(
    to_fit: ColumnsToFit, find: Callable[[Ranks], FittedParameters], shares: Floats | None = None
) -> list[FittedParameters]:
    positions = to_fit.positions
    if not isinstance(to_fit.source, Table):
        capacity = EXACT_CELLS // len(positions)

        def summarise(chunk: Table) -> list[Any]:
            columns = chunk.numbers(positions).copy()
            return [
                QuantileSketch((Ranks.of(values, chunk.weights),), capacity) for values in columns
            ]

        return to_fit.source.map_reduce(
            summarise,
            lambda ours, theirs: list(map(QuantileSketch.merge, ours, theirs)),
            lambda sketches: [find(sketch.whole()) for sketch in sketches],
        )

    return from_sorted_columns(to_fit.source, positions, find, shares)


def from_sorted_columns(
    table: Table,
    positions: Sequence[int],
    find: Callable[[Ranks], Result],
    shares: Floats | None = None,
) -> list[Result]:
    """`find` on each column's exact ranks, or on those of a few `shares`. A few whole columns are
    sorted at a time."""
    most = max(8, _CACHED_CELLS // (table.rows or 1))
    tasks = thread_count() * ceil(len(positions) / (most * thread_count()))  # as many for each core
    step = max(ceil(len(positions) / (tasks or 1)), _ONE_TASK // (table.rows or 1), 1)

    def sort_group(first: int) -> list[Result]:
        columns = table.numbers(positions[first : first + step]).copy()
        return list(map(find, Ranks.of_each(columns, table.weights, shares)))

    groups = in_parallel(sort_group, range(0, len(positions), step))
    return [result for group in groups for result in group]
