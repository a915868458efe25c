"""Appending rows. Along the first axis, that can be done in place."""

import numpy as np

from baton.ir.dialect import Node
from baton.ir.dialect.types import accumulator_dtype
from baton.passes.codegen.emit import (
    Idx,
    Number,
    bounds,
    choose,
    less,
    loops,
    number,
    select,
    when,
)
from baton.passes.linalg.axes import replaced
from baton.passes.linalg.checks import require, require_broadcast
from baton.passes.linalg.compute import compute
from baton.passes.linalg.procedure import Buffer, Extended, procedure
from baton.passes.linalg.registry import lowering
from baton.passes.linalg.slicing import join, require_joinable
from baton.passes.linalg.tensor import IRTensor, Position


@lowering("append")
def append(node: Node, data: IRTensor, rows: IRTensor, *given: IRTensor) -> IRTensor:
    axis, starts = node.attrs.axis % data.rank, given[0] if given else None
    if starts is None and axis > 0:
        return join([data, rows], axis)
    require_joinable([data, rows], axis)
    if starts is not None:
        require_broadcast(starts.shape, replaced(rows.shape, [axis], [1]))
    if 0 in rows.shape:
        return join([data, rows], axis)
    if starts is None or axis == 0:
        return _after_prefix(data, rows, starts)
    return _by_element(data, rows, starts, axis)


def _start(starts: IRTensor, at: Position, past: Idx, count: Idx) -> Number:
    """The start at `at`. One that is out of range fails, and becomes the end of the data."""
    start = starts.broadcast_at(at).astype(np.int64)
    fits = (start >= 0) & (start <= past)
    require(fits | number(less(count, 1), np.bool_), "a start is out of range")
    return select(fits, start, number(past, np.int64))


def _after_prefix(data: IRTensor, rows: IRTensor, starts: IRTensor | None) -> IRTensor:
    """Copies the data as a whole, which costs nothing in place, and then writes only the rows."""
    past, count = data.shape[0], rows.shape[0]
    # The axes after the last along which the starts differ make one contiguous run.
    own = () if starts is None else starts.shape
    split = max((rows.rank - len(own) + a + 1 for a, n in enumerate(own) if n != 1), default=1)
    outer, inner = rows.shape[1:split], rows.shape[split:]

    def write(job: Position, result: Buffer) -> None:
        (row,) = job
        with loops(outer) as i:
            start = past
            if starts is not None:
                found = _start(starts, (0, *i, *[0] * len(inner)), past, count)
                start = found.to_index(0, bounds(past)[1])
                with when(less(start + count, past + row + 1)), loops(inner) as j:
                    result[past + row, *i, *j] = 0
            with loops(inner) as j:
                result[start + row, *i, *j] = rows.stored((row, *i, *j))

    return procedure([Extended(data, past + count)], [count], write)[0]


def _by_element(data: IRTensor, rows: IRTensor, starts: IRTensor, axis: int) -> IRTensor:
    past, count = data.shape[axis], rows.shape[axis]

    def element(i: Position) -> Number:
        row = number(i[axis], np.int64) - _start(starts, replaced(i, [axis], [0]), past, count)

        def new() -> Number:
            return rows[replaced(i, [axis], [row.to_index(0, bounds(count)[1] - 1)])]

        def old() -> Number:
            zero = accumulator_dtype(data.dtype)
            return choose(less(i[axis], past), lambda: data[i], lambda: number(0, zero))

        return choose((row >= 0) & (row < count), new, old)

    return compute(replaced(data.shape, [axis], [past + count]), data.dtype, element)
