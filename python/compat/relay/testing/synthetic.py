"""A small network with many kinds of operator. Its result has the shape of its input."""

from collections.abc import Sequence
from typing import Any

from baton.expr.nodes import Expr, Function, var
from baton.expr.variables import free_vars
from baton.relay import op
from baton.relay.testing.init import create_workload
from baton.relay.testing.layers import batch_norm_infer


def get_net(
    input_shape: Sequence[int] = (1, 3, 24, 12), dtype: str = "float32", wtype: str | None = None
) -> Function:
    """Two blocks, with a bias and a batch norm between. Weights have `wtype`, or else `dtype`."""
    _, channels, _, width = input_shape

    def parameter(name: str, *shape: int) -> Expr:
        given = var(name, shape=shape, dtype=wtype or dtype)
        return given if wtype in (None, dtype) else given.astype(dtype)

    def block(x: Expr, suffix: str) -> Expr:
        """A dense layer on the rows, plus a convolution."""
        matrix = parameter(f"dense{suffix}_weight", width, width)
        rows = op.nn.relu(op.nn.dense(op.reshape(x, [-1, width]), matrix))
        kernel = parameter(f"conv{suffix}_weight", channels, channels, 3, 3)
        image = op.nn.softmax(op.nn.conv2d(x, kernel, padding=1, kernel_size=3))
        return op.reshape_like(rows, x) + image

    x = block(var("data", shape=input_shape, dtype=dtype), "")
    x = batch_norm_infer(op.nn.bias_add(x, parameter("bias", channels)), name="batch_norm")
    x = block(x, "2")
    return Function(free_vars(x), x)


def get_workload(
    input_shape: Sequence[int] = (1, 3, 24, 12), dtype: str = "float32", wtype: str | None = None
) -> Any:
    """The module and its random parameters."""
    return create_workload(get_net(input_shape, dtype, wtype))
