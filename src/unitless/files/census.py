"""A census of a column: which kinds of cell it has, how many, and where each was first seen."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntFlag, auto

import polars as pl

from unitless.files import cells
from unitless.files.part import Part, Rows

FEW = 3  # more different words or units than this suggest real text
_SLICE_CELLS = 1 << 18


class Fits(IntFlag):
    """The ways in which a cell can be read. A word has none."""

    POINT = auto()  # a number, if the decimal mark is a point
    COMMA = auto()
    WHOLE_BY_POINT = auto()  # and then a whole one
    WHOLE_BY_COMMA = auto()
    MARKED = auto()  # the decimal mark matters
    PADDED = auto()  # 007
    BOOLEAN = auto()
    DAY_FIRST = auto()
    MONTH_FIRST = auto()
    ORDERED = auto()  # the order of day and month matters
    TIMED = auto()
    SINGLE = auto()  # stored as float32, whose rounding the fit must know of
    NO_VALUE = auto()

    NUMBER = POINT | COMMA
    WHOLE = NUMBER | WHOLE_BY_POINT | WHOLE_BY_COMMA
    DATE = DAY_FIRST | MONTH_FIRST


@dataclass
class Sighting:
    """The cells of one column of one file that read alike."""

    part: Part
    fits: Fits
    unit: str
    count: int
    line: int
    examples: list[str]  # the first different ones; the very first is on `line`

    def __str__(self) -> str:
        return f"{self.examples[0][:60]!r}"

    @property
    def place(self) -> str:
        return self.part.at(self.line)


class Census:
    """The sightings in each column of one file."""

    def __init__(self, part: Part, na: Sequence[str]) -> None:
        self.part, self.na = part, na
        self._columns: dict[int, dict[tuple[int, str], Sighting]] = {}

    def __getitem__(self, position: int) -> list[Sighting]:
        return sorted(self._columns.get(position, {}).values(), key=lambda seen: seen.line)

    def forget(self, positions: Sequence[int]) -> None:
        for position in positions:
            self._columns.pop(position, None)

    def count(self, rows: Rows, positions: Sequence[int]) -> None:
        schema = rows.cells.dtypes
        texts = [position for position in positions if schema[position] == pl.String]
        for position in set(positions) - set(texts):
            if (fits := _typed_fits(rows.cells.to_series(position))) is not None:
                self._add(
                    position, fits, "", len(rows.lines), rows.lines[0], [str(schema[position])]
                )
        for long in _one_cell_a_row(rows, texts):
            groups = (
                long.hstack(classify(long["text"], self.na))
                .filter(pl.col("fits") != int(Fits.NO_VALUE))
                .group_by("position", "fits", "unit", maintain_order=True)
                .agg(
                    pl.len(),
                    pl.col("line").first(),
                    pl.col("text").head(1000).unique(maintain_order=True).head(FEW + 1),
                )
            )
            for position, *group in groups.iter_rows():
                self._add(int(position), *group)

    def _add(
        self, position: int, fits: int, unit: str, count: int, line: int, examples: list[str]
    ) -> None:
        column = self._columns.setdefault(position, {})
        if len(column) > 100 and (fits, unit) not in column:
            fits, unit = 0, ""  # addresses and the like: their "units" must not fill the memory
        if self.part.has_numeric_cells and fits & Fits.MARKED and fits & Fits.WHOLE_BY_COMMA:
            fits &= ~(Fits.COMMA | Fits.WHOLE_BY_COMMA) if fits & Fits.POINT else fits
        seen = column.setdefault((fits, unit), Sighting(self.part, Fits(fits), unit, 0, line, []))
        seen.count += count
        seen.examples = list(dict.fromkeys(seen.examples + examples))[: FEW + 1]


def classify(text: pl.Series, na: Sequence[str]) -> pl.DataFrame:
    """The `fits` and the `unit` of each cell. Plain numbers, the bulk, take a short way."""
    cell = pl.col("text")
    is_fraction = cell.cast(pl.Float64, strict=False).is_not_nan() & cell.str.contains(
        r"^[-+]?(?:0?\.|[0-9]{4,}\.|[0-9]*\.(?:[0-9]{0,2}$|[0-9]{4}))"  # can't be thousands
    )
    plain = (
        pl.when(cell.is_null() | cell.is_in(list(na)))
        .then(int(Fits.NO_VALUE))
        .when(cell.cast(pl.Int64, strict=False).is_not_null() & ~cell.str.contains("^[0+]."))
        .then(int(Fits.WHOLE))
        .when(is_fraction)
        .then(int(Fits.POINT | Fits.MARKED))
        .when(cell.str.contains(r"^[A-Za-z_]+-?[0-9]"))  # a code, such as n123 or SKU-7
        .then(0)
    )
    found = text.to_frame("text").with_columns(fits=plain.cast(pl.Int64), unit=pl.lit(""))
    others = text.filter(found["fits"].is_null()).unique()
    if len(others):
        found = found.update(_classify_others(others, na), on="text")
    return found.drop("text")


def _classify_others(text: pl.Series, na: Sequence[str]) -> pl.DataFrame:
    tests = {Fits.BOOLEAN: cells.booleans(text).is_not_null()}
    unit = pl.repeat("", len(text), eager=True)
    if text.str.contains(r"\d").any():
        digits, unit = cells.split_units(text)
        tests |= _number_tests(digits) | _date_tests(cells.only(text, ~text.str.contains(r"^\d+$")))
        unit = cells.only(unit, tests[Fits.POINT] | tests[Fits.COMMA]).fill_null("")
    fits = pl.sum_horizontal(
        pl.lit(passed).fill_null(False).cast(pl.Int64) * int(way) for way, passed in tests.items()
    )
    return pl.select(
        text=text,
        fits=pl.when(cells.has_no_value(text, na))
        .then(int(Fits.NO_VALUE))
        .when(text.cast(pl.Float64, strict=False).is_infinite())
        .then(int(Fits.NUMBER))
        .otherwise(fits),
        unit=pl.when(text.cast(pl.Float64, strict=False).is_null())
        .then(unit)
        .otherwise(pl.lit("")),
    )


def _number_tests(digits: pl.Series) -> dict[Fits, pl.Series]:
    by_point, by_comma = cells.plain_digits(digits, "."), cells.plain_digits(digits, ",")
    return {
        Fits.POINT: by_point.is_not_null(),
        Fits.COMMA: by_comma.is_not_null(),
        Fits.WHOLE_BY_POINT: by_point.cast(pl.Int64, strict=False).is_not_null(),
        Fits.WHOLE_BY_COMMA: by_comma.cast(pl.Int64, strict=False).is_not_null(),
        Fits.MARKED: by_point.ne_missing(by_comma),
        Fits.PADDED: by_point.str.contains(r"^(?:0[0-9]|\+|[0-9]{19})[0-9]*$"),
    }


def _date_tests(text: pl.Series) -> dict[Fits, pl.Series]:
    by_day, by_month = cells.timestamps(text, "day-first"), cells.timestamps(text, "month-first")
    is_date = by_day.is_not_null() | by_month.is_not_null()
    return {
        Fits.DAY_FIRST: by_day.is_not_null(),
        Fits.MONTH_FIRST: by_month.is_not_null(),
        Fits.ORDERED: by_day.ne_missing(by_month),
        Fits.TIMED: is_date & text.str.contains(cells.HAS_TIME),
    }


def _typed_fits(column: pl.Series) -> Fits | None:
    """For a column whose file gives its type."""
    dtype = column.dtype
    if dtype == pl.Null:
        return None
    if dtype.is_integer() and column.cast(pl.Int64, strict=False).count() == column.count():
        return Fits.WHOLE
    if dtype.is_numeric():
        return Fits.NUMBER | Fits.SINGLE if dtype == pl.Float32 else Fits.NUMBER
    ways = {pl.Boolean: Fits.BOOLEAN, pl.Date: Fits.DATE, pl.Datetime: Fits.DATE | Fits.TIMED}
    return next((fits for base, fits in ways.items() if dtype == base), Fits(0))


def _one_cell_a_row(rows: Rows, positions: Sequence[int]) -> Iterator[pl.DataFrame]:
    """All columns as one, so that a wide table costs no more calls than a narrow one."""
    if positions:
        frame = rows.cells.select(map(str, positions)).with_columns(line=rows.lines)
        for some in frame.iter_slices(max(1, _SLICE_CELLS // len(positions))):
            yield some.unpivot(index="line", variable_name="position", value_name="text")
