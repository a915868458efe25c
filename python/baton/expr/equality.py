"""Structural equality and hashing.

Both read one canonical stream of tokens, in which a bound variable or a node that was met
before is just a number. Two things are equal when their streams are.
"""

import hashlib
import itertools
import math
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from baton.expr.foreign import Foreign
from baton.expr.match import Clause, Match, Pattern
from baton.expr.module import IRModule
from baton.expr.nodes import (
    Call,
    Constant,
    Constructor,
    Expr,
    Function,
    GlobalVar,
    Op,
    Tuple,
    TupleGetItem,
    Var,
)
from baton.expr.printer import describe
from baton.expr.traversal import written_children
from baton.expr.types import FuncType, IncompleteType, TupleType, Type, walk_type
from baton.expr.variables import binders, free_type_vars
from baton.runtime.ndarray import NDArray

_FLOAT_TOLERANCE = 1e-9


@dataclass(frozen=True)
class _Separate:
    """A function of a module. It shares no numbers with the others."""

    function: Function


@dataclass(frozen=True)
class _EndOfScope:
    """Gives back their numbers to the variables that an inner binding hid."""

    hidden: dict[Any, int]


class _Tokens:
    def __init__(self, root: Any, map_free_vars: bool) -> None:
        self.node: Expr | None = None  # the latest expression, for messages
        self._pending = [root]
        self._map_free_vars = map_free_vars
        self._counter = itertools.count()
        self._numbers: dict[object, int] = {}
        self._type_numbers: dict[int, int] = {}

    def __iter__(self) -> Iterator[Any]:
        while self._pending:
            if isinstance(item := self._pending.pop(), _EndOfScope):
                self._numbers.update(item.hidden)
                continue
            token, *parts = self._expand(item)
            self._pending += reversed(parts)
            yield token

    def _expand(self, item: Any) -> tuple[Any, ...]:
        """The token for `item`, and then its parts."""
        if isinstance(item, Expr):
            self.node = item
            return self._expand_expr(item)
        if isinstance(item, Type):
            return (self._type_token(item),)
        if isinstance(item, Pattern):
            leaves = (getattr(item, name) for name in ("var", "constructor") if hasattr(item, name))
            return (type(item).__name__, len(item.patterns)), *leaves, *item.patterns
        if isinstance(item, Clause):
            self._numbers.update({each.vid: next(self._counter) for each in item.variables})
            return "clause", item.lhs, item.rhs
        if isinstance(item, Foreign):
            return item.structure(self._number)
        if isinstance(item, _Separate):
            self._numbers.clear()
            return self._expand(item.function)
        if isinstance(item, IRModule):
            functions = {key.name_hint: _Separate(f) for key, f in item.functions.items()}
            return "module", functions, item.definitions, item.attrs
        if isinstance(item, Mapping):
            keys = sorted(item, key=lambda key: str(getattr(key, "name_hint", key)))
            return ("map", len(keys)), *(part for key in keys for part in (key, item[key]))
        if isinstance(item, list | tuple):
            return ("list", len(item)), *item
        if isinstance(item, NDArray | np.ndarray):
            data = np.ascontiguousarray(item).reshape(-1).view(np.uint8)
            return ("array", item.shape, str(item.dtype)), data.data
        return (int(item) if isinstance(item, int) else item,)

    def _number(self, variable: Hashable, binds: bool = False) -> Hashable:
        if binds or (self._map_free_vars and variable not in self._numbers):
            self._numbers[variable] = next(self._counter)
        return self._numbers.get(variable, variable)

    def _expand_expr(self, node: Expr) -> tuple[Any, ...]:
        if isinstance(node, Var):
            return ("var", self._number(node.vid)), node.type_annotation
        if isinstance(node, Op):
            return (("op", node.name),)
        if isinstance(node, GlobalVar):
            return (("global", node.name_hint),)
        if isinstance(node, Constructor):
            own = node.definition.type_vars if node.definition else ()
            return ("constructor", node.name_hint), FuncType(node.inputs, TupleType(()), own)
        if isinstance(node, Constant):
            return "constant", node.data
        if isinstance(node, TupleGetItem):
            return ("item", node.index), node.tuple_value
        if node in self._numbers:
            return (("shared", self._numbers[node]),)
        if not isinstance(node, Tuple) or node.fields:
            self._numbers[node] = next(self._counter)
        bound = [each.vid for each in binders(node)]
        if hidden := {vid: self._numbers[vid] for vid in bound if vid in self._numbers}:
            self._pending.append(_EndOfScope(hidden))
        self._numbers.update({vid: next(self._counter) for vid in bound})
        children = (node.data, *node.clauses) if isinstance(node, Match) else written_children(node)
        return (node.hook, len(children)), *self._details(node), *children

    def _details(self, node: Expr) -> tuple[Any, ...]:
        if isinstance(node, Call):
            return node.attrs or None, None if isinstance(node.op, Op) else node.type_args
        if isinstance(node, Function):
            self._number_types(node.type_params)
            return [each.kind for each in node.type_params], node.ret_type, node.attrs
        return (node.complete,) if isinstance(node, Match) else ()

    def _type_token(self, type_: Type) -> Any:
        if self._map_free_vars:
            unknown = [part for part in walk_type(type_) if isinstance(part, IncompleteType)]
            self._number_types([*free_type_vars(type_), *unknown])
        return type_.key(self._type_numbers)

    def _number_types(self, variables: Any) -> None:
        for variable in variables:
            self._type_numbers.setdefault(id(variable), len(self._type_numbers))


def _same(a: Any, b: Any) -> bool:
    if isinstance(a, float) and isinstance(b, float):
        return a == b or abs(a - b) <= _FLOAT_TOLERANCE or (math.isnan(a) and math.isnan(b))
    if isinstance(a, memoryview) and isinstance(b, memoryview):
        return np.array_equal(a, b)
    return isinstance(a, float) == isinstance(b, float) and bool(a == b)


def structural_equal(lhs: Any, rhs: Any, map_free_vars: bool = False) -> bool:
    """Whether two expressions, types or modules are alike, but for bound variables' names."""
    return all(map(_same, _Tokens(lhs, map_free_vars), _Tokens(rhs, map_free_vars)))


def assert_structural_equal(lhs: Any, rhs: Any, map_free_vars: bool = False) -> None:
    """Raise a ValueError that shows the first difference, if there is one."""
    left, right = _Tokens(lhs, map_free_vars), _Tokens(rhs, map_free_vars)
    for a, b in zip(left, right, strict=False):
        if not _same(a, b):
            what = "in their data" if isinstance(a, memoryview) else f"({a!r} against {b!r})"
            places = [describe(side.node) for side in (left, right) if side.node is not None]
            where = f", at {' and '.join(places)}" if places else ""
            raise ValueError(f"the structures differ {what}{where}\nlhs:\n{lhs}\nrhs:\n{rhs}")


def structural_hash(node: Any, map_free_vars: bool = False) -> int:
    """Equal for things that are structurally equal."""
    digest = hashlib.blake2b(digest_size=8)
    for token in _Tokens(node, map_free_vars):
        if isinstance(token, memoryview):
            digest.update(token)
        elif not isinstance(token, float):  # floats that differ may count as equal
            digest.update(repr(token).encode())
    return int.from_bytes(digest.digest(), signed=True)
