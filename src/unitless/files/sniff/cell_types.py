"""What types the cells of a column could have, how many have each, and where the first is."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntFlag, auto

import polars as pl

from unitless.files import parsers
from unitless.files.batch import InputFile, RawBatch
from unitless.files.spec import ReadSpec

FEW = 3  # more different words or units than this suggest real text
_SLICE_CELLS = 1 << 18


class CellType(IntFlag):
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
    DURATION = auto()
    MAYBE_DURATION = auto()  # 12:30:00 and P1D, but only among durations
    UNCALCULATED = auto()
    SINGLE = auto()  # stored as float32, whose rounding the fit must know of
    NO_VALUE = auto()

    NUMBER = POINT | COMMA
    WHOLE = NUMBER | WHOLE_BY_POINT | WHOLE_BY_COMMA
    DATE = DAY_FIRST | MONTH_FIRST


@dataclass
class CellGroup:
    """The cells of one column of one file that read alike."""

    file: InputFile
    types: CellType
    unit: str
    line: int
    count: int = 0
    examples: list[str] = field(default_factory=list)  # the first few; the very first is on `line`
    years: set[int] = field(default_factory=set)  # of dates, as written: 52 or 1952

    @property
    def cell(self) -> str:
        return self.examples[0][:60]

    @property
    def place(self) -> str:
        return self.file.at(self.line)


class TypeCounts:
    """The groups of cells in each column of one file."""

    def __init__(self, file: InputFile, spec: ReadSpec) -> None:
        self.file, self.spec = file, spec
        self._columns: dict[int, dict[tuple[int, str], CellGroup]] = {}

    def __getitem__(self, position: int) -> list[CellGroup]:
        return sorted(self._columns.get(position, {}).values(), key=lambda group: group.line)

    def forget(self, positions: Sequence[int]) -> None:
        for position in positions:
            self._columns.pop(position, None)

    def starts_ordinary_values(self, line: int) -> bool:
        """Whether this line, near the top, has a value of a type that later lines have too."""
        every = (group for column in self._columns.values() for group in column.values())
        return any(group.line == line and group.types and group.count > 1 for group in every)

    def count(self, rows: RawBatch, positions: Sequence[int]) -> None:
        schema = rows.cells.dtypes
        texts = [position for position in positions if schema[position] == pl.String]
        for position in set(positions) - set(texts):
            if (types := _declared_types(rows.cells.to_series(position))) is not None:
                self._add(
                    position, types, "", len(rows), rows.lines[0], [str(schema[position])], []
                )
        for long in _one_cell_a_row(rows, texts):
            groups = (
                long.hstack(classify(long["text"], self.spec.na))
                .filter(pl.col("types") != int(CellType.NO_VALUE))
                .group_by("position", "types", "unit", maintain_order=True)
                .agg(
                    pl.len(),
                    pl.col("line").first(),
                    pl.col("text").head(1000).unique(maintain_order=True).head(FEW + 1),
                    pl.col("year").drop_nulls().unique(),
                )
            )
            for position, *group in groups.iter_rows():
                self._add(int(position), *group)

    def _add(
        self,
        position: int,
        types: int,
        unit: str,
        count: int,
        line: int,
        examples: list[str],
        years: list[int],
    ) -> None:
        column = self._columns.setdefault(position, {})
        if len(column) > 100 and (types, unit) not in column:
            types, unit = 0, ""  # addresses and the like: their "units" must not fill the memory
        either = CellType.MARKED | CellType.POINT | CellType.WHOLE_BY_COMMA
        if self.spec.format in ("workbook", "jsonl") and types & either == either:
            types &= ~(CellType.COMMA | CellType.WHOLE_BY_COMMA)  # there 1.234 is never a thousand
        group = column.setdefault((types, unit), CellGroup(self.file, CellType(types), unit, line))
        group.count += count
        group.examples = list(dict.fromkeys(group.examples + examples))[: FEW + 1]
        group.years.update(years)


def classify(text: pl.Series, na: Sequence[str]) -> pl.DataFrame:
    """The `types`, `unit` and `year` of each cell. Plain numbers, the bulk, take a short way."""
    cell = pl.col("text")
    is_fraction = cell.cast(pl.Float64, strict=False).is_not_nan() & cell.str.contains(
        r"^[-+]?(?:0?\.|[0-9]{4,}\.|[0-9]*\.(?:[0-9]{0,2}$|[0-9]{4}))"  # can't be thousands
    )
    # Such as n123 or SKU-7, but not the duration PT5H.
    is_code = cell.str.contains(r"^[A-Za-z_]+-?[0-9]") & ~cell.str.contains("^PT?[0-9].*[DHMS]$")
    plain = (
        pl.when(cell.is_null() | cell.is_in(list(na)))
        .then(int(CellType.NO_VALUE))
        .when(cell.cast(pl.Int64, strict=False).is_not_null() & ~cell.str.contains("^[0+]."))
        .then(int(CellType.WHOLE))
        .when(is_fraction)
        .then(int(CellType.POINT | CellType.MARKED))
        .when(cell.str.contains(r"^-?[1-9][0-9]{0,2}\.[0-9]{3}$"))  # or else thousands
        .then(int(CellType.NUMBER | CellType.WHOLE_BY_COMMA | CellType.MARKED))
        .when(is_code)
        .then(0)
    )
    found = text.to_frame("text").with_columns(
        types=plain.cast(pl.Int64), unit=pl.lit(""), year=pl.lit(None, pl.Int64)
    )
    others = text.filter(found["types"].is_null()).unique()
    if len(others):
        found = found.update(_classify_others(others, na), on="text")
    return found.drop("text")


def _classify_others(text: pl.Series, na: Sequence[str]) -> pl.DataFrame:
    tests = {CellType.BOOLEAN: parsers.booleans(text).is_not_null()}
    tests[CellType.UNCALCULATED] = text == parsers.UNCALCULATED
    unit = pl.repeat("", len(text), eager=True)
    year = pl.repeat(None, len(text), dtype=pl.Int64, eager=True)
    if text.str.contains(r"[\d\p{Sc}]|[-—]$").any():
        digits, unit = parsers.split_units(text)
        tests |= _number_tests(digits)
        unit = parsers.only(unit, tests[CellType.POINT] | tests[CellType.COMMA]).fill_null("")
        date_tests, year = _date_tests(parsers.only(text, ~text.str.contains(r"^\d+$")))
        tests |= date_tests
    if text.str.contains("^-?P|:.*:").any():
        is_duration = parsers.durations(text).is_not_null()
        is_unsure = text.str.contains(parsers.TIME_OF_DAY + "|^P[0-9]+D$")
        tests[CellType.DURATION] = is_duration & ~is_unsure
        tests[CellType.MAYBE_DURATION] = is_duration & is_unsure
    types = pl.sum_horizontal(
        pl.lit(passed).fill_null(False).cast(pl.Int64) * int(way) for way, passed in tests.items()
    )
    return pl.select(
        text=text,
        year=year,
        types=pl.when(parsers.has_no_value(text, na))
        .then(int(CellType.NO_VALUE))
        .when(text.cast(pl.Float64, strict=False).is_infinite())
        .then(int(CellType.NUMBER))
        .otherwise(types),
        unit=pl.when(text.cast(pl.Float64, strict=False).is_null())
        .then(unit)
        .otherwise(pl.lit("")),
    )


def _number_tests(digits: pl.Series) -> dict[CellType, pl.Series]:
    by_point, by_comma = parsers.plain_digits(digits, "."), parsers.plain_digits(digits, ",")
    return {
        CellType.POINT: by_point.is_not_null(),
        CellType.COMMA: by_comma.is_not_null(),
        CellType.WHOLE_BY_POINT: by_point.cast(pl.Int64, strict=False).is_not_null(),
        CellType.WHOLE_BY_COMMA: by_comma.cast(pl.Int64, strict=False).is_not_null(),
        CellType.MARKED: by_point.ne_missing(by_comma),
        CellType.PADDED: by_point.str.contains(r"^(?:0[0-9]|\+|[0-9]{19})[0-9]*$"),
    }


def _date_tests(text: pl.Series) -> tuple[dict[CellType, pl.Series], pl.Series]:
    """The tests, and each date's year as it is written."""
    by_day = parsers.timestamps(text, "day-first", 2000)
    by_month = parsers.timestamps(text, "month-first", 2000)
    is_date = by_day.is_not_null() | by_month.is_not_null()
    year = parsers.short_years(text).fill_null(by_day.fill_null(by_month).dt.year())
    return {
        CellType.DAY_FIRST: by_day.is_not_null(),
        CellType.MONTH_FIRST: by_month.is_not_null(),
        CellType.ORDERED: by_day.ne_missing(by_month),
        CellType.TIMED: is_date & text.str.contains(parsers.HAS_TIME),
    }, parsers.only(year, is_date)


def _declared_types(column: pl.Series) -> CellType | None:
    """For a column whose file gives its type."""
    dtype = column.dtype
    if dtype == pl.Null:
        return None
    if dtype.is_integer() and column.cast(pl.Int64, strict=False).count() == column.count():
        return CellType.WHOLE
    if dtype.is_numeric():
        return CellType.NUMBER | CellType.SINGLE if dtype == pl.Float32 else CellType.NUMBER
    ways = {
        pl.Duration: CellType.DURATION,
        pl.Boolean: CellType.BOOLEAN,
        pl.Date: CellType.DATE,
        pl.Datetime: CellType.DATE | CellType.TIMED,
    }
    return next((types for base, types in ways.items() if dtype == base), CellType(0))


def _one_cell_a_row(rows: RawBatch, positions: Sequence[int]) -> Iterator[pl.DataFrame]:
    """All columns as one, so that a wide table costs no more calls than a narrow one."""
    if positions:
        frame = rows.cells.select(map(str, positions)).with_columns(line=rows.lines)
        for some in frame.iter_slices(max(1, _SLICE_CELLS // len(positions))):
            yield some.unpivot(index="line", variable_name="position", value_name="text")
