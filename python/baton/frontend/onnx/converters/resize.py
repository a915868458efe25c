"""Resize."""

import functools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from baton.errors import ModelError
from baton.frontend.onnx.importer import Call
from baton.frontend.onnx.table import converter
from baton.ir.composing import arrays
from baton.ir.composing.tensor import Extent, Tensor, current_sizes, to_formulas
from baton.ir.decompositions.resampling import (
    ROUNDINGS,
    WHOLE,
    Axis,
    Method,
    ratio,
    real,
    resample,
    whole,
)
from baton.ir.shape_arithmetic import exact_ratio

_CHOICES = {
    "mode": ("nearest", "linear", "cubic"),
    "nearest_mode": ROUNDINGS,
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
    rois = dict.fromkeys(indices, WHOLE)
    if call.attrs["coordinate_transformation_mode"] == "tf_crop_and_resize":
        bounds = np.reshape(_numbers(roi, "a roi") or np.repeat(WHOLE, len(indices)), (2, -1))
        rois = dict(zip(indices, map(tuple, bounds.T.tolist()), strict=True))
    if sizes is not None and sizes.shape != (0,):
        axes = _fit_sizes(call, x, dict(zip(indices, arrays.to_extents(sizes), strict=True)))
    else:
        axes = _apply_scales(x, indices, _numbers(scales, "scales"))
    how = Method(
        mode=call.attrs["mode"],
        transformation=call.attrs["coordinate_transformation_mode"],
        rounding=call.attrs["nearest_mode"],
        cubic_coefficient=call.attrs["cubic_coeff_a"],
        excludes_outside=call.attrs["exclude_outside"],
        antialias=call.attrs.get("antialias", False),
        extrapolation=call.attrs["extrapolation_value"],
    )
    return _resample(x, [replace(axis, roi=rois[axis.index]) for axis in axes], how)


@converter(
    "Upsample", since=7, static=("scales",), choices={"mode": ("nearest", "linear")}, widen=True
)
@converter(
    "Resize", since=10, static=("scales",), choices={"mode": ("nearest", "linear")}, widen=True
)
def upsample(call: Call, x: Tensor, scales: Tensor) -> Tensor:
    axes = _apply_scales(x, range(x.rank), _numbers(scales, "scales"))
    how = functools.partial(Method, call.attrs["mode"], "asymmetric")
    # These opsets leave the rounding open. This is ONNX Runtime's.
    x = _resample(x, [a for a in axes if a.known_scale < 1], how("ceil"))
    return _resample(x, [a for a in axes if a.known_scale > 1], how("floor"))


def _apply_scales(x: Tensor, indices: Sequence[int], scales: list[float]) -> list[Axis]:
    if len(scales) != len(indices) or not all(scale > 0 for scale in scales):
        raise ModelError(f"it needs sizes, or {len(indices)} positive scales, but has {scales}")
    axes = []
    for index, scale in zip(indices, scales, strict=True):
        extent = x.extent(index)
        axes.append(Axis(index, extent, _scaled(extent, scale), real(scale)))
    return axes


def _scaled(extent: Extent, scale: float) -> Extent:
    """The product is rounded to float32, so that 10 * 0.7 is 7."""
    if scale == 1:
        return extent
    known, exact = isinstance(extent, Tensor) and to_formulas(extent), exact_ratio(scale)
    if known and exact and current_sizes().require_at_most(known[0] * exact[0], 2**24):
        return extent * exact[0] // exact[1]
    return whole(arrays.as_tensor(extent, np.float32) * scale)


def _fit_sizes(call: Call, x: Tensor, sizes: dict[int, Extent]) -> list[Axis]:
    axes = [Axis(i, x.extent(i), n, ratio(n, x.extent(i))) for i, n in sizes.items()]
    policy = call.attrs.get("keep_aspect_ratio_policy", "stretch")
    if policy == "stretch":
        return axes
    choose = arrays.minimum if policy == "not_larger" else arrays.maximum
    scale = functools.reduce(choose, [axis.scale for axis in axes])
    return [replace(a, length=whole(scale * real(a.extent) + 0.5), scale=scale) for a in axes]


def _resample(x: Tensor, axes: list[Axis], how: Method) -> Tensor:
    return resample(x, [axis for axis in axes if not axis.is_unchanged], how)
