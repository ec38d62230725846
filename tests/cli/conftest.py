import io
import json
from typing import NamedTuple

import numpy as np
import polars as pl
import pytest

from unitless.cli import run


class Outcome(NamedTuple):
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out, parse_constant=lambda word: pytest.fail(f"{word} isn't JSON"))

    @property
    def table(self):
        return pl.read_csv(io.StringIO(self.out), infer_schema_length=None)


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs a command in an empty folder. The first argument is split at its spaces."""
    monkeypatch.chdir(tmp_path)

    def command(line, *more, status=0):
        capsys.readouterr()
        returned = run([*line.split(), *map(str, more)])
        outcome = Outcome(*capsys.readouterr())
        assert returned == status, outcome.err
        return outcome

    return command


@pytest.fixture
def refusal(cli):
    """The message of a command that must fail and print no result."""

    def command(line, *more, status=1):
        out, err = cli(line, *more, status=status)
        assert out == ""
        return err[err.index("Error: ") :]

    return command


@pytest.fixture
def flats(cli):
    """Written as flats.csv."""
    random = np.random.default_rng(0)
    km, area = random.uniform(2, 22, 200).round(2), random.integers(40, 120, 200)
    town = random.choice(["Bath", "Leeds", "York"], 200)
    price = 50 - 2 * km + 5 * area + 30 * (town == "York") + random.normal(0, 10, 200)
    frame = pl.DataFrame(
        {"id": np.arange(200), "km": km, "area": area, "town": town, "price": price.round(1)}
    )
    frame.write_csv("flats.csv")
    return frame


@pytest.fixture
def model(cli, flats):
    """Written as m.json."""
    return cli("fit flats.csv --target price -o m.json --json").json


@pytest.fixture
def long(cli):
    """Whole numbers in several batches, written as long.csv."""
    random = np.random.default_rng(1)
    a, b = random.integers(100, 200, (2, 400_000))
    frame = pl.DataFrame({"a": a, "b": b, "y": 2 * a - b + random.integers(1, 9, len(a))})
    frame.write_csv("long.csv")
    return frame
