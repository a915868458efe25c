"""Reads types."""

from collections.abc import Iterator
from contextlib import contextmanager

from lark import Token, Tree

from baton.expr.text.source import Source
from baton.expr.text.values import ValueReader, supported_dtype
from baton.expr.types import (
    FuncType,
    IncompleteType,
    RefType,
    TensorType,
    TupleType,
    Type,
    TypeKind,
    TypeVar,
)
from baton.expr.values import Any
from baton.support.limits import MOST_NESTING


class TypeReader:
    def __init__(self, source: Source, values: ValueReader) -> None:
        self._source = source
        self._values = values
        self._variables: dict[str, TypeVar] = {}

    @contextmanager
    def binding(self, params: Tree | None) -> Iterator[list[TypeVar]]:
        """In this block, the names in `params` stand for new type variables."""
        own: dict[str, TypeVar] = {}
        for name, kind in (each.children for each in (params.children if params else ())):
            if name in own:
                raise self._source.error(name, f"there are two type parameters named {name}")
            if kind and kind not in TypeKind.__members__:
                raise self._source.error(kind, f"there is no kind {kind}")
            own[str(name)] = TypeVar(str(name), TypeKind[kind or "Type"])
        outer, self._variables = self._variables, self._variables | own
        try:
            yield list(own.values())
        finally:
            self._variables = outer

    def read(self, tree: Tree, depth: int = 0) -> Type:
        if depth > MOST_NESTING:
            raise self._source.error(tree, f"types nest past the limit of {MOST_NESTING}")
        match tree.data, tree.children:
            case "named_type", ["_"]:
                return IncompleteType()
            case "named_type", [name]:
                return self._variables.get(name) or self._tensor([], name)
            case "tensor_type", [*extents, dtype]:
                return self._tensor(extents, dtype)
            case "tuple_type", fields:
                return TupleType(self.read(each, depth + 1) for each in fields)
            case "ref_type", [value]:
                return RefType(self.read(value, depth + 1))
            case "function_type", [params, *parts]:
                with self.binding(params) as variables:
                    *arguments, result = (self.read(each, depth + 1) for each in parts)
                return FuncType(arguments, result, variables)
        return self._values.meta(tree, Type)

    def _tensor(self, extents: list[Token], name: Token) -> TensorType:
        if (dtype := supported_dtype(name)) is None:
            raise self._source.error(name, f"there is no type {name}")
        return TensorType([Any() if x == "?" else self._values.integer(x) for x in extents], dtype)
