"""Ops that sort, or that go through an axis in order."""

import math

import numpy as np

from baton.ir.dialect import Node
from baton.ir.dialect.types import accumulator_dtype, is_float
from baton.passes.codegen.emit import (
    Idx,
    Number,
    Operand,
    bounds,
    compare,
    fold,
    least,
    loop,
    maximum,
    minimum,
    number,
    repeat_while,
    select,
    when,
)
from baton.passes.linalg.axes import replaced
from baton.passes.linalg.checks import require_equal
from baton.passes.linalg.compute import compute, convert, reshape
from baton.passes.linalg.procedure import Buffer, procedure
from baton.passes.linalg.registry import Lowered, lowering
from baton.passes.linalg.tensor import Extents, IRTensor, Position


def clamped(position: Number, extent: Idx) -> Idx:
    return minimum(position, extent - 1).to_index(0, max(bounds(extent)[1] - 1, 0))


def _is_below(a: Number, b: Number) -> Number:
    """`a < b`, with NaN above everything."""
    if is_float(a.dtype):
        return (a < b) | (compare("==", a, a) & compare("!=", b, b))
    return a < b


def precedes(node: Node, a: Number, b: Number) -> Number:
    return _is_below(a, b) if node.attrs.is_ascend else _is_below(b, a)


@lowering("argsort")
def argsort(node: Node, data: IRTensor) -> IRTensor:
    """A merge sort from the bottom up, which is stable and never worse than n log n."""
    axis, count = node.attrs.axis, data.shape[node.attrs.axis]

    def sort_row(row: Position, order: Buffer, merged: Buffer) -> None:
        def at(k: Idx) -> Position:
            return replaced(row, [axis], [k])

        def merge_runs(state: list[Number]) -> list[Number]:
            [width] = state

            def place(k: Idx, heads: list[Number]) -> list[Number]:
                start = number(k) & (-2 * width)
                middle, end = minimum(start + width, count), minimum(start + 2 * width, count)
                is_new = compare("==", start, k)
                left, right = select(is_new, start, heads[0]), select(is_new, middle, heads[1])
                first, second = (order[at(clamped(head, count))] for head in (left, right))
                a, b = (data[at(clamped(each, count))] for each in (first, second))
                from_right = (right < end) & ((left >= middle) | precedes(node, b, a))
                merged[at(k)] = select(from_right, second, first)
                return [select(from_right, left, left + 1), select(from_right, right + 1, right)]

            fold(count, [number(0), number(0)], place)
            with loop(count) as k:
                order[at(k)] = merged[at(k)]
            return [2 * width]

        with loop(count) as k:
            order[at(k)] = k
        repeat_while([number(1)], lambda state: state[0] < count, merge_runs)

    outputs = [(data.shape, np.int64)] * 2
    return procedure(outputs, replaced(data.shape, [axis], [1]), sort_row)[0]


@lowering("topk")
def top_k(node: Node, data: IRTensor) -> Lowered:
    """Keeps the best so far in a heap with the worst on top, so most elements cost one test."""
    axis, extent = node.attrs.axis, data.shape[node.attrs.axis]
    shape = top_shape(node, data)
    count = shape[axis]

    def select_row(row: Position, heap: Buffer) -> None:
        def slot(k: Operand) -> Position:
            return replaced(row, [axis], [clamped(number(k), count)])

        def is_better(first: Number, second: Number) -> Number:
            a, b = (data[replaced(row, [axis], [clamped(x, extent)])] for x in (first, second))
            return precedes(node, a, b) | ((first < second) & ~precedes(node, b, a))

        def sink(item: Number, start: Idx, size: Idx) -> None:
            """Put `item` in the hole at `start`, or below it."""

            def descend(state: list[Number]) -> list[Number]:
                hole, left = state[0], 2 * state[0] + 1
                right_is_worse = (left + 1 < size) & is_better(
                    heap[slot(left)], heap[slot(left + 1)]
                )
                child = left + right_is_worse.astype(np.int64)
                goes_on = (left < size) & is_better(item, heap[slot(child)])
                heap[slot(hole)] = select(goes_on, heap[slot(child)], item)
                return [child, goes_on]

            repeat_while([number(start), number(True, bool)], lambda state: state[1], descend)

        with loop(count) as k:
            heap[slot(k)] = k
        with loop(count) as k:
            sink(number(count - 1 - k), count - 1 - k, count)
        with loop(extent, start=count) as k, when(is_better(number(k), heap[slot(0)])):
            sink(number(k), 0, count)
        with loop(count, start=1) as k:
            last = heap[slot(count - k)]
            heap[slot(count - k)] = heap[slot(0)]
            sink(last, 0, count - k)

    [indices] = procedure(
        [(shape, np.int64)], replaced(shape, [axis], [least(count, 1)]), select_row
    )
    return top_result(node, data, indices)


