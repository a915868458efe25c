"""Ops that read an image at coordinates that are computed at run time."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from baton.frontend.onnx import arrays
from baton.frontend.onnx.arrays import cast, clip, merge_axes, reshape, unsqueeze, where
from baton.frontend.onnx.converters.resize import cubic_weight
from baton.frontend.onnx.converters.windows import add_bias, read_window
from baton.frontend.onnx.importer import Call
from baton.frontend.onnx.loops import Iteration, loop
from baton.frontend.onnx.table import converter
from baton.frontend.onnx.tensor import Extent, Tensor, apply, constant, size_of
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

    What serves every channel is stored. Weighing an axis at a time makes that a few narrow numbers
    for each tap, and nothing for each combination of taps.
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


@converter(
    "GridSample",
    widen=True,
    choices={
        "mode": ("linear", "bilinear", "nearest", "cubic", "bicubic"),
        "padding_mode": ("zeros", "border", "reflection"),
    },
)
def grid_sample(call: Call, x: Tensor, grid: Tensor) -> Tensor:
    mode, padding = call.attrs["mode"].removeprefix("bi"), call.attrs["padding_mode"]
    margin = 0 if call.attrs["align_corners"] else 0.5
    images = arrays.as_float(x)

    def confine(position: Tensor, extent: Tensor | int) -> Tensor:
        if padding == "reflection":
            position = _reflect(position, -margin, extent - 1 + margin)
        return position if padding == "zeros" else clip(position, 0, extent - 1)

    taps = []
    for axis, unit in enumerate(reversed(arrays.unstack(cast(grid, images.dtype), -1)), 2):
        extent = like(x.extent(axis), unit)
        position = (unsqueeze(unit, 1) + 1) * ((extent - 1) / 2 + margin) - margin
        if mode == "cubic":
            taps.append([Tap(confine(at, extent), weight) for at, weight in _cubic_taps(position)])
        elif mode == "linear":
            taps.append(linear_taps(confine(position, extent)))
        else:
            taps.append([Tap(apply("round_even", confine(position, extent)), 1)])
    return cast(_sample(images, taps), x.dtype)


@converter("DeformConv", widen=True)
def deform_conv(
    call: Call,
    x: Tensor,
    weight: Tensor,
    offset: Tensor,
    bias: Tensor | None = None,
    mask: Tensor | None = None,
) -> Tensor:
    batch, channels, *space = x.shape
    window = read_window(call, space, weight.shape[2:])
    sizes, positions = weight.shape[2:], [axis.positions for axis in window]
    taps, count = math.prod(sizes), math.prod(positions)
    sets = batch * call.attrs["offset_group"]
    groups, (outputs, inputs) = call.attrs["group"], weight.shape[:2]
    check_table((len(space), max(taps, count)))
    grids = [np.indices(each).reshape(len(space), -1) for each in (sizes, positions)]
    images = reshape(x, [sets, channels // call.attrs["offset_group"], *space])

    def convolve(chosen: Tensor) -> Tensor:
        """The part of the result that the taps with these numbers give."""
        offsets = arrays.take(reshape(offset, [sets, 1, taps, len(space), count]), chosen, 2)
        coordinates = []
        for axis, shift, tap, at in zip(window, arrays.unstack(offsets, 3), *grids, strict=True):
            reach = arrays.take(constant(tap[:, None] * axis.dilation, x.dtype), chosen, 0)
            coordinates.append(shift + (reach + constant(at * axis.stride - axis.before, x.dtype)))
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

    # Taking turns needs two copies of the result instead.
    if taps * x.spec.size <= max(_MOST_SAMPLES_AT_ONCE, 2 * batch * outputs * count):
        result = convolve(arrays.arange(taps))
    else:
        zeros = arrays.full([batch, groups, outputs // groups, count], 0, x.dtype)
        [result] = loop(add_tap, [zeros], taps)
    return add_bias(reshape(result, [batch, weight.shape[0], *positions]), bias)
