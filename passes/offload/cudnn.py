"""What the back end asks for when a graph is partitioned."""

from typing import Any

import numpy as np

from baton.expr.nodes import Call, Constant, Expr
from baton.expr.operators import operator_name
from baton.ir.dialect import TensorSpec
from baton.ir.patterns import DFPattern, is_op, wildcard
from baton.ir.window import has_multiplier_axis
from baton.offload.cudnn import CudnnRuntime
from baton.offload.cudnn.convolution import DATA_TYPES, KERNEL_LAYOUTS, spread_padding
from baton.offload.registry import extend_backend

# cuDNN counts a tensor's elements in 32 bits.
_MOST_ELEMENTS = 2**31 - 1


def pattern_table() -> list[tuple[str, DFPattern, Any]]:
    """Longer chains come first."""

    def convolution() -> DFPattern:
        return is_op("nn.conv2d")(wildcard(), wildcard()).where(_is_supported)

    def biased() -> DFPattern:
        operands = convolution().used_once(), wildcard()
        return (is_op("nn.bias_add")(*operands) | is_op("add")(*operands)).where(_adds_bias)

    def rounded_once() -> DFPattern:
        """ONNX's Conv of half floats adds its bias to float32 sums, as cuDNN's fused call does."""
        sums = is_op("nn.conv2d")(wildcard(), wildcard()).where(_has_wide_sums).used_once()
        bias = is_op("cast")(wildcard().has_dtype("float16")) | wildcard().where(_fits_half)
        total = is_op("add")(sums, bias).where(_adds_bias).used_once()
        return is_op("cast")(total).has_dtype("float16")

    chains = {
        "cudnn.conv2d_bias_relu": is_op("nn.relu")((biased() | rounded_once()).used_once()),
        "cudnn.conv2d_bias": biased() | rounded_once(),
        "cudnn.conv2d": convolution(),
    }
    return [(name, pattern, lambda _: True) for name, pattern in chains.items()]


def _spec(expr: Expr) -> TensorSpec:
    type_: Any = expr.checked_type
    return type_.spec


def _dtypes(call: Call) -> list[str]:
    return [_spec(each).dtype.name for each in (*call.args, call)]


def _is_supported(call: Call) -> bool:
    dtype, *others = set(_dtypes(call))
    return not others and dtype in DATA_TYPES and _has_supported_shapes(call)


def _has_wide_sums(call: Call) -> bool:
    return _dtypes(call) == ["float16", "float16", "float32"] and _has_supported_shapes(call)


def _fits_half(expr: Expr) -> bool:
    if not isinstance(expr, Constant):
        return False
    with np.errstate(over="ignore"):
        return np.array_equal(data := expr.data.numpy(), data.astype(np.float16))


def _has_supported_shapes(call: Call) -> bool:
    attrs, specs = call.attrs, [_spec(each) for each in (*call.args, call)]
    top, left, bottom, right = spread_padding(attrs["padding"])
    layout = attrs["data_layout"]
    return (
        KERNEL_LAYOUTS.get(layout) == attrs["kernel_layout"]
        and (attrs["out_layout"] or layout) == layout
        and not has_multiplier_axis(attrs, specs[1].shape)
        and (top, left) == (bottom, right)
        and all(spec.is_static and 0 < spec.size <= _MOST_ELEMENTS for spec in specs)
    )


def _adds_bias(call: Call) -> bool:
    """Whether the other operand has one value for each channel of the convolution."""
    shape = _spec(call).shape
    for data, bias in (call.args, call.args[::-1]):
        if operator_name(data) == "nn.conv2d" and _spec(data).shape == shape:
            channels = data.attrs["data_layout"].index("C")
            if operator_name(call) == "nn.bias_add":
                return call.attrs["axis"] % len(shape) == channels
            wanted = tuple(n if axis == channels else 1 for axis, n in enumerate(shape))
            if (1,) * (len(shape) - _spec(bias).rank) + _spec(bias).shape == wanted:
                return True
    return False


@extend_backend
class Cudnn(CudnnRuntime):
    patterns = staticmethod(pattern_table)
