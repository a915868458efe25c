"""Ops that work element by element."""

import math
from collections.abc import Callable

import numpy as np

from baton.ir.dialect import Node
from baton.ir.dialect.types import clamp_to_range, is_float, value_range
from baton.ir.meaning.registry import meaning, widened


def divide(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    if is_float(a.dtype):
        return a / b
    return (a - np.fmod(a, b)) // b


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


FUNCTIONS: dict[str, Callable[..., np.ndarray]] = {
    "abs": np.abs,
    "ceil": np.ceil,
    "copy": lambda x: x,
    "erf": np.vectorize(math.erf, otypes=[np.float64]),
    "exp": np.exp,
    "floor": np.floor,
    "log": np.log,
    "negative": np.negative,
    "nn.relu": lambda x: np.maximum(x, 0),
    "round": round_away,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "sqrt": np.sqrt,
    "tanh": np.tanh,
    "add": np.add,
    "subtract": np.subtract,
    "multiply": np.multiply,
    "divide": divide,
    "power": np.power,
    "maximum": np.maximum,
    "minimum": np.minimum,
    "equal": np.equal,
    "not_equal": np.not_equal,
    "less": np.less,
    "less_equal": np.less_equal,
    "greater": np.greater,
    "greater_equal": np.greater_equal,
    "where": np.where,
}


@meaning(*FUNCTIONS)
def function(node: Node, *operands: np.ndarray) -> np.ndarray:
    return FUNCTIONS[node.name](*map(widened, operands))


@meaning("nn.leaky_relu")
def leaky_relu(node: Node, x: np.ndarray) -> np.ndarray:
    x = widened(x)
    return np.where(x > 0, x, x * node.attrs.alpha)


@meaning("clip")
def clip(node: Node, x: np.ndarray) -> np.ndarray:
    low, high = (clamp_to_range(bound, x.dtype) for bound in (node.attrs.a_min, node.attrs.a_max))
    return np.minimum(np.maximum(widened(x), low), high)


@meaning("cast")
def cast(node: Node, x: np.ndarray) -> np.ndarray:
    return convert(x, node.spec.dtype)


@meaning("nn.bias_add")
def bias_add(node: Node, x: np.ndarray, bias: np.ndarray) -> np.ndarray:
    trailing = x.ndim - 1 - node.attrs.axis % x.ndim
    return widened(x) + widened(bias).reshape(bias.shape + (1,) * trailing)
