"""Run kernels on several cores, within the caller's limit.

The kernels release the GIL, so ordinary threads do. Numba's and OpenMP's own pools can abort after a fork
or under concurrent callers.
"""

import contextlib
import functools
import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, TypeVar

import numba
from numba.np.ufunc import parallel
from threadpoolctl import ThreadpoolController

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="numeric")


@functools.cache
def _libraries() -> list[Any]:
    return ThreadpoolController().select(user_api="blas").lib_controllers


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def thread_limit() -> int:
    """The lowest limit that was set for Numba, torch or BLAS, by a call or in the environment."""
    limits = [numba.get_num_threads() if parallel._is_initialized else numba.config.NUMBA_NUM_THREADS]
    limits += [library.num_threads for library in _libraries()]
    if (setting := os.environ.get("OMP_NUM_THREADS", "")).isdigit():
        limits.append(int(setting))
    if torch_limit := getattr(sys.modules.get("torch"), "get_num_threads", None):
        limits.append(torch_limit())
    return max(1, min(limits))


def run(function: Callable[[Job], Outcome], tasks: Sequence[Job], threads: int) -> list[Outcome]:
    """Map over the tasks. The caller takes tasks too, so a busy pool never blocks it."""
    if threads == 1 or len(tasks) == 1:
        return [function(task) for task in tasks]
    outcomes: dict[int, Outcome] = {}
    waiting = list(reversed(range(len(tasks))))

    def work() -> None:
        try:
            while claimed := _claim(waiting):
                outcomes[claimed[0]] = function(tasks[claimed[0]])
        finally:
            waiting.clear()  # after an error or Ctrl-C, the other threads stop too

    helpers: list[Future[None]] = []
    with contextlib.suppress(RuntimeError):  # no thread starts once the interpreter is shutting down
        helpers.extend(_pool().submit(work) for _ in range(min(threads, len(tasks)) - 1))
    try:
        work()
    finally:
        wait(started := [helper for helper in helpers if not helper.cancel()])
    for helper in started:
        helper.result()
    return [outcomes[index] for index in range(len(tasks))]


def _claim(waiting: list[int]) -> list[int]:
    try:
        return [waiting.pop()]
    except IndexError:
        return []
