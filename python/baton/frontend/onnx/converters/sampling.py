"""Ops that read an image at coordinates that are computed at run time."""

from baton.frontend.onnx.converters.windows import add_bias, read_window
from baton.frontend.onnx.importer import Call
from baton.frontend.onnx.table import converter
from baton.ir.composing import arrays
from baton.ir.composing.checks import non_negative
from baton.ir.composing.tensor import Tensor
from baton.ir.decompositions import sampling
from baton.ir.decompositions.roi_align import Bins, roi_align


@converter(
    "GridSample",
    widen=True,
    choices={
        "mode": ("linear", "bilinear", "nearest", "cubic", "bicubic"),
        "padding_mode": ("zeros", "border", "reflection"),
    },
)
def grid_sample(call: Call, x: Tensor, grid: Tensor) -> Tensor:
    choices = (call.attrs[key] for key in ("mode", "padding_mode", "align_corners"))
    return sampling.grid_sample(x, grid, -1, *choices)


@converter("AffineGrid", static=("size",), widen=True)
def affine_grid(call: Call, matrices: Tensor, size: Tensor) -> Tensor:
    space = arrays.to_extents(size)[2:]
    return arrays.move_axis(
        sampling.affine_grid(matrices, space, call.attrs["align_corners"]), 1, -1
    )


@converter("DeformConv", widen=True)
def deform_conv(
    call: Call,
    x: Tensor,
    weight: Tensor,
    offset: Tensor,
    bias: Tensor | None = None,
    mask: Tensor | None = None,
) -> Tensor:
    window = read_window(call, x.shape[2:], weight.shape[2:])
    positions = [axis.positions for axis in window]
    groups = call.attrs["group"], call.attrs["offset_group"]
    result = sampling.deformable_conv(x, weight, offset, mask, window, positions, *groups)
    return add_bias(result, bias)


@converter(
    "RoiAlign",
    widen=True,
    choices={
        "mode": ("avg", "max"),
        "coordinate_transformation_mode": ("half_pixel", "output_half_pixel"),
    },
)
def convert_roi_align(call: Call, x: Tensor, rois: Tensor, batch_indices: Tensor) -> Tensor:
    how = Bins(
        counts=(call.attrs["output_height"], call.attrs["output_width"]),
        scale=call.attrs["spatial_scale"],
        samples=call.attrs["sampling_ratio"],
        mode="avg" if call.attrs["mode"] == "avg" else "max_tap",
        is_centred=call.attrs.get("coordinate_transformation_mode") == "half_pixel",
    )
    return roi_align(x, rois, non_negative(batch_indices), how)
