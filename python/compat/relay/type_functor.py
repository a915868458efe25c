"""Visitors of types, for users to subclass."""

from typing import Any

from baton.expr.data_types import TypeData
from baton.expr.types import (
    FuncType,
    GlobalTypeVar,
    IncompleteType,
    RefType,
    TensorType,
    TupleType,
    Type,
    TypeCall,
    TypeRelation,
    TypeVar,
)

_HOOKS = {
    FuncType: "visit_func_type",
    GlobalTypeVar: "visit_global_type_var",
    IncompleteType: "visit_incomplete_type",
    RefType: "visit_ref_type",
    TensorType: "visit_tensor_type",
    TupleType: "visit_tuple_type",
    TypeCall: "visit_type_call",
    TypeData: "visit_type_data",
    TypeRelation: "visit_type_relation",
    TypeVar: "visit_type_var",
}


class TypeFunctor:
    """`visit` calls the hook for the type's class."""

    def visit(self, typ: Type) -> Any:
        if type(typ) not in _HOOKS:
            raise TypeError(f"expected a Relay type, but found {type(typ).__name__}")
        return getattr(self, _HOOKS[type(typ)])(typ)

    def _visit_default(self, typ: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} has no {_HOOKS[type(typ)]}")

    def visit_type_var(self, typ: Any) -> Any:
        return self._visit_default(typ)

    def visit_incomplete_type(self, typ: Any) -> Any:
        return self._visit_default(typ)

    def visit_tensor_type(self, typ: Any) -> Any:
        return self._visit_default(typ)

    def visit_func_type(self, typ: Any) -> Any:
        return self._visit_default(typ)

    def visit_tuple_type(self, typ: Any) -> Any:
        return self._visit_default(typ)

    def visit_type_relation(self, typ: Any) -> Any:
        return self._visit_default(typ)

    def visit_ref_type(self, typ: Any) -> Any:
        return self._visit_default(typ)

    def visit_global_type_var(self, typ: Any) -> Any:
        return self._visit_default(typ)

    def visit_type_call(self, typ: Any) -> Any:
        return self._visit_default(typ)

    def visit_type_data(self, typ: Any) -> Any:
        return self._visit_default(typ)


class TypeVisitor(TypeFunctor):
    """By default, a hook visits the type's parts."""

    def _visit_default(self, typ: Any) -> Any:
        parts = typ.parts
        if isinstance(typ, FuncType):
            parts = (*typ.type_params, *typ.type_constraints, *parts)
        elif isinstance(typ, TypeData):
            parts = (typ.header, *typ.type_vars)
        for part in parts:
            self.visit(part)


class TypeMutator(TypeFunctor):
    """By default, a hook gives the type with its parts visited."""

    def _visit_default(self, typ: Any) -> Any:
        if isinstance(typ, FuncType):
            params = [self.visit(each) for each in typ.type_params]
            constraints = [self.visit(each) for each in typ.type_constraints]
            *arguments, result = map(self.visit, typ.parts)
            return FuncType(arguments, result, params, constraints)
        if isinstance(typ, TypeData):
            return TypeData(
                self.visit(typ.header), map(self.visit, typ.type_vars), typ.constructors
            )
        return typ.with_parts([self.visit(each) for each in typ.parts])
