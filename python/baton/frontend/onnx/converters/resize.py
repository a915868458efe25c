"""Resize. Interpolation is separable, so each axis is a weighted sum of a few `take`s, whose
indices and weights are worked out here."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from baton.errors import ModelError
from baton.frontend.onnx import arrays
from baton.frontend.onnx.arrays import along, take
from baton.frontend.onnx.importer import Call
from baton.frontend.onnx.limits import check_shape
from baton.frontend.onnx.table import converter
from baton.frontend.onnx.tensor import Tensor, apply, constant
from baton.ir.dialect.types import is_float

# Beyond this many taps, an axis is one `take` and a reduction.
_MOST_UNROLLED_TAPS = 4

_ROUNDINGS = {
    "round_prefer_floor": lambda x: np.ceil(x - 0.5),
    "round_prefer_ceil": lambda x: np.floor(x + 0.5),
    "floor": np.floor,
    "ceil": np.ceil,
}


@dataclass(frozen=True)
class _Axis:
    index: int
    extent: int
    length: int  # of the result
    scale: float
    roi: tuple[float, float] = (0.0, 1.0)

    def sources(self, transformation: str) -> np.ndarray:
        """Where in the data each position of the result lies."""
        x, last = np.arange(self.length, dtype=np.float64), self.extent - 1
        centred = (x + 0.5) / self.scale - 0.5
        match transformation:
            case "asymmetric":
                return x / self.scale
            case "tf_half_pixel_for_nn":
                return centred + 0.5
            case "half_pixel_symmetric":
                return centred + (self.extent - self.length / self.scale) / 2
            case "pytorch_half_pixel" | "align_corners" if self.length == 1:
                return x
            case "align_corners":
                return x * last / (self.length - 1)
            case "tf_crop_and_resize":
                start, end = self.roi
                fraction = x / (self.length - 1) if self.length > 1 else x + 0.5
                return (start + fraction * (end - start)) * last
        return centred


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
    crops = call.attrs["coordinate_transformation_mode"] == "tf_crop_and_resize"
    bounds = (crops and _numbers(roi, "a roi")) or [0.0] * len(indices) + [1.0] * len(indices)
    rois = dict(
        zip(indices, zip(bounds[: len(indices)], bounds[len(indices) :], strict=True), strict=True)
    )
    if sizes is not None and sizes.shape != (0,):
        targets = _fit_sizes(call, x, dict(zip(indices, arrays.to_extents(sizes), strict=True)))
    else:
        targets = _apply_scales(x, indices, _numbers(scales, "scales"), crops)
    axes = [_Axis(i, x.known_extent(i), *target, rois[i]) for i, target in targets.items()]
    return _resample(x, axes, call.attrs)


@converter(
    "Upsample", since=7, static=("scales",), choices={"mode": ("nearest", "linear")}, widen=True
)
@converter(
    "Resize", since=10, static=("scales",), choices={"mode": ("nearest", "linear")}, widen=True
)
def upsample(call: Call, x: Tensor, scales: Tensor) -> Tensor:
    targets = _apply_scales(x, list(range(x.rank)), _numbers(scales, "scales"), keep_all=False)
    axes = [_Axis(i, x.known_extent(i), *target) for i, target in targets.items()]
    attrs = {"mode": call.attrs["mode"], "coordinate_transformation_mode": "asymmetric"}
    # These opsets leave the rounding open. This is ONNX Runtime's.
    x = _resample(x, [a for a in axes if a.scale < 1], attrs | {"nearest_mode": "ceil"})
    return _resample(x, [a for a in axes if a.scale > 1], attrs | {"nearest_mode": "floor"})


def _apply_scales(
    x: Tensor, indices: list[int], scales: list[float], keep_all: bool
) -> dict[int, tuple[int, float]]:
    """The length and the scale of each axis that changes."""
    if len(scales) != len(indices) or not all(scale > 0 for scale in scales):
        raise ModelError(f"it needs sizes, or {len(indices)} positive scales, but has {scales}")
    # The product is rounded to float32, so that 10 * 0.7 is 7.
    return {
        index: (int(np.float32(scale) * np.float32(x.known_extent(index))), scale)
        for index, scale in zip(indices, scales, strict=True)
        if scale != 1 or keep_all
    }


def _fit_sizes(call: Call, x: Tensor, sizes: dict[int, Any]) -> dict[int, tuple[int, float]]:
    for index, size in list(sizes.items()):
        if isinstance(size, Tensor) and index == 0 and isinstance(x.extent(0), Tensor):
            del sizes[index]  # a batch whose size depends on data, passed on by Shape
        elif isinstance(size, Tensor):
            size.known("sizes")
    scales = {index: size / x.known_extent(index) if size else 1 for index, size in sizes.items()}
    policy = call.attrs.get("keep_aspect_ratio_policy", "stretch")
    if policy == "stretch":
        return {index: (size, scales[index]) for index, size in sizes.items()}
    scale = (min if policy == "not_larger" else max)(scales.values())
    return {index: (int(scale * x.known_extent(index) + 0.5), scale) for index in sizes}


def _resample(x: Tensor, axes: list[_Axis], attrs: dict[str, Any]) -> Tensor:
    check_shape(tuple(axis.length for axis in axes))
    axes = [a for a in axes if (a.length, a.scale, a.roi) != (a.extent, 1, (0, 1))]
    transformation = attrs["coordinate_transformation_mode"]
    sources = {axis: axis.sources(transformation) for axis in axes}
    if attrs["mode"] == "nearest":
        result = _pick_nearest(x, sources, attrs["nearest_mode"])
    else:
        result = arrays.as_float(x)
        # The last axis is the dearest to index, so it goes while the tensor is smallest.
        for axis in sorted(axes, key=lambda a: (a.scale > 1, -a.index if a.scale > 1 else a.index)):
            result = _interpolate(result, axis.index, *_taps(axis, sources[axis], attrs))
        result = arrays.cast(result if is_float(x.dtype) else apply("round_even", result), x.dtype)
    for axis in axes if transformation == "tf_crop_and_resize" else ():
        outside = constant((sources[axis] < 0) | (sources[axis] > axis.extent - 1))
        result = arrays.where(
            along(outside, axis.index, x.rank), attrs["extrapolation_value"], result
        )
    return result


def _pick_nearest(x: Tensor, sources: dict[_Axis, np.ndarray], rounding: str) -> Tensor:
    # A scale has only float32's precision, so what is that close to a tie is one.
    picks = {
        axis: np.clip(_ROUNDINGS[rounding](_snap(source)), 0, axis.extent - 1).astype(np.int64)
        for axis, source in sources.items()
    }
    repeats = {
        axis.index: axis.length // axis.extent
        for axis, pick in picks.items()
        if pick.size
        and np.array_equal(pick, np.arange(axis.extent).repeat(pick.size // axis.extent))
    }
    if x.rank == 4 and picks and len(repeats) == len(picks) and set(repeats) <= {2, 3}:
        return apply("nn.upsampling", x, scale_h=repeats.get(2, 1), scale_w=repeats.get(3, 1))
    for axis, pick in picks.items():
        x = take(x, pick, axis.index)
    return x


def _snap(sources: np.ndarray) -> np.ndarray:
    halves = np.round(2 * sources) / 2
    return np.where(abs(sources - halves) <= 2**-23 * (abs(sources) + 1), halves, sources)


def cubic_weight[T: (np.ndarray, Tensor)](distance: T, a: float, is_near: bool) -> T:
    """Keys's kernel, for a distance below 1 or else from 1 to 2."""
    if is_near:
        return ((a + 2) * distance - (a + 3)) * distance * distance + 1
    return ((a * distance - 5 * a) * distance + 8 * a) * distance - 4 * a


