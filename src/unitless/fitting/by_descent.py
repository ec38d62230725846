"""Feeding the rows of a source to gradient descent."""

from collections.abc import Iterable
from functools import partial
from math import sqrt

import numpy as np
from msgspec.structs import replace

from unitless.design.matrix import DesignChunk, DesignReader
from unitless.design.spec import DesignSpec
from unitless.fitting.penalties import ScaledColumns
from unitless.fitting.row_classes import classify_rows, group_of_rows, is_among
from unitless.kernels.compiler import Floats
from unitless.solvers.automatic import automatic_descent
from unitless.solvers.batches import Batch, Problem, RowScaling
from unitless.solvers.plain import plain_descent
from unitless.solvers.solution import Solution
from unitless.tables.source import Source
from unitless.tables.table import Table

_LEAST_SPREAD = 1e-300  # the reciprocal of one much smaller overflows


def descend(
    source: Source, scaled: ScaledColumns, covariance: Floats | None, every_row: bool
) -> Solution:
    """On the rows that the columns were made from, which may be `every_row` of the source."""
    columns, used = scaled.columns, scaled.used
    options, target = columns.plan.options, columns.target_scale
    on_visit = bool(columns.stds[used].min(initial=1) > _LEAST_SPREAD)
    batch = partial(_batch, scaled=scaled, every_row=every_row, unscaled=on_visit)
    held = [batch(source)] if isinstance(source, Table) else None

    def batches() -> Iterable[Batch]:
        return held or map(batch, source.tables())

    mean, spread = columns.target.mean, columns.target.spread / target.scale
    if offsets := columns.design.offsets:
        mean -= (columns.means - columns.pivots)[offsets].sum()
        spread = spread if covariance is None else sqrt(max(covariance[-1, -1], 0))
    problem = Problem(
        batches=batches,
        names=[name for name, is_used in zip(columns.names, used, strict=True) if is_used],
        rows=columns.rows.rows,
        total_weight=columns.rows.weight,
        intercept=options.fit_intercept,
        means=((columns.means - columns.centers) / columns.scales)[used],
        spreads=(columns.stds / columns.scales)[used],
        target_mean=(mean - target.center) / target.scale,
        target_spread=spread,
        ridge=float(options.alpha),
        covariance=covariance,
        scaling=RowScaling(columns.centers[used], 1 / columns.scales[used]) if on_visit else None,
    )
    size = None if options.batch_size == "auto" else options.batch_size
    epochs, tol, seed = options.max_epochs, options.tol, options.random_state
    if (rate := options.learning_rate) == "auto":
        return automatic_descent(problem, batch_size=size, max_epochs=epochs, tol=tol, seed=seed)
    return plain_descent(
        problem, learning_rate=rate, batch_size=size, max_epochs=epochs, tol=tol, seed=seed
    )


def _batch(table: Table, scaled: ScaledColumns, every_row: bool, unscaled: bool) -> Batch:
    """Descent takes rows one by one, so this is the one place where indicators are written out."""
    columns, plan, target = scaled.columns, scaled.columns.plan, scaled.columns.target_scale
    if not every_row:
        groups = group_of_rows(table, plan, classify_rows(table, plan).classes)
        wanted = is_among(groups, columns.rows.groups)
    design, its_own = columns.design.subset(scaled.used)
    reader, dense, used = (
        DesignReader(design, plan.schema.positions),
        design.is_dense,
        scaled.used[its_own],
    )
    centers, scales, fills = (
        v[its_own][dense] for v in (columns.centers, columns.scales, columns.means)
    )
    if unscaled:  # descent scales each row as it visits it, and so may need no copy
        centers, scales = np.zeros(len(fills)), np.ones(len(fills))
    place = np.append(np.where(used, used.cumsum() - 1, -1), -1)  # of each column in x
    is_bare = bool(dense.all() and used.all())
    given = _as_given(table, design) if unscaled and is_bare and not columns.rows.gaps else None
    x = np.empty((table.rows, int(used.sum()))) if given is None else given
    y = np.empty(table.rows)
    offset = columns.linear(columns.design.subset(scaled.used & False), np.ones(len(its_own)), 0.0)
    offset = replace(offset, fills_gaps=True)

    def write_columns(values: DesignChunk, out: Floats) -> None:
        numbers = out if is_bare else np.empty((len(out), len(fills)))
        values.scaled(centers, scales, fills if columns.rows.gaps else fills[:0], numbers)
        if numbers is not out:
            out[:] = 0
            out[:, place[:-1][dense & used]] = numbers[:, used[dense]]
        for slots, amounts in values.slots():
            on = ((places := place[design.column_of_slot[slots]]) >= 0).nonzero()[0]
            out[on, places[on]] = 1.0 if amounts is None else amounts[on]

    def write(chunk: Table) -> None:
        rows = slice(chunk.start - table.start, chunk.start - table.start + chunk.rows)
        if given is None:
            write_columns(reader(chunk), x[rows])
        with np.errstate(all="ignore"):  # rows that will be dropped may be outside the domain
            raw = np.asarray(chunk.values(plan.targets.positions[0]), float)
            np.subtract(target.warp.apply(raw) if target.warp else raw, target.center, y[rows])
            if offset.coef:
                y[rows] -= offset(DesignReader(offset.design, plan.schema.positions)(chunk))
            y[rows] /= target.scale

    (table if every_row else table.only(wanted)).map_reduce(write, lambda *_: None)
    if every_row:
        return Batch(x, y, table.weights)
    return Batch(x[wanted], y[wanted], None if table.weights is None else table.weights[wanted])


def _as_given(table: Table, design: DesignSpec) -> Floats | None:
    """The caller's own array, if it is the design matrix as descent reads it."""
    cells, names = table.cells, tuple(each.column for each in design.numeric_inputs)
    if isinstance(cells, np.ndarray) and design.is_plain and names == table.schema.names:
        return cells if cells.dtype == np.float64 and cells.flags.c_contiguous else None
    return None
