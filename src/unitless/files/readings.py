"""From a census to a reading of each column, or to a message that says what is ambiguous."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import polars as pl

from unitless.errors import DataError, counted, printable
from unitless.files.census import FEW, Census, Fits, Sighting
from unitless.files.conversion import Reading
from unitless.files.options import Kind, ReadOptions
from unitless.spelling import DateOrder, Mark, Spelling

Choice = TypeVar("Choice", Mark, DateOrder)

_FITS: dict[Kind, Fits] = {"number": Fits.NUMBER, "date": Fits.DATE, "boolean": Fits.BOOLEAN}
_HOLDS = {"number": "numbers", "date": "dates", "boolean": "true and false"}
_DTYPES = {"date": pl.Date(), "boolean": pl.Boolean(), "text": pl.String()}


@dataclass(frozen=True)
class Convention(Generic[Choice]):
    """A choice that a file makes once, and that a single cell may not reveal."""

    option: str
    matters: Fits
    choices: Mapping[Choice, Fits]
    doubt: str

    def allowed(self, seen: Sequence[Sighting]) -> list[Choice]:
        telling = [s.fits for s in seen if s.fits & self.matters]
        return [choice for choice, way in self.choices.items() if all(way & f for f in telling)]

    def shown(self, seen: Sequence[Sighting]) -> Choice | None:
        """The choice that a column plainly makes. Stray numbers in a text column show nothing."""
        allowed = self.allowed(seen)
        mostly_values = sum(s.count if s.fits else -s.count for s in seen) > 0
        return allowed[0] if len(allowed) == 1 and mostly_values else None


DECIMAL: Convention[Mark] = Convention(
    "--decimal",
    Fits.MARKED,
    {".": Fits.POINT, ",": Fits.COMMA},
    "can be a fraction or have a thousands separator",
)
DATES: Convention[DateOrder] = Convention(
    "--dates",
    Fits.ORDERED,
    {"day-first": Fits.DAY_FIRST, "month-first": Fits.MONTH_FIRST},
    "can have the day or the month first",
)


class Evidence:
    """What one file says as a whole."""

    def __init__(self, census: Census, spelling: Spelling) -> None:
        self.census, self.part = census, census.part
        self.marks, self.marks_are_new = self._shown(DECIMAL, spelling.decimal)
        self.orders, self.orders_are_new = self._shown(DATES, spelling.dates)

    def _shown(
        self, convention: Convention[Choice], trained: Mapping[str, Choice]
    ) -> tuple[set[Choice], bool]:
        shown = {
            name: choice
            for position, name in enumerate(self.part.names)
            if (choice := convention.shown(self.census[position]))
        }
        return set(shown.values()), any(trained.get(name) != c for name, c in shown.items())


@dataclass
class Column:
    """Decides how one column is read in each file of the table."""

    name: str
    files: Sequence[tuple[Evidence, list[Sighting]]]
    options: ReadOptions
    spelling: Spelling
    expected: Kind | None
    notes: list[str] = field(default_factory=list)
    doubtful: bool = False  # more rows could change the decision and still convert without error

    def __post_init__(self) -> None:
        self.seen = [sighting for _, sightings in self.files for sighting in sightings]

    def readings(self) -> list[Reading]:
        kind = self._kind()
        if kind == "number":
            return self._number_readings()
        if kind == "date":
            timed = any(s.fits & Fits.TIMED for s in self.seen)
            dtype = pl.Datetime("us") if timed else pl.Date()
            return [Reading(kind, dtype, order=self._order(*file)) for file in self.files]
        dtype = _DTYPES.get(kind or self.expected or "number", pl.Float64())
        return [Reading(kind, dtype, guessed=self.expected is None)] * len(self.files)

    def _kind(self) -> Kind | None:
        if self.expected == "text" or not self.seen:
            return "text" if self.expected == "text" else None
        if self.expected == "date":  # 20240115 is a date only where one is expected
            if all(s.fits & Fits.DATE or _is_compact_date(s) for s in self.seen):
                return "date"
            kind: Kind = "date"
        else:
            kinds: list[Kind] = ["number", "boolean"] if self.expected else list(_FITS)
            kind = max(kinds, key=lambda k: sum(s.count for s in self.seen if s.fits & _FITS[k]))
        values = [s for s in self.seen if s.fits & _FITS[kind]]
        words = [s for s in self.seen if not s.fits & _FITS[kind]]
        if not self.expected and _is_text(kind, values, words):
            self.doubtful = bool(values)
            if _count(values) >= _count(words):
                self.notes.append(
                    f"Column {self.name!r} is read as text, though many of its cells look like "
                    f"{_HOLDS[kind]}. Add {self._as_text} to confirm that."
                )
            return "text"
        if words:
            raise self._word_error(kind, words)
        return kind

    def _word_error(self, kind: Kind, words: list[Sighting]) -> DataError:
        first, others = words[0], _count(words) - 1
        holds = "must hold" if self.expected else "holds"
        more = f" (and {counted(others, 'more cell')} like it)" if others else ""
        remedies = [f"--na {_quoted(first.examples[0])} if that means missing"]
        if first.part.holds_text:
            remedies.append(f"--skip-line {first.line} if it is a row of units, totals or notes")
        if not self.expected:
            remedies.append(f"{self._as_text} if the column is text")
        return DataError(
            f"{first.place}: column {self.name!r} {holds} {_HOLDS[kind]}, but has {first}{more}. "
            f"Correct the cell, or add {', or '.join(remedies)}."
        )

    def _number_readings(self) -> list[Reading]:
        unit = self._unit()
        marks = [self._mark(*file) for file in self.files]
        whole = all(
            s.fits & (Fits.WHOLE_BY_COMMA if mark == "," else Fits.WHOLE_BY_POINT)
            for mark, (_, seen) in zip(marks, self.files, strict=True)
            for s in seen
        )
        if not whole:  # a later 1.234 would pass for a fraction without being questioned
            self.doubtful |= any(
                mark is None and file.part.usual_decimal is None
                for mark, (file, _) in zip(marks, self.files, strict=True)
            )
        dtype = pl.Int64() if whole else pl.Float64()
        return [Reading("number", dtype, mark=mark, unit=unit) for mark in marks]

    def _unit(self) -> str:
        first = next((s for s in self.seen if s.unit), None)
        if first is None:
            return ""
        self.doubtful = True
        trained = self.spelling.units.get(self.name)
        unit = trained or first.unit
        for seen in self.seen:
            if seen.unit not in ("", unit):
                where = "the training file" if trained else first.part.at(first.line)
                raise DataError(
                    f"{seen.place}: column {self.name!r} has {seen}, but its unit in {where} is "
                    f"{unit!r}. Convert the cells to one unit"
                    + ("." if self.expected else f", or add {self._as_text} if they are text.")
                )
            if not (seen.unit or trained or self.options.strip_units):
                raise DataError(
                    f"{first.place}: column {self.name!r} has {first}, but {seen.part.row_noun} "
                    f"{seen.line} has {seen} with no unit. Add --strip-units if all of them are "
                    f"in {unit!r}, or correct the cells."
                )
        if not trained:
            self.notes.append(f"Column {self.name!r} is read as numbers, without its {unit!r}.")
        return unit

    def _mark(self, file: Evidence, seen: list[Sighting]) -> Mark | None:
        # A spreadsheet saved with commas between its cells groups thousands with them too.
        has_commas = any("," in s.examples[0] for s in seen)
        usual = file.part.usual_decimal if file.part.groups_with_commas or not has_commas else None
        hints = self._hints(DECIMAL, file.marks, file.marks_are_new, self.spelling.decimal)
        return self._choose(DECIMAL, seen, self.options.decimal, hints, usual)

    def _order(self, file: Evidence, seen: list[Sighting]) -> DateOrder | None:
        dotted = all("." in s.examples[0][:3] for s in seen if s.fits & Fits.ORDERED)
        hints = self._hints(DATES, file.orders, file.orders_are_new, self.spelling.dates)
        return self._choose(DATES, seen, self.options.dates, hints, "day-first" if dotted else None)

    def _hints(
        self,
        convention: Convention[Choice],
        in_file: set[Choice],
        is_new: bool,
        trained: Mapping[str, Choice],
    ) -> list[set[Choice]]:
        """Who to ask when a column can't say, in order. Only an undivided answer counts."""
        in_training = {trained[self.name]} if self.name in trained else set(trained.values())
        in_other_files = {shown for _, seen in self.files if (shown := convention.shown(seen))}
        return [in_file if is_new else set(), in_training, in_file, in_other_files]

    def _choose(
        self,
        convention: Convention[Choice],
        seen: list[Sighting],
        given: Choice | None,
        hints: list[set[Choice]],
        usual: Choice | None,
    ) -> Choice | None:
        telling = [s for s in seen if s.fits & convention.matters]
        allowed = convention.allowed(seen)
        if given and given not in allowed:
            odd = next(s for s in telling if not s.fits & convention.choices[given])
            raise DataError(
                f"{odd.place}: column {self.name!r} has {odd}, which contradicts "
                f"{convention.option} {given}. Correct the cell or the option."
            )
        if given or not telling:
            return given
        if not allowed:
            plain = [s for s in telling if len(convention.allowed([s])) == 1]
            odd = next(s for s in plain if not convention.allowed([plain[0], s]))
            raise DataError(
                f"{odd.place}: column {self.name!r} has {odd}, but {odd.part.row_noun} "
                f"{plain[0].line} has {plain[0]}, spelt the other way. Spell them alike."
            )
        if len(allowed) == 1:
            return allowed[0]
        choice = next((min(hint) for hint in hints if len(hint) == 1), usual)
        if choice is None:
            raise DataError(
                f"{telling[0].place}: {telling[0]} in column {self.name!r} {convention.doubt}, "
                "and no other cell says which. Add "
                + " or ".join(f"{convention.option} {choice}" for choice in allowed)
            )
        self.doubtful |= choice != usual
        return choice

    @property
    def _as_text(self) -> str:
        return f"--text {_quoted(self.name)}"


def _is_text(kind: Kind, values: list[Sighting], words: list[Sighting]) -> bool:
    """Tell real text from values with a few strays among them."""
    if not values or len({s.unit for s in values} - {""}) > FEW:
        return True
    if kind == "boolean":
        return bool(words)  # true, false and "unknown" are three levels
    kinds_of_word, kinds_of_value = _variety(words), _variety(values)
    few_words = kinds_of_word <= FEW and kinds_of_word <= kinds_of_value
    return not (few_words or _count(values) >= 4 * _count(words))


def _is_compact_date(seen: Sighting) -> bool:
    return all(len(text) == 8 and text.isdigit() for text in seen.examples)


def _count(seen: list[Sighting]) -> int:
    return sum(s.count for s in seen)


def _variety(seen: list[Sighting]) -> int:
    return len({text for s in seen for text in s.examples})


def _quoted(text: str) -> str:
    return shlex.quote(printable(text[:60]))
