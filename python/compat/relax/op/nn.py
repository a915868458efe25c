"""The operators of neural networks: `relax.op.nn` and `R.nn`."""

from collections.abc import Callable
from typing import Any

from baton.errors import ModelError
from baton.ir.composing import arrays, heads
from baton.ir.composing.tensor import Tensor, apply
from baton.relax.expr import Call, Expr, const
from baton.relax.op import windows
from baton.relax.op.creation import on_or_below_diagonal
from baton.relax.op.normalization import batch_norm, group_norm, layer_norm, rms_norm
from baton.relax.op.windows import adaptive_avg_pool2d
from baton.relax.operators import Ints, operator

__all__ = [
    "adaptive_avg_pool2d",
    "attention",
    "avg_pool1d",
    "avg_pool2d",
    "avg_pool3d",
    "batch_norm",
    "conv1d",
    "conv1d_transpose",
    "conv2d",
    "conv2d_transpose",
    "conv3d",
    "gelu",
    "gelu_tanh",
    "group_norm",
    "layer_norm",
    "leakyrelu",
    "log_softmax",
    "max_pool1d",
    "max_pool2d",
    "max_pool3d",
    "pad",
    "relu",
    "rms_norm",
    "silu",
    "softmax",
]

conv1d, conv2d, conv3d = map(windows.convolution, (1, 2, 3))
conv1d_transpose, conv2d_transpose = map(windows.transposed_convolution, (1, 2))
max_pool1d, max_pool2d, max_pool3d = (windows.pool("max", rank) for rank in (1, 2, 3))
avg_pool1d, avg_pool2d, avg_pool3d = (windows.pool("avg", rank) for rank in (1, 2, 3))

_PAD_MODES = {"replicate": "edge", "circular": "wrap"}


@operator("nn.relu")
def relu(data: Tensor) -> Tensor:
    return apply("nn.relu", data)


@operator("nn.leakyrelu")
def leakyrelu(data: Tensor, alpha: float = 0.01) -> Tensor:
    return apply("nn.leaky_relu", data, alpha=alpha)


@operator("nn.gelu")
def gelu(data: Tensor) -> Tensor:
    return apply("nn.gelu", data)


@operator("nn.gelu_tanh")
def gelu_tanh(data: Tensor) -> Tensor:
    return apply("nn.gelu", data, approximate="tanh")


@operator("nn.silu")
def silu(data: Tensor) -> Tensor:
    wide = arrays.widen(data)
    return arrays.cast(wide * apply("sigmoid", wide), data.dtype)


def _softmax(name: str) -> Callable[..., Call]:
    @operator(name)
    def rule(data: Tensor, axis: int = -1) -> Tensor:
        return apply(name, data, axis=axis)

    return rule


softmax, log_softmax = map(_softmax, ("nn.softmax", "nn.log_softmax"))


@operator("nn.pad")
def _pad(data: Tensor, pad_width: Ints, pad_value: Tensor, pad_mode: str) -> Tensor:
    if len(pad_width) != 2 * data.rank:
        raise ModelError(f"it needs two widths for each of {data.rank} axes")
    widths = list(zip(pad_width[::2], pad_width[1::2], strict=True))
    return arrays.pad(data, widths, arrays.scalar(pad_value), _PAD_MODES.get(pad_mode, pad_mode))


def pad(data: Expr, pad_width: Ints, pad_value: Any = 0, pad_mode: str = "constant") -> Call:
    """`pad_width` has the amounts before and after the first axis, then the second, and so on."""
    if not isinstance(pad_value, Expr):
        pad_value = const(pad_value, "float64" if isinstance(pad_value, float) else "int64")
    return _pad(data, pad_width, pad_value, pad_mode)


@operator("nn.attention")
def attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    bias: Tensor | None = None,
    scale: float | None = None,
    causal_mask: str | None = None,
    window_size: int | None = None,
) -> Tensor:
    """The axes are batch, sequence, head and feature. The keys may have fewer heads.

    Under a causal mask, `window_size` is how many of the latest keys a query sees.
    """
    if any(each.rank != 4 for each in (query, key, value)):
        raise ModelError("the query, the key and the value must have rank 4")
    if causal_mask not in (None, "TopLeft", "BottomRight") or (window_size and not causal_mask):
        raise ModelError('causal_mask is "TopLeft" or "BottomRight", and a window needs one')
    masks = [] if bias is None else [bias]
    if causal_mask:
        rows, columns = query.extent(1), key.extent(1)
        diagonal = columns - rows if causal_mask == "BottomRight" else 0
        seen = on_or_below_diagonal(rows, columns, diagonal)
        if window_size:
            seen &= ~on_or_below_diagonal(rows, columns, diagonal - window_size)
        masks.append(seen)
    query, key, value = (arrays.transpose(each, [0, 2, 1, 3]) for each in (query, key, value))
    if scale is None and isinstance(features := query.extent(3), Tensor):
        query, scale = query * apply("rsqrt", arrays.cast(features, query.dtype)), 1
    scale = heads.usual_scale(query) if scale is None else scale
    return arrays.transpose(heads.attend(query, key, value, masks, scale), [0, 2, 1, 3])
