"""What is known of a table's cells: its first rows at once, and whole columns when it must be."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from unitless.errors import DataError
from unitless.files.census import Census, Fits
from unitless.files.conventions import Evidence
from unitless.files.conversion import Reading
from unitless.files.options import Kind
from unitless.files.readings import Column
from unitless.files.stack import Stack
from unitless.spelling import Mark, Spelling

Kinds = Mapping[str, Kind | None]


@dataclass
class Plan:
    readings: dict[str, list[Reading]]  # for each column, one per file
    notes: list[str]
    settled: bool  # whether it is known to suit every row


class Survey:
    def __init__(self, stack: Stack, trained: Spelling) -> None:
        self._stack, self._trained = stack, trained
        self.na = tuple(dict.fromkeys(str(c).strip() for c in (*trained.na, *stack.options.na)))
        self._texts = set(map(stack.find, stack.options.text))
        self._censuses = [Census(part, self.na) for part in stack.parts]
        lengths = [self._count_sample(census) for census in self._censuses]
        if not any(lengths):
            raise DataError(f"{stack.parts[0].label} has a header but no rows.")
        self._counted = set(stack.columns) if max(lengths) == 1 else set()

    def guess(self, kinds: Kinds) -> Plan:
        """A plan such that any row that would change it raises `Surprise` when it is converted."""
        with suppress(DataError):  # the whole column may answer what its start can't
            columns = self._columns(kinds)
            plan = self._plan(columns)
            if self._count(column.name for column in columns if column.doubtful):
                return self._plan(self._columns(kinds))
            return plan
        return self.decide(kinds)

    def decide(self, kinds: Kinds) -> Plan:
        self._count(kinds)
        return self._plan(self._columns(kinds))

    def lossless_readings(self, known: Mapping[str, list[Reading]]) -> dict[str, list[Reading]]:
        """For the columns of text that would lose nothing as values, as 007 or $12 would.

        Those already `known` to be plain fractions need no census.
        """
        if not any(part.holds_text for part in self._stack.parts):
            return {}
        found = {
            self._stack.find(name): readings
            for name, readings in known.items()
            if all(
                how.kind == "number" and how.dtype.is_float() and not how.unit for how in readings
            )
        }
        names = [n for n in self._stack.columns if self._stack.is_everywhere(n) and n not in found]
        self._count(names)
        for column in self._columns(dict.fromkeys(names)):
            if not any(seen.unit or seen.fits & Fits.PADDED for seen in column.seen):
                with suppress(DataError):  # then it stays text
                    if (readings := column.readings())[0].kind not in ("text", None):
                        found[column.name] = readings
        return found

    def marks(self) -> set[Mark]:
        return {mark for each in self._censuses for mark in Evidence(each, Spelling()).marks.shown}

    def _count_sample(self, census: Census) -> int:
        """Count a file's first batch. Gives the number of batches: 0, 1, or 2 for more."""
        batches = list(islice(self._stack.sample(census.part), 2))
        if batches:
            census.count(batches[0], range(len(census.part.names)))
        return len(batches)

    def _count(self, names: Iterable[str]) -> bool:
        """Count whole columns. False if they had all been counted."""
        uncounted = [name for name in names if self._stack.find(name) not in self._counted]
        if uncounted:
            by_file = zip(*map(self._stack.positions, uncounted), strict=True)
            positions = [sorted(set(each)) for each in by_file]
            for census, each in zip(self._censuses, positions, strict=True):
                census.forget(each)
            for index, rows in self._stack.rows():
                self._censuses[index].count(rows, positions[index])
            self._counted.update(map(self._stack.find, uncounted))
        return bool(uncounted)

    def _plan(self, columns: list[Column]) -> Plan:
        readings = {column.name: column.readings() for column in columns}
        notes = list(dict.fromkeys(note for column in columns for note in column.notes))
        return Plan(readings, notes, self._counted.issuperset(map(self._stack.find, readings)))

    def _columns(self, kinds: Kinds) -> list[Column]:
        files = [Evidence(census, self._trained) for census in self._censuses]
        columns = []
        for name, kind in kinds.items():
            each = zip(files, self._stack.positions(name), strict=True)
            sightings = [(file, file.census[position]) for file, position in each]
            expected = kind or ("text" if self._stack.find(name) in self._texts else None)
            columns.append(Column(name, sightings, self._stack.options, self._trained, expected))
        return columns
