"""Run kernels on several cores, within the caller's limit.

The kernels release the GIL, so ordinary threads do. Numba's and OpenMP's own pools can abort after a fork
or under concurrent callers, and the futures of `concurrent` cost a tenth of a line through a million rows.
"""

import contextlib
import functools
import os
import sys
import threading
import weakref
from collections.abc import Callable, Sequence
from queue import SimpleQueue
from typing import Any, TypeVar

import numba
from numba.np.ufunc import parallel
from threadpoolctl import ThreadpoolController

from numeric.core.progress import progress_bar, with_progress

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")

POOL_NAME = "numeric"
_limits_set_aside: list[int] = []


class _Pool:
    """Threads that make the calls in a queue. It holds them weakly, so a backlog keeps no data alive."""

    def __init__(self) -> None:
        self.calls: SimpleQueue[weakref.ref[Callable[[], None]]] = SimpleQueue()
        self.size = 0

    def grow(self, size: int) -> int:
        """Return how many of these threads there are, since the system may refuse one."""
        with contextlib.suppress(RuntimeError):
            while self.size < size and not sys.is_finalizing():  # Python 3.11 would wait for ever
                threading.Thread(target=self._serve, name=POOL_NAME, daemon=True).start()
                self.size += 1
        return min(self.size, size)

    def _serve(self) -> None:
        while True:
            if call := self.calls.get()():
                call()
            del call


_pool = functools.cache(_Pool)


@functools.cache
def _libraries() -> list[Any]:
    return ThreadpoolController().select(user_api="blas").lib_controllers


@functools.cache
def _lapack_libraries() -> list[Any]:
    import scipy.linalg  # noqa: F401  # it loads a BLAS of its own

    return ThreadpoolController().select(user_api="blas").lib_controllers


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def thread_limit() -> int:
    """The lowest limit that was set for Numba, torch or BLAS, by a call or in the environment."""
    limits = [numba.get_num_threads() if parallel._is_initialized else numba.config.NUMBA_NUM_THREADS]
    limits += _limits_set_aside or [library.num_threads for library in _libraries()]
    if (setting := os.environ.get("OMP_NUM_THREADS", "")).isdigit():
        limits.append(int(setting))
    if torch_limit := getattr(sys.modules.get("torch"), "get_num_threads", None):
        limits.append(torch_limit())
    return max(1, min(limits))


def blas_on_one_thread(work: Callable[[], Outcome]) -> Outcome:
    """For small calls between kernels. After each, BLAS's other threads would spin on the kernels' cores.

    The setting is the whole process's, so it is left alone if another thread could save it, set it or fork.
    """
    if sum(thread.name != POOL_NAME for thread in threading.enumerate()) > 1:
        return work()
    settings = {library: library.num_threads for library in _lapack_libraries()}

    def restore() -> None:
        for library, count in settings.items():
            library.set_num_threads(count)
        _limits_set_aside.clear()

    try:
        _limits_set_aside[:] = [thread_limit()]
        for library in settings:
            library.set_num_threads(1)
        outcome = work()
        restore()  # inside the `try`, since Ctrl-C could cut a `finally` short
    except BaseException:
        restore()
        raise
    return outcome


def run(
    function: Callable[[Job], Outcome], tasks: Sequence[Job], threads: int, label: str = "Fitting"
) -> list[Outcome]:
    """Map over the tasks. The caller takes tasks too, so a busy pool never blocks it."""
    if threads == 1 or len(tasks) <= 1:
        return [function(task) for task in (with_progress(tasks, label) if len(tasks) > 1 else tasks)]
    outcomes: list[Any] = [None] * len(tasks)
    errors: list[BaseException] = []
    waiting = list(reversed(range(len(tasks))))

    def work(turn: threading.Lock, advance: Callable[[float], None] | None = None) -> None:
        if not turn.acquire(blocking=False):  # the caller has finished without this helper
            return
        try:
            while not errors and (claimed := _claim(waiting)):
                if advance:
                    advance(claimed[0] / len(tasks))
                outcomes[claimed[0]] = function(tasks[claimed[0]])
        except BaseException as error:  # also Ctrl-C, after which the other threads stop too
            errors.append(error)
        finally:
            turn.release()

    turns = [threading.Lock() for _ in range(1 + _pool().grow(min(threads, len(tasks)) - 1))]
    helpers = [functools.partial(work, turn) for turn in turns[1:]]
    try:
        for helper in helpers:
            _pool().calls.put(weakref.ref(helper))
        with progress_bar(label) as advance:
            work(turns[0], advance)
    finally:
        for turn in turns[1:]:
            turn.acquire()
    if errors:
        raise errors[0]
    return outcomes


def _claim(waiting: list[int]) -> list[int]:
    try:
        return [waiting.pop()]
    except IndexError:
        return []
