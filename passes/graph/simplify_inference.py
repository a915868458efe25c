"""Spells the ops that matter only in training as the arithmetic that they are at inference.

A batch norm becomes a scale and a shift, which later passes fold away, and dropout disappears.
Both go only where their first item is taken: the other items, and the whole tuple, stay.

A batch norm subtracts its mean first if that dwarfs its deviation, since the scaled data and the
shift would cancel. A norm of half floats is worked out in float32, as the op itself is.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from mlir import ir

from baton.ir.dialect import DYNAMIC, Node, dtype_of, ops, producer, shape_of
from baton.ir.dialect.types import accumulator_dtype
from baton.passes.graph.magnitudes import Magnitudes, computed_value
from baton.passes.graph.matching import align, with_dtype, with_type
from baton.passes.host.registry import register_pass
from baton.passes.host.rewriter import Rewriter

type _Rule = Callable[..., ir.Value | None]

# With a mean of this many deviations, a shift costs the result eight bits.
_FARTHEST_MEAN = 256


def _batch_norm(node: Node, data: ir.Value, *vectors: ir.Value, if_unknown: bool) -> ir.Value:
    """`if_unknown` says whether vectors that are not constants may become a scale and a shift."""
    gamma, beta, mean, variance = vectors
    attrs, aligned = node.attrs, partial(align, rank=len(shape_of(data)), axis=node.attrs.axis)
    deviation = ops.sqrt(ops.add(variance, _scalar(attrs.epsilon, variance)))
    scale = ops.divide(_scalar(1, variance), deviation)
    is_exact = _is_exact_as_shift(node, gamma, mean, variance)
    if not (if_unknown if is_exact is None else is_exact):
        normal = ops.multiply(ops.subtract(data, aligned(mean)), aligned(scale))
        return _scale_and_center(node, normal, gamma, beta)
    if attrs.scale:
        scale = ops.multiply(scale, gamma)
    shift = ops.multiply(ops.negative(mean), scale)
    if attrs.center:
        shift = ops.add(shift, beta)
    scaled = ops.multiply(data, aligned(scale))
    return ops.add(scaled, aligned(shift))


def _is_exact_as_shift(node: Node, *vectors: ir.Value) -> bool | None:
    """Whether one scale and one shift keep a batch norm's precision, if that can be told."""
    gamma, mean, variance = map(computed_value, vectors)
    if gamma is None or mean is None or variance is None:
        return None
    with np.errstate(all="ignore"):
        inverse = 1 / np.sqrt(variance.astype(np.float64) + node.attrs.epsilon)
        distance, factor = abs(mean * inverse), gamma if node.attrs.scale else 1
        is_finite = np.isfinite((distance * factor).astype(mean.dtype)).all()
        is_normal = Magnitudes.of(inverse * factor).are_normal(mean.dtype)
    return bool(is_finite and is_normal and (distance <= _FARTHEST_MEAN).all())


def _norm(node: Node, data: ir.Value, *vectors: ir.Value) -> ir.Value:
    rank = node.spec.rank
    others = [axis for axis in range(1, rank) if axis != node.attrs.axis % rank]
    axes = [node.attrs.axis] if node.name == "nn.layer_norm" else others
    return _scale_and_center(node, _normalize(node, data, axes), *vectors)


def _group_norm(node: Node, data: ir.Value, *vectors: ir.Value) -> ir.Value | None:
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
    grouped = ops.reshape(data, newshape=split)
    normalized = _normalize(node, grouped, range(axis + 1, len(shape) + 1))
    return _scale_and_center(node, ops.reshape(normalized, newshape=joined), *vectors)


def _l2_normalize(node: Node, data: ir.Value) -> ir.Value:
    total = ops.sum(ops.multiply(data, data), axis=node.attrs.axis, keepdims=True)
    return ops.divide(data, ops.sqrt(ops.maximum(total, _scalar(node.attrs.eps, data))))


def _normalize(node: Node, data: ir.Value, axes: Sequence[int]) -> ir.Value:
    reduction: dict[str, Any] = {"axis": axes, "keepdims": True}
    mean = ops.mean(data, **reduction)
    variance = ops.variance(data, mean, **reduction)
    centered = ops.subtract(data, mean)
    return ops.divide(centered, ops.sqrt(ops.add(variance, _scalar(node.attrs.epsilon, data))))


def _scale_and_center(node: Node, value: ir.Value, gamma: ir.Value, beta: ir.Value) -> ir.Value:
    rank = len(shape_of(value))
    if node.attrs.scale:
        value = ops.multiply(value, align(gamma, rank, node.attrs.axis))
    if node.attrs.center:
        value = ops.add(value, align(beta, rank, node.attrs.axis))
    return value


def _scalar(number: float, like: ir.Value) -> ir.Value:
    return ops.constant(number, dtype_of(like))


def _expanded(rewriter: Rewriter, norm: Node, rule: _Rule) -> ir.Value | None:
    """The rule's arithmetic, with half floats rounded only once, at the end."""
    operands = [with_dtype(each, accumulator_dtype(dtype_of(each))) for each in norm.operands]
    value = rule(norm, *operands)
    for operand in operands:
        rewriter.erase_if_unused(operand)
    return None if value is None else with_dtype(value, dtype_of(norm.operands[0]))


_WITH_ITEMS = ("nn.batch_norm", "nn.dropout")
_NORMS: dict[str, _Rule] = {
    "nn.layer_norm": _norm,
    "nn.instance_norm": _norm,
    "nn.group_norm": _group_norm,
}


@register_pass(
    "relay-simplify-inference",
    statistics={"expanded": "Norms spelt as arithmetic", "removed": "Dropouts removed"},
)
def simplify_inference(rewriter: Rewriter, *, keep_norms: bool = False) -> None:
    """Expand norms into arithmetic, and remove dropout.

    `keep-norms` leaves layer, instance and group norms whole, for a back end with kernels for them.
    It also has a batch norm subtract its mean first if its vectors are not constants, since nothing
    could be folded then.
    """
    rules = {"nn.l2_normalize": _l2_normalize, **({} if keep_norms else _NORMS)}
    for node in rewriter.nodes("tuple_get_item", *rules):
        if node.name in rules:
            source, rule = node, rules[node.name]
        elif not node.attrs.index and (whole := producer(node.operands[0], *_WITH_ITEMS)):
            source, rule = whole, partial(_batch_norm, if_unknown=not keep_norms)
        else:
            continue
        with rewriter.at(node, source):
            is_dropout = source.name == "nn.dropout"
            value = source.operands[0] if is_dropout else _expanded(rewriter, source, rule)
            if value is not None:
                rewriter.replace(node, with_type(value, node.result.type))
                rewriter.count("removed" if is_dropout else "expanded")
