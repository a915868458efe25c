"""Gathers and scatters."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import numpy as np

from baton.ir.dialect import Node
from baton.ir.dialect.types import accumulator_dtype, is_float
from baton.ir.index import typical
from baton.passes.codegen.emit import (
    Condition,
    Idx,
    Number,
    all_of,
    bounds,
    ceil_div,
    choose,
    delinearize,
    independent_loop,
    least,
    less,
    loop,
    loops,
    maximum,
    minimum,
    number,
    when,
)
from baton.passes.linalg.axes import LONGEST_SUM, replaced
from baton.passes.linalg.checks import checked_index, require, require_equal
from baton.passes.linalg.compute import compute, largest
from baton.passes.linalg.procedure import Buffer, Output, procedure
from baton.passes.linalg.registry import lowering
from baton.passes.linalg.tensor import IRTensor, Position, static_shape

# A few updates go straight into the result, so that a loop can make them in place.
_LONGEST_SUM_OF_HALVES = 4

_COLUMNS = 256
_LONG_SLICE = 8

_COMBINATIONS: dict[str, Callable[[Number, Number], Number]] = {
    "add": lambda a, b: a | b if a.dtype.kind == "b" else a + b,
    "mul": lambda a, b: a * b,
    "min": minimum,
    "max": maximum,
}


def _check_elements(data: IRTensor, indices: IRTensor, axis: int) -> Condition:
    """Whether `data` covers the indices' shape on the other axes, and `axis` is not empty."""
    pairs = zip(replaced(indices.shape, [axis], [1]), data.shape, strict=True)
    return all_of(*(less(wanted, extent + 1) for wanted, extent in pairs))


def _check_slices(data: IRTensor, indices: IRTensor, batch: int) -> Condition:
    """Whether the batch axes exist in the data, and no indexed axis is empty."""
    [count] = static_shape(indices.shape[0])
    needed = [*indices.shape[1 : 1 + batch], *[1] * count]
    return all_of(*(less(n, extent + 1) for n, extent in zip(needed, data.shape, strict=False)))


def _coordinates(indices: IRTensor, at: Position, extents: Sequence[Idx]) -> list[Idx]:
    [count] = static_shape(indices.shape[0])
    return [checked_index(indices[which, *at], extents[which]) for which in range(count)]


def _gather(
    shape: Sequence[Idx], data: IRTensor, fits: Condition, source: Callable[[Position], Position]
) -> IRTensor:
    def element(i: Position) -> Number:
        require(fits, "an index is out of range")
        return choose(
            fits, lambda: data[source(i)], lambda: number(0, accumulator_dtype(data.dtype))
        )

    return compute(shape, data.dtype, element)


@lowering("gather")
def gather(node: Node, data: IRTensor, indices: IRTensor) -> IRTensor:
    axis = node.attrs.axis

    def source(i: Position) -> Position:
        return replaced(i, [axis], [checked_index(indices[i], data.shape[axis])])

    return _gather(indices.shape, data, _check_elements(data, indices, axis), source)


@lowering("gather_nd")
def gather_nd(node: Node, data: IRTensor, indices: IRTensor) -> IRTensor:
    batch, outer = node.attrs.batch_dims, indices.rank - 1
    [count] = static_shape(indices.shape[0])

    def source(i: Position) -> Position:
        return *i[:batch], *_coordinates(indices, i[:outer], data.shape[batch:]), *i[outer:]

    shape = (*indices.shape[1:], *data.shape[batch + count :])
    return _gather(shape, data, _check_slices(data, indices, batch), source)


def _has_shape(updates: IRTensor, shape: Sequence[Idx]) -> Condition:
    for found, wanted in zip(updates.shape, shape, strict=True):
        require_equal(found, wanted, "the updates do not fit the indices")
    return all_of(
        *(less(wanted, found + 1) for found, wanted in zip(updates.shape, shape, strict=True))
    )


type _Visit = Callable[[Position, Callable[[Position, Number], None]], None]
"""Given a job, calls the function with the place and the value of each of its updates, in order."""


