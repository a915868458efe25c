"""What a name in a graph can stand for. Only its tensors exist in the IR."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from baton.frontend.onnx.packed import PackedSequence
from baton.ir.composing.tensor import Tensor

type Items = list[Tensor] | PackedSequence
"""An ONNX sequence: a list while its length and order are known, and packed otherwise."""
type Value = Tensor | Items | Either | None
"""None is an optional value that is absent."""


@dataclass(frozen=True)
class Either:
    """The results of two branches that no one type covers, such as tensors of two ranks.

    The one that was not computed holds arbitrary data. A node that reads it becomes a branch.
    """

    choice: object
    """A token that is shared by all the values that one branch gives."""
    condition: Tensor
    if_true: Value
    if_false: Value


def decide(value: Value, choice: object, is_true: bool) -> Value:
    """The value in a run that takes this side of the choice."""
    if not isinstance(value, Either):
        return value
    first, second = (decide(x, choice, is_true) for x in (value.if_true, value.if_false))
    if value.choice is choice:
        return first if is_true else second
    return replace(value, if_true=first, if_false=second)


def tensors_of(value: Value) -> list[Tensor]:
    match value:
        case Tensor():
            return [value]
        case list():
            return [tensor for item in value for tensor in tensors_of(item)]
        case PackedSequence():
            return value.tensors
        case Either():
            return [value.condition, *tensors_of(value.if_true), *tensors_of(value.if_false)]
    return []


def with_tensors(value: Value, tensors: Iterator[Tensor]) -> Value:
    """A value of the same form, made of the next ones of `tensors`."""
    match value:
        case Tensor():
            return next(tensors)
        case list():
            return [with_tensors(item, tensors) for item in value]  # type: ignore[misc]
        case PackedSequence():
            return PackedSequence(value.item, *(next(tensors) for _ in value.tensors))
        case Either():
            condition = next(tensors)
            sides = (with_tensors(x, tensors) for x in (value.if_true, value.if_false))
            return Either(value.choice, condition, *sides)
    return None


def alternatives(value: Value) -> list[Value]:
    if isinstance(value, Either):
        return [*alternatives(value.if_true), *alternatives(value.if_false)]
    return [value]
