"""Fitting a scale for each group of rows, by the formulas that fit the whole table's."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from unitless.errors import DataError, OptionError
from unitless.kernels.compiler import Floats, Integers
from unitless.kernels.threads import in_parallel
from unitless.model.group_scales import GroupScales
from unitless.model.records import Matrix
from unitless.notices import Notice
from unitless.options.fitting import ScalerOptions
from unitless.scaling.by_rank import QUARTILES
from unitless.scaling.methods import METHODS, AffineMap, ScaleInputs
from unitless.scaling.scale import Scale, affine_of, bounds_of
from unitless.summaries.by_group import GroupMoments, group_quantiles
from unitless.summaries.levels import Levels
from unitless.tables.source import Source
from unitless.tables.table import Table

_MOST_HELD = 2**27  # values of a file or a Dask collection that are collected for their quartiles
_KINDS: dict[str, Any] = {kind: kind for kind in ("boolean", "date", "duration", "text")}


def require_groupable(source: Source, by: int, methods: Sequence[str]) -> None:
    if curves := sorted({name for name in methods if METHODS[name].learns_warp}):
        fact = "{--by} gives each group a centre and a scale, but not the curve of {curves}."
        remedy = "Use zscore, robust or another linear {--method}, or leave out {--by}."
        raise OptionError(Notice("no_group_method", fact, remedy, curves=curves))
    if source.schema.kinds[by] == "other":
        fact = "{--by!s} names {column!r}, whose cells can't name groups."
        remedy = "Convert it to text or numbers."
        raise DataError(Notice("bad_groups", fact, remedy, [source.schema.names[by]]))


def fit_groups(
    source: Source,
    by: int,
    positions: Sequence[int],
    scales: Sequence[Scale],
    moments: GroupMoments,
    options: ScalerOptions,
    rows: int,
) -> tuple[GroupScales, list[Notice]]:
    """`scales` are the whole table's, which a group borrows from if it has no spread of its own."""
    levels, studied = moments.levels, [j for j, s in enumerate(scales) if METHODS[s.method].study]
    found = _quartiles(source, by, [positions[j] for j in studied], levels, rows)
    quartiles = dict(zip(studied, found, strict=True))

    def fit_column(j: int) -> tuple[Matrix, Integers]:
        whole, stats = scales[j], moments.column(j)
        with np.errstate(all="ignore"):  # an empty group's numbers aren't used
            if whole.warp:
                stats = stats._replace(
                    low=whole.warp.apply(stats.low), high=whole.warp.apply(stats.high)
                )
            own = tuple(quartiles.get(j, ()))
            given = ScaleInputs(stats, own, options.feature_range, options.ddof, np)
            affine = AffineMap(*affine_of(whole.method, given, options.with_mean, np.nan))
            borrows = np.isnan(affine.scale) | (stats.weight == 0)
            affine = affine._replace(scale=np.where(borrows, whole.scale, affine.scale))
            bounds = (
                bounds_of(whole.method, given, affine, options.with_mean) if whole.bounds else ()
            )
        fallback = np.array([whole.center, whole.scale, *(whole.bounds or ())])[:, None]
        numbers = np.array(np.broadcast_arrays(*affine[:2], *bounds))
        numbers = np.c_[np.where(stats.weight > 0, numbers, fallback), fallback]
        if not (np.isfinite(numbers).all() and numbers[1].min() > 1e-308):
            raise DataError(
                f"A group of column {whole.column!r} is too near the limits of float64 for "
                f"{whole.method}. Bring it closer to 1 by a power of ten first."
            )
        return Matrix(numbers), (borrows & (not whole.warp and whole.method != "none")).nonzero()[0]

    fitted = dict(
        zip((s.column for s in scales), in_parallel(fit_column, range(len(scales))), strict=True)
    )
    column, kind = source.schema[by]
    numbers = {name: matrix for name, (matrix, _) in fitted.items()}
    groups = GroupScales(column, _KINDS.get(kind, "number"), tuple(levels.names), numbers)
    vars(groups)["levels"] = levels  # spares hashing the names again
    return groups, _borrowing({name: at for name, (_, at) in fitted.items() if len(at)}, groups)


def _quartiles(
    source: Source, by: int, positions: Sequence[int], levels: Levels, rows: int
) -> list[Floats]:
    """Exact, (3, groups) for each column, which takes all its values at once."""
    if not positions:
        return []
    if rows * (len(positions) + 1) > _MOST_HELD and not isinstance(source, Table):
        fact = "With {--by}, robust holds every value in memory, and {rows:row} are too many."
        raise OptionError(Notice("no_group_method", fact, "Use zscore or minmax.", rows=rows))

    def collect(chunk: Table) -> list[tuple[Integers, Floats]]:
        if chunk.weights is not None:
            fact = "With {--by}, robust can't take {--weight}."
            raise OptionError(Notice("no_group_method", fact, "Use zscore, or no weights."))
        return [(levels.find(chunk.column(by)), chunk.numbers(positions).copy())]

    parts = source.map_reduce(collect, lambda ours, theirs: ours + theirs)
    codes = np.concatenate([own for own, _ in parts])

    def of_column(j: int) -> Floats:
        values = np.concatenate([columns[j] for _, columns in parts])
        return group_quantiles(values, codes, len(levels), QUARTILES)

    return list(in_parallel(of_column, range(len(positions))))


def _borrowing(borrowers: dict[str, Integers], groups: GroupScales) -> list[Notice]:
    if not borrowers:
        return []
    idle = np.unique(np.concatenate(list(borrowers.values())))
    return [
        Notice(
            "no_group_spread",
            "In {count:group} of {by!r}, such as {example!r}, there is no spread in {columns}, so "
            "the whole table's scale is used.",
            "Give each group more rows, or check the data.",
            borrowers,
            count=len(idle),
            by=groups.column,
            example=groups.names[idle[0]],
        )
    ]
