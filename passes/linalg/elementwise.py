"""Ops that work element by element."""

import math
import operator
from collections.abc import Callable
from functools import partial, reduce

from baton.ir.dialect import Node
from baton.ir.dialect.types import clamp_to_range, is_float
from baton.passes.codegen.emit import Number, call, compare, maximum, minimum, select
from baton.passes.linalg import arithmetic
from baton.passes.linalg.checks import require, require_channels
from baton.passes.linalg.compute import compute, convert, elementwise
from baton.passes.linalg.registry import lowering
from baton.passes.linalg.tensor import IRTensor, Position

# A float raised to one of these is a product, which is far cheaper than a call of `pow`.
_SMALL_EXPONENTS = (1, 2, 3, 4)

SAME_NAME_IN_MATH = (
    *("acos", "acosh", "asin", "asinh", "atan", "atanh", "ceil", "cos", "cosh", "erf", "exp"),
    *("expm1", "floor", "log", "log10", "log1p", "log2", "round", "sin", "sinh", "sqrt", "tan"),
    *("tanh", "trunc"),
)

FUNCTIONS: dict[str, Callable[..., Number]] = {
    **{name: partial(call, f"math.{name}") for name in SAME_NAME_IN_MATH},
    "abs": abs,
    "trunc": lambda x: call("math.trunc", x) if is_float(x.dtype) else x,
    "bitwise_not": operator.invert,
    "isfinite": lambda x: abs(x) < math.inf,
    "isinf": lambda x: compare("==", abs(x), math.inf),
    "isnan": lambda x: compare("!=", x, x),
    "logical_not": operator.invert,
    "round_even": partial(call, "math.roundeven"),
    "sign": lambda x: select(x > 0, 1, select(x < 0, -1, x)),
    "copy": lambda x: x,
    "negative": operator.neg,
    "nn.relu": lambda x: maximum(x, 0),
    "rsqrt": lambda x: 1 / call("math.sqrt", x),
    "sigmoid": lambda x: 1 / (1 + call("math.exp", -x)),
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "left_shift": arithmetic.shift_left,
    "right_shift": arithmetic.shift_right,
    "bitwise_and": operator.and_,
    "bitwise_or": operator.or_,
    "bitwise_xor": operator.xor,
    "logical_and": operator.and_,
    "logical_or": operator.or_,
    "logical_xor": operator.xor,
    "maximum": maximum,
    "minimum": minimum,
    "equal": partial(compare, "=="),
    "not_equal": partial(compare, "!="),
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
    "where": lambda condition, x, y: select(condition.astype(bool), x, y),
}

_DIVISIONS: dict[str, Callable[[Number, Number], Number]] = {
    "divide": arithmetic.divide,
    "floor_divide": arithmetic.floor_divide,
    "mod": arithmetic.remainder,
    "floor_mod": arithmetic.floor_remainder,
}
_BY_ZERO = "an integer is divided by zero"


@lowering(*FUNCTIONS)
def function(node: Node, *operands: IRTensor) -> IRTensor:
    return elementwise(node.spec.dtype, FUNCTIONS[node.name], *operands)


def _may_be_integer_zero(tensor: IRTensor) -> bool:
    return not is_float(tensor.dtype) and (tensor.data is None or not tensor.data.all())


def _may_be_negative(tensor: IRTensor) -> bool:
    return tensor.dtype.kind == "i" and (tensor.data is None or bool((tensor.data < 0).any()))


@lowering(*_DIVISIONS)
def division(node: Node, dividend: IRTensor, divisor: IRTensor) -> IRTensor:
    def divided(a: Number, b: Number) -> Number:
        if _may_be_integer_zero(divisor):
            require(compare("!=", b, 0), _BY_ZERO)
        return _DIVISIONS[node.name](a, b)

    return elementwise(node.spec.dtype, divided, dividend, divisor)


@lowering("power")
def power(node: Node, base: IRTensor, exponent: IRTensor) -> IRTensor:
    def raised(x: Number, y: Number) -> Number:
        if (known := exponent.splat) is not None and known in _SMALL_EXPONENTS:
            return reduce(operator.mul, [x] * int(known))
        if known == 0.5:
            # A power differs from the root at -0 and at minus infinity.
            return select(compare("==", x, -math.inf), math.inf, abs(call("math.sqrt", x)))
        if _may_be_integer_zero(base) and _may_be_negative(exponent):
            require(compare("!=", x, 0) | (y >= 0), _BY_ZERO)
        return arithmetic.power(x, y)

    return elementwise(base.dtype, raised, base, exponent)


@lowering("nn.gelu")
def gelu(node: Node, data: IRTensor) -> IRTensor:
    def odd_part(x: Number) -> Number:
        if node.attrs.approximate == "tanh":
            return call("math.tanh", x * math.sqrt(2 / math.pi) * (1 + 0.044715 * x * x))
        return call("math.erf", x * math.sqrt(0.5))

    return elementwise(data.dtype, lambda x: 0.5 * x * (1 + odd_part(x)), data)


@lowering("nn.leaky_relu")
def leaky_relu(node: Node, data: IRTensor) -> IRTensor:
    return elementwise(data.dtype, lambda x: select(x > 0, x, x * node.attrs.alpha), data)


@lowering("clip")
def clip(node: Node, data: IRTensor) -> IRTensor:
    low, high = (clamp_to_range(x, data.dtype) for x in (node.attrs.a_min, node.attrs.a_max))
    return elementwise(data.dtype, lambda x: minimum(maximum(x, low), high), data)


@lowering("cast", "cast_like")
def cast(node: Node, data: IRTensor, *_: IRTensor) -> IRTensor:
    return convert(data, node.spec.dtype)


@lowering("reinterpret")
def reinterpret(node: Node, data: IRTensor) -> IRTensor:
    dtype = node.spec.dtype
    return compute(data.shape, dtype, lambda i: data.stored(i).bitcast(dtype))


@lowering("nn.bias_add")
def bias_add(node: Node, data: IRTensor, bias: IRTensor) -> IRTensor:
    require_channels(data.shape[node.attrs.axis], bias.shape)
    return compute(data.shape, data.dtype, lambda i: data[i] + bias[i[node.attrs.axis]])


@lowering("nn.prelu")
def prelu(node: Node, data: IRTensor, alpha: IRTensor) -> IRTensor:
    require_channels(data.shape[node.attrs.axis], alpha.shape)

    def element(i: Position) -> Number:
        x = data[i]
        return select(x > 0, x, x * alpha[i[node.attrs.axis]])

    return compute(data.shape, data.dtype, element)
