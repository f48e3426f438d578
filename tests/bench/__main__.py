"""Run the benchmarks, each in a process of its own: python -m tests.bench [TOPIC...]"""

import os
import subprocess
import sys

TOPICS = [
    "fit",
    "wide",
    "startup",
    "windows",
    "inference",
    "tensors",
    "commands",
    "proofs",
    "check",
    "generated",
]

# These pin OpenBLAS to an older kernel, which would slow the peers.
environment = {
    name: value for name, value in os.environ.items() if name not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
}
for topic in sys.argv[1:] or TOPICS:
    subprocess.run([sys.executable, "-m", f"tests.bench.{topic}"], env=environment, check=True)
