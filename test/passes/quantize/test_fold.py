"""Products of dequantized bytes become integer products, where their scales allow it."""

import numpy as np
import pytest

from baton.ir.dialect import constant_value, dtype_of, ops
from baton.ir.interpreter import interpret
from baton.passes.quantize.affine.products import PRODUCTS
from support.graphs import after, counts, nodes
from support.programs import assert_compiles_right, random, trace

FOLD = "relay-fold-dequantize"


def real(integers, scale=(), zero=3):
    scales = np.abs(random(*scale)) + 0.1
    zero_point = ops.constant(np.full(scale, zero), dtype_of(integers))
    return ops.dequantize_linear(integers, ops.constant(scales, "float32"), zero_point)


@pytest.mark.parametrize(
    ("name", "attrs", "left", "right", "is_folded"),
    [
        ("conv2d", {"padding": [1] * 4}, [(2, 3, 4, 4), ()], [(5, 3, 3, 3), (5, 1, 1, 1)], True),
        ("conv2d", {}, [(2, 3, 4, 4), (2, 1, 1, 1)], [(5, 3, 3, 3), ()], True),
        ("conv2d", {}, [(2, 3, 4, 4), (3, 1, 1)], [(5, 3, 3, 3), ()], False),
        ("conv2d", {}, [(2, 3, 4, 4), ()], [(5, 3, 3, 3), (3, 1, 1)], False),
        ("conv1d", {"data_layout": "NWC"}, [(1, 6, 3), ()], [(5, 3, 2), (5, 1, 1)], True),
        ("dense", {}, [(2, 4, 4), (2, 4, 1)], [(4, 4), (4, 1)], True),
        ("dense", {}, [(4,), ()], [(4, 4), (4,)], False),
        ("matmul", {}, [(4, 4), (4,)], [(4, 4), (4,)], False),
        ("matmul", {"transpose_a": True}, [(4, 4), (4,)], [(4, 4), (4,)], True),
        ("batch_matmul", {}, [(2, 4, 4), (2, 1, 1)], [(2, 4, 4), (2, 4, 1)], True),
    ],
)
def test_scales_must_not_vary_along_the_sum(name, attrs, left, right, is_folded):
    def body(a, b):
        return getattr(ops.nn, name)(real(a, left[1]), real(b, right[1], -2), **attrs)

    module = after(FOLD, body, random(*left[0], dtype="uint8"), random(*right[0], dtype="int8"))
    (product,) = nodes(module, *PRODUCTS)
    assert product.spec.dtype == ("int32" if is_folded else "float32")


def test_a_dequantize_sinks_through_moves():
    def body(a, b):
        rows = ops.nn.batch_flatten(ops.nn.max_pool2d(real(a), pool_size=(2, 2)))
        return ops.nn.dense(rows, ops.transpose(real(b, (5,))))

    module = after(FOLD, body, random(2, 2, 3, 3, dtype="uint8"), random(8, 5, dtype="int8"))
    assert "dequantize_linear" not in counts(module)


def test_a_negative_scale_stays_before_a_maximum():
    def body(a):
        x = ops.dequantize_linear(a, ops.constant(-1, "float32"), ops.constant(0, "int8"))
        return ops.nn.max_pool2d(x, pool_size=(2, 2))

    module = after(FOLD, body, random(1, 2, 3, 3, dtype="int8"))
    assert nodes(module, "nn.max_pool2d")[0].spec.dtype == "float32"


@pytest.mark.parametrize(("scale", "zero", "left"), [(0.5, 3, 0), (0.25, 3, 2), (0.5, 4, 2)])
def test_only_a_quantize_that_undoes_a_dequantize_goes(scale, zero, left):
    def body(a):
        x = ops.dequantize_linear(a, ops.constant(0.5, "float32"), ops.constant(3, "int8"))
        return ops.quantize_linear(x, ops.constant(scale, "float32"), ops.constant(zero, "int8"))

    found = counts(after(FOLD, body, random(9, dtype="int8")))
    assert found["quantize_linear"] + found["dequantize_linear"] == left


def test_quantize_rounds_ties_to_even_and_saturates():
    x = np.array([0.5, 1.5, -0.5, -2.5, 126.4, 1e30, -np.inf, np.nan, 300], np.float32)
    module, inputs = trace(
        lambda x: ops.quantize_linear(x, ops.constant(1, "float32"), ops.constant(1, "int8")), x
    )
    assert_compiles_right(module, inputs)
    assert interpret(module, inputs)["y0"].tolist() == [1, 3, 1, -1, 127, 127, -128, -128, 127]


@pytest.mark.parametrize(("high", "zero", "clips"), [(6, 0, 0), (5, 0, 1), (6, 1, 1)])
def test_a_needless_clip_and_the_division_go(high, zero, clips):
    def body(a, b):
        x = ops.add(ops.nn.dense(real(a), real(b, (5, 1), 0)), ops.constant(random(5)))
        scale, zero_point = ops.constant(6 / 255, "float32"), ops.constant(zero, "uint8")
        return ops.quantize_linear(ops.clip(x, a_min=0, a_max=high), scale, zero_point)

    arrays = random(9, 2, dtype="uint8"), random(5, 2, dtype="int8")
    module = after(f"{FOLD},relay-fold-constant,relay-fold-requantize", body, *arrays)
    assert counts(module)["clip"] == clips
    assert (constant_value(nodes(module, "quantize_linear")[0].operands[1]) == 1) == (not clips)
