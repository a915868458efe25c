"""Which filters and which tiles Winograd's method may compute. All others are computed directly.

An output must depend only on its own window, and its error may be 1e-4 of that window's largest
magnitude times the filter's absolute sum. The method's error is instead a few millionths of the
*tile's* largest magnitude, and its subtractions turn an infinity into NaN.
"""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from baton.passes.codegen.emit import (
    Condition,
    Idx,
    Number,
    ceil_div,
    compare,
    constant,
    fold,
    least,
    maximum,
    minimum,
    select,
)
from baton.passes.codegen.emit.numbers import FLOAT32, INT32
from baton.passes.codegen.kernels.lanes import reduce_lanes
from baton.passes.codegen.kernels.nests import NestEvaluator
from baton.passes.codegen.kernels.pointers import Pointer

MOST_CHANNELS = 2048
"""The rounding error of a longer sum would leave no room for the method's own."""

# How many times larger a tile's largest magnitude may be than that of any of its windows.
_SPREAD = 16

# Within these limits, no transform or sum overflows, and none loses digits to underflow.
_LARGEST, _SMALLEST = 2.0**48, 2.0**-48

# How often, on average, a filter may repeat the same nine taps among its channels.
_MOST_REPEATS = 4


def suits_filters(filters: np.ndarray) -> bool:
    """Whether the method may be used for these filters, laid out as [..., 3, 3, input, output]."""
    if not -_LARGEST <= filters.min() <= filters.max() <= _LARGEST:
        return False
    return not _has_whole_filter(filters) and not _has_repetitive_filter(filters)


def _has_whole_filter(filters: np.ndarray) -> bool:
    """Whether a filter has only whole numbers. Box and Sobel filters do, and must stay exact."""
    by_output = np.moveaxis(filters, -1, -4)
    # One tap rules out nearly every trained filter, and is much quicker to read than all nine.
    centres = by_output[..., 1, 1, :]
    candidates = by_output[(centres == centres.round()).all(axis=-1)]
    return any(each.any() and np.array_equal(each, each.round()) for each in candidates)


def _has_repetitive_filter(filters: np.ndarray) -> bool:
    """Whether a filter repeats its taps across channels, so that rounding errors add up."""
    mixture = np.sqrt(np.arange(2, 11, dtype=FLOAT32))
    prints = sum(filters[..., i // 3, i % 3, :, :] * factor for i, factor in enumerate(mixture))
    distinct = 1 + np.count_nonzero(np.diff(np.sort(prints, axis=-2), axis=-2), axis=-2)
    return bool((np.count_nonzero(prints, axis=-2) > _MOST_REPEATS * distinct).any())


def suits_tile(
    thread: NestEvaluator,
    pixels: Sequence[Sequence[Pointer]],
    exists: Sequence[Sequence[Condition]],
    channels: int,
    lanes: int,
) -> Number:
    """Whether the method may compute a tile, given where each of its pixels' channels lie.

    `exists` says which of the tile's outputs are inside the result.
    """
    peaks = [_peaks(thread, line, channels, lanes) for line in pixels]
    if len(exists) == 2:
        # F(2,3) takes each output from its own window alone.
        largest = smallest = reduce_lanes("maxsi", _largest([p for line in peaks for p in line]))
    else:
        magnitudes = [[reduce_lanes("maxsi", peak) for peak in line] for line in peaks]
        windows = _slide([*zip(*_slide(magnitudes), strict=True)])
        largest = _largest([window for line in windows for window in line])
        smallest = largest
        for i, j in np.ndindex(len(exists), len(exists)):
            smallest = minimum(smallest, select(exists[i][j], windows[j][i], largest))
    is_even = (smallest >= _bits(_SMALLEST)) & (largest - smallest <= _bits(_SPREAD) - _bits(1))
    return compare("==", largest, 0) | (is_even & (largest <= _bits(_LARGEST)))


def _bits(magnitude: float) -> int:
    """A float32's bits. Comparing magnitudes by these puts NaN above infinity at no cost."""
    return int(np.float32(magnitude).view(INT32))


def _largest(values: Sequence[Number]) -> Number:
    return reduce(maximum, values)


def _slide(lines: Sequence[Sequence[Number]]) -> list[list[Number]]:
    """The largest of each three neighbours along every line."""
    return [[_largest(line[i : i + 3]) for i in range(len(line) - 2)] for line in lines]


def _peaks(
    thread: NestEvaluator, pixels: Sequence[Pointer], channels: int, lanes: int
) -> list[Number]:
    """For each pixel, a vector whose largest lane is the largest magnitude among its channels."""

    def step(vector: Idx, peaks: list[Number]) -> list[Number]:
        # The last vector may overlap the one before, which changes no maximum.
        along = least(vector * lanes, channels - lanes) + thread.lane(lanes)
        pairs = zip(pixels, peaks, strict=True)
        return [maximum(peak, abs(pixel.load(along)).bitcast(INT32)) for pixel, peak in pairs]

    return fold(ceil_div(channels, lanes), [constant(0, INT32, lanes)] * len(pixels), step)
