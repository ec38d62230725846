"""A table as an encoder's matrix, and what was observed of its rows on the way."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from unitless.design.matrix import DesignChunk, DesignReader, level_codes
from unitless.errors import warn_of
from unitless.kernels.block import Array, Block
from unitless.kernels.compiler import Floats
from unitless.kernels.linear import MISSING
from unitless.kernels.one_hot import write_matrix
from unitless.model.conforming import conformed, input_positions
from unitless.model.encoding import OTHER, Encoding
from unitless.model.guard import RangeGuard, Ranges
from unitless.model.guard_limits import TrainedColumn
from unitless.model.unseen import UnseenLevels
from unitless.names import Names
from unitless.notices import Notice
from unitless.summaries.merging import combine
from unitless.tables.inputs import as_table
from unitless.tables.table import Table

_NO_FILLS: Floats = np.empty(0)


class Encountered(NamedTuple):
    """`combine` merges it, so that a file in many batches gets each notice once."""

    ranges: Ranges
    unseen: dict[str, UnseenLevels]


def all_numbers(design: DesignChunk) -> Block:
    """The dense columns, and then the numbers of the terms that have factors."""
    more = [values for each in design.sparse for values in each.numbers]
    return design.dense.beside(Block.of_columns(more, design.dense.rows)) if more else design.dense


class MatrixWriter:
    def __init__(self, encoding: Encoding) -> None:
        self.encoding = encoding
        self._guard = RangeGuard([
            TrainedColumn(each.column, each.kind, encoding.extents[each.column], encoding.rows)
            for each in encoding.design.numeric_inputs
        ])  # fmt: skip
        self._centers = np.array([each.center for each in encoding.scales])
        self._scales = np.array([each.scale for each in encoding.scales])
        names = [each.column for each in encoding.needed]
        self._to_read = Names(names) if encoding.inputs.named else None

    @classmethod
    def of(cls, encoding: Encoding) -> "MatrixWriter":
        """One that is kept beside the encoding: setting it up takes longer than one row does."""
        kept: dict[str, MatrixWriter] = encoding.__dict__
        return kept.get("writer") or kept.setdefault("writer", cls(encoding))

    def __call__(self, X: Any, warn: Callable[..., None] = warn_of) -> Array:
        matrix, encountered = self.encode(as_table(X, needed=self._to_read))
        warn(self.notices(encountered))
        return matrix

    def encode(self, table: Table) -> tuple[Array, Encountered]:
        encoding = self.encoding
        table = conformed(table, encoding.inputs, encoding.needed)
        positions = input_positions(table, encoding.inputs, encoding.needed, "Encoder")
        reader = DesignReader(encoding.design, positions)
        guarded = [positions[each.name] for each in self._guard.columns]
        out = np.zeros((table.rows, len(encoding.names)), encoding.options.dtype)

        def encode_chunk(chunk: Table) -> Encountered:
            ranges = self._guard.inspect(chunk, guarded, *self._guard.measure(chunk, guarded))
            first = chunk.start - table.start
            part = out[first : first + chunk.rows]
            return Encountered(ranges, self._write(chunk, reader(chunk), positions, part))

        ranges, unseen = table.map_reduce(encode_chunk, combine)
        return out, Encountered(self._guard.with_samples(ranges, table, guarded), unseen)

    def notices(self, encountered: Encountered) -> list[Notice]:
        ranges, encoding = encountered.ranges, self.encoding
        notices = self._guard.notices(ranges)
        counts = zip(self._guard.columns, ranges.seen[MISSING].tolist(), strict=True)
        if gaps := {c.name: int(n) for c, n in counts if n and c.name not in encoding.missing}:
            fact = (
                "Filled {cells:missing value} in {columns} with the training mean. No flag marks "
                "them, since training had none."
            )
            remedy = "Give them, or fit on rows with such gaps."
            notices.append(Notice("missing_input", fact, remedy, gaps, cells=sum(gaps.values())))
        return notices + [
            Notice(
                "unseen_level",
                "Column {column!r} has {levels}, not seen in training, so in {rows:row} {outcome}.",
                "Check the spelling, or train on such rows.",
                [name],
                levels=["(missing)" if level is None else level for level in unseen.levels],
                rows=unseen.rows,
                outcome=f"it is {OTHER}" if name in encoding.kept else "all its indicators are 0",
            )
            for name, unseen in encountered.unseen.items()
        ]

    def _write(
        self, chunk: Table, design: DesignChunk, positions: Mapping[str, int], out: Array
    ) -> dict[str, UnseenLevels]:
        encoding, z = self.encoding, np.empty((len(self._scales), chunk.rows))
        numbers = DesignChunk(design.spec, all_numbers(design), [])
        numbers.scaled(self._centers, self._scales, _NO_FILLS, z.T)
        slots = [slots for slots, _ in design.slots()]
        gaps = [np.isnan(chunk.values(positions[each.column])) for each in encoding.flagged]
        counts, fits = write_matrix(
            z,
            np.array(slots, np.int64).reshape(len(slots), chunk.rows),
            np.array(gaps, bool).reshape(len(gaps), chunk.rows),
            encoding.placement,
            out,
        )
        if not fits:
            too_large = abs(z) > np.finfo(out.dtype).max
            j, spec = int(too_large.any(axis=1).argmax()), design.spec
            term = [t for t in (*spec.dense_terms, *spec.sparse_terms) for _ in t.number_names][j]
            source = next(each for each in term.inputs if not each.as_levels)
            why = f", for which {encoding.number_names[j]} overflows {out.dtype}. Check its units."
            raise chunk.refuse(positions[source.column], lambda _: too_large[j], why)
        return _unseen(design) if counts[design.spec.column_of_slot < 0].any() else {}


def _unseen(design: DesignChunk) -> dict[str, UnseenLevels]:
    found = {}
    for term, levels, _ in design.sparse:
        for factor, labels in zip(term.factors, levels, strict=True):
            if len(codes := labels.codes[level_codes(factor, labels) == len(factor.levels)]):
                found[factor.name] = UnseenLevels.of(codes, labels)
    return found
