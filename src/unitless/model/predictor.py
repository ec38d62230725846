"""Predictions and intervals for a table, and what was observed of its rows on the way."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from unitless.design.absorbed import level_cells
from unitless.design.matrix import DesignChunk, DesignReader, level_codes
from unitless.errors import DataError, OptionError, warn_of
from unitless.kernels.compiler import Flags, Floats
from unitless.kernels.linear import FLOOR, HIGH, LOW, MISSING
from unitless.model.conforming import conformed, input_positions, suits
from unitless.model.guard import OddCells, RangeGuard
from unitless.model.guard_limits import TrainedColumn
from unitless.model.intervals import Intervals
from unitless.model.observed import Observed, notices_of, unseen_notice
from unitless.model.regression import Model, Relation
from unitless.model.unseen import UnseenLevels
from unitless.names import Names
from unitless.notices import Notice
from unitless.scaling.warps import Log
from unitless.summaries.levels import Levels
from unitless.summaries.merging import combine
from unitless.tables.inputs import as_table
from unitless.tables.schema import Schema
from unitless.tables.table import Table


class _Binding(NamedTuple):
    """Where a model's inputs are in the tables of one schema."""

    schema: Schema | None
    positions: dict[str, int]
    guarded: Sequence[int]
    readers: list[DesignReader]  # for each of the model's `linears`
    relations: list[tuple[Relation, DesignReader]]


