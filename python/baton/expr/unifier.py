"""Solves equations between types, and runs each rule once the types that it reads are known."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeGuard

from baton.errors import ModelError
from baton.expr.data_types import definition_of
from baton.expr.nodes import Constructor
from baton.expr.types import (
    FuncType,
    IncompleteType,
    TensorType,
    TupleType,
    Type,
    TypeVar,
    map_type,
    walk_type,
)
from baton.ir.dialect import DYNAMIC, TensorSpec


def unknowns(type_: Type) -> Iterator[Type]:
    return (part for part in walk_type(type_) if isinstance(part, IncompleteType))


def replace_type_vars(type_: Type, values: dict[Type, Type]) -> Type:
    if not type_.parts:
        return values.get(type_, type_)
    if isinstance(type_, FuncType) and type_.type_params:
        # Its own variables are renamed, lest they hide or capture others.
        own = {each: TypeVar(each.name_hint, each.kind) for each in type_.type_params}
        *arguments, result = (replace_type_vars(part, values | own) for part in type_.parts)
        return FuncType(arguments, result, own.values())
    return type_.with_parts([replace_type_vars(part, values) for part in type_.parts])


def with_type_args(generic: FuncType, type_args: Sequence[Type]) -> FuncType:
    """The type that a function has when it is called with these type arguments."""
    values = dict(zip(generic.type_params, type_args, strict=True))
    *arguments, result = (replace_type_vars(part, values) for part in generic.parts)
    return FuncType(arguments, result)


def field_types(constructor: Constructor, type_args: Sequence[Type]) -> list[Type]:
    """The types of a constructor's fields, where its data type has these arguments."""
    values = dict(zip(definition_of(constructor).type_vars, type_args, strict=True))
    return [replace_type_vars(each, values) for each in constructor.inputs]


def needs_instance(given: Type, wanted: Type) -> TypeGuard[FuncType]:
    """Whether a generic function is given where a plain one is wanted."""
    is_generic = isinstance(given, FuncType) and bool(given.type_params)
    return is_generic and isinstance(wanted, FuncType) and not wanted.type_params


def type_arguments(given: Type, wanted: Type) -> list[Type]:
    """The type arguments, if any, that turn `given` into `wanted`."""
    if not needs_instance(given, wanted):
        return []
    unifier, found = Unifier(), [IncompleteType() for _ in given.type_params]
    unifier.unify(with_type_args(given, found), wanted)
    solved = map(unifier.resolve, found)
    # Any type will do for a parameter that the signature does not mention.
    return [TupleType(()) if isinstance(each, IncompleteType) else each for each in solved]


class Unifier:
    def __init__(self) -> None:
        self._solutions: dict[Type, Type] = {}
        self._waiting: dict[Type, list[Callable[[], None]]] = {}
        self._ready: list[Callable[[], None]] = []

    def resolve(self, type_: Type) -> Type:
        """`type_` with all that is known of it filled in."""
        return type_ if isinstance(type_, TensorType) else map_type(type_, self._find)

    def _find(self, type_: Type) -> Type:
        path = []
        while isinstance(type_, IncompleteType) and type_ in self._solutions:
            path.append(type_)
            type_ = self._solutions[type_]
        self._solutions.update(dict.fromkeys(path, type_))
        return type_

    def retry_after(self, unknown: Type, rule: Callable[[], None]) -> None:
        """Have `run_rules` call `rule` when more is known of `unknown`."""
        self._waiting.setdefault(unknown, []).append(rule)

    def run_rules(self) -> None:
        while self._ready:
            self._ready.pop()()

    def unify(self, a: Type, b: Type) -> Type:
        """A type that covers both. An extent may be `?` on one side only."""
        joint = self._unify(a, b)
        if joint is None:
            raise ModelError(f"the types {self.resolve(a)} and {self.resolve(b)} do not match")
        return joint

    def _unify(self, a: Type, b: Type) -> Type | None:
        a, b = self._find(a), self._find(b)
        if a is b:
            return a
        if isinstance(a, IncompleteType):
            return self._solve(a, b)
        if isinstance(b, IncompleteType):
            return self._solve(b, a)
        if isinstance(a, TensorType) and isinstance(b, TensorType):
            return a if a == b else _join_tensors(a.spec, b.spec)
        if type(a) is not type(b) or len(a.parts) != len(b.parts):
            return None
        if isinstance(a, FuncType) and isinstance(b, FuncType) and (a.type_params or b.type_params):
            if len(a.type_params) != len(b.type_params):
                return None
            b = with_type_args(b.with_parts([self.resolve(x) for x in b.parts]), a.type_params)
        if not a.parts:
            return a if a == b else None
        parts = [part for part in map(self._unify, a.parts, b.parts) if part is not None]
        return a.with_parts(parts) if len(parts) == len(a.parts) else None

    def _solve(self, unknown: Type, solution: Type) -> Type | None:
        if any(each is unknown for each in unknowns(self.resolve(solution))):
            return None
        self._solutions[unknown] = solution
        self._ready += self._waiting.pop(unknown, ())
        return solution


def _join_tensors(a: TensorSpec, b: TensorSpec) -> Type | None:
    if (a.rank, a.dtype) != (b.rank, b.dtype):
        return None
    pairs = list(zip(a.shape, b.shape, strict=True))
    if any(x != y and DYNAMIC not in (x, y) for x, y in pairs):
        return None
    return TensorType.of(TensorSpec(tuple(x if x == y else DYNAMIC for x, y in pairs), a.dtype))
