"""Turn eight runs of eight numbers about, in registers."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from numeric.backends.cpu.lanes import INT32, INT64, LANES, VECTOR, Value, traced
from numeric.backends.cpu.memory import builtin


def _pointer(start: Value, step: Any, count: Any, vector: Any = VECTOR.llvm) -> Any:
    builder = start.builder
    return builder.inttoptr(builder.add(start.llvm, builder.mul(step, count)), vector.as_pointer())


def load_eight(start: Value, step: Any, vector: Any = VECTOR.llvm) -> list[Value]:
    places = (_pointer(start, step, INT64(index), vector) for index in range(LANES))
    return [Value(start.builder, start.builder.load(place, align=1)) for place in places]


def transposed(vectors: list[Value]) -> list[Any]:
    builder, rows = vectors[0].builder, [vector.llvm for vector in vectors]
    for bit in (1, 2, 4):  # exchange this bit between the index of the row and that of the lane
        orders = [
            ir.VectorType(INT32, LANES)(
                [lane & ~bit | own | LANES * bool(lane & bit) for lane in range(LANES)]
            )
            for own in (0, bit)
        ]
        rows = [
            builder.shuffle_vector(rows[row & ~bit], rows[row | bit], orders[bool(row & bit)])
            for row in range(LANES)
        ]
    return rows


@traced
def transpose(source: Value, source_step: Value, target: Value, target_step: Value) -> Value:
    for index, row in enumerate(transposed(load_eight(source, source_step.llvm))):
        source.builder.store(row, _pointer(target, target_step.llvm, INT64(index)), align=8)
    return target


def _transpose_runs(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Read eight runs of `length` floats, `step` bytes apart, as vectors of one float from each.

    The vectors are stored in rows of `width`, with `across` bytes between neighbours and 64 between rows.
    """
    size, source, step, length, width, target, across = arguments
    column, row = cgutils.alloca_once_value(builder, INT64(0)), cgutils.alloca_once_value(builder, target)
    with builder.if_else(builder.icmp_signed("==", size, INT64(8))) as cases:
        for case, stored in zip(cases, (VECTOR.llvm, ir.VectorType(ir.FloatType(), LANES)), strict=True):
            with case, cgutils.for_range_slice(builder, INT64(0), length, INT64(LANES)) as (first, _):
                runs = load_eight(Value(builder, builder.add(source, builder.mul(first, size))), step, stored)
                for vector in transposed(
                    [Value(builder, builder.fpext(run.llvm, VECTOR.llvm)) for run in runs]
                ):
                    place, start = builder.load(column), builder.load(row)
                    builder.store(vector, _pointer(Value(builder, start), across, place), align=8)
                    full = builder.icmp_signed("==", following := builder.add(place, INT64(1)), width)
                    builder.store(builder.select(full, INT64(0), following), column)
                    builder.store(builder.select(full, builder.add(start, INT64(64)), start), row)
    return context.get_dummy_value()


transpose_runs = builtin(types.none, _transpose_runs)
