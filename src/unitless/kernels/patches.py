"""The innermost loop of the cross-products, written as LLVM IR to suit the processor's registers.

A patch is the dot products of a few columns of a tile with four others. Its sums stay in vector
registers for the whole length of the tile, so its height depends on how many there are.
"""

from functools import cache
from typing import Any, NamedTuple

from llvmlite import ir

from unitless.kernels.compiler import cgutils, intrinsic, jit, types
from unitless.kernels.lanes import emit_fma, repeated, shuffled
from unitless.kernels.memory import FLOAT64, element, emit_prefetch

PATCH_WIDTH = 4
ROUNDED, PRECISE, PRECISE_WEIGHTED = range(3)  # how the products are summed

_DOUBLE, _INT64 = ir.DoubleType(), ir.IntType(64)


class PatchShape(NamedTuple):
    lanes: int  # in a register
    rounded_height: int
    precise_height: int  # these sums take two registers each


AVX2, AVX512, NEON = PatchShape(4, 3, 1), PatchShape(8, 4, 2), PatchShape(2, 4, 1)


def shape_for(triple: str, features: str) -> PatchShape:
    """AVX-512 and NEON have 32 vector registers. Anything else is taken to have AVX2's 16."""
    if triple.startswith(("aarch64", "arm64")):
        return NEON
    return AVX512 if "+avx512f" in features.split(",") else AVX2


def _shape(context: Any) -> PatchShape:
    triple, _, features = context.codegen().magic_tuple()
    return shape_for(triple, features)


@cache
def own_shape() -> PatchShape:
    """That of the processor for which kernels are compiled."""
    return _shape(jit.target_context())


