"""How the lines of a text file divide into cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice

import numpy as np
import polars as pl

from unitless.files.cells import SPACES
from unitless.files.layout import Record
from unitless.files.lines import Lines
from unitless.files.options import MAX_LINE

SINGLE_COLUMN = "\x1f"
# A cell of space-aligned text, by the gap that ends it. With the wider, cells can hold spaces.
ALIGNED = {" ": r'"[^"]*"|[^ \t]+', "  ": r'"[^"]*"|[^ \t]+(?: [^ \t]+)*'}
# In order of preference, each with the handicap that keeps it from winning by chance.
_CANDIDATES = {"\t": 0, ";": 0, "|": 0, ",": 0, SINGLE_COLUMN: 0.01, " ": 0.1, "  ": 0.1}
_NUMBER = re.compile(r"[-+]?(\d{1,3}([ .,]\d{3}){1,6}|\d*)([.,]\d*)?([eE][-+]?\d+)?")

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))


class BrokenQuote(Exception):
    def __init__(self, line: int) -> None:
        self.line = line


def find_delimiter(lines: Sequence[str]) -> str:
    """The one that gives rows of the same length and cells that look like numbers."""
    if declared := re.fullmatch(r'"?sep=([\t -!#-~])"?\s*', lines[0] if lines else ""):
        return declared[1]
    lines = [line for line in lines if line.strip()]
    lines = [line for line in lines if not line.startswith("# ")] or lines
    return max(_CANDIDATES, key=lambda each: _merit(lines, each) - _CANDIDATES[each])


def _merit(lines: Sequence[str], delimiter: str) -> float:
    if delimiter != SINGLE_COLUMN and not any(delimiter in line for line in lines):
        return -1
    rows: list[list[str]] = []
    with suppress(BrokenQuote):
        for record in islice(records(lines, delimiter, careful=False), 60):
            rows += [record.cells] * bool(record.filled)
    if not rows:
        return -1
    numbers = sum(_share_of_numbers(row[:100]) for row in rows) / len(rows)
    if delimiter == SINGLE_COLUMN:
        is_plausible = numbers and not re.search(r"\D[,;|\t]", rows[0][0])
        return min(1, numbers + 1 / len(rows)) + numbers / 2 if is_plausible else 0.02
    lengths = Counter(len(row) for row in rows if len(row) > 1)
    alike = max(lengths.values(), default=0) / len(rows)
    if delimiter in ALIGNED:
        return alike + numbers / 2 if numbers and alike >= 0.5 else -1
    return alike + numbers / 2 if lengths.total() >= len(rows) / 3 else -1


def _share_of_numbers(row: list[str]) -> float:
    filled = [cell for cell in row if cell]
    return sum(bool(_NUMBER.fullmatch(cell)) for cell in filled) / max(len(filled), 1)


def records(
    lines: Iterable[str], delimiter: str, first_line: int = 1, *, careful: bool = True
) -> Iterator[Record]:
    """Split lines one at a time: slow, but at ease with 5" and with spaces around quotes."""
    if delimiter in ALIGNED:
        for number, line in enumerate(lines, first_line):
            found = re.findall(ALIGNED[delimiter], line.rstrip("\n"))
            yield Record(number, [cell.strip('"').strip(SPACES) for cell in found], number)
        return
    taken: list[str] = []

    def watched() -> Iterator[str]:
        size = 0
        for line in lines:
            size = size + len(line) if taken else 0
            if size > MAX_LINE // 2:
                break
            taken.append(line)
            yield line
        if taken:
            raise BrokenQuote(first_line)

    try:
        for row in csv.reader(watched(), delimiter=delimiter, skipinitialspace=True):
            if careful and len(taken) > 1:  # two stray quotes must not swallow the lines between
                list(csv.reader(taken, delimiter=delimiter, skipinitialspace=True, strict=True))
            last_line = first_line + len(taken) - 1
            yield Record(first_line, [cell.strip(SPACES) for cell in row], last_line)
            first_line = last_line + 1
            taken.clear()
    except csv.Error:
        raise BrokenQuote(first_line) from None


def to_closing_quote(block: bytes, source: Lines) -> bytes:
    """Add lines until the block no longer ends inside a quoted cell."""
    pieces, size = [block], 0
    is_open = np.count_nonzero(np.frombuffer(block, np.uint8) == ord('"')) % 2
    while is_open and size < MAX_LINE // 16 and (line := source.block(0)):
        pieces.append(line)
        size += len(line)
        is_open ^= line.count(b'"') % 2
    return b"".join(pieces)


def row_starts(block: bytes, delimiter: str, lines: pl.Series) -> pl.Series | None:
    """The lines on which rows start; None if quotes break RFC 4180, as Polars needs them not to."""
    data = np.frombuffer(block, np.uint8)
    quotes = np.flatnonzero(data == ord('"'))
    is_border = np.zeros(256, bool)
    is_border[[ord(delimiter), ord("\n"), ord('"')]] = True
    if len(quotes) % 2 or not (
        is_border[data[quotes[::2] - 1]].all() and is_border[data[quotes[1::2] + 1]].all()
    ):
        return None
    ends_row = np.searchsorted(quotes, np.flatnonzero(data == ord("\n"))) % 2 == 0
    return lines.filter(pl.Series(np.roll(ends_row, 1)))
