"""Tensors that are made from a shape, and the shape as a tensor."""

import numpy as np

from baton.ir.dialect import Node
from baton.ir.meaning.elementwise import convert
from baton.ir.meaning.registry import meaning


@meaning("zeros", "ones", "full", "zeros_like", "ones_like", "full_like")
def filled(node: Node, *operands: np.ndarray) -> np.ndarray:
    value = operands[-1] if "full" in node.name else np.array(int("ones" in node.name))
    return np.broadcast_to(convert(value, node.spec.dtype), node.spec.shape)


@meaning("shape_of")
def shape_of(node: Node, data: np.ndarray) -> np.ndarray:
    return np.array(data.shape, np.int64)


@meaning("ndarray_size")
def ndarray_size(node: Node, data: np.ndarray) -> np.ndarray:
    return np.array(data.size, np.int64)
