"""The NumPy meanings of the ops with many attributes, against ONNX Runtime."""

import numpy as np
import onnxruntime
import pytest
from onnx import helper

from baton.ir.dialect.types import flatten
from support.operators import Case
from support.programs import assert_close, random

SEEDS = range(12)


def run_onnx(op_type, *arrays, **attrs):
    inputs = {f"x{position}": array for position, array in enumerate(arrays)}
    declared = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
        for name, x in inputs.items()
    ]
    node = helper.make_node(op_type, list(inputs), ["y"], **attrs)
    graph = helper.make_graph([node], "test", declared, [helper.make_empty_tensor_value_info("y")])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )
    return session.run(None, inputs)[0]


def draw_window(seed):
    """The extents of some data and of a kernel, and attributes by Relay's and by ONNX's names."""
    generator, rank = np.random.default_rng(seed), seed % 3 + 1

    def draw(low, high, count=rank):
        return generator.integers(low, high + 1, count).tolist()

    strides, dilation, padding = draw(1, 3), draw(1, 2), draw(0, 1, 2 * rank)
    ours = {"strides": strides, "dilation": dilation, "padding": padding}
    return (
        draw(5, 8),
        draw(2, 3),
        ours,
        {"strides": strides, "dilations": dilation, "pads": padding},
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_convolution(seed):
    (extents, sizes, ours, theirs), groups = draw_window(seed), seed % 2 + 1
    x, w = random(2, 3 * groups, *extents), random(4, 3, *sizes)
    found = Case(f"nn.conv{len(sizes)}d", x, w, groups=groups, **ours).evaluate()
    assert_close(found, run_onnx("Conv", x, w, group=groups, **theirs))


@pytest.mark.parametrize("seed", SEEDS)
def test_transposed_convolution(seed):
    (extents, sizes, ours, theirs), groups = draw_window(seed), seed % 2 + 1
    x, w = random(2, 4, *extents), random(4, 3, *sizes)
    extra = {"output_padding": [seed % stride for stride in ours["strides"]]}
    found = Case(f"nn.conv{len(sizes)}d_transpose", x, w, groups=groups, **ours, **extra).evaluate()
    assert_close(found, run_onnx("ConvTranspose", x, w, group=groups, **theirs, **extra))


@pytest.mark.parametrize("seed", SEEDS)
def test_pools(seed):
    extents, sizes, ours, theirs = draw_window(seed)
    x, counting = random(2, 3, *extents), {"count_include_pad": seed % 2}
    found = Case(f"nn.max_pool{len(sizes)}d", x, pool_size=sizes, **ours).evaluate()
    assert_close(found, run_onnx("MaxPool", x, kernel_shape=sizes, **theirs))
    found = Case(f"nn.avg_pool{len(sizes)}d", x, pool_size=sizes, **ours, **counting).evaluate()
    assert_close(found, run_onnx("AveragePool", x, kernel_shape=sizes, **theirs, **counting))


X, GAMMA, BETA = random(2, 6, 5, 6), random(6, seed=1), random(6, seed=2)
CEIL = {"strides": [2, 2], "ceil_mode": 1}


@pytest.mark.parametrize(
    ("case", "op_type", "attrs"),
    [
        (Case("nn.softmax", X, axis=1), "Softmax", {"axis": 1}),
        (Case("nn.log_softmax", X), "LogSoftmax", {}),
        (Case("nn.gelu", X), "Gelu", {}),
        (Case("nn.gelu", X, approximate="tanh"), "Gelu", {"approximate": "tanh"}),
        (Case("nn.batch_norm", X, GAMMA, BETA, -BETA, abs(GAMMA)), "BatchNormalization", {}),
        (Case("nn.layer_norm", X, GAMMA, BETA), "LayerNormalization", {}),
        (Case("nn.instance_norm", X, GAMMA, BETA), "InstanceNormalization", {}),
        (
            Case("nn.group_norm", X, GAMMA, BETA, num_groups=3),
            "GroupNormalization",
            {"num_groups": 3},
        ),
        (
            Case("nn.max_pool2d", X, pool_size=[3, 3], **CEIL),
            "MaxPool",
            {"kernel_shape": [3, 3], **CEIL},
        ),
        (
            Case("nn.avg_pool2d", X, pool_size=[2, 3], **CEIL),
            "AveragePool",
            {"kernel_shape": [2, 3], **CEIL},
        ),
    ],
    ids=lambda part: part if isinstance(part, str) else "",
)
def test_op_with_the_same_operands(case, op_type, attrs):
    assert_close(flatten(case.evaluate())[0], run_onnx(op_type, *case.operands, **attrs))


@pytest.mark.parametrize("align_corners", [False, True])
@pytest.mark.parametrize(("method", "mode"), [("bilinear", "linear"), ("bicubic", "cubic")])
def test_upsampling(method, mode, align_corners):
    case = Case(
        "nn.upsampling", X, scale_h=3, scale_w=1.5, method=method, align_corners=align_corners
    )
    transform = "align_corners" if align_corners else "asymmetric"
    attrs = {"mode": mode, "coordinate_transformation_mode": transform, "cubic_coeff_a": -0.5}
    expected = run_onnx("Resize", X, np.float32([]), np.float32([1, 1, 3, 1.5]), **attrs)
    assert_close(case.evaluate(), expected)
