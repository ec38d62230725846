"""Threads, forks, imports and installs."""

import multiprocessing
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from joblib import Parallel, delayed
from oracles import table

import unitless as ul


@pytest.fixture(autouse=True)
def two_threads(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")  # starting a Dask cluster leaves it at 1


def coefficients(seed):
    X, y = table(150_000, seed=seed)
    return ul.Regressor().fit(ul.Scaler().fit_transform(X), y).coef_.tolist()


def python(source, **environment):
    command = [sys.executable, "-c", source]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_several_threads_at_once():
    X, y = table(150_000)
    model = ul.Regressor().fit(X, y)
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(coefficients, range(6))) == list(map(coefficients, range(6)))
        assert all((each == model.predict(X)).all() for each in pool.map(model.predict, [X] * 6))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system has no fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_after_fork():
    expected = coefficients(0)  # the parent's pool is now running
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(coefficients, (0,)).get(timeout=100) == expected


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_under_joblib(backend):
    X, y = table(150_000)  # large enough for joblib to share it read-only
    models = Parallel(2, backend=backend)(delayed(ul.Regressor().fit)(X, y) for _ in range(2))
    assert all((model.coef_ == ul.Regressor().fit(X, y).coef_).all() for model in models)


def test_importing_loads_nothing_heavy():
    heavy = "{'numpy', 'numba', 'polars', 'sklearn'}"
    assert python(f"import sys, unitless; print({heavy} & set(sys.modules))") == "set()"


def test_where_no_folder_can_be_written(tmp_path):
    """Files stand where the folders would go, which stops even the superuser."""
    package = tmp_path / "unitless"
    shutil.copytree(Path(ul.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    blocked = package / "kernels" / "__pycache__"
    blocked.touch()
    places = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    source = "import unitless as ul; print(ul.__file__, ul.Scaler().fit([[1], [3]]).center_)"
    assert python(source, PYTHONPATH=str(tmp_path), **places) == f"{package / '__init__.py'} [2.]"


def test_a_thread_still_working_at_exit():
    source = """
import threading, time, numpy, unitless as ul
X = numpy.arange(1e6).reshape(-1, 2)
scaler = ul.Scaler().fit(X)
threading.Thread(target=lambda: (time.sleep(0.3), print(scaler.fit(X).center_))).start()
"""
    assert python(source) == "[499999. 500000.]"


WHILE_IMPORTING_NUMBA = """
import gc, os, signal, sys, threading, time, unitless as ul
Scaler, begun = ul.Scaler, threading.Event()

class Halfway:
    def find_spec(self, name, *_):
        if name == "numba.core.types.npytypes":
            sys.meta_path.remove(self)
            begun.set()
            halfway()

sys.meta_path.insert(0, Halfway())
def center():
    return Scaler().fit([[1.0], [3.0]]).center_
"""


def test_a_fit_after_ctrl_c_in_the_first():
    source = """
signal.signal(signal.SIGINT, signal.default_int_handler)
def halfway():
    signal.raise_signal(signal.SIGINT)
    time.sleep(0.1)
try:
    center()
except KeyboardInterrupt:
    print(center(), gc.isenabled())
"""
    assert python(WHILE_IMPORTING_NUMBA + source) == "[2.] True"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system has no fork")
def test_a_fork_waits_for_another_thread_to_import_numba():
    source = """
def halfway():
    time.sleep(0.3)
threading.Thread(target=center).start()
begun.wait()
if not os.fork():
    print(hasattr(sys.modules["numba"], "njit"), gc.isenabled(), flush=True)
    os._exit(0)
os.wait()
"""
    assert python(WHILE_IMPORTING_NUMBA + source) == "True True"


def test_a_first_fit_at_exit():
    source = """
import atexit, unitless as ul
atexit.register(lambda scaler: print(scaler.fit([[1.0], [3.0]]).center_), ul.Scaler())
"""
    assert python(source) == "[2.]"
