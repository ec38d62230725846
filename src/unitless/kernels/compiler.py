"""How every kernel is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]
Function = TypeVar("Function", bound=Callable[..., Any])

# Passed to a helper in place of 0, for which Numba would compile a copy of its own.
ZERO = cast(int, np.int64(0))

# No `fastmath`, which would delete NaN checks and compensated sums, and no `parallel`, which
# doesn't survive `fork`: kernels release the GIL and run on our own pool.
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile on first call from Python, and keep the result on disk."""
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # no folder is writable, so each process compiles for itself
        return cast(Function, numba.njit(**_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """A part of a kernel. Without a Python entry point it compiles in a fraction of the time."""
    options = {"forceinline": True, "no_cpython_wrapper": True, **_OPTIONS}
    return cast(Function, numba.extending.register_jitable(**options)(function))
