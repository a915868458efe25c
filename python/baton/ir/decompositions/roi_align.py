"""RoiAlign, on the axes `[roi, row, column, sample's row, sample's column, channel]`.

A few samples in each bin are read all at once. Otherwise loops take one sample of one roi at a
time, so that no roi pays, in time or in memory, for the samples of the largest.
"""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from baton.ir.composing import arrays
from baton.ir.composing.arrays import along, arange, cast, clip, maximum, take, where, widen
from baton.ir.composing.checks import checked, checked_shape
from baton.ir.composing.loops import Iteration, loop, row_of
from baton.ir.composing.tensor import Extent, Tensor, apply, constant, size_of, to_formulas
from baton.ir.decompositions.registry import Attrs, decomposition, relayout
from baton.ir.decompositions.sampling import Tap, like, linear_taps, locate

_LARGEST_RATIO_AT_ONCE = 2
_MOST_SAMPLES = 2**24
_RANK = 5  # without the channels


class Bins(NamedTuple):
    """How RoiAlign divides a roi, and pools each part."""

    counts: Sequence[int]  # of rows and of columns
    scale: float  # from a roi's coordinates to the image's
    samples: int  # along each axis of a bin; if it is not positive, the bin's size decides
    mode: str  # avg; max; or max_tap, for the largest of the weighted pixels that samples read
    is_centred: bool = False


class _Side(NamedTuple):
    """The rois along one axis of the image. Each tensor has an element for each roi."""

    axis: int
    extent: Extent
    bins: int
    start: Tensor
    size: Tensor  # of a bin
    samples: Tensor  # how many a bin has

    def of_one(self, roi: Tensor) -> "_Side":
        start, size, samples = (_one(x, roi) for x in (self.start, self.size, self.samples))
        return self._replace(start=start, size=size, samples=samples)

    def taps(self, numbers: Tensor) -> list[Tap]:
        """For the samples with these numbers."""
        start, size, count = (along(x, 0, _RANK) for x in (self.start, self.size, self.samples))
        cell = along(arange(self.bins, size.dtype), 1 + self.axis, _RANK)
        sample = along(cast(numbers, size.dtype), 3 + self.axis, _RANK)
        position = start + cell * size + (sample + 0.5) * size / count
        extent = like(self.extent, position)
        is_near = (position >= -1) & (position <= extent)
        return linear_taps(where(is_near, clip(position, 0, extent - 1), -2))


def _one(vector: Tensor, position: Tensor) -> Tensor:
    return arrays.unsqueeze(row_of(vector, position), 0)


def _read_sides(how: Bins, space: Sequence[Extent], rois: Tensor) -> list[_Side]:
    corners = rois * how.scale - (0.5 if how.is_centred else 0)
    left, top, right, bottom = arrays.unstack(corners, 1)
    spans = (top, bottom, how.counts[0]), (left, right, how.counts[1])
    sides = []
    for axis, ((start, end, bins), extent) in enumerate(zip(spans, space, strict=True)):
        size = (end - start if how.is_centred else maximum(end - start, 1)) / bins
        if how.samples > 0:
            samples = arrays.full(size.extents, how.samples, size.dtype)
        else:
            samples = maximum(apply("ceil", size), 0)
        sides.append(_Side(axis, extent, bins, start, size, samples))
    return sides


def _accumulate(
    count: Tensor, start: Tensor, combine: Callable[..., Tensor], term: Callable[[Tensor], Tensor]
) -> Tensor:
    """`count`, and what `term` takes, are vectors of one element."""

    def step(number: Tensor, state: Sequence[Tensor]) -> Iteration:
        return Iteration(constant(True), [combine(*state, term(arrays.unsqueeze(number, 0)))], [])

    return loop(step, [start], arrays.to_extents(count)[0])[0]


def roi_align(x: Tensor, rois: Tensor, batch_indices: Tensor, how: Bins) -> Tensor:
    """A roi is `[x1, y1, x2, y2]`. The image and the result have their channels first."""
    (batch, channels, *space), ratio, is_mean = x.extents, how.samples, how.mode == "avg"
    combine = Tensor.__add__ if is_mean else maximum
    pixels = arrays.merge_axes(arrays.move_axis(x, 1, -1), 0, -1)
    sides = _read_sides(how, space, rois)
    images = take(arange(batch) * size_of(space), batch_indices, 0)

    def pool(images: Tensor, sides: Sequence[_Side], *numbers: Tensor) -> Tensor:
        """The sum or the maximum of these samples of each bin."""
        taps, firsts = list(map(_Side.taps, sides, numbers)), along(images, 0, _RANK)

        def weighted(row: Tap, column: Tap) -> Tensor:
            (y, has_row), (x, has_column) = map(locate, (row, column), space)
            found = apply("take", pixels, firsts + (y * space[1] + x), axis=0, mode="clip")
            weight = arrays.unsqueeze(arrays.as_tensor(row.weight * column.weight, found.dtype), -1)
            return where(arrays.unsqueeze(has_row & has_column, -1), found * weight, 0)

        join = maximum if how.mode == "max_tap" else Tensor.__add__
        values = functools.reduce(join, itertools.starmap(weighted, itertools.product(*taps)))
        return arrays.reduce("sum" if is_mean else "max", values, [3, 4])

    def pool_one(roi: Tensor, _: Sequence[Tensor]) -> Iteration:
        rows, columns = own = [side.of_one(roi) for side in sides]
        image, shape = _one(images, roi), [1, rows.bins, columns.bins, channels]
        # A bin may have millions of samples, which a float32 total would not add up well.
        start = arrays.full(shape, 0 if is_mean else -math.inf, np.dtype(np.float64))
        steps = arrays.scalar(maximum(rows.samples, 1) * maximum(columns.samples, 1))
        problem = f"whose bins need over {_MOST_SAMPLES} samples"
        row_count = checked(rows.samples, steps <= _MOST_SAMPLES, problem)

        def pool_row(row: Tensor) -> Tensor:
            def term(column: Tensor) -> Tensor:
                return arrays.cast(pool(image, own, row, column), start.dtype)

            return _accumulate(columns.samples, start, combine, term)

        pooled = arrays.cast(_accumulate(row_count, start, combine, pool_row), x.dtype)
        return Iteration(constant(True), [], [arrays.squeeze(pooled, 0)])

    # Where data decides the count of rois, a GPU would store every sample.
    if 0 < ratio <= _LARGEST_RATIO_AT_ONCE and to_formulas(*rois.extents, *images.extents):
        pooled = pool(images, sides, arange(ratio), arange(ratio))
    else:
        [pooled] = loop(pool_one, [], rois.extent(0))
        # A loop that never runs cannot tell how many channels its rows have.
        pooled = arrays.reshape(pooled, [rois.extent(0), *how.counts, channels])
    counts = along(sides[0].samples * sides[1].samples, 0, 4)
    pooled = pooled / maximum(counts, 1) if is_mean else where(counts > 0, pooled, 0)
    return arrays.move_axis(pooled, -1, 1)


@decomposition("vision.roi_align")
def _roi_align(attrs: Attrs, x: Tensor, rois: Tensor) -> Tensor:
    x, rois = relayout(widen(x), attrs.layout, "NCHW"), widen(checked_shape(rois, [None, 5]))
    corners, images = take(rois, [1, 2, 3, 4], 1), cast(take(rois, 0, 1), np.int64)
    how = Bins(attrs.pooled_size, attrs.spatial_scale, attrs.sample_ratio, attrs.mode)
    return relayout(roi_align(x, cast(corners, x.dtype), images, how), "NCHW", attrs.layout)
