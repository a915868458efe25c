"""Ops that read an image at coordinates that are computed at run time."""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from baton.ir.composing import arrays
from baton.ir.composing.arrays import (
    along,
    arange,
    cast,
    clip,
    maximum,
    merge_axes,
    reshape,
    unsqueeze,
    where,
    widen,
)
from baton.ir.composing.loops import Iteration, loop
from baton.ir.composing.tensor import Extent, Tensor, apply, constant, size_of
from baton.ir.decompositions.registry import Attrs, decomposition, relayout
from baton.ir.decompositions.resampling import cubic_weight, real
from baton.ir.window import WindowAxis, window_axes
from baton.support.limits import check_items, check_table

# Each tap of a deformable convolution samples a copy of the image. Large ones take turns.
_MOST_SAMPLES_AT_ONCE = 2**20


class Tap(NamedTuple):
    position: Tensor  # a whole number, as a float; outside the image it reads 0
    weight: Tensor | float


def like(extent: Extent, position: Tensor) -> Tensor | int:
    """An extent that can be compared with `position`."""
    return cast(extent, position.dtype) if isinstance(extent, Tensor) else extent


def linear_taps(x: Tensor) -> list[Tap]:
    low = apply("floor", x)
    return [Tap(low, 1 - (x - low)), Tap(low + 1, x - low)]


def _cubic_taps(x: Tensor) -> list[Tap]:
    low = apply("floor", x)
    return [
        Tap(low + i, cubic_weight(apply("abs", x - low - i), -0.75, is_near=i in (0, 1)))
        for i in (-1, 0, 1, 2)
    ]


def locate(tap: Tap, extent: Extent, dtype: DTypeLike = np.int64) -> tuple[Tensor, Tensor]:
    """The nearest position that is in the image, and whether that is the tap's own."""
    is_inside = (tap.position >= 0) & (tap.position < like(extent, tap.position))
    return clip(cast(tap.position, dtype), 0, extent - 1), is_inside


def _sample(images: Tensor, taps: Sequence[list[Tap]]) -> Tensor:
    """`[n, c, *space]` at positions of shape `[n, 1, *any]` gives `[n, c, *any]`.

    Positions and weights are stored, since all channels share them. Interpolating one axis at a
    time needs them only for each tap, and not for each combination of taps.
    """
    check_items(math.prod(map(len, taps)), "taps to add one by one")
    planes, space = merge_axes(images, 2), images.extents[2:]
    is_small = isinstance(size := size_of(space), int) and size < 2**31

    def interpolate(axis: int, start: Tensor | None) -> Tensor:
        if start is not None and axis == len(space):
            return apply("take", planes, arrays.squeeze(start, 1), axis=2, batch_dims=1)
        terms = []
        for tap in taps[axis]:
            position, is_inside = locate(tap, space[axis], np.int32 if is_small else np.int64)
            offset = position * size_of(space[axis + 1 :])
            inner = interpolate(axis + 1, offset if start is None else start + offset)
            terms.append(where(is_inside, inner * tap.weight, 0))
        return functools.reduce(Tensor.__add__, terms)

    return interpolate(0, None)


def _reflect(x: Tensor, low: float, high: Tensor | float) -> Tensor:
    span = high - low
    if isinstance(span, Tensor):
        return where(span > 0, high - apply("abs", (x - low) % (2 * span) - span), x * 0)
    return high - apply("abs", (x - low) % (2 * span) - span) if span else x * 0


def grid_sample(
    x: Tensor, grid: Tensor, points: int, mode: str, padding: str, align_corners: bool
) -> Tensor:
    """A point's coordinates lie along the grid's axis `points`, with the one along W first."""
    mode, margin = mode.removeprefix("bi"), 0 if align_corners else 0.5
    images = arrays.as_float(x)

    def confine(position: Tensor, extent: Tensor | int) -> Tensor:
        if padding == "reflection":
            position = _reflect(position, -margin, extent - 1 + margin)
        return position if padding == "zeros" else clip(position, 0, extent - 1)

    taps = []
    for axis, unit in enumerate(reversed(arrays.unstack(cast(grid, images.dtype), points)), 2):
        extent = like(x.extent(axis), unit)
        position = (unsqueeze(unit, 1) + 1) * ((extent - 1) / 2 + margin) - margin
        if mode == "cubic":
            taps.append([Tap(confine(at, extent), weight) for at, weight in _cubic_taps(position)])
        elif mode == "linear":
            taps.append(linear_taps(confine(position, extent)))
        else:
            taps.append([Tap(apply("round_even", confine(position, extent)), 1)])
    return cast(_sample(images, taps), x.dtype)


