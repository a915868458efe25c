"""Small programs for users' tests."""

from collections.abc import Callable, Sequence
from typing import Any

from baton.expr.module import IRModule
from baton.relax import op
from baton.relax.block_builder import BlockBuilder
from baton.relax.expr import Var
from baton.relax.struct_info import TensorStructInfo

__all__ = ["get_relax_matmul_module"]


def get_relax_matmul_module(
    x_shape: Sequence[Any],
    y_shape: Sequence[Any],
    in_dtype: str | None = None,
    out_dtype: str | None = None,
    transposed_y: bool = False,
    bias_shape: Sequence[Any] | None = None,
    activation: Callable[..., Any] | None = None,
    residual_bin_op: Callable[..., Any] | None = None,
    residual_activation: Callable[..., Any] | None = None,
    *,
    dtype: str | None = None,
) -> IRModule:
    """`main(x, y[, bias])`: a product, and then each of the steps that is asked for.

    `dtype` is the older name of `in_dtype`.
    """
    if not (in_dtype := in_dtype or dtype):
        raise TypeError("get_relax_matmul_module needs an in_dtype")
    x, y = (
        Var("x", TensorStructInfo(x_shape, in_dtype)),
        Var("y", TensorStructInfo(y_shape, in_dtype)),
    )
    out_dtype = out_dtype or in_dtype
    biases = [] if bias_shape is None else [Var("bias", TensorStructInfo(bias_shape, out_dtype))]
    builder = BlockBuilder()
    with builder.function("main", [x, y, *biases]):
        with builder.dataflow():
            axes = [*range(len(y_shape) - 2), -1, -2]
            result = op.matmul(x, op.permute_dims(y, axes) if transposed_y else y, out_dtype)
            result = result + biases[0] if biases else result
            result = activation(result) if activation else result
            if residual_bin_op:
                result = residual_bin_op(result, x)
                result = residual_activation(result) if residual_activation else result
            output = builder.emit_output(result)
        builder.emit_func_output(output)
    return builder.get()
