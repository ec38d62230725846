"""From what was typed to what the core takes: tables, sources, and the names of columns."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from typing import TypeVar

import polars as pl

from unitless.cli.progress import Bar, while_compiling
from unitless.errors import DataError
from unitless.files import FileTable, Kind, coalesced, open_table
from unitless.model.inputs import Inputs
from unitless.notices import Notice, listing
from unitless.options.reading import ReadOptions
from unitless.spelling import Spelling
from unitless.tables.schema import Schema
from unitless.tables.source import Source
from unitless.tables.stream import Stream

T = TypeVar("T")


@contextmanager
def opened(
    data: Sequence[str],
    reading: ReadOptions,
    spelling: Spelling | None = None,
    target: str | None = None,
    *,
    bar: bool = True,
    for_a_fit: bool = False,
) -> Iterator[FileTable]:
    with (
        closing(Bar(bar, ["scipy.special"] * for_a_fit)) as progress,
        while_compiling(for_a_fit=for_a_fit),
        open_table(data, reading, spelling=spelling, target=target, progress=progress) as table,
    ):
        yield table


def run_job(
    table: FileTable,
    kinds: Mapping[str, Kind | None],
    job: Callable[[], T],
    text_will_do: Callable[[Notice], bool] = lambda complaint: False,
) -> T:
    """A column that the reader refuses may get a try as text."""
    try:
        return table.use(kinds).run(job)
    except DataError as error:
        for name in error.notice.columns[:1]:
            if kinds.get(name, "absent") is None and text_will_do(error.notice):
                return run_job(table, {**kinds, name: "text"}, job, text_will_do)
        raise


def as_source(
    table: FileTable, columns: Sequence[str], targets: Sequence[str] = (), weight: str | None = None
) -> Source:
    """Some of the columns in use, as a source. Make it inside `table.run`: types may change."""
    names = [name for name in (*columns, weight, *targets) if name is not None]

    def only(batch: pl.DataFrame) -> pl.DataFrame:
        return pl.DataFrame([batch.get_column(name) for name in names])

    empty = only(table.schema.to_frame())
    return Stream(
        lambda: coalesced(map(only, table.batches())), empty, targets, weight, table.locate
    )


def label_kind(table: FileTable, name: str) -> Kind | None:
    """ "text" or "boolean", if the first rows show that the column holds such labels."""
    try:
        dtype = table.guess(name)
    except DataError:  # numbers with a stray word: reading them as numbers will say where
        return None
    is_text = dtype in (pl.String, pl.Categorical, pl.Enum)
    return "boolean" if dtype == pl.Boolean else "text" if is_text else None


def counterparts(table: FileTable, inputs: Inputs) -> dict[str, str]:
    """The file's name for each fitted column that it has. An array's columns go by position."""
    columns = Schema(tuple(table.columns), (), named=True)
    return {name: table.columns[position] for name, position in inputs.present(columns).items()}


def lacking(table: FileTable, absent: Sequence[str], remedy: str) -> DataError:
    """The reader's own complaint, which names the file and a likely spelling, and a remedy."""
    try:
        complaint = f"Column {table.find(absent[0])!r} can't also be {absent[0]!r}."
    except DataError as error:
        complaint = str(error)
    also = f" It also lacks {listing(absent[1:], 20)}." if absent[1:] else ""
    return DataError(f"{complaint}{also} {remedy}")
