"""Rewrites of the ops that the exporter would translate with other answers than PyTorch's.

Each is a decomposition: it computes the op from others, or returns `NotImplemented` to keep it.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from onnxscript import ir, opset18  # type: ignore[import-not-found]
from torch import Tensor
from torch._decomp import get_decompositions
from torch._decomp.decompositions import pw_cast_for_int_to_real

from baton.errors import UnsupportedError

_aten = torch.ops.aten

CORRECTIONS: dict[Any, Callable[..., Any]] = get_decompositions(
    [
        # The exporter's batch norm never trains, and its `logaddexp` overflows.
        _aten._native_batch_norm_legit_functional.default,
        _aten._native_batch_norm_legit.no_stats,
        _aten.logaddexp.default,
        _aten.logaddexp2.default,
    ]
)


def exact_scalar(
    s: Any,
    dtype: int = ir.DataType.FLOAT,
    layout: str = "",
    device: str = "",
    pin_memory: bool = False,
) -> Any:
    """A translation of `scalar_tensor` to ONNX. The exporter's goes by way of float32."""
    if isinstance(s, float):
        s = opset18.Constant(value=ir.tensor(s, ir.DataType.DOUBLE))
    return opset18.Cast(s, to=dtype)


def _corrects[F: Callable[..., Any]](*ops: Any) -> Callable[[F], F]:
    """Registers a correction of these ops. It is called with the op, and then its arguments."""

    def register(function: F) -> F:
        CORRECTIONS.update({op: partial(function, op) for op in ops})
        return function

    return register


@_corrects(_aten._scaled_dot_product_flash_attention_for_cpu.default)
def _attention(
    _op: Any, query: Tensor, key: Tensor, value: Tensor, *options: Any, **named: Any
) -> Any:
    """Only the general op is exported with grouped heads. Its second result is for gradients."""
    named |= dict(zip(("dropout_p", "is_causal"), options, strict=False))
    is_grouped = bool(query.shape[1] != key.shape[1])
    result = _aten.scaled_dot_product_attention(query, key, value, **named, enable_gqa=is_grouped)
    return result, None


@_corrects(_aten.scaled_dot_product_attention.default)
def _attention_of_few_axes(op: Any, *arguments: Any, **named: Any) -> Any:
    """The exporter takes only four axes."""
    if any(each.dim() >= 4 for each in arguments[:3]):
        return NotImplemented
    return op(*(each[None] for each in arguments[:3]), *arguments[3:], **named)[0]


@_corrects(
    *(_aten.add.Tensor, _aten.sub.Tensor, _aten.mul.Tensor, _aten.div.Tensor),
    *(_aten.add.Scalar, _aten.sub.Scalar, _aten.mul.Scalar, _aten.div.Scalar),
)
def _arithmetic(op: Any, x: Any, y: Any, **named: Any) -> Any:
    """The exporter adds no booleans, and would round a number to a half float before using it."""
    if not isinstance(x, Tensor):
        return NotImplemented
    if op is _aten.add.Tensor and torch.result_type(x, y) == torch.bool and not named:
        return x | y
    if x.dtype in (torch.float16, torch.bfloat16) and isinstance(y, int | float):
        return op(x.float(), y, **named).to(x.dtype)
    return NotImplemented


@_corrects(_aten.full.default, _aten.full_like.default, _aten.new_full.default)
def _full_of_doubles(op: Any, *arguments: Any, **named: Any) -> Any:
    """The exporter rounds the number to float32, here and in `masked_fill`."""
    *others, value = arguments
    dtype = named.get("dtype") or getattr(others[0], "dtype", None)
    if dtype != torch.float64 or not isinstance(value, float):
        return NotImplemented
    return op(*others, 1, **named) * value


@_corrects(_aten.masked_fill.Scalar)
def _masked_fill(_op: Any, x: Tensor, mask: Tensor, value: Any) -> Any:
    return torch.where(mask, value, x) if x.dtype == torch.float64 else NotImplemented


@_corrects(_aten.div.Tensor_mode)
def _integer_division(_op: Any, x: Any, y: Any, *, rounding_mode: str | None) -> Any:
    """The exporter divides in float32."""
    if not rounding_mode or torch.result_type(x, y).is_floating_point:
        return NotImplemented
    return torch.floor_divide(x - torch.fmod(x, y) if rounding_mode == "trunc" else x, y)


@_corrects(_aten.amax.default, _aten.amin.default)
def _extreme_of_all(op: Any, x: Tensor, *axes: Any, **named: Any) -> Any:
    """The exporter has no default for the axes."""
    return NotImplemented if axes or not x.dim() else op(x, list(range(x.dim())), **named)


@_corrects(_aten.sign.default)
def _sign(_op: Any, x: Tensor) -> Any:
    """PyTorch's sign of NaN is 0."""
    return (x > 0).to(x.dtype) - (x < 0).to(x.dtype) if x.is_floating_point() else NotImplemented


@_corrects(_aten.expm1.default)
@pw_cast_for_int_to_real
def _expm1(_op: Any, x: Tensor) -> Tensor:
    """ONNX lacks `expm1` and `log1p`, and the plain formulas cancel near zero."""
    half = torch.tanh(x / 2)
    return torch.where(x.abs() < 1, 2 * half / (1 - half), x.exp() - 1)


@_corrects(_aten.log1p.default)
@pw_cast_for_int_to_real
def _log1p(_op: Any, x: Tensor) -> Tensor:
    return torch.where(x.abs() < 0.5, 2 * torch.atanh(x / (x + 2)), torch.log(x + 1))


@_corrects(_aten.sort.stable)
def _stable_sort(_op: Any, x: Tensor, *, stable: bool | None, **named: Any) -> Any:
    """The exporter knows only the plain sort, which is stable in ONNX."""
    return _aten.sort.default(x, **named)


@_corrects(_aten.scatter_reduce.two)
def _scattered_mean(
    op: Any, x: Tensor, axis: int, index: Tensor, values: Tensor, reduce: str, **named: Any
) -> Any:
    """The exporter takes it for a plain scatter."""
    if reduce != "mean":
        return NotImplemented
    total = op(x, axis, index, values, "sum", **named)
    count = op(torch.ones_like(x), axis, index, torch.ones_like(values), "sum", **named)
    return total / count if x.is_floating_point() else total // count


@_corrects(_aten.avg_pool2d.default, _aten.avg_pool3d.default)
def _pool_with_divisor(op: Any, *arguments: Any) -> Any:
    """The exporter ignores the last argument."""
    if len(arguments) == len(op._schema.arguments) and arguments[-1] is not None:
        raise UnsupportedError("an average pool with `divisor_override`")
    return NotImplemented


@_corrects(_aten.logcumsumexp.default)
def _refuse(op: Any, *_: Any) -> Any:
    """The exporter's translation overflows, and PyTorch has no decomposition."""
    raise UnsupportedError(f"the op {op}")
