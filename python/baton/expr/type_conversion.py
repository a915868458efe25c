"""Converts types to and from the dialect."""

from collections.abc import Iterable, Mapping

from mlir import ir

from baton.errors import UnsupportedError
from baton.expr.types import (
    FuncType,
    GlobalTypeVar,
    RefType,
    TensorType,
    TupleType,
    Type,
    TypeCall,
    TypeVar,
    walk_type,
)
from baton.ir.dialect import TensorSpec
from baton.ir.dialect.types import TYPE_PREFIX, from_type, make_type, take_apart, to_type

TYPE_PARAMS = "type_params"
"""The attribute that lists the type variables of a generic function."""


class TypeConverter:
    """The dialect tells type variables apart by name, so one module needs one converter."""

    def __init__(self) -> None:
        self.headers: dict[str, GlobalTypeVar] = {}
        self._names: dict[Type, str] = {}
        self._variables: dict[str, TypeVar] = {}

    def write(self, type_: Type, bound: Mapping[Type, str] = {}) -> ir.Type:
        if isinstance(type_, TensorType):
            return to_type(type_.spec)
        if isinstance(type_, TypeVar):
            return make_type("var", ir.StringAttr.get(bound.get(type_) or self._name(type_)))
        if isinstance(type_, FuncType) and type_.type_params:
            # Types that differ only in the names that they bind must come out equal.
            inner = [x for part in type_.parts for x in walk_type(part) if isinstance(x, FuncType)]
            taken = sum(len(each.type_params) for each in inner)
            bound = {**bound, **{x: f"'{i}" for i, x in enumerate(type_.type_params, taken)}}
            parts = [FuncType(type_.arg_types, type_.ret_type), *type_.type_params]
            return make_type("forall", *(self.write(each, bound) for each in parts))
        if isinstance(type_, TypeCall):
            self.headers.setdefault(type_.func.name_hint, type_.func)
            name = ir.StringAttr.get(type_.func.name_hint)
            return make_type("data", name, *(self.write(each, bound) for each in type_.args))
        written = [self.write(part, bound) for part in type_.parts]
        if isinstance(type_, TupleType):
            return ir.TupleType.get_tuple(written)
        if isinstance(type_, FuncType):
            return ir.FunctionType.get(written[:-1], written[-1:])
        if isinstance(type_, RefType):
            return make_type("ref", *written)
        raise UnsupportedError(f"the relay dialect has no type for {type_}")

    def write_list(self, types: Iterable[Type]) -> ir.Attribute:
        return ir.ArrayAttr.get([ir.TypeAttr.get(self.write(each)) for each in types])

    def read(self, type_: ir.Type, bound: Mapping[str, TypeVar] = {}) -> Type:
        type_ = type_.maybe_downcast()
        if isinstance(type_, ir.TupleType):
            return TupleType(self.read(type_.get_type(i), bound) for i in range(type_.num_types))
        if isinstance(type_, ir.FunctionType):
            results = [self.read(each, bound) for each in type_.results]
            whole = results[0] if len(results) == 1 else TupleType(results)
            return FuncType([self.read(each, bound) for each in type_.inputs], whole)
        if isinstance(type_, ir.RankedTensorType) or not str(type_).startswith(TYPE_PREFIX):
            spec = from_type(type_)
            assert isinstance(spec, TensorSpec)
            return TensorType.of(spec)
        kind, (first, *rest) = take_apart(type_)
        if kind == "var":
            variable = TypeVar(first.partition("#")[0])
            return bound.get(first) or self._variables.setdefault(first, variable)
        if kind == "data":
            return self.header(first)(*(self.read(each, bound) for each in rest))
        if kind == "ref":
            return RefType(self.read(first, bound))
        own = {name: TypeVar("T") for each in rest for name in take_apart(each)[1]}
        *arguments, result = self.read(first, {**bound, **own}).parts
        return FuncType(arguments, result, own.values())

    def read_list(self, op: ir.Operation, name: str) -> list:
        return [self.read(x.value) for x in op.attributes[name]] if name in op.attributes else []

    def header(self, name: str) -> GlobalTypeVar:
        return self.headers.setdefault(name, GlobalTypeVar(name))

    def _name(self, variable: TypeVar) -> str:
        if variable not in self._names:
            name = variable.name_hint.lstrip("'").partition("#")[0] or "T"
            if name in self._variables:
                name += f"#{len(self._variables)}"
            self._names[variable], self._variables[name] = name, variable
        return self._names[variable]


def type_from_dialect(type_: ir.Type) -> Type:
    return TypeConverter().read(type_)
