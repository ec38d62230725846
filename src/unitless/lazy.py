"""Libraries that are slow to import, and that many runs need late or never."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

__all__ = ["LazyModule", "is_instance", "nw"]


class LazyModule:
    """Stands for a module, which is imported when one of its attributes is first asked for."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("_"):  # as pickling and introspection ask for
            raise AttributeError(attribute)
        value = vars(self)[attribute] = getattr(import_module(self._name), attribute)
        return value


def is_instance(data: Any, library: str, name: str) -> bool:
    """Whether this is of the library's class of that name, which it can't be before the import."""
    return isinstance(data, getattr(sys.modules.get(library), name, ()))


if TYPE_CHECKING:
    import narwhals.stable.v2 as nw
else:
    nw = LazyModule("narwhals.stable.v2")
