"""Run the solver on the CPU: on one member in scalar registers, or on eight at a time in vector registers."""

from typing import Any

from numeric import solver
from numeric.cpu.compiler import kernel, routine
from numeric.cpu.lanes import LANES, traced
from numeric.cpu.memory import (
    address,
    allocate,
    doubles,
    integers,
    pairs,
    release,
    scattered,
    scattered_pairs,
    vector_pairs,
    vectors,
)
from numeric.layout import (
    COLUMNS,
    DECIDED,
    DEGREE,
    INTERCEPT,
    PRECISION,
    RESPONSES,
    SLOT,
    SLOTS,
    SOURCE_SIZE,
    SOURCES,
    STATUS,
    SUSPECT,
    TABLE_HEADER,
    record_start,
)

traced(solver.rounds_to_high)
for _part in (
    solver.project,
    solver.unshift,
    solver.factorise,
    solver.solve_response,
    solver.write_statistics,
):
    routine(_part)
solve = routine(solver.solve)


@routine
def read_roundoffs(table: Any, roundoff: Any, ridge: float) -> None:
    """Fill in each predictor's unit roundoff. Powers and ridge leave all at zero."""
    for source in range(TABLE_HEADER, TABLE_HEADER + table[SOURCES] * SOURCE_SIZE, SOURCE_SIZE):
        slot, bits = table[source + SLOT], table[source + PRECISION]
        if 0 < slot < table[SLOTS] and bits and table[DEGREE] == 1 and ridge == 0.0:
            for column in range(table[source + COLUMNS]):
                roundoff[slot + column] = 1.0 / (1 << bits)


def _solving_kernel(lanes: int) -> Any:
    numbers, number_pairs = (doubles, pairs) if lanes == 1 else (vectors, vector_pairs)
    member, member_pairs = (doubles, pairs) if lanes == 1 else (scattered, scattered_pairs)

    def solve_members(
        layout: Any, moments: Any, results: Any, ridge: float, statistics: bool, refining: bool
    ) -> bool:
        """Return whether everything is decided. Both arrays hold a multiple of `lanes` members."""
        table = integers(address(layout))
        k = table[SLOTS]
        model = k, table[RESPONSES], table[DEGREE], table[INTERCEPT] != 0, ridge, statistics
        line = 16 * lanes * (k + 1)
        handle, start = allocate((k + 8) * line)
        scratch = (
            number_pairs(start + 8 * line),
            number_pairs(start),
            number_pairs(start + line),
            number_pairs(start + 2 * line),
            numbers(start + 3 * line),
            numbers(start + 4 * line),
            numbers(start + 5 * line),
            numbers(start + 6 * line),
        )
        roundoff = doubles(start + 7 * line)
        read_roundoffs(table, roundoff, ridge)
        for index in range(0, len(results), lanes):
            given = member_pairs(address(moments) + index * moments.strides[0], moments.strides[0])
            result = member(address(results) + index * results.strides[0], results.strides[0])
            solve(given, result, scratch, roundoff, model, refining)
        release(handle)
        settled = True
        for index in range(len(results)):
            settled &= results[index, SUSPECT] == 0.0
            for response in range(table[RESPONSES]):
                settled &= results[index, record_start(k, statistics, response) + STATUS] == DECIDED
        return settled

    return kernel(solve_members)


solve_singly, solve_by_eights = _solving_kernel(1), _solving_kernel(LANES)
