import polars as pl

from unitless.files.sniff import cell_types


def test_three_decimals_get_the_types_that_the_full_parsers_give_them():
    wholes, decimals = ("0", "1", "12", "123", "1234"), ("000", "012", "999")
    text = pl.Series([f"{s}{w}.{d}" for s in ("", "-", "+") for w in wholes for d in decimals])
    full = cell_types._classify_others(text, ()).select("types", "unit", "year")
    assert cell_types.classify(text, ()).rows() == full.rows()
