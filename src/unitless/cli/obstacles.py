"""What a neural network still couldn't take in a scaled file."""

from collections import Counter

import polars as pl

from unitless.errors import counted, listing
from unitless.spelling import Mark


class Obstacles:
    """It looks at the cells as they are written, since that is how a network's loader sees them."""

    def __init__(self, decimal: Mark) -> None:
        self._decimal = decimal
        self.clear()

    def clear(self) -> None:
        self.rows = 0
        self._missing: Counter[str] = Counter()
        self._text: dict[str, str] = {}  # an example from each column

    def count(self, batch: pl.DataFrame) -> None:
        self.rows += batch.height
        for column in batch:
            if gaps := column.null_count():
                self._missing[column.name] += gaps
            if column.name not in self._text and len(words := self._words(column)):
                self._text[column.name] = str(words[0])[:20]

    def _words(self, column: pl.Series) -> pl.Series:
        if column.dtype.is_numeric() or column.dtype == pl.Boolean:
            return column.clear()
        if column.dtype != pl.String:
            return column.drop_nulls()
        plain = column.str.replace(",", ".", literal=True) if self._decimal == "," else column
        return column.filter(plain.cast(pl.Float64, strict=False).is_null()).drop_nulls()

    def warnings(self) -> list[str]:
        warnings = []
        if self._text:
            warnings.append(
                f"A neural network can't take the text in {listing(self._text)}, such as "
                f"{next(iter(self._text.values()))!r}. Encode it as numbers, or leave it out."
            )
        if self._missing:
            warnings.append(
                f"A neural network can't take the {counted(self._missing.total(), 'missing cell')} "
                f"in {listing(self._missing)}. Fill them in, or drop those rows."
            )
        return warnings
