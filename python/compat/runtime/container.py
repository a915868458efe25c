"""Tuples and values of data types, as the executors take and give them."""

from collections.abc import Iterable
from typing import Any

from baton.nd import ShapeTuple

__all__ = ["ADT", "ShapeTuple", "tuple_object"]


class ADT(list[Any]):
    """A constructor's `tag`, with the list of its fields. A tuple has the tag 0."""

    def __init__(self, tag: int, fields: Iterable[Any]) -> None:
        super().__init__(fields)
        self.tag = int(tag)

    def __repr__(self) -> str:
        return f"ADT({self.tag}, {super().__repr__()})"


def tuple_object(fields: Iterable[Any] | None = None) -> ADT:
    return ADT(0, () if fields is None else fields)
