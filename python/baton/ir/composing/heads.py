"""Attention on tensors of the shape [batch, heads, tokens, width], for the ops that contain it.

The keys and the values may have fewer heads than the queries. They are never repeated in memory.
"""

import math
from collections.abc import Sequence

from baton.errors import ModelError
from baton.ir.composing import arrays
from baton.ir.composing.arrays import cast, reshape, transpose, unrounded, unsqueeze, where
from baton.ir.composing.checks import assume_same, require_same
from baton.ir.composing.tensor import Extent, Tensor, apply


def split_heads(x: Tensor, heads: int) -> Tensor:
    """From [batch, tokens, heads * width]."""
    batch, tokens, hidden = x.extents
    if heads < 1 or (isinstance(hidden, int) and hidden % heads):
        raise ModelError(f"{x.spec} cannot be split into {heads} heads")
    return transpose(reshape(x, [batch, tokens, heads, hidden // heads]), [0, 2, 1, 3])


def join_heads(x: Tensor) -> Tensor:
    return arrays.merge_axes(transpose(x, [0, 2, 1, 3]), 2)


def after_past(past: Tensor | None, new: Tensor) -> Tensor:
    return new if past is None else arrays.concatenate([past, new], 2)


def usual_scale(query: Tensor) -> float:
    return 1 / math.sqrt(query.known_extent(-1))


def attend(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    masks: Sequence[Tensor],
    scale: float,
    softcap: float = 0,
) -> Tensor:
    """A mask of floats is added to the scores. One of bools says which keys a query sees."""
    masks = [mask if mask.dtype == bool else cast(mask, query.dtype) for mask in masks]
    _require_fit(query, key, value, masks)
    key, value = (_for_each_head(x, query) for x in (key, value))
    attrs = {"scale": scale, "fill": -math.inf, "softcap": softcap or None}
    return apply("nn.attention", query, key, value, *masks, **attrs)


def _require_fit(query: Tensor, key: Tensor, value: Tensor, masks: Sequence[Tensor]) -> None:
    """Guards say that open extents agree, so that the kernel need not check them."""
    for a, b, axis in (query, key, 0), (query, key, 3), *((key, value, i) for i in range(3)):
        require_same(a.extent(axis), b.extent(axis))
    scores = [*query.extents[:3], key.extent(2)]
    for mask in masks:
        for pair in zip(mask.extents[::-1], scores[::-1], strict=False):
            assume_same(*pair)


def _group_size(query: Tensor, key: Tensor) -> Extent:
    """How many heads of the queries share one of the keys."""
    heads, shared = query.extent(1), key.extent(1)
    if not isinstance(heads, int) or not isinstance(shared, int):
        [group] = arrays.to_extents(arrays.as_tensor(heads) // shared)
        require_same(heads, group * shared)
        return group
    if not shared or heads % shared:
        raise ModelError(f"{heads} heads of queries cannot share {shared} heads of keys")
    return heads // shared


def _for_each_head(x: Tensor, query: Tensor) -> Tensor:
    """These are only moves, so they become indexing in the kernel that reads them."""
    group = _group_size(query, x)
    if isinstance(group, int) and group == 1:
        return x
    batch, shared, *matrix = x.extents
    repeated = arrays.broadcast_to(unsqueeze(x, 2), [batch, shared, group, *matrix])
    return reshape(repeated, [batch, query.extent(1), *matrix])


# The steps of `attend`, for an op that puts something between them or has one as an output.


def score(query: Tensor, key: Tensor, scale: float) -> Tensor:
    """In float32 at least."""
    return _grouped_product(query, transpose(key, [0, 1, 3, 2])) * scale


def cap(scores: Tensor, limit: float) -> Tensor:
    return apply("tanh", scores / limit) * limit if limit > 0 else scores


def apply_masks(scores: Tensor, masks: Sequence[Tensor]) -> Tensor:
    for mask in masks:
        is_flags = mask.dtype == bool
        scores = where(mask, scores, -math.inf) if is_flags else scores + cast(mask, scores.dtype)
    return scores


def mix(weights: Tensor, value: Tensor) -> Tensor:
    """In float32 at least."""
    return _grouped_product(cast(weights, value.dtype), value)


def _grouped_product(rows: Tensor, shared: Tensor) -> Tensor:
    """The heads that share a matrix are multiplied with it as one taller matrix."""
    batch, heads, tokens, depth = rows.extents
    tall = reshape(rows, [batch, shared.extent(1), _group_size(rows, shared) * tokens, depth])
    product = arrays.matmul(tall, shared, unrounded(rows))
    return reshape(product, [batch, heads, tokens, shared.extent(3)])
