"""What the commands `derive` and `numeric` share: the exit statuses, and how a run ends."""

import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Callable

DONE, FAILED, BAD_INPUT, UNDECIDED = range(4)
INTERRUPTED, PIPE_CLOSED = 130, 141  # as a shell reports SIGINT and SIGPIPE


def run_command(name: str, run: Callable[[], int]) -> int:
    """Return the status of `run`. Whatever stops it reaches the user as one line that starts with `name`."""

    def stop(message: str, status: int) -> int:
        print(f"{name}: {message}", file=sys.stderr)
        return status

    # A run is short and imports many objects: collecting often, and again at exit, is much of its time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # symbols and names may be beyond its encoding
    # Ending as Ctrl-C does lets unfinished files be removed.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.unraisablehook = _unraisable
    try:
        status = run()
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        return stop("interrupted", INTERRUPTED)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes again as it exits
        return PIPE_CLOSED
    except OSError as error:
        return stop(f"{error.filename}: {error.strerror}" if error.filename else str(error), BAD_INPUT)
    except (ValueError, TypeError) as error:
        return stop(str(error), BAD_INPUT)
    except NotImplementedError as error:
        return stop(str(error), UNDECIDED)
    except Exception as error:
        if sys.flags.dev_mode:
            raise
        return stop(f"{type(error).__name__}: {error} (PYTHONDEVMODE=1 shows the traceback)", FAILED)
    finally:
        signal.signal(signal.SIGTERM, previous)


def _unraisable(event: "sys.UnraisableHookArgs") -> None:
    """Polars and Python each raise one Ctrl-C, and the second may land where a generator is being closed."""
    if event.exc_type is not KeyboardInterrupt:
        sys.__unraisablehook__(event)
