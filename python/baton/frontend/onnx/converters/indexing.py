"""Gathers and scatters."""

import numpy as np

from baton.errors import ModelError
from baton.frontend.onnx.importer import Call
from baton.frontend.onnx.table import converter
from baton.ir.composing import arrays
from baton.ir.composing.arrays import along, arange, cast, move_axis, normal_axis, reshape
from baton.ir.composing.checks import non_negative
from baton.ir.composing.tensor import Tensor, apply, size_of
from baton.ir.decompositions.indexing import reverse_sequence
from baton.ir.dialect.types import is_float

_REDUCTIONS = ("none", "add", "mul", "max", "min", "mean")


@converter("Gather")
def gather(call: Call, x: Tensor, indices: Tensor) -> Tensor:
    return arrays.take(x, indices, call.attrs["axis"])


@converter("ai.onnx.ml.ArrayFeatureExtractor")
def array_feature_extractor(call: Call, x: Tensor, indices: Tensor) -> Tensor:
    columns = non_negative(reshape(indices, [-1]))
    return arrays.take(arrays.unsqueeze(x, 0) if x.rank == 1 else x, columns, -1)


@converter("GatherElements")
def gather_elements(call: Call, x: Tensor, indices: Tensor) -> Tensor:
    return apply("gather", x, indices, axis=call.attrs["axis"])


def _coordinates(indices: Tensor) -> Tensor:
    """With the last axis first. Its extent decides the result's rank, so it must be fixed."""
    coordinates = move_axis(indices, -1, 0)
    coordinates.known_extent(0)
    return coordinates


@converter("GatherND")
def gather_nd(call: Call, x: Tensor, indices: Tensor) -> Tensor:
    batch_dims = call.attrs.get("batch_dims", 0)
    return apply("gather_nd", x, _coordinates(indices), batch_dims=batch_dims)


@converter("Scatter", "ScatterElements", "ScatterND", choices={"reduction": _REDUCTIONS})
def scatter(call: Call, x: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    def combine(data: Tensor, values: Tensor, how: str) -> Tensor:
        if call.op == "ScatterND":
            return apply("scatter_nd", data, _coordinates(indices), values, mode=how)
        axis = call.attrs["axis"]
        return apply("scatter_elements", data, indices, values, axis=axis, reduction=how)

    reduction = call.attrs.get("reduction", "none")
    if reduction != "mean":
        return combine(x, updates, "update" if reduction == "none" else reduction)
    dtype = arrays.widen(x).dtype if is_float(x.dtype) else np.dtype(f"{x.dtype.kind}8")
    total = combine(cast(x, dtype), cast(updates, dtype), "add")
    count = combine(arrays.full(x.extents, 1, dtype), arrays.full(updates.extents, 1, dtype), "add")
    return cast(total / count if is_float(dtype) else total // count, x.dtype)


@converter("TensorScatter", choices={"mode": ("linear", "circular")})
def tensor_scatter(
    call: Call, cache: Tensor, update: Tensor, starts: Tensor | None = None
) -> Tensor:
    axis = normal_axis(call.attrs["axis"], cache.rank)
    if axis == 0:
        raise ModelError("axis cannot be the batch axis")
    positions = along(arange(update.extent(axis)), axis, cache.rank)
    is_circular = call.attrs["mode"] == "circular"
    if starts is not None:
        positions += along(starts if is_circular else non_negative(starts), 0, cache.rank)
    if is_circular:
        positions %= cache.extent(axis)
    indices = arrays.broadcast_to(positions, update.extents)
    return apply("scatter_elements", cache, indices, update, axis=axis)


@converter("ReverseSequence")
def convert_reverse_sequence(call: Call, x: Tensor, lengths: Tensor) -> Tensor:
    axes = call.attrs["time_axis"], call.attrs["batch_axis"]
    return reverse_sequence(x, non_negative(lengths), *axes)


@converter("NonZero")
def nonzero(call: Call, x: Tensor) -> Tensor:
    return arrays.transpose(cast(apply("argwhere", x), np.int64), [1, 0])


@converter("Compress")
def compress(call: Call, x: Tensor, condition: Tensor) -> Tensor:
    if "axis" not in call.attrs:
        x = reshape(x, [size_of(x.extents)])
    return arrays.take(x, arrays.nonzero(condition), call.attrs.get("axis", 0))
