"""Ops that sort, or that go through an axis in order."""

from typing import Any

import numpy as np

from baton.ir.dialect import Node
from baton.ir.dialect.types import is_float
from baton.ir.meaning.elementwise import convert
from baton.ir.meaning.registry import Value, meaning, widened


def ranking(data: np.ndarray, axis: int, is_ascending: bool) -> np.ndarray:
    data = widened(data)
    if is_ascending:
        return np.argsort(data, axis, stable=True)
    # Sorting the mirror image keeps equal elements in order.
    return data.shape[axis] - 1 - np.flip(np.argsort(np.flip(data, axis), axis, stable=True), axis)


@meaning("argsort")
def argsort(node: Node, data: np.ndarray) -> np.ndarray:
    return ranking(data, node.attrs.axis, node.attrs.is_ascend)


@meaning("topk")
def top_k(node: Node, data: np.ndarray) -> Value:
    axis, k = node.attrs.axis, node.attrs.k
    indices = np.delete(argsort(node, data), slice(k, None) if k >= 1 else slice(0), axis)
    values = np.take_along_axis(data, indices, axis)
    return (
        (values, indices)
        if node.attrs.ret_type == "both"
        else {"values": values, "indices": indices}[node.attrs.ret_type]
    )


@meaning("cumsum", "cumprod")
def accumulate(node: Node, data: np.ndarray) -> np.ndarray:
    data = widened(convert(data, node.spec.dtype)).reshape(node.spec.shape)
    function: Any = np.cumulative_sum if node.name == "cumsum" else np.cumulative_prod
    axis = node.attrs.axis or 0
    dtype = np.float64 if node.name == "cumsum" and is_float(data.dtype) else data.dtype
    flipped = (axis,) if node.attrs.reverse else ()
    running = function(np.flip(data, flipped), axis=axis, dtype=dtype, include_initial=True)
    return np.flip(np.delete(running, -1 if node.attrs.exclusive else 0, axis), flipped)
