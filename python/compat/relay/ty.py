"""Relay's types."""
# ruff: noqa: F401

from baton.expr.types import (
    FuncType,
    GlobalTypeVar,
    IncompleteType,
    RefType,
    TensorType,
    TupleType,
    Type,
    TypeCall,
    TypeConstraint,
    TypeKind,
    TypeRelation,
    TypeVar,
    scalar_type,
)
from baton.expr.types import walk_type as _walk_type
from baton.expr.values import Any

Kind = TypeKind


def is_dynamic(tensor_type: Type) -> bool:
    """Whether any extent in the type is unknown."""
    tensors = (part for part in _walk_type(tensor_type) if isinstance(part, TensorType))
    return not all(each.spec.is_static for each in tensors)


def ShapeVar(name: str) -> TypeVar:
    """A type variable of the kind ShapeVar."""
    return TypeVar(name, TypeKind.ShapeVar)
