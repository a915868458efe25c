"""Ops that reduce over some axes. Each keeps those axes with extent 1, until a last reshape."""

import math
import operator
from collections.abc import Callable, Sequence

import numpy as np

from baton.ir.dialect import Node
from baton.ir.dialect.types import accumulator_dtype, value_range
from baton.ir.geometry import reduced_axes
from baton.ir.index import typical
from baton.passes.codegen.emit import (
    Idx,
    Number,
    call,
    compare,
    greatest,
    linearize,
    maximum,
    minimum,
    number,
    select,
)
from baton.passes.codegen.emit.numbers import INT32
from baton.passes.linalg.arithmetic import divide
from baton.passes.linalg.axes import collapsed, count, replaced, sum_dtype, sum_over
from baton.passes.linalg.checks import require_broadcast, require_equal
from baton.passes.linalg.compute import compute, reduce, reduce_many, reshape
from baton.passes.linalg.registry import lowering
from baton.passes.linalg.tensor import IRTensor, Position, static_shape

_LONG_ROW = 32
_LAST_INT32 = 2**31 - 1


def shape_result(node: Node, kept: IRTensor) -> IRTensor:
    if node.attrs.keepdims:
        return kept
    axes = reduced_axes(node)
    return reshape(kept, [extent for axis, extent in enumerate(kept.shape) if axis not in axes])


def _divided(sums: IRTensor, divisor: Idx, dtype: np.dtype) -> IRTensor:
    return compute(sums.shape, dtype, lambda i: divide(sums[i], number(divisor, sums.dtype)))


def _fold(node: Node, data: IRTensor, start: float, combine: Callable[..., Number]) -> IRTensor:
    axes = reduced_axes(node)

    def step(i: Position, k: Position, partial: Number) -> Number:
        return combine(partial, data[replaced(i, axes, k)])

    extents = [data.shape[axis] for axis in axes]
    return shape_result(node, reduce(collapsed(data.shape, axes), data.dtype, extents, start, step))


@lowering("max", "any", "min", "all")
def reduce_extreme(node: Node, data: IRTensor) -> IRTensor:
    lowest, highest = value_range(data.dtype)
    start, combine = (lowest, maximum) if node.name in ("max", "any") else (highest, minimum)
    return _fold(node, data, start, combine)


@lowering("prod")
def reduce_product(node: Node, data: IRTensor) -> IRTensor:
    return _fold(node, data, 1, operator.mul)


@lowering("sum")
def reduce_sum(node: Node, data: IRTensor) -> IRTensor:
    if data.dtype == bool:
        return _fold(node, data, False, maximum)
    return shape_result(
        node, sum_over(data.shape, data.dtype, reduced_axes(node), data.__getitem__)
    )


@lowering("collapse_sum_to", "collapse_sum_like")
def collapse_sum(node: Node, data: IRTensor, like: IRTensor | None = None) -> IRTensor:
    if like and node.operands[0].type == node.result.type:
        # In a gradient, unknown extents mostly turn out equal.
        for found, wanted in zip(data.shape, like.shape, strict=True):
            require_equal(found, wanted, "cannot sum over an extent that was not known")
        return data
    # Which axes are summed over depends on the result's extents.
    shape = static_shape(*node.spec.shape)
    require_broadcast(shape, data.shape)
    kept = (1,) * (data.rank - len(shape)) + shape
    axes = [axis for axis in reduced_axes(node) if kept[axis] == 1]
    return reshape(sum_over(data.shape, data.dtype, axes, data.__getitem__), shape)


@lowering("mean")
def mean(node: Node, data: IRTensor) -> IRTensor:
    axes = reduced_axes(node)
    sums = sum_over(data.shape, sum_dtype(data.dtype), axes, data.__getitem__)
    return shape_result(node, _divided(sums, count(data.shape, axes), data.dtype))


@lowering("variance")
def variance(node: Node, data: IRTensor, center: IRTensor) -> IRTensor:
    require_broadcast(center.shape, data.shape)

    def square(i: Position) -> Number:
        deviation = data[i] - center.broadcast_at(i)
        return deviation * deviation

    axes = reduced_axes(node)
    divisor = greatest(count(data.shape, axes) - node.attrs.unbiased, 0)
    squares = sum_over(data.shape, data.dtype, axes, square)
    return shape_result(node, _divided(squares, divisor, data.dtype))


@lowering("argmax", "argmin")
def search(node: Node, data: IRTensor) -> IRTensor:
    """Vectors run along the result unless rows are long, and then along the rows."""
    axes = reduced_axes(node)
    after = count(data.shape, range(max(axes, default=0) + 1, data.rank))
    is_by_rows = after == 1 and typical(count(data.shape, axes)) >= _LONG_ROW
    return (search_twice if is_by_rows else search_in_order)(node, data)


def search_twice(node: Node, data: IRTensor) -> IRTensor:
    """Two reductions that may be reordered: the best value, and then its position."""
    axes = reduced_axes(node)
    shape, extents = collapsed(data.shape, axes), [data.shape[axis] for axis in axes]
    lowest, highest = value_range(data.dtype)
    worst, better = (lowest, maximum) if node.name == "argmax" else (highest, minimum)
    nowhere, preferred = (0, maximum) if node.attrs.select_last_index else (_LAST_INT32, minimum)

    def find(i: Position, k: Position, place: Number) -> Number:
        x = data[replaced(i, axes, k)]
        is_best = compare("==", x, best[i]) | compare("!=", x, x)
        return preferred(place, select(is_best, number(linearize(k, extents), INT32), nowhere))

    best = reduce(
        shape, data.dtype, extents, worst, lambda i, k, x: better(x, data[replaced(i, axes, k)])
    )
    places = reduce(shape, INT32, extents, nowhere, find)
    # An open axis may turn out empty.
    found = compute(shape, INT32, lambda i: minimum(places[i], greatest(math.prod(extents) - 1, 0)))
    return shape_result(node, found)


def search_in_order(node: Node, data: IRTensor) -> IRTensor:
    axes, wants_last = reduced_axes(node), node.attrs.select_last_index
    extents = [data.shape[axis] for axis in axes]
    lowest, highest = value_range(data.dtype)
    start, beats = (lowest, ">") if node.name == "argmax" else (highest, "<")

    def step(i: Position, k: Position, state: list[Number]) -> Sequence[Number]:
        x, (best, place) = data[replaced(i, axes, k)], state
        is_nan = compare("!=", x, x)
        if wants_last:
            wins = compare(beats + "=", x, best) | is_nan
        else:
            wins = compare(beats, x, best) | (is_nan & compare("==", best, best))
        return select(wins, x, best), select(wins, linearize(k, extents), place)

    starts = [(accumulator_dtype(data.dtype), start), (np.dtype(np.int32), 0)]
    return shape_result(node, reduce_many(collapsed(data.shape, axes), starts, extents, step)[1])


@lowering("nn.cross_entropy", "nn.cross_entropy_with_logits")
def cross_entropy(node: Node, predictions: IRTensor, targets: IRTensor) -> IRTensor:
    def term(i: Position) -> Number:
        x = predictions[i]
        return -(call("math.log", x) if node.name == "nn.cross_entropy" else x) * targets[i]

    for found, wanted in zip(predictions.shape, targets.shape, strict=True):
        require_equal(found, wanted, "the predictions and the targets differ in shape")
    sums = sum_over(predictions.shape, predictions.dtype, (0, 1), term)
    return reshape(_divided(sums, predictions.shape[0], predictions.dtype), ())
