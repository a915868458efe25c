"""Calls a function in another process, so that neither a crash nor a hang can harm this one."""

import contextlib
import ctypes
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

from baton.autotvm.measure.protocol import MeasureErrorNo, TrialError

_SET_PARENT_DEATH_SIGNAL = 1
_POLL_SECONDS = 0.05

# A child must not inherit the pipe that is being made for another.
_forking = threading.Lock()


def isolated[T](
    function: Callable[[], T],
    timeout: float,
    failure: MeasureErrorNo,
    lateness: MeasureErrorNo,
    cancelled: threading.Event | None = None,
) -> T:
    """Gives the result, or raises a `TrialError`.

    The child is a fork, so it knows the user's templates and need not load the compiler again.
    """
    with _forking, warnings.catch_warnings():
        # The other threads are Baton's idle pools and callers of this, which hold no lock.
        warnings.simplefilter("ignore", DeprecationWarning)
        receiver, sender = multiprocessing.Pipe(duplex=False)
        if not (child := os.fork()):
            _serve(function, sender, failure)
        sender.close()
    deadline = time.monotonic() + timeout
    try:
        while not receiver.poll(_POLL_SECONDS):
            if time.monotonic() > deadline or (cancelled and cancelled.is_set()):
                raise TrialError(lateness, f"it took more than {timeout:g} s")
        answer = receiver.recv()
    except (EOFError, OSError):
        answer = None
    finally:
        receiver.close()
        for kill in (os.killpg, os.kill):
            with contextlib.suppress(OSError):
                kill(child, signal.SIGKILL)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if answer is None:
        cause = signal.strsignal(-status) if status < 0 else f"status {status}"
        raise TrialError(failure, f"the process died: {cause}")
    if isinstance(answer, TrialError):
        raise answer
    return answer[0]


def _serve(function: Callable[[], Any], sender: Connection, failure: MeasureErrorNo) -> NoReturn:
    try:
        # In a group of its own, it can be killed with the tools that it starts.
        os.setpgid(0, 0)
        _die_with_parent()
        try:
            sender.send([function()])
        except TrialError as error:
            sender.send(error)
        except Exception as error:
            sender.send(TrialError(failure, f"{type(error).__name__}: {error}"))
    finally:
        os._exit(0)


def _die_with_parent() -> None:
    ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, int(signal.SIGKILL))


def in_new_interpreter[T](function: Callable[[], T]) -> T:
    """For what a fork cannot do, such as use a GPU that its parent has opened."""
    command = [sys.executable, "-c", f"import {__name__} as m; m._answer_on_stdout()"]
    ran = subprocess.run(command, input=pickle.dumps(function), capture_output=True)
    if ran.returncode:
        reason = ran.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise RuntimeError(reason or f"the process ended with the status {ran.returncode}")
    if isinstance(answer := pickle.loads(ran.stdout), TrialError):
        raise answer
    return answer


def _answer_on_stdout() -> None:
    _die_with_parent()
    try:
        answer = pickle.load(sys.stdin.buffer)()
    except TrialError as error:
        answer = error
    pickle.dump(answer, sys.stdout.buffer)
