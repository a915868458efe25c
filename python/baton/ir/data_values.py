"""Values of algebraic data types at run time, and matching them against patterns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from baton.errors import InputError
from baton.ir.dialect.data import MatchPattern


@dataclass(frozen=True)
class DataConstructor:
    """A constructor, which is also a function value."""

    type_name: str
    name: str


@dataclass(frozen=True, eq=False, repr=False)  # A long list is too deep to compare or to show.
class DataValue:
    constructor: DataConstructor
    fields: tuple[Any, ...]


def choose_clause(patterns: Sequence[MatchPattern], value: Any) -> tuple[int, list[Any]]:
    """The position of the first pattern that fits `value`, and the values of its variables."""
    for position, pattern in enumerate(patterns):
        bound: list[Any] = []
        if _fits(pattern, value, bound):
            return position, bound
    found = value.constructor.name if isinstance(value, DataValue) else "the value"
    raise InputError(f"no clause of the match takes {found}")


def _fits(pattern: MatchPattern, value: Any, bound: list[Any]) -> bool:
    if isinstance(pattern, dict):
        parts = pattern.get(value.constructor.name)
        return parts is not None and _fits(parts, value.fields, bound)
    if isinstance(pattern, list):
        return all(_fits(part, field, bound) for part, field in zip(pattern, value, strict=True))
    if pattern is not None:
        bound.append(value)
    return True
