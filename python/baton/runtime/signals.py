"""Lets Python handle signals while native code runs, so that Ctrl-C ends a long run.

The process's handlers stay as they are. A run calls back now and then, Python runs the handlers of
the signals that have come, and the run ends only if one of them raises.
"""

import ctypes
import threading
from collections.abc import Generator
from ctypes import c_int64, c_void_p

from baton.runtime.library import Library

_WATCH = "baton_watch"
_Watcher = ctypes.CFUNCTYPE(c_int64, c_void_p)


class SignalWatcher:
    """Lets signals end the runs of the session whose state is at the address `state`."""

    def __init__(self, library: Library, state: int) -> None:
        self._state = state
        # An artifact need not have this function.
        self._watch = _WATCH in library and library.function(_WATCH, None, c_void_p, c_void_p)
        self._thread: int | None = None
        self._raised: list[BaseException] = []

    def prepare(self) -> None:
        """Call this before each run, on the run's thread."""
        thread = threading.get_ident()
        if not self._watch or (thread == self._thread and not self._raised):
            return
        self._thread, self._raised = None, []
        checker = _check_signals(self._raised)
        next(checker)
        callback = _Watcher(checker.send)
        # Only the main thread handles signals, so no other need stop for Python's lock.
        self._watch(self._state, callback if thread == threading.main_thread().ident else None)
        self._callback, self._thread = callback, thread

    def raise_pending(self) -> None:
        """Raise what a handler has raised, if that is why the run ended."""
        if self._raised:
            self._thread = None
            raise self._raised.pop()


def _check_signals(raised: list[BaseException]) -> Generator[int, object, None]:
    """A callback that runs Python's signal handlers, and keeps any exception in `raised`.

    ctypes drops what a callback raises, and a function may run a handler before its first line.
    A generator resumes inside its `try`, so nothing is lost.
    """
    try:
        while True:
            yield 0
            ctypes.pythonapi.PyErr_CheckSignals()
    except GeneratorExit:
        return
    except BaseException as error:
        # Not by a call, after which a second signal's handler could run.
        raised += [error]
    yield 1
