"""ONNX Runtime's fused ops, taken apart again. Baton's own passes then fuse them."""

import numpy as np

from baton.errors import UnsupportedError
from baton.frontend.onnx.converters.normalization import rms_norm
from baton.frontend.onnx.importer import Call
from baton.frontend.onnx.table import converter
from baton.ir.composing import arrays
from baton.ir.composing.arrays import cast, take, widen
from baton.ir.composing.checks import non_negative
from baton.ir.composing.tensor import Tensor, apply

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
