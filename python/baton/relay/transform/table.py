"""What the constructors of built-in passes share."""

from collections.abc import Callable
from typing import Any

from baton.passes import format_pass
from baton.transform import Pass, PassInfo
from baton.transform.passes import BUILT_IN, DialectPass

TYPES = ("InferType",)


def built_in[F: Callable[..., Pass]](constructor: F) -> F:
    """Let other passes require this one, by its constructor's name."""
    BUILT_IN[constructor.__name__] = constructor
    return constructor


def dialect_pass(name: str, level: int, registered: str, /, **options: Any) -> Pass:
    """A function pass that requires types, and runs the pass `registered` with `options`."""
    return DialectPass(PassInfo(level, name, TYPES), lambda _: format_pass(registered, **options))
