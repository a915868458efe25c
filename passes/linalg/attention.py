"""Attention, with the queries along the last axis of every stage.

A vector then holds several queries, so the softmax needs no sum across lanes, and keys and values
are read one element at a time, in whatever layout they have. Each run of queries is independent,
which lets a back end hold the scores of only a few at a time.
"""

from baton.ir.dialect import Node
from baton.ir.dialect.types import accumulator_dtype
from baton.passes.codegen.emit import Number, call, compare, select
from baton.passes.linalg.checks import require_broadcast, require_equal
from baton.passes.linalg.compute import compute, contract, largest, reshape, total
from baton.passes.linalg.registry import lowering
from baton.passes.linalg.tensor import IRTensor, Position


def _transposed(tensor: IRTensor) -> IRTensor:
    tensor = reshape(tensor, (1,) * (4 - tensor.rank) + tensor.shape)
    *outer, rows, columns = tensor.shape
    return compute((*outer, columns, rows), tensor.dtype, lambda i: tensor[*i[:2], i[3], i[2]])


@lowering("nn.attention")
def attention(
    node: Node, query: IRTensor, key: IRTensor, value: IRTensor, *masks: IRTensor
) -> IRTensor:
    (*heads, queries, depth), (keys, width) = query.shape, value.shape[2:]
    dtype, attrs = accumulator_dtype(query.dtype), node.attrs
    by_key, by_query = (*heads, keys, queries), (*heads, queries)
    found, wanted = (*key.shape, *value.shape[:2]), (*heads, keys, depth, *heads)
    for pair in zip(found, wanted, strict=True):
        require_equal(*pair, "the queries, the keys and the values do not fit together")
    for mask in masks:
        require_broadcast(mask.shape, (*heads, queries, keys))
    masks = tuple(map(_transposed, masks))

    def of_query(tensor: IRTensor, i: Position) -> Number:
        return tensor[*i[:2], i[3]]

    def masked(i: Position) -> Number:
        score = products[i]
        for mask in (each.broadcast_at(i) for each in masks):
            score = select(mask, score, attrs.fill) if mask.dtype == bool else score + mask
        return score

    def power(i: Position) -> Number:
        result = call("math.exp", scores[i] - of_query(peaks, i))
        return select(compare("!=", result, result), 0, result) if attrs.zero_nans else result

    def inverse(i: Position) -> Number:
        return select(compare("==", sums[i], 0), 0, 1 / sums[i])

    scaled = compute(
        (*heads, depth, queries), dtype, lambda i: query[*i[:2], i[3], i[2]] * attrs.scale
    )
    products = contract(
        by_key, dtype, (depth,), lambda i, d: (key[*i[:3], *d], scaled[*i[:2], *d, i[3]])
    )
    scores = compute(by_key, dtype, masked)
    peaks = largest(by_query, dtype, (keys,), lambda i, n: scores[*i[:2], *n, i[2]])
    powers = compute(by_key, dtype, power)
    sums = total(by_query, dtype, (keys,), lambda i, n: powers[*i[:2], *n, i[2]])
    factors = compute(by_query, dtype, inverse)
    mixed = contract(
        (*heads, width, queries),
        dtype,
        (keys,),
        lambda i, n: (value[*i[:2], *n, i[2]], powers[*i[:2], *n, i[3]]),
    )
    means = compute(mixed.shape, dtype, lambda i: mixed[i] * of_query(factors, i))
    return _transposed(means)
