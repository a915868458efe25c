"""Ops that work element by element."""

import math
from collections.abc import Callable

import numpy as np

from baton.errors import InputError
from baton.ir.dialect import Node
from baton.ir.dialect.types import clamp_to_range, is_float, value_range
from baton.ir.meaning.registry import at_node, meaning, widened

DIVISIONS = ("divide", "floor_divide", "mod", "floor_mod")


class ZeroDivisorError(InputError):
    """An integer is divided by zero."""


def divide(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    if is_float(a.dtype):
        return a / b
    return (a - np.fmod(a, b)) // b


def floor_divide(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.floor(a / b) if is_float(a.dtype) else a // b


def power(base: np.ndarray, exponent: np.ndarray) -> np.ndarray:
    if base.dtype.kind != "i":
        return np.power(base, exponent)
    # Only 1 and -1 have an inverse that does not round to 0, and for them parity decides.
    result = np.power(base, np.where(exponent < 0, exponent & 1, exponent))
    return np.where((exponent < 0) & (abs(base) != 1), 0, result)


def round_away(x: np.ndarray) -> np.ndarray:
    whole = np.trunc(x)
    return np.where(abs(x - whole) >= 0.5, whole + np.sign(x), whole)


def convert(x: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """`x` as `dtype`, by the rules of `relay.cast`."""
    if not is_float(x.dtype) or dtype.kind not in "iu":
        return x.astype(dtype, copy=False)
    lowest, highest = value_range(dtype)
    wide = np.nan_to_num(x.astype(np.float64))
    too_high = wide >= float(highest)
    result = np.where(too_high, 0, np.maximum(wide, float(lowest))).astype(dtype)
    return np.where(too_high, dtype.type(highest), result)


def along_axis(node: Node, vector: np.ndarray, rank: int) -> np.ndarray:
    """`vector`, widened, and lined up with the op's `axis` in a tensor of this rank."""
    return widened(vector).reshape(vector.shape + (1,) * (rank - 1 - node.attrs.axis % rank))


_SAME_NAME_IN_NUMPY = """
    abs acos acosh add asin asinh atan atanh bitwise_and bitwise_or bitwise_xor ceil cos cosh equal
    exp expm1 floor greater greater_equal isfinite isinf isnan left_shift less less_equal log log10
    log1p log2 logical_and logical_not logical_or logical_xor maximum minimum multiply negative
    not_equal right_shift sign sin sinh sqrt subtract tan tanh where
"""

FUNCTIONS: dict[str, Callable[..., np.ndarray]] = {
    **{name: getattr(np, name) for name in _SAME_NAME_IN_NUMPY.split()},
    "copy": lambda x: x,
    "erf": np.vectorize(math.erf, otypes=[np.float64]),
    "nn.relu": lambda x: np.maximum(x, 0),
    "round": round_away,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "round_even": np.rint,
    "trunc": lambda x: x if x.dtype.kind in "iu" else np.trunc(x),
    "bitwise_not": np.invert,
    "divide": divide,
    "power": power,
    "floor_divide": floor_divide,
    "mod": np.fmod,
    "floor_mod": np.remainder,
}


def _check_divisor(node: Node, a: np.ndarray, b: np.ndarray) -> None:
    # A negative power divides by its base. An empty `a` leaves nothing to divide.
    is_zero = (a == 0) & (b < 0) if node.name == "power" else b == 0
    if a.size and is_zero.any():
        raise ZeroDivisorError(at_node(node, "an integer is divided by zero"))


@meaning(*FUNCTIONS)
def function(node: Node, *operands: np.ndarray) -> np.ndarray:
    if node.name in (*DIVISIONS, "power") and not is_float(operands[0].dtype):
        _check_divisor(node, *operands)
    return FUNCTIONS[node.name](*map(widened, operands))


@meaning("nn.gelu")
def gelu(node: Node, x: np.ndarray) -> np.ndarray:
    x = x.astype(np.float64)
    if node.attrs.approximate == "tanh":
        return x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))
    return x / 2 * (1 + FUNCTIONS["erf"](x / math.sqrt(2)))


@meaning("nn.leaky_relu")
def leaky_relu(node: Node, x: np.ndarray) -> np.ndarray:
    x = widened(x)
    return np.where(x > 0, x, x * node.attrs.alpha)


@meaning("clip")
def clip(node: Node, x: np.ndarray) -> np.ndarray:
    low, high = (clamp_to_range(bound, x.dtype) for bound in (node.attrs.a_min, node.attrs.a_max))
    return np.minimum(np.maximum(widened(x), low), high)


@meaning("cast", "cast_like")
def cast(node: Node, x: np.ndarray, *_: np.ndarray) -> np.ndarray:
    return convert(x, node.spec.dtype)


@meaning("reinterpret")
def reinterpret(node: Node, x: np.ndarray) -> np.ndarray:
    return x.view(node.spec.dtype)


@meaning("nn.bias_add")
def bias_add(node: Node, x: np.ndarray, bias: np.ndarray) -> np.ndarray:
    return widened(x) + along_axis(node, bias, x.ndim)


@meaning("nn.prelu")
def prelu(node: Node, x: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    x = widened(x)
    return np.where(x > 0, x, x * along_axis(node, alpha, x.ndim))
