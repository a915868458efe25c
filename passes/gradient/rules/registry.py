"""The table of rules, and what they are written with.

A rule is `f(z, g, *operands)`. `z` is the typed call, and stands for its result; `g` is that
result's gradient. The rule gives what `g` contributes to each operand, with None for nothing. It
may leave out the Nones at the end, and the list if only one contribution is left.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from baton.errors import UnsupportedError
from baton.expr.nodes import Call, Constant, Expr, Op, Tuple, const
from baton.expr.operators import call_operator
from baton.ir.dialect.builder import OpPath

GRADIENT = "FPrimalGradient"
"""The attribute of an operator that holds its rule, as `f(call, g)`."""

type Rule = Callable[..., Expr | Sequence[Expr | None] | None]


def gradient[F: Rule](*names: str) -> Callable[[F], F]:
    def register(rule: F) -> F:
        def apply(call: Call, g: Expr) -> list[Expr | None]:
            found = rule(call, g, *call.args)
            given = [found] if isinstance(found, Expr) else list(found or ())
            return given + [None] * (len(call.args) - len(given))

        for name in names:
            Op.get(name).set_default_attr(GRADIENT, apply)
        return rule

    return register


def _call(op_name: str, /, *operands: Any, **attrs: Any) -> Expr:
    """A list among the operands becomes a tuple."""
    args = [Tuple(each) if isinstance(each, list) else each for each in operands]
    return call_operator(op_name, args, attrs)


op = OpPath(_call)


def dtype(tensor: Expr) -> str:
    return tensor.checked_type.dtype


def rank(tensor: Expr) -> int:
    return len(tensor.checked_type.shape)


def shape(tensor: Expr) -> tuple[int, ...]:
    if not tensor.checked_type.spec.is_static:
        raise UnsupportedError(f"it needs a static shape, but has {tensor.checked_type}")
    return tensor.checked_type.spec.shape


def number(value: Any, like: Expr) -> Constant:
    return const(value, dtype(like))


def positions(values: Any) -> Constant:
    return const(np.asarray(values), "int32" if np.max(values, initial=0) < 2**31 else "int64")


def reshape(tensor: Expr, extents: Sequence[int]) -> Expr:
    return op.reshape(tensor, newshape=list(extents), allowzero=True)


def transpose(tensor: Expr, axes: Sequence[int]) -> Expr:
    return tensor if list(axes) == sorted(axes) else op.transpose(tensor, axes=list(axes))


def relayout(tensor: Expr, source: str, destination: str) -> Expr:
    if source == destination:
        return tensor
    return op.layout_transform(tensor, src_layout=source, dst_layout=destination)


def converted(tensor: Expr, source: Expr, destination: Expr) -> Expr:
    """`tensor`, which has the dtype of `source`, with that of `destination`."""
    return tensor if dtype(source) == dtype(destination) else tensor.astype(dtype(destination))


def along(vector: Expr, axis: int, data: Expr) -> Expr:
    """`vector`, lined up with an axis of `data`."""
    after = rank(data) - 1 - axis % rank(data)
    return op.expand_dims(vector, axis=1, num_newaxis=after) if after else vector


def sum_to_axis(tensor: Expr, axis: int) -> Expr:
    return op.sum(tensor, axis=axis, exclude=True)
