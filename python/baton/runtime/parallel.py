"""Shares out work that does not hold the GIL, such as hashing and reading files.

`concurrent.futures` is slow to import, and refuses work once the main thread has ended.
"""

import contextlib
import threading
from collections import deque
from collections.abc import Callable, Sequence
from typing import TypeVar

from baton.runtime.machine import thread_count

T = TypeVar("T")
R = TypeVar("R")

# More threads would only wait for the memory bus.
_MOST_THREADS = 8

# Starting a thread takes about as long as reading this much.
_FEWEST_BYTES_OF_A_THREAD = 1 << 20


def in_parallel(
    function: Callable[[T], R], items: Sequence[T], size: Callable[[T], int]
) -> list[R]:
    """`function` of each item, which has `size` bytes. After an exception, no more are started."""
    # The largest go first, so that no thread is left with one at the end.
    pending = deque(sorted(enumerate(items), key=lambda pair: size(pair[1])))
    results: dict[int, R] = {}
    errors: list[BaseException] = []

    def take() -> tuple[int, T] | None:
        with contextlib.suppress(IndexError):
            return None if errors else pending.pop()
        return None

    def work() -> None:
        try:
            for position, item in iter(take, None):
                results[position] = function(item)
        except BaseException as error:
            errors.append(error)

    useful = min(len(items), sum(map(size, items)) // _FEWEST_BYTES_OF_A_THREAD, _MOST_THREADS)
    helpers = []
    # If the process may have no more threads, this one does the rest.
    with contextlib.suppress(RuntimeError):
        for _ in range(min(useful, thread_count(None)) - 1 if useful > 1 else 0):
            (helper := threading.Thread(target=work)).start()
            helpers.append(helper)
    work()
    for helper in helpers:
        helper.join()
    if errors:
        raise errors[0]
    return [results[position] for position in range(len(items))]