class Predictor:
    """Given a level, it also gives prediction intervals. For a class it gives log-odds."""

    def __init__(self, model: Model, level: float | None = None) -> None:
        self.model = model
        has_log_link = model.likelihood and not model.classes
        self._warp = Log() if has_log_link else model.target.warp
        self._intervals = [] if level is None else _intervals(model, level)
        numeric = [each for each in model.needed if not each.as_levels]
        self.guard = RangeGuard([
            TrainedColumn(each.column, each.kind, model.extents[each.column], model.rows.used)
            for each in numeric
        ])  # fmt: skip
        # Where the dense columns are the guarded inputs, one kernel predicts and watches.
        design, coefficients = model.linear.design, model.linear.coefficients
        self._watches = design.is_plain and design.numeric_inputs == numeric
        if self._watches:
            limited = np.vstack((coefficients.dense[:FLOOR], self.guard.parameters[FLOOR:]))
            coefficients = coefficients._replace(dense=limited)
        self._coefficients = coefficients
        names = [each.column for each in (*model.needed, *model.checked)]
        self._to_read = Names(names) if model.inputs.named else None
        self._is_dated = any(each.kind == "date" for each in model.needed)
        self._binding = _Binding(None, {}, (), [], [])

    @classmethod
    def of(cls, model: Model) -> "Predictor":
        """One that is kept beside the model: setting it up takes longer than one row does."""
        kept: dict[str, Predictor] = model.__dict__
        return kept.get("predictor") or kept.setdefault("predictor", cls(model))

    def __call__(self, X: Any, weights: Any = None, warn: Callable[..., None] = warn_of) -> Floats:
        """Predictions, or (lower, upper) for each row, with their warnings."""
        out, observed = self.predict(as_table(X, None, weights, needed=self._to_read))
        if self._warp or not observed.is_ordinary:  # nothing else can overflow
            warn(
                [*self.notices(observed), *drop_overflows(out[0] if self._intervals else out, out)]
            )
        return out[1:].T if self._intervals else out

    def notices(self, observed: Observed) -> list[Notice]:
        return notices_of(observed, self.model, self.guard)

    def predict(self, table: Table) -> tuple[Floats, Observed]:
        """A number for each row; or, with intervals, predictions, lower ends and upper ends."""
        if table.schema is not (binding := self._binding).schema:
            table, binding = self._bind(table)
        out = np.empty((3, table.rows) if self._intervals else table.rows)

        def predict_chunk(chunk: Table) -> Observed:
            first = chunk.start - table.start
            part = out if chunk is table else out[..., first : first + chunk.rows]
            observed = self._predict_linear(chunk, binding, part)
            if warp := self._warp:
                with np.errstate(over="ignore"):
                    part[...] = warp.invert(part)
            return observed

        observed = table.map_reduce(predict_chunk, combine)
        ranges = self.guard.with_samples(observed.ranges, table, binding.guarded)
        return out, observed if ranges is observed.ranges else observed._replace(ranges=ranges)

    def doubts(self, table: Table) -> dict[str, Flags]:
        """By reason, the rows that `predict` fills in or warns of."""
        (table, binding), found = self._bind(table), {}
        for j, (column, at) in enumerate(zip(self.guard.columns, binding.guarded, strict=True)):
            values = table.values(at)
            found[f"column {column.name!r} is missing"] = np.isnan(values)
            found[f"column {column.name!r} is out of range"] = self.guard.beyond_limits(j, values)
        design, known = binding.readers[-1](table), self.model.linears[-1].absorbed
        if known and design.spec.absorbed and design.absorbed is not None:
            name, unseen = design.spec.absorbed.name, known.is_unseen(design.absorbed)
            gaps = table.missing(binding.positions[name])
            found[f"column {name!r} is missing"] = unseen & gaps
            found[f"column {name!r} has a new level"] = unseen & ~gaps
        for term, levels, _ in design.sparse:
            for factor, labels in zip(term.factors, levels, strict=True):
                unseen = level_codes(factor, labels) == len(factor.levels)
                found[f"column {factor.name!r} is missing"] = unseen & (labels.codes < 0)
                found[f"column {factor.name!r} has a new level"] = unseen & (labels.codes >= 0)
        for name, broken, _ in self._broken(table, binding):
            found[f"column {name!r} doesn't follow from the others, as it did"] = broken
        return {reason: rows for reason, rows in found.items() if rows.any()}

    def _predict_linear(self, chunk: Table, binding: _Binding, out: Floats) -> Observed:
        """Fill `out`, on the scale of the target's warp."""
        model, fitted = self.model, out[0] if self._intervals else out
        design = binding.readers[0](chunk)
        seen = dense_seen = design.matvec(self._coefficients, fitted)
        if not self._watches:
            seen = self.guard.measure(chunk, binding.guarded)
        ranges = self.guard.inspect(chunk, binding.guarded, *seen)
        if not self._watches:
            _require_no_overflow(chunk, design, binding.positions, dense_seen[0])
        has_gaps = not ranges.ordinary and bool(ranges.seen[MISSING].any())
        if has_gaps and model.options.missing == "error":
            raise chunk.refuse_missing(binding.guarded[int(ranges.seen[MISSING].nonzero()[0][0])])
        self._finish(0, design, chunk, has_gaps, out)

        if model.fallback and (left := np.isnan(fitted)).any():
            design, second = binding.readers[1](chunk), np.empty(out.shape)
            design.matvec(model.fallback.coefficients, second[0] if self._intervals else second)
            self._finish(1, design, chunk, has_gaps, second)
            out[..., left] = second[..., left]
        unseen = self._unseen(chunk, design, binding, out) if design.sparse else {}
        if design.absorbed is not None:
            unseen |= self._unseen_absorbed(chunk, design, binding, out)
        broken = self._broken(chunk, binding) if binding.relations else ()
        odd = {name: OddCells.where(rows, values, chunk) for name, rows, values in broken}
        return Observed(ranges, unseen, odd)

    def _broken(self, chunk: Table, binding: _Binding) -> Iterator[tuple[str, Flags, Floats]]:
        """Each relation of the training rows that some rows break, those rows, and by how much."""
        for relation, reader in binding.relations:
            residuals = relation.residual(reader(chunk))
            odd = abs(residuals) > relation.tolerance
            if relation.of_complete_rows and odd.any():
                odd &= ~np.isnan(self.model.linear(binding.readers[0](chunk)))
            if odd.any():
                yield relation.name, odd, residuals

    def _finish(
        self, k: int, design: DesignChunk, chunk: Table, has_gaps: bool, out: Floats
    ) -> None:
        """Add the interval's ends, and the smearing, to what the k-th linear model gave."""
        if self._intervals:
            reach = self._intervals[k].half_widths(design, chunk.weights, has_gaps)
            with np.errstate(invalid="ignore"):  # a prediction may have overflowed
                out[1], out[2] = out[0] - reach, out[0] + reach
        if self.model.target.warp:
            fitted = out[0] if self._intervals else out
            fitted += self.model.linears[k].log_smearing

    def _unseen(
        self, chunk: Table, design: DesignChunk, binding: _Binding, out: Floats
    ) -> dict[str, UnseenLevels]:
        found, options, columns = {}, self.model.options, design.spec.column_of_slot
        if all(columns[slots].min(initial=0) >= 0 for slots, _ in design.slots()):
            return {}
        for term, levels, _ in design.sparse:
            for factor, labels in zip(term.factors, levels, strict=True):
                codes = labels.codes[level_codes(factor, labels) == len(factor.levels)]
                if not len(codes):
                    continue
                if codes.min() < 0 and options.missing == "error":
                    raise chunk.refuse_missing(binding.positions[factor.inputs[0].column])
                if codes.min() < 0 and options.missing == "drop":
                    out[..., labels.codes < 0] = np.nan
                found[factor.name] = UnseenLevels.of(codes, labels)
                if options.unseen == "error":
                    raise DataError(unseen_notice(factor.name, found[factor.name], options))
        return found

    def _unseen_absorbed(
        self, chunk: Table, design: DesignChunk, binding: _Binding, out: Floats
    ) -> dict[str, UnseenLevels]:
        options, factor, known = (
            self.model.options,
            design.spec.absorbed,
            self.model.linears[-1].absorbed,
        )
        assert factor and known and design.absorbed is not None
        if not (unseen := known.is_unseen(design.absorbed)).any():
            return {}
        position = binding.positions[factor.name]
        if options.missing == "error" and chunk.missing(position).any():
            raise chunk.refuse_missing(position)
        if options.missing == "drop":
            out[..., chunk.missing(position)] = np.nan
        names = Levels.of(level_cells(factor.source, chunk, position)[unseen]).names
        found = UnseenLevels(0, ()).merge(UnseenLevels(int(unseen.sum()), tuple(names)))
        if options.unseen == "error":
            raise DataError(unseen_notice(factor.name, found, options))
        return {factor.name: found}

    def _bind(self, table: Table) -> tuple[Table, _Binding]:
        if self._is_dated or table.schema.of_records:
            table = conformed(table, self.model.inputs, self.model.needed)
        model, schema = self.model, table.schema
        owner = "Classifier" if model.classes else "Regressor"
        positions = input_positions(table, model.inputs, model.needed, owner)
        present = model.inputs.present(schema) if model.checked else {}
        for each in model.checked:
            at = present.get(each.column)
            if at is not None and suits(table, at, each.kind, strictly=not each.as_levels):
                positions[each.column] = at
        relations = [
            (relation, DesignReader(relation.residual.design, positions))
            for relation in model.relations
            if all(each.column in positions for each in relation.residual.design.inputs)
        ]
        # Arrays of one width and dtype share a schema; but a date may be absent only if it's empty.
        self._binding = binding = _Binding(
            None if self._is_dated else schema,
            positions,
            [positions[each.name] for each in self.guard.columns],
            [DesignReader(linear.design, positions) for linear in model.linears],
            relations,
        )
        return table, binding


