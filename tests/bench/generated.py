"""The generated torch and NumPy line against each library's lstsq, and the time to generate and verify."""

import subprocess
import sys
import time

import numpy as np
import torch

from derive.codegen.standalone import code
from numeric.testing import make_dataset
from tests.bench.timing import compare, duration, heading
from tests.derive.standalone.engines import python_fit

ROWS = 10**6
COMMANDS = [
    *(f"--target {target}" for target in ("torch", "numpy", "c", "sql")),
    *(f"--target {target} --predictors 8" for target in ("c", "sql")),
]


def lines():
    """The design matrix that lstsq needs is built beforehand, outside its time."""
    heading("Generated code")
    x, y = make_dataset(ROWS)
    x, design = x[:, 0].copy(), np.column_stack([np.ones(ROWS), x])
    fit = python_fit(code(target="numpy"))
    compare(
        "NumPy line, 10^6 rows", lambda: fit(x, y), {"numpy lstsq": lambda: np.linalg.lstsq(design, y)}, 2
    )

    tx, ty, a = map(torch.from_numpy, (x, y, design))
    torch_fit = python_fit(code(target="torch"))
    peers = {"torch lstsq": lambda: torch.linalg.lstsq(a, ty[:, None])}
    compare("torch line, 10^6 rows", lambda: torch_fit(tx, ty), peers, 2)


def commands():
    print("\n| Generate and verify, in a new process | Best of 2 | Target |\n|---|---|---|")
    for options in COMMANDS:
        seconds = min(_run(options) for _ in range(2))
        print(
            f"| `derive code {options}` | {duration(seconds)} | 5 s, {'met' if seconds < 5 else 'missed'} |"
        )


def _run(options):
    start = time.perf_counter()
    subprocess.run(
        [sys.executable, "-m", "derive.cli", "code", *options.split()], check=True, capture_output=True
    )
    return time.perf_counter() - start


def main():
    lines()
    commands()


if __name__ == "__main__":
    main()
