"""Writes the layers of `networks.py` as ONNX, with one node for each where ONNX has it."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper


class OnnxWriter:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[onnx.TensorProto] = []

    def _node(self, kind: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._weight(each) for each in inputs]
        self.nodes.append(helper.make_node(kind, names, [f"t{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def _weight(self, array: np.ndarray) -> str:
        self.weights.append(numpy_helper.from_array(array, f"w{len(self.weights)}"))
        return self.weights[-1].name

    def image(self, x: str) -> str:
        return x

    def conv(self, x: str, weight: np.ndarray, bias: np.ndarray, stride: int) -> str:
        pads = [weight.shape[-1] // 2] * 4
        return self._node("Conv", x, weight, bias, pads=pads, strides=[stride] * 2)

    def max_pool(self, x: str) -> str:
        return self._node("MaxPool", x, kernel_shape=[3, 3], pads=[1] * 4, strides=[2, 2])

    def mean_pool(self, x: str) -> str:
        return self._node("Flatten", self._node("GlobalAveragePool", x))

    def linear(self, x: str, weight: np.ndarray, bias: np.ndarray) -> str:
        return self._node("Add", self._node("MatMul", x, weight.T), bias)

    def layer_norm(self, x: str, scale: np.ndarray, bias: np.ndarray) -> str:
        return self._node("LayerNormalization", x, scale, bias, epsilon=1e-5)

    def matmul(self, a: str, b: str) -> str:
        return self._node("MatMul", a, b)

    def add(self, a: str, b: str) -> str:
        return self._node("Add", a, b)

    def scale(self, x: str, factor: float) -> str:
        return self._node("Mul", x, np.array(factor, np.float32))

    def relu(self, x: str) -> str:
        return self._node("Relu", x)

    def gelu(self, x: str) -> str:
        return self._node("Gelu", x)

    def softmax(self, x: str) -> str:
        return self._node("Softmax", x)

    def reshape(self, x: str, shape: Sequence[int]) -> str:
        return self._node("Reshape", x, np.array(shape))

    def transpose(self, x: str, axes: Sequence[int]) -> str:
        return self._node("Transpose", x, perm=axes)


def write_onnx(network: Callable[..., Any], shape: Sequence[int | str]) -> onnx.ModelProto:
    """The network as a model whose input is called `input0`."""
    result = network(writer := OnnxWriter(), "input0")
    inputs = [helper.make_tensor_value_info("input0", onnx.TensorProto.FLOAT, shape)]
    outputs = [helper.make_tensor_value_info(result, onnx.TensorProto.FLOAT, None)]
    graph = helper.make_graph(writer.nodes, "network", inputs, outputs, writer.weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9)
