"""Lowerings for ops that go through an axis in order, which would leave a GPU one thread a row.

Each does more work than the usual one, in stages whose elements are independent.
"""

import math
from collections.abc import Callable
from typing import TypeGuard

from baton.ir.dialect import Node
from baton.ir.geometry import reduced_axes
from baton.passes.codegen.emit import (
    Idx,
    Number,
    ceil_div,
    fold,
    least,
    less,
    maximum,
    minimum,
    number,
    select,
)
from baton.passes.codegen.emit.numbers import INT32
from baton.passes.linalg import indexing, ordering, reduction
from baton.passes.linalg.axes import count, replaced
from baton.passes.linalg.compute import compute, convert, reshape, total
from baton.passes.linalg.lists import clamped, sort_key
from baton.passes.linalg.registry import Lowered, lowering
from baton.passes.linalg.shape import flipped
from baton.passes.linalg.tensor import IRTensor, Position

# One thread soon gets through a row of this length.
_SHORT = 16


def _is_long(extent: Idx) -> TypeGuard[int]:
    return isinstance(extent, int) and _SHORT < extent < 2**30


@lowering("argmax", "argmin", kind="cuda")
def search(node: Node, data: IRTensor) -> IRTensor:
    is_long = _is_long(count(data.shape, reduced_axes(node)))
    return (reduction.search_twice if is_long else reduction.search_in_order)(node, data)


@lowering("cumsum", "cumprod", kind="cuda")
def accumulate(node: Node, data: IRTensor) -> IRTensor:
    if node.attrs.axis is None:
        data = reshape(data, (math.prod(data.shape),))
    if node.name == "cumprod" or not _is_long(data.shape[axis := node.attrs.axis or 0]):
        return ordering.accumulate(node, data, by_row=True)

    def in_order(tensor: IRTensor) -> IRTensor:
        return flipped(tensor, axis) if node.attrs.reverse else tensor

    return in_order(_scan(in_order(convert(data, node.spec.dtype)), axis, node.attrs.exclusive))


def _scan(data: IRTensor, axis: int, is_exclusive: bool) -> IRTensor:
    """Cuts the axis into pieces. A result sums the pieces before it, and part of its own."""
    length = data.shape[axis]

    def sums(extent: Idx, span: Callable[[Idx], tuple[Idx, Idx]]) -> IRTensor:
        def term(i: Position, k: Position) -> Number:
            piece, stop = span(i[axis])
            along = piece * _SHORT + k[0]
            return select(
                less(along, stop), data[replaced(i, [axis], [least(along, length - 1)])], 0
            )

        return total(replaced(data.shape, [axis], [extent]), data.dtype, [_SHORT], term)

    own = sums(length, lambda k: (k // _SHORT, k if is_exclusive else k + 1))
    if not _is_long(length):
        return own
    before = _scan(sums(ceil_div(length, _SHORT), lambda k: (k, length)), axis, is_exclusive=True)
    return compute(
        own.shape, own.dtype, lambda i: before[replaced(i, [axis], [i[axis] // _SHORT])] + own[i]
    )


@lowering("argsort", kind="cuda")
def argsort(node: Node, data: IRTensor) -> IRTensor:
    """A merge sort from the bottom up, with a stage for each width of the runs."""
    if not _is_long(length := data.shape[node.attrs.axis]):
        return ordering.argsort(node, data)
    order = compute(data.shape, INT32, lambda i: i[node.attrs.axis])
    for level in range((length - 1).bit_length()):
        order = _merge(node, data, order, 1 << level)
    return order


def _merge(node: Node, data: IRTensor, order: IRTensor, width: int) -> IRTensor:
    """One round of the sort. Each position finds its element by binary search in two runs."""
    axis, length = node.attrs.axis, data.shape[node.attrs.axis]

    def element(i: Position) -> Number:
        def along(tensor: IRTensor, k: Number) -> Number:
            return tensor[replaced(i, [axis], [clamped(maximum(k, 0), length)])]

        def overtakes(right: Number, left: Number) -> Number:
            a, b = (along(data, along(order, k)) for k in (right, left))
            return sort_key(a, node.attrs.is_ascend) < sort_key(b, node.attrs.is_ascend)

        def bisect(_: Idx, limits: list[Number]) -> list[Number]:
            low, high = limits
            left = (low + high) >> 1
            is_too_far = (low >= high) | overtakes(both - left - 1, left)
            return [select(is_too_far, low, left + 1), select(is_too_far, left, high)]

        place = number(i[axis], INT32)
        start = place & (-2 * width)
        middle, end = minimum(start + width, length), minimum(start + 2 * width, length)
        # The heads of the two runs, when this place is filled, add up to this.
        both = place + middle
        limits = [maximum(start, both - end), minimum(place, middle)]
        left, _ = fold(width.bit_length(), limits, bisect)
        right = both - left
        from_right = (right < end) & ((left >= middle) | overtakes(right, left))
        return along(order, select(from_right, right, left))

    return compute(data.shape, INT32, element)


@lowering("topk", kind="cuda")
def top_k(node: Node, data: IRTensor) -> Lowered:
    if not _is_long(data.shape[node.attrs.axis]):
        return ordering.top_k(node, data)
    best = compute(ordering.top_shape(node, data), INT32, argsort(node, data).__getitem__)
    return ordering.top_result(node, data, best)


@lowering("scatter_nd", kind="cuda")
def scatter_nd(node: Node, data: IRTensor, indices: IRTensor, updates: IRTensor) -> IRTensor:
    return indexing.scatter_nd(node, data, indices, updates, by_element=True)


@lowering("scatter_elements", kind="cuda")
def scatter_elements(node: Node, data: IRTensor, indices: IRTensor, updates: IRTensor) -> IRTensor:
    return indexing.scatter_elements(node, data, indices, updates, by_row=True)
