"""An input file, and its rows before their cells have types."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self, TypeVar

import numpy as np
import polars as pl

from unitless.errors import DataError, UnitlessError
from unitless.files.parsers import SPACES
from unitless.notices import Notice, printable

T = TypeVar("T")


@dataclass
class InputFile:
    path: Path
    label: str  # as messages call it
    row_noun: str = "row"  # empty if its rows have no numbers
    notes: list[Notice] = field(default_factory=list)
    frames: dict[str, pl.DataFrame] = field(default_factory=dict)  # by sheet, if it can't stream

    def at(self, line: int) -> str:
        return f"{self.label}, {self.row_noun} {line}" if self.row_noun else self.label


@dataclass(frozen=True)
class SplitRow:
    """One row as a list of strings, which is how sniffing looks at a few of them."""

    line: int
    cells: list[str]
    last_line: int
    starts_with_quote: bool = False

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    @property
    def extent(self) -> int:
        """The number of cells, up to the last that is filled."""
        return max((i + 1 for i, cell in enumerate(self.cells) if cell), default=0)

    @property
    def is_comment(self) -> bool:
        return self.cells[0].startswith("#")


@dataclass(frozen=True)
class RawBatch:
    """Rows as a frame. Its columns are "0", "1", ...: Polars takes some names for patterns."""

    cells: pl.DataFrame
    lines: pl.Series  # where each row starts in its file, from 1
    done: float  # the fraction of the file read so far
    ragged: Mapping[int, int] = field(default_factory=dict)  # line: cells, where they don't fit
    text: pl.Series | None = None  # each row's whole line, if it was asked for and is tidy

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def nbytes(self) -> int:
        """Roughly. Polars leaves out the 16 that locate each text."""
        texts = self.cells.dtypes.count(pl.String()) + (self.text is not None)
        lines = 0 if self.text is None else self.text.estimated_size()
        return int(self.cells.estimated_size() + lines) + (8 + 16 * texts) * len(self)

    def without(self, unwanted: pl.Series) -> Self:
        if not unwanted.any():
            return self
        lines = self.lines.filter(~unwanted)
        ragged = (
            {line: self.ragged[line] for line in lines if line in self.ragged}
            if self.ragged
            else {}
        )
        cells, text = self.cells.filter(~unwanted), self.text
        text = None if text is None else text.filter(~unwanted)
        return replace(self, cells=cells, lines=lines, ragged=ragged, text=text)

    def without_blanks(self) -> Self:
        if not all(column.has_nulls() for column in self.cells):
            return self
        is_blank = self.cells.select(pl.all_horizontal(pl.all().is_null())).to_series()
        return self.without(is_blank & ~self.lines.is_in(list(self.ragged)))

    def split_rows(self, start: int, count: int) -> list[SplitRow]:
        text = self.cells.slice(start, count).cast(pl.String).fill_null("")
        numbered_rows = zip(self.lines.slice(start, count), text.iter_rows(), strict=True)
        return [SplitRow(line, list(cells), line) for line, cells in numbered_rows]


def trimmed(frame: pl.DataFrame) -> pl.DataFrame:
    """Without spaces around text, and with null for what is then empty."""
    text = pl.col(pl.String).str.strip_chars(SPACES)
    return frame.with_columns(pl.when(text != "").then(text))


def numbered(frame: pl.DataFrame) -> pl.DataFrame:
    """The frame with its columns named by position.

    >>> numbered(pl.DataFrame({"^a.*$": [1], "*": [2]})).columns
    ['0', '1']
    """
    frame = frame.clone()
    frame.columns = [str(position) for position in range(frame.width)]
    return frame


def count_byte(text: bytes, letter: str) -> int:
    """Five times as fast as `bytes.count` on a long text, in pieces that stay in the cache."""
    if len(text) < 4096:
        return text.count(ord(letter))
    data, step = np.frombuffer(text, np.uint8), 1 << 19
    pieces = (data[start : start + step] for start in range(0, len(data), step))
    return sum(int(np.count_nonzero(piece == ord(letter))) for piece in pieces)


def line_numbers(first: int, count: int) -> pl.Series:
    return pl.int_range(first, first + count, eager=True)


def batch_rows(width: int) -> int:
    return max(64, (1 << 20) // max(width, 1))


def coalesced(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Small frames joined, since a consumer pays a fixed price for each.

    >>> [len(frame) for frame in coalesced([pl.DataFrame({"a": [1, 2]})] * 3)]
    [6]
    """
    held, rows = [], 0
    for frame in frames:
        held.append(frame)
        rows += frame.height
        if rows >= batch_rows(frame.width) // 4:
            yield pl.concat(held, rechunk=True) if len(held) > 1 else frame
            held, rows = [], 0
    if held:
        yield pl.concat(held, rechunk=True)


def one_ahead(items: Iterator[T], head_start: Callable[[T], int] = lambda first: 1) -> Iterator[T]:
    """Make the next item on another thread while the caller works on this one.

    While it works on the first, as many are made as `head_start` says.

    >>> list(one_ahead(iter("abc"), lambda first: 5))
    ['a', 'b', 'c']
    """
    maker, upcoming = ThreadPoolExecutor(1), deque[Future[T | None]]()
    try:
        item = maker.submit(next, items, None).result()
        wanted = 0 if item is None else max(head_start(item), 1)
        while item is not None:
            upcoming += (maker.submit(next, items, None) for _ in range(wanted - len(upcoming)))
            yield item
            item, wanted = upcoming.popleft().result(), 1
    finally:
        maker.shutdown(cancel_futures=True)


@contextmanager
def naming_errors(label: str) -> Iterator[None]:
    """Turn whatever a parser raises on a damaged file, Rust's panics too, into a DataError."""
    try:
        yield
    except UnitlessError:
        raise
    except (Exception, pl.exceptions.PanicException) as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0][:200]
        raise DataError(f"Can't read {label}: {printable(cause or repr(error))}.") from error
