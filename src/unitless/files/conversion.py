"""Turn a column's cells into values, once it is known how they are spelt."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import polars as pl

from unitless.files import cells
from unitless.files.census import Fits, classify
from unitless.files.options import Kind
from unitless.spelling import DateOrder, Mark


class Surprise(Exception):
    """A cell doesn't suit the reading that earlier rows suggested."""

    def __init__(self, row: int) -> None:
        self.row = row


@dataclass(frozen=True)
class Reading:
    kind: Kind | None  # None: every cell is missing
    dtype: pl.DataType
    mark: Mark | None = None  # None: no cell depends on it
    order: DateOrder | None = None
    unit: str = ""
    guessed: bool = field(default=False, compare=False)  # text only because no value was seen

    @property
    def is_plain_number(self) -> bool:
        """Whether Polars' CSV parser reads it just as `convert` does."""
        return self.kind == "number" and not self.unit and self.mark != ","

    def convert(self, column: pl.Series, na: tuple[str, ...], settled: bool) -> pl.Series:
        if self.kind == "text":
            return self._text(column, na, settled)
        values = self._parse(column, na) if column.dtype == pl.String else self._retype(column)
        if self.kind != "number":
            return values
        if values.dtype.is_float() and math.isnan(values.sum()):
            values = values.fill_nan(None)
        for code in _numeric_codes(na, self.mark or "."):
            comparable = values if values.dtype.is_float() else values.cast(pl.Float64)
            values = cells.only(values, comparable != code)
        return values

    def _retype(self, column: pl.Series) -> pl.Series:
        if isinstance(column.dtype, pl.Datetime) and column.dtype.time_zone:
            column = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        if column.dtype == self.dtype:
            return column
        values = column.cast(self.dtype, strict=False)
        if values.null_count() > column.null_count():
            raise Surprise((values.is_null() & column.is_not_null()).arg_true()[0])
        return values

    def _text(self, column: pl.Series, na: tuple[str, ...], settled: bool) -> pl.Series:
        text = column.cast(pl.String)
        if self.guessed and not settled:
            with_digits = text.filter(text.str.contains(r"\d"))
            if len(with_digits) and _has_values(with_digits, na):
                raise Surprise(0)
        return cells.only(text, ~cells.is_missing(text, na)).str.normalize("NFC")

    def _parse(self, text: pl.Series, na: tuple[str, ...]) -> pl.Series:
        """Most cells are plain, so only those that a cast refuses are looked at closely."""
        if na:
            text = cells.only(text, ~text.is_in(na))
        if self.kind != "number":
            values = pl.repeat(None, len(text), dtype=self.dtype, eager=True).alias(text.name)
        elif self.mark == ",":
            pointless = cells.only(text, ~text.str.contains(".", literal=True))
            values = pointless.str.replace(",", ".", literal=True).cast(self.dtype, strict=False)
        else:
            values = text.cast(self.dtype, strict=False)
        if values.null_count() == text.null_count():
            return values
        rows = (values.is_null() & text.is_not_null()).arg_true()
        rows = rows.filter(~cells.has_no_value(text.gather(rows), na))
        if rows.is_empty():
            return values
        closely = self._parse_closely(text.gather(rows))
        if closely.has_nulls():
            raise Surprise(rows.filter(closely.is_null())[0])
        return closely.alias(text.name) if len(rows) == len(text) else values.scatter(rows, closely)

    def _parse_closely(self, text: pl.Series) -> pl.Series:
        if self.kind == "boolean":
            return cells.booleans(text)
        if self.kind == "date":
            distinct = text.unique()
            parsed = cells.timestamps(distinct, self.order or "day-first")
            if self.order is None:
                parsed = cells.only(parsed, parsed == cells.timestamps(distinct, "month-first"))
            if self.dtype == pl.Date:
                parsed = cells.only(parsed, ~distinct.str.contains(cells.HAS_TIME)).cast(pl.Date)
            return text.replace_strict(distinct, parsed, return_dtype=self.dtype)
        if self.kind == "number":
            digits, unit = cells.split_units(text)
            digits = cells.only(digits, unit.is_in(["", self.unit]))
            if self.mark is None:
                digits = cells.only(digits, ~digits.str.contains("[.,]"))
            return cells.plain_digits(digits, self.mark or ".").cast(self.dtype, strict=False)
        return text.clear(len(text))


def _has_values(text: pl.Series, na: Sequence[str]) -> bool:
    return any(fits & (Fits.NUMBER | Fits.DATE) for fits in classify(text, na)["fits"].unique())


@lru_cache
def _numeric_codes(na: Sequence[str], mark: Mark) -> list[float]:
    """`--na -200` also matches -200,0, and `--na -200,0` matches -200."""
    if not na:
        return []
    text = pl.Series(na, dtype=pl.String)
    plain = cells.plain_digits(text, mark)
    plain = plain.fill_null(cells.plain_digits(text, "," if mark == "." else ".")).fill_null(text)
    return plain.cast(pl.Float64, strict=False).drop_nulls().to_list()
