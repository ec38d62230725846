"""A fingerprint of the source behind a kernel, by which its compiled code is known to be fresh."""

import re
import sys
from functools import cache
from hashlib import sha256
from importlib.util import resolve_name
from typing import Any

_IMPORT = re.compile(r"^[ \t]*(?:from +([\w.]+) +)?import +(\([^)]*\)|.*)", re.MULTILINE)


@cache
def source_digest(module: str) -> bytes | None:
    """A hash of a module, and of all that it imports from its package, directly or not.

    Each file is read once, on import, since an upgrade may replace it before a kernel is called.
    None if there is no source, as in a frozen program.
    """
    found, waiting = {}, [module]
    try:
        while waiting:
            if (name := waiting.pop()) not in found:
                found[name], imported = _read_module(name)
                waiting += imported
    except (OSError, AttributeError, KeyError, ValueError):
        return None
    return sha256(b"".join(found[name] for name in sorted(found))).digest()


@cache
def _read_module(name: str) -> tuple[bytes, list[str]]:
    """The hash of its file, and its imports. Parsing for them would slow every start."""
    module: Any = sys.modules[name]
    source = module.__loader__.get_data(module.__file__)
    imported = []
    for origin, names in _IMPORT.findall(source.decode()):
        origin = origin and resolve_name(origin, module.__package__)
        imported += [origin, *(f"{origin}.{n}".lstrip(".") for n in re.findall(r"[\w.]+", names))]
    package = name.partition(".")[0] + "."
    return sha256(source).digest(), [
        n for n in imported if n.startswith(package) and n in sys.modules
    ]
