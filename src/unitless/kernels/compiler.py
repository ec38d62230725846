"""How kernels and their parts are declared.

Numba is slow to import, so that waits until a kernel is called: a command that calls none is spared
it, and one that reads a file has begun to parse it. Only `jit` and `disk_cache` import Numba.
"""

import gc
import logging
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from unitless.kernels.sources import source_digest
from unitless.lazy import LazyModule

__all__ = ["cgutils", "jit", "types"]

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]
Function = TypeVar("Function", bound=Callable[..., Any])
# From the Numba types of a call's arguments to its signature and a function that writes its IR.
Definition: TypeAlias = Callable[..., Any]

WIDTH = 8  # lanes


if TYPE_CHECKING:
    from numba import types
    from numba.core import cgutils

    from unitless.kernels import jit
else:
    types, cgutils = LazyModule("numba.core.types"), LazyModule("numba.core.cgutils")
    jit = LazyModule("unitless.kernels.jit")


def _announce() -> None:
    """Unless the program has set up logging, this is a plain line on standard error."""
    message = "Compiling for this machine: a few seconds, once for each kind of job."
    logging.getLogger("unitless").warning(message)


_declarations: list[Callable[[], None]] = []  # that Numba hasn't been given yet
_watchers: list[Callable[[], object]] = [_announce]
_loading = threading.Lock()
if hasattr(os, "register_at_fork"):  # a child would inherit half of Numba, and no collector
    os.register_at_fork(
        before=_loading.acquire, after_in_parent=_loading.release, after_in_child=_loading.release
    )


def kernel(function: Function) -> Function:
    """Compile on first call from Python, and keep the result on disk."""
    sources = source_digest(function.__module__)

    def load(*values: Any, **named: Any) -> Any:
        with _loading, _without_collecting():
            if call.dispatcher is load:
                call.dispatcher = jit.dispatcher(function, sources)
        return call.dispatcher(*values, **named)

    call: Any = wraps(function)(lambda *values, **named: call.dispatcher(*values, **named))
    call.dispatcher = load
    return cast(Function, call)


@contextmanager
def _without_collecting() -> Iterator[None]:
    """Importing Numba would set off a search of all the program's objects for garbage."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def inlined(function: Function) -> Function:
    """A part of a kernel, which takes its arguments by position."""
    source_digest(function.__module__)
    before_compiling(lambda: jit.declare(function, jit.inlining(function)))
    return function


def intrinsic(definition: Definition) -> Callable[..., Any]:
    """A part of a kernel that is written as LLVM IR."""
    before_compiling(lambda: jit.declare(definition, definition))
    return definition


def before_compiling(declare: Callable[[], None]) -> None:
    _declarations.append(declare)


def prepare_to_compile(module: str) -> None:
    """Called as Numba begins on a function of that module."""
    while _declarations:
        _declarations.pop(0)()
    while _watchers and module.startswith("unitless."):
        _watchers.pop(0)()


@contextmanager
def on_first_compilation(action: Callable[[], object]) -> Iterator[None]:
    """Act once if a kernel is really compiled within the block, and not loaded from the disk."""
    _watchers.append(action)
    try:
        yield
    finally:
        if action in _watchers:
            _watchers.remove(action)
