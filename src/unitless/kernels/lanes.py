"""Eight float64 values that kernels treat as one number.

Left alone, the compiler vectorises a sum only under `fastmath`, and then in an order of its own.
Spelling the lanes out gives vector speed with IEEE arithmetic in a fixed order. LLVM maps the type
to whatever the processor has: one AVX-512 register, two of AVX2 or four of NEON.

`+ - * /` work lane by lane, and a plain number beside lanes stands for eight copies of itself.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from llvmlite import ir

from unitless.kernels.compiler import (
    WIDTH,
    Definition,
    before_compiling,
    cgutils,
    inlined,
    intrinsic,
    jit,
    types,
)

__all__ = ["WIDTH"]

Lanes: TypeAlias = Any  # exists only inside compiled code
VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_INT32, _BITS = ir.IntType(32), ir.VectorType(ir.IntType(64), WIDTH)
_BIASED = VECTOR([2.0**52 + 1023] * WIDTH)  # plus k, its low bits are the exponent field of 2ᵏ


@inlined
def whole_lanes(count: int) -> int:
    """The count, rounded up to a multiple of eight."""
    return (count + WIDTH - 1) & -WIDTH


def repeated(builder: Any, value: Any, lanes: int = WIDTH) -> Any:
    """IR for a vector with `value` in every lane."""
    empty = ir.Constant(ir.VectorType(value.type, lanes), None)
    return shuffled(builder, builder.insert_element(empty, value, _INT32(0)), empty, [0] * lanes)


def call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    """IR for a call of one of LLVM's own functions."""
    signature = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), values)


def shuffled(builder: Any, a: Any, b: Any, order: Sequence[int]) -> Any:
    """IR for the chosen lanes of `a` followed by `b`."""
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(_INT32, len(order)), list(order)))


def _lanewise(emit: Callable[..., Any], *, numbers: bool = True) -> Definition:
    """A function of any mix of lanes and numbers, or of plain `numbers`; `emit` writes its IR."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = []
        for value, kind in zip(values, signature.args, strict=True):
            if kind != jit.LANES:
                value = context.cast(builder, value, kind, types.float64)
                value = repeated(builder, value) if signature.return_type == jit.LANES else value
            operands.append(value)
        return emit(builder, *operands)

    def definition(*kinds: Any) -> Any:
        if not all(kind == jit.LANES or isinstance(kind, types.Number) for kind in kinds):
            return None
        if jit.LANES in kinds:
            return jit.LANES(*kinds), lower
        return (types.float64(*kinds), lower) if numbers else None

    return definition


def _defined_by(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Turn a function that writes IR into the name by which kernels call it."""
    before_compiling(lambda: jit.declare(emit, _lanewise(emit)))
    return emit


def _declare_operators() -> None:
    lanes, number = jit.LanesType, types.Number
    for name in ("add", "sub", "mul", "truediv"):
        definition = _lanewise(
            getattr(ir.IRBuilder, "f" + name.removeprefix("true")), numbers=False
        )
        for each in (getattr(operator, name), getattr(operator, "i" + name)):
            jit.declare(each, definition, [(lanes, lanes), (lanes, number), (number, lanes)])
    jit.declare(operator.neg, _lanewise(ir.IRBuilder.fneg, numbers=False), [(lanes,)])


before_compiling(_declare_operators)


def _math(builder: Any, name: str, *values: Any) -> Any:
    suffix = f"v{values[0].type.count}f64" if isinstance(values[0].type, ir.VectorType) else "f64"
    return call(builder, f"llvm.{name}.{suffix}", values[0].type, *values)


def emit_fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c with a single rounding."""
    return _math(builder, "fma", a, b, c)


fma = _defined_by(emit_fma)


@_defined_by
def magnitude(builder: Any, a: Any) -> Any:
    return _math(builder, "fabs", a)


@_defined_by
def root(builder: Any, a: Any) -> Any:
    return _math(builder, "sqrt", a)


@_defined_by
def as_exponent(builder: Any, a: Any) -> Any:
    """The power of two whose biased exponent is in the low bits of the lanes."""
    bits = ir.VectorType(ir.IntType(64), WIDTH)
    return builder.bitcast(builder.shl(builder.bitcast(a, bits), bits([52] * WIDTH)), VECTOR)


@_defined_by
def lesser(builder: Any, a: Any, b: Any) -> Any:
    """The smaller of the two; `b` where either is NaN."""
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


@_defined_by
def greater(builder: Any, a: Any, b: Any) -> Any:
    """The larger of the two; `b` where either is NaN."""
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@_defined_by
def if_present(builder: Any, x: Any, then: Any, otherwise: Any) -> Any:
    """`then` where x is a number, and `otherwise` where it is NaN."""
    return builder.select(builder.fcmp_ordered("ord", x, x), then, otherwise)


@_defined_by
def if_less(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then` where a < b, and `otherwise` elsewhere, as where either is NaN."""
    return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)


@_defined_by
def exponent(builder: Any, a: Any) -> Any:
    """⌊log₂ a⌋ of lanes that are positive and normal."""
    biased = builder.lshr(builder.bitcast(a, _BITS), _BITS([52] * WIDTH))
    placed = builder.or_(biased, _BITS([(1023 + 52) << 52] * WIDTH))
    return builder.fsub(builder.bitcast(placed, VECTOR), _BIASED)


@_defined_by
def power_of_two(builder: Any, k: Any) -> Any:
    """2ᵏ, for lanes of whole numbers from −1022 to 1023."""
    biased = builder.bitcast(builder.fadd(k, _BIASED), _BITS)
    return builder.bitcast(builder.shl(biased, _BITS([52] * WIDTH)), VECTOR)


@intrinsic
def splat(value: Any) -> Any:
    """Lanes that all hold `value`."""
    return jit.LANES(types.float64), lambda _, builder, __, values: repeated(builder, values[0])


def _reduction(combine: Callable[..., Any]) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = values[0]
        for step in (4, 2, 1):
            partners = shuffled(builder, lanes, lanes, [k ^ step for k in range(WIDTH)])
            lanes = combine(builder, lanes, partners)
        return builder.extract_element(lanes, _INT32(0))

    return intrinsic(lambda lanes: (types.float64(jit.LANES), emit))


total = _reduction(ir.IRBuilder.fadd)
least = _reduction(lesser)
greatest = _reduction(greater)
