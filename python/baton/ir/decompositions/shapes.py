"""Ops that reshape a tensor, or take a slice of it."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from baton.ir.composing import arrays
from baton.ir.composing.arrays import (
    arange,
    cast,
    clip,
    equal,
    maximum,
    minimum,
    narrow,
    reshape,
    scalar,
    take,
    to_extents,
    unsqueeze,
    where,
)
from baton.ir.composing.checks import checked
from baton.ir.composing.tensor import Extent, Tensor, apply, constant
from baton.ir.decompositions.ordering import argsort
from baton.ir.decompositions.registry import Attrs, decomposition
from baton.ir.geometry import FAR


@decomposition("contrib_reverse_reshape")
def reverse_reshape(attrs: Attrs, x: Tensor) -> Tensor:
    # Reshaping the transpose resolves the entries from the right. Only its shape is used.
    mirrored = apply("reshape", apply("transpose", x), newshape=attrs.newshape[::-1])
    return reshape(x, mirrored.extents[::-1])


def _extents_at(shape: Tensor, axes: Tensor) -> Tensor:
    """An axis past the last has the extent 1."""
    return apply("take", arrays.concatenate([cast(shape, np.int64), constant([1])], 0), axes)


@decomposition("dyn.resolve_shape")
def resolve_shape(attrs: Attrs, shape: Tensor, entries: Tensor) -> Tensor:
    entries = cast(entries, np.int64)
    merges = equal(entries, -3)
    axes = apply("cumsum", 1 + cast(merges, np.int64), axis=0, exclusive=True)
    copied = _extents_at(shape, axes)
    plain = entries if attrs.allowzero else where(equal(entries, 0), copied, entries)
    return where(merges, copied * _extents_at(shape, axes + 1), plain)


def _with_axes(x: Tensor, axes: Tensor) -> Tensor:
    return apply("dyn.reshape", x, _extents_at(apply("shape_of", x, dtype="int64"), axes))


@decomposition("dyn.squeeze")
def squeeze(attrs: Attrs, x: Tensor, axes: Tensor) -> Tensor:
    axes = unsqueeze(cast(axes, np.int64), 1)
    is_named = equal(axes, arange(x.rank)) | equal(axes + x.rank, arange(x.rank))
    is_dropped = arrays.reduce("any", is_named, [0])
    fits = equal(arrays.reduce("sum", cast(is_dropped, np.int64), [0]), axes.shape[0])
    order = checked(argsort(is_dropped), fits, "whose axes are out of range, or not distinct")
    return _with_axes(x, narrow(order, 0, 0, x.rank - axes.shape[0]))


@decomposition("dyn.expand_dims")
def expand_dims(attrs: Attrs, x: Tensor, axis: Tensor) -> Tensor:
    first, count = cast(scalar(axis), np.int64) % (x.rank + 1), attrs.num_newaxis
    axes = arange(x.rank + count)
    return _with_axes(
        x, where(axes < first, axes, where(axes < first + count, x.rank, axes - count))
    )


@decomposition("slice_like")
def slice_like(attrs: Attrs, x: Tensor, like: Tensor) -> Tensor:
    axes = range(min(x.rank, like.rank)) if attrs.axes is None else attrs.axes
    for axis in arrays.normal_axes(axes, x.rank):
        x = arrays.section(x, axis, 0, like.extent(axis))
    return x


class Span(NamedTuple):
    """The positions `start + step * i`, for each `i` below `length`. All are int64 scalars."""

    start: Tensor
    length: Tensor
    step: Tensor

    @staticmethod
    def of(extent: Extent, begin: Extent | None, end: Extent | None, step: Extent | None) -> "Span":
        """By Python's rules for `[begin:end:step]`."""
        size, step = arrays.as_tensor(extent), arrays.as_tensor(1 if step is None else step)
        step = checked(step, ~equal(step, 0), "whose stride is 0")
        lowest = -cast(step < 0, np.int64)

        def place(bound: Extent | None, default: int) -> Tensor:
            near = where(step < 0, -default, constant(default)) if bound is None else bound
            near = arrays.as_tensor(near)
            return clip(where(near < 0, near + size, near), lowest, size + lowest)

        start, stop = place(begin, -FAR), place(end, FAR)
        return Span(start, maximum(-((start - stop) // step), 0), step)


def read_bounds(vectors: Sequence[Tensor]) -> list[tuple[Extent | None, ...]]:
    """The begin, end and stride for each of the first axes. One that is left out is None."""
    return list(itertools.zip_longest(*map(to_extents, vectors)))


@decomposition("dyn.strided_slice")
def strided_slice(attrs: Attrs, x: Tensor, *vectors: Tensor) -> Tensor:
    axes = range(x.rank) if attrs.axes is None else attrs.axes
    for axis, (begin, end, stride) in zip(axes, read_bounds(vectors), strict=False):
        if attrs.slice_mode == "end":
            start, length, step = Span.of(x.extent(axis), begin, end, stride)
        else:
            start, length, step = Span.of(x.extent(axis), begin, None, None)
            most = arrays.as_tensor(-1 if end is None else end)
            length = where(most < 0, length, minimum(length, most))
        x = take(x, start + arange(to_extents(length)[0]) * step, axis)
    return x