def _taps(axis: _Axis, sources: np.ndarray, attrs: dict[str, Any]) -> tuple[np.ndarray, np.ndarray]:
    """Indices and weights, each with a row for each position of the result."""
    is_cubic = attrs["mode"] == "cubic"
    sharpness = min(axis.scale, 1) if attrs.get("antialias") else 1
    radius = int(np.ceil((2 if is_cubic else 1) / sharpness))
    check_shape((axis.length, radius))
    indices = np.floor(sources).astype(np.int64)[:, None] + np.arange(1 - radius, radius + 1)
    distance = abs(indices - sources[:, None]) * sharpness
    if is_cubic:
        near, far = (cubic_weight(distance, attrs["cubic_coeff_a"], each) for each in (True, False))
        weights = np.where(distance <= 1, near, far * (distance < 2))
    else:
        weights = np.maximum(1 - distance, 0)
    if attrs.get("exclude_outside"):
        weights *= (indices >= 0) & (indices < axis.extent)
    total = weights.sum(1, keepdims=True)
    return np.clip(indices, 0, axis.extent - 1), weights / np.where(total, total, 1)


def _interpolate(x: Tensor, axis: int, indices: np.ndarray, weights: np.ndarray) -> Tensor:
    factors = constant(weights, x.dtype)
    if indices.shape[1] > _MOST_UNROLLED_TAPS:
        aligned = arrays.unsqueeze(factors, *range(2, x.rank + 1 - axis))
        return arrays.reduce("sum", take(x, indices, axis) * aligned, [axis + 1])
    taps = zip(indices.T, arrays.unstack(factors, 1), strict=True)
    terms = [take(x, tap, axis) * along(factor, axis, x.rank) for tap, factor in taps]
    return functools.reduce(Tensor.__add__, terms)
