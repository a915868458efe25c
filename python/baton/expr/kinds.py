"""Kinds: what sort of thing a type is, and whether its parts are of the right sorts."""

from collections.abc import Iterable, Mapping

from baton.errors import ModelError
from baton.expr.data_types import TypeData
from baton.expr.types import (
    FuncType,
    GlobalTypeVar,
    IncompleteType,
    Type,
    TypeCall,
    TypeKind,
    TypeRelation,
    TypeVar,
)


def kind_of(type_: Type, definitions: Mapping[str, TypeData]) -> TypeKind:
    """Raises a ModelError if a part of `type_` has the wrong kind."""
    if not isinstance(type_, Type):
        raise ModelError(f"expected a type, but found {type_!r}")

    def require(parts: Iterable[Type], wanted: TypeKind = TypeKind.Type) -> None:
        for part in parts:
            if (found := kind_of(part, definitions)) != wanted:
                raise ModelError(
                    f"in {type_}, {part} must be of the kind {wanted.name}, not {found.name}"
                )

    match type_:
        case TypeVar() | GlobalTypeVar() | IncompleteType():
            return type_.kind
        case TypeCall():
            require([type_.func], TypeKind.AdtHandle)
            require(type_.args)
            _check_arity(type_, definitions)
            return TypeKind.Type
        case TypeData():
            require([type_.header], TypeKind.AdtHandle)
            require([*type_.type_vars, *type_.parts])
            if strays := [x.name_hint for x in type_.constructors if x.belong_to != type_.header]:
                raise ModelError(f"the constructor {strays[0]} does not belong to {type_.header}")
            return TypeKind.TypeData
        case FuncType():
            require(type_.type_constraints, TypeKind.Constraint)
    require(type_.parts)
    return TypeKind.Constraint if isinstance(type_, TypeRelation) else TypeKind.Type


def _check_arity(call: TypeCall, definitions: Mapping[str, TypeData]) -> None:
    if not isinstance(call.func, GlobalTypeVar) or call.func.name_hint not in definitions:
        raise ModelError(f"the module defines no data type {call.func}")
    if (wanted := len(definitions[call.func.name_hint].type_vars)) != len(call.args):
        raise ModelError(f"{call.func} takes {wanted} type argument(s), but gets {len(call.args)}")