@decomposition("image.grid_sample")
def _grid_sample(attrs: Attrs, x: Tensor, grid: Tensor) -> Tensor:
    grid = reshape(grid, [x.extent(0), x.rank - 2, *grid.extents[2:]])
    return grid_sample(widen(x), grid, 1, attrs.method, attrs.padding_mode, attrs.align_corners)


def affine_grid(matrices: Tensor, size: Sequence[Extent], align_corners: bool = True) -> Tensor:
    """The points `[n, coordinate, *size]` to which matrices `[n, rank, rank + 1]` move a grid."""
    rank = len(size)
    matrices = reshape(matrices, [matrices.extent(0), rank, rank + 1])
    *columns, result = (unsqueeze(x, *range(2, 2 + rank)) for x in arrays.unstack(matrices, 2))
    for axis, (length, column) in enumerate(zip(size, reversed(columns), strict=True), 2):
        steps, count = arange(length, np.float64), real(length)
        unit = 2 * steps / maximum(count - 1, 1) if align_corners else (2 * steps + 1) / count
        result += column * along(cast(unit - 1, column.dtype), axis, 2 + rank)
    return result


@decomposition("image.affine_grid")
def _affine_grid(attrs: Attrs, matrices: Tensor) -> Tensor:
    return affine_grid(widen(matrices), attrs.target_shape)


def deformable_conv(
    x: Tensor,
    weight: Tensor,
    offset: Tensor,
    mask: Tensor | None,
    window: Sequence[WindowAxis],
    positions: Sequence[Extent],
    groups: int,
    offset_groups: int,
) -> Tensor:
    """All have their channels first. `positions` has the result's spatial extents."""
    (batch, channels, *space), (outputs, inputs, *sizes) = x.extents, weight.shape
    taps, count, sets = math.prod(sizes), size_of(positions), batch * offset_groups
    check_table((len(space), max(taps, *arrays.static_extents([count]))))
    reaches = np.indices(sizes).reshape(len(space), -1)
    places = [arange(count) // size_of(positions[i + 1 :]) % n for i, n in enumerate(positions)]
    images = reshape(x, [sets, channels // offset_groups, *space])

    def convolve(chosen: Tensor) -> Tensor:
        """The part of the result that the taps with these numbers give."""
        offsets = arrays.take(reshape(offset, [sets, 1, taps, len(space), count]), chosen, 2)
        coordinates = []
        shifts = arrays.unstack(offsets, 3)
        for axis, shift, tap, at in zip(window, shifts, reaches, places, strict=True):
            reach = arrays.take(constant(tap[:, None] * axis.dilation, x.dtype), chosen, 0)
            coordinates.append(shift + (reach + cast(at * axis.stride - axis.before, x.dtype)))
        columns = _sample(images, [linear_taps(each) for each in coordinates])
        if mask is not None:
            columns *= arrays.take(reshape(mask, [sets, 1, taps, count]), chosen, 2)
        filters = arrays.take(reshape(weight, [outputs, inputs, taps]), chosen, 2)
        depth = inputs * chosen.shape[0]
        return arrays.matmul(
            reshape(filters, [groups, -1, depth]), reshape(columns, [batch, groups, depth, count])
        )

    def add_tap(tap: Tensor, total: Sequence[Tensor]) -> Iteration:
        return Iteration(constant(True), [total[0] + convolve(unsqueeze(tap, 0))], [])

    # Taking turns needs two copies of the result instead. An open size counts as small.
    size, result_size = arrays.static_extents([size_of(x.extents), batch * outputs * count])
    if taps * size <= max(_MOST_SAMPLES_AT_ONCE, 2 * result_size):
        result = convolve(arrays.arange(taps))
    else:
        zeros = arrays.full([batch, groups, outputs // groups, count], 0, x.dtype)
        [result] = loop(add_tap, [zeros], taps)
    return reshape(result, [batch, outputs, *positions])


@decomposition("nn.deformable_conv2d")
def _deformable_conv(attrs: Attrs, x: Tensor, offset: Tensor, weight: Tensor) -> Tensor:
    x, offset = (relayout(each, attrs.data_layout, "NCHW") for each in (widen(x), offset))
    weight = relayout(cast(weight, x.dtype), attrs.kernel_layout, "OIHW")
    extents: Any = x.extents[2:]
    window = window_axes(extents, weight.shape[2:], attrs)
    positions = [axis.positions for axis in window]
    groups = attrs.groups, attrs.deformable_groups
    result = deformable_conv(x, weight, cast(offset, x.dtype), None, window, positions, *groups)
    return relayout(result, "NCHW", attrs.out_layout or attrs.data_layout)
