"""Operators that make tensors from numbers and shapes."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from baton.errors import ModelError
from baton.ir.composing import arrays
from baton.ir.composing.tensor import Tensor, apply, to_extent, to_formulas
from baton.relax.expr import Call, PrimValue
from baton.relax.operators import DType, Prim, operator
from baton.relax.probing import Shape


def _filled(extents: Any, fill_value: Tensor, dtype: Any) -> Tensor:
    if fill_value.rank:
        raise ModelError("the fill value must have rank 0")
    return arrays.broadcast_to(arrays.cast(fill_value, dtype), extents)


@operator("full")
def full(shape: Shape, fill_value: Tensor, dtype: DType = "") -> Tensor:
    return _filled(shape, fill_value, dtype or fill_value.dtype)


@operator("full_like")
def full_like(x: Tensor, fill_value: Tensor, dtype: DType = "") -> Tensor:
    return _filled(x.extents, fill_value, dtype or x.dtype)


def _fills(name: str, value: int) -> tuple[Callable[..., Call], Callable[..., Call]]:
    @operator(name)
    def by_shape(shape: Shape, dtype: DType) -> Tensor:
        if not dtype:
            raise ModelError("it needs a dtype")
        return arrays.full(shape, value, dtype)

    @operator(f"{name}_like")
    def like(x: Tensor, dtype: DType = "") -> Tensor:
        return arrays.full(x.extents, value, dtype or x.dtype)

    return by_shape, like


zeros, zeros_like = _fills("zeros", 0)
ones, ones_like = _fills("ones", 1)


@operator("arange")
def _arange(start: Prim, end: Prim, step: Prim, dtype: DType) -> Tensor:
    bounds = start, end, step
    is_whole = all(isinstance(x, int) or getattr(x, "dtype", None) == np.int64 for x in bounds)
    wide = np.int64 if is_whole else np.float64
    if not isinstance(step, Tensor) and step == 0:
        raise ModelError("the step is 0")
    if not any(isinstance(each, Tensor) for each in bounds):
        count: Any = len(range(*bounds)) if is_whole else max(math.ceil((end - start) / step), 0)
    elif is_whole and isinstance(step, int) and (known := to_formulas(start, end)):
        count = to_extent(arrays.count_steps(known[0], known[1], step))
    else:
        return arrays.cast(apply("arange", *(arrays.as_tensor(x, wide) for x in bounds)), dtype)
    values = arrays.arange(count, wide)
    values = values if step == 1 else values * step
    return arrays.cast(values if start == 0 else values + start, dtype)


def arange(start: Any, end: Any = None, step: Any = 1, dtype: Any = None) -> Call:
    """The dtype is int64 by default, or float32 if a bound or the step is a float."""
    bounds = (0, start, step) if end is None else (start, end, step)
    operands = [each if hasattr(each, "struct_info") else PrimValue(each) for each in bounds]
    is_whole = all("int" in each.struct_info.dtype for each in operands)
    return _arange(*operands, dtype or ("int64" if is_whole else "float32"))


def on_or_below_diagonal(rows: Any, columns: Any, k: Any) -> Tensor:
    """A matrix of bools that is true up to the diagonal `k`."""
    last = arrays.unsqueeze(arrays.arange(rows), 1) + arrays.as_tensor(k)
    return arrays.arange(columns) <= last


def _lower_triangle(x: Tensor, k: Any) -> Tensor:
    if x.rank < 2:
        raise ModelError("it needs a rank of 2 or more")
    return on_or_below_diagonal(x.extent(-2), x.extent(-1), k)


@operator("tril")
def tril(x: Tensor, k: Prim = 0) -> Tensor:
    return arrays.where(_lower_triangle(x, k), x, 0)


@operator("triu")
def triu(x: Tensor, k: Prim = 0) -> Tensor:
    return arrays.where(_lower_triangle(x, k - 1), 0, x)
