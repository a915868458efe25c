"""Ops that join tensors, or take parts of one."""

import math
from collections.abc import Sequence
from itertools import accumulate, batched, pairwise

import numpy as np

from baton.ir.dialect import Node
from baton.ir.dialect.types import accumulator_dtype
from baton.ir.geometry import axis_slices, slice_bounds, take_axes
from baton.ir.index import typical
from baton.passes.codegen.emit import (
    Idx,
    Number,
    bounds,
    choose,
    greatest,
    less,
    maximum,
    minimum,
    number,
)
from baton.passes.linalg.arithmetic import floor_remainder
from baton.passes.linalg.axes import piecewise, replaced, sum_dtype
from baton.passes.linalg.checks import checked_index, require, require_equal
from baton.passes.linalg.compute import compute, reshape
from baton.passes.linalg.registry import Lowered, lowering
from baton.passes.linalg.tensor import IRTensor, Position

# LLVM's time grows faster than a stage's branches do, so more fields are joined in rounds.
_MOST_JOINED = 32

_MANY_ROWS = 8


def section(data: IRTensor, axis: int, start: Idx, length: Idx, step: int = 1) -> IRTensor:
    """`length` positions along one axis, which must be in range."""
    if (start, length, step) == (0, data.shape[axis], 1):
        return data
    shape = replaced(data.shape, [axis], [length])
    return compute(shape, data.dtype, lambda i: data[replaced(i, [axis], [start + i[axis] * step])])


def require_joinable(fields: Sequence[IRTensor], axis: int) -> None:
    first = fields[0]
    for field in fields[1:]:
        for extents in zip(
            replaced(first.shape, [axis], [0]), replaced(field.shape, [axis], [0]), strict=True
        ):
            require_equal(*extents, "the shapes to be joined differ")


def join(fields: Sequence[IRTensor], axis: int) -> IRTensor:
    require_joinable(fields, axis)
    first = fields[0]
    fields = [field for field in fields if field.shape[axis] != 0]
    if len(fields) < 2:
        return fields[0] if fields else first
    if len(fields) > _MOST_JOINED:
        return join([join(part, axis) for part in batched(fields, _MOST_JOINED // 2)], axis)
    *starts, length = accumulate((field.shape[axis] for field in fields), initial=0)

    def element(i: Position) -> Number:
        return piecewise(
            i[axis], starts, lambda n: fields[n][replaced(i, [axis], [i[axis] - starts[n]])]
        )

    return compute(replaced(first.shape, [axis], [length]), first.dtype, element)


@lowering("concatenate")
def concatenate(node: Node, fields: tuple[IRTensor, ...]) -> IRTensor:
    return join(fields, node.attrs.axis)


@lowering("stack")
def stack(node: Node, fields: tuple[IRTensor, ...]) -> IRTensor:
    axis = node.attrs.axis % (fields[0].rank + 1)
    return join([reshape(x, (*x.shape[:axis], 1, *x.shape[axis:])) for x in fields], axis)


@lowering("split")
def split(node: Node, data: IRTensor) -> Lowered:
    axis, how = node.attrs.axis, node.attrs.indices_or_sections
    extent = data.shape[axis]
    if isinstance(how, int):
        require_equal(extent % how, 0, f"the axis cannot be split into {how} equal parts")
        part = extent // how
        return tuple(section(data, axis, n * part, part) for n in range(how))
    require(less(max(how, default=0), extent + 1), "the axis is too short for these cuts")
    cuts = pairwise([0, *how, extent])
    return tuple(section(data, axis, start, greatest(stop - start, 0)) for start, stop in cuts)


@lowering("strided_slice")
def strided_slice(node: Node, data: IRTensor) -> IRTensor:
    for axis, (part, limit) in enumerate(axis_slices(data.rank, node.attrs)):
        data = section(data, axis, *slice_bounds(data.shape[axis], part, limit))
    return data


def _position(indices: IRTensor, at: Position, extent: Idx, mode: str) -> Idx:
    """The index at `at`, brought into range as the mode says. The extent is not 0."""
    known, only = indices.data, indices.splat
    if known is not None and known.size and isinstance(extent, int):
        lowest, highest = int(known.min()), int(known.max())
        if mode == "error" and only is not None and -extent <= lowest < 0:
            return lowest + extent
        if lowest >= 0 and highest < extent:
            return indices[at].to_index(lowest, highest) if only is None else lowest
    index = indices[at].astype(sum_dtype(indices.dtype))
    if mode == "error":
        return checked_index(index, extent)
    if mode == "wrap":
        index = floor_remainder(index, number(extent, index.dtype))
    else:
        index = minimum(maximum(index, 0), extent - 1)
    return index.to_index(0, bounds(extent)[1] - 1)


@lowering("take")
def take(node: Node, data: IRTensor, indices: IRTensor) -> IRTensor:
    batch, axis = take_axes(node)
    if node.attrs.axis is None:
        data = reshape(data, (math.prod(data.shape),))
    for extents in zip(data.shape[:batch], indices.shape, strict=False):
        require_equal(*extents, "the batch axes differ")
    extent, after = data.shape[axis], axis + indices.rank - batch

    def position(at: Position) -> Idx:
        return _position(indices, at, extent, node.attrs.mode)

    # Where many rows pick the same columns, a stage of its own brings those into range just once.
    is_shared = axis == data.rank - 1 and typical(math.prod(data.shape[batch:axis])) >= _MANY_ROWS
    is_computed = indices.data is None and indices.rank > batch
    places = None
    if is_shared and is_computed and isinstance(extent, int) and 0 < extent < 2**31:
        places = compute(indices.shape, np.int32, position)

    def element(i: Position) -> Number:
        def read() -> Number:
            at = *i[:batch], *i[axis:after]
            along = places[at].to_index(0, bounds(extent)[1] - 1) if places else position(at)
            return data[*i[:axis], along, *i[after:]]

        require(is_filled := less(0, extent), "cannot take from an empty axis")
        return choose(is_filled, read, lambda: number(0, accumulator_dtype(data.dtype)))

    shape = (*data.shape[:axis], *indices.shape[batch:], *data.shape[axis + 1 :])
    return compute(shape, data.dtype, element)
