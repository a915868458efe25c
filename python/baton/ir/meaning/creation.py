"""Tensors that are made from a shape, and the shape as a tensor."""

import numpy as np

from baton.ir.dialect import Node
from baton.ir.meaning.elementwise import convert
from baton.ir.meaning.registry import meaning


def _filled(node: Node, value: np.ndarray) -> np.ndarray:
    return np.broadcast_to(convert(value, node.spec.dtype), node.spec.shape)


@meaning("zeros", "zeros_like")
def zeros(node: Node, *_: np.ndarray) -> np.ndarray:
    return _filled(node, np.array(0))


@meaning("ones", "ones_like")
def ones(node: Node, *_: np.ndarray) -> np.ndarray:
    return _filled(node, np.array(1))


@meaning("full", "full_like")
def full(node: Node, *operands: np.ndarray) -> np.ndarray:
    return _filled(node, operands[-1])


@meaning("shape_of")
def shape_of(node: Node, data: np.ndarray) -> np.ndarray:
    return np.array(data.shape, np.int64)


@meaning("ndarray_size")
def ndarray_size(node: Node, data: np.ndarray) -> np.ndarray:
    return np.array(data.size, np.int64)
