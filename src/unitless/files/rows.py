"""Rows that aren't data (blank ones and totals), and the litter around cells."""

from dataclasses import replace

import polars as pl

from unitless.errors import DataError
from unitless.files import cells
from unitless.files.options import ReadOptions
from unitless.files.part import Part, Rows

_TOTAL = (
    r"(?i)^(?:(?:grand |sub-?)?totals?|totale|totaal|total général|sum|summe|gesamt|insgesamt"
    r"|итого|всего|合 ?计|总 ?计|小计|合計|總計|小計|합계)\s*[:：]?$"
)
_SUMMARY = r"(?i)^(?:(?:grand )?total\b.*|.*\btotal|average|mean|平均值?)\s*[:：]?$"
_GUARDED = r"^'('*[-=+@\t\r])"
_LABEL_COLUMNS = 3


def trimmed(frame: pl.DataFrame) -> pl.DataFrame:
    """Without spaces around text, and with null for what is then empty."""
    text = pl.col(pl.String).str.strip_chars(cells.SPACES)
    return frame.with_columns(pl.when(text != "").then(text))


def without_blanks(rows: Rows) -> Rows:
    if not all(column.has_nulls() for column in rows.cells):
        return rows
    return rows.without(rows.cells.select(pl.all_horizontal(pl.all().is_null())).to_series())


def unguarded(rows: Rows) -> Rows:
    """Without the apostrophe that keeps a spreadsheet from running a cell as a formula."""
    found = rows.cells.select(pl.col(pl.String).str.starts_with("'").any())
    if guarded := [column.name for column in found if column.item()]:
        plain = pl.col(guarded).str.replace(_GUARDED, "${1}")
        return replace(rows, cells=rows.cells.with_columns(plain))
    return rows


def without_totals(part: Part, rows: Rows, options: ReadOptions, *, is_last: bool) -> Rows:
    """A totals row would pass for one more observation, and a very large one."""
    if options.totals == "keep" or rows.cells.width == 1:
        return rows
    label = _labels(rows.cells)
    is_named = label.str.contains(_TOTAL).fill_null(False)
    if is_last and len(label) > 1 and _is_summary(label):
        is_named.scatter(len(label) - 1, True)
    is_total = is_named.clone()
    if is_last and _sums_the_rest(rows.cells):
        is_total.scatter(len(label) - 1, True)
    if options.totals == "refuse" and is_total.any():
        row = is_total.arg_true()[0]
        cause = f"it starts with {label[row][:60]!r}" if is_named[row] else "it sums the rows above"
        raise DataError(
            f"{part.at(rows.lines[row])} looks like a totals row: {cause}. Add --totals skip to "
            "leave such rows out, or --totals keep if they are data."
        )
    return rows.without(is_total)


def _labels(frame: pl.DataFrame) -> pl.Series:
    """The first cell of each row that isn't empty, if it is text."""
    label = pl.repeat(None, frame.height, dtype=pl.String, eager=True)
    for position in reversed(range(min(frame.width, _LABEL_COLUMNS))):
        column = frame.to_series(position)
        if column.dtype == pl.String:
            label = column.fill_null(label)
        elif label.null_count() < len(label):
            label = cells.only(label, column.is_null())
    return label


def _is_summary(label: pl.Series) -> bool:
    """'Average' or 'Total 2024' at the very end, and nothing like it before."""
    return (
        bool(label.tail(1).str.contains(_SUMMARY).any()) and label.str.contains(_SUMMARY).sum() == 1
    )


def _sums_the_rest(frame: pl.DataFrame) -> bool:
    """A last row that doesn't start with a number, and whose numbers are their columns' sums."""
    if frame.height < 4 or _numbers(frame.to_series(0).tail(1)).item() is not None:
        return False
    has_gap, matches = None in frame.row(-1), 0
    for column in frame.get_columns()[1:100]:
        if _numbers(column.tail(1)).item() is None:
            continue
        values = _numbers(column)
        total, above = values[-1], values.head(-1)
        if not (
            total and (above != 0).sum() >= 3 and abs(above.sum() - total) <= 1e-9 * abs(total)
        ):
            return False
        matches += 1
    return matches > 0 and (has_gap or frame.height > 8)


def _numbers(column: pl.Series) -> pl.Series:
    if column.dtype == pl.String:
        column = column.str.replace(",", ".", literal=True)
    return column.cast(pl.Float64, strict=False)
