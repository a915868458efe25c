"""Ops whose attributes may be formulas of the function's sizes.

Their lowerings get those attributes as indices, which `to_linalg` has read for them.
"""

from baton.ir.dialect import Node
from baton.passes.codegen.emit import Idx, Operand, greatest, least, less, linearize, number
from baton.passes.linalg.axes import piecewise
from baton.passes.linalg.checks import require
from baton.passes.linalg.compute import compute, reshape
from baton.passes.linalg.expansion import broadcast_to
from baton.passes.linalg.registry import lowering
from baton.passes.linalg.slicing import section
from baton.passes.linalg.tensor import IRTensor, Position


def _shape(node: Node) -> list[Idx]:
    for extent in node.attrs.shape:
        require(less(-1, extent), "an extent is negative")
    return [greatest(extent, 0) for extent in node.attrs.shape]


@lowering("sized.reshape")
def sized_reshape(node: Node, data: IRTensor) -> IRTensor:
    return reshape(data, _shape(node))


@lowering("sized.broadcast_to")
def sized_broadcast(node: Node, data: IRTensor) -> IRTensor:
    return broadcast_to(data, _shape(node))


@lowering("sized.slice")
def sized_slice(node: Node, data: IRTensor) -> IRTensor:
    axes = zip(node.attrs.begin, _shape(node), node.attrs.strides, data.shape, strict=True)
    for axis, (begin, length, stride, extent) in enumerate(axes):
        low, high = (begin, begin + (length - 1) * stride)[:: 1 if stride > 0 else -1]
        # Each is positive only if there is a position, and it is out of range.
        for excess in (least(-low, length), least(high + 1 - extent, length)):
            require(less(excess, 1), "the slice reaches outside the data")
        data = section(data, axis, begin, length, stride)
    return data


@lowering("sized.range")
def sized_range(node: Node) -> IRTensor:
    shape = _shape(node)
    return compute(shape, node.spec.dtype, lambda i: linearize(i, shape))


@lowering("sized.values")
def sized_values(node: Node) -> IRTensor:
    shape, values = node.attrs.shape, node.attrs.values

    def element(i: Position) -> Operand:
        starts = range(len(values))
        return piecewise(linearize(i, shape), starts, lambda n: number(values[n])) if values else 0

    return compute(shape, node.spec.dtype, element)


@lowering("sized.name")
def sized_name(node: Node, data: IRTensor) -> IRTensor:
    return data
