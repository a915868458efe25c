"""Ops that work element by element, and those whose result is piecewise constant."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from baton.expr.nodes import Call, Expr
from baton.ir.dialect.types import is_float
from baton.ir.meaning.annotation import ANNOTATIONS
from baton.passes.gradient.rules.registry import (
    Rule,
    along,
    dtype,
    gradient,
    number,
    op,
    sum_to_axis,
)

csl = op.collapse_sum_like

# The derivatives that `g` is just multiplied by. `c` makes a constant.
_SLOPES: dict[str, Callable[[Expr, Expr, Callable[[float], Expr]], Expr]] = {
    "exp": lambda z, x, c: op.exp(x),
    "expm1": lambda z, x, c: op.exp(x),
    "log1p": lambda z, x, c: c(1) / (c(1) + x),
    "log2": lambda z, x, c: c(1 / math.log(2)) / x,
    "log10": lambda z, x, c: c(1 / math.log(10)) / x,
    "sqrt": lambda z, x, c: c(0.5) / z,
    "rsqrt": lambda z, x, c: c(-0.5) * z / x,
    "erf": lambda z, x, c: c(2 / math.sqrt(math.pi)) * op.exp(-(x * x)),
    "sin": lambda z, x, c: op.cos(x),
    "cos": lambda z, x, c: -op.sin(x),
    "tan": lambda z, x, c: c(1) + z * z,
    "asin": lambda z, x, c: op.rsqrt(c(1) - x * x),
    "acos": lambda z, x, c: -op.rsqrt(c(1) - x * x),
    "atan": lambda z, x, c: c(1) / (c(1) + x * x),
    "sinh": lambda z, x, c: op.cosh(x),
    "cosh": lambda z, x, c: op.sinh(x),
    "tanh": lambda z, x, c: op.ones_like(z) - z * z,
    "asinh": lambda z, x, c: op.rsqrt(x * x + c(1)),
    "acosh": lambda z, x, c: op.rsqrt(x * x - c(1)),
    "atanh": lambda z, x, c: c(1) / (c(1) - x * x),
}

# The other rules that fit on a line.
_RULES: dict[str, Rule] = {
    "negative": lambda z, g, x: -g,
    "log": lambda z, g, x: g * op.ones_like(x) / x,
    "sigmoid": lambda z, g, x: g * z * (op.ones_like(z) - z),
    "abs": lambda z, g, x: op.where(x < number(0, x), -g, g),
    "clip": lambda z, g, x: op.where(op.equal(x, z), g, number(0, x)),
    "nn.leaky_relu": lambda z, g, x: op.where(x < number(0, x), g * number(z.attrs.alpha, x), g),
    "add": lambda z, g, x, y: [csl(g, x), csl(g, y)],
    "subtract": lambda z, g, x, y: [csl(g, x), csl(-g, y)],
    "multiply": lambda z, g, x, y: [csl(g * y, x), csl(g * x, y)],
    "divide": lambda z, g, x, y: [csl(g / y, x), csl(-(g * z / y), y)],
    "where": lambda z, g, condition, x, y: [None, *_choice(condition, g, x, y)],
    "nn.bias_add": lambda z, g, x, bias: [csl(g, x), sum_to_axis(g, z.attrs.axis)],
}
for _name, _rule in _RULES.items():
    gradient(_name)(_rule)

_FLAT = """
    all any argmax argmin argsort argwhere bitwise_and bitwise_not bitwise_or bitwise_xor ceil equal
    floor floor_divide greater greater_equal isfinite isinf isnan left_shift less less_equal
    logical_and logical_not logical_or logical_xor ndarray_size not_equal ones ones_like right_shift
    round round_even shape_of sign trunc vision.suppress_overlaps zeros zeros_like
    fixed_point_multiply quantize_linear vision.select_boxes dyn.ones dyn.resolve_shape dyn.zeros
    invert_permutation searchsorted unravel_index
"""


@gradient(*_SLOPES)
def by_slope(z: Call, g: Expr, x: Expr) -> Expr:
    return g * _SLOPES[z.op.name](z, x, functools.partial(number, like=x))


@gradient(*_FLAT.split())
def flat(z: Call, g: Expr, *_: Expr) -> None:
    return None


@gradient("copy", *ANNOTATIONS)
def identity(z: Call, g: Expr, x: Expr) -> Expr:
    return g


@gradient("nn.relu")
def relu(z: Call, g: Expr, x: Expr) -> Expr:
    zeros = op.zeros_like(x)
    return op.where(x < zeros, zeros, op.ones_like(x) * g)


@gradient("nn.prelu")
def prelu(z: Call, g: Expr, x: Expr, alpha: Expr) -> list[Expr]:
    zero, axis = number(0, x), z.attrs.axis
    return [
        op.where(x < zero, g * along(alpha, axis, x), g),
        csl(sum_to_axis(g * op.minimum(x, zero), axis), alpha),
    ]


@gradient("nn.gelu")
def gelu(z: Call, g: Expr, x: Expr) -> Expr:
    c = functools.partial(number, like=x)
    if z.attrs.approximate == "tanh":
        scale, cubic = math.sqrt(2 / math.pi), 0.044715
        gate = op.tanh(x * (c(scale) + c(scale * cubic) * x * x))
        slope = (c(1) - gate * gate) * (c(scale) + c(3 * scale * cubic) * x * x)
    else:
        gate = op.erf(x * c(math.sqrt(0.5)))
        slope = c(math.sqrt(2 / math.pi)) * op.exp(c(-0.5) * x * x)
    return g * (c(0.5) * (c(1) + gate + x * slope))


@gradient("cast", "cast_like")
def cast(z: Call, g: Expr, x: Expr, *_: Expr) -> Expr | None:
    return op.cast_like(g, x) if _is_float(x) == _is_float(z) else None


def _is_float(tensor: Expr) -> bool:
    return is_float(np.dtype(dtype(tensor)))


@gradient("dequantize_linear")
def dequantize(z: Call, g: Expr, x: Expr, scale: Expr, zero_point: Expr) -> list[Expr | None]:
    return [None, csl(g * op.dequantize_linear(x, number(1, scale), zero_point), scale)]


@gradient("mod", "floor_mod")
def remainder(z: Call, g: Expr, x: Expr, y: Expr) -> list[Expr]:
    quotient = (x - z) / y
    return [csl(g, x), csl(-(g * (op.round(quotient) if _is_float(x) else quotient)), y)]


@gradient("power")
def power(z: Call, g: Expr, x: Expr, y: Expr) -> list[Expr | None]:
    # What is not chosen must still be finite, or a second derivative would multiply it by zero.
    zero, one = number(0, x), number(1, x)
    lowered = op.power(x, op.where(op.equal(y, zero), one, y - one))
    logarithm = op.log(op.where(x > zero, x, one))
    return [csl(g * y * lowered, x), csl(g * z * logarithm, y) if _is_float(x) else None]


@gradient("maximum", "minimum")
def extremum(z: Call, g: Expr, x: Expr, y: Expr) -> list[Any]:
    return _choice(x >= y if z.op.name == "maximum" else x <= y, g, x, y)


def _choice(condition: Expr, g: Expr, x: Expr, y: Expr) -> list[Expr]:
    zero = number(0, x)
    return [csl(op.where(condition, g, zero), x), csl(op.where(condition, zero, g), y)]
