"""Relay's quantized operators, in integer arithmetic that is exact to the bit.

Products become the dialect's own, of operands less their zero points. That is the form which
`relay-store-integers` fits to the target's instructions.
"""

import functools
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from baton.errors import ModelError
from baton.ir.composing import arrays
from baton.ir.composing.arrays import cast
from baton.ir.composing.tensor import Tensor, apply, constant
from baton.ir.decompositions.depthwise import in_usual_form
from baton.ir.decompositions.registry import Attrs, decomposition, relayout
from baton.ir.dialect import SCHEMAS
from baton.ir.layout import Layout

UNDECIDED = "None"
"""As `rounding` or `compute_dtype`, it stands for the default."""

# An int32 times a significand of 31 bits, plus the half that rounds this shift, fits int64.
_SIGNIFICAND_BITS = 31
_LONGEST_SHIFT = 62


@dataclass(frozen=True)
class _Grid:
    """A scale and a zero point, shaped to broadcast against their tensor."""

    scale: Tensor
    zero_point: Tensor

    @staticmethod
    def of(scale: Tensor, zero_point: Tensor, axis: int = 0, rank: int = 1) -> "_Grid":
        return _Grid(_along(scale, axis, rank), _along(zero_point, axis, rank))


def _is_single(parameter: Tensor) -> bool:
    return parameter.spec.shape in ((), (1,))


def _along(parameter: Tensor, axis: int, rank: int) -> Tensor:
    return (
        arrays.scalar(parameter) if _is_single(parameter) else arrays.along(parameter, axis, rank)
    )


def _along_channels(parameter: Tensor, axis: str, stored: str) -> Tensor:
    """As `_along`, for an axis of a layout that may have blocks."""
    layout = Layout.parse(stored)
    spread = _along(parameter, layout.axes.index(axis), len(layout.axes))
    if not spread.rank or not layout.blocks:
        return spread
    blocks = {each: size if each == axis else 1 for each, size in layout.blocks.items()}
    whole = arrays.unsqueeze(spread, *range(len(layout.axes) - spread.rank))
    return relayout(whole, layout.axes, str(Layout(layout.letters, blocks)))


def _is_all(x: Tensor, number: int) -> bool:
    return x.array is not None and bool((x.array == number).all())


def _plus(x: Tensor, zero_point: Tensor) -> Tensor:
    return x if _is_all(zero_point, 0) else x + cast(zero_point, x.dtype)


def _less(x: Tensor, zero_point: Tensor, dtype: DTypeLike = np.int32) -> Tensor:
    x = cast(x, np.promote_types(x.dtype, dtype))
    return x if _is_all(zero_point, 0) else x - cast(zero_point, x.dtype)


def _saturated(integers: Tensor, dtype: DTypeLike) -> Tensor:
    if (limits := np.iinfo(np.dtype(dtype).name)).bits < 32:
        integers = apply("clip", integers, a_min=limits.min, a_max=limits.max)
    return cast(integers, dtype)


def _quantized(x: Tensor, grid: _Grid, dtype: DTypeLike) -> Tensor:
    # A cast of floats saturates.
    return cast(_plus(apply("round", x / grid.scale), grid.zero_point), dtype)


def _dequantized(x: Tensor, grid: _Grid) -> Tensor:
    return cast(_less(x, grid.zero_point), np.float32) * grid.scale


@decomposition("qnn.quantize")
def _quantize(attrs: Attrs, x: Tensor, scale: Tensor, zero_point: Tensor) -> Tensor:
    return _quantized(x, _Grid.of(scale, zero_point, attrs.axis, x.rank), attrs.out_dtype)


@decomposition("qnn.dequantize")
def _dequantize(attrs: Attrs, x: Tensor, scale: Tensor, zero_point: Tensor) -> Tensor:
    values = _dequantized(x, _Grid.of(scale, zero_point, attrs.axis, x.rank))
    if attrs.out_dtype == "float16":
        most = float(np.finfo(np.float16).max)
        values = apply("clip", values, a_min=-most, a_max=most)
    return cast(values, attrs.out_dtype)


def _times_in_fixed_point(values: Tensor, ratio: Tensor, ties_go_up: bool) -> Tensor:
    """The nearest integers to `values * ratio`, once the ratio is rounded to 31 bits."""
    # A ratio of float32 numbers is never so near a power of two that `log2` could mistake it.
    exponent = apply("floor", apply("log2", apply("abs", ratio))) + 1
    shift = cast(arrays.clip(_SIGNIFICAND_BITS - exponent, 0, _LONGEST_SHIFT), np.int64)
    step, most = apply("left_shift", 1, shift), 2**_SIGNIFICAND_BITS
    significand = arrays.clip(apply("round", ratio * cast(step, np.float64)), -most, most)

    product = cast(values, np.int64) * cast(significand, np.int64)
    half = apply("right_shift", step, 1)
    if not ties_go_up:
        half = arrays.where(product < 0, apply("right_shift", step - 1, 1), half)
    return apply("right_shift", product + half, shift)


def _rounded(x: Tensor, ties_go_up: bool) -> Tensor:
    if not ties_go_up:
        return apply("round", x)
    # Adding a half first would itself round, and so take 0.49999997 to 1.
    below = apply("floor", x)
    return below + cast(x - below >= 0.5, x.dtype)


