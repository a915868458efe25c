"""Recursion on a stack of our own, for programs that nest deeper than Python allows."""

from collections.abc import Generator
from typing import Any

type Recursive[T] = Generator[Any, Any, T]
"""A function that writes `result = yield inner(...)` where it would call `inner`."""


def run_recursive[T](outermost: Recursive[T]) -> T:
    stack = [outermost]
    result: Any = None
    try:
        while stack:
            try:
                stack.append(stack[-1].send(result))
                result = None
            except StopIteration as finished:
                stack.pop()
                result = finished.value
    finally:
        # After an error, their `with` blocks must end now, and in order.
        for unfinished in reversed(stack):
            unfinished.close()
    return result
