"""Compiled kernels on disk, in place of Numba's own cache.

Numba's watches only the kernel's own file, ignores compiler options, and raises on a damaged or
unwritable entry. Here an entry is one file, written whole, whose name stands for the signature,
the processor and the options, and whose checksum covers its code and all the source behind it. An
entry that can't be used, for whatever reason, is compiled again.
"""

import pickle
import re
import sys
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from llvmlite import binding
from numba.core import caching, serialize

from unitless.atomic import atomic_write
from unitless.caching import cached_property

_RUN_TIME_SETTING = re.compile("CACHE|THREAD|CUDA|COLOR")
_CHECKSUM_BYTES = sha256().digest_size


class KernelCache(caching.NullCache):  # type: ignore[misc]
    """The entries of one kernel, behind the interface that a Numba dispatcher calls."""

    def __init__(self, function: Any, sources: bytes) -> None:
        self._function, self._sources = function, sources

    @cached_property
    def _store(self) -> Any:
        """Numba's choice of a writable folder, and its way of packing machine code."""
        return caching.CompileResultCacheImpl(self._function)

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(Exception):
            entry = self._path(signature, context.codegen()).read_bytes()
            checksum, code = entry[:_CHECKSUM_BYTES], entry[_CHECKSUM_BYTES:]
            if checksum == self._checksum(code):
                return self._store.rebuild(context, pickle.loads(code))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):
            if self._store.check_cachable(compiled):
                compiled.library._shared_module = _entry_point(compiled)
                code = serialize.dumps(self._store.reduce(compiled))
                with atomic_write(self._path(signature, compiled.codegen)) as file:
                    file.write(self._checksum(code) + code)

    def _checksum(self, code: bytes) -> bytes:
        return sha256(self._sources + code).digest()

    def _path(self, signature: Any, codegen: Any) -> Path:
        build = repr((signature, codegen.magic_tuple(), _compiler_settings())).encode()
        name = f"{self._function.__module__}.{self._function.__name__}"
        folder = self._store.locator.get_cache_path()
        return Path(folder, f"{name}-{sha256(build).hexdigest()[:16]}.kernel")


def _entry_point(compiled: Any) -> Any:
    """Numba keeps a kernel's IR too, for others to inline, and parses it at each load. Since none
    does, this stands in: it has only the name by which Python calls the machine code."""
    name = compiled.fndesc.llvm_cpython_wrapper_name
    return binding.parse_assembly(f'define void @"{name}"() {{ ret void }}')


def _compiler_settings() -> list[object]:
    settings = sorted(
        (name, repr(value))
        for name, value in vars(numba.config).items()
        if name.isupper() and not _RUN_TIME_SETTING.search(name)
    )
    return [sys.version, numba.__version__, llvmlite.__version__, np.__version__, *settings]