@intrinsic
def patch_height(mode: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        shape, rounded = _shape(context), builder.icmp_signed("==", values[0], _INT64(ROUNDED))
        return builder.select(rounded, _INT64(shape.rounded_height), _INT64(shape.precise_height))

    return types.int64(types.int64), emit


@intrinsic
def sum_patch(
    mode: Any, tile: Any, norms: Any, source: Any, out: Any, target: Any, upcoming: Any
) -> Any:
    """Σ w·tile[i + r]·tile[j + c] over `rows` cells, for r < patch_height(mode) and c < 4.

    `source` is (i, j, rows, the tile's line of weights), with `rows` a multiple of eight. Only
    PRECISE_WEIGHTED reads w. `out` is (2, length), for high and low parts; ROUNDED writes only the
    high. `target` is (at, step): row 0 goes to out[:, at : at + 4], row 1 `step` further on, and
    each step is one longer than the last, as in a packed triangle. `upcoming` is (address, bytes
    a row) of memory to prefetch meanwhile.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        done = builder.append_basic_block()
        switch = builder.switch(values[0], done)
        for case in (ROUNDED, PRECISE, PRECISE_WEIGHTED):
            builder.position_at_end(block := builder.append_basic_block())
            switch.add_case(case, block)
            _emit_patch(context, builder, case, signature.args[1:], values[1:])
            builder.branch(done)
        builder.position_at_end(done)

    four, two = types.UniTuple(types.int64, 4), types.UniTuple(types.int64, 2)
    return types.none(types.int64, tile, norms, four, out, two, two), emit


def _emit_patch(context: Any, builder: Any, mode: int, kinds: Any, values: Any) -> None:
    shape = _shape(context)
    vector = ir.VectorType(_DOUBLE, shape.lanes)
    height = shape.rounded_height if mode == ROUNDED else shape.precise_height
    tile, norms, out = (
        context.make_array(kinds[k])(context, builder, values[k]) for k in (0, 1, 3)
    )
    (i, j, rows, weights), (at, step), (ahead, row_bytes) = (
        cgutils.unpack_tuple(builder, values[k]) for k in (2, 4, 5)
    )
    pitch, low_offset = (builder.extract_value(each.shape, 1) for each in (tile, out))
    left = [builder.add(i, _INT64(r)) for r in range(height)]
    right = [builder.add(j, _INT64(c)) for c in range(PATCH_WIDTH)]

    def cells(line: Any, row: Any) -> Any:
        index = builder.add(builder.mul(line, pitch), row)
        pointer = element(context, builder, tile, index, vector)
        return builder.load(pointer, align=FLOAT64, typ=vector)

    def anchor(a: Any, b: Any) -> Any:
        if mode == ROUNDED:
            return vector(None)
        a, b = (builder.load(element(context, builder, norms, k, _DOUBLE)) for k in (a, b))
        return repeated(builder, builder.fmul(builder.fmul(a, _DOUBLE(4)), b), shape.lanes)

    anchors = [[anchor(a, b) for b in right] for a in left]
    highs = [[cgutils.alloca_once_value(builder, each) for each in line] for line in anchors]
    lows = [[cgutils.alloca_once_value(builder, vector(None)) for _ in right] for _ in left]
    with cgutils.for_range_slice(builder, _INT64(0), rows, _INT64(shape.lanes)) as (row, _):
        emit_prefetch(builder, builder.add(ahead, builder.mul(row, row_bytes)))
        factors = [(cells(line, row), None) for line in left]
        if mode == PRECISE_WEIGHTED:
            w = cells(weights, row)
            factors = [_exact_product(builder, w, a) for a, _ in factors]
        for c, line in enumerate(right):
            b = cells(line, row)
            for r, a in enumerate(factors):
                _accumulate(builder, highs[r][c], None if mode == ROUNDED else lows[r][c], a, b)

    pair = ir.VectorType(_DOUBLE, 2)
    for r in range(height):
        sums = zip(map(builder.load, highs[r]), anchors[r], strict=True)
        parts = [(at, [builder.fsub(high, start) for high, start in sums])]
        if mode != ROUNDED:
            parts.append((builder.add(at, low_offset), list(map(builder.load, lows[r]))))
        for first, vectors in parts:
            for c in range(0, PATCH_WIDTH, 2):
                pointer = element(context, builder, out, builder.add(first, _INT64(c)), pair)
                builder.store(_two_totals(builder, *vectors[c : c + 2]), pointer, align=FLOAT64)
        at = builder.add(at, builder.add(step, _INT64(r)))


def _exact_product(builder: Any, a: Any, b: Any) -> tuple[Any, Any]:
    high = builder.fmul(a, b)
    return high, emit_fma(builder, a, b, builder.fneg(high))


def _accumulate(builder: Any, high: Any, low: Any, a: tuple[Any, Any], b: Any) -> None:
    """(high, low) += (a₀ + a₁)·b, by anchored summation: four operations, where Dekker's needs ten.

    `high` starts from an anchor of 4·‖a‖·‖b‖. By Cauchy–Schwarz it then stays within a quarter of
    the anchor, so every difference of two of its values is exact (Sterbenz): that is how much of a
    product was taken up, and one more fused multiply-add gives the rest.
    """
    before = builder.load(high)
    after = emit_fma(builder, a[0], b, before)
    builder.store(after, high)
    if low is not None:
        rest = emit_fma(builder, a[0], b, builder.fsub(before, after))
        if a[1] is not None:
            rest = emit_fma(builder, a[1], b, rest)
        builder.store(builder.fadd(builder.load(low), rest), low)


def _two_totals(builder: Any, a: Any, b: Any) -> Any:
    """(Σ a, Σ b) over the lanes."""
    lanes = a.type.count
    evens = [k + side for k in range(0, lanes, 2) for side in (0, lanes)]
    sums = builder.fadd(*(shuffled(builder, a, b, [k + odd for k in evens]) for odd in (0, 1)))
    while (lanes := lanes // 2) > 1:
        halves = (shuffled(builder, sums, sums, range(k, k + lanes)) for k in (0, lanes))
        sums = builder.fadd(*halves)
    return sums
