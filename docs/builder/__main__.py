"""Write the pages, and build them in strict mode."""

import gc
import os
import time

from docs.builder import BUILT, ROOT


def main() -> None:
    # Each core gets a process, and every example is small. Threads would only spin while they wait.
    os.environ |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    gc.disable()  # imports make many objects and no garbage
    from mkdocs.__main__ import cli

    from docs.builder.pages import write_pages

    gc.freeze()
    gc.enable()
    BUILT.unlink(missing_ok=True)
    started = time.time()
    write_pages()
    cli(["build", "--strict", "--config-file", str(ROOT / "mkdocs.yml")], standalone_mode=False)
    BUILT.touch()
    os.utime(BUILT, (started, started))  # a file that was saved meanwhile may not be in the site


if __name__ == "__main__":
    main()
