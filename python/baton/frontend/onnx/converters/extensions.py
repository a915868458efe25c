"""ONNX Runtime's fused ops, taken apart again. Baton's own passes then fuse them."""

import math

import numpy as np

from baton.errors import UnsupportedError
from baton.frontend.onnx import arrays
from baton.frontend.onnx.arrays import cast, narrow, reshape, take, transpose, where, widen
from baton.frontend.onnx.checks import non_negative, require_same
from baton.frontend.onnx.converters.creation import diagonal_offsets
from baton.frontend.onnx.converters.normalization import rms_norm
from baton.frontend.onnx.importer import Call
from baton.frontend.onnx.table import converter
from baton.frontend.onnx.tensor import Extent, Tensor, apply
from baton.support.limits import check_table

_NO_STATISTICS = "no mean or deviation as outputs"


def _plus(x: Tensor, bias: Tensor | None) -> Tensor:
    return x if bias is None else x + bias


def _refuse_outputs(call: Call, *positions: int) -> None:
    for position in filter(call.wants, positions):
        raise UnsupportedError(f"its output {position}")


@converter("com.microsoft.Gelu", "com.microsoft.BiasGelu", "com.microsoft.FastGelu", widen=True)
def gelu(call: Call, x: Tensor, bias: Tensor | None = None) -> Tensor:
    form = "tanh" if call.op.endswith("FastGelu") else "none"
    return apply("nn.gelu", _plus(x, bias), approximate=form)


@converter("com.microsoft.QuickGelu", widen=True)
def quick_gelu(call: Call, x: Tensor) -> Tensor:
    return x * apply("sigmoid", call.attrs["alpha"] * x)


@converter("com.microsoft.FusedMatMul")
def fused_matmul(call: Call, a: Tensor, b: Tensor) -> Tensor:
    def arranged(x: Tensor, side: str) -> Tensor:
        if call.attrs[f"transBatch{side}"]:
            x = arrays.move_axis(x, 0, -2)
        return arrays.move_axis(x, -1, -2) if call.attrs[f"trans{side}"] and x.rank > 1 else x

    factors, alpha = (arranged(a, "A"), arranged(b, "B")), call.attrs["alpha"]
    if alpha == 1:
        return arrays.matmul(*factors)
    return cast(arrays.matmul(*factors, arrays.unrounded(a)) * alpha, a.dtype)


@converter("SimplifiedLayerNormalization", note=_NO_STATISTICS)
def simplified_norm(call: Call, x: Tensor, scale: Tensor) -> Tensor:
    _refuse_outputs(call, 1)
    return rms_norm(call, x, scale)


@converter("com.microsoft.SkipLayerNormalization", widen=True, note=_NO_STATISTICS)
def skip_norm(
    call: Call,
    x: Tensor,
    skip: Tensor,
    gamma: Tensor,
    beta: Tensor | None = None,
    bias: Tensor | None = None,
) -> tuple[Tensor | None, ...]:
    _refuse_outputs(call, 1, 2)
    total = _plus(x, bias) + skip
    beta = arrays.full(gamma.extents, 0, x.dtype) if beta is None else beta
    result = apply("nn.layer_norm", total, gamma, beta, epsilon=call.attrs["epsilon"])
    return result, None, None, total


@converter("com.microsoft.SkipSimplifiedLayerNormalization", widen=True, note=_NO_STATISTICS)
def skip_simplified_norm(
    call: Call, x: Tensor, skip: Tensor, gamma: Tensor, bias: Tensor | None = None
) -> tuple[Tensor | None, ...]:
    _refuse_outputs(call, 1, 2)
    total = _plus(x, bias) + skip
    return apply("nn.rms_norm", total, gamma, epsilon=call.attrs["epsilon"]), None, None, total


