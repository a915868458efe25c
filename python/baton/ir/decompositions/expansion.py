"""Ops that make a tensor larger."""

import itertools
from collections.abc import Sequence

import numpy as np

from baton.ir.composing import arrays
from baton.ir.composing.arrays import (
    along,
    arange,
    cast,
    equal,
    minimum,
    reshape,
    scalar,
    to_extents,
    unsqueeze,
    where,
)
from baton.ir.composing.checks import checked, checked_extents
from baton.ir.composing.tensor import Extent, Tensor, apply, constant
from baton.ir.decompositions.registry import Attrs, decomposition, number
from baton.ir.dialect.types import is_float


@decomposition("dyn.zeros")
def zeros(attrs: Attrs, shape: Tensor) -> Tensor:
    return full(attrs, constant(0), shape)


@decomposition("dyn.ones")
def ones(attrs: Attrs, shape: Tensor) -> Tensor:
    return full(attrs, constant(1), shape)


@decomposition("dyn.full")
def full(attrs: Attrs, value: Tensor, shape: Tensor) -> Tensor:
    return apply("dyn.broadcast_to", cast(value, attrs.dtype or value.dtype), shape)


def tile(x: Tensor, counts: Sequence[Extent]) -> Tensor:
    """There is a count for each axis."""
    pairs = list(zip(counts, x.extents, strict=True))
    spaced = unsqueeze(x, *range(0, 2 * x.rank, 2))
    copies = arrays.broadcast_to(spaced, [extent for pair in pairs for extent in pair])
    return reshape(copies, [count * extent for count, extent in pairs])


@decomposition("dyn.tile")
def _tile(attrs: Attrs, x: Tensor, reps: Tensor) -> Tensor:
    counts = to_extents(reps)
    x = unsqueeze(x, *range(len(counts) - x.rank))
    return tile(x, [*[1] * (x.rank - len(counts)), *counts])


def one_hot(indices: Tensor, depth: Extent, axis: int, on: Tensor, off: Tensor) -> Tensor:
    """The indices have the new axis already, with the extent 1."""
    return where(equal(indices, along(arange(depth, indices.dtype), axis, indices.rank)), on, off)


@decomposition("dyn.one_hot")
def _one_hot(attrs: Attrs, indices: Tensor, on: Tensor, off: Tensor, depth: Tensor) -> Tensor:
    indices = cast(indices, np.float64 if is_float(indices.dtype) else np.int64)
    [count], values = checked_extents(depth, "depth"), (cast(x, attrs.dtype) for x in (on, off))
    return one_hot(unsqueeze(indices, attrs.axis), count, attrs.axis, *values)


@decomposition("dyn.nn.pad")
def pad(attrs: Attrs, x: Tensor, widths: Tensor, value: Tensor) -> Tensor:
    widths = cast(reshape(widths, [x.rank, 2]), np.int64)
    kept = arrays.to_vector(x.extents) + arrays.reduce("sum", minimum(widths, 0), [1])
    widths = checked(widths, arrays.reduce("all", kept >= 0, [0]), "which crops more than an axis")
    amounts = to_extents(widths)
    for axis, (before, after) in enumerate(itertools.batched(amounts, 2)):
        x = arrays.pad_axis(x, axis, before, after, scalar(value), attrs.pad_mode)
    return x


@decomposition("nn.mirror_pad")
def mirror_pad(attrs: Attrs, x: Tensor) -> Tensor:
    if attrs.mode == "REFLECT":
        return arrays.pad(x, attrs.pad_width, mode="reflect")
    for axis, (before, after) in enumerate(attrs.pad_width):
        if before or after:
            extent = x.extent(axis)
            phases = (arange(extent + before + after) - before) % (2 * extent)
            x = apply("take", x, minimum(phases, 2 * extent - 1 - phases), axis=axis)
    return x


@decomposition("nn.dilate")
def dilate(attrs: Attrs, x: Tensor) -> Tensor:
    fill = number(attrs.dilation_value, x.dtype)
    for axis, stride in enumerate(attrs.strides):
        if stride > 1:
            places = arange((x.extent(axis) - 1) * stride + 1)
            is_data = along(equal(places % stride, 0), axis, x.rank)
            x = where(is_data, apply("take", x, places // stride, axis=axis), fill)
    return x


@decomposition("meshgrid")
def meshgrid(attrs: Attrs, tensors: Sequence[Tensor]) -> tuple[Tensor, ...]:
    vectors = [x if x.rank else unsqueeze(x, 0) for x in tensors]
    axes = list(range(len(vectors)))
    if attrs.indexing == "xy":
        axes[:2] = reversed(axes[:2])
    shape = [vectors[axis].extent(0) for axis in axes]
    lined_up = (along(x, axis, len(axes)) for x, axis in zip(vectors, axes, strict=True))
    return tuple(arrays.broadcast_to(each, shape) for each in lined_up)
