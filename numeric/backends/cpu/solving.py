"""Run the solver on the CPU: on one member in scalar registers, or on eight at a time in vector registers."""

from typing import Any

import numpy as np

from numeric.backends.cpu.compiler import kernel, routine
from numeric.backends.cpu.lanes import LANES, traced
from numeric.backends.cpu.memory import (
    address,
    allocate,
    doubles,
    moved,
    pairs,
    release,
    scattered,
    vector_pairs,
    vectors,
)
from numeric.core.layout import DECIDED, SUSPECT, record_places
from numeric.solve import aliasing, bounds, factor, solver, statistics, substitution
from numeric.solve.workspace import Scratch, Task

allowance, rounds_to_high = traced(aliasing.allowance), traced(bounds.rounds_to_high)
traced(bounds.is_in_range)
_PARTS: list[Any] = [bounds.slot_allowance, bounds.judge_columns, bounds.bound_parameters, factor.project]
_PARTS += [factor.factorise, substitution.back_substitute, substitution.unshift]
for _part in (*_PARTS, statistics.write_statistics, solver.solve_response):
    routine(_part)
solve = routine(solver.solve)


@routine
def open_scratch(tolerances: Any, lanes: int, numbers: Any, number_pairs: Any) -> tuple[int, Scratch]:
    """Return a handle for `release`, and working memory seen through views like the two given."""
    k = len(tolerances)
    line = 16 * lanes * (k + 1)
    handle, start = allocate((k + 8) * line)
    return handle, Scratch(
        factor=moved(number_pairs, start + 8 * line),
        row=moved(number_pairs, start),
        inverse=moved(number_pairs, start + line),
        shift=moved(number_pairs, start + 2 * line),
        norm=moved(numbers, start + 3 * line),
        mean_error=moved(numbers, start + 4 * line),
        gain=moved(numbers, start + 5 * line),
        variance=moved(numbers, start + 6 * line),
        error=moved(numbers, start + 7 * line),
        tolerance=doubles(address(tolerances)),
    )


def _solving_kernel(name: str, lanes: int) -> Any:
    numbers, number_pairs = (doubles, pairs) if lanes == 1 else (vectors, vector_pairs)
    member = doubles if lanes == 1 else scattered

    def solve_members(
        moments: Any,
        results: Any,
        evidence: Any,
        tolerances: Any,
        responses: int,
        options: Any,
        refining: bool,
    ) -> bool:
        """Return whether everything is decided. The arrays hold a multiple of `lanes` members.

        The moments of each `lanes` members are interleaved. `evidence` may instead be empty.
        `options` are the fields of a Model, as a plain tuple.
        """
        k, (intercept, degree, ridge, _, statistics) = len(tolerances), options
        task = Task(k, responses, degree, intercept, ridge, statistics, refining, len(evidence) > 0)
        handle, scratch = open_scratch(tolerances, lanes, numbers(0), number_pairs(0))
        for index in range(0, len(results), lanes):
            solve(
                number_pairs(address(moments) + index * moments.strides[0]),
                member(address(results) + index * results.strides[0], results.strides[0]),
                member(address(evidence) + index * evidence.strides[0], evidence.strides[0]),
                scratch,
                task,
            )
        release(handle)
        settled = True
        for index in range(len(results)):
            settled &= results[index, SUSPECT] == 0.0
            for response in range(responses):
                settled &= results[index, record_places(k, statistics, response).status] == DECIDED
        return settled

    solve_members.__qualname__ = name
    return kernel(solve_members)


solve_singly, solve_by_eights = _solving_kernel("solve_singly", 1), _solving_kernel("solve_by_eights", LANES)
NO_EVIDENCE = np.empty((0, 1))
