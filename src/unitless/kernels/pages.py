"""Large arrays in pages of their own, which go back to the system as soon as they are freed.

The allocator would keep a wide table's freed matrices, and a few for each thread.
"""

import ctypes
import mmap
from contextlib import suppress
from math import prod

import numpy as np

from unitless.kernels.compiler import Floats

_LARGE = 2**20  # cells


def zeros(shape: tuple[int, ...]) -> Floats:
    """For matrices (k, …) that stay mostly zero: they take memory only where they are written."""
    if prod(shape[1:]) < _LARGE:
        return np.zeros(shape)
    return np.frombuffer(_pages(shape)).reshape(shape)


def empty(shape: tuple[int, ...]) -> Floats:
    if prod(shape) < _LARGE:
        return np.empty(shape)
    pages = _pages(shape)
    with suppress(AttributeError, OSError):  # only Linux has huge pages, which are filled sooner
        pages.madvise(mmap.MADV_HUGEPAGE)
    return np.frombuffer(pages).reshape(shape)


def copy(array: Floats) -> Floats:
    (copied := empty(array.shape))[...] = array
    return copied


def release_freed() -> None:
    """Have glibc return what it has kept of smaller arrays, such as a wide table's columns."""
    with suppress(AttributeError, OSError, TypeError):  # other systems have no such function
        ctypes.CDLL(None).malloc_trim(0)


def _pages(shape: tuple[int, ...]) -> mmap.mmap:
    try:
        return mmap.mmap(-1, 8 * prod(shape), access=mmap.ACCESS_COPY)
    except OSError as error:
        raise MemoryError from error
