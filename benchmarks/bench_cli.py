"""Whole commands beside the Polars, pandas and scikit-learn scripts that they replace.

`python -m benchmarks.bench_cli` prints the peak memory and time of the commands that stream.
"""

import gzip
import tempfile
import time
from contextlib import chdir
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.data import names, regression
from benchmarks.harness import Case, Limit, Peer, command, peak_megabytes, script

PEER = "pandas + scikit-learn"
COLUMNS, LARGE_ROWS = 12, 2_780_000  # about 300 MB of CSV

POLARS_LOAD = "import polars as pl; table = pl.read_csv('data.csv'); x = table.columns[:-1]\n"
POLARS = {
    "fit": "import polars_ds as ds; print(table.select(ds.lin_reg(*x, target='y', add_bias=True)))",
    "predict": "y = pl.sum_horizontal(pl.col(c) * (j + 1) / 7 for j, c in enumerate(x)) + 1\n"
    "table.with_columns(prediction=y).write_csv('out.csv')",
    "scale": "table.select((pl.all() - pl.all().mean()) / pl.all().std()).write_csv('out.csv')",
}
FIT = """
import pickle, numpy as np, pandas as pd
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
table = {read}
y = table.pop("y")
model = make_pipeline(StandardScaler(), LinearRegression()).fit(table, y)
print(model[-1].coef_, model.score(table, y))
pickle.dump(model, open("model.pickle", "wb"))
"""
SCALE = """
import pandas as pd
from sklearn.preprocessing import StandardScaler
table = pd.read_{kind}("large.{kind}")
StandardScaler().set_output(transform="pandas").fit_transform(table).to_{kind}("out", index=False)
"""
PREDICT = """
import pickle, pandas as pd
table = pd.read_{kind}("large.{kind}")
table["prediction"] = pickle.load(open("model.pickle", "rb")).predict(table.drop(columns="y"))
table.to_{kind}("out", index=False)
"""
ONE_ROW = """
import pickle, pandas as pd
model = pickle.load(open("model.pickle", "rb"))
print(model.predict(pd.DataFrame(1.0, [0], model.feature_names_in_)))
"""
INSPECT = """
import pandas as pd
table = pd.read_csv("large.csv")
print(table.describe(), table.corr())
"""
READ_NPZ = 'pd.DataFrame((file := np.load("medium.npz"))["data"]).assign(y=file["y"])'


def table(rows, columns=COLUMNS):
    X, y = regression(rows, columns)
    return pl.DataFrame(X.round(5), names(columns), orient="row").with_columns(y=y.round(5))


def shape(name):
    size = Path(name).stat().st_size
    return f"{size / 1e6:.0f} MB" if size > 1e6 else f"{size / 1e3:.0f} kB"


def fit(work, name, read, target=1.0):
    ours = command("fit", name, "--target", "y", "-o", "model.json")
    return Case(work, shape(name), ours, [Peer(PEER, script(FIT.format(read=read)), target)])


