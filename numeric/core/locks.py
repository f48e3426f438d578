"""A lock that survives a fork."""

import os
import threading


class ProcessLock:
    """Each process has a lock of its own. A forked child lacks the thread that may hold its parent's."""

    def __init__(self) -> None:
        self._locks: dict[int, threading.Lock] = {}

    def __enter__(self) -> None:
        self._locks.setdefault(os.getpid(), threading.Lock()).acquire()

    def __exit__(self, *exception: object) -> None:
        self._locks[os.getpid()].release()
