"""Compiles an ONNX model for `InferenceSession`, which must describe it before any run."""

from pathlib import Path

import numpy as np
import onnx
from google.protobuf.message import DecodeError

from baton.driver.api import compile
from baton.errors import ModelError
from baton.file_kinds import describe_other
from baton.frontend.onnx.model import declared_shape
from baton.frontend.onnx.reader import read_model
from baton.frontend.onnx.weights import numpy_dtype
from baton.runtime import Model, TensorInfo
from baton.runtime.inference import ModelMetadata


def compile_onnx(
    source: bytes | Path, threads: int, *, on_gpu: bool
) -> tuple[Model, list[TensorInfo], ModelMetadata]:
    """The model, its outputs, and what it says of itself."""
    given = _parse(source) if isinstance(source, bytes) else source
    model = compile(given, target=_gpu_target() if on_gpu else "llvm", threads=threads)
    proto = read_model(given.absolute())[0] if isinstance(given, Path) else given
    outputs = [_merge(each, model.outputs[each.name]) for each in proto.graph.output]
    metadata = ModelMetadata(
        proto.producer_name,
        proto.graph.name,
        proto.graph.doc_string,
        proto.domain,
        proto.doc_string,
        proto.model_version,
        {entry.key: entry.value for entry in proto.metadata_props},
    )
    return model, outputs, metadata


def _parse(data: bytes) -> onnx.ModelProto:
    if reason := describe_other(data, "onnx"):
        raise ModelError(f"the bytes are not an ONNX model: {reason}")
    try:
        return onnx.ModelProto.FromString(data)
    except DecodeError:
        raise ModelError("the bytes are not an ONNX model, or it is truncated or damaged") from None


def _gpu_target() -> str:
    from baton.runtime.gpu.driver import open_gpu

    return f"cuda -arch=sm_{open_gpu().capability}"


def _merge(declared: onnx.ValueInfoProto, compiled: TensorInfo) -> TensorInfo:
    """What compiling has settled, and for the rest what the model declares."""
    tensor = declared.type.tensor_type
    shape = declared_shape(tensor)
    if compiled.shape is None:
        dtype = numpy_dtype(tensor.elem_type) if tensor.elem_type else np.dtype(object)
        return TensorInfo(compiled.name, dtype, shape)
    if shape is None or len(shape) != len(compiled.shape):
        return compiled
    pairs = zip(compiled.shape, shape, strict=True)
    merged = tuple(name if extent is None else extent for extent, name in pairs)
    return TensorInfo(compiled.name, compiled.dtype, merged)