def beside_polars(rows, copies=1, targets=(0.8, 1, 0.7)):
    """Each script loads the file whole, and leaves its output to the system to write to disk."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        write_copies(table(rows), copies)
        fitting = command("fit", "data.csv", "--target", "y", "-o", "model.json")
        commands = {
            "fit": fitting,
            "predict": command("predict", "model.json", "data.csv", "-o", "out.csv"),
            "scale": command("scale", "data.csv", "-o", "out.csv"),
        }
        fitting()
        for (name, ours), target in zip(commands.items(), targets, strict=False):
            peer = Peer("Polars script", script(POLARS_LOAD + POLARS[name]), target)
            yield Case(f"`unitless {name}`, CSV", shape("data.csv"), ours, [peer])


def write_copies(rows, copies):
    with Path("data.csv").open("wb") as file:
        for copy in range(copies):
            rows.write_csv(file, include_header=copy == 0)


def many_files(files=300, rows=1000):
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        (whole := table(files * rows)).write_csv("data.csv")
        for number, part in enumerate(whole.iter_slices(rows)):
            part.write_csv(f"part{number:03}.csv")
        ours, one = (command("fit", name, "--target", "y") for name in ("part*.csv", "data.csv"))
        peer = Peer("the same rows in one", one, 0.5)
        yield Case(f"`unitless fit`, {files} files", shape("data.csv"), ours, [peer])


def first_run():
    def seconds():
        with tempfile.TemporaryDirectory() as empty:
            lines = (command(*STREAMING[k].split(), NUMBA_CACHE_DIR=empty) for k in (0, 3))
            start = time.perf_counter()
            for line in lines:
                line()
            return time.perf_counter() - start

    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        table(1000).write_csv("data.csv")
        command(*STREAMING[0].split())()  # an installation has its bytecode
        work = "First `fit`, then first `predict --interval`, compiling"
        yield Limit(work, shape("data.csv"), seconds, 7, "s")


def wide_memory():
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for words in (STREAMING[k].split() for k in (0, 3, 4, -1)):
            table(1100, columns=1000).write_csv("data.csv")
            if words[0] == "predict":
                command(*STREAMING[0].split())()
            command(*words)()  # the compiler's memory is not the command's
            write_copies(table(8500, columns=1000), 4)
            work, size = f"Memory of `{' '.join(words)}`", f"{shape('data.csv')}, 1,000 columns"
            yield Limit(work, size, partial(peak_megabytes, *words), 600, "MB")


def cases():
    yield from beside_polars(LARGE_ROWS)
    yield from beside_polars(LARGE_ROWS, copies=7, targets=(1, 1))
    yield from many_files()
    yield from first_run()
    yield from wide_memory()
    yield from beside_pandas()


def beside_pandas():
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        imports = Peer("importing pandas", script("import pandas"))
        yield Case("`unitless --help`", "", command("--help"), [imports])

        table(1000).write_csv("small.csv")
        yield (small := fit("`unitless fit`, small CSV", "small.csv", 'pd.read_csv("small.csv")'))
        small.ours(), small.peers[0].run()  # each leaves a model for the cases below
        row = [word for name in names(COLUMNS) for word in ("--set", f"{name}=1")]
        ours = command("predict", "model.json", *row)
        yield Case("`unitless predict --set`", "1 row", ours, [Peer(PEER, script(ONE_ROW))])

        table(20_000).write_excel("medium.xlsx")
        yield fit(
            "`unitless fit`, Excel",
            "medium.xlsx",
            'pd.read_excel("medium.xlsx", engine="calamine")',
        )

        large = table(LARGE_ROWS)
        large.write_csv("large.csv")
        large.write_parquet("large.parquet")
        medium = large.head(1_000_000)
        np.savez("medium.npz", data=medium.drop("y").to_numpy(order="c"), y=medium["y"])
        with gzip.open("medium.csv.gz", "wb", compresslevel=1) as packed:
            packed.write(medium.head(500_000).write_csv().encode())
        del large, medium
        yield fit("`unitless fit`, large CSV", "large.csv", 'pd.read_csv("large.csv")', 2)
        yield fit("`unitless fit`, Parquet", "large.parquet", 'pd.read_parquet("large.parquet")')
        yield fit("`unitless fit`, gzip", "medium.csv.gz", 'pd.read_csv("medium.csv.gz")')
        ours = command("inspect", "large.csv", "--target", "y")
        peer = Peer("pandas `describe` + `corr`", script(INSPECT))
        yield Case("`unitless inspect`, CSV", shape("large.csv"), ours, [peer])

        for kind, title, target in (("csv", "CSV", 5), ("parquet", "Parquet", 1)):
            name, out = f"large.{kind}", ("-o", f"out.{kind}")
            for work, ours, theirs in (
                ("scale", command("scale", name, *out), SCALE),
                ("predict", command("predict", "model.json", name, *out), PREDICT),
            ):
                peer = Peer(PEER, script(theirs.format(kind=kind)), target)
                yield Case(f"`unitless {work}`, {title} to {title}", shape(name), ours, [peer])
        yield fit("`unitless fit`, .npz", "medium.npz", READ_NPZ)


STREAMING = [
    "fit data.csv --target y -o model.json",
    "fit data.csv --target y --scaling quantile --target-scaling zscore",
    "fit data.csv --target y --solver gd",
    "predict model.json data.csv --interval 0.95 -o out.csv",
    "inspect data.csv --target y",
    *(
        f"scale data.csv --method {m} -o out.csv"
        for m in ("zscore", "robust", "yeojohnson", "normal")
    ),
]


def measure(lines):
    for line in lines:
        start = time.perf_counter()
        peak = peak_megabytes(*line.split())
        seconds = time.perf_counter() - start
        print(f"| `{line}` | {shape('data.csv')} | {peak:.0f} MB | {seconds:.1f} s |")


def memory():
    print("| Command | Input | Peak memory | Time |\n|---|--:|--:|--:|")
    rows = table(930_000)  # about 100 MB
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for copies in (1, 10):
            write_copies(rows, copies)
            measure(STREAMING)


if __name__ == "__main__":
    memory()
