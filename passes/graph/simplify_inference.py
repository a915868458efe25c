"""Spells the ops that matter only in training as the arithmetic that they are at inference.

A batch norm becomes a scale and a shift, which later passes fold away, and dropout disappears.
Both go only where their first item is taken: the other items, and the whole tuple, stay.
"""

from collections.abc import Callable, Sequence
from typing import Any

from mlir import ir

from baton.ir.dialect import DYNAMIC, Node, dtype_of, ops, producer, shape_of
from baton.passes.graph.matching import align, with_type
from baton.passes.host.registry import register_pass
from baton.passes.host.rewriter import Rewriter


def _batch_norm(node: Node) -> ir.Value:
    data, gamma, beta, mean, variance = node.operands
    attrs, rank = node.attrs, len(shape_of(data))
    deviation = ops.sqrt(ops.add(variance, _scalar(attrs.epsilon, variance)))
    scale = ops.divide(_scalar(1, variance), deviation)
    if attrs.scale:
        scale = ops.multiply(scale, gamma)
    shift = ops.multiply(ops.negative(mean), scale)
    if attrs.center:
        shift = ops.add(shift, beta)
    scaled = ops.multiply(data, align(scale, rank, attrs.axis))
    return ops.add(scaled, align(shift, rank, attrs.axis))


def _dropout(node: Node) -> ir.Value:
    return node.operands[0]


def _layer_norm(node: Node) -> ir.Value:
    return _scale_and_center(node, _normalize(node, node.operands[0], [node.attrs.axis]))


def _instance_norm(node: Node) -> ir.Value:
    rank = node.spec.rank
    axes = [axis for axis in range(1, rank) if axis != node.attrs.axis % rank]
    return _scale_and_center(node, _normalize(node, node.operands[0], axes))


def _group_norm(node: Node) -> ir.Value | None:
    shape, groups = node.spec.shape, node.attrs.num_groups
    axis = node.attrs.axis % len(shape)
    if shape[axis] == DYNAMIC or 0 in shape:
        return None
    if node.spec.is_static:
        split: Sequence[int] = (*shape[:axis], groups, shape[axis] // groups, *shape[axis + 1 :])
        joined: Sequence[int] = shape
    else:
        split = (*[0] * axis, -4, groups, shape[axis] // groups, -2)
        joined = (*[0] * axis, -3, -2)
    grouped = ops.reshape(node.operands[0], newshape=split)
    normalized = _normalize(node, grouped, range(axis + 1, len(shape) + 1))
    return _scale_and_center(node, ops.reshape(normalized, newshape=joined))


def _l2_normalize(node: Node) -> ir.Value:
    (data,) = node.operands
    total = ops.sum(ops.multiply(data, data), axis=node.attrs.axis, keepdims=True)
    return ops.divide(data, ops.sqrt(ops.maximum(total, _scalar(node.attrs.eps, data))))


def _normalize(node: Node, data: ir.Value, axes: Sequence[int]) -> ir.Value:
    reduction: dict[str, Any] = {"axis": axes, "keepdims": True}
    mean = ops.mean(data, **reduction)
    variance = ops.variance(data, mean, **reduction)
    centered = ops.subtract(data, mean)
    return ops.divide(centered, ops.sqrt(ops.add(variance, _scalar(node.attrs.epsilon, data))))


def _scale_and_center(node: Node, value: ir.Value) -> ir.Value:
    _, gamma, beta = node.operands
    if node.attrs.scale:
        value = ops.multiply(value, align(gamma, node.spec.rank, node.attrs.axis))
    if node.attrs.center:
        value = ops.add(value, align(beta, node.spec.rank, node.attrs.axis))
    return value


def _scalar(number: float, like: ir.Value) -> ir.Value:
    return ops.constant(number, dtype_of(like))


type _Rule = Callable[[Node], ir.Value | None]

_FIRST_ITEMS: dict[str, _Rule] = {"nn.batch_norm": _batch_norm, "nn.dropout": _dropout}
_NORMS: dict[str, _Rule] = {
    "nn.layer_norm": _layer_norm,
    "nn.instance_norm": _instance_norm,
    "nn.group_norm": _group_norm,
}


@register_pass("relay-simplify-inference")
def simplify_inference(rewriter: Rewriter, *, keep_norms: bool = False) -> None:
    """Expand norms into arithmetic, and remove dropout.

    `keep-norms` leaves layer, instance and group norms whole, for a back end with kernels for them.
    """
    rules = {"nn.l2_normalize": _l2_normalize, **({} if keep_norms else _NORMS)}
    for node in rewriter.nodes("tuple_get_item", *rules):
        source, rule = node, rules.get(node.name)
        is_first_item = node.name == "tuple_get_item" and node.attrs.index == 0
        if is_first_item and (whole := producer(node.operands[0], *_FIRST_ITEMS)):
            source, rule = whole, _FIRST_ITEMS[whole.name]
        with rewriter.at(node, source):
            if rule and (value := rule(source)) is not None:
                rewriter.replace(node, with_type(value, node.result.type))
