"""Quantized ONNX: the forms that the node cases leave out, and QDQ patterns."""

import numpy as np
import pytest
from onnx import numpy_helper

import baton
from baton.errors import ModelError
from baton.passes import run_pipeline
from support.graphs import nodes
from support.onnx_models import (
    assert_all_close,
    import_for,
    one_node,
    parse,
    run_interpreted,
    run_onnxruntime,
)
from support.programs import random

BYTES = random(2, 4, 5, 5, dtype="uint8") * 25
WEIGHT = random(6, 2, 3, 3, dtype="uint8") * 25
SCALES = np.abs(random(6)) / 50  # Round numbers would make ties, which rounding errors decide.
F, U = np.float32, np.uint8


@pytest.mark.parametrize(
    ("op", "inputs", "constants", "attrs"),
    [
        ("ConvInteger", [BYTES], [WEIGHT, U(9), U(130)], {"group": 2, "auto_pad": "SAME_UPPER"}),
        ("MatMulInteger", [BYTES, BYTES[0], U(200)], [U(3)], {}),
        ("MatMulInteger", [BYTES], [BYTES[0, 0], None, np.arange(5, dtype=U)], {}),
        (
            "QLinearConv",
            [BYTES],
            [F(0.1), U(99), WEIGHT, SCALES, np.full(6, 120, U), F(0.7), U(128), np.int32(range(6))],
            {"group": 2, "pads": [1, 0, 1, 2]},
        ),
        ("QuantizeLinear", [random(3, 6)], [SCALES, np.arange(6, dtype="int8")], {"axis": -1}),
        ("DequantizeLinear", [BYTES[0, 0]], [random(5, 3)], {"block_size": 2}),
        ("DequantizeLinear", [np.int32([-(2**20), 7])], [F([0.5])], {}),
    ],
)
def test_like_onnxruntime(op, inputs, constants, attrs):
    model, feeds = one_node(op, inputs, constants, **attrs)
    assert_all_close(run_interpreted(model, feeds), run_onnxruntime(model, feeds))


def test_a_scale_that_does_not_fit_its_axis():
    with pytest.raises(ModelError, match="does not fit the axis 1"):
        import_for(*one_node("QuantizeLinear", [random(6, 1)], [SCALES]))


def test_qdq_runs_in_integers():
    model = parse("""
        g (float[1, 2, 5, 5] x) => (float[1, 4] y) <float s = {0.05}, uint8 z = {120}> {
            xq = QuantizeLinear(x, s, z)
            xd = DequantizeLinear(xq, s, z)
            wd = DequantizeLinear<axis = 0>(w, scales)
            c = Conv<pads = [1, 1, 1, 1]>(xd, wd)
            cq = QuantizeLinear(c, s, z)
            cd = DequantizeLinear(cq, s, z)
            flat = Flatten(cd)
            vq = QuantizeLinear(v, s, z)
            vd = DequantizeLinear(vq, s, z)
            y = Gemm<transB = 1>(flat, vd)
        }""")
    weights = {"w": random(6, 2, 3, 3, dtype="int8"), "scales": SCALES, "v": random(4, 150)}
    model.graph.initializer.extend(numpy_helper.from_array(x, name) for name, x in weights.items())
    inputs = {"x": random(1, 2, 5, 5)}
    run_pipeline(module := import_for(model, inputs), "relay-fold-dequantize")
    assert [node.spec.dtype for node in nodes(module, "nn.conv2d", "nn.dense")] == ["int32"] * 2
    found = baton.compile(model).run(inputs).values()
    assert_all_close(found, run_onnxruntime(model, inputs))