@converter("com.microsoft.EmbedLayerNormalization")
def embed_norm(
    call: Call,
    ids: Tensor,
    segment_ids: Tensor | None,
    words: Tensor,
    positions: Tensor,
    segments: Tensor | None,
    gamma: Tensor,
    beta: Tensor,
    mask: Tensor | None = None,
    position_ids: Tensor | None = None,
) -> tuple[Tensor, ...]:
    batch, length = ids.extents
    position_ids = arrays.arange(length) if position_ids is None else position_ids
    total = widen(take(words, non_negative(ids), 0)) + widen(
        take(positions, non_negative(position_ids), 0)
    )
    if segments is not None and segment_ids is not None:
        total += widen(take(segments, non_negative(segment_ids), 0))
    normal = apply("nn.layer_norm", total, widen(gamma), widen(beta), epsilon=call.attrs["epsilon"])
    result, total = cast(normal, words.dtype), cast(total, words.dtype)
    if mask is None:
        return result, arrays.full([batch], 0, np.int32), total
    return result, arrays.reduce("sum", cast(arrays.equal(mask, 1), np.int32), [1]), total


def _visible_keys(mask: Tensor, batch: Extent, length: Extent) -> Tensor:
    """A mask holds flags, or where each row's keys end, and perhaps then where they start."""
    if mask.rank in (2, 3):
        rows = mask.extent(1) if mask.rank == 3 else 1
        return reshape(mask > 0, [batch, 1, rows, mask.extent(-1)])
    if mask.rank == 1 and not (mask.spec.is_static and isinstance(batch, int)):
        require_same(mask.extent(0), batch)
        return arrays.arange(length, mask.dtype) < reshape(mask, [batch, 1, 1, 1])
    if mask.shape not in ((batch,), (2 * batch,)):
        raise UnsupportedError(f"a mask of {mask.spec}")
    keys = arrays.arange(length, mask.dtype)
    end, *start = arrays.unstack(reshape(mask, [-1, batch, 1, 1, 1]), 0)
    return (keys < end) & (keys >= start[0]) if start else keys < end


@converter(
    "com.microsoft.Attention", widen=True, choices={"do_rotary": (0,)}, note="no key-value cache"
)
def attention(
    call: Call,
    x: Tensor,
    weights: Tensor,
    bias: Tensor | None = None,
    mask: Tensor | None = None,
    past: Tensor | None = None,
    attention_bias: Tensor | None = None,
    past_length: Tensor | None = None,
) -> Tensor:
    if past is not None or call.wants(1):
        raise UnsupportedError("a key-value cache")
    batch, length, _ = x.extents
    widths = call.attrs.get("qkv_hidden_sizes") or [weights.shape[1] // 3] * 3
    heads, projected = call.attrs["num_heads"], _plus(arrays.matmul(x, weights), bias)

    def split_heads(which: int, order: list[int]) -> Tensor:
        part = narrow(projected, 2, sum(widths[:which]), sum(widths[: which + 1]))
        return transpose(reshape(part, [batch, length, heads, widths[which] // heads]), order)

    scores = arrays.matmul(split_heads(0, [0, 2, 1, 3]), split_heads(1, [0, 2, 3, 1]))
    scores = _plus(scores * (call.attrs["scale"] or math.sqrt(heads / widths[0])), attention_bias)
    if mask is not None:
        penalty = arrays.full([], call.attrs["mask_filter_value"], x.dtype)
        scores += where(_visible_keys(mask, batch, length), 0, penalty)
    if call.attrs["unidirectional"] and isinstance(length, Tensor):
        lowest = arrays.full([], np.finfo(x.dtype).min, x.dtype)
        scores += where(diagonal_offsets(scores) > 0, lowest, 0)
    elif call.attrs["unidirectional"] and isinstance(length, int) and length > 1:
        check_table((length, length))
        scores += Tensor(np.triu(np.full((length, length), np.finfo(x.dtype).min, x.dtype), 1))
    mixed = arrays.matmul(apply("nn.softmax", scores, axis=-1), split_heads(2, [0, 2, 1, 3]))
    return reshape(transpose(mixed, [0, 2, 1, 3]), [batch, length, widths[2]])
