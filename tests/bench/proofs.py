"""The `derive` command from a cold start."""

import subprocess
import sys
import time
from functools import partial

from tests.bench.timing import duration, race
from tests.derive.models.catalogue import MODELS

WORDS = ("prove", "--help")
run = partial(subprocess.run, check=True, capture_output=True)


def solving(case):
    options = zip(("--for", "--const", "--matrix", "--definite"), case[1:], strict=True)
    words = [word for option in options if option[1] for word in option]
    start = time.perf_counter()
    run([sys.executable, "-m", "derive.cli", "solve", case.model, *words])
    return time.perf_counter() - start


def main():
    times = race({word: partial(run, [sys.executable, "-m", "derive.cli", word]) for word in WORDS})
    print("\n### Proofs\n\n| Command, in a new process | Time |\n|---|---|")
    for word in WORDS:
        print(f"| `derive {word}` | {duration(times[word])} |")
    ranked = sorted((solving(case), name) for name, case in MODELS.items())
    for label, (seconds, name) in {"median": ranked[len(ranked) // 2], "slowest": ranked[-1]}.items():
        what = f"`derive solve`, the {label} of {len(ranked)} models ({name})"
        print(f"| {what} | {duration(seconds)} |")


if __name__ == "__main__":
    main()
