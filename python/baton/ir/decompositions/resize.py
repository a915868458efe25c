"""Relay's resizes and upsamplings."""

from collections.abc import Sequence
from typing import Any

from baton.errors import ModelError
from baton.ir.composing import arrays
from baton.ir.composing.arrays import scalar, widen
from baton.ir.composing.checks import checked_extents
from baton.ir.composing.tensor import Extent, Tensor, apply
from baton.ir.decompositions.registry import Attrs, decomposition
from baton.ir.decompositions.resampling import (
    WHOLE,
    Axis,
    Method,
    ratio,
    real,
    resample,
    without_rounding_error,
)
from baton.ir.layout import Layout, spatial_axes

_MODES = {
    "nearest_neighbor": "nearest",
    **dict.fromkeys(("linear", "bilinear", "trilinear"), "linear"),
    **dict.fromkeys(("cubic", "bicubic"), "cubic"),
}
# A position that float32 would give just short of a whole number counts as that number.
_SLACK = {"floor": 1e-5, "ceil": -1e-5}


def _method(name: str, transformation: str, rounding: str = "", **more: Any) -> Method:
    rounding = rounding or ("round" if transformation == "align_corners" else "floor")
    # The two differ only below 0, where either gives the first element.
    rounding = "round_prefer_ceil" if rounding == "round" else rounding
    return Method(_MODES[name], transformation, rounding, _SLACK.get(rounding, 0), **more)


def _spatial(layout: str, rank: int) -> list[int]:
    return [Layout.parse(layout).letters.index(axis) for axis in spatial_axes(rank)]


def _resized(
    x: Tensor, layout: str, size: Sequence[Extent], how: Method, roi: Sequence[float] | None = None
) -> Tensor:
    rank = len(size)
    roi = roi if how.transformation == "tf_crop_and_resize" else None
    axes = []
    for i, (index, length) in enumerate(zip(_spatial(layout, rank), size, strict=True)):
        extent, bounds = x.extent(index), (roi[i], roi[rank + i]) if roi else WHOLE
        axis = Axis(index, extent, length, ratio(length, extent), bounds)
        # That mode moves the image by half an element, even at the same size.
        if not axis.is_unchanged or how.transformation == "tf_half_pixel_for_nn":
            axes.append(axis)
    if how.mode == "nearest":
        return resample(x, axes, how)
    return without_rounding_error(resample(arrays.as_float(widen(x)), axes, how), x.dtype)


@decomposition("image.resize1d", "image.resize2d", "image.resize3d", "dyn.image.resize2d")
def resize(attrs: Attrs, x: Tensor, size: Tensor | None = None) -> Tensor:
    how = _method(
        *(attrs.method, attrs.coordinate_transformation_mode, attrs.rounding_method),
        cubic_coefficient=attrs.cubic_alpha,
        excludes_outside=bool(attrs.cubic_exclude),
        extrapolation=attrs.extrapolation_value,
    )
    if size is None and min(attrs.size) < 0:
        raise ModelError("the size is symbolic; give numbers, or an expression that computes it")
    lengths = attrs.size if size is None else checked_extents(size, "size")
    return _resized(x, attrs.layout, lengths, how, attrs.roi)


def _scaled(x: Tensor, layout: str, scales: Sequence[Tensor], how: Method) -> Tensor:
    axes = zip(_spatial(layout, len(scales)), scales, strict=True)
    size = [apply("round", real(x.extent(axis)) * real(scalar(scale))) for axis, scale in axes]
    return _resized(x, layout, [checked_extents(n, "scale")[0] for n in size], how)


@decomposition("dyn.nn.upsampling")
def upsampling(attrs: Attrs, x: Tensor, *scales: Tensor) -> Tensor:
    transformation = "align_corners" if attrs.align_corners else "asymmetric"
    how = _method(attrs.method, transformation, cubic_coefficient=-0.5)
    return _scaled(x, attrs.layout, scales, how)


@decomposition("nn.upsampling3d", "dyn.nn.upsampling3d")
def upsampling3d(attrs: Attrs, x: Tensor, *scales: Tensor) -> Tensor:
    scales = scales or tuple(map(real, (attrs.scale_d, attrs.scale_h, attrs.scale_w)))
    return _scaled(
        x, attrs.layout, scales, _method(attrs.method, attrs.coordinate_transformation_mode)
    )
