"""Ops that sort, or that go through an axis in order."""

import math
from collections.abc import Callable

import numpy as np

from baton.ir.dialect import Node
from baton.ir.dialect.types import accumulator_dtype, is_float
from baton.passes.codegen.emit import (
    Idx,
    Number,
    bounds,
    ceil_div,
    choose_all,
    delinearize,
    fold,
    independent_loop,
    least,
    less,
    loop,
    number,
)
from baton.passes.linalg import lists
from baton.passes.linalg.axes import replaced
from baton.passes.linalg.compute import compute, convert, reshape
from baton.passes.linalg.lists import below, clamped
from baton.passes.linalg.procedure import Buffer, procedure, procedure_with_scratch
from baton.passes.linalg.registry import Lowered, lowering
from baton.passes.linalg.tensor import Extents, IRTensor, Position

# The running totals of this many columns stay in the first cache.
_COLUMNS = 2048


def _keys(node: Node, data: IRTensor, row: Position) -> Callable[[Idx], Number]:
    axis, is_ascending = node.attrs.axis, node.attrs.is_ascend
    return lambda k: lists.sort_key(data[replaced(row, [axis], [k])], is_ascending)


@lowering("argsort")
def argsort(node: Node, data: IRTensor) -> IRTensor:
    axis, count = node.attrs.axis, data.shape[node.attrs.axis]

    def sort_row(row: Position, result: Buffer, *scratch: Buffer) -> None:
        order, key = result.row(row, axis), _keys(node, data, row)
        with independent_loop(count) as k:
            order[k] = k
        lists.sort(order, count, lambda k: key(below(k, count)), *scratch)

    scratch = lists.sort_scratch(count, count, accumulator_dtype(data.dtype))
    rows = replaced(data.shape, [axis], [1])
    return procedure_with_scratch([(data.shape, np.int64)], scratch, rows, sort_row)[0]


@lowering("topk")
def top_k(node: Node, data: IRTensor) -> Lowered:
    """Lists the elements that beat the last of the best so far, so most cost a lane of one test.

    Whenever the list is twice as long as it need be, it is sorted and cut back.
    """
    axis, extent = node.attrs.axis, data.shape[node.attrs.axis]
    shape = top_shape(node, data)
    if (count := shape[axis]) == extent:
        return top_result(node, data, argsort(node, data))
    room, blocks = least(2 * count + lists.BLOCK, extent), ceil_div(extent, lists.BLOCK)

    def select_row(row: Position, result: Buffer, best: Buffer, *scratch: Buffer) -> None:
        key = _keys(node, data, row)

        def write(place: Number, k: Idx) -> None:
            best[below(place, room)] = k

        def cut_back(found: Number) -> list[Number]:
            lists.sort(best, below(found, room + 1), lambda k: key(below(k, extent)), *scratch)
            return [number(count), key(below(best[count - 1], extent)), number(False, bool)]

        def step(block: Idx, state: list[Number]) -> list[Number]:
            found, last, takes_all = state
            found = lists.append_block(
                block, extent, lambda k: takes_all | (key(k) < last), found, write
            )
            is_due = (found >= 2 * count) | less(blocks, block + 2)
            return choose_all(is_due, lambda: cut_back(found), lambda: [found, last, takes_all])

        fold(blocks, [number(0), key(0), number(True, bool)], step)
        with independent_loop(count) as k:
            result.row(row, axis)[k] = best[k]

    scratch = [((room,), lists.position_dtype(extent))]
    for_sort = lists.sort_scratch(room, extent, accumulator_dtype(data.dtype))
    rows = replaced(shape, [axis], [least(count, 1)])
    [indices] = procedure_with_scratch([(shape, np.int64)], [*scratch, *for_sort], rows, select_row)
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
def accumulate(node: Node, data: IRTensor, *, by_row: bool = False) -> IRTensor:
    """With `by_row`, each row is a job, even where its elements are far apart."""
    is_sum, axis = node.name == "cumsum", node.attrs.axis or 0
    if node.attrs.axis is None:
        data = reshape(data, (math.prod(data.shape),))
    data, axis = convert(data, node.spec.dtype), axis % data.rank
    # The error of a running sum grows with its length, so floats are summed in float64.
    running = np.float64 if is_sum and is_float(data.dtype) else accumulator_dtype(data.dtype)
    outer, inner = data.shape[:axis], data.shape[axis + 1 :]
    length, width, start = data.shape[axis], math.prod(inner), 0 if is_sum else 1

    def advance(result: Buffer, row: Position, k: Idx, column: Idx, before: Number) -> Number:
        i = *row, length - 1 - k if node.attrs.reverse else k, *delinearize(column, inner)
        element = data[i].astype(before.dtype)
        after = before + element if is_sum else before * element
        result[i] = before if node.attrs.exclusive else after
        return after

    def scan_row(job: Position, result: Buffer) -> None:
        fold(
            length,
            [number(start, running)],
            lambda k, s: [advance(result, job[:-1], k, job[-1], *s)],
        )

    def scan_columns(job: Position, result: Buffer, totals: Buffer) -> None:
        row, first = job[:-1], job[-1] * _COLUMNS
        with independent_loop(count := least(width - first, _COLUMNS)) as j:
            totals[j] = start
        with loop(length) as k, independent_loop(count) as j:
            totals[j] = advance(result, row, k, first + j, totals[j])

    outputs = [(data.shape, data.dtype)]
    if by_row or bounds(width)[1] <= 1:
        return procedure(outputs, (*outer, width), scan_row)[0]
    scratch, jobs = [((least(width, _COLUMNS),), running)], (*outer, ceil_div(width, _COLUMNS))
    return procedure_with_scratch(outputs, scratch, jobs, scan_columns)[0]
