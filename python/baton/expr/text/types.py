"""Reads types, and definitions of data types."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager

from lark import Token, Tree

from baton.expr.data_types import TypeData
from baton.expr.nodes import Constructor
from baton.expr.printer import data_name
from baton.expr.text.source import Source
from baton.expr.text.values import ValueReader, supported_dtype
from baton.expr.types import (
    FuncType,
    GlobalTypeVar,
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
    """Data types and constructors go by their spelling, so `"add"` never hides the operator."""

    def __init__(self, source: Source, values: ValueReader, known: Collection[TypeData]) -> None:
        self._source = source
        self._values = values
        self._variables: dict[str, TypeVar] = {}
        self._headers = {data_name(each.header.name_hint): each.header for each in known}
        self.constructors = {data_name(x.name_hint): x for each in known for x in each.constructors}
        self._defined: set[str] = set()  # the constructors of the text itself

    def declare(self, definitions: Iterable[Tree]) -> None:
        """Make the names of data types known, so that their definitions can come in any order."""
        declared = set()
        for token, *_ in (each.children for each in definitions):
            if (name := self._name(token)) in declared:
                raise self._source.error(token, f"the type {token} is defined twice")
            declared.add(name)
            self._headers[token] = self._headers[data_name(name)] = GlobalTypeVar(name)

    def definition(self, tree: Tree) -> TypeData:
        token, params, *forms = tree.children
        header = self._headers[token]
        with self.binding(params) as type_vars:
            definition = TypeData(header, type_vars, [self._constructor(x, header) for x in forms])
        definition.register()
        return definition

    def _constructor(self, tree: Tree, header: GlobalTypeVar) -> Constructor:
        token, *fields = tree.children
        if (name := self._name(token)) in self._defined:
            raise self._source.error(token, f"the constructor {token} is defined twice")
        if token in ("_", '""'):
            raise self._source.error(token, f"a constructor cannot be named {token}")
        self._defined.add(name)
        constructor = Constructor(name, map(self.read, fields), header)
        self.constructors[token] = self.constructors[data_name(name)] = constructor
        return constructor

    def _name(self, token: Token) -> str:
        return self._values.string(token, token) if token.type == "STRING" else str(token)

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
            case "named_type", [name] if name in self._variables or name not in self._headers:
                return self._variables.get(name) or self._tensor([], name)
            case (("named_type" | "type_call"), [name, *args]):
                if name not in self._headers:
                    raise self._source.error(name, f"there is no type {name}")
                return self._headers[name](*(self.read(each, depth + 1) for each in args))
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
