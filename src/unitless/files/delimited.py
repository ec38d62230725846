"""Delimited and space-aligned text, parsed by Polars one block of lines at a time."""

import io
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl

from unitless.errors import DataError, counted
from unitless.files.cells import SPACES
from unitless.files.dialect import ALIGNED, BrokenQuote, find_delimiter, records
from unitless.files.layout import HEAD_ROWS, Record, lay_out
from unitless.files.lines import Lines
from unitless.files.options import MAX_COLUMNS, MAX_LINE, ReadOptions
from unitless.files.part import Part, Rows, check_width, line_numbers, numbered, reading
from unitless.files.rows import trimmed, without_blanks

BLOCK_SIZE = 8 << 20
_SAMPLE_SIZE = 1 << 16
_HEAD_SIZE = 1 << 20


class TextPart(Part):
    row_noun = "line"

    def __init__(self, path: Path, label: str, options: ReadOptions) -> None:
        super().__init__(label)
        self.path, self.options = path, options
        with self._open() as source:
            first_line, head = self._head(source)
            self.delimiter = options.delimiter or find_delimiter(head)
            if head and head[0].lstrip('"').startswith("sep="):
                head[0] = "\n"
            for line in head:
                if len(line) > MAX_COLUMNS and '"' not in line and self.delimiter not in ALIGNED:
                    check_width(label, line.count(self.delimiter) + 1)
            rows = list(self._records(head, source, first_line))
        has_row_names = self.delimiter in (*ALIGNED, "\t")
        self.layout = lay_out(self, rows, options, row_names=has_row_names)

    def read(self, dtypes: Mapping[int, pl.DataType]) -> Iterator[Rows]:
        # Wide tables get larger blocks, since each column of a batch has a fixed cost.
        size = BLOCK_SIZE * min(4, 1 + self.layout.width // 1000)
        return self._read({self.layout.kept[i]: dtype for i, dtype in dtypes.items()}, size)

    def sample(self) -> Iterator[Rows]:
        return self._read({}, _SAMPLE_SIZE)

    @contextmanager
    def _open(self) -> Iterator[Lines]:
        with reading(self.label), self.path.open("rb") as file:
            try:
                yield Lines(file, self.label, self.options.encoding)
            except BrokenQuote as error:
                raise DataError(
                    f'{self.at(error.line)} opens a quote (") that is not properly closed. Close '
                    "or remove it; a quote inside a quoted cell is written twice."
                ) from None

    def _head(self, source: Lines) -> tuple[int, list[str]]:
        """The first lines that aren't blank, or those from the given header on."""
        self._skip_to(source, self.options.header_line or 1)
        first_line, size = source.line, 0
        head: list[str] = []
        for number, line in enumerate(source, first_line):
            if line.count("\0") > len(line) / 3 > 1:
                raise source.not_text(number)
            head.append("\n" if number in self.options.skip_lines else line)
            size += len(line)
            if size > _HEAD_SIZE and len(head) > 3:
                break
            if len(head) % HEAD_ROWS == 0 and "".join(head[-HEAD_ROWS:]).strip():
                break
        return first_line, head

    @staticmethod
    def _skip_to(source: Lines, line: int) -> None:
        while source.line < line and source.block(0):
            pass

    def _read(self, dtypes: Mapping[int, pl.DataType], size: int) -> Iterator[Rows]:
        with self._open() as source:
            self._skip_to(source, self.layout.first_line)
            while True:
                first_line = source.line
                if not (block := source.block(size)):
                    return
                rows = self._parse(block, first_line, source, dtypes)
                if self.options.skip_lines:
                    rows = rows.without(rows.lines.is_in(list(self.options.skip_lines)))
                yield self._only_columns(without_blanks(rows))

    def _parse(
        self, block: bytes, first_line: int, source: Lines, dtypes: Mapping[int, pl.DataType]
    ) -> Rows:
        if b'"' in block and self.delimiter not in ALIGNED:
            block = _to_closing_quote(block, source)
        lines = line_numbers(first_line, source.line - first_line)
        # Polars fills short and blank lines with nulls, which must not fill the memory.
        if len(lines) * self.layout.width <= 2 * len(block) + 1_000_000:
            if self.delimiter in ALIGNED:
                cells = self._parse_aligned(block)
                if cells is not None:
                    return Rows(trimmed(cells), lines, source.done)
            elif (starts := _record_starts(block, self.delimiter, lines)) is not None:
                for attempt in [dtypes, {}] if dtypes else [dtypes]:
                    with suppress(pl.exceptions.ComputeError):
                        cells = self._parse_delimited(block, attempt)
                        if cells.height == len(starts):
                            return Rows(cells, starts, source.done)
        return self._parse_slowly(block, first_line, source)

    def _parse_delimited(self, block: bytes, dtypes: Mapping[int, pl.DataType]) -> pl.DataFrame:
        # Every column is parsed, since Polars overlooks surplus cells when it selects some. The
        # header tells it the width, and keeps it from taking a block that starts "x^" for zlib.
        schema = {str(i): dtypes.get(i, pl.String()) for i in range(self.layout.width)}
        header = self.delimiter.join(f'"{name}"' for name in schema).encode() + b"\n"
        cells = pl.read_csv(header + block, separator=self.delimiter, schema=schema)
        if pl.String not in cells.dtypes:
            return cells
        untidy = b' "\0' if self.delimiter == "\t" else b' "\0\t'
        return cells if block.isascii() and not any(b in block for b in untidy) else trimmed(cells)

    def _parse_aligned(self, block: bytes) -> pl.DataFrame | None:
        lines = pl.Series([block[:-1].decode()]).str.split("\n").explode()
        found = lines.str.extract_all(ALIGNED[self.delimiter])
        if not found.list.len().is_in([0, self.layout.width]).all():
            return None
        cell = pl.first().list.get
        return found.to_frame().select(
            cell(i, null_on_oob=True).str.strip_chars('"').alias(str(i))
            for i in range(self.layout.width)
        )

    def _parse_slowly(self, block: bytes, first_line: int, source: Lines) -> Rows:
        """For a block that Polars refuses: read it if it is merely irregular, or name the line."""
        width, lines = self.layout.width, []
        rows: list[list[str | None]] = []
        text = block.decode()
        head = io.StringIO(text).readlines() if text.strip(SPACES + self.delimiter) else []
        for line in self.options.skip_lines:
            if first_line <= line < first_line + len(head):
                head[line - first_line] = "\n"
        for record in self._records(head, source, first_line):
            if not any(record.cells):
                continue
            is_short = len(record.cells) < width
            is_sparse = len(rows) * width > 2 * len(block) + 1_000_000
            if any(record.cells[width:]) or (is_short and (self.delimiter in ALIGNED or is_sparse)):
                raise self._ragged(record.line, record.extent)
            rows.append([cell or None for cell in record.cells[:width]])
            rows[-1] += [None] * (width - len(rows[-1]))
            lines.append(record.line)
        schema = {str(i): pl.String for i in range(width)}
        cells = pl.DataFrame(rows, schema, orient="row")
        return Rows(cells, pl.Series(lines, dtype=pl.Int64), source.done)

    def _records(self, head: list[str], rest: Iterable[str], first_line: int) -> Iterator[Record]:
        """The records that start in `head`. The last may run on into `rest`."""
        if head:
            for record in records(chain(head, rest), self.delimiter, first_line):
                yield record
                if record.last_line >= first_line + len(head) - 1:
                    return

    def _only_columns(self, rows: Rows) -> Rows:
        kept = self.layout.kept
        if len(kept) == self.layout.width:
            return rows
        for position in sorted(set(range(self.layout.width)) - set(kept)):
            if len(lines := rows.lines.filter(rows.cells.to_series(position).is_not_null())):
                raise self._ragged(lines[0], max(position, len(kept)) + 1)
        return Rows(numbered(rows.cells.select(map(str, kept))), rows.lines, rows.done)

    def _ragged(self, line: int, count: int) -> DataError:
        remedy = (
            "Write NA for a missing cell and quote text that has spaces"
            if self.delimiter in ALIGNED
            else f"Quote any cell that contains {self.delimiter!r}"
        )
        return DataError(
            f"{self.at(line)} has {counted(count, 'cell')}, but the table has "
            f"{counted(len(self.names), 'column')}. {remedy}, or add --skip-line {line}. If the "
            "columns are wrong, give --delimiter or --header-line."
        )


def _to_closing_quote(block: bytes, source: Lines) -> bytes:
    """Add lines until the block no longer ends inside a quoted cell."""
    pieces, size = [block], 0
    is_open = np.count_nonzero(np.frombuffer(block, np.uint8) == ord('"')) % 2
    while is_open and size < MAX_LINE // 16 and (line := source.block(0)):
        pieces.append(line)
        size += len(line)
        is_open ^= line.count(b'"') % 2
    return b"".join(pieces)


def _record_starts(block: bytes, delimiter: str, lines: pl.Series) -> pl.Series | None:
    """The lines on which rows start; None if quotes break RFC 4180, as Polars needs them not to."""
    if b'"' not in block:
        return lines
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
