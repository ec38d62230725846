"""The choices that a single cell may not reveal: the decimal mark, and the order of a date."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from unitless.errors import DataError
from unitless.files.census import Census, Fits, Sighting
from unitless.spelling import DateOrder, Mark, Spelling

Choice = TypeVar("Choice", Mark, DateOrder)


@dataclass(frozen=True)
class Convention(Generic[Choice]):
    option: str
    matters: Fits
    choices: Mapping[Choice, Fits]
    doubt: str

    def telling(self, seen: Sequence[Sighting]) -> list[Sighting]:
        return [s for s in seen if s.fits & self.matters]

    def allowed(self, seen: Sequence[Sighting]) -> list[Choice]:
        telling = self.telling(seen)
        return [
            choice for choice, way in self.choices.items() if all(way & s.fits for s in telling)
        ]

    def shown(self, seen: Sequence[Sighting]) -> Choice | None:
        """The choice that a column plainly makes. Stray numbers in a text column show nothing."""
        allowed = self.allowed(seen)
        mostly_values = sum(s.count if s.fits else -s.count for s in seen) > 0
        return allowed[0] if len(allowed) == 1 and mostly_values else None

    def check(self, name: str, seen: Sequence[Sighting], given: Choice | None) -> None:
        """Refuse a column that contradicts the option or itself."""
        plain = [s for s in seen if len(self.allowed([s])) == 1]
        for odd in plain:
            start = f"{odd.place}: column {name!r} has {odd}"
            if given and given not in self.allowed([odd]):
                raise DataError(
                    f"{start}, which contradicts {self.option} {given}. Correct one or the other."
                )
            if not self.allowed([plain[0], odd]):
                raise DataError(
                    f"{start}, but {odd.part.row_noun} {plain[0].line} has {plain[0]}, spelt the "
                    "other way. Spell them alike."
                )

    def ambiguity(self, name: str, seen: Sequence[Sighting]) -> DataError:
        first = self.telling(seen)[0]
        options = " or ".join(f"{self.option} {choice}" for choice in self.choices)
        return DataError(
            f"{first.place}: {first} in column {name!r} {self.doubt}, and no other cell says "
            f"which. Add {options} to settle it."
        )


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


class Habit(Generic[Choice]):
    """What a file's columns, and those of the training file, show of one convention."""

    def __init__(
        self, convention: Convention[Choice], census: Census, trained: Mapping[str, Choice]
    ) -> None:
        self.convention: Convention[Choice] = convention
        self._trained: Mapping[str, Choice] = trained
        shown = {
            name: choice
            for position, name in enumerate(census.part.names)
            if (choice := convention.shown(census[position]))
        }
        self.shown: set[Choice] = set(shown.values())
        self._usually_trained: set[Choice] = set(trained.values())
        self._is_new = any(trained.get(name) != choice for name, choice in shown.items())

    def suggest(self, name: str, in_other_files: set[Choice]) -> Choice | None:
        """For a column that can't say. The first undivided answer counts."""
        trained = {self._trained[name]} if name in self._trained else self._usually_trained
        answers = [self.shown if self._is_new else set(), trained, self.shown, in_other_files]
        return next((min(answer) for answer in answers if len(answer) == 1), None)


class Evidence:
    """What one file says as a whole."""

    def __init__(self, census: Census, trained: Spelling) -> None:
        self.census, self.part = census, census.part
        self.marks = Habit(DECIMAL, census, trained.decimal)
        self.orders = Habit(DATES, census, trained.dates)
