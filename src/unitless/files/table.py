"""Files as one table, which can be streamed any number of times."""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from itertools import chain, islice, pairwise
from typing import Any, Self, TypeVar

import polars as pl

from unitless.errors import DataError, OptionError, UnitlessError, UnitlessWarning, warn
from unitless.files.census import Census, Fits
from unitless.files.conversion import Reading, Surprise
from unitless.files.options import Kind, ReadOptions
from unitless.files.part import FramePart, Names, Part, Rows, line_numbers, numbered
from unitless.files.readings import Column, Evidence
from unitless.files.rows import trimmed, unguarded, without_totals
from unitless.files.sources import PathLike, expand, open_part
from unitless.spelling import Mark, Spelling

T = TypeVar("T")
Progress = Callable[[float], None]


class Table:
    """Typed batches of the columns in `use`, with null for a missing cell.

    >>> table = open_values(["Area=1,234.5", "code=007"]).use({"area": "number", "code": "text"})
    >>> table.run(lambda: [batch.row(0) for batch in table.batches()])
    [(1234.5, '007')]
    """

    def __init__(
        self,
        parts: Sequence[Part],
        options: ReadOptions,
        trained: Spelling,
        paths: Sequence[str] = (),
        progress: Progress | None = None,
    ) -> None:
        self.paths, self.progress = list(paths), progress
        self.cleanup = ExitStack()
        self._parts, self._options, self._trained = parts, options, trained
        self._na = tuple(dict.fromkeys(str(code).strip() for code in (*trained.na, *options.na)))
        self._lookups = [Names(part.names) for part in parts]
        self.columns = list(parts[0].names)
        for part in parts[1:]:
            known = Names(self.columns)
            self.columns += [name for name in part.names if known.position(name) is None]
        self._names = Names(self.columns)
        self._texts = {self.find(name) for name in options.text}
        self._censuses = [Census(part, self._na) for part in parts]
        self._counted = set(self.columns) if self._count_samples() else set()
        self._running = False
        self._needed: dict[str, Kind | None] = dict.fromkeys(self.columns)
        self._readings: dict[str, list[Reading]] | None = None
        self._column_notes: list[str] = []
        self._settled = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cleanup.close()

    def __contains__(self, name: str) -> bool:
        return self._names.position(name) is not None

    def find(self, name: str) -> str:
        """The file's spelling of a column's name, whatever its letter case and spaces."""
        return self.columns[self._names.require(name, self._parts[0].label)]

    def use(self, columns: Iterable[str] | Mapping[str, Kind | None]) -> Self:
        """Type only these columns, under these names, and as these kinds where any are given."""
        self._needed = dict(columns) if isinstance(columns, Mapping) else dict.fromkeys(columns)
        for name in self._needed:
            self._positions(name)
        self._readings, self._settled = None, False
        return self

    @property
    def schema(self) -> pl.Schema:
        return pl.Schema({name: each[0].dtype for name, each in self._decided().items()})

    @property
    def notes(self) -> list[str]:
        """What the user should be told. Complete once the types are settled."""
        return [*(note for part in self._parts for note in part.notes), *self._column_notes]

    @property
    def spelling(self) -> Spelling:
        each = [(name, one) for name, all_ in self._decided().items() for one in reversed(all_)]
        return Spelling(
            na=self._na,
            decimal={name: one.mark for name, one in each if one.mark},
            dates={name: one.order for name, one in each if one.order},
            units={name: one.unit for name, one in each if one.unit},
            headerless_width=0 if self._parts[0].has_header else len(self.columns),
        )

    @property
    def decimal(self) -> Mark:
        """The decimal mark of the cells that pass through, for `write_table`."""
        marks = {*self.spelling.decimal.values(), *Evidence(self._censuses[0], Spelling()).marks}
        return self._options.decimal or ("," if marks == {","} else ".")

    def run(self, job: Callable[[], T]) -> T:
        """Run `job` on types guessed from the first rows, and again if a later row belies them.

        A clean file is thus parsed once. The job must be safe to abandon and repeat. Outside
        `run`, the types are settled by a pass of their own before anything is given out.
        """
        self._running = True
        try:
            guess = self._decided()
            try:
                result = job()
            except (Surprise, UnitlessError) as error:  # a wrong guess can cause either
                if self._settled:
                    raise
                self._settle_by_census()
                if self._readings == guess and not isinstance(error, Surprise):
                    raise
                return job()
            self.settle()
            return result if self._readings == guess else job()
        finally:
            self._running = False

    def settle(self) -> None:
        """Make sure of the types now, before output that can't be taken back."""
        if self._readings is None:
            self._guess()
        if not self._settled:
            try:
                for _ in self._converted(parse_natively=True):
                    pass
            except Surprise:
                self._settle_by_census()

    def batches(self) -> Iterator[pl.DataFrame]:
        self._decided()
        return (typed for _, _, typed in self._converted(parse_natively=True))

    def pairs(self, *, as_text: bool = True) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
        """Each batch twice: all columns as the file has them, and the typed ones.

        Without `as_text`, for Parquet output, text that loses nothing by it becomes values.
        """
        self._decided()
        retyped = {} if as_text else self._lossless_readings()
        samples = [next(part.sample(), None) for part in self._parts] if self._parts[1:] else []
        common = pl.concat(
            [self._original(i, rows, retyped).clear() for i, rows in enumerate(samples) if rows]
            or [pl.DataFrame()],
            how="vertical_relaxed",
        )
        for index, rows, typed in self._converted(parse_natively=False):
            original = self._original(index, rows, retyped).cast(common.schema)  # type: ignore[arg-type]
            original.columns = self.columns
            yield original, typed

    def locate(self, row: int) -> str:
        """'prices.csv, line 12' for a row's position in the table, from 0. It reads the file."""
        for index, rows in self._rows([{}] * len(self._parts)):
            if row < len(rows.lines):
                return self._parts[index].at(rows.lines[row])
            row -= len(rows.lines)
        raise IndexError(row)

    def _positions(self, name: str) -> list[int]:
        pairs = zip(self._lookups, self._parts, strict=True)
        return [lookup.require(name, part.label) for lookup, part in pairs]

    def _count_samples(self) -> bool:
        """Take a census of each file's first rows. True if those were all the rows."""
        is_all, has_rows = True, False
        for census in self._censuses:
            batches = list(islice(self._tidied(census.part, census.part.sample()), 2))
            for rows in batches[:1]:
                census.count(rows, range(len(census.part.names)))
            is_all, has_rows = is_all and len(batches) < 2, has_rows or bool(batches)
        if not has_rows:
            raise DataError(f"{self._parts[0].label} has a header but no rows.")
        return is_all

    def _decided(self) -> dict[str, list[Reading]]:
        if self._readings is None:
            self._guess()
        if not self._running:
            self.settle()
        assert self._readings is not None
        return self._readings

    def _guess(self) -> None:
        if not self._counted.issuperset(map(self.find, self._needed)):
            with suppress(DataError):  # the whole column may answer what its start can't
                if not self._decide():
                    return
        self._settle_by_census()

    def _settle_by_census(self) -> None:
        self._count(self._needed)
        self._decide()
        self._settled = True

    def _count(self, names: Iterable[str]) -> None:
        if uncounted := set(map(self.find, names)) - self._counted:
            found = ([lookup.position(name) for name in uncounted] for lookup in self._lookups)
            positions = [sorted(p for p in each if p is not None) for each in found]
            for census, each in zip(self._censuses, positions, strict=True):
                census.forget(each)
            for index, rows in self._rows([{}] * len(self._parts)):
                self._censuses[index].count(rows, positions[index])
            self._counted |= uncounted

    def _decide(self) -> bool:
        """Choose the readings. True if they are too doubtful to try on uncounted rows."""
        columns = self._judges(self._needed)
        self._readings = {column.name: column.readings() for column in columns}
        self._column_notes = [note for column in columns for note in column.notes]
        return any(column.doubtful for column in columns)

    def _judges(self, kinds: Mapping[str, Kind | None]) -> list[Column]:
        evidence = [Evidence(census, self._trained) for census in self._censuses]
        return [
            Column(
                name,
                [(e, e.census[p]) for e, p in zip(evidence, self._positions(name), strict=True)],
                self._options,
                self._trained,
                kind or ("text" if self.find(name) in self._texts else None),
            )
            for name, kind in kinds.items()
        ]

    def _lossless_readings(self) -> dict[str, list[Reading]]:
        in_all = [n for n in self.columns if all(x.position(n) is not None for x in self._lookups)]
        if not any(part.holds_text for part in self._parts):
            return {}
        self._count(in_all)
        found = {}
        for column in self._judges(dict.fromkeys(in_all)):
            if not any(seen.unit or seen.fits & Fits.PADDED for seen in column.seen):
                with suppress(DataError):  # then it passes through as text
                    if (readings := column.readings())[0].kind not in ("text", None):
                        found[column.name] = readings
        return found

    def _original(
        self, index: int, rows: Rows, retyped: Mapping[str, list[Reading]]
    ) -> pl.DataFrame:
        columns = []
        for number, name in enumerate(self.columns):
            if (position := self._lookups[index].position(name)) is None:
                column = pl.repeat(None, len(rows.lines), eager=True)
            elif name in retyped:
                column = retyped[name][index].convert(
                    rows.cells.to_series(position), self._na, True
                )
            else:
                column = rows.cells.to_series(position)
            columns.append(column.alias(str(number)))
        return pl.DataFrame(columns)

    def _converted(self, *, parse_natively: bool) -> Iterator[tuple[int, Rows, pl.DataFrame]]:
        assert self._readings is not None
        positions = {name: self._positions(name) for name in self._readings}
        plans = [
            [(name, positions[name][index], each[index]) for name, each in self._readings.items()]
            for index in range(len(self._parts))
        ]
        dtypes = [
            {at: how.dtype for _, at, how in plan if parse_natively and how.is_plain_number}
            for plan in plans
        ]
        for index, rows in self._rows(dtypes):
            typed = [self._convert(index, rows, *step) for step in plans[index]]
            yield index, rows, pl.DataFrame(typed, height=len(rows.lines))
        self._settled = True

    def _convert(self, index: int, rows: Rows, name: str, position: int, how: Reading) -> pl.Series:
        column, part = rows.cells.to_series(position), self._parts[index]
        try:
            return how.convert(column, self._na, self._settled).alias(name)
        except Surprise as surprise:
            if not self._settled:
                raise
            raise DataError(
                f"{part.at(rows.lines[surprise.row])}: column {name!r} has "
                f"{column[surprise.row]!r}, which is not a {how.kind}. Correct the cell."
            ) from None
        except pl.exceptions.PolarsError:
            raise DataError(
                f"Column {name!r} of {part.label} has the type {column.dtype}, which is not a "
                "number, a date, a boolean or text. Leave it out."
            ) from None

    def _rows(self, dtypes: Sequence[Mapping[int, pl.DataType]]) -> Iterator[tuple[int, Rows]]:
        for index, part in enumerate(self._parts):
            with closing(_one_ahead(self._tidied(part, part.read(dtypes[index])))) as batches:
                for rows in batches:
                    yield index, rows
                    if self.progress:
                        self.progress((index + rows.done) / len(self._parts))

    def _tidied(self, part: Part, batches: Iterator[Rows]) -> Iterator[Rows]:
        filled = (rows for rows in batches if len(rows.lines))
        if not part.holds_text:
            yield from filled
            return
        for rows, following in pairwise(chain(filled, [None])):
            assert rows is not None
            rows = without_totals(part, rows, self._options, is_last=following is None)
            if len(rows.lines):
                yield rows if self._options.verbatim else unguarded(rows)


