"""Between floats and the integers that stand for them."""

import numpy as np

from baton.ir.dialect import Node
from baton.ir.meaning.registry import meaning, widened


@meaning("quantize_linear")
def quantize(node: Node, data: np.ndarray, scale: np.ndarray, zero: np.ndarray) -> np.ndarray:
    limits = np.iinfo(zero.dtype)
    steps = np.rint(widened(data) / widened(scale)) + zero
    return np.fmin(np.fmax(steps, limits.min), limits.max)


@meaning("dequantize_linear")
def dequantize(node: Node, data: np.ndarray, scale: np.ndarray, zero: np.ndarray) -> np.ndarray:
    scale = widened(scale)
    return (data.astype(np.int32) - zero.astype(np.int32)).astype(scale.dtype) * scale


@meaning("fixed_point_multiply")
def fixed_point_multiply(node: Node, data: np.ndarray) -> np.ndarray:
    bits = 31 - node.attrs.shift
    return (data.astype(np.int64) * node.attrs.multiplier + (1 << (bits - 1))) >> bits


@meaning("annotation.simulated_quantize")
def simulated_quantize(
    node: Node, data: np.ndarray, scale: np.ndarray, low: np.ndarray, high: np.ndarray
) -> np.ndarray:
    if not node.attrs.kind:
        return data
    steps = np.minimum(np.maximum(widened(data) / scale, low), high)
    whole = np.trunc(steps)
    return (whole + np.trunc(2 * (steps - whole))) * scale
