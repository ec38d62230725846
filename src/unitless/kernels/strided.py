"""Reading a column whose cells aren't adjacent, with a lane for each of eight rows."""

from collections.abc import Iterable
from typing import Any

from llvmlite import ir

from unitless.kernels.compiler import cgutils, intrinsic, jit, types
from unitless.kernels.lanes import VECTOR, WIDTH, shuffled
from unitless.kernels.memory import CELL_TYPES, by_format, element, widened

_INT64 = ir.IntType(64)


def _addresses() -> Any:
    return types.UniTuple(types.int64, WIDTH)


@intrinsic
def row_addresses(address: Any, stride: Any, picked: Any, i: Any, last: Any) -> Any:
    """Of the eight rows from i on, or of picked[i:] if any are. Rows past `last` repeat it."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address, stride, array, i, last = values
        array = context.make_array(picked)(context, builder, array)
        result = cgutils.alloca_once(builder, context.get_value_type(_addresses()))

        def keep(rows: Iterable[Any]) -> None:
            found = [builder.add(address, builder.mul(row, stride)) for row in rows]
            builder.store(context.make_tuple(builder, _addresses(), found), result)

        def locate(rows: list[Any]) -> None:
            with builder.if_else(cgutils.is_null(builder, array.nitems)) as (every, some):
                with every:
                    keep(rows)
                with some:
                    keep(builder.load(element(context, builder, array, k, _INT64)) for k in rows)

        rows = [builder.add(i, _INT64(k)) for k in range(WIDTH)]
        with builder.if_else(builder.icmp_signed("<=", rows[-1], last), True) as (whole, tail):
            with whole:
                locate(rows)
            with tail:
                locate([builder.select(builder.icmp_signed("<", k, last), k, last) for k in rows])
        return builder.load(result)

    return _addresses()(types.int64, types.int64, picked, types.int64, types.int64), emit


@intrinsic
def gather(addresses: Any, offset: Any, format: Any) -> Any:
    """The cell at `offset` bytes from each of eight addresses."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _read_across(context, builder, values, 1)[0]

    return jit.LANES(_addresses(), types.int64, types.int64), emit


@intrinsic
def gather_two(addresses: Any, offset: Any, format: Any) -> Any:
    """`gather`, and the same of the adjacent cells, in half the reads."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        columns = _read_across(context, builder, values, 2)
        return context.make_tuple(builder, signature.return_type, columns)

    return types.UniTuple(jit.LANES, 2)(_addresses(), types.int64, types.int64), emit


def _read_across(context: Any, builder: Any, values: Any, columns: int) -> list[Any]:
    addresses, offset, format = values
    results = [cgutils.alloca_once(builder, VECTOR) for _ in range(columns)]
    addresses = [builder.add(each, offset) for each in cgutils.unpack_tuple(builder, addresses)]

    def joined(parts: list[Any]) -> Any:
        if len(parts) == 1:
            return parts[0]
        a, b = joined(parts[: len(parts) // 2]), joined(parts[len(parts) // 2 :])
        return shuffled(builder, a, b, range(2 * a.type.count))

    def read_as(format: int) -> None:
        kind = ir.VectorType(CELL_TYPES[format], columns)
        pointers = (builder.inttoptr(each, kind.as_pointer()) for each in addresses)
        rows = [builder.load(pointer, align=1, typ=kind) for pointer in pointers]
        # With even and odd rows apart, no shuffle has to cross the halves of a register.
        even, odd = joined(rows[::2]), joined(rows[1::2])
        for column, result in enumerate(results):
            order = [(i % 2 * WIDTH // 2 + i // 2) * columns + column for i in range(WIDTH)]
            cells = shuffled(builder, even, odd, order)
            builder.store(widened(builder, cells, format, VECTOR), result)

    by_format(context, builder, format, list(CELL_TYPES), read_as)
    return list(map(builder.load, results))
