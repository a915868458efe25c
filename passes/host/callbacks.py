"""Functions as pass options. A pipeline string is text, so it carries a function's name."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from baton.errors import OptionError

type Callback = Callable[..., Any]

CALLBACKS: dict[str, Callback] = {}
_numbers = itertools.count()


def register_callback[F: Callback](name: str) -> Callable[[F], F]:
    """Register a function, so that an option can name it: `relay-cse{fskip=NAME}`."""

    def register(function: F) -> F:
        CALLBACKS[name] = function
        return function

    return register


@contextmanager
def temporary_callback(function: Callback) -> Iterator[str]:
    """A new name, which stands for `function` until the block ends."""
    name = f"callback-{next(_numbers)}"
    CALLBACKS[name] = function
    try:
        yield name
    finally:
        del CALLBACKS[name]


def find_callback(name: str | None) -> Callback:
    """The function of this name. Without a name, one that always answers None."""
    if name is None:
        return lambda *_: None
    if name not in CALLBACKS:
        raise OptionError(f"no callback is registered as {name!r}; see register_callback")
    return CALLBACKS[name]
