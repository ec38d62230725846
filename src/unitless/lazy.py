"""Libraries that are slow to import, and that many runs need late or never."""

import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib import import_module
from threading import current_thread, main_thread
from types import ModuleType
from typing import TYPE_CHECKING, Any

__all__ = ["LazyModule", "is_instance", "nw"]


class LazyModule:
    """Stands for a module, which is imported when one of its attributes is first asked for."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("_"):  # as pickling and introspection ask for
            raise AttributeError(attribute)
        value = vars(self)[attribute] = getattr(_import_whole(self._name), attribute)
        return value


def _import_whole(name: str) -> ModuleType:
    """Ctrl-C would leave a library half imported for good, but it reaches only the main thread."""
    if name not in sys.modules and current_thread() is main_thread():
        with suppress(RuntimeError), ThreadPoolExecutor(1) as other:  # none starts at exit
            return other.submit(import_module, name).result()
    return import_module(name)


def is_instance(data: Any, library: str, name: str) -> bool:
    """Whether this is of the library's class of that name, which it can't be before the import."""
    return isinstance(data, getattr(sys.modules.get(library), name, ()))


if TYPE_CHECKING:
    import narwhals.stable.v2 as nw
else:
    nw = LazyModule("narwhals.stable.v2")
