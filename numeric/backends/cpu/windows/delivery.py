"""Store results from one series per lane to one series per array."""

import math
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from numeric.backends.cpu.lanes import DOUBLE, INT32, INT64, LANES, MASK, Value, traced
from numeric.backends.cpu.transposing import load_eight, transposed
from numeric.core.arithmetic import where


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
        rows = zip(load_eight(blanked, INT64(64)), load_eight(source, step.llvm), strict=True)
        columns = transposed([where(mark != 0.0, blank, row) for mark, row in rows])
        kind = ir.FunctionType(ir.VoidType(), [stored, stored.as_pointer(), INT32, MASK.llvm])
        store = cgutils.get_or_insert_function(builder.module, kind, f"llvm.masked.store.v{LANES}{name}.p0")
        indices = builder.inttoptr(places.llvm, INT64.as_pointer())
        for lane, (column, mask) in enumerate(zip(columns, load_eight(wanted, INT64(64)), strict=True)):
            offset = builder.mul(builder.load(builder.gep(indices, [INT64(lane)])), INT64(size))
            place = builder.inttoptr(builder.add(target.llvm, offset), stored.as_pointer())
            values = column if element == DOUBLE else builder.fptosi(column, stored)
            builder.call(store, [values, place, INT32(size), (mask > 0.0).llvm])
        return target

    return traced(deliver)


deliver_floats, deliver_tallies = _deliverer(DOUBLE, "f64", 8, math.nan), _deliverer(INT32, "i32", 4, 0.0)
