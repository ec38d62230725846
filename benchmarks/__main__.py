"""`python -m benchmarks [MODULE[:TEXT]]...` prints the rows of the table in docs/performance.md.

TEXT keeps only the cases whose work or shape contains it.
"""

import sys
import warnings
from importlib import import_module
from pathlib import Path

from benchmarks.harness import Case, best_time


def duration(seconds: float) -> str:
    for unit, size in (("µs", 1e-6), ("ms", 1e-3)):
        if seconds < 999.5 * size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds:.3g} s"


def run(case: Case) -> None:
    with warnings.catch_warnings(action="ignore"):
        case.ours()  # compiles, or loads what was compiled
    ours = best_time(case.ours)
    for peer in case.peers:
        theirs = best_time(peer.run)
        ratio = f"{theirs / ours:.2f}×" if theirs < 10 * ours else f"{theirs / ours:.0f}×"
        if theirs / ours < peer.target:
            ratio = f"**{ratio}**"
        cells = [case.work, case.shape, duration(ours), peer.name, duration(theirs), ratio]
        print("|", " | ".join(cells), f"| {peer.target:.2g}× |", flush=True)


if __name__ == "__main__":
    modules = sorted(path.stem for path in Path(__file__).parent.glob("bench_*.py"))
    print("| Work | Input | unitless | Peer | Its time | Ratio | Target |")
    print("|---|---|--:|---|--:|--:|--:|")
    for request in sys.argv[1:] or modules:
        module, _, text = request.removeprefix("bench_").partition(":")
        for case in import_module(f"benchmarks.bench_{module}").cases():
            if text in f"{case.work} {case.shape}":
                run(case)
