"""The builders of QNN's operators. Those that are not written here come from their schemas."""

from typing import Any

from baton.expr.nodes import Expr
from baton.expr.operators import register_op_attr
from baton.relay.op.generated import GENERATED
from baton.relay.qnn.transform import CANONICALIZE_HOOK, LEGALIZE_HOOK
from baton.support.discovery import lazy_names as _lazy_names
from baton.transform.builtin.qnn import RequantizeConfig, current_requantize_config

__all__ = [
    "RequantizeConfig",
    "abs",
    "add",
    "batch_matmul",
    "concatenate",
    "conv2d",
    "conv2d_transpose",
    "current_requantize_config",
    "dense",
    "dequantize",
    "erf",
    "exp",
    "hardswish",
    "log",
    "mul",
    "quantize",
    "register_qnn_canonicalize",
    "register_qnn_legalize",
    "requantize",
    "requantize_config",
    "rsqrt",
    "sigmoid",
    "sqrt",
    "subtract",
    "tanh",
]

__getattr__ = _lazy_names(__name__)

requantize_config = RequantizeConfig

quantize = GENERATED["qnn.quantize"]
dequantize = GENERATED["qnn.dequantize"]
requantize = GENERATED["qnn.requantize"]
conv2d_transpose = GENERATED["qnn.conv2d_transpose"]
add = GENERATED["qnn.add"]
subtract = GENERATED["qnn.subtract"]
mul = GENERATED["qnn.mul"]
concatenate = GENERATED["qnn.concatenate"]
dense = GENERATED["qnn.dense"]
abs = GENERATED["qnn.abs"]
erf = GENERATED["qnn.erf"]
exp = GENERATED["qnn.exp"]
hardswish = GENERATED["qnn.hardswish"]
log = GENERATED["qnn.log"]
rsqrt = GENERATED["qnn.rsqrt"]
sigmoid = GENERATED["qnn.sigmoid"]
sqrt = GENERATED["qnn.sqrt"]
tanh = GENERATED["qnn.tanh"]


def conv2d(
    data: Expr,
    kernel: Expr,
    input_zero_point: Expr,
    kernel_zero_point: Expr,
    input_scale: Expr,
    kernel_scale: Expr,
    kernel_size: Any,
    channels: int | None,
    strides: Any = (1, 1),
    padding: Any = (0, 0),
    dilation: Any = (1, 1),
    groups: int = 1,
    data_layout: str = "NCHW",
    kernel_layout: str = "OIHW",
    out_layout: str = "",
    out_dtype: str = "int32",
) -> Expr:
    """`nn.conv2d` of integers less their zero points."""
    operands = data, kernel, input_zero_point, kernel_zero_point, input_scale, kernel_scale
    window = strides, padding, dilation, groups, channels, kernel_size
    layouts = data_layout, kernel_layout, out_layout
    return GENERATED["qnn.conv2d"](*operands, *window, *layouts, out_dtype)


def batch_matmul(
    x: Expr,
    y: Expr,
    x_zero_point: Expr,
    y_zero_point: Expr,
    x_scale: Expr,
    y_scale: Expr,
    out_dtype: str = "int32",
    transpose_a: bool = False,
    transpose_b: bool = True,
) -> Expr:
    """`nn.batch_matmul` of integers less their zero points."""
    operands = x, y, x_zero_point, y_zero_point, x_scale, y_scale
    return GENERATED["qnn.batch_matmul"](*operands, transpose_a, transpose_b, out_dtype)


def register_qnn_legalize(op_name: str, legal_op: Any = None, level: int = 10) -> Any:
    """For `qnn.transform.Legalize`: `f(attrs, inputs, types)` gives a new expression, or None."""
    return register_op_attr(op_name, LEGALIZE_HOOK, legal_op, level)


def register_qnn_canonicalize(op_name: str, legal_op: Any = None, level: int = 10) -> Any:
    """The same, for `qnn.transform.CanonicalizeOps`."""
    return register_op_attr(op_name, CANONICALIZE_HOOK, legal_op, level)
