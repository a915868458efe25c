"""Ops that rearrange a tensor's elements and keep every one."""

import math

from baton.ir.dialect import Node
from baton.ir.geometry import reshaped
from baton.ir.layout import Layout
from baton.passes.linalg.axes import replaced
from baton.passes.linalg.checks import require_equal
from baton.passes.linalg.compute import compute, reshape
from baton.passes.linalg.registry import lowering
from baton.passes.linalg.tensor import IRTensor


def relayout(data: IRTensor, source: str, destination: str) -> IRTensor:
    """Converts `data` from the layout `source` to the layout `destination`."""
    if source == destination:
        return data
    old, new = Layout.parse(source), Layout.parse(destination)
    shape = new.shape(extents := old.extents(data.shape))
    found, wanted = (*data.shape, *extents.values()), new.extents(shape)
    for pair in zip(found, (*old.shape(extents), *map(wanted.__getitem__, extents)), strict=True):
        require_equal(*pair, "an extent does not fit the layout's blocks")
    return compute(shape, data.dtype, lambda i: data[old.index(new.coordinates(i))])


@lowering("reshape")
def lower_reshape(node: Node, data: IRTensor) -> IRTensor:
    if node.spec.is_static:
        return reshape(data, node.spec.shape)
    return reshape(data, reshaped(data.shape, node.attrs.newshape, node.attrs.allowzero))


@lowering("reshape_like")
def reshape_like(node: Node, data: IRTensor, like: IRTensor) -> IRTensor:
    return reshape(data, like.shape)


@lowering("nn.batch_flatten")
def batch_flatten(node: Node, data: IRTensor) -> IRTensor:
    return reshape(data, (data.shape[0], math.prod(data.shape[1:])))


@lowering("squeeze")
def squeeze(node: Node, data: IRTensor) -> IRTensor:
    if node.attrs.axis is None:
        return reshape(data, node.spec.shape)
    dropped = {axis % data.rank for axis in node.attrs.axis}
    return reshape(data, [n for axis, n in enumerate(data.shape) if axis not in dropped])


@lowering("expand_dims")
def expand_dims(node: Node, data: IRTensor) -> IRTensor:
    axis = node.attrs.axis % (data.rank + 1)
    return reshape(data, (*data.shape[:axis], *[1] * node.attrs.num_newaxis, *data.shape[axis:]))


@lowering("transpose")
def transpose(node: Node, data: IRTensor) -> IRTensor:
    given = range(data.rank)[::-1] if node.attrs.axes is None else node.attrs.axes
    axes = [axis % data.rank for axis in given]
    shape = [data.shape[axis] for axis in axes]
    return compute(shape, data.dtype, lambda i: data[*(i[axes.index(a)] for a in range(data.rank))])


def flipped(data: IRTensor, axis: int) -> IRTensor:
    last = data.shape[axis] - 1
    return compute(data.shape, data.dtype, lambda i: data[replaced(i, [axis], [last - i[axis]])])


@lowering("reverse")
def reverse(node: Node, data: IRTensor) -> IRTensor:
    return flipped(data, node.attrs.axis)


@lowering("layout_transform")
def layout_transform(node: Node, data: IRTensor) -> IRTensor:
    return relayout(data, node.attrs.src_layout, node.attrs.dst_layout)
