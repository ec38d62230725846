import csv
import gzip
import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from unitless import DataError, OptionError
from unitless.files import open_table, read_table, write_table

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "'=x", "''-x", "-5", "-1.5e-3", "-", "it's"]


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.csv.gz", "a.parquet"])
@pytest.mark.parametrize("decimal", [".", ","])
def test_floats_come_back_exactly(tmp_path, name, decimal):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(
        {"x": rng.normal(size=300) * 10.0 ** rng.integers(-300, 300, 300), "t": "a,b;c"}
    )
    write_table(frame.iter_slices(100), tmp_path / name, decimal=decimal)
    assert read_table(tmp_path / name).equals(frame)


def test_suffix_decides_the_format(tmp_path):
    write_table([pl.DataFrame({"a": [1], "b": [0.5]})], tmp_path / "a.tsv.gz")
    assert gzip.decompress((tmp_path / "a.tsv.gz").read_bytes()) == b"a\tb\n1\t0.5\n"
    with pytest.raises(OptionError, match=r"use \.csv"):
        write_table([], tmp_path / "a.xlsx")


def test_formulas_are_guarded_and_restored(tmp_path):
    frame, path = pl.DataFrame({"=h": FORMULAS, "n": range(10)}), tmp_path / "a.csv"

    def first_column():
        return [row[0] for row in csv.reader(io.StringIO(path.read_text("utf-8")))]

    write_table([frame], path)
    assert first_column() == ["'=h", *("'" + text for text in FORMULAS[:6]), *FORMULAS[6:]]
    assert read_table(path, text="=h").equals(frame)
    write_table([frame], path, verbatim=True)
    assert first_column() == ["=h", *FORMULAS]
    assert read_table(path, text="=h", verbatim=True).equals(frame)


def test_passed_through_text_and_new_numbers_share_a_decimal_mark(save, tmp_path):
    with open_table(save("id;w;x;day\n007;1,50;1.234;2024-01-02\n8;NA;2;\n")) as table:
        table.use(["x"])
        halved = (original.with_columns(typed / 4) for original, typed in table.pairs())
        write_table(halved, tmp_path / "out.csv", decimal=table.decimal)
        for_parquet = next(table.pairs(as_text=False))[0]
    assert (
        tmp_path / "out.csv"
    ).read_text() == "id;w;x;day\n007;1,50;308,5;2024-01-02\n8;NA;0,5;\n"
    assert for_parquet.dtypes == [pl.String, pl.Float64, pl.Int64, pl.Date]


def test_a_lone_missing_cell_keeps_its_row(tmp_path):
    write_table([frame := pl.DataFrame({"x": [0.5, None]})], tmp_path / "a.csv")
    assert read_table(tmp_path / "a.csv").equals(frame)


def test_never_lands_on_an_input(save, tmp_path):
    source = save("a\n1\n")
    (tmp_path / "soft.csv").symlink_to(source)
    (tmp_path / "hard.csv").hardlink_to(source)
    for name in ("data.csv", "soft.csv", "hard.csv"):
        with pytest.raises(OptionError, match="also an input"):
            write_table([pl.DataFrame({"b": [2]})], tmp_path / name, inputs=[source])
    assert source.read_text() == "a\n1\n"


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "a.parquet"])
@pytest.mark.parametrize("failure", [DataError, KeyboardInterrupt])
def test_a_failure_leaves_the_earlier_output(save, tmp_path, name, failure):
    def batches():
        yield pl.DataFrame({"a": [1]})
        raise failure("stop")

    path = save("earlier", name)
    with pytest.raises(failure, match="stop"):
        write_table(batches(), path)
    assert path.read_text() == "earlier"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
def test_a_full_disk_is_an_os_error(tmp_path, name):
    (tmp_path / name).symlink_to("/dev/full")
    with pytest.raises(OSError, match="No space left"):
        write_table([pl.DataFrame({"a": np.random.default_rng(0).random(50_000)})], tmp_path / name)


def test_a_closed_pipe_is_a_broken_pipe_error():
    script = (
        "import polars as pl; from unitless.files import write_table;"
        "write_table([pl.DataFrame({'a': range(500_000)})])"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as process:
        assert process.stdout.readline() == b"a\n"
        process.stdout.close()
        assert b"BrokenPipeError" in process.stderr.read()
