"""Quantized tensors, and products of them."""

import numpy as np

from baton.errors import ModelError, UnsupportedError
from baton.frontend.onnx.converters.windows import (
    AUTO_PAD,
    add_bias,
    padded_window,
    window_attributes,
)
from baton.frontend.onnx.importer import Call
from baton.frontend.onnx.table import converter
from baton.frontend.onnx.weights import numpy_dtype
from baton.ir.composing import arrays
from baton.ir.composing.arrays import along, cast, reshape, unsqueeze
from baton.ir.composing.tensor import Tensor, apply, constant, emit
from baton.ir.integer_sums import Quantized, sum_dtype

_NOTE = "8- and 16-bit integers"


def _along(parameter: Tensor, axis: int, rank: int) -> Tensor:
    """A scale or a zero point for the whole tensor, or for each position along `axis`."""
    if set(parameter.spec.shape) <= {1}:
        return reshape(parameter, [])
    if parameter.rank != 1:
        raise ModelError(
            f"a scale or zero point must be a scalar or a vector, not {parameter.spec}"
        )
    return along(parameter, axis, rank)


def _spread(call: Call, x: Tensor, parameter: Tensor) -> Tensor:
    """A scale or a zero point, in a shape that broadcasts against `x`."""
    axis, block = call.attrs.get("axis", 1), call.attrs.get("block_size")
    if block and parameter.rank:
        extent = x.known_extent(axis)
        if block < 0 or parameter.known_extent(axis) != -(-extent // block):
            raise ModelError(f"{parameter.spec} does not fit {x.spec} in blocks of {block}")
        spread = arrays.take(parameter, arrays.arange(extent) // block, axis)
    else:
        spread = _along(parameter, axis, x.rank)
    if x.spec.is_static and np.broadcast_shapes(x.shape, spread.shape) != x.shape:
        raise ModelError(f"{parameter.spec} does not fit the axis {axis} of {x.spec}")
    return spread


def _dtype(call: Call, name: str, default: np.dtype) -> np.dtype:
    return numpy_dtype(code) if (code := call.attrs.get(name)) else default


@converter("QuantizeLinear", note=_NOTE)
def quantize_linear(call: Call, x: Tensor, scale: Tensor, zero: Tensor | None = None) -> Tensor:
    dtype = zero.dtype if zero is not None else _dtype(call, "output_dtype", np.dtype(np.uint8))
    if dtype.kind not in "iu":
        raise UnsupportedError(f"the element type {dtype}")
    precision = _dtype(call, "precision", scale.dtype)
    if precision.kind in "iu":
        precision = np.dtype(np.float64)
    zero = constant(0, dtype) if zero is None else _spread(call, x, zero)
    return apply(
        "quantize_linear", cast(x, precision), _spread(call, x, cast(scale, precision)), zero
    )


def _in_bytes(x: Tensor) -> Tensor:
    """The dialect has no integers that are narrower than a byte."""
    is_narrow = x.dtype.name in ("int2", "int4", "uint2", "uint4")
    return cast(x, x.dtype.name[:-1] + "8") if is_narrow else x


def dequantize_blocks(x: Tensor, scale: Tensor, zero: Tensor, axis: int, block: int) -> Tensor:
    """The blocks get an axis of their own, so that a scale is never repeated in memory."""
    axis = arrays.normal_axis(axis, x.rank)
    extents, length = x.extents, x.known_extent(axis)
    for parameter in (each for each in (scale, zero) if each.rank):
        if (
            block < 0
            or parameter.rank != x.rank
            or parameter.known_extent(axis) != -(-length // block)
        ):
            raise ModelError(f"{parameter.spec} does not fit {x.spec} in blocks of {block}")
    # A single block needs no padding, however large it is said to be.
    block = max(min(block, length), 1)
    x = arrays.pad(x, [(0, -length % block * (each == axis)) for each in range(x.rank)])
    x = reshape(x, [*extents[:axis], -(-length // block), block, *extents[axis + 1 :]])
    scale, zero = (unsqueeze(y, axis + 1) if y.rank else y for y in (scale, zero))
    [values] = emit("dequantize_linear", x, scale, zero)
    if x.spec.is_static and values.spec.shape != x.shape:
        raise ModelError(f"the scales do not fit the blocks, {x.spec}")
    return arrays.narrow(arrays.merge_axes(values, axis, axis + 2), axis, 0, length)


@converter("DequantizeLinear", note=f"{_NOTE}, int32, and constants of narrower types")
def dequantize_linear(call: Call, x: Tensor, scale: Tensor, zero: Tensor | None = None) -> Tensor:
    wanted = _dtype(call, "output_dtype", scale.dtype)
    # A scale may be too small or too large for the result's dtype, even where its products fit.
    is_lossy = wanted != scale.dtype and wanted.itemsize <= scale.dtype.itemsize
    dtype = np.promote_types(np.float32, f"f{scale.dtype.itemsize}") if is_lossy else wanted
    scale, x = cast(scale, dtype), _in_bytes(x)
    if x.dtype.kind not in "iu":
        offset = 0 if zero is None else _spread(call, x, cast(zero, dtype))
        return cast((cast(x, dtype) - offset) * _spread(call, x, scale), wanted)
    zero = constant(0, x.dtype) if zero is None else _in_bytes(zero)
    if (block := call.attrs.get("block_size")) and scale.rank:
        return cast(dequantize_blocks(x, scale, zero, call.attrs["axis"], block), wanted)
    scale, zero = _spread(call, x, scale), _spread(call, x, zero)
    # Even a weight's stays an op, so that the product which reads it can run on the integers.
    return cast(emit("dequantize_linear", x, scale, zero)[0], wanted)


@converter("DynamicQuantizeLinear")
def dynamic_quantize_linear(call: Call, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    low = apply("minimum", arrays.reduce("min", x, range(x.rank)), 0)
    high = apply("maximum", arrays.reduce("max", x, range(x.rank)), 0)
    scale = arrays.where(arrays.equal(high, low), 1, (high - low) / 255)
    zero = apply("quantize_linear", -low, scale, constant(0, np.uint8))
    return apply("quantize_linear", x, scale, zero), scale, zero


def _centered(x: Tensor, zero: Tensor | None) -> Tensor:
    """In int16, which holds any difference of bytes, and makes zero the right padding."""
    if x.dtype.kind not in "iu":
        raise UnsupportedError(f"the element type {x.dtype}")
    if zero is None or (zero.array is not None and not zero.array.any()):
        return x
    return cast(x, np.int16) - cast(zero, np.int16)


def _by_rows(parameter: Tensor) -> Tensor:
    return _along(parameter, 0, 2) if parameter.rank < 2 else parameter


def _by_columns(parameter: Tensor) -> Tensor:
    return _along(parameter, 0, 1) if parameter.rank < 2 else parameter


def _quantized(x: Tensor, zero: Tensor) -> Quantized:
    if x.dtype.kind not in "iu":
        raise UnsupportedError(f"the element type {x.dtype}")
    return Quantized(x.spec, x.array, zero.array)


def _matmul(
    a: Tensor, b: Tensor, a_zero: Tensor | None, b_zero: Tensor | None, dtype: str
) -> Tensor:
    a = _centered(a, None if a_zero is None else _by_rows(a_zero))
    b = _centered(b, None if b_zero is None else _by_columns(b_zero))
    return arrays.matmul(a, b, out_dtype=dtype)


def _conv(
    call: Call, x: Tensor, w: Tensor, x_zero: Tensor | None, w_zero: Tensor | None, dtype: str
) -> Tensor:
    x = _centered(x, None if x_zero is None else _along(x_zero, 1, x.rank))
    w = _centered(w, None if w_zero is None else _along(w_zero, 0, w.rank))
    x, window = padded_window(call, x, w.shape[2:])
    attrs = window_attributes(window) | {"groups": call.attrs["group"], "out_dtype": dtype}
    return apply(f"nn.conv{len(window)}d", x, w, **attrs)


@converter("MatMulInteger")
def matmul_integer(
    call: Call, a: Tensor, b: Tensor, a_zero: Tensor | None = None, b_zero: Tensor | None = None
) -> Tensor:
    return _matmul(a, b, a_zero, b_zero, "int32")


@converter("ConvInteger", choices=AUTO_PAD)
def conv_integer(
    call: Call, x: Tensor, w: Tensor, x_zero: Tensor | None = None, w_zero: Tensor | None = None
) -> Tensor:
    return _conv(call, x, w, x_zero, w_zero, "int32")


def _largest_bias(bias: Tensor | None) -> int:
    if bias is None:
        return 0
    known = np.array(np.iinfo(bias.dtype).min) if bias.array is None else bias.array
    return int(np.abs(known.astype(np.int64)).max(initial=0))


def _requantized(sums: Tensor, left: Tensor, right: Tensor, scale: Tensor, zero: Tensor) -> Tensor:
    left, right, scale = (cast(each, np.float32) for each in (left, right, scale))
    scaled = cast(sums, np.float32) * (left * right / scale)
    return apply("quantize_linear", scaled, constant(1, np.float32), zero)


@converter("QLinearMatMul", note="8-bit integers")
def qlinear_matmul(
    call: Call,
    a: Tensor,
    a_scale: Tensor,
    a_zero: Tensor,
    b: Tensor,
    b_scale: Tensor,
    b_zero: Tensor,
    scale: Tensor,
    zero: Tensor,
) -> Tensor:
    factors = _quantized(a, a_zero), _quantized(b, _by_columns(b_zero))
    dtype = sum_dtype(*factors, axes=[max(b.rank - 2, 0)])
    sums = _matmul(a, b, a_zero, b_zero, dtype.name)
    return _requantized(
        sums, _by_rows(a_scale), _by_columns(b_scale), *map(_by_rows, (scale, zero))
    )


@converter("QLinearConv", choices=AUTO_PAD)
def qlinear_conv(
    call: Call,
    x: Tensor,
    x_scale: Tensor,
    x_zero: Tensor,
    w: Tensor,
    w_scale: Tensor,
    w_zero: Tensor,
    scale: Tensor,
    zero: Tensor,
    bias: Tensor | None = None,
) -> Tensor:
    factors = _quantized(x, x_zero), _quantized(w, _along(w_zero, 0, w.rank))
    dtype = sum_dtype(*factors, axes=range(1, w.rank))
    sums = _conv(call, x, w, x_zero, w_zero, dtype.name)
    # If only the bias could overflow, the product keeps its fast instructions.
    dtype = sum_dtype(*factors, axes=range(1, w.rank), bias=_largest_bias(bias))
    sums = add_bias(cast(sums, dtype), bias)
    return _requantized(
        sums, *(_along(each, 1, x.rank) for each in (x_scale, w_scale, scale, zero))
    )
