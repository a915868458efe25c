"""Reads boxed extents as Python's integers."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

from baton.errors import OptionError


def get_const_int(expr: Any) -> int:
    if not isinstance(value := getattr(expr, "value", expr), Integral):
        raise OptionError(f"expected a constant integer, but found {expr!r}")
    return int(value)


def get_const_tuple(in_tuple: Iterable[Any]) -> tuple[Any, ...]:
    """An extent that is no constant, such as `Any()`, stays as it is."""
    return tuple(
        get_const_int(each) if isinstance(getattr(each, "value", each), Integral) else each
        for each in in_tuple
    )
