"""The text of a file, gzipped or not, in whole lines."""

import gzip
import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np

from unitless.errors import DataError
from unitless.files.options import MAX_GZIP_RATIO, MAX_LINE
from unitless.files.part import reading


class Lines:
    """Every line ends in a line feed. `line` is the number of the next one."""

    def __init__(self, file: BinaryIO, size: int, label: str, encoding: str) -> None:
        self._file, self._size, self._label, self._encoding = file, size, label, encoding
        is_gzip = file.read(2) == b"\x1f\x8b"
        file.seek(0)
        # Undecodable bytes are carried as surrogates, so that the error can name their line.
        self._text = io.TextIOWrapper(
            gzip.GzipFile(fileobj=file) if is_gzip else file, encoding, "surrogateescape"
        )
        self._unpacked = 0
        self.line = 1

    @property
    def done(self) -> float:
        return min(1, self._file.tell() / max(self._size, 1))

    def __iter__(self) -> Iterator[str]:
        while line := self.block(0):
            yield line.decode()

    def block(self, size: int) -> bytes:
        """As UTF-8: `size` characters, and on to the end of a line."""
        try:
            start, end = self._text.read(size), self._text.readline(MAX_LINE + 1)
            if self.line == 1:
                start, end = "", (start + end).removeprefix("\ufeff")
            text = start + end
            block = text.encode()
        except UnicodeEncodeError as error:
            raise self.not_text(self.line + error.object.count("\n", 0, error.start)) from None
        except UnicodeError:
            raise self.not_text(self.line) from None
        if (last := text.rfind("\n", 0, len(text) - 1)) < len(text) - MAX_LINE - 1:
            number = self.line + text.count("\n", 0, last + 1)
            raise DataError(
                f"{self._label}, line {number} is longer than the limit of {MAX_LINE:,} characters."
            )
        self._unpacked += len(block)
        if self._unpacked > max(128 << 20, MAX_GZIP_RATIO * self._file.tell()):
            raise DataError(
                f"{self._label} unpacks to over {MAX_GZIP_RATIO} times its size, which is the "
                "limit. If it really is a table, unpack it first."
            )
        if block and not block.endswith(b"\n"):
            block += b"\n"
        self.line += _count_lines(block)
        return block

    def not_text(self, line: int) -> DataError:
        return DataError(
            f"{self._label}, line {line} is not {self._encoding.upper()} text. Give the file's "
            "encoding with --encoding, for example gbk, cp1252 or utf-16."
        )


def _count_lines(block: bytes) -> int:
    if len(block) < 10_000:
        return block.count(b"\n")
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))  # five times as fast


@contextmanager
def open_lines(path: Path, label: str, encoding: str) -> Iterator[Lines]:
    with reading(label), path.open("rb") as file:
        yield Lines(file, path.stat().st_size, label, encoding)
