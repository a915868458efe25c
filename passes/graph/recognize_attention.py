"""Finds attention in the matrix products and softmax that exporters write for it.

Between the two products there may be reshapes of the batch, a constant scale, masks that are added
or that choose, and a guard against NaN. Nothing else may use the scores. A constant scale on the
queries or keys moves into the op as well. A scale that is extremely large or small stays where it
is, since it may be what keeps the values after it in range.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from mlir import ir

from baton.ir.dialect import Node, dtype_of, ops, producer, shape_of, users
from baton.ir.dialect.types import is_float
from baton.ir.extents import are_equal, broadcast_to, extents_of, has_formulas, reshape
from baton.ir.sizes import Extents
from baton.passes.graph.matching import RESHAPES, only_user, same_extents, scalar_of, with_type
from baton.passes.host.registry import register_pass
from baton.passes.host.rewriter import Rewriter

_PRODUCTS = ("nn.batch_matmul", "nn.matmul")

# A back end applies the op's one scale, in float32, to the queries or to the scores. Factors
# within this bound move an overflow or an underflow only for scores that are far past any use.
_MOST_SCALE = 2.0**16


@dataclass
class _Scores:
    """What lies between the first product and the softmax. `masks` go from last to first."""

    steps: list[Node] = field(default_factory=list)
    masks: list[tuple[ir.Value, bool]] = field(default_factory=list)  # and whether it is inverted
    masked_shape: Extents | None = None
    fill: float | None = None
    scale: float = 1.0


def _keeps_matrices(node: Node) -> bool:
    if node.name not in RESHAPES:
        return False
    return are_equal(node.result, extents_of(node.operands[0])[-2:], extents_of(node.result)[-2:])


def _is_moderate(scale: float) -> bool:
    return 1 / _MOST_SCALE <= abs(scale) <= _MOST_SCALE


def _scaling(node: Node) -> tuple[ir.Value, float] | None:
    """The operand that `node` scales by a constant, and the factor."""
    if node.name not in ("multiply", "divide"):
        return None
    left, right = node.operands
    for data, factor in ((left, right), (right, left))[: 1 + (node.name == "multiply")]:
        number = scalar_of(factor)
        if number and _is_moderate(number) and same_extents(data, node.result):
            return data, number if node.name == "multiply" else 1 / number
    return None


def _trace_scores(value: ir.Value, found: _Scores, depth: int = 12) -> _Scores | None:
    """Follows the scores back to their product, which ends `steps`."""
    node = producer(value)
    if not node or not depth or len(users(value)) != 1 or not has_formulas(value):
        return None
    found = replace(found, steps=[*found.steps, node])
    if node.name in _PRODUCTS:
        return found
    if _keeps_matrices(node):
        return _trace_scores(node.operands[0], found, depth - 1)
    if (scaled := _scaling(node)) and _is_moderate(found.scale * scaled[1]):
        return _trace_scores(scaled[0], replace(found, scale=found.scale * scaled[1]), depth - 1)
    shape = extents_of(value)
    if found.scale != 1 or not are_equal(value, found.masked_shape or shape, shape):
        return None

    for scores, mask, is_inverted, fill in _maskings(node):
        if not same_extents(scores, value) or (
            None not in (fill, found.fill) and fill != found.fill
        ):
            continue
        masked = replace(found, masks=[*found.masks, (mask, is_inverted)], masked_shape=shape)
        masked.fill = found.fill if fill is None else fill
        if has_formulas(mask) and (traced := _trace_scores(scores, masked, depth - 1)):
            return traced
    return None


def _maskings(node: Node) -> Iterator[tuple[ir.Value, ir.Value, bool, float | None]]:
    """Each way to see `node` as scores, a mask, whether that is inverted, and what it fills in."""
    if node.name == "add":
        left, right = node.operands
        yield from ((left, right, False, None), (right, left, False, None))
    elif node.name == "where" and dtype_of(node.operands[0]).kind == "b":
        condition, chosen, other = node.operands
        for scores, constant, is_inverted in ((chosen, other, False), (other, chosen, True)):
            if (fill := scalar_of(constant)) is not None:
                yield scores, condition, is_inverted, fill


def _nan_guard(weights: ir.Value) -> Node | None:
    """The `where(isnan(weights), 0, weights)` that is all that uses `weights`."""
    nodes = {node.name: node for node in map(Node.of, users(weights)) if node}
    if len(users(weights)) != 2 or set(nodes) != {"isnan", "where"}:
        return None
    condition, zero, kept = (guard := nodes["where"]).operands
    is_guard = only_user(nodes["isnan"].result) == guard and condition == nodes["isnan"].result
    fits = kept == weights and scalar_of(zero) == 0 and same_extents(guard.result, weights)
    return guard if is_guard and fits else None


def _second_product(weights: ir.Value) -> Node | None:
    while (user := only_user(weights)) and _keeps_matrices(user):
        weights = user.result
    is_product = user and user.name in _PRODUCTS and user.operands[0] == weights
    return user if user and is_product and not user.attrs.transpose_a else None


def _is_plain(product: Node) -> bool:
    """Whether it is of floats of one dtype, with as many matrices on each side."""
    if not all(map(has_formulas, product.operands)):
        return False
    left, right = map(extents_of, product.operands)
    if len(left) < 2 or 0 in (*left, *right):
        return False
    dtype = product.spec.dtype
    is_batched = are_equal(product.result, [math.prod(left[:-2])], [math.prod(right[:-2])])
    return is_batched and is_float(dtype) and {*map(dtype_of, product.operands)} == {dtype}


def _scaler(value: ir.Value) -> Node | None:
    """The op that scales `value` by a constant, before any reshapes, if it serves nothing else."""
    while (node := producer(value, *RESHAPES)) and len(users(value)) == 1:
        value = node.operands[0]
    node = producer(value)
    return node if node and len(users(value)) == 1 and _scaling(node) else None


def _unscaled(value: ir.Value) -> tuple[ir.Value, float]:
    """The same elements in the same order, but for a constant factor."""
    scaled = _scaling(node) if (node := _scaler(value)) else None
    return scaled or (value, 1.0)


def _as_heads(value: ir.Value, like: ir.Value, heads: Extents, is_transposed: bool) -> ir.Value:
    matrices = reshape(value, (*heads, *extents_of(like)[-2:]))
    return ops.transpose(matrices, axes=(0, 1, 3, 2)) if is_transposed else matrices


def _as_mask(mask: ir.Value, is_inverted: bool, scores: Extents, heads: Extents) -> ir.Value:
    mask = ops.logical_not(mask) if is_inverted else mask
    if len(shape_of(mask)) <= 3 or len(scores) <= 4:
        return mask
    matrix = extents_of(mask)[-2:]
    return reshape(broadcast_to(mask, (*scores[:-2], *matrix)), (*heads, *matrix))


def _build(scores: _Scores, second: Node, zero_nans: bool) -> ir.Value:
    first = scores.steps[-1]
    shape = scores.masked_shape or max((extents_of(step.result) for step in scores.steps), key=len)
    batch = (1, *shape[:-2])
    heads = math.prod(batch[:-1]), batch[-1]
    (left, right), values = first.operands, second.operands[1]
    (query, query_scale), (key, key_scale) = _unscaled(left), _unscaled(right)
    attention = ops.nn.attention(
        _as_heads(query, left, heads, first.attrs.transpose_a),
        _as_heads(key, right, heads, not first.attrs.transpose_b),
        _as_heads(values, values, heads, second.attrs.transpose_b),
        *(_as_mask(mask, inverted, shape, heads) for mask, inverted in reversed(scores.masks)),
        scale=scores.scale * query_scale * key_scale,
        fill=scores.fill,
        zero_nans=zero_nans,
    )
    return with_type(reshape(attention, extents_of(second.result)), second.result.type)


@register_pass("relay-recognize-attention")
def recognize_attention(rewriter: Rewriter) -> None:
    """Replace two matrix products round a softmax by `nn.attention`."""
    for softmax in rewriter.nodes("nn.softmax"):
        rank = softmax.spec.rank
        if rank < 2 or softmax.attrs.axis % rank != rank - 1:
            continue
        guard = _nan_guard(softmax.result)
        second = _second_product((guard or softmax).result)
        scores = _trace_scores(softmax.operands[0], _Scores())
        if second and scores and _is_plain(second) and _is_plain(scores.steps[-1]):
            guards = [guard.operands[0].owner, guard] if guard else []
            scalers = filter(None, map(_scaler, scores.steps[-1].operands))
            with rewriter.at(second, *reversed(scores.steps), *scalers, softmax, *guards):
                rewriter.replace(second, _build(scores, second, guard is not None))
