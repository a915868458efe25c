"""Gathers and scatters."""

from collections.abc import Sequence

import numpy as np

from baton.ir.composing import arrays
from baton.ir.composing.arrays import (
    along,
    arange,
    cast,
    maximum,
    merge_axes,
    minimum,
    move_axis,
    reshape,
    scalar,
    take,
    to_extents,
    where,
)
from baton.ir.composing.checks import checked_same
from baton.ir.composing.tensor import Tensor, apply
from baton.ir.decompositions.registry import Attrs, decomposition


@decomposition("adv_index")
def advanced_index(attrs: Attrs, operands: Sequence[Tensor]) -> Tensor:
    x, *indices = operands
    if len(indices) <= 1:
        return take(x, indices[0], 0) if indices else x
    shape = arrays.broadcast_extents(*(each.extents for each in indices))
    coordinates = [arrays.broadcast_to(cast(each, np.int64), shape) for each in indices]
    return apply("gather_nd", x, arrays.stack(coordinates, 0))


@decomposition("sparse_to_dense", "dyn.sparse_to_dense")
def sparse_to_dense(
    attrs: Attrs, indices: Tensor, values: Tensor, default: Tensor, shape: Tensor | None = None
) -> Tensor:
    extents = attrs.output_shape if shape is None else to_extents(shape)
    count = indices.extent(0) if indices.rank else 1
    # With no indices, nothing would read a check on the values themselves.
    if values.rank:
        default = checked_same(values.extent(0), count, default)
    dense = arrays.broadcast_to(cast(scalar(default), values.dtype), extents)
    coordinates = move_axis(reshape(indices, [count, dense.rank]), 1, 0)
    return apply("scatter_nd", dense, coordinates, arrays.broadcast_to(values, [count]))


@decomposition("invert_permutation")
def invert_permutation(attrs: Attrs, x: Tensor) -> Tensor:
    return apply("scatter_elements", apply("zeros_like", x), x, arange(x.extent(0), x.dtype))


@decomposition("unravel_index")
def unravel_index(attrs: Attrs, indices: Tensor, shape: Tensor) -> Tensor:
    extents = maximum(cast(merge_axes(shape, 0), np.int64), 1)
    strides = apply("cumprod", extents, axis=0, exclusive=True, reverse=True)
    rank = indices.rank + 1
    return cast(indices, np.int64) // along(strides, 0, rank) % along(extents, 0, rank)


def reverse_sequence(x: Tensor, lengths: Tensor, time_axis: int, batch_axis: int) -> Tensor:
    times = along(arange(x.extent(time_axis)), time_axis, x.rank)
    lengths = along(lengths, batch_axis, x.rank)
    sources = where(times < lengths, lengths - 1 - times, times)
    return apply("gather", x, arrays.broadcast_to(sources, x.extents), axis=time_axis)


@decomposition("reverse_sequence")
def _reverse_sequence(attrs: Attrs, x: Tensor, lengths: Tensor) -> Tensor:
    lengths = minimum(cast(lengths, np.int64), x.extent(attrs.seq_axis))
    return reverse_sequence(x, lengths, attrs.seq_axis, attrs.batch_axis)