def top_shape(node: Node, data: IRTensor) -> Extents:
    axis, k = node.attrs.axis, node.attrs.k
    return replaced(data.shape, [axis], [least(data.shape[axis], k)]) if k >= 1 else data.shape


def top_result(node: Node, data: IRTensor, indices: IRTensor) -> Lowered:
    axis = node.attrs.axis

    def value(i: Position) -> Number:
        return data[replaced(i, [axis], [clamped(indices[i], data.shape[axis])])]

    if node.attrs.ret_type == "indices":
        return indices
    values = compute(indices.shape, data.dtype, value)
    return values if node.attrs.ret_type == "values" else (values, indices)


@lowering("cumsum", "cumprod")
def accumulate(node: Node, data: IRTensor) -> IRTensor:
    is_sum, axis = node.name == "cumsum", node.attrs.axis or 0
    if node.attrs.axis is None:
        data = reshape(data, (math.prod(data.shape),))
    data = convert(data, node.spec.dtype)
    # The error of a running sum grows with its length, so floats are summed in float64.
    running = np.float64 if is_sum and is_float(data.dtype) else accumulator_dtype(data.dtype)

    def scan_row(row: Position, result: Buffer) -> None:
        def step(k: Idx, state: list[Number]) -> list[Number]:
            i, [before] = replaced(row, [axis], [k]), state
            element = data[i].astype(before.dtype)
            after = before + element if is_sum else before * element
            result[i] = before if node.attrs.exclusive else after
            return [after]

        fold(data.shape[axis], [number(0 if is_sum else 1, running)], step)

    return procedure([(data.shape, data.dtype)], replaced(data.shape, [axis], [1]), scan_row)[0]


def _overlap(a: list[Number], b: list[Number], threshold: Number) -> Number:
    height, width = (minimum(a[i + 2], b[i + 2]) - maximum(a[i], b[i]) for i in (0, 1))
    first_area, second_area = ((box[2] - box[0]) * (box[3] - box[1]) for box in (a, b))
    shared = height * width
    return (height > 0) & (width > 0) & (shared / (first_area + second_area - shared) > threshold)


@lowering("vision.suppress_overlaps")
def suppress_overlaps(
    node: Node, boxes: IRTensor, eligible: IRTensor, limit: IRTensor, threshold: IRTensor
) -> IRTensor:
    for found, wanted in zip(boxes.shape, (*eligible.shape, 4), strict=True):
        require_equal(found, wanted, "the boxes do not fit their flags")
    *rows, count = eligible.shape

    def suppress_row(row: Position, kept: Buffer, winners: Buffer) -> None:
        def box(k: Idx) -> list[Number]:
            return [boxes[*row, k, corner] for corner in range(4)]

        def consider(k: Idx, state: list[Number]) -> list[Number]:
            [found], candidate = state, box(k)

            def challenge(state: list[Number]) -> list[Number]:
                rival = box(clamped(winners[*row, clamped(state[0], count)], count))
                return [state[0] + 1, ~_overlap(candidate, rival, threshold[()])]

            start = [number(0), eligible[*row, k] & (found < limit[()].astype(np.int64))]
            _, survives = repeat_while(start, lambda s: s[1] & (s[0] < found), challenge)
            with when(survives):
                kept[*row, k] = 1
                winners[*row, clamped(found, count)] = k
            return [found + survives.astype(np.int64)]

        fold(count, [number(0)], consider)

    none = compute(eligible.shape, bool, lambda i: 0)
    return procedure([none, (eligible.shape, np.int64)], rows, suppress_row)[0]
