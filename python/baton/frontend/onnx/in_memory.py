"""A model whose weights are arrays. Protobuf would copy them, and stops at 2 GB."""

import hashlib
from collections.abc import Mapping

import numpy as np
import onnx

from baton.frontend.onnx.model import OnnxModel
from baton.frontend.onnx.weights import Weights
from baton.runtime.parallel import in_parallel


def with_arrays(proto: onnx.ModelProto, arrays: Mapping[str, np.ndarray]) -> OnnxModel:
    """The model with these contiguous arrays in place of inputs. They must never change."""
    model = onnx.ModelProto()
    model.CopyFrom(proto)
    del model.graph.input[:]
    model.graph.input.extend(each for each in proto.graph.input if each.name not in arrays)
    for name, array in arrays.items():
        data_type = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
        tensor = model.graph.initializer.add(name=name, data_type=data_type, dims=array.shape)
        tensor.data_location = onnx.TensorProto.EXTERNAL
    return OnnxModel(model, _Arrays(model, arrays))


class _Arrays(Weights):
    """Stands in for the files of external data."""

    def __init__(self, model: onnx.ModelProto, arrays: Mapping[str, np.ndarray]) -> None:
        super().__init__()
        self._arrays = dict(arrays)
        contents = [each.reshape(-1).view(np.uint8) for each in arrays.values()]
        hashes = in_parallel(lambda each: hashlib.sha256(each.data).digest(), contents, len)
        parts = onnx.__version__.encode(), model.SerializeToString(deterministic=True), *hashes
        self._digest = hashlib.sha256(b"".join(parts)).hexdigest()

    def digest(self) -> str:
        return self._digest

    def check(self, tensor: onnx.TensorProto) -> None:
        if not self._holds(tensor):
            super().check(tensor)

    def read(self, tensor: onnx.TensorProto | onnx.SparseTensorProto) -> np.ndarray:
        if isinstance(tensor, onnx.TensorProto) and self._holds(tensor):
            return self._arrays[tensor.name]
        return super().read(tensor)

    def _holds(self, tensor: onnx.TensorProto) -> bool:
        return tensor.data_location == onnx.TensorProto.EXTERNAL and tensor.name in self._arrays