def _one_ahead(items: Iterator[T]) -> Generator[T, None, None]:
    """Read the next batch while the caller works on this one."""
    with ThreadPoolExecutor(1) as reader:
        upcoming = reader.submit(next, items, None)
        while (item := upcoming.result()) is not None:
            upcoming = reader.submit(next, items, None)
            yield item


def open_table(
    paths: PathLike | Iterable[PathLike],
    options: ReadOptions | None = None,
    *,
    spelling: Spelling | None = None,
    target: str | None = None,
    progress: Progress | None = None,
) -> Table:
    """Open files, globs or "-" as one table. Use it in `with`, which deletes spooled input.

    `spelling` and `target` are a saved model's: a file without a header may lack the target.
    `progress` is told the fraction done of each pass.

    >>> open_table("no-such.csv")
    Traceback (most recent call last):
    unitless.errors.DataError: There is no file no-such.csv.
    """
    options, spelling, names = options or ReadOptions(), spelling or Spelling(), expand(paths)
    with ExitStack() as cleanup:
        parts = [open_part(name, options, cleanup) for name in names]
        for part in parts:
            _line_up(part, spelling.headerless_width, target)
        table = Table(parts, options, spelling, names, progress)
        table.cleanup = cleanup.pop_all()
    return table


def _line_up(part: Part, trained_width: int, target: str | None) -> None:
    """Without a header, a missing column would give its name to the next one."""
    if part.has_header or trained_width in (0, len(part.names)):
        return
    others = [name for i in range(trained_width) if (name := f"x{i + 1}") != target]
    if len(others) != len(part.names):
        raise DataError(
            f"{part.label} has no header and {len(part.names)} columns, but the training file had "
            f"{trained_width}. Add a header that says which they are: x1, x2, ..."
        )
    if others != part.names:
        part.notes.append(
            f"{part.label} is read as the training file's columns without {target!r}."
        )
    part.names = others


