"""Whatever the bytes: a table or a UnitlessError."""

import csv
import gzip
import io
from contextlib import suppress

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from unitless import UnitlessError
from unitless.files import ReadOptions, open_table, write_table

PIECES = [
    *",;\t| \n\n\r\"'#.-+$%()e\0é５",
    "1",
    "23",
    "456",
    "0,5",
    "1.234",
    "abc",
    "NA",
    "true",
    "Total",
]
PIECES += ["2024-01-02", "1/2/2024", " 10:30", "x^", "sep=", "\ufeff", "inf", "2020", "9" * 20]
cells = st.lists(st.sampled_from(PIECES), max_size=3).map("".join)
grids = st.builds(
    lambda rows, delimiter: "\n".join(map(delimiter.join, rows)),
    st.integers(1, 4).flatmap(
        lambda n: st.lists(st.lists(cells, min_size=n, max_size=n), max_size=8)
    ),
    st.sampled_from([",", ";", "\t", " ", "  "]),
)
options = st.fixed_dictionaries(
    {},
    optional={
        "header_line": st.integers(0, 3),
        "skip_lines": st.lists(st.integers(1, 4), max_size=2),
        "delimiter": st.sampled_from([",", "space", "1"]),
        "decimal": st.sampled_from(".,"),
        "na": st.lists(cells, max_size=2),
        "totals": st.just("skip"),
        "encoding": st.sampled_from(["gbk", "utf-16"]),
    },
)


def copy(path, **options):
    with suppress(UnitlessError), open_table(path, ReadOptions(**options)) as table:
        typed = table.run(lambda: pl.concat(table.batches()))
        assert typed.schema == table.schema
        assert typed.equals(pl.concat(batch for _, batch in table.pairs()))
        write_table((batch for batch, _ in table.pairs(as_text=False)), path.with_name("out.csv"))


@given(grids, options)
def test_any_text(save, text, options):
    copy(save(text))
    copy(save(text), **options)


@given(st.binary(max_size=100))
def test_any_bytes(save, content):
    copy(save(content))


def intact(kind):
    file, frame = io.BytesIO(), pl.DataFrame({"a": [1.5, 2], "b": ["x", None]})
    if kind == "parquet":
        frame.write_parquet(file)
    elif kind == "xlsx":
        with xlsxwriter.Workbook(file) as book:
            frame.write_excel(book)
    elif kind == "npz":
        np.savez(file, data=np.eye(2), label=np.ones(2))
    else:
        file.write(gzip.compress(frame.write_csv().encode(), mtime=0))
    return file.getvalue()


@pytest.mark.parametrize("kind", ["parquet", "xlsx", "npz", "gzip"])
@given(st.lists(st.tuples(st.floats(0, 1, exclude_max=True), st.integers(0, 255)), max_size=4))
def test_damaged_files(save, kind, changes):
    content = bytearray(intact(kind))
    for where, byte in changes:
        content[int(where * len(content))] = byte
    copy(save(bytes(content)))


@given(
    st.lists(
        st.text('ab,;"\n \t', max_size=6).map(lambda text: f"a{text}z"), min_size=1, max_size=9
    ),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_agrees_with_the_csv_module(read, small_blocks, texts, delimiter, quoting):
    file, texts = io.StringIO(), texts * 20
    rows = [["n", "t"], *enumerate(texts)]
    csv.writer(file, delimiter=delimiter, quoting=quoting).writerows(rows)
    assert read(file.getvalue()) == {"n": list(range(len(texts))), "t": texts}
