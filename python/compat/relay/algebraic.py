"""The names of Relay's algebraic data types. Baton has none, and using one says so."""
# ruff: noqa: F822

from typing import Any

from baton.errors import UnsupportedError
from baton.expr.module import NO_ALGEBRAIC_TYPES

__all__ = [
    "Clause",
    "Constructor",
    "GlobalTypeVar",
    "Match",
    "PatternConstructor",
    "PatternTuple",
    "PatternVar",
    "PatternWildcard",
    "TypeCall",
    "TypeData",
]


class _Unsupported:
    """These are classes, so that a visitor's `isinstance` tests still work."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        raise UnsupportedError(f"relay.{type(self).__name__}: {NO_ALGEBRAIC_TYPES}")


globals().update({name: type(name, (_Unsupported,), {}) for name in __all__})