def _requantized(attrs: Attrs, x: Tensor, old: _Grid, new: _Grid, dtype: DTypeLike) -> Tensor:
    """`attrs` may have a `rounding` and a `compute_dtype`, from the op or from the pass."""
    ties_go_up = getattr(attrs, "rounding", UNDECIDED) != "TONEAREST"
    compute_dtype = getattr(attrs, "compute_dtype", UNDECIDED)
    values = _less(x, old.zero_point)
    ratio = cast(old.scale, np.float64) / cast(new.scale, np.float64)
    if ratio.array is not None and not np.isfinite(ratio.array).all():
        raise ModelError("the scales of a requantization must be finite, and the output's not 0")
    if compute_dtype not in (UNDECIDED, "int64"):
        scaled = cast(values, compute_dtype) * cast(ratio, compute_dtype)
        return cast(_rounded(_plus(scaled, new.zero_point), ties_go_up), dtype)
    if not _is_all(ratio, 1):
        values = _times_in_fixed_point(values, ratio, ties_go_up)
    return _saturated(_plus(values, new.zero_point), dtype)


@decomposition("qnn.requantize")
def _requantize(attrs: Attrs, x: Tensor, *parameters: Tensor) -> Tensor:
    scale, zero_point, new_scale, new_zero_point = parameters
    old, new = _Grid.of(scale, zero_point, attrs.axis, x.rank), _Grid.of(new_scale, new_zero_point)
    return _requantized(attrs, x, old, new, attrs.out_dtype)


def _binary_grids(attrs: Attrs, a: Tensor, b: Tensor, *given: Tensor) -> tuple[_Grid, _Grid, _Grid]:
    return (
        _Grid.of(given[0], given[1], attrs.lhs_axis, a.rank),
        _Grid.of(given[2], given[3], attrs.rhs_axis, b.rank),
        _Grid.of(given[4], given[5]),
    )


def _requantized_sides(attrs: Attrs, a: Tensor, b: Tensor, *given: Tensor) -> list[Tensor]:
    """Both operands of a sum in int32, and the zero point that each then holds."""
    left, right, new = _binary_grids(attrs, a, b, *given)
    sides = (_requantized(attrs, x, old, new, np.int32) for x, old in ((a, left), (b, right)))
    return [*sides, new.zero_point]


@decomposition("qnn.add")
def _add(attrs: Attrs, *operands: Tensor) -> Tensor:
    a, b, zero_point = _requantized_sides(attrs, *operands)
    return _saturated(_less(a + b, zero_point), operands[0].dtype)


@decomposition("qnn.subtract")
def _subtract(attrs: Attrs, *operands: Tensor) -> Tensor:
    a, b, zero_point = _requantized_sides(attrs, *operands)
    return _saturated(_plus(a - b, zero_point), operands[0].dtype)


@decomposition("qnn.mul")
def _multiply(attrs: Attrs, a: Tensor, b: Tensor, *parameters: Tensor) -> Tensor:
    left, right, new = _binary_grids(attrs, a, b, *parameters)
    product = _less(a, left.zero_point) * _less(b, right.zero_point)
    old = _Grid(left.scale * right.scale, constant(0, np.int32))
    return _requantized(attrs, product, old, new, a.dtype)


@decomposition("qnn.concatenate")
def _concatenate(
    attrs: Attrs,
    fields: tuple[Tensor, ...],
    scales: tuple[Tensor, ...],
    zero_points: tuple[Tensor, ...],
    new_scale: Tensor,
    new_zero_point: Tensor,
) -> Tensor:
    new = _Grid.of(new_scale, new_zero_point)

    def converted(x: Tensor, old: _Grid) -> Tensor:
        pairs = (old.scale, new.scale), (old.zero_point, new.zero_point)
        is_same = all(a.array is not None and a.array == b.array for a, b in pairs)
        return x if is_same else _requantized(attrs, x, old, new, x.dtype)

    parts = list(map(converted, fields, map(_Grid.of, scales, zero_points)))
    return apply("concatenate", parts, axis=attrs.axis)


def _factor(x: Tensor, zero_point: Tensor) -> Tensor:
    """Bytes less their zero point fit int16, which the integer kernels take."""
    if _is_all(zero_point, 0):
        return x
    is_far = zero_point.array is not None and (abs(zero_point.array) > 2**15 - 257).any()
    return _less(x, zero_point, np.int16 if x.dtype.itemsize == 1 and not is_far else np.int32)


def _product(name: str, attrs: Attrs, data: Tensor, weight: Tensor, *operands: Tensor) -> Tensor:
    data_zero, weight_zero, *_ = operands
    if name == "nn.conv2d":
        attrs, weight = in_usual_form(attrs, weight)
    if "conv" in name:
        data_zero = _along_channels(data_zero, "C", attrs.data_layout)
        weight_zero = _along_channels(weight_zero, "O", attrs.kernel_layout)
    else:
        data_zero, weight_zero = _along(data_zero, -1, data.rank), _along(weight_zero, 0, 2)
    shared = {key: getattr(attrs, key) for key in SCHEMAS[name].attributes}
    return apply(name, _factor(data, data_zero), _factor(weight, weight_zero), **shared)


def _function(name: str, attrs: Attrs, x: Tensor, *parameters: Tensor) -> Tensor:
    real = _dequantized(x, _Grid.of(parameters[0], parameters[1]))
    real = real * arrays.clip(real + 3, 0, 6) / 6 if name == "hardswish" else apply(name, real)
    return _quantized(real, _Grid.of(parameters[2], parameters[3]), x.dtype)


for _name in ("conv2d", "conv2d_transpose", "dense", "batch_matmul"):
    decomposition(f"qnn.{_name}")(functools.partial(_product, f"nn.{_name}"))
for _name in ("abs", "erf", "exp", "hardswish", "log", "rsqrt", "sigmoid", "sqrt", "tanh"):
    decomposition(f"qnn.{_name}")(functools.partial(_function, _name))
