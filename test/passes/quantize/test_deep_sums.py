"""A product of quantized tensors means one of floats, so it does not wrap at any depth."""

import numpy as np
import pytest
from mlir import ir

import baton
from baton.ir.dialect import ops
from baton.passes import Rewriter, run_pipeline
from baton.passes.quantize.affine.layers import Range, find_layers, quantize_layers
from baton.passes.quantize.affine.products import PRODUCTS
from support.gpu import EMULATED
from support.graphs import after, nodes
from support.onnx_models import one_node, run_compiled
from support.programs import trace

DEPTH = 40_000
u8, f32 = np.uint8, np.float32


def real(integers, scale=0.5, zero=0):
    return ops.dequantize_linear(integers, ops.constant(f32(scale)), ops.constant(u8(zero)))


@pytest.mark.sampled(every=5)
@pytest.mark.parametrize("options", [{}, EMULATED], ids=["cpu", "emulator"])
@pytest.mark.parametrize(
    ("name", "left", "right"),
    [
        ("dense", (3, DEPTH), (9, DEPTH)),
        ("batch_matmul", (2, 1, DEPTH), (2, 2, DEPTH)),
        ("conv2d", (1, 100, 20, 21), (2, 100, 20, 20)),
    ],
)
def test_the_largest_sums(name, left, right, options):
    def body(x, w):
        product, data = getattr(ops.nn, name), real(x, zero=255)
        return product(data, real(w)), product(data, real(ops.constant(np.full(right, 255, u8))))

    module, inputs = trace(body, np.zeros(left, u8), np.full(right, 255, u8))
    for found in baton.compile(module, **options).run(inputs).values():
        np.testing.assert_allclose(found, -(127.5**2) * DEPTH, rtol=1e-6)


@pytest.mark.parametrize(
    ("depth", "weight", "dtype"),
    [(33_025, 255, "int32"), (33_026, 255, "int64"), (DEPTH, 200, "int32")],
)
def test_sums_are_wide_only_if_they_could_overflow(depth, weight, dtype):
    def body(x):
        return ops.nn.dense(real(x), real(ops.constant(np.full((1, depth), weight, u8))))

    module, _ = trace(body, np.zeros((1, depth), u8))
    run_pipeline(module, "relay-fold-dequantize")
    assert nodes(module, *PRODUCTS)[0].spec.dtype == dtype


def test_the_product_of_two_scales_does_not_underflow():
    x = np.full((1, 64), 255, u8)
    after("relay-fold-dequantize", lambda x: ops.nn.dense(real(x, 1e-21), real(x, 1e-21)), x)


def test_qlinear_matmul():
    a, b, side = np.full((1, DEPTH), 255, u8), np.full((DEPTH, 2), 255, u8), (f32(1 / 255), u8(0))
    (found,) = run_compiled(*one_node("QLinearMatMul", [a], [*side, b, *side, f32(400), u8(0)]))
    assert found.tolist() == [[100, 100]]


@pytest.mark.parametrize(("depth", "bias"), [(DEPTH, 0), (16, 2**31 - 1)])
def test_qlinear_conv(depth, bias):
    x, side = np.full((1, depth, 1, 1), 255, u8), (f32(1), u8(0))
    scale = f32((depth * 255**2 + bias) / 100)
    constants = [*side, x, *side, scale, u8(0), np.int32([bias])]
    assert run_compiled(*one_node("QLinearConv", [x], constants))[0].item() == 100


@pytest.mark.parametrize(("name", "space"), [("dense", ()), ("conv2d", (1, 1))])
def test_layers_that_baton_quantizes(name, space):
    ones = np.ones((2, 140_000, *space), f32)
    module, inputs = trace(lambda x: getattr(ops.nn, name)(x, ops.constant(ones)), ones)
    with module.context, ir.Location.unknown(), Rewriter(module.operation) as rewriter:
        layers = find_layers(rewriter)
        quantize_layers(rewriter, layers, {layers[0]: Range(0, 1)})
    np.testing.assert_allclose(baton.compile(module).run(inputs)["y0"], 140_000, rtol=1e-6)
