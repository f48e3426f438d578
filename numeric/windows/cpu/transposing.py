"""Turn eight rows of eight lanes about, between one series per lane and one series per array."""

import math
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from numeric.arithmetic import where
from numeric.cpu.lanes import DOUBLE, INT32, INT64, LANES, MASK, VECTOR, Value, traced


def _pointer(start: Value, step: Any, count: Any) -> Any:
    builder = start.builder
    return builder.inttoptr(builder.add(start.llvm, builder.mul(step, count)), VECTOR.llvm.as_pointer())


def _load(start: Value, step: Any) -> list[Value]:
    places = (_pointer(start, step, INT64(index)) for index in range(LANES))
    return [Value(start.builder, start.builder.load(place, align=8)) for place in places]


def _transposed(vectors: list[Value]) -> list[Any]:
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
    for index, row in enumerate(_transposed(_load(source, source_step.llvm))):
        source.builder.store(row, _pointer(target, target_step.llvm, INT64(index)), align=8)
    return target


def _deliverer(element: Any, name: str, size: int, blank: float) -> Any:
    def deliver(source: Value, step: Value, marks: Value, target: Value) -> Value:
        """Store each lane's eight numbers side by side in the array at `target`.

        At `marks` lie eight vectors that are non-zero where a row is blank, then one for each lane that is
        positive at the rows to store, then each lane's index into the array.
        """
        builder, stored = source.builder, ir.VectorType(element, LANES)
        blanked, wanted, places = (
            Value(builder, builder.add(marks.llvm, INT64(64 * LANES * part))) for part in range(3)
        )
        rows = zip(_load(blanked, INT64(64)), _load(source, step.llvm), strict=True)
        columns = _transposed([where(mark != 0.0, blank, row) for mark, row in rows])
        kind = ir.FunctionType(ir.VoidType(), [stored, stored.as_pointer(), INT32, MASK.llvm])
        store = cgutils.get_or_insert_function(builder.module, kind, f"llvm.masked.store.v{LANES}{name}.p0")
        indices = builder.inttoptr(places.llvm, INT64.as_pointer())
        for lane, (column, mask) in enumerate(zip(columns, _load(wanted, INT64(64)), strict=True)):
            offset = builder.mul(builder.load(builder.gep(indices, [INT64(lane)])), INT64(size))
            place = builder.inttoptr(builder.add(target.llvm, offset), stored.as_pointer())
            values = column if element == DOUBLE else builder.fptosi(column, stored)
            builder.call(store, [values, place, INT32(size), (mask > 0.0).llvm])
        return target

    return traced(deliver)


deliver_floats, deliver_tallies = _deliverer(DOUBLE, "f64", 8, math.nan), _deliverer(INT32, "i32", 4, 0.0)
