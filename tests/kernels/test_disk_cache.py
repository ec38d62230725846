"""Each run is a new process, with a little package of kernels that the test may edit."""

import os
import subprocess
import sys

import pytest

MODULES = {
    "__init__": "",
    "constants": "STEP = 1",
    "helper": """
from unitless.kernels.compiler import inlined
from . import (
    constants,
)
@inlined
def step(x): return x + constants.STEP
""",
    "user": """
from unitless.kernels.compiler import kernel
from sample.helper import step
@kernel
def stepped(values, i): return step(values[i])
""",
    "apart": """
from unitless.kernels.compiler import kernel
@kernel
def doubled(x): return 2 * x
""",
}
PROGRAM = """
import numpy as np
from sample.apart import doubled
from sample.user import stepped
{before}
try:
    answer = stepped(np.array([10, 20, 30])[:2], {index})
except IndexError:
    answer = "checked"
assert doubled(4) == 8
print(answer, *(k.__name__ for k in (stepped, doubled) if k.dispatcher.stats.cache_misses))
"""


@pytest.fixture
def package(tmp_path):
    (tmp_path / "sample").mkdir()
    for name, source in MODULES.items():
        (tmp_path / "sample" / f"{name}.py").write_text(source)
    return tmp_path / "sample"


def start(package, before="", index=0, **settings):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("NUMBA_")}
    paths = os.pathsep.join(filter(None, [str(package.parent), os.environ.get("PYTHONPATH")]))
    return subprocess.Popen(
        [sys.executable, "-B", "-c", PROGRAM.format(before=before, index=index)],
        env=inherited | {"PYTHONPATH": paths} | settings,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def run(package, **options):
    """The answer, and then the kernels that were compiled."""
    return start(package, **options).communicate()[0].strip()


def entries(package):
    return sorted((package / "__pycache__").iterdir())


def test_a_change_recompiles_the_kernels_that_import_it_and_no_others(package):
    assert run(package) == "11 stepped doubled"
    (package / "constants.py").write_text("STEP = 2")
    assert run(package) == "12 stepped"
    assert run(package) == "12"
    assert len(entries(package)) == 2


def test_an_upgrade_under_a_running_process(package):
    upgrade = f"open({str(package / 'constants.py')!r}, 'w').write('STEP = 5')"
    assert run(package, before=upgrade) == "11 stepped doubled"
    assert run(package) == "15 stepped"


def test_options_and_processors_have_entries_of_their_own(package):
    assert run(package, index=2) == "31 stepped doubled"
    assert run(package, index=2, NUMBA_BOUNDSCHECK="1") == "checked stepped doubled"
    assert run(package, NUMBA_CPU_NAME="generic") == "11 stepped doubled"
    assert run(package, index=2, NUMBA_NUM_THREADS="1") == "31"


def test_damaged_entries_are_replaced(package):
    run(package)
    first, second = entries(package)
    first.write_bytes(b"")
    second.write_bytes(second.read_bytes()[:500])
    assert run(package) == "11 stepped doubled"
    flipped = bytearray(second.read_bytes())
    flipped[flipped.index(b"\0" * 16) + 8] = 1
    second.write_bytes(flipped)
    assert run(package) == "11 stepped"


def test_a_full_disk(package):
    pytest.importorskip("resource")
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    assert run(package, before=limit) == "11 stepped doubled"
    assert entries(package) == []


def test_processes_that_compile_at_once(package):
    processes = [start(package) for _ in range(3)]
    assert [each.communicate()[0].split()[0] for each in processes] == ["11"] * 3
    assert run(package) == "11"
