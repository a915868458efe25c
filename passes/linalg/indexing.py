"""Gathers and scatters."""

import math
from collections.abc import Callable, Sequence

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
from baton.passes.linalg.compute import compute, convert
from baton.passes.linalg.procedure import Buffer, procedure
from baton.passes.linalg.registry import lowering
from baton.passes.linalg.tensor import Position, Tensor, static_shape

_COMBINATIONS: dict[str, Callable[[Number, Number], Number]] = {
    "add": lambda a, b: a | b if a.dtype.kind == "b" else a + b,
    "mul": lambda a, b: a * b,
    "min": minimum,
    "max": maximum,
}


def _check_elements(data: Tensor, indices: Tensor, axis: int) -> Condition:
    """Whether each position of the indices has a row of the data, with something in it."""
    pairs = zip(replaced(indices.shape, [axis], [1]), data.shape, strict=True)
    return all_of(*(less(wanted, extent + 1) for wanted, extent in pairs))


def _check_slices(data: Tensor, indices: Tensor, batch: int) -> Condition:
    """Whether the batch axes exist in the data, and no indexed axis is empty."""
    [count] = static_shape(indices.shape[0])
    needed = [*indices.shape[1 : 1 + batch], *[1] * count]
    return all_of(*(less(n, extent + 1) for n, extent in zip(needed, data.shape, strict=False)))


def _coordinates(indices: Tensor, at: Position, extents: Sequence[Idx]) -> list[Idx]:
    [count] = static_shape(indices.shape[0])
    return [checked_index(indices[which, *at], extents[which]) for which in range(count)]


def _gather(
    shape: Sequence[Idx], data: Tensor, fits: Condition, source: Callable[[Position], Position]
) -> Tensor:
    def element(i: Position) -> Number:
        require(fits, "an index is out of range")
        return choose(
            fits, lambda: data[source(i)], lambda: number(0, accumulator_dtype(data.dtype))
        )

    return compute(shape, data.dtype, element)


@lowering("gather")
def gather(node: Node, data: Tensor, indices: Tensor) -> Tensor:
    axis = node.attrs.axis

    def source(i: Position) -> Position:
        return replaced(i, [axis], [checked_index(indices[i], data.shape[axis])])

    return _gather(indices.shape, data, _check_elements(data, indices, axis), source)


@lowering("gather_nd")
def gather_nd(node: Node, data: Tensor, indices: Tensor) -> Tensor:
    batch, outer = node.attrs.batch_dims, indices.rank - 1
    [count] = static_shape(indices.shape[0])

    def source(i: Position) -> Position:
        return *i[:batch], *_coordinates(indices, i[:outer], data.shape[batch:]), *i[outer:]

    shape = (*indices.shape[1:], *data.shape[batch + count :])
    return _gather(shape, data, _check_slices(data, indices, batch), source)


def _has_shape(updates: Tensor, shape: Sequence[Idx]) -> Condition:
    for found, wanted in zip(updates.shape, shape, strict=True):
        require_equal(found, wanted, "the updates do not fit the indices")
    return all_of(
        *(less(wanted, found + 1) for found, wanted in zip(updates.shape, shape, strict=True))
    )


def _update(result: Buffer, position: Position, value: Number, how: str) -> None:
    if how != "update":
        old = result[position]
        value = _COMBINATIONS[how](old, value.astype(old.dtype))
    result[position] = value


def _scatter(
    data: Tensor, how: str, most_updates: Idx, jobs: Sequence[Idx], body: Callable[..., None]
) -> Tensor:
    """Runs `body` on a copy of `data`, in a type in which an element's updates add up well."""
    dtype, count = data.dtype, bounds(most_updates)[1]
    if how == "add" and is_float(dtype) and count > 1:
        dtype = np.dtype(np.float64) if count > LONGEST_SUM else accumulator_dtype(dtype)
    return convert(procedure([convert(data, dtype)], jobs, body)[0], data.dtype)


@lowering("scatter_elements")
def scatter_elements(node: Node, data: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    axis = node.attrs.axis
    fits = all_of(_check_elements(data, indices, axis), _has_shape(updates, indices.shape))

    def scatter_row(row: Position, result: Buffer) -> None:
        with loop(indices.shape[axis]) as k:
            require(fits, "an index is out of range")
            with when(fits):
                i = replaced(row, [axis], [k])
                target = replaced(row, [axis], [checked_index(indices[i], data.shape[axis])])
                _update(result, target, updates[i], node.attrs.reduction)

    rows = replaced(indices.shape, [axis], [1])
    return _scatter(data, node.attrs.reduction, indices.shape[axis], rows, scatter_row)


@lowering("scatter_nd")
def scatter_nd(
    node: Node, data: Tensor, indices: Tensor, updates: Tensor, *, by_element: bool = False
) -> Tensor:
    """The slices go in order. With `by_element`, each position within them is a job."""
    outer, inner = indices.shape[1:], data.shape[static_shape(indices.shape[0])[0] :]
    fits = all_of(_check_slices(data, indices, 0), _has_shape(updates, (*outer, *inner)))

    def scatter(job: Position, result: Buffer) -> None:
        with loops(outer) as i:
            require(fits, "an index is out of range")
            with when(fits):
                target = _coordinates(indices, i, data.shape)
                with loops(inner[len(job) :]) as j:
                    _update(result, (*target, *job, *j), updates[*i, *job, *j], node.attrs.mode)

    return _scatter(data, node.attrs.mode, math.prod(outer), inner if by_element else (), scatter)
