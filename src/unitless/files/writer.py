"""Write batches as CSV or Parquet: streaming, whole or not at all, and never over an input."""

import gzip
import io
import os
import stat
import sys
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl
from polars.io.plugins import register_io_source

from unitless.atomic import atomic_write
from unitless.errors import DataError, OptionError
from unitless.files.batch import batch_rows, numbered
from unitless.files.paths import STDIN, PathLike
from unitless.files.whole_lines import WHOLE_LINE
from unitless.notices import printable
from unitless.spelling import Mark

# Text that already starts with an apostrophe gets another, so the reader can always remove one.
_FORMULA = r"^(?:'*[-=+@\t\r]|\s+[-=+@])"
_HARMLESS = r"^[-+](?:[0-9.,' ]*(?:[eE][-+]?[0-9]+)?%?|inf)$"
_UNSYNCED = 32 << 20  # bytes
_UNWRITABLE = (
    *(".xlsx", ".xls", ".xlsb", ".xlsm", ".ods", ".npz", ".npy", ".json", ".jsonl", ".feather"),
    *(".arrow", ".zip", ".bz2", ".xz", ".zst"),
)


def write_table(
    batches: Iterable[pl.DataFrame],
    path: PathLike | None = None,
    *,
    inputs: Iterable[PathLike] = (),
    decimal: Mark = ".",
    verbatim: bool = False,
) -> None:
    """Write to `path`, in the format of its suffix, or as CSV to standard output.

    With a decimal comma, semicolons separate the cells.

    >>> write_table([pl.DataFrame({"note": ["=1+1", "-5"], "x": [0.1, None]})])
    note,x
    '=1+1,0.1
    -5,
    """
    if path is None or path == STDIN:
        _write_csv(batches, _to_stdout, separator(path, decimal), decimal, verbatim)
        return
    name = Path(path).name.lower()
    if name.endswith(_UNWRITABLE):
        raise OptionError(f"Can't write {printable(name)}: use .csv, .tsv, .csv.gz or .parquet.")
    refuse_overwriting(path, inputs)
    style = separator(path, decimal), decimal, verbatim
    with atomic_write(path) as file:
        if is_parquet(path):
            _write_parquet(iter(batches), file)
        elif name.endswith(".gz"):
            with gzip.GzipFile("", "wb", compresslevel=1, fileobj=file, mtime=0) as packed:
                _write_csv(batches, packed.write, *style)
        elif stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            with closing(_syncing(batches, file, path)) as synced:
                _write_csv(synced, file, *style)
        else:
            _write_csv(batches, file.write, *style)


def separator(path: PathLike | None, decimal: Mark) -> str:
    """What `write_table` puts between the cells of a text file.

    >>> separator("out.tsv.gz", "."), separator(None, ",")
    ('\\t', ';')
    """
    is_tsv = str(path).lower().removesuffix(".gz").endswith((".tsv", ".tab"))
    return "\t" if is_tsv else ";" if decimal == "," else ","


def is_parquet(path: PathLike | None) -> bool:
    """Whether `write_table` writes Parquet there.

    >>> is_parquet("out.parquet"), is_parquet(None)
    (True, False)
    """
    return path is not None and Path(path).suffix.lower() in (".parquet", ".pq")


def refuse_overwriting(path: PathLike, inputs: Iterable[PathLike]) -> None:
    """Raise if `path` is one of `inputs` under any name: a link, or redirected standard input.

    >>> refuse_overwriting(__file__, [__file__])
    Traceback (most recent call last):
    unitless.errors.OptionError: ... is also an input...
    """
    for source in inputs:
        with suppress(OSError):  # what doesn't exist can't be overwritten
            status = os.fstat(sys.stdin.fileno()) if source == STDIN else Path(source).stat()
            if Path(path).is_file() and os.path.samestat(status, Path(path).stat()):
                raise OptionError(
                    f"{printable(str(path))} is also an input, and would be overwritten. Choose "
                    "another name for the output."
                )


def _to_stdout(text: bytes) -> None:
    """As UTF-8 whatever the locale, unless standard output has been replaced by a text stream."""
    sys.stdout.flush()
    if hasattr(sys.stdout, "buffer"):
        rest = memoryview(text)
        while rest:  # unbuffered, as under `python -u`, it may take only some
            rest = rest[sys.stdout.buffer.write(rest) :]
    else:
        sys.stdout.write(text.decode())
    sys.stdout.flush()


