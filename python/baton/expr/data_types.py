"""Definitions of algebraic data types."""

from __future__ import annotations

import zlib
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence

from baton.errors import ModelError
from baton.expr.nodes import Constructor, typed
from baton.expr.types import FuncType, GlobalTypeVar, Type, TypeVar, walk_type
from baton.expr.values import Array, Span
from baton.support.recursion import depth_first

type Definitions = dict[str, TypeData]
"""A module's data types, by name."""


class TypeData(Type):
    """The definition of the data type that `header` names."""

    def __init__(
        self,
        header: GlobalTypeVar,
        type_vars: Iterable[TypeVar],
        constructors: Iterable[Constructor],
        span: Span | None = None,
    ) -> None:
        self.header = header
        self.type_vars = Array(type_vars)
        self.constructors = Array(constructors)
        self.span = span
        given = (
            (GlobalTypeVar, [header]),
            (TypeVar, self.type_vars),
            (Constructor, self.constructors),
        )
        for kind, values in given:
            if wrong := [each for each in values if not isinstance(each, kind)]:
                raise TypeError(f"expected a relay.{kind.__name__}, but found {wrong[0]!r}")

    @property
    def parts(self) -> Sequence[Type]:
        """The types of all the constructors' fields."""
        return [field for constructor in self.constructors for field in constructor.inputs]

    def with_parts(self, parts: Sequence[Type]) -> TypeData:
        fields = iter(parts)
        constructors = (
            Constructor(each.name_hint, [next(fields) for _ in each.inputs], each.belong_to)
            for each in self.constructors
        )
        return TypeData(self.header, self.type_vars, constructors)

    def key(self, numbers: Mapping[int, int]) -> Hashable:
        own = {id(each): len(numbers) + i for i, each in enumerate(self.type_vars)}
        forms = tuple((each.name_hint, len(each.inputs)) for each in self.constructors)
        kinds = tuple(each.kind for each in self.type_vars)
        return self.header.key({}), kinds, forms, super().key({**numbers, **own})

    def constructor(self, name: str) -> Constructor:
        return next(each for each in self.constructors if each.name_hint == name)

    def register(self) -> None:
        """Give the constructors their tags and types, as happens when a module takes this type.

        They and the header then lead here, so that a lone expression needs no module.
        """
        names = [each.name_hint for each in self.constructors]
        if "" in names or len(set(names)) != len(names):
            raise ModelError(f"the constructors of {self.header} need distinct names, not {names}")
        if wrong := [each for each in (self.header.name_hint, *names) if "\0" in each]:
            raise ModelError(f"the name {wrong[0]!r} has a null character")
        # Never 0, which is the tag of a tuple.
        prefix = zlib.crc32(self.header.name_hint.encode()) % 255 + 1
        self.header.definition = self
        for index, each in enumerate(self.constructors):
            each._set(tag=prefix << 24 | index, definition=self)
            typed(each, FuncType(each.inputs, self.header(*self.type_vars), self.type_vars))

    def __repr__(self) -> str:
        params = f"[{', '.join(map(repr, self.type_vars))}]" if self.type_vars else ""
        forms = (
            each.name_hint + (f"({', '.join(map(repr, each.inputs))})" if each.inputs else "")
            for each in self.constructors
        )
        return f"type {self.header}{params} {{ {', '.join(forms)} }}"


def definition_of(constructor: Constructor) -> TypeData:
    if constructor.definition is None:
        name, header = constructor.name_hint, constructor.belong_to
        raise ModelError(f"the constructor {name} is in no module; define {header} with it first")
    return constructor.definition


def reached_definitions(types: Iterable[Type], known: Mapping[str, TypeData]) -> Definitions:
    """The definitions that `types` mention, directly or through others.

    A type that is not among the `known` has the definition that it was last given.
    """

    def mentioned(type_: Type) -> Iterator[GlobalTypeVar]:
        return (part for part in walk_type(type_) if isinstance(part, GlobalTypeVar))

    def find(header: GlobalTypeVar) -> TypeData | None:
        return known.get(header.name_hint, header.definition)

    roots = (header for each in types for header in mentioned(each))
    headers = depth_first(roots, lambda x: mentioned(found) if (found := find(x)) else ())
    return {each.name_hint: found for each in headers if (found := find(each))}
