"""Functions as pass options. A pipeline string is text, so it carries a function's name."""

from collections.abc import Callable
from typing import Any
from weakref import WeakValueDictionary

from baton.errors import OptionError

type Callback = Callable[..., Any]

CALLBACKS: dict[str, Callback] = {}
_UNNAMED = WeakValueDictionary[str, Callback]()


def register_callback[F: Callback](name: str) -> Callable[[F], F]:
    """Register a function, so that an option can name it: `relay-cse{fskip=NAME}`."""

    def register(function: F) -> F:
        CALLBACKS[name] = function
        return function

    return register


def callback_name(function: Callback) -> str:
    """A name that stands for `function` as long as the caller keeps the function alive."""
    _UNNAMED[name := f"callback-{id(function)}"] = function
    return name


def find_callback(name: str | None) -> Callback:
    """The function of this name. Without a name, one that always answers None."""
    if not name:
        return lambda *_: None
    if (function := CALLBACKS.get(name, _UNNAMED.get(name))) is None:
        raise OptionError(f"no callback is registered as {name!r}; see register_callback")
    return function
