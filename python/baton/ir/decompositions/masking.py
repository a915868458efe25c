"""Ops that replace some of a tensor's elements, which they choose by position."""

import itertools

import numpy as np

from baton.ir.composing import arrays
from baton.ir.composing.arrays import (
    along,
    arange,
    as_tensor,
    cast,
    equal,
    maximum,
    merge_axes,
    minimum,
    scalar,
    to_extents,
    unsqueeze,
    where,
)
from baton.ir.composing.checks import checked, checked_shape
from baton.ir.composing.tensor import Tensor, apply, constant
from baton.ir.decompositions.registry import Attrs, decomposition, number
from baton.ir.decompositions.shapes import Span, read_bounds


def diagonal_offsets(x: Tensor) -> Tensor:
    """Column minus row, for each element of the matrices in `x`."""
    return arange(x.extent(-1)) - unsqueeze(arange(x.extent(-2)), 1)


def triangle(x: Tensor, k: Tensor | None, is_upper: bool) -> Tensor:
    offsets, bound = diagonal_offsets(x), 0 if k is None else cast(scalar(k), np.int64)
    return where(offsets >= bound if is_upper else offsets <= bound, x, 0)


@decomposition("trilu")
def trilu(attrs: Attrs, x: Tensor, k: Tensor) -> Tensor:
    return triangle(x, k, attrs.upper)


@decomposition("matrix_set_diag")
def matrix_set_diag(attrs: Attrs, x: Tensor, diagonals: Tensor) -> Tensor:
    (*batch, rows, columns), k = x.extents, diagonal_offsets(x)
    [longest] = to_extents(
        minimum(as_tensor(rows + min(attrs.k2, 0)), as_tensor(columns - max(attrs.k1, 0)))
    )
    band = [attrs.k2 - attrs.k1 + 1] * (attrs.k1 != attrs.k2)
    diagonals = checked_shape(diagonals, [*batch, *band, longest])
    lengths = minimum(rows + minimum(k, 0), columns - maximum(k, 0))
    is_right = where(k >= 0, attrs.super_diag_right_align, constant(attrs.sub_diag_right_align))
    places = arange(columns) - maximum(k, 0) + where(is_right, longest - lengths, 0)
    flat = merge_axes(diagonals, x.rank - 2)
    values = apply("take", flat, (attrs.k2 - k) * longest + places, axis=-1)
    return where((k >= attrs.k1) & (k <= attrs.k2), values, x)


@decomposition("sequence_mask")
def sequence_mask(attrs: Attrs, x: Tensor, lengths: Tensor) -> Tensor:
    times = along(arange(x.extent(attrs.axis)), attrs.axis, x.rank)
    is_valid = times < along(cast(lengths, np.int64), 1 - attrs.axis, x.rank)
    return where(is_valid, x, number(attrs.mask_value, x.dtype))


@decomposition("strided_set")
def strided_set(attrs: Attrs, x: Tensor, values: Tensor, *vectors: Tensor) -> Tensor:
    bounds = itertools.chain(read_bounds(vectors), itertools.repeat((None, None, None)))
    is_set, fits = constant(True), constant(True)
    for axis, (extent, (begin, end, stride)) in enumerate(zip(x.extents, bounds, strict=False)):
        start, length, step = Span.of(extent, begin, end, stride)
        distances = arange(extent) - start
        sources = distances // step
        is_hit = equal(distances % step, 0) & (sources >= 0) & (sources < length)
        is_set &= along(is_hit, axis, x.rank)
        fits &= length <= values.extent(axis)
        # An empty slice has no element for the other positions to read.
        if values.spec.shape[axis] <= 0:
            values = arrays.pad(values, [(0, int(each == axis)) for each in range(x.rank)])
        values = apply("take", values, sources, axis=axis)
    return where(checked(is_set, fits, "whose values do not fill the slice"), values, x)
