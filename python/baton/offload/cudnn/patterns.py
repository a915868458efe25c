"""What the back end asks for when a graph is partitioned."""

from typing import Any

from baton.ir.dialect import TensorSpec
from baton.ir.expr.nodes import Call, Expr
from baton.ir.expr.operators import operator_name
from baton.ir.patterns import DFPattern, is_op, wildcard
from baton.offload.cudnn.convolution import DATA_TYPES, KERNEL_LAYOUTS, spread_padding

# cuDNN counts a tensor's elements in 32 bits.
_MOST_ELEMENTS = 2**31 - 1


def pattern_table() -> list[tuple[str, DFPattern, Any]]:
    """Longer chains come first."""

    def convolution() -> DFPattern:
        return is_op("nn.conv2d")(wildcard(), wildcard()).where(_is_supported)

    def biased() -> DFPattern:
        operands = convolution().used_once(), wildcard()
        return (is_op("nn.bias_add")(*operands) | is_op("add")(*operands)).where(_adds_bias)

    chains = {
        "cudnn.conv2d_bias_relu": is_op("nn.relu")(biased().used_once()),
        "cudnn.conv2d_bias": biased(),
        "cudnn.conv2d": convolution(),
    }
    return [(name, pattern, lambda _: True) for name, pattern in chains.items()]


def _spec(expr: Expr) -> TensorSpec:
    type_: Any = expr.checked_type
    return type_.spec


def _is_supported(call: Call) -> bool:
    attrs, specs = call.attrs, [_spec(each) for each in (*call.args, call)]
    top, left, bottom, right = spread_padding(attrs["padding"])
    layout = attrs["data_layout"]
    return (
        KERNEL_LAYOUTS.get(layout) == attrs["kernel_layout"]
        and (attrs["out_layout"] or layout) == layout
        and (top, left) == (bottom, right)
        and len({spec.dtype for spec in specs}) == 1
        and specs[0].dtype.name in DATA_TYPES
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
