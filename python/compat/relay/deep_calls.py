"""Lets users' recursive visitors go as deep as their graphs do."""

import contextvars
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

# Real models stay on the caller's thread. Only a deeper graph continues on a fresh stack, since
# a visitor that recurses through C (by `map`, say) would otherwise overflow it.
_LEVELS_PER_THREAD = 1000
_LEVELS_BEFORE_RAISING = 20
_FRAMES_PER_LEVEL = 20

_lock = threading.Lock()
_earlier_limits: list[int] = []


def call_at_depth(depth: int, function: Callable[[Any], Any], argument: Any) -> Any:
    """Call `function`, which is level `depth` of a recursion."""
    if depth == _LEVELS_BEFORE_RAISING:
        with _raised_limit():
            return function(argument)
    if depth % _LEVELS_PER_THREAD:
        return function(argument)
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(contextvars.copy_context().run, function, argument).result()


@contextmanager
def _raised_limit() -> Iterator[None]:
    """The limit is the whole process's, so the last user to leave restores it."""
    with _lock:
        _earlier_limits.append(sys.getrecursionlimit())
        sys.setrecursionlimit(_earlier_limits[0] + _LEVELS_PER_THREAD * _FRAMES_PER_LEVEL)
    try:
        yield
    finally:
        with _lock:
            sys.setrecursionlimit(_earlier_limits.pop())
