"""A sheet of a workbook, as the text that its cells would have in a CSV file."""

import re
import zipfile
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from unitless.errors import DataError, listing, printable
from unitless.files.layout import HEAD_ROWS, Record, lay_out
from unitless.files.options import MAX_SHEET_CELLS, ReadOptions
from unitless.files.part import FramePart, Names, Rows, line_numbers, numbered
from unitless.files.rows import trimmed, without_blanks

if TYPE_CHECKING:
    import fastexcel

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c\s[^<>]*?\br=["\']([A-Za-z]+)(\d+)["\'][^<>]*(?<!/)>')


def open_workbook(path: Path, label: str, options: ReadOptions) -> FramePart:
    import fastexcel

    book = fastexcel.read_excel(path.read_bytes())  # as bytes, its name needn't say its format
    part = FramePart(label, has_numeric_cells=True)
    sheet, text = _choose_sheet(book, part, options.sheet)
    frame = trimmed(_with_all_digits(text, _load(book, sheet, "float")))
    rows = without_blanks(Rows(frame, line_numbers(1, frame.height), 1))
    rows = rows.without(rows.lines.is_in(list(options.skip_lines)))
    rows = rows.without(rows.lines < (options.header_line or 0))
    head = [
        Record(line, [cell or "" for cell in row], line)
        for line, row in zip(rows.lines, rows.cells.head(HEAD_ROWS).iter_rows(), strict=False)
    ]
    layout = lay_out(part, head, options)
    rows = rows.without(rows.lines < layout.first_line)
    part.frame, part.lines = numbered(rows.cells.select(map(str, layout.kept))), rows.lines
    return part


def check_extent(archive: zipfile.ZipFile, label: str) -> None:
    """fastexcel allocates the whole rectangle, so one far-off cell would abort the process."""
    for member in archive.infolist():
        rows, columns, tail = 0, 0, b""
        with archive.open(member) as stream:  # which also refuses a member that lies about its size
            while chunk := stream.read(1 << 22):
                if found := _FILLED_CELL.findall(tail + chunk):
                    letters, numbers = zip(*found, strict=True)
                    columns = max(columns, *map(_column_number, set(letters)))
                    rows = max(rows, *map(int, set(numbers)))
                tail = chunk[-1000:]
        if rows * columns > MAX_SHEET_CELLS:
            raise DataError(
                f"{label} has a sheet of {rows:,} rows by {columns:,} columns; the limit is "
                f"{MAX_SHEET_CELLS:,} cells. Delete stray far-off cells, or save it as CSV."
            )


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters.upper()[:-8:-1]))


def _choose_sheet(
    book: "fastexcel.ExcelReader", part: FramePart, wanted: str | int | None
) -> tuple[int, pl.DataFrame]:
    names = book.sheet_names
    if wanted is None:
        for position, name in enumerate(names):
            if (text := _load(book, position, "string")).height:
                if others := [other for other in names if other != name]:
                    part.notes.append(
                        f"Read sheet {name!r} of {part.label}. It also has {listing(others)}; "
                        "choose with --sheet."
                    )
                return position, text
        raise DataError(f"{part.label} is empty.")
    found = Names(names).position(wanted) if isinstance(wanted, str) else None
    if found is None and str(wanted).isdecimal() and 1 <= int(wanted) <= len(names):
        found = int(wanted) - 1
    if found is None:
        raise DataError(f"{part.label} has no sheet {wanted!r}. It has {listing(names, 20)}.")
    part.label += f", sheet {printable(names[found])}"
    return found, _load(book, found, "string")


def _load(book: "fastexcel.ExcelReader", sheet: int, dtype: "fastexcel.DType") -> pl.DataFrame:
    # One type for all cells, so that none past a sample becomes null. Row 1 stays row 1.
    loaded = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype)
    return numbered(loaded.to_polars()) if loaded.width else pl.DataFrame()


def _with_all_digits(text: pl.DataFrame, numbers: pl.DataFrame) -> pl.DataFrame:
    """As text, fastexcel rounds a number to nine decimals and gives every date a time."""
    exact = []
    for cell, number in zip(text, numbers, strict=True):
        is_rounded = (cell.cast(pl.Float64, strict=False) != number).fill_null(False)
        cell = number.cast(pl.String).zip_with(is_rounded, cell)
        exact.append(cell.str.replace(r"^([0-9-]{10}) 00:00:00$", "${1}"))
    return pl.DataFrame(exact)
