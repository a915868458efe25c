"""Attention, as plain stages. Marks on them let a back end run them all as one template."""

from baton.ir.dialect import Node
from baton.ir.dialect.types import accumulator_dtype
from baton.passes.codegen.emit import Number, call, compare, select
from baton.passes.linalg.checks import require_broadcast, require_equal
from baton.passes.linalg.compute import compute, contract, largest, total
from baton.passes.linalg.marks import mark, mark_roles
from baton.passes.linalg.registry import lowering
from baton.passes.linalg.tensor import IRTensor, Position

ATTENTION = "baton.attention"
"""On the last stage of the lowering: whether a weight that is NaN counts as 0."""


@lowering("nn.attention")
def attention(
    node: Node, query: IRTensor, key: IRTensor, value: IRTensor, *masks: IRTensor
) -> IRTensor:
    (*rows, depth), (keys, width) = query.shape, value.shape[2:]
    dtype, attrs = accumulator_dtype(query.dtype), node.attrs
    found, wanted = (*key.shape, *value.shape[:2]), (*rows[:2], keys, depth, *rows[:2])
    for pair in zip(found, wanted, strict=True):
        require_equal(*pair, "the queries, the keys and the values do not fit together")
    for mask in masks:
        require_broadcast(mask.shape, (*rows, keys))

    def score(i: Position) -> Number:
        scaled = products[i] * attrs.scale
        if attrs.softcap > 0:
            scaled = call("math.tanh", scaled * (1 / attrs.softcap)) * attrs.softcap
        for mask in (each.broadcast_at(i) for each in masks):
            scaled = select(mask, scaled, attrs.fill) if mask.dtype == bool else scaled + mask
        return scaled

    def weight(i: Position) -> Number:
        power = call("math.exp", scores[i] - peaks[i[:3]])
        return select(compare("==", power, power), power, 0) if attrs.zero_nans else power

    def mean(i: Position) -> Number:
        # A value that is not finite gives NaN even if all the weights are 0.
        return mixed[i] / select(compare("==", sums[i[:3]], 0), 1, sums[i[:3]])

    products = contract(
        (*rows, keys), dtype, (depth,), lambda i, d: (query[*i[:3], *d], key[*i[:2], i[3], *d])
    )
    scores = compute(products.shape, dtype, score)
    peaks = largest(rows, dtype, (keys,), lambda i, n: scores[*i, *n])
    weights = compute(scores.shape, dtype, weight)
    sums = total(rows, dtype, (keys,), lambda i, n: weights[*i, *n])
    mixed = contract(
        (*rows, width), dtype, (keys,), lambda i, n: (weights[*i[:3], *n], value[*i[:2], *n, i[3]])
    )
    means = compute(mixed.shape, dtype, mean)
    mark_roles(products=products, scores=scores, weights=weights, mixed=mixed)
    mark(means, ATTENTION, attrs.zero_nans)
    return means
