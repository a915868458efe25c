"""Resize. Interpolation is separable, so each axis is a weighted sum of a few `take`s. Their
indices and weights fold to constants, unless a size depends on data."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from baton.errors import ModelError
from baton.frontend.onnx import arrays
from baton.frontend.onnx.arrays import along, take, where
from baton.frontend.onnx.importer import Call
from baton.frontend.onnx.table import converter
from baton.frontend.onnx.tensor import Extent, Tensor, apply, are_same, current_sizes, to_formulas
from baton.ir.dialect.types import is_float
from baton.ir.index import typical
from baton.ir.shape_arithmetic import exact_ratio
from baton.support.limits import check_shape

# Beyond this many taps, an axis is one `take` and a reduction.
_MOST_UNROLLED_TAPS = 4

_ROUNDINGS = {
    "round_prefer_floor": ("ceil", -0.5),
    "round_prefer_ceil": ("floor", 0.5),
    "floor": ("floor", 0),
    "ceil": ("ceil", 0),
}
_WHOLE = (0.0, 1.0)


def _real(value: Tensor | float) -> Tensor:
    return arrays.as_tensor(value, np.float64)


def _whole(value: Tensor) -> Extent:
    return arrays.to_extents(arrays.cast(value, np.int64))[0]


@dataclass(frozen=True, eq=False)
class _Axis:
    index: int
    extent: Extent
    length: Extent  # of the result
    scale: Tensor
    roi: tuple[float, float] = _WHOLE

    @property
    def known_scale(self) -> float:
        """NaN if it depends on data."""
        return math.nan if self.scale.array is None else float(self.scale.array)

    def sources(self, transformation: str) -> Tensor:
        """Where in the data each position of the result lies."""
        x = arrays.arange(self.length, np.float64)
        last, steps = _real(self.extent) - 1, _real(self.length) - 1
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


_CHOICES = {
    "mode": ("nearest", "linear", "cubic"),
    "nearest_mode": _ROUNDINGS,
    "keep_aspect_ratio_policy": ("stretch", "not_larger", "not_smaller"),
    "coordinate_transformation_mode": (
        *("half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "tf_half_pixel_for_nn"),
        *("align_corners", "asymmetric", "tf_crop_and_resize"),
    ),
}


def _numbers(operand: Tensor | None, role: str) -> list[float]:
    is_absent = operand is None or 0 in operand.shape
    return [] if is_absent or operand is None else operand.known(role).reshape(-1).tolist()


@converter("Resize", since=11, static=("roi", "scales", "sizes"), choices=_CHOICES, widen=True)
def resize(
    call: Call,
    x: Tensor,
    roi: Tensor | None = None,
    scales: Tensor | None = None,
    sizes: Tensor | None = None,
) -> Tensor:
    indices = arrays.normal_axes(call.attrs.get("axes", range(x.rank)), x.rank)
    rois = dict.fromkeys(indices, _WHOLE)
    if call.attrs["coordinate_transformation_mode"] == "tf_crop_and_resize":
        bounds = np.reshape(_numbers(roi, "a roi") or np.repeat(_WHOLE, len(indices)), (2, -1))
        rois = dict(zip(indices, map(tuple, bounds.T.tolist()), strict=True))
    if sizes is not None and sizes.shape != (0,):
        axes = _fit_sizes(call, x, dict(zip(indices, arrays.to_extents(sizes), strict=True)))
    else:
        axes = _apply_scales(x, indices, _numbers(scales, "scales"))
    return _resample(x, [replace(axis, roi=rois[axis.index]) for axis in axes], call.attrs)


@converter(
    "Upsample", since=7, static=("scales",), choices={"mode": ("nearest", "linear")}, widen=True
)
@converter(
    "Resize", since=10, static=("scales",), choices={"mode": ("nearest", "linear")}, widen=True
)
def upsample(call: Call, x: Tensor, scales: Tensor) -> Tensor:
    axes = _apply_scales(x, range(x.rank), _numbers(scales, "scales"))
    attrs = {"mode": call.attrs["mode"], "coordinate_transformation_mode": "asymmetric"}
    # These opsets leave the rounding open. This is ONNX Runtime's.
    x = _resample(x, [a for a in axes if a.known_scale < 1], attrs | {"nearest_mode": "ceil"})
    return _resample(x, [a for a in axes if a.known_scale > 1], attrs | {"nearest_mode": "floor"})


def _apply_scales(x: Tensor, indices: Sequence[int], scales: list[float]) -> list[_Axis]:
    if len(scales) != len(indices) or not all(scale > 0 for scale in scales):
        raise ModelError(f"it needs sizes, or {len(indices)} positive scales, but has {scales}")
    axes = []
    for index, scale in zip(indices, scales, strict=True):
        extent = x.extent(index)
        axes.append(_Axis(index, extent, _scaled(extent, scale), _real(scale)))
    return axes


def _scaled(extent: Extent, scale: float) -> Extent:
    """The product is rounded to float32, so that 10 * 0.7 is 7."""
    if scale == 1:
        return extent
    known, ratio = isinstance(extent, Tensor) and to_formulas(extent), exact_ratio(scale)
    if known and ratio and current_sizes().require_at_most(known[0] * ratio[0], 2**24):
        return extent * ratio[0] // ratio[1]
    return _whole(arrays.as_tensor(extent, np.float32) * scale)


def _ratio(length: Extent, extent: Extent) -> Tensor:
    """A constant where open extents are a whole multiple of each other."""
    if isinstance(extent, Tensor) and (pair := to_formulas(length, extent)):
        times = typical(pair[0]) // max(typical(pair[1]), 1)
        if times and are_same(length, extent * times):
            return _real(times)
    return _real(length) / _real(extent)


def _fit_sizes(call: Call, x: Tensor, sizes: dict[int, Extent]) -> list[_Axis]:
    axes = [_Axis(i, x.extent(i), n, _ratio(n, x.extent(i))) for i, n in sizes.items()]
    policy = call.attrs.get("keep_aspect_ratio_policy", "stretch")
    if policy == "stretch":
        return axes
    choose = arrays.minimum if policy == "not_larger" else arrays.maximum
    scale = functools.reduce(choose, [axis.scale for axis in axes])
    return [replace(a, length=_whole(scale * _real(a.extent) + 0.5), scale=scale) for a in axes]


def _is_unchanged(axis: _Axis) -> bool:
    return axis.roi == _WHOLE and (axis.known_scale == 1 or axis.length == axis.extent == 0)


def _resample(x: Tensor, axes: list[_Axis], attrs: dict[str, Any]) -> Tensor:
    check_shape(tuple(arrays.static_extents([axis.length for axis in axes])))
    transformation = attrs["coordinate_transformation_mode"]
    sources = {axis: axis.sources(transformation) for axis in axes if not _is_unchanged(axis)}
    if attrs["mode"] == "nearest":
        result = _pick_nearest(x, sources, attrs)
    else:
        result = arrays.as_float(x)
        # The last axis is the dearest to index, so it goes while the tensor is smallest.
        for axis in sorted(
            sources, key=lambda a: (1, -a.index) if a.known_scale > 1 else (0, a.index)
        ):
            result = _interpolate(result, axis.index, *_taps(axis, sources[axis], attrs))
        result = arrays.cast(result if is_float(x.dtype) else apply("round_even", result), x.dtype)
    for axis, source in sources.items() if transformation == "tf_crop_and_resize" else ():
        outside = (source < 0) | (source > _real(axis.extent) - 1)
        result = where(along(outside, axis.index, x.rank), attrs["extrapolation_value"], result)
    return result


def _pick_nearest(x: Tensor, sources: dict[_Axis, Tensor], attrs: dict[str, Any]) -> Tensor:
    name, shift = _ROUNDINGS[attrs["nearest_mode"]]
    picks = {a: a.nearest_inside(apply(name, _snap(at) + shift)) for a, at in sources.items()}
    repeats = {axis.index: _count_repeats(axis, pick) for axis, pick in picks.items()}
    repeats |= {a.index: _open_repeats(a, attrs) for a in picks if isinstance(a.extent, Tensor)}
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


def _count_repeats(axis: _Axis, pick: Tensor) -> int:
    """How often each element is picked in a row, or 0 unless all are picked equally often."""
    if pick.array is None or not isinstance(axis.extent, int) or not axis.extent:
        return 0
    count = pick.array.size // axis.extent
    is_even = count and np.array_equal(pick.array, np.arange(axis.extent).repeat(count))
    return count if is_even else 0


def _open_repeats(axis: _Axis, attrs: dict[str, Any]) -> int:
    """As `_count_repeats`, for every extent: a whole scale, in a mode that picks evenly."""
    mode = attrs["coordinate_transformation_mode"], attrs["nearest_mode"]
    is_centred = mode[0] in ("half_pixel", "pytorch_half_pixel") and mode[1].startswith("round")
    is_even = axis.known_scale % 1 == 0 and (is_centred or mode == ("asymmetric", "floor"))
    return int(axis.known_scale) if is_even else 0


def cubic_weight(distance: Tensor, a: float, is_near: bool) -> Tensor:
    """Keys's kernel, for a distance below 1 or else from 1 to 2."""
    if is_near:
        return ((a + 2) * distance - (a + 3)) * distance * distance + 1
    return ((a * distance - 5 * a) * distance + 8 * a) * distance - 4 * a


def _taps(axis: _Axis, sources: Tensor, attrs: dict[str, Any]) -> tuple[Tensor, Tensor]:
    """Indices and weights, each with a row for each position of the result."""
    is_cubic = attrs["mode"] == "cubic"
    sharpness = min(float(axis.scale.known("sizes")), 1) or 1 if attrs.get("antialias") else 1
    radius = math.ceil((2 if is_cubic else 1) / sharpness)
    sources = arrays.unsqueeze(sources, 1)
    positions = apply("floor", sources) + (arrays.arange(2 * radius, np.float64) + (1 - radius))
    distance = apply("abs", positions - sources) * sharpness
    if is_cubic:
        near, far = (cubic_weight(distance, attrs["cubic_coeff_a"], each) for each in (True, False))
        weights = where(distance <= 1, near, where(distance < 2, far, 0))
    else:
        weights = arrays.maximum(1 - distance, 0)
    if attrs.get("exclude_outside"):
        weights = where((positions >= 0) & (positions < _real(axis.extent)), weights, 0)
    if attrs.get("exclude_outside") or sharpness < 1:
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
