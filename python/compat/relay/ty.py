"""Relay's types."""

from baton.expr.types import (
    FuncType,
    IncompleteType,
    RefType,
    TensorType,
    TupleType,
    Type,
    TypeKind,
    TypeVar,
    scalar_type,
    walk_type,
)
from baton.expr.values import Any

__all__ = [
    "Any",
    "FuncType",
    "IncompleteType",
    "RefType",
    "TensorType",
    "TupleType",
    "Type",
    "TypeKind",
    "TypeVar",
    "is_dynamic",
    "scalar_type",
]


def is_dynamic(tensor_type: Type) -> bool:
    """Whether any extent in the type is unknown."""
    tensors = (part for part in walk_type(tensor_type) if isinstance(part, TensorType))
    return not all(each.spec.is_static for each in tensors)
