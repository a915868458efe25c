"""Resamples axes. Interpolation is separable, so each axis is a weighted sum of a few `take`s.

Their indices and weights fold to constants, unless a size is known only at run time.
"""

import functools
import math
from dataclasses import dataclass

import numpy as np

from baton.ir.composing import arrays
from baton.ir.composing.arrays import along, take, where
from baton.ir.composing.tensor import Extent, Tensor, apply, are_same, to_formulas
from baton.ir.decompositions.registry import number
from baton.ir.dialect.types import is_float
from baton.ir.index import typical
from baton.support.limits import check_shape

# Beyond this many taps, an axis is one `take` and a reduction.
_MOST_UNROLLED_TAPS = 4

ROUNDINGS = {
    "round_prefer_floor": ("ceil", -0.5),
    "round_prefer_ceil": ("floor", 0.5),
    "floor": ("floor", 0),
    "ceil": ("ceil", 0),
}
WHOLE = (0.0, 1.0)


def real(value: Tensor | float) -> Tensor:
    return arrays.as_tensor(value, np.float64)


def whole(value: Tensor) -> Extent:
    return arrays.to_extents(arrays.cast(value, np.int64))[0]


def without_rounding_error(blend: Tensor, source: np.dtype) -> Tensor:
    """Weights add up to only nearly 1, and a cast would truncate a blend of 7s to 6."""
    return blend if is_float(source) else apply("round", blend * 2**20) / 2**20


@dataclass(frozen=True, eq=False)
class Axis:
    """An axis that is to be resampled."""

    index: int
    extent: Extent
    length: Extent  # of the result
    scale: Tensor
    roi: tuple[float, float] = WHOLE

    @property
    def known_scale(self) -> float:
        """NaN if it depends on data."""
        return math.nan if self.scale.array is None else float(self.scale.array)

    @property
    def is_unchanged(self) -> bool:
        return self.roi == WHOLE and (self.known_scale == 1 or self.length == self.extent == 0)

    def sources(self, transformation: str) -> Tensor:
        """Where in the data each position of the result lies."""
        x = arrays.arange(self.length, np.float64)
        last, steps = real(self.extent) - 1, real(self.length) - 1
        centred = (x + 0.5) / self.scale - 0.5
        match transformation:
            case "asymmetric":
                return x / self.scale
            case "tf_half_pixel_for_nn":
                return centred + 0.5
            case "half_pixel_symmetric":
                return centred + (last + 1 - (steps + 1) / self.scale) / 2
            case "pytorch_half_pixel":
                return where(steps > 0, centred, 0)
            case "align_corners":
                return where(steps > 0, x * last / steps, 0)
            case "tf_crop_and_resize":
                start, end = self.roi
                return (start + where(steps > 0, x / steps, 0.5) * (end - start)) * last
        return centred

    def nearest_inside(self, positions: Tensor) -> Tensor:
        return arrays.clip(arrays.cast(positions, np.int64), 0, self.extent - 1)


@dataclass(frozen=True)
class Method:
    """How to resample, in the terms of ONNX's Resize."""

    mode: str  # nearest, linear or cubic
    transformation: str
    rounding: str = "floor"
    slack: float = 0
    """Added to a position before it is rounded."""
    cubic_coefficient: float = -0.75
    excludes_outside: bool = False
    antialias: bool = False
    extrapolation: float = 0


def ratio(length: Extent, extent: Extent) -> Tensor:
    """`length / extent`. It is a constant even for open extents, if one is a multiple."""
    if isinstance(extent, Tensor) and (pair := to_formulas(length, extent)):
        times = typical(pair[0]) // max(typical(pair[1]), 1)
        if times and are_same(length, extent * times):
            return real(times)
    return real(length) / real(extent)


def resample(x: Tensor, axes: list[Axis], how: Method) -> Tensor:
    check_shape(tuple(arrays.static_extents([axis.length for axis in axes])))
    sources = {axis: axis.sources(how.transformation) for axis in axes}
    if how.mode == "nearest":
        result = _pick_nearest(x, sources, how)
    else:
        result = arrays.as_float(x)
        # The last axis is the dearest to index, so it goes while the tensor is smallest.
        for axis in sorted(
            sources, key=lambda a: (1, -a.index) if a.known_scale > 1 else (0, a.index)
        ):
            result = _interpolate(result, axis.index, *_taps(axis, sources[axis], how))
        result = arrays.cast(result if is_float(x.dtype) else apply("round_even", result), x.dtype)
    for axis, source in sources.items() if how.transformation == "tf_crop_and_resize" else ():
        outside = (source < 0) | (source > real(axis.extent) - 1)
        fill = number(how.extrapolation, x.dtype)
        result = where(along(outside, axis.index, x.rank), fill, result)
    return result


