"""A long solve by FLINT. Nothing can interrupt that, so on a terminal it runs in a process of its own."""

import pickle
import subprocess
import sys

from flint import fmpq_mat

from numeric.core.progress import announced, has_terminal

_PROGRAM = """
import pickle, sys
sys.path[:], matrix, targets = pickle.load(sys.stdin.buffer)
from flint import fmpq_mat
pickle.dump(fmpq_mat(matrix).solve(fmpq_mat(targets)).tolist(), sys.stdout.buffer)
"""


def solve_apart(matrix: list[list[int]], targets: list[list[int]]) -> fmpq_mat:
    if not has_terminal() or hasattr(sys, "frozen"):  # a frozen application has no Python to start
        return fmpq_mat(matrix).solve(fmpq_mat(targets))
    command, given = [sys.executable, "-P", "-c", _PROGRAM], pickle.dumps((sys.path, matrix, targets))
    with announced("Solving exactly..."):
        done = subprocess.run(command, input=given, capture_output=True, check=False)
    if done.returncode:
        raise RuntimeError(f"The process that solves exactly failed. {done.stderr.decode(errors='replace')}")
    return fmpq_mat(pickle.loads(done.stdout))
