"""Moving lanes to and from memory: our own arrays by index, and the caller's by address.

Reading by address lets one compiled kernel serve every layout, dtype and frame library, writable
or not. `Block` is the only source of addresses, and keeps their memory alive.
"""

from typing import Any

from llvmlite import ir

from unitless.kernels.compiler import cgutils, intrinsic, jit, types
from unitless.kernels.lanes import VECTOR, WIDTH, call, repeated

# A cell's format is its size in bytes, negated for an integer.
FLOAT64, FLOAT32, INT64 = 8, 4, -8

_INT32, _INT64 = ir.IntType(32), ir.IntType(64)
CELL_TYPES = {FLOAT64: ir.DoubleType(), FLOAT32: ir.FloatType(), INT64: _INT64}
_SUFFIXES = {FLOAT64: "f64", FLOAT32: "f32", INT64: "i64"}


def element(context: Any, builder: Any, array: Any, index: Any, kind: Any = VECTOR) -> Any:
    """IR for a pointer to a number or a vector at a flat index of a contiguous array."""
    if context.enable_boundscheck:
        for end in (index, builder.add(index, _INT64(getattr(kind, "count", 1) - 1))):
            cgutils.do_boundscheck(context, builder, end, array.nitems)
    return builder.bitcast(builder.gep(array.data, [index]), kind.as_pointer())


@intrinsic
def load(array: Any, index: Any) -> Any:
    """Eight values of a contiguous float64 array, from a flat index on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        view = context.make_array(array)(context, builder, values[0])
        return builder.load(element(context, builder, view, values[1]), align=8, typ=VECTOR)

    return jit.LANES(array, types.int64), emit


@intrinsic
def store(array: Any, index: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        view = context.make_array(array)(context, builder, values[0])
        builder.store(values[2], element(context, builder, view, values[1]), align=8)

    return types.none(array, types.int64, jit.LANES), emit


def by_format(context: Any, builder: Any, format: Any, formats: Any, emit: Any) -> None:
    """IR that branches on a cell format, laid out for float64 to be fastest."""
    unknown, done = builder.append_basic_block(), builder.append_basic_block()
    switch = builder.switch(format, unknown)
    for each in formats:
        builder.position_at_end(block := builder.append_basic_block())
        switch.add_case(each, block)
        emit(each)
        builder.branch(done)
    switch.set_weights([0, *(100 if each == FLOAT64 else 1 for each in formats)])
    builder.position_at_end(unknown)
    context.call_conv.return_user_exc(builder, ValueError, ("kernels can't use this cell format",))
    builder.position_at_end(done)


def widened(builder: Any, cells: Any, format: int, result: Any) -> Any:
    """IR for the cells as float64."""
    if format == FLOAT64:
        return cells
    return builder.sitofp(cells, result) if format == INT64 else builder.fpext(cells, result)


def _first(builder: Any, count: Any) -> Any:
    positions = ir.Constant(ir.VectorType(_INT64, WIDTH), list(range(WIDTH)))
    return builder.icmp_signed("<", positions, repeated(builder, count))


def _nan_from(builder: Any, lanes: Any, count: Any) -> Any:
    return builder.select(_first(builder, count), lanes, VECTOR([float("nan")] * WIDTH))


@intrinsic
def nan_from(lanes: Any, count: Any) -> Any:
    """The first `count` lanes, and NaN in the others."""
    return jit.LANES(jit.LANES, types.int64), lambda _, b, __, values: _nan_from(b, *values)


@intrinsic
def read(address: Any, format: Any, count: Any) -> Any:
    """Up to eight adjacent cells. Lanes past `count` are NaN, and their memory isn't touched."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address, format, count = values
        result = cgutils.alloca_once(builder, VECTOR)

        def read_as(format: int) -> None:
            kind = ir.VectorType(CELL_TYPES[format], WIDTH)
            pointer = builder.inttoptr(address, kind.as_pointer())
            with builder.if_else(builder.icmp_signed(">=", count, _INT64(WIDTH)), True) as cases:
                with cases[0]:
                    cells = builder.load(pointer, align=1, typ=kind)
                    builder.store(widened(builder, cells, format, VECTOR), result)
                with cases[1]:
                    mask, name = _first(builder, count), f"llvm.masked.load.v8{_SUFFIXES[format]}"
                    cells = call(builder, name, kind, pointer, _INT32(1), mask, kind(None))
                    cells = widened(builder, cells, format, VECTOR)
                    builder.store(_nan_from(builder, cells, count), result)

        by_format(context, builder, format, list(CELL_TYPES), read_as)
        return builder.load(result)

    return jit.LANES(types.int64, types.int64, types.int64), emit


@intrinsic
def write(address: Any, format: Any, count: Any, lanes: Any) -> Any:
    """Put the first `count` lanes, eight at most, into adjacent float cells."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address, format, count, lanes = values

        def write_as(format: int) -> None:
            kind = ir.VectorType(CELL_TYPES[format], WIDTH)
            pointer = builder.inttoptr(address, kind.as_pointer())
            cells = lanes if format == FLOAT64 else builder.fptrunc(lanes, kind)
            with builder.if_else(builder.icmp_signed(">=", count, _INT64(WIDTH)), True) as cases:
                with cases[0]:
                    builder.store(cells, pointer, align=1)
                with cases[1]:
                    mask, name = _first(builder, count), f"llvm.masked.store.v8{_SUFFIXES[format]}"
                    call(builder, name, ir.VoidType(), cells, pointer, _INT32(1), mask)

        by_format(context, builder, format, [FLOAT64, FLOAT32], write_as)

    return types.none(types.int64, types.int64, types.int64, jit.LANES), emit


@intrinsic
def read_one(address: Any, format: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        result = cgutils.alloca_once(builder, VECTOR.element)

        def read_as(format: int) -> None:
            pointer = builder.inttoptr(values[0], CELL_TYPES[format].as_pointer())
            cell = builder.load(pointer, align=1, typ=CELL_TYPES[format])
            builder.store(widened(builder, cell, format, VECTOR.element), result)

        by_format(context, builder, values[1], list(CELL_TYPES), read_as)
        return builder.load(result)

    return types.float64(types.int64, types.int64), emit


def emit_prefetch(builder: Any, address: Any) -> None:
    pointer = builder.inttoptr(address, ir.IntType(8).as_pointer())
    call(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, _INT32(0), _INT32(2), _INT32(1))


@intrinsic
def prefetch(address: Any) -> Any:
    """Ask for a cache line ahead of its use. Any address is safe."""
    return types.none(types.int64), lambda _, builder, __, values: emit_prefetch(builder, values[0])
