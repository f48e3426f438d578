"""The `derive` command from a cold start, against its time limits."""

import subprocess
import sys
import time
from functools import partial

from tests.bench.timing import duration, race
from tests.derive.models.catalogue import MODELS

LIMITS = {"prove": 5.0, "--help": 0.3}
MODEL_LIMIT = 5.0
run = partial(subprocess.run, check=True, capture_output=True)


def solving(case):
    options = zip(("--for", "--const", "--matrix", "--definite"), case[1:], strict=True)
    words = [word for option in options if option[1] for word in option]
    start = time.perf_counter()
    run([sys.executable, "-m", "derive.cli", "solve", case.model, *words])
    return time.perf_counter() - start


def main():
    times = race({word: partial(run, [sys.executable, "-m", "derive.cli", word]) for word in LIMITS})
    print("\n### Proofs\n\n| Command, in a new process | Time | Target |\n|---|---|---|")
    for word, limit in LIMITS.items():
        verdict = "met" if times[word] < limit else "missed"
        print(f"| `derive {word}` | {duration(times[word])} | under {duration(limit)}, {verdict} |")
    ranked = sorted((solving(case), name) for name, case in MODELS.items())
    for label, (seconds, name) in {"median": ranked[len(ranked) // 2], "slowest": ranked[-1]}.items():
        verdict = "met" if seconds < MODEL_LIMIT else "missed"
        what = f"`derive solve`, the {label} of {len(ranked)} models ({name})"
        print(f"| {what} | {duration(seconds)} | under {duration(MODEL_LIMIT)}, {verdict} |")


if __name__ == "__main__":
    main()
