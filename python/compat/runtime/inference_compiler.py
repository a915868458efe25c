"""Compiles an ONNX model for `InferenceSession`, which must describe it before any run."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError

from baton.driver.compiling import compile_source
from baton.driver.options import Options
from baton.driver.restart import Restart
from baton.errors import ModelError
from baton.frontend.onnx import OnnxModel
from baton.frontend.onnx.model import declared_shape
from baton.frontend.onnx.weights import numpy_dtype
from baton.ir.target import Target
from baton.runtime import Model, TensorInfo
from baton.runtime.inference_description import Description
from baton.runtime.inference_options import read_session_options
from baton.runtime.inference_probes import FreeAxis
from baton.support.file_kinds import describe_other


def compile_onnx(
    given: bytes | Path,
    session_options: Any,
    threads: int,
    restart: Restart | None,
    *,
    on_gpu: bool,
) -> tuple[Model, Description]:
    """`restart` is told of the model, unless the options fix some of its axes."""
    source = OnnxModel.load(_parse(given) if isinstance(given, bytes) else given)
    proto, axes = source.proto, _free_axes(source.proto)
    labels = list(dict.fromkeys(axes.values()))
    extents = read_session_options(session_options, source.constant_names, labels)
    fixed = {place: extents[axis] for place, axis in axes.items() if axis in extents}
    source.inputs = tuple(_fix_axes(each, fixed) for each in source.inputs)
    source.defaults = tuple(_fix_axes(each, fixed) for each in source.defaults)
    options = Options(Target.parse(_gpu_target() if on_gpu else "llvm"))
    model = compile_source(source, options, [], threads)
    named = {axis.name: extent for axis, extent in extents.items()}
    outputs = tuple(_merge(each, model.outputs[each.name], named) for each in proto.graph.output)
    description = Description(outputs, source.metadata, tuple(labels))
    if restart and not extents:
        restart.remember(source, model, description)
    return model, description


def _parse(data: bytes) -> onnx.ModelProto:
    if reason := describe_other(data, "onnx"):
        raise ModelError(f"the bytes are not an ONNX model: {reason}")
    try:
        return onnx.ModelProto.FromString(data)
    except DecodeError:
        raise ModelError("the bytes are not an ONNX model, or it is truncated or damaged") from None


def _free_axes(proto: onnx.ModelProto) -> dict[tuple[str, int], FreeAxis]:
    """By the input's name and the axis's position."""
    return {
        (each.name, position): FreeAxis(str(axis.dim_param), str(axis.denotation))
        for each in proto.graph.input
        for position, axis in enumerate(each.type.tensor_type.shape.dim)
        if not axis.HasField("dim_value") or axis.dim_value < 0
    }


def _fix_axes(tensor: TensorInfo, fixed: Mapping[tuple[str, int], int]) -> TensorInfo:
    if tensor.shape is None:
        return tensor
    shape = (fixed.get((tensor.name, i), extent) for i, extent in enumerate(tensor.shape))
    return replace(tensor, shape=tuple(shape))


def _gpu_target() -> str:
    from baton.runtime.gpu.driver import open_gpu

    return f"cuda -arch=sm_{open_gpu().capability}"


def _merge(
    declared: onnx.ValueInfoProto, compiled: TensorInfo, named: Mapping[Any, int]
) -> TensorInfo:
    """What compiling has settled, and for the rest what the model declares."""
    tensor = declared.type.tensor_type
    if shape := declared_shape(tensor):
        shape = tuple(named.get(extent, extent) for extent in shape)
    if compiled.shape is None:
        dtype = numpy_dtype(tensor.elem_type) if tensor.elem_type else np.dtype(object)
        return TensorInfo(compiled.name, dtype, shape)
    if shape is None or len(shape) != len(compiled.shape):
        return compiled
    pairs = zip(compiled.shape, shape, strict=True)
    merged = tuple(
        extent if isinstance(extent, int) or name is None else name for extent, name in pairs
    )
    return TensorInfo(compiled.name, compiled.dtype, merged)
