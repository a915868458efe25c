"""Operators that work element by element."""

from collections.abc import Callable

from baton.ir.composing import arrays
from baton.ir.composing.tensor import Tensor, apply
from baton.relax.expr import Call
from baton.relax.operators import DType, Prim, operator

_UNARY = """
    abs acos acosh asin asinh atan atanh bitwise_not ceil cos cosh erf exp floor isfinite isinf
    isnan log logical_not negative round rsqrt sigmoid sign sin sinh sqrt tan tanh trunc
"""
_BINARY = """
    add subtract multiply divide floor_divide mod floor_mod power maximum minimum
    equal not_equal less less_equal greater greater_equal logical_and logical_or logical_xor
    bitwise_and bitwise_or bitwise_xor left_shift right_shift
"""
_ROUNDING = ("ceil", "floor", "round", "trunc")


def _unary(name: str) -> Callable[..., Call]:
    @operator(name)
    def rule(x: Tensor) -> Tensor:
        return x if name in _ROUNDING and x.dtype.kind in "iu" else apply(name, x)

    return rule


def _binary(name: str) -> Callable[..., Call]:
    @operator(name)
    def rule(x1: Tensor, x2: Tensor) -> Tensor:
        return apply(name, x1, x2)

    return rule


AS_IN_RELAY = {
    **{name: _unary(name) for name in _UNARY.split()},
    **{name: _binary(name) for name in _BINARY.split()},
}
"""The builders of the operators that have the name and the meaning of one of the dialect's."""


@operator("square")
def square(x: Tensor) -> Tensor:
    return x * x


@operator("astype")
def astype(x: Tensor, dtype: DType) -> Tensor:
    return arrays.cast(x, dtype or x.dtype)


@operator("clip")
def clip(x: Tensor, min: Prim, max: Prim) -> Tensor:
    if isinstance(min, Tensor) or isinstance(max, Tensor):
        return arrays.clip(x, arrays.as_tensor(min, x.dtype), arrays.as_tensor(max, x.dtype))
    return apply("clip", x, a_min=min, a_max=max)


@operator("where")
def where(condition: Tensor, x1: Tensor, x2: Tensor) -> Tensor:
    return arrays.where(condition, x1, x2)
