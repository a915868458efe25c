"""Recursion on a stack of our own, for programs that nest deeper than Python allows."""

from collections.abc import Callable, Generator, Iterable, Iterator
from typing import Any

type Recursive[T] = Generator[Any, Any, T]
"""A function that writes `result = yield inner(...)` where it would call `inner`."""


def depth_first[T](roots: Iterable[T], children: Callable[[T], Iterable[T]]) -> list[T]:
    """Each distinct node that the roots reach, after its children."""
    order: list[T] = []
    seen = set()
    stack: list[tuple[Any, Iterator[T]]] = [(None, iter(roots))]
    while stack:
        for child in stack[-1][1]:
            if child not in seen:
                seen.add(child)
                stack.append((child, iter(children(child))))
                break
        else:
            order.append(stack.pop()[0])
    return order[:-1]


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
