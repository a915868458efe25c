"""Builds a ResNet-18 with seeded weights as ONNX, compiles it, and checks the result."""

import statistics
import sys
import time
from collections import Counter
from typing import Any

import numpy as np
import onnx
from mlir import ir
from onnx import TensorProto, helper, numpy_helper

import baton
from baton.frontend.onnx import OnnxModel
from baton.ir.interpreter import interpret
from baton.passes import run_pipeline
from baton.tools.timing import time_runs

IMAGE = (1, 3, 224, 224)
TOLERANCE = 1e-4


class Network:
    """Collects ONNX nodes. Each method takes and gives the names of tensors."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[onnx.TensorProto] = []
        self.random = np.random.default_rng(0)

    def add(self, op: str, *inputs: str, **attributes: Any) -> str:
        name = f"{op}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [name], name, **attributes))
        return name

    def weight(self, values: np.ndarray) -> str:
        name = f"weight_{len(self.weights)}"
        self.weights.append(numpy_helper.from_array(values.astype(np.float32), name))
        return name

    def convolution(self, x: str, inputs: int, outputs: int, size: int, stride: int) -> str:
        """A convolution and its batch norm."""
        kernel = self.random.normal(0, (inputs * size**2) ** -0.5, (outputs, inputs, size, size))
        x = self.add("Conv", x, self.weight(kernel), strides=[stride] * 2, pads=[size // 2] * 4)
        scale, variance = self.random.uniform(0.5, 1.5, (2, outputs))
        bias, mean = self.random.normal(0, 0.1, (2, outputs))
        return self.add("BatchNormalization", x, *map(self.weight, (scale, bias, mean, variance)))

    def block(self, x: str, inputs: int, outputs: int) -> str:
        stride = outputs // inputs
        y = self.add("Relu", self.convolution(x, inputs, outputs, 3, stride))
        y = self.convolution(y, outputs, outputs, 3, 1)
        shortcut = x if stride == 1 else self.convolution(x, inputs, outputs, 1, stride)
        return self.add("Relu", self.add("Add", y, shortcut))


def resnet18() -> onnx.ModelProto:
    net, channels = Network(), 64
    x = net.add("Relu", net.convolution("image", 3, channels, 7, 2))
    x = net.add("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for outputs in (64, 64, 128, 128, 256, 256, 512, 512):
        x, channels = net.block(x, channels, outputs), outputs
    x = net.add("Flatten", net.add("GlobalAveragePool", x))
    x = net.add("Gemm", x, net.weight(net.random.normal(0, 0.05, (1000, channels))), transB=1)
    image = helper.make_tensor_value_info("image", TensorProto.FLOAT, IMAGE)
    logits = helper.make_tensor_value_info(x, TensorProto.FLOAT, (1, 1000))
    graph = helper.make_graph(net.nodes, "resnet18", [image], [logits], net.weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])


def count_ops(module: ir.Module) -> Counter[str]:
    counts: Counter[str] = Counter()

    def visit(op: ir.Operation) -> ir.WalkResult:
        counts[op.name] += op.name.startswith("relay.") and op.name != "relay.yield"
        return ir.WalkResult.ADVANCE

    module.operation.walk(visit)
    return +counts


def main() -> int:
    model = resnet18()
    inputs = {"image": np.random.default_rng(1).standard_normal(IMAGE, np.float32)}

    module = OnnxModel.load(model).to_module()
    (expected,) = interpret(module, inputs).values()
    before = count_ops(module)
    run_pipeline(module, "relay-optimize")
    after = count_ops(module)
    print(f"{'op':28}{'before':>7}{'after':>7}")
    for name in sorted(before | after):
        print(f"{name:28}{before[name]:7}{after[name]:7}")

    start = time.perf_counter()
    compiled = baton.compile(model)
    print(f"\ncompile time: {time.perf_counter() - start:.1f} s")
    (found,) = compiled.run(inputs).values()
    error = np.abs(found - expected).max() / np.abs(expected).max()
    print(f"error against the NumPy meaning: {error:.1e} of the largest output")
    seconds = statistics.median(time_runs(lambda: compiled.run(inputs), 20))
    print(f"run time: {1000 * seconds:.1f} ms on {compiled.threads} thread(s)")
    return 0 if error <= TOLERANCE else 1


if __name__ == "__main__":
    sys.exit(main())
