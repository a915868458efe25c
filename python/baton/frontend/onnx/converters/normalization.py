"""Norms, softmaxes, and the loss on their results."""

from collections.abc import Sequence

import numpy as np

from baton.errors import UnsupportedError
from baton.frontend.onnx.converters.reduction import lp_norm
from baton.frontend.onnx.importer import Call
from baton.frontend.onnx.table import converter
from baton.frontend.onnx.weights import numpy_dtype
from baton.ir.composing import arrays
from baton.ir.composing.arrays import along, cast, merge_axes, normal_axis, reduce, reshape, widen
from baton.ir.composing.tensor import Tensor, apply, apply_for_all, size_of
from baton.ir.decompositions.normalization import local_response_norm, nll_loss


def _hardmax(x: Tensor, axis: int) -> Tensor:
    winner = apply("argmax", x, axis=[axis], keepdims=True)
    positions = along(arrays.arange(x.extent(axis), winner.dtype), axis, x.rank)
    return cast(arrays.equal(positions, winner), x.dtype)


@converter("Softmax", "LogSoftmax", "Hardmax")
def softmax(call: Call, x: Tensor) -> Tensor:
    axis = normal_axis(call.attrs["axis"], x.rank)
    # Before opset 13, these ops took all axes from `axis` on as one.
    rows = merge_axes(x, axis) if call.version < 13 and axis != x.rank - 1 else x
    if call.op == "Hardmax":
        result = _hardmax(rows, axis)
    else:
        result = apply("nn.softmax" if call.op == "Softmax" else "nn.log_softmax", rows, axis=axis)
    return result if rows is x else reshape(result, x.extents)


def _moments(x: Tensor, axes: Sequence[int]) -> tuple[Tensor, Tensor]:
    mean = reduce("mean", x, axes, keepdims=True)
    centred = x - mean
    return mean, reduce("mean", centred * centred, axes, keepdims=True)


def _is_training(call: Call) -> bool:
    if call.version < 7:
        return not call.attrs["is_test"]
    if call.version < 14:
        # The outputs that the node declares decide, whether or not anything reads them.
        return any(call.node.proto.output[1:])
    return bool(call.attrs["training_mode"])


@converter("BatchNormalization")
def batch_norm(
    call: Call, x: Tensor, scale: Tensor, bias: Tensor, mean: Tensor, variance: Tensor
) -> tuple[Tensor, ...]:
    data, is_training = widen(x), _is_training(call)
    if is_flat := x.rank == 1 or scale.rank > 1:
        # A vector has one channel. With `spatial = 0`, each position is a channel.
        data = reshape(data, [x.extent(0), size_of(scale.extents)])
    elif is_training and not call.attrs.get("spatial", 1) and set(x.spec.shape[2:]) - {1}:
        raise UnsupportedError("training mode with spatial = 0 and one scale for each channel")
    vectors = [cast(reshape(each, [-1]), data.dtype) for each in (scale, bias, mean, variance)]
    statistics = []
    if is_training:
        momentum = call.attrs["momentum"]
        found = [reshape(each, [-1]) for each in _moments(data, [0, *range(2, data.rank)])]
        pairs = zip(vectors[2:], found, strict=True)
        statistics = [*(old * momentum + new * (1 - momentum) for old, new in pairs), *found]
        vectors[2:] = found
    result, *_ = apply_for_all("nn.batch_norm", data, *vectors, epsilon=call.attrs["epsilon"])
    return (
        cast(reshape(result, x.extents) if is_flat else result, x.dtype),
        *(cast(reshape(each, mean.extents), mean.dtype) for each in statistics),
    )


@converter("InstanceNormalization")
def instance_norm(call: Call, x: Tensor, scale: Tensor, bias: Tensor) -> Tensor:
    return apply("nn.instance_norm", x, scale, bias, epsilon=call.attrs["epsilon"])


