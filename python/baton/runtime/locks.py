"""A lock that survives `fork`."""

import os
import threading


class ProcessLock:
    """A child gets a lock of its own, since the thread that held its parent's is not there."""

    def __init__(self) -> None:
        self._locks: dict[int, threading.Lock] = {}

    def __enter__(self) -> None:
        self._locks.setdefault(os.getpid(), threading.Lock()).acquire()

    def __exit__(self, *_: object) -> None:
        self._locks[os.getpid()].release()
