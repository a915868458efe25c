"""The scalar expressions that a `compute`'s lambda builds."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from baton.errors import ModelError
from baton.ir.dialect.types import is_float

INDEX, BOOL = np.dtype(np.int32), np.dtype(bool)
RELATIONS = ("<", "<=", ">", ">=", "==", "!=")

type Value = Expr | float


def _operator(kind: str, *, reflected: bool = False) -> Callable[[Expr, Any], Any]:
    return lambda a, b: _binary(kind, b, a) if reflected else _binary(kind, a, b)


class Expr:
    """`detail` is what the kind needs beside its operands, such as the tensor of a load."""

    def __init__(
        self, kind: str, dtype: DTypeLike, operands: Sequence[Expr] = (), detail: Any = None
    ) -> None:
        self.kind, self.operands, self.detail = kind, tuple(operands), detail
        self.dtype = np.dtype(dtype).name

    __add__, __radd__ = _operator("+"), _operator("+", reflected=True)
    __sub__, __rsub__ = _operator("-"), _operator("-", reflected=True)
    __mul__, __rmul__ = _operator("*"), _operator("*", reflected=True)
    __truediv__, __rtruediv__ = _operator("/"), _operator("/", reflected=True)
    __floordiv__, __mod__ = _operator("//"), _operator("%")
    __and__, __or__ = _operator("&"), _operator("|")
    __lt__, __le__, __gt__, __ge__, __eq__, __ne__ = map(_operator, RELATIONS)
    __hash__ = object.__hash__

    def __neg__(self) -> Expr:
        return self * -1

    def __bool__(self) -> bool:
        if self.kind == "==":
            # This lets a list of axes be searched.
            return self.operands[0] is self.operands[1]
        raise ModelError("an expression has no truth value; use if_then_else, all or any")

    def astype(self, dtype: DTypeLike) -> Expr:
        return self if np.dtype(dtype) == self.dtype else Expr("cast", dtype, [self])

    def walk(self) -> Iterator[Expr]:
        """Each part once, from left to right."""
        seen, pending = set(), [self]
        while pending:
            if id(part := pending.pop()) not in seen:
                seen.add(id(part))
                yield part
                pending += reversed(part.operands)


class IterVar(Expr):
    """A loop, from `start` on."""

    def __init__(self, start: int, extent: int, name: str, *, reduces: bool = False) -> None:
        super().__init__("axis", INDEX)
        self.start, self.extent, self.name, self.reduces = start, extent, name, reduces

    def __repr__(self) -> str:
        return f"IterVar({self.name}, {self.extent})"


def const(value: float, dtype: DTypeLike | None = None) -> Expr:
    usual = BOOL if isinstance(value, bool) else INDEX if isinstance(value, int) else np.float32
    return Expr("constant", dtype or usual, detail=value)


def as_expr(value: Any) -> Expr:
    if isinstance(value, Expr):
        return value
    if isinstance(value, np.generic):
        return const(value.item(), value.dtype)
    if isinstance(value, float | bool):
        return const(value)
    if hasattr(value, "__index__"):
        return const(operator.index(value))
    raise ModelError(f"expected an expression or a number, but found {type(value).__name__}")


def _unified(left: Any, right: Any) -> tuple[Expr, Expr]:
    """A float wins over an integer, then an expression over a Python number, then the wider."""

    def rank(given: Any) -> tuple[bool, bool, int]:
        dtype = np.dtype(as_expr(given).dtype)
        return is_float(dtype), isinstance(given, Expr), dtype.itemsize

    dtype = as_expr(sorted((left, right), key=rank)[-1]).dtype
    a, b = (
        const(each.detail, dtype) if each.kind == "constant" else each.astype(dtype)
        for each in map(as_expr, (left, right))
    )
    return a, b


def _binary(kind: str, left: Any, right: Any) -> Expr:
    if kind in ("==", "!=") and not isinstance(right, Expr | int | float | np.generic):
        return NotImplemented
    a, b = _unified(left, right)
    return Expr(kind, BOOL if kind in RELATIONS else a.dtype, [a, b])


def reduce_axis(dom: Sequence[int], name: str = "rv") -> IterVar:
    """A loop over `range(*dom)`, for `sum`, `max` or `min`."""
    start, stop = map(operator.index, dom)
    if stop <= start:
        raise ModelError(f"the axis {name!r} must not be empty, but is from {start} to {stop}")
    return IterVar(start, stop - start, name, reduces=True)


def _reduction(kind: str, expr: Value, axis: IterVar | Sequence[IterVar]) -> Expr:
    axes = [axis] if isinstance(axis, Expr) else list(axis)
    if not axes or [each for each in axes if not (isinstance(each, IterVar) and each.reduces)]:
        raise ModelError(f"the axis of a {kind} is a reduce_axis, or a list of them")
    return Expr("reduce", as_expr(expr).dtype, [as_expr(expr)], (kind, axes))


def sum(expr: Value, axis: IterVar | Sequence[IterVar]) -> Expr:
    return _reduction("sum", expr, axis)


def _extreme(kind: str, expr: Value, other: Any, axis: Any) -> Expr:
    if isinstance(other, Sequence) or (isinstance(other, IterVar) and other.reduces):
        axis = other
    return _binary(kind, expr, other) if axis is None else _reduction(kind, expr, axis)


def max(expr: Value, other: Any = None, *, axis: Any = None) -> Expr:
    """The larger of two values, or the largest along a `reduce_axis`."""
    return _extreme("max", expr, other, axis)


def min(expr: Value, other: Any = None, *, axis: Any = None) -> Expr:
    """The smaller of two values, or the smallest along a `reduce_axis`."""
    return _extreme("min", expr, other, axis)


def if_then_else(cond: Value, then: Value, otherwise: Value) -> Expr:
    """Only the chosen value is worked out, so the other may read out of range."""
    a, b = _unified(then, otherwise)
    return Expr("if", a.dtype, [as_expr(cond).astype(BOOL), a, b])


def all(*conditions: Value) -> Expr:
    return functools.reduce(operator.and_, map(as_expr, conditions), const(True))


def any(*conditions: Value) -> Expr:
    return functools.reduce(operator.or_, map(as_expr, conditions), const(False))


def _function(name: str) -> Callable[[Value], Expr]:
    def apply(x: Value) -> Expr:
        operand = as_expr(x)
        if name != "abs" and not is_float(np.dtype(operand.dtype)):
            raise ModelError(f"{name} takes a float, not {operand.dtype}")
        return Expr("call", operand.dtype, [operand], name)

    return apply


abs, exp, log, sqrt = map(_function, ("abs", "exp", "log", "sqrt"))