@converter("GroupNormalization")
def group_norm(call: Call, x: Tensor, scale: Tensor, bias: Tensor) -> Tensor:
    groups = call.attrs["num_groups"]
    if call.version < 21:
        repeats = x.known_extent(1) // groups
        scale, bias = (apply("repeat", each, repeats=repeats, axis=0) for each in (scale, bias))
    return apply("nn.group_norm", x, scale, bias, num_groups=groups, epsilon=call.attrs["epsilon"])


def _normalize_rows(name: str, call: Call, x: Tensor, *factors: Tensor) -> Tensor:
    """The relay norm `name` over the axes from `axis` on, with a scale and perhaps a bias."""
    axis = normal_axis(call.attrs["axis"], x.rank)
    row = [x.extent(each) for each in range(axis, x.rank)]
    if any(set(each.spec.shape[: -len(row)]) - {1} for each in factors):
        # The factors differ from row to row, so they cannot be the op's own.
        data, scale, *bias = map(widen, (x, *factors))
        neutral = [arrays.full(row, value, data.dtype) for value in (1, 0)[: len(factors)]]
        return cast(sum(bias, start=_normalize_rows(name, call, data, *neutral) * scale), x.dtype)
    vectors = [
        merge_axes(arrays.broadcast_to(reshape(each, each.extents[-len(row) :]), row), 0)
        for each in factors
    ]
    if len(row) == 1:
        return apply(name, x, *vectors, epsilon=call.attrs["epsilon"])
    result = apply(name, merge_axes(x, axis), *vectors, epsilon=call.attrs["epsilon"])
    return reshape(result, x.extents)


@converter("LayerNormalization")
def layer_norm(
    call: Call, x: Tensor, scale: Tensor, bias: Tensor | None = None
) -> tuple[Tensor, ...]:
    bias = arrays.full([], 0, x.dtype) if bias is None else bias
    result = _normalize_rows("nn.layer_norm", call, x, scale, bias)
    if not (call.wants(1) or call.wants(2)):
        return (result,)
    mean, variance = _moments(widen(x), range(normal_axis(call.attrs["axis"], x.rank), x.rank))
    dtype = numpy_dtype(call.attrs["stash_type"])
    return result, cast(mean, dtype), cast(apply("rsqrt", variance + call.attrs["epsilon"]), dtype)


@converter("RMSNormalization")
def rms_norm(call: Call, x: Tensor, scale: Tensor) -> Tensor:
    # Neither float16 nor bfloat16 holds all values of the other.
    width = max(x.dtype.itemsize, scale.dtype.itemsize, 4)
    dtype = x.dtype if x.dtype == scale.dtype else np.dtype(f"f{width}")
    return cast(
        _normalize_rows("nn.rms_norm", call, cast(x, dtype), cast(scale, dtype)), scale.dtype
    )


@converter("MeanVarianceNormalization", widen=True)
def mean_variance_norm(call: Call, x: Tensor) -> Tensor:
    mean, variance = _moments(x, call.attrs["axes"] or range(x.rank))
    return (x - mean) / (apply("sqrt", variance) + call.attrs.get("epsilon", 1e-9))


@converter("LpNormalization", widen=True, choices={"p": (1, 2)})
def lp_normalization(call: Call, x: Tensor) -> Tensor:
    norm = lp_norm(x, call.attrs["p"], [call.attrs["axis"]], keep=True)
    return arrays.where(arrays.equal(norm, 0), 0, x / norm)


@converter("LRN", widen=True)
def convert_lrn(call: Call, x: Tensor) -> Tensor:
    return local_response_norm(x, 1, *(call.attrs[k] for k in ("size", "bias", "alpha", "beta")))


@converter("NegativeLogLikelihoodLoss", widen=True, choices={"reduction": ("none", "sum", "mean")})
def convert_nll_loss(
    call: Call, x: Tensor, targets: Tensor, weights: Tensor | None = None
) -> Tensor:
    return nll_loss(x, targets, weights, call.attrs["reduction"], call.attrs.get("ignore_index"))