def _pick_nearest(x: Tensor, sources: dict[Axis, Tensor], how: Method) -> Tensor:
    name, shift = ROUNDINGS[how.rounding]
    shift += how.slack
    picks = {a: a.nearest_inside(apply(name, _snap(at) + shift)) for a, at in sources.items()}
    repeats = {axis.index: _count_repeats(axis, pick) for axis, pick in picks.items()}
    repeats |= {a.index: _open_repeats(a, how) for a in picks if isinstance(a.extent, Tensor)}
    is_image = x.rank == 4 and to_formulas(*x.extents)
    if is_image and repeats and all(repeats.values()) and min(repeats) >= 2:
        return apply("nn.upsampling", x, scale_h=repeats.get(2, 1), scale_w=repeats.get(3, 1))
    for axis, pick in picks.items():
        x = take(x, pick, axis.index)
    return x


def _snap(sources: Tensor) -> Tensor:
    """A scale has only float32's precision, so what is that close to a tie is one."""
    halves = apply("round", 2 * sources) / 2
    is_close = apply("abs", sources - halves) <= 2**-23 * (apply("abs", sources) + 1)
    return where(is_close, halves, sources)


def _count_repeats(axis: Axis, pick: Tensor) -> int:
    """How often each element is picked in a row, or 0 unless all are picked equally often."""
    if pick.array is None or not isinstance(axis.extent, int) or not axis.extent:
        return 0
    count = pick.array.size // axis.extent
    is_even = count and np.array_equal(pick.array, np.arange(axis.extent).repeat(count))
    return count if is_even else 0


def _open_repeats(axis: Axis, how: Method) -> int:
    """As `_count_repeats`, for every extent: a whole scale, in a mode that picks evenly."""
    mode = how.transformation, how.rounding
    is_centred = mode[0] in ("half_pixel", "pytorch_half_pixel") and mode[1].startswith("round")
    is_even = axis.known_scale % 1 == 0 and (is_centred or mode == ("asymmetric", "floor"))
    return int(axis.known_scale) if is_even else 0


def cubic_weight(distance: Tensor, a: float, is_near: bool) -> Tensor:
    """Keys's kernel, for a distance below 1 or else from 1 to 2."""
    if is_near:
        return ((a + 2) * distance - (a + 3)) * distance * distance + 1
    return ((a * distance - 5 * a) * distance + 8 * a) * distance - 4 * a


def _taps(axis: Axis, sources: Tensor, how: Method) -> tuple[Tensor, Tensor]:
    """Indices and weights, each with a row for each position of the result."""
    is_cubic = how.mode == "cubic"
    sharpness = min(float(axis.scale.known("sizes")), 1) or 1 if how.antialias else 1
    radius = math.ceil((2 if is_cubic else 1) / sharpness)
    sources = arrays.unsqueeze(sources, 1)
    positions = apply("floor", sources) + (arrays.arange(2 * radius, np.float64) + (1 - radius))
    distance = apply("abs", positions - sources) * sharpness
    if is_cubic:
        near, far = (cubic_weight(distance, how.cubic_coefficient, each) for each in (True, False))
        weights = where(distance <= 1, near, where(distance < 2, far, 0))
    else:
        weights = arrays.maximum(1 - distance, 0)
    if how.excludes_outside:
        weights = where((positions >= 0) & (positions < real(axis.extent)), weights, 0)
    if how.excludes_outside or sharpness < 1:
        total = arrays.reduce("sum", weights, [1], keepdims=True)
        weights = weights / where(arrays.equal(total, 0), 1, total)
    return axis.nearest_inside(positions), weights


def _interpolate(x: Tensor, axis: int, indices: Tensor, weights: Tensor) -> Tensor:
    # Tables for an open axis are computed on each run. Fused, that would be done at every tap.
    indices, weights = (
        table if table.is_folded else apply("annotation.stop_fusion", table)
        for table in (indices, arrays.cast(weights, x.dtype))
    )
    if indices.known_extent(1) > _MOST_UNROLLED_TAPS:
        aligned = arrays.unsqueeze(weights, *range(2, x.rank + 1 - axis))
        return arrays.reduce("sum", take(x, indices, axis) * aligned, [axis + 1])
    taps = zip(arrays.unstack(indices, 1), arrays.unstack(weights, 1), strict=True)
    terms = [take(x, tap, axis) * along(weight, axis, x.rank) for tap, weight in taps]
    return functools.reduce(Tensor.__add__, terms)
