"""What the first call of a process costs, with and without the compiled kernels on disk."""

import os
import subprocess
import sys
import tempfile

from tests.bench.timing import duration

SCRIPT = """
import resource, time
import numpy as np
x = np.random.default_rng(0).random(10**7)
y = np.sin(x)
start = time.perf_counter()
import numeric
numeric.fit(x[:100], y[:100])
print(time.perf_counter() - start)
numeric.fit(x[: 10**6], y[: 10**6])
print(time.perf_counter() - start)
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
numeric.fit(x, y)
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)
"""


def main():
    print("\n### Start-up\n")
    print("| Kernels on disk | Import and a small fit | And a large one | Memory growth, 10^7 rows |")
    print("|---|---|---|---|")
    with tempfile.TemporaryDirectory() as cache:
        for state in ("no", "yes"):
            environment = os.environ | {"NUMBA_CACHE_DIR": cache}
            small, large, kilobytes = subprocess.check_output(
                [sys.executable, "-c", SCRIPT], env=environment
            ).split()
            print(f"| {state} | {duration(float(small))} | {duration(float(large))} | {int(kilobytes)} kB |")


if __name__ == "__main__":
    main()