def open_values(
    assignments: Sequence[str],
    options: ReadOptions | None = None,
    *,
    spelling: Spelling | None = None,
) -> Table:
    """A table of one row from COL=VALUE strings, whose values are read as a file's cells are.

    >>> table = open_values(["sold=01/02/2024"], spelling=Spelling(dates={"sold": "day-first"}))
    >>> next(table.batches()).item()
    datetime.date(2024, 2, 1)
    """
    values: dict[str, str] = {}
    for assignment in assignments:
        name, equals, value = (piece.strip() for piece in assignment.partition("="))
        if not (name and equals) or name in values:
            raise OptionError(f"--set takes COL=VALUE, once for each column, not {assignment!r}.")
        values[name] = value
    frame = trimmed(numbered(pl.DataFrame({name: [value] for name, value in values.items()})))
    part = _Values("--set", list(values), holds_text=False, frame=frame, lines=line_numbers(1, 1))
    return Table([part], replace(options or ReadOptions(), text=()), spelling or Spelling())


class _Values(FramePart):
    def at(self, line: int) -> str:
        return self.label


def read_table(paths: PathLike | Iterable[PathLike], **options: Any) -> pl.DataFrame:
    """Read files into a Polars frame by the command line's rules; see `ReadOptions` for keywords.

    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "flats.csv")
    ...     _ = path.write_text("area;price\\n50,5;1.200\\n-200;980\\n")
    ...     read_table(path, na=[-200]).rows()
    [(50.5, 1200), (None, 980)]
    """
    with open_table(paths, ReadOptions(**options)) as table:
        frame = table.run(lambda: pl.concat(table.batches()))
    for note in table.notes:
        warn(note, UnitlessWarning)
    return frame
