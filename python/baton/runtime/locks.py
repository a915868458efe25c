"""A lock that survives `fork`."""

import os
import threading

from baton.errors import InputError


class ProcessLock:
    """A lock for each process, since the thread that held the parent's does not exist in a child.

    With `busy`, a thread that would have to wait gets an `InputError` with that message.
    """

    def __init__(self, busy: str | None = None) -> None:
        self._busy = busy
        self._locks: dict[int, threading.Lock] = {}

    def __enter__(self) -> None:
        if not self._locks.setdefault(os.getpid(), threading.Lock()).acquire(not self._busy):
            raise InputError(self._busy)

    def __exit__(self, *_: object) -> None:
        self._locks[os.getpid()].release()
