"""The `numeric` command. Nothing heavy is imported until a subcommand runs, so `--help` is quick."""

import atexit
import gc
import importlib
import io
import os
import signal
import sys
from collections.abc import Sequence

from numeric.commands.arguments import build_parser

FAILED, BAD_INPUT, INTERRUPTED, PIPE_CLOSED = 1, 2, 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    # A run is short and imports many objects: sweeping them often, and again at exit, is much of its time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # names may be beyond the terminal's encoding
    # Ending as Ctrl-C does lets unfinished files be removed.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.unraisablehook = _unraisable
    try:
        succeeded = importlib.import_module(f"numeric.commands.{arguments.command}").run(arguments)
        sys.stdout.flush()
        return 0 if succeeded else FAILED
    except KeyboardInterrupt:
        return _stop("interrupted", INTERRUPTED)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes again as it exits
        return PIPE_CLOSED
    except OSError as error:
        return _stop(f"{error.filename}: {error.strerror}" if error.filename else str(error), BAD_INPUT)
    except (ValueError, TypeError) as error:
        return _stop(str(error), BAD_INPUT)
    except Exception as error:
        if sys.flags.dev_mode:
            raise
        return _stop(f"{type(error).__name__}: {error} (PYTHONDEVMODE=1 shows the traceback)", FAILED)
    finally:
        signal.signal(signal.SIGTERM, previous)


def _unraisable(event: "sys.UnraisableHookArgs") -> None:
    """Polars and Python each raise one Ctrl-C, and the second may land where a generator is being closed."""
    if event.exc_type is not KeyboardInterrupt:
        sys.__unraisablehook__(event)


def _stop(message: str, status: int) -> int:
    print(f"numeric: {message}", file=sys.stderr)
    return status