def drop_overflows(predictions: Floats, out: Floats) -> list[Notice]:
    """Put NaN in `out`, (…, rows), for each row that has an infinite one of `predictions`."""
    if not (infinite := np.isinf(predictions)).any():
        return []
    rows = np.flatnonzero(np.atleast_2d(infinite).any(axis=0))
    out[..., rows] = np.nan
    fact = "There is no prediction for {rows:row} where it overflows, first in row {first}."
    return [Notice("overflow", fact, "Check the units.", rows=len(rows), first=int(rows[0]))]


def _require_no_overflow(
    chunk: Table, design: DesignChunk, positions: dict[str, int], seen: Floats
) -> None:
    for j in ((seen[LOW] == -np.inf) | (seen[HIGH] == np.inf)).nonzero()[0]:
        term = design.spec.terms[design.spec.term_of_column[design.spec.is_dense][j]]
        infinite = np.isinf(design.dense.select([j]).copy()[0])
        why = f", so far from the training data that {term.name} overflows. Check its units."
        raise chunk.refuse(positions[term.inputs[0].column], lambda _, rows=infinite: rows, why)  # type: ignore[misc]


def _intervals(model: Model, level: float) -> list[Intervals]:
    if model.likelihood:
        fact = "Prediction intervals are for least squares, not {family:--family}."
        remedy = "For an amount, fit with {--target-scaling log} instead." * (not model.classes)
    elif model.alpha:
        fact, remedy = "A penalised fit has no intervals.", "Fit it with {--alpha 0}."
    elif not model.inference:
        fact, remedy = "Descent on over 1,000 terms has no intervals.", "Use {--solver exact}."
    elif not all(linear.uncertainty for linear in model.linears):
        fact, remedy = "Intervals need more training rows than terms.", "Fit on more rows."
    else:
        return [Intervals(linear, level) for linear in model.linears]
    raise OptionError(Notice("no_intervals", fact, remedy, family=model.options.family))
