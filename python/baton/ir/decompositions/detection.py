"""Ops that choose among the boxes of a detector, which are `[image, box, field]`."""

import math

import numpy as np

from baton.ir.composing import arrays
from baton.ir.composing.arrays import (
    arange,
    cast,
    maximum,
    minimum,
    scalar,
    take,
    unsqueeze,
    where,
    widen,
)
from baton.ir.composing.checks import checked_shape
from baton.ir.composing.tensor import Tensor, apply, constant
from baton.ir.decompositions.ordering import argsort
from baton.ir.decompositions.registry import Attrs, decomposition
from baton.ir.decompositions.resampling import real

# An overlap that float32 would round to the threshold counts as reaching it.
_JUST_BELOW = 1 - 2**-24


def _picked(rows: Tensor, order: Tensor) -> Tensor:
    return apply("take", rows, order, axis=1, batch_dims=1)


def _or_dropped(is_kept: Tensor, rows: Tensor) -> Tensor:
    return where(unsqueeze(is_kept, *range(2, rows.rank)), rows, -1)


def _to_front(is_kept: Tensor, *tables: Tensor) -> tuple[Tensor, ...]:
    """Each image's count of kept rows, and each table with those first and -1 after them."""
    order = argsort(~is_kept)
    is_filled = _picked(is_kept, order)
    count = arrays.reduce("sum", cast(is_kept, np.int32), [1])
    return count, *(_or_dropped(is_filled, _picked(each, order)) for each in tables)


def _has_class(attrs: Attrs, boxes: Tensor) -> Tensor:
    return constant(True) if attrs.id_index < 0 else take(boxes, attrs.id_index, 2) >= 0


def _positions(boxes: Tensor) -> Tensor:
    return arrays.broadcast_to(arange(boxes.extent(1)), boxes.extents[:2])


@decomposition("vision.get_valid_counts")
def get_valid_counts(attrs: Attrs, boxes: Tensor, threshold: Tensor) -> tuple[Tensor, ...]:
    scores = widen(take(boxes, attrs.score_index, 2))
    is_valid = (scores > cast(scalar(threshold), scores.dtype)) & _has_class(attrs, boxes)
    return _to_front(is_valid, boxes, _positions(boxes))


def _survivors(
    attrs: Attrs, ranked: Tensor, is_eligible: Tensor, limit: Tensor, threshold: Tensor
) -> Tensor:
    first, second = (real(take(ranked, np.add(x, attrs.coord_start), 2)) for x in ([0, 1], [2, 3]))
    corners = arrays.concatenate([minimum(first, second), maximum(first, second)], 2)
    if attrs.id_index >= 0 and not attrs.force_suppress:
        # Each class moves to an area of its own, where it overlaps no other.
        counts = unsqueeze(is_eligible, 2) & apply("isfinite", corners)
        reach = arrays.reduce("max", where(counts, apply("abs", corners), 0), [1, 2], True)
        corners += real(take(ranked, [attrs.id_index], 2)) * (2 * reach + 1)
    limit = where(limit < 0, arrays.as_tensor(ranked.extent(1)), limit)
    return apply("vision.suppress_overlaps", corners, is_eligible, limit, threshold * _JUST_BELOW)


@decomposition("vision.non_max_suppression")
def non_max_suppression(
    attrs: Attrs, boxes: Tensor, counts: Tensor, indices: Tensor, limit: Tensor, threshold: Tensor
) -> Tensor | tuple[Tensor, ...]:
    boxes = checked_shape(boxes, [*indices.extents, None])
    counts = checked_shape(counts, boxes.extents[:1])
    limit, threshold = cast(scalar(limit), np.int64), real(scalar(threshold))
    positions, suppresses = _positions(boxes), threshold > 0
    is_valid = positions < unsqueeze(cast(counts, np.int64), 1)
    scores = where(is_valid, take(boxes, attrs.score_index, 2), -math.inf)
    order = where(suppresses, argsort(scores, ascending=False), positions)
    ranked = _picked(boxes, order)

    is_eligible = (_picked(scores, order) > 0) & _has_class(attrs, ranked)
    if attrs.top_k > 0:
        is_eligible &= positions < attrs.top_k
    is_kept = where(suppresses, _survivors(attrs, ranked, is_eligible, limit, threshold), is_valid)
    if attrs.return_indices:
        count, kept = _to_front(is_kept, _picked(cast(indices, np.int32), order))
        return kept, unsqueeze(count, 1)
    return (
        _to_front(is_kept, ranked)[1] if attrs.invalid_to_bottom else _or_dropped(is_kept, ranked)
    )
