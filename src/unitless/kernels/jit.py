"""What is asked of Numba: to compile a kernel, and to know the parts that kernels are made of."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import codegen, compiler, event, registry
from numba.core.typing import templates
from numba.extending import lower_builtin, models, register_model

from unitless.kernels.compiler import WIDTH, Definition, prepare_to_compile
from unitless.kernels.disk_cache import KernelCache
from unitless.kernels.sources import source_digest

# No `fastmath`, which would delete NaN checks and compensated sums, and no `parallel`, which
# doesn't survive `fork`: kernels release the GIL and run on our own pool. Without `_nrt`, Numba's
# allocator, a kernel can't create arrays, but it compiles, loads and is called faster. Its
# rewrites are for array expressions, which kernels don't have.
_OPTIONS = {
    "no_rewrites": True,
    "nogil": True,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "_nrt": False,
}
_INLINED_OPTIONS = {**_OPTIONS, "nopython": True, "forceinline": True, "no_cpython_wrapper": True}
_OWN_SOURCE = source_digest(__name__)

LanesType = type("LanesType", (types.Type,), {"__module__": __name__})
LANES = LanesType("Lanes")
register_model(LanesType)(
    lambda manager, kind: models.PrimitiveModel(
        manager, kind, ir.VectorType(ir.DoubleType(), WIDTH)
    )
)


class _Compiling(event.Listener):  # type: ignore[misc]
    """Hears of code that is really compiled, and not loaded from the disk."""

    def on_start(self, compiling: Any) -> None:
        prepare_to_compile(str(compiling.data["dispatcher"].__module__))

    def on_end(self, _: object) -> None:
        pass


event.register("numba:compile", _Compiling())


def dispatcher(function: Callable[..., Any], sources: bytes | None) -> Any:
    made = numba.njit(**_OPTIONS)(function)
    # This would import every installed package that extends Numba, though kernels use none.
    made._compilation_chain_init_hook = lambda: None
    if sources and _OWN_SOURCE:
        made._cache = KernelCache(function, sources + _OWN_SOURCE)
    return made


def target_context() -> Any:
    return registry.cpu_target.target_context


def declare(function: Any, definition: Definition, operands: Sequence[Sequence[Any]] = ()) -> None:
    """Make a call of `function` in a kernel mean what `definition` says. An operator, which has
    other meanings too, needs the classes of its `operands`."""

    def signature_for(_: Any, kinds: Any, keywords: Any) -> Any:
        found = None if keywords else definition(*map(types.unliteral, kinds))
        return found and found[0]

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return definition(*signature.args)[1](context, builder, signature, values)

    members = {"key": staticmethod(function), "generic": signature_for}
    template = type(function.__name__, (templates.AbstractTemplate,), members)
    templates.infer_global(function, types.Function(template))
    for classes in operands or [[types.VarArg(types.Any)]]:
        lower_builtin(function, *classes)(emit)


def inlining(function: Callable[..., Any]) -> Definition:
    """Numba's `register_jitable` would optimise the function and generate machine code for it, once
    for each constant passed, and again within each caller. Here only the whole kernel gets that."""

    @cache
    def definition(*kinds: Any) -> Any:
        target, flags = registry.cpu_target, compiler.Flags()
        target.options.parse_as_flags(flags, _INLINED_OPTIONS)
        flags.no_compile = True
        library = _LinkOnlyLibrary(target.target_context.codegen(), function.__name__)
        contexts = target.typing_context, target.target_context
        part = compiler.compile_extra(*contexts, function, kinds, None, flags, {}, library)

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            context.add_linking_libs([part.library])
            return context.call_internal(builder, part.fndesc, signature, values)

        return part.signature, emit

    return definition


class _LinkOnlyLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    """LLVM code that is only ever linked into a kernel."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
