"""The `derive` command from a cold start, against its time limits."""

import subprocess
import sys
from functools import partial

from tests.bench.timing import duration, race

LIMITS = {"prove": 5.0, "--help": 0.3}


def main():
    run = partial(subprocess.run, check=True, capture_output=True)
    times = race({word: partial(run, [sys.executable, "-m", "derive.cli", word]) for word in LIMITS})
    print("\n### Proofs\n\n| Command, in a new process | Time | Target |\n|---|---|---|")
    for word, limit in LIMITS.items():
        verdict = "met" if times[word] < limit else "missed"
        print(f"| `derive {word}` | {duration(times[word])} | under {duration(limit)}, {verdict} |")


if __name__ == "__main__":
    main()
