"""Layers that make their own parameters, named after `name`. InferType finds their shapes."""

from typing import Any

from baton.expr.nodes import Expr, Var
from baton.relay import op


def _parameter(given: Expr | None, name: str, role: str) -> Expr:
    return Var(f"{name}_{role}") if given is None else given


def batch_norm_infer(
    data: Expr,
    gamma: Expr | None = None,
    beta: Expr | None = None,
    moving_mean: Expr | None = None,
    moving_var: Expr | None = None,
    *,
    name: str,
    **attrs: Any,
) -> Expr:
    given = {"gamma": gamma, "beta": beta, "moving_mean": moving_mean, "moving_var": moving_var}
    vectors = (_parameter(vector, name, role) for role, vector in given.items())
    return op.nn.batch_norm(data, *vectors, **attrs)[0]


def conv2d(data: Expr, weight: Expr | None = None, *, name: str, **attrs: Any) -> Expr:
    return op.nn.conv2d(data, _parameter(weight, name, "weight"), **attrs)


def conv2d_transpose(data: Expr, weight: Expr | None = None, *, name: str, **attrs: Any) -> Expr:
    return op.nn.conv2d_transpose(data, _parameter(weight, name, "weight"), **attrs)


def dense_add_bias(
    data: Expr,
    weight: Expr | None = None,
    bias: Expr | None = None,
    units: int | None = None,
    *,
    name: str,
    **attrs: Any,
) -> Expr:
    product = op.nn.dense(data, _parameter(weight, name, "weight"), units, **attrs)
    return op.nn.bias_add(product, _parameter(bias, name, "bias"), axis=-1)


def conv_kernel_layout(data_layout: str, is_depthwise: bool = False) -> str:
    """The usual kernel layout for NCHW or NHWC."""
    return {"NCHW": "OIHW", "NHWC": "HWOI" if is_depthwise else "HWIO"}[data_layout]
