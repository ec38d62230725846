"""Why the user is waiting: a bar for each pass over the rows; and a shorter wait to compile."""

import gc
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib import import_module
from typing import TYPE_CHECKING

from unitless.kernels.compiler import on_first_compilation

if TYPE_CHECKING:
    from rich.progress import Progress

_PATIENCE = 0.4  # seconds before a bar is worth drawing


def started_up() -> None:
    """Collect garbage from now on, but never look through the objects that start-up made."""
    if not gc.isenabled():
        gc.freeze()
        gc.enable()


class Bar:
    """Call it with the fraction done of a pass. It draws only on a terminal."""

    def __init__(self, wanted: bool, needed_later: Sequence[str] = ()) -> None:
        """The modules `needed_later` are imported once a pass has begun, and keeps a core busy."""
        self._needed_later = list(needed_later)
        self._wanted, self._began = wanted and sys.stderr.isatty(), time.monotonic()
        self._passes, self._done = 1, 0.0
        self._drawn: Progress | None = None

    def __call__(self, done: float) -> None:
        while self._needed_later:
            import_module(self._needed_later.pop())
        started_up()
        self._passes += done < self._done or self._done == 1
        self._done = done
        if self._wanted and time.monotonic() - self._began > _PATIENCE:
            drawn = self._drawn = self._drawn or _draw()
            drawn.update(drawn.task_ids[0], completed=done, description=f"Pass {self._passes}")

    def close(self) -> None:
        self._wanted = False
        if self._drawn:
            self._drawn.stop()


def _draw() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn

    columns = "{task.description}", BarColumn(), TaskProgressColumn()
    drawn = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    drawn.add_task("", total=1)
    drawn.start()
    return drawn


@contextmanager
def while_compiling(*, for_a_fit: bool = False) -> Iterator[None]:
    """If anything must be compiled, collect its garbage; and share a fit's with another core."""

    def begin() -> None:
        started_up()
        if for_a_fit:
            from unitless.kernels.precompile import on_another_core

            stack.enter_context(on_another_core())

    with ExitStack() as stack, on_first_compilation(begin):
        yield
