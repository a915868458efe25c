"""Ops that read boxes of images, on the axes `[box, row, column, channel]`."""

import functools
import itertools
import math
from collections.abc import Sequence

import numpy as np

from baton.ir.composing import arrays
from baton.ir.composing.arrays import (
    along,
    arange,
    cast,
    clip,
    maximum,
    merge_axes,
    minimum,
    take,
    to_extents,
    unsqueeze,
    where,
    widen,
)
from baton.ir.composing.checks import checked_shape
from baton.ir.composing.loops import Iteration, loop
from baton.ir.composing.tensor import Tensor, apply, constant, size_of
from baton.ir.decompositions.registry import Attrs, decomposition, relayout
from baton.ir.decompositions.resampling import real, without_rounding_error
from baton.ir.decompositions.sampling import Tap, linear_taps, locate
from baton.ir.dialect.types import accumulator_dtype, is_float


class _Images:
    """The image of each box."""

    def __init__(self, x: Tensor, layout: str, indices: Tensor) -> None:
        x = relayout(x, layout, "NHWC")
        batch, *self.space, self.channels = x.extents
        self._pixels = merge_axes(x, 0, -1)
        starts = take(arange(batch) * size_of(self.space), cast(indices, np.int64), 0)
        self._starts = along(starts, 0, 3)

    def read(self, rows: Tensor, columns: Tensor) -> Tensor:
        """The pixels where each box's rows and columns cross. Those outside are arbitrary."""
        places = self._starts + unsqueeze(rows, 2) * self.space[1] + unsqueeze(columns, 1)
        return apply("take", self._pixels, places, axis=0, mode="clip")


def _crossed(rows: Tensor, columns: Tensor) -> tuple[Tensor, Tensor]:
    """Values for each box's rows and columns, shaped to broadcast with its pixels."""
    return unsqueeze(rows, 2, 3), unsqueeze(columns, 1, 3)


@decomposition("image.crop_and_resize")
def crop_and_resize(attrs: Attrs, x: Tensor, boxes: Tensor, indices: Tensor) -> Tensor:
    boxes = checked_shape(boxes, [indices.extent(0), 4])
    dtype = accumulator_dtype(x.dtype) if is_float(x.dtype) else np.dtype(np.float64)
    images, taps, insides = _Images(x, attrs.layout, indices), [], []
    for axis, (extent, length) in enumerate(zip(images.space, attrs.crop_size, strict=True)):
        start, end = (real(take(boxes, [axis + corner], 1)) for corner in (0, 2))
        share = constant(np.linspace(0, 1, length) if length > 1 else [0.5])
        position = (start + (end - start) * share) * (last := real(extent) - 1)
        insides.append((position >= 0) & (position <= last))
        if attrs.method == "bilinear":
            found = linear_taps(position)
        else:
            found = [Tap(apply("round", position), arrays.full(position.extents, 1, dtype))]
        taps.append(
            [(locate(tap, extent)[0], arrays.as_tensor(tap.weight, dtype)) for tap in found]
        )

    terms = []
    for (rows, down), (columns, across) in itertools.product(*taps):
        weights = Tensor.__mul__(*_crossed(down, across))
        terms.append(cast(images.read(rows, columns), dtype) * weights)
    crops = without_rounding_error(functools.reduce(Tensor.__add__, terms), x.dtype)
    crops = where(Tensor.__and__(*_crossed(*insides)), crops, attrs.extrapolation_value)
    return relayout(crops, "NHWC", attrs.layout)


@decomposition("vision.roi_pool")
def roi_pool(attrs: Attrs, x: Tensor, rois: Tensor) -> Tensor:
    """A loop goes over the places in the largest bin. A smaller bin repeats its last pixels."""
    rois = checked_shape(rois, [None, 5])
    images = _Images(x, attrs.layout, take(rois, 0, 1))
    corners = cast(apply("round", widen(rois) * attrs.spatial_scale), np.int64)
    starts, stops = [], []
    for field, extent, count in zip((2, 1), images.space, attrs.pooled_size, strict=True):
        first, last = (take(corners, [field + corner], 1) for corner in (0, 2))
        length, bins = maximum(last - first + 1, 1), arange(count)
        starts.append(clip(first + bins * length // count, 0, extent))
        stops.append(clip(first + ((bins + 1) * length + (count - 1)) // count, 0, extent))
    lengths = list(map(Tensor.__sub__, stops, starts))
    height, width = (maximum(arrays.reduce("max", each, [0, 1]), 1) for each in lengths)

    def step(place: Tensor, state: Sequence[Tensor]) -> Iteration:
        spans = zip(starts, (place // width, place % width), stops, strict=True)
        pixels = images.read(*(minimum(start + offset, stop - 1) for start, offset, stop in spans))
        return Iteration(constant(True), [maximum(state[0], pixels)], [])

    lowest = arrays.full([rois.extent(0), *attrs.pooled_size, images.channels], -math.inf, x.dtype)
    [pooled] = loop(step, [lowest], to_extents(height * width)[0])
    is_filled = Tensor.__and__(*_crossed(*(each > 0 for each in lengths)))
    return relayout(where(is_filled, pooled, 0), "NHWC", attrs.layout)
