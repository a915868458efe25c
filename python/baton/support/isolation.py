"""Calls a function in another process, so that neither a crash nor a hang can harm this one."""

import contextlib
import ctypes
import faulthandler
import math
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import warnings
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any, NoReturn

from baton.errors import CompileError

_SET_PARENT_DEATH_SIGNAL = 1
_POLL_SECONDS = 0.05

# A child must not inherit the pipe that is being made for another.
_forking = threading.Lock()


class CrashError(CompileError):
    """The other process died."""


class OverdueError(CompileError):
    """The other process was killed, since its time was up or nobody waits for it."""


def isolated[T](
    function: Callable[[], T], timeout: float = math.inf, cancelled: threading.Event | None = None
) -> T:
    """Calls the function in a child process. Gives its result, or raises its exception.

    The child is a fork, so it knows the user's templates and need not load the compiler again.
    """
    return _unpacked(bytes_from_fork(lambda: _packed(function), timeout, cancelled))


def bytes_from_fork(
    function: Callable[[], bytes],
    timeout: float = math.inf,
    cancelled: threading.Event | None = None,
) -> bytes:
    """Like `isolated`, but with raw bytes, for a child whose pickle could not be trusted."""
    with _forking, warnings.catch_warnings():
        # The other threads are Baton's idle pools and callers of this, which hold no lock.
        warnings.simplefilter("ignore", DeprecationWarning)
        receiver, sender = multiprocessing.Pipe(duplex=False)
        if not (child := os.fork()):
            _serve(function, sender)
        sender.close()
    deadline = time.monotonic() + timeout
    try:
        while not receiver.poll(_POLL_SECONDS):
            if time.monotonic() > deadline or (cancelled and cancelled.is_set()):
                raise OverdueError(f"it took more than {timeout:g} s")
        answer = receiver.recv_bytes()
    except (EOFError, OSError):
        answer = None
    finally:
        receiver.close()
        for kill in (os.killpg, os.kill):
            with contextlib.suppress(OSError):
                kill(child, signal.SIGKILL)
        status = _exit_status(child)
    if answer is None:
        cause = signal.strsignal(-status) if status < 0 else f"status {status}"
        raise CrashError(f"the process died: {cause}")
    return answer


def _exit_status(child: int) -> int:
    try:
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    except ChildProcessError:  # in a program that ignores SIGCHLD
        return 0


def _packed(function: Callable[[], Any]) -> bytes:
    try:
        return pickle.dumps((function(), None))
    except Exception as error:
        # Dask makes pickle follow these links, and MLIR's errors cannot be pickled.
        error.__cause__ = error.__context__ = None
        try:
            pickle.loads(answer := pickle.dumps((None, error)))
        except Exception:
            return pickle.dumps((None, RuntimeError(f"{type(error).__name__}: {error}")))
        return answer


def _unpacked(answer: bytes) -> Any:
    result, error = pickle.loads(answer)
    if error is not None:
        raise error
    return result


def _serve(function: Callable[[], bytes], sender: Connection) -> NoReturn:
    try:
        _forking.release()
        # In a group of its own, it can be killed with the tools that it starts.
        os.setpgid(0, 0)
        _die_with_parent()
        # A test runner's handler would print a stack for a crash that is only an answer here.
        faulthandler.disable()
        sender.send_bytes(function())
    finally:
        os._exit(0)


def _die_with_parent() -> None:
    ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, int(signal.SIGKILL))


def in_new_interpreter[T](function: Callable[[], T]) -> T:
    """Calls the function in a new Python. A fork could not use a GPU that its parent has opened."""
    command = [sys.executable, "-c", f"import {__name__} as m; m._answer_on_stdout()"]
    ran = subprocess.run(command, input=pickle.dumps(function), capture_output=True)
    if ran.returncode:
        reason = ran.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise CrashError(reason or f"the process ended with the status {ran.returncode}")
    return _unpacked(ran.stdout)


def _answer_on_stdout() -> None:
    _die_with_parent()
    sys.stdout.buffer.write(_packed(pickle.load(sys.stdin.buffer)))
