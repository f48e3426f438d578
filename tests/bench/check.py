"""`derive check` from a cold start, on the quickest kind of input and on the slowest of the corpus."""

import subprocess
import sys
from functools import partial
from pathlib import Path

from tests.bench.timing import duration, race

CORPUS = Path(__file__).parents[1] / "derive" / "reader" / "corpus"
CHECKS = {
    "a formula, proved": ("Sxy / Sxx", "slope"),
    "a formula, refuted": ("cov(x, y) / np.var(x)", "slope"),
    "Welford's loop": (f"{CORPUS}/plain.py:welford", "slope,intercept"),
    "an SVD with a cutoff, any p": (f"{CORPUS}/second_batch.py:truncated_svd", "coefficients"),
    "a quadratic by Cramer's rule": (f"{CORPUS}/second_batch.py:cramer", "params"),
    "a class, on new rows": (f"{CORPUS}/second_batch.py:Regression", "predictions"),
    "standard errors beside p-values": (f"{CORPUS}/second_batch.py:inference", "params,stderr,_"),
}


def check(code, returns):
    command = [sys.executable, "-m", "derive.cli", "check", code, "--is", returns]
    if subprocess.run(command, capture_output=True).returncode > 1:
        raise RuntimeError(f"{code} was not decided")


def main():
    times = race({work: partial(check, *arguments) for work, arguments in CHECKS.items()})
    print("\n### Checks\n\n| `derive check`, in a new process | Time |\n|---|---|")
    for work, seconds in times.items():
        print(f"| {work} | {duration(seconds)} |")


if __name__ == "__main__":
    main()
