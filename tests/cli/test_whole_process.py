"""What only a real process shows: imports, pipes, locales, signals and terminals."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from subprocess import PIPE

import pytest

from unitless.cli import progress
from unitless.kernels import algebra, leverage, linear, precompile

pty = pytest.importorskip("pty")
resource = pytest.importorskip("resource")


def start(line, env=(), **how):
    words = [sys.executable, "-m", "unitless", *line.split()]
    how = {"stdout": PIPE, "stderr": PIPE, "encoding": "utf-8"} | how
    return subprocess.Popen(words, env=os.environ | dict(env), **how)


def test_help_loads_nothing_heavy():
    out, imports = start("fit --help", {"PYTHONPROFILEIMPORTTIME": "1"}).communicate()
    loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "--target" in out and "click" in loaded
    assert not loaded & {"numpy", "numba", "polars", "sklearn"}


def test_showing_a_model_loads_no_compiler(cli, flats):
    cli("fit flats.csv --target price -o model.json")
    out, imports = start("show model.json", {"PYTHONPROFILEIMPORTTIME": "1"}).communicate()
    loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "price" in out and "msgspec" in loaded and "numba" not in loaded


def test_standard_input_in_an_ascii_locale_without_other_libraries(cli):
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    process = start("fit - --target y", ascii_only | {"PYTHONPROFILEIMPORTTIME": "1"}, stdin=PIPE)
    out, imports = process.communicate("面积,空,y\n1,1,2\n2,1,5\n4,1,8\n")
    assert process.returncode == 0 and "面积" in out and "R²" in out
    loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert not loaded & {"sklearn", "pandas", "pyarrow", "matplotlib"}


def test_a_closed_pipe_ends_the_rows_but_not_the_command(long):
    with start("scale long.csv --save s.json") as process:
        assert process.stdout.readline() == "a,b,y\n"
        process.stdout.close()
        err = process.stderr.read()
    assert process.returncode == 0 and "Error" not in err
    assert Path("s.json").exists()


def test_standard_output_never_lands_on_an_input(flats):
    before = Path("flats.csv").read_bytes()
    with Path("flats.csv").open("ab") as file:
        assert "also an input" in start("scale flats.csv", stdout=file).communicate()[1]
    assert Path("flats.csv").read_bytes() == before


@pytest.mark.parametrize("library", ["click", "numpy", "polars", "numba"])
def test_ctrl_c_while_the_command_starts(flats, library):
    interrupting = (
        "import signal, sys; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        f"sys.addaudithook(lambda event, given: event == 'import' and given[0] == {library!r}"
        " and signal.raise_signal(signal.SIGINT))\n"
        "from unitless.cli import main; main()"
    )
    command = [sys.executable, "-c", interrupting, "fit", "flats.csv", "--target", "price"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (130, "")


@pytest.mark.parametrize("output", ["out.csv", "out.parquet"])
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_being_stopped_keeps_the_earlier_output(long, output, stop):
    Path(output).write_text("earlier")
    for copy in range(3):
        Path(f"long{copy}.csv").hardlink_to("long.csv")

    def has_begun():
        with suppress(FileNotFoundError):
            return any(draft.stat().st_size for draft in Path().glob(".*.part"))

    def heed_interrupts():  # a job in the background inherits deafness to them
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    process = start(f"scale long*.csv -o {output}", preexec_fn=heed_interrupts)
    while process.poll() is None and not has_begun():
        time.sleep(0.002)
    process.send_signal(stop)
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode in (128 + stop, -stop)
    assert Path(output).read_text() == "earlier"
    assert stop == signal.SIGKILL or not list(Path().glob(".*"))


@pytest.mark.parametrize("output", ["out.csv", "out.parquet"])
def test_a_full_disk_keeps_the_earlier_output(long, output):
    Path(output).write_text("earlier")
    process = start(
        f"scale long.csv --save s.json -o {output}",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000)),
    )
    assert f"Error: Can't write {output}: " in process.communicate()[1]
    assert process.returncode == 1 and Path(output).read_text() == "earlier"
    assert sorted(map(str, Path().iterdir())) == ["long.csv", output]


def test_a_terminal_is_sent_no_control_characters(cli):
    Path("x.csv").write_text("x,note\x07\n1,a\x1b[2J\n3,b\n")
    screen, terminal = pty.openpty()
    start("scale x.csv", stdout=terminal).communicate()
    assert os.read(screen, 999).split() == [b"x,note\\x07", b"-1.0,a\\x1b[2J", b"1.0,b"]
    os.close(screen), os.close(terminal)


def test_the_bar_is_drawn_only_on_a_terminal(cli, long, monkeypatch):
    monkeypatch.setattr(progress, "_PATIENCE", 0)
    monkeypatch.setenv("TERM", "xterm")
    assert "Pass" not in cli("scale long.csv -o out.csv").err
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert "Pass 2" in cli("scale long.csv -o out.csv").err


def test_compiling_is_announced_once_and_loading_never(tmp_path):
    script = (
        "import numba, sys, numpy as np; from unitless.kernels import lookup;"
        "numba.njit(lambda: 1)(); print('ours', file=sys.stderr); out = np.empty(1, np.int64);"
        "lookup.draw_lots(0, 1, 1); lookup.assign_folds(0, 0, 2, out)"
    )
    empty = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    command = [sys.executable, "-W", "error", "-c", script]
    first, second = (
        subprocess.run(command, env=empty, capture_output=True, text=True, check=True).stderr
        for _ in range(2)
    )
    assert first.startswith("ours\nCompiling") and first.count("\n") == 2
    assert second == "ours\n"


def test_what_is_compiled_on_another_core_is_what_a_fit_needs(cli, monkeypatch):
    kernels = algebra._eliminate_panel, linear._evaluate, leverage._squared_lengths
    Path("x.csv").write_text("x,y\n" + "".join(f"{i},{i * i % 17}\n" for i in range(40)))
    cli("fit x.csv --target y")
    needed = [list(kernel.dispatcher.signatures) for kernel in kernels]
    precompile.compile_late_kernels()
    assert all(needed) and [kernel.dispatcher.signatures for kernel in kernels] == needed

    started, popen = [], subprocess.Popen
    monkeypatch.setattr(
        subprocess, "Popen", lambda *a, **k: started.append(popen(*a, **k)) or started[0]
    )
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    with precompile.on_another_core():
        assert started[0].poll() is None
    assert started[0].returncode is not None
