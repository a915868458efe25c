"""Reductions, running sums and products of matrices."""

from collections.abc import Callable
from typing import Any

import numpy as np

from baton.errors import ModelError
from baton.ir.composing import arrays
from baton.ir.composing.tensor import Tensor, apply
from baton.relax.expr import Call, Expr
from baton.relax.op.elementwise import AS_IN_RELAY
from baton.relax.op.manipulation import permute_dims
from baton.relax.operators import Axes, DType, operator


def _axes(x: Tensor, axis: Axes) -> list[int]:
    return arrays.normal_axes(range(x.rank) if axis is None else axis, x.rank)


def _reduction(name: str) -> Callable[..., Call]:
    @operator(name)
    def rule(x: Tensor, axis: Axes = None, keepdims: bool = False) -> Tensor:
        return arrays.reduce(name, x, _axes(x, axis), keepdims)

    return rule


def _search(name: str) -> Callable[..., Call]:
    @operator(name)
    def rule(x: Tensor, axis: int | None = None, keepdims: bool = False) -> Tensor:
        axes = None if axis is None else [axis]
        return arrays.cast(apply(name, x, axis=axes, keepdims=keepdims), np.int64)

    return rule


sum, mean, max, min, prod = map(_reduction, ("sum", "mean", "max", "min", "prod"))
argmax, argmin = map(_search, ("argmax", "argmin"))


def _variance(x: Tensor, axis: Axes, keepdims: bool) -> Tensor:
    axes, x = _axes(x, axis), arrays.widen(x)
    centred = x - arrays.reduce("mean", x, axes, keepdims=True)
    return arrays.reduce("mean", centred * centred, axes, keepdims)


@operator("variance")
def variance(x: Tensor, axis: Axes = None, keepdims: bool = False) -> Tensor:
    return arrays.cast(_variance(x, axis, keepdims), x.dtype)


@operator("std")
def std(x: Tensor, axis: Axes = None, keepdims: bool = False) -> Tensor:
    return arrays.cast(apply("sqrt", _variance(x, axis, keepdims)), x.dtype)


def _running(name: str) -> Callable[..., Call]:
    @operator(name)
    def rule(
        data: Tensor, axis: int | None = None, dtype: DType = "", exclusive: bool = False
    ) -> Tensor:
        return apply(name, data, axis=axis, dtype=dtype, exclusive=exclusive)

    return rule


cumsum, cumprod = map(_running, ("cumsum", "cumprod"))


@operator("matmul")
def matmul(x1: Tensor, x2: Tensor, out_dtype: DType = "") -> Tensor:
    """The product of matrices, by NumPy's rules."""
    if not x1.rank or not x2.rank:
        raise ModelError("a matrix product cannot take a scalar")
    return arrays.matmul(x1, x2, "" if out_dtype == x1.dtype.name else out_dtype)


def linear(data: Expr, weight: Expr, bias: Expr | None = None, out_dtype: Any = None) -> Call:
    """`data @ weight.T + bias`."""
    product = matmul(data, permute_dims(weight), out_dtype)
    return product if bias is None else AS_IN_RELAY["add"](product, bias)
