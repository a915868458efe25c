"""Ops whose result's size depends on their operands' values. One stage finds the size."""

import functools
import math
from collections.abc import Callable, Sequence

import numpy as np

from baton.ir.dialect import DYNAMIC, Node
from baton.ir.dialect.types import is_float
from baton.ir.geometry import stated_extents
from baton.passes.codegen.emit import (
    Idx,
    Number,
    call,
    compare,
    delinearize,
    maximum,
    number,
    select,
)
from baton.passes.linalg.checks import require
from baton.passes.linalg.compute import compute, computed_size, reshape, total
from baton.passes.linalg.expansion import broadcast_to
from baton.passes.linalg.lists import append_all
from baton.passes.linalg.procedure import Buffer, procedure
from baton.passes.linalg.registry import lowering
from baton.passes.linalg.tensor import IRTensor, Position

# Far more than any memory holds, and far from where a size in bytes overflows.
_MOST_ELEMENTS = 2**48


def _extent(count: Callable[[], Number]) -> Idx:
    return computed_size(compute((), np.int64, lambda _: count()))


@lowering("argwhere")
def argwhere(node: Node, condition: IRTensor) -> IRTensor:
    flat = reshape(condition, (math.prod(condition.shape),))

    def is_set(k: Idx) -> Number:
        return compare("!=", flat[k], 0)

    def collect(_: Position, result: Buffer) -> None:
        def write(row: Number, k: Idx) -> None:
            for axis, coordinate in enumerate(delinearize(k, condition.shape)):
                result[row.to_index(0), axis] = coordinate

        append_all(flat.shape[0], is_set, write)

    count = computed_size(total((), np.int64, flat.shape, lambda _, k: is_set(*k)))
    return procedure([((count, condition.rank), np.int32)], (), collect)[0]


def _count_steps(start: Number, stop: Number, step: Number) -> Number:
    if is_float(start.dtype):
        start, stop, step = (each.astype(np.float64) for each in (start, stop, step))
        steps = call("math.ceil", (stop - start) / step)
        return select(steps < math.inf, maximum(steps, 0), 0).astype(np.uint64)
    rises = step > 0
    is_filled = select(rises, start < stop, (step < 0) & (stop < start))
    # Unsigned, the distance cannot overflow.
    start, stop, step = (each.astype(np.uint64) for each in (start, stop, step))
    distance, stride = select(rises, stop - start, start - stop), select(rises, step, -step)
    return select(is_filled, (distance - 1) / maximum(stride, 1) + 1, 0)


@lowering("arange")
def arange(node: Node, start: IRTensor, stop: IRTensor, step: IRTensor) -> IRTensor:
    def count() -> Number:
        steps = _count_steps(start[()], stop[()], step[()])
        require(fits := steps <= _MOST_ELEMENTS, "the range has too many elements")
        return select(fits, steps, 0)

    def element(i: Position) -> Number:
        return start[()] + number(i[0], step[()].dtype) * step[()]

    return compute((_extent(count),), start.dtype, element)


def _read_shape(node: Node, shape: IRTensor, size: Idx | None = None) -> Sequence[Idx]:
    """The extents in the tensor `shape`. Given a total `size`, an extent of -1 is inferred."""

    def read(axis: int) -> Number:
        wanted = [
            shape[i].astype(np.int64) if known == DYNAMIC else number(known)
            for i, known in enumerate(stated_extents(node))
        ]
        extent = wanted[axis]
        if size is not None:
            others = math.prod((maximum(each, 1) for each in wanted), start=number(1))
            extent = select(compare("==", extent, -1), number(size) / maximum(others, 1), extent)
        volume = math.prod(maximum(each, 1).astype(np.float64) for each in wanted)
        require(fits := (extent >= 0) & (volume <= _MOST_ELEMENTS), "an extent is out of range")
        return select(fits, extent, 0)

    return [
        _extent(functools.partial(read, axis)) if known == DYNAMIC else known
        for axis, known in enumerate(stated_extents(node))
    ]


@lowering("dyn.reshape")
def dynamic_reshape(node: Node, data: IRTensor, shape: IRTensor) -> IRTensor:
    return reshape(data, _read_shape(node, shape, math.prod(data.shape)))


@lowering("dyn.broadcast_to")
def dynamic_broadcast(node: Node, data: IRTensor, shape: IRTensor) -> IRTensor:
    return broadcast_to(data, _read_shape(node, shape))