def _scatter(
    data: IRTensor,
    how: str,
    count: Idx,
    jobs: Sequence[Idx],
    visit: _Visit,
    most_hits: Callable[[], IRTensor] | None = None,
) -> IRTensor:
    """A copy of `data` with the updates. An element gets `count` of them at most.

    `most_hits` adds stages that find the most that any element does get.
    """

    def update(buffer: Buffer, position: Position, value: Number) -> None:
        if how != "update":
            old = buffer[position]
            value = _COMBINATIONS[how](old, value.astype(old.dtype))
        buffer[position] = value

    def in_place(job: Position, result: Buffer) -> None:
        visit(job, partial(update, result))

    def through_sums(job: Position, result: Buffer, sums: Buffer) -> None:
        """Adds the updates up in `sums`, touching only the elements that they name."""
        visit(job, lambda position, _: sums.__setitem__(position, result[position]))
        visit(job, partial(update, sums))
        visit(job, lambda position, _: result.__setitem__(position, sums[position]))

    if data.splat is not None:
        # Filling the result is faster than copying a constant there.
        data = compute(data.shape, data.dtype, data.__getitem__)
    longest = _LONGEST_SUM_OF_HALVES if accumulator_dtype(data.dtype) != data.dtype else LONGEST_SUM
    may_round = how == "add" and is_float(data.dtype) and data.dtype != np.float64
    if not may_round or bounds(count)[1] <= longest:
        return procedure([data], jobs, in_place)[0]
    outputs: list[Output] = [data, (data.shape, np.float64)]
    if not most_hits:
        return procedure(outputs, jobs, through_sums)[0]
    hits = most_hits()

    def as_needed(job: Position, result: Buffer, sums: Buffer) -> None:
        with when(hits[()] <= longest):
            in_place(job, result)
        with when(hits[()] > longest):
            through_sums(job, result, sums)

    return procedure(outputs, jobs, as_needed)[0]


@lowering("scatter_elements")
def scatter_elements(
    node: Node, data: IRTensor, indices: IRTensor, updates: IRTensor, *, by_row: bool = False
) -> IRTensor:
    """A job has neighbouring rows, which share cache lines, or with `by_row` just one."""
    axis, width = node.attrs.axis % data.rank, indices.shape[-1]
    fits = all_of(_check_elements(data, indices, axis), _has_shape(updates, indices.shape))
    columns = 1 if by_row or axis == data.rank - 1 else _COLUMNS
    *outer, last = replaced(indices.shape, [axis], [1])

    def visit(job: Position, update: Callable[[Position, Number], None]) -> None:
        first = job[-1] * columns
        with loop(indices.shape[axis]) as k:
            require(fits, "an index is out of range")
            with when(fits), loop(1 if columns == 1 else least(width - first, columns)) as j:
                i = replaced((*job[:-1], first + j), [axis], [k])
                update(
                    replaced(i, [axis], [checked_index(indices[i], data.shape[axis])]), updates[i]
                )

    jobs = (*outer, ceil_div(last, columns))
    return _scatter(data, node.attrs.reduction, indices.shape[axis], jobs, visit)


@contextmanager
def _independent_loops(shape: Sequence[Idx]) -> Iterator[Position]:
    if not shape:
        yield ()
        return
    with independent_loop(math.prod(shape)) as position:
        yield delinearize(position, shape)


@lowering("scatter_nd")
def scatter_nd(
    node: Node, data: IRTensor, indices: IRTensor, updates: IRTensor, *, by_element: bool = False
) -> IRTensor:
    """Applies the slices in order. With `by_element`, each position within them is a job."""
    outer, inner = indices.shape[1:], data.shape[static_shape(indices.shape[0])[0] :]
    fits = all_of(_check_slices(data, indices, 0), _has_shape(updates, (*outer, *inner)))

    def visit(job: Position, update: Callable[[Position, Number], None]) -> None:
        with loops(outer) as i:
            require(fits, "an index is out of range")
            with when(fits):
                target = _coordinates(indices, i, data.shape)
                with _independent_loops(inner[len(job) :]) as j:
                    update((*target, *job, *j), updates[*i, *job, *j])

    def most_hits() -> IRTensor:
        def tally(_: Position, hits: Buffer) -> None:
            with loops(outer) as i, when(fits):
                hits[tuple(_coordinates(indices, i, data.shape))] += 1

        slices = data.shape[: data.rank - len(inner)]
        [hits] = procedure([compute(slices, np.int64, lambda _: 0)], (), tally)
        return largest((), np.int64, slices, lambda _, k: hits[k])

    # Counting the updates of long slices costs little beside them.
    is_counted = not by_element and typical(math.prod(inner)) >= _LONG_SLICE
    jobs = inner if by_element else ()
    return _scatter(
        data, node.attrs.mode, math.prod(outer), jobs, visit, most_hits if is_counted else None
    )
