"""Solves equations between types, and runs each rule once the types that it reads are known."""

from collections.abc import Callable, Iterator

from baton.errors import ModelError
from baton.ir.dialect import DYNAMIC, TensorSpec
from baton.ir.expr.types import (
    FuncType,
    IncompleteType,
    TensorType,
    Type,
    map_type,
    walk_type,
)


def unknowns(type_: Type) -> Iterator[Type]:
    return (part for part in walk_type(type_) if isinstance(part, IncompleteType))


def replace_type_vars(type_: Type, values: dict[Type, Type]) -> Type:
    if not type_.parts:
        return values.get(type_, type_)
    return type_.with_parts([replace_type_vars(part, values) for part in type_.parts])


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
            renamed = dict(zip(b.type_params, a.type_params, strict=True))
            b = replace_type_vars(self.resolve(b), renamed)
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