def _write_csv(
    batches: Iterable[pl.DataFrame],
    out: IO[bytes] | Callable[[bytes], object],
    separator: str,
    decimal: Mark,
    verbatim: bool,
) -> None:
    """To a regular file, or through a function: Python must do any write that can block, so that
    a signal interrupts it and a closed pipe is a BrokenPipeError."""
    for index, batch in enumerate(batches):
        frames, has_lines = [_as_cells(batch)], batch.columns[:1] == [WHOLE_LINE]
        if index == 0:
            frames.insert(0, pl.DataFrame([batch.columns], frames[0].columns, orient="row"))
        for frame in frames:
            text = io.BytesIO()
            (frame if verbatim or has_lines else _guarded(frame)).write_csv(
                text if callable(out) else out,
                include_header=False,
                separator=separator,
                quote_style="never" if has_lines else None,
                decimal_comma=decimal == ",",
                time_format="%H:%M:%S%.f",
                null_value="NA" if frame.width == 1 else "",  # a blank line is no row
            )
            if callable(out):
                out(text.getvalue())


def _syncing(
    batches: Iterable[pl.DataFrame], file: IO[bytes], replaced: PathLike
) -> Generator[pl.DataFrame]:
    """Send the file to the disk while it is written, so that little is left to wait for."""
    with ThreadPoolExecutor(1) as disk:
        synced, syncing = 0, None
        for batch in batches:
            yield batch
            if file.tell() > synced + _UNSYNCED and (syncing is None or syncing.done()):
                if syncing:
                    syncing.result()
                else:
                    disk.submit(_uncache, replaced)
                synced, syncing = file.tell(), disk.submit(os.fsync, file.fileno())
        if syncing:
            syncing.result()  # a failure is reported only once


def _uncache(path: PathLike) -> None:
    """Free the cached pages of a file that will be replaced, which the rename would wait for."""
    if hasattr(os, "posix_fadvise"):
        with suppress(OSError), Path(path).open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def _as_cells(batch: pl.DataFrame) -> pl.DataFrame:
    for name, dtype in zip(batch.columns, batch.dtypes, strict=True):
        if dtype.is_nested() or dtype == pl.Binary:
            raise DataError(f"CSV can't hold column {name!r} ({dtype}). Write to a .parquet file.")
    if not any(dtype in (pl.Categorical, pl.Enum, pl.Duration) for dtype in batch.dtypes):
        return numbered(batch)
    return numbered(batch).with_columns(
        pl.col(pl.Categorical, pl.Enum).cast(pl.String), pl.col(pl.Duration).dt.to_string()
    )


def needs_no_guard(cells: pl.DataFrame) -> bool:
    """Whether no cell can pass for a formula. A number that was parsed may have been -Inf."""
    numbers = (column.drop_nulls().to_numpy() for column in cells if column.dtype.is_float())
    return all(np.isfinite(each).all() for each in numbers) and not _with_formulas(cells)


def _with_formulas(frame: pl.DataFrame) -> list[str]:
    if pl.String not in frame.dtypes:
        return []
    text = pl.col(pl.String)
    is_safe = frame.select(text.filter(text.str.contains(_FORMULA)).str.contains(_HARMLESS).all())
    return [column.name for column in is_safe if not column.item()]


def _guarded(frame: pl.DataFrame) -> pl.DataFrame:
    text = pl.col(names := _with_formulas(frame))
    is_formula = text.str.contains(_FORMULA) & ~text.str.contains(_HARMLESS)
    guarded = pl.when(is_formula).then("'" + text).otherwise(text).name.keep()
    return frame.with_columns(guarded) if names else frame


def _write_parquet(batches: Iterator[pl.DataFrame], file: IO[bytes]) -> None:
    first = next(batches)
    failures: list[BaseException] = []

    def source(*_: Any) -> Iterator[pl.DataFrame]:
        try:
            yield from chain([first], batches)
        except BaseException as error:  # Polars would hand it back as one of its own
            failures.append(error)

    try:
        register_io_source(source, schema=first.schema).sink_parquet(
            file, row_group_size=batch_rows(first.width)
        )
    except pl.exceptions.PolarsError as error:
        raise OSError(f"Can't write Parquet: {error}") from error
    if failures:
        raise failures[0]
