"""Tensors, and the ops that give them."""

from __future__ import annotations

import inspect
import math
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from baton.errors import ModelError
from baton.support.recursion import depth_first
from baton.te.expressions import Expr, IterVar, as_expr


class Operation:
    input_tensors: Sequence[Tensor] = ()

    def __init__(self, name: str, tag: str = "", attrs: Mapping[str, Any] | None = None) -> None:
        self.name, self.tag, self.attrs = name, tag, dict(attrs or {})


class PlaceholderOp(Operation):
    """An input."""


class ComputeOp(Operation):
    """`axis` and then `reduce_axis` are the loops of its `linalg.generic`."""

    def __init__(self, name: str, tag: str, attrs: Any, axis: list[IterVar], body: Expr) -> None:
        super().__init__(name, tag, attrs)
        self.axis, self.body = axis, body
        self.reduce_axis: list[IterVar] = body.detail[1] if body.kind == "reduce" else []
        first, *parts = body.walk()
        loads = (part.detail for part in (first, *parts) if part.kind == "load")
        self.input_tensors = list(dict.fromkeys(loads))
        if any(part.kind == "reduce" for part in parts):
            raise ModelError(f"in {name!r}, a reduction must be the whole of the lambda's result")
        own = set(map(id, self.loops))
        for part in (first, *parts):
            if isinstance(part, IterVar) and id(part) not in own:
                raise ModelError(f"{name!r} uses the axis {part.name!r}, but has no loop over it")

    @property
    def loops(self) -> list[IterVar]:
        return [*self.axis, *self.reduce_axis]

    @property
    def flop(self) -> int:
        """Arithmetic on elements, and not on indices."""
        count, pending = 0, [self.body]
        while pending:
            if (part := pending.pop()).kind != "load":
                count += part.kind in ("+", "-", "*", "/", "max", "min", "call", "reduce")
                pending += part.operands
        return count * math.prod(loop.extent for loop in self.loops)


class Tensor:
    def __init__(self, op: Operation, shape: tuple[int, ...], dtype: DTypeLike) -> None:
        self.op: Any = op
        self.shape, self.dtype = shape, np.dtype(dtype).name

    @property
    def name(self) -> str:
        return self.op.name

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __getitem__(self, index: Any) -> Expr:
        return self(*index) if isinstance(index, tuple) else self(index)

    def __call__(self, *index: Any) -> Expr:
        if len(index) != self.ndim:
            raise ModelError(f"{self.name!r} takes {self.ndim} indices, not {len(index)}")
        operands = [as_expr(along) for along in index]
        if wrong := [each.dtype for each in operands if np.dtype(each.dtype).kind not in "iu"]:
            raise ModelError(f"an index of {self.name!r} must be an integer, not {wrong[0]}")
        return Expr("load", self.dtype, operands, self)

    def __repr__(self) -> str:
        return f"Tensor(shape={list(self.shape)}, op.name={self.name})"


def _extents(shape: Any) -> tuple[int, ...]:
    try:
        extents = tuple(map(operator.index, shape if isinstance(shape, Iterable) else [shape]))
    except TypeError:
        raise ModelError(f"a shape must be of integers, not {shape!r}") from None
    if min(extents, default=0) < 0:
        raise ModelError(f"a shape must not have a negative extent, as {extents} does")
    return extents


def placeholder(shape: Any, dtype: DTypeLike | None = None, name: str = "placeholder") -> Tensor:
    return Tensor(PlaceholderOp(name), _extents(shape), "float32" if dtype is None else dtype)


def compute(
    shape: Any,
    fcompute: Callable[..., Any],
    name: str = "compute",
    tag: str = "",
    attrs: Mapping[str, Any] | None = None,
) -> Tensor:
    """The tensor whose element at `i, j, ...` is `fcompute(i, j, ...)`."""
    extents, signature = _extents(shape), inspect.signature(fcompute)
    try:
        signature.bind(*extents)
    except TypeError:
        raise ModelError(f"the function of {name!r} must take {len(extents)} indices") from None
    names = [*signature.parameters, *(f"i{n}" for n in range(len(extents)))]
    axis = [IterVar(0, extent, each) for extent, each in zip(extents, names, strict=False)]
    body = as_expr(fcompute(*axis))
    return Tensor(ComputeOp(name, tag, attrs, axis, body), extents, body.dtype)


def producers_first(outputs: Iterable[Tensor]) -> list[Tensor]:
    """All that the outputs depend on, and themselves, depth first."""
    return depth_first(outputs, lambda tensor: tensor.op.input_tensors)
