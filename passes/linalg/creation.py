"""Tensors that are made from a shape, and the shape as a tensor."""

import math

import numpy as np

from baton.ir.dialect import Node
from baton.passes.codegen.emit import number
from baton.passes.linalg.axes import piecewise
from baton.passes.linalg.compute import compute
from baton.passes.linalg.registry import lowering
from baton.passes.linalg.tensor import IRTensor, table


@lowering("zeros", "ones", "zeros_like", "ones_like")
def zeros_or_ones(node: Node, like: IRTensor | None = None) -> IRTensor:
    value = int(node.name.startswith("ones"))
    return compute(like.shape if like else node.spec.shape, node.spec.dtype, lambda _: value)


@lowering("full", "full_like")
def full(node: Node, *operands: IRTensor) -> IRTensor:
    *like, value = operands
    return compute(like[0].shape if like else node.spec.shape, node.spec.dtype, lambda _: value[()])


@lowering("shape_of")
def shape_of(node: Node, data: IRTensor) -> IRTensor:
    if all(isinstance(extent, int) for extent in data.shape):
        return table(np.array(data.shape, np.int64))
    axes = range(data.rank)
    return compute(
        (data.rank,), np.int64, lambda i: piecewise(i[0], axes, lambda n: number(data.shape[n]))
    )


@lowering("ndarray_size")
def ndarray_size(node: Node, data: IRTensor) -> IRTensor:
    return compute((), np.int64, lambda _: math.prod(data.shape))
