"""Gathers and scatters."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from baton.ir.dialect import Node
from baton.ir.dialect.types import accumulator_dtype, is_float
from baton.passes.codegen.emit import (
    Condition,
    Idx,
    Number,
    all_of,
    bounds,
    choose,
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
from baton.passes.linalg.compute import compute
from baton.passes.linalg.procedure import Buffer, procedure
from baton.passes.linalg.registry import lowering
from baton.passes.linalg.tensor import IRTensor, Position, static_shape

# A few updates go straight into the result, so that a loop can make them in place.
_LONGEST_SUM_OF_HALVES = 4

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


def _scatter(data: IRTensor, how: str, count: Idx, jobs: Sequence[Idx], visit: _Visit) -> IRTensor:
    """A copy of `data` with the updates. An element gets `count` of them at most."""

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

    is_half = accumulator_dtype(data.dtype) != data.dtype
    is_long = bounds(count)[1] > (_LONGEST_SUM_OF_HALVES if is_half else LONGEST_SUM)
    if how == "add" and is_float(data.dtype) and data.dtype != np.float64 and is_long:
        return procedure([data, (data.shape, np.float64)], jobs, through_sums)[0]
    return procedure([data], jobs, in_place)[0]


@lowering("scatter_elements")
def scatter_elements(node: Node, data: IRTensor, indices: IRTensor, updates: IRTensor) -> IRTensor:
    axis = node.attrs.axis
    fits = all_of(_check_elements(data, indices, axis), _has_shape(updates, indices.shape))

    def visit(row: Position, update: Callable[[Position, Number], None]) -> None:
        with loop(indices.shape[axis]) as k:
            require(fits, "an index is out of range")
            with when(fits):
                i = replaced(row, [axis], [k])
                target = replaced(row, [axis], [checked_index(indices[i], data.shape[axis])])
                update(target, updates[i])

    rows = replaced(indices.shape, [axis], [1])
    return _scatter(data, node.attrs.reduction, indices.shape[axis], rows, visit)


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
                with loops(inner[len(job) :]) as j:
                    update((*target, *job, *j), updates[*i, *job, *j])

    return _scatter(data, node.attrs.mode, math.prod(outer), inner if by_element else (), visit)
