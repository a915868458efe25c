"""No rewrite makes a result less exact than its type."""

import math

import numpy as np
import pytest

from baton.ir.dialect import build, ops
from baton.ir.interpreter import interpret
from baton.ir.module import clone_module
from baton.passes import run_pipeline
from support.graphs import after, counts
from support.programs import assert_close, assert_compiles_right, random, trace

OPTIMIZE = "relay-optimize,relay-defuse-ops"
FOLDS = [OPTIMIZE, "relay-fold-scale-axis"]
HALVES = ["float16", "bfloat16"]


def dense(x, weight, dtype="float32"):
    return ops.nn.dense(x, ops.constant(weight, dtype))


def times(x, factor, dtype="float32"):
    return ops.multiply(x, ops.constant(factor, dtype))


@pytest.mark.parametrize("pipeline", FOLDS)
@pytest.mark.parametrize("is_forward", [False, True])
@pytest.mark.parametrize(
    ("dtype", "data", "weight", "scale"),
    [
        ("float16", 1e4, 0.02, 2e-5),
        ("float16", 1e-3, 100, 1e3),
        ("bfloat16", 1e30, 1e-20, 1e-25),
        ("float32", 1e30, 1e-20, 1e-25),
        ("float32", 1e-30, 1e20, 1e25),
        ("float64", 1e250, 1e-200, 1e-200),
    ],
)
def test_a_scale_leaves_weights_in_range(pipeline, is_forward, dtype, data, weight, scale):
    def body(x):
        w = random(5, 8, dtype="float64") * weight
        if is_forward:
            return dense(times(x, scale, dtype), w, dtype)
        return times(dense(x, w, dtype), scale, dtype)

    x = (random(3, 8, dtype="float64") * data).astype(dtype)
    assert counts(after(pipeline, body, x))["multiply"] == 1


@pytest.mark.parametrize("pipeline", FOLDS)
def test_two_scales_that_only_overflow_together(pipeline):
    def body(x):
        return times(dense(times(x, 1e7), random(5, 8) * np.float32(1e27)), 1e7)

    assert counts(after(pipeline, body, random(3, 8) * np.float32(1e-30)))["multiply"] == 1


def test_a_bias_is_not_divided_out_of_range():
    def body(x):
        return dense(ops.add(times(x, 1e-15), ops.constant(np.full(8, 1e30, "f"))), random(5, 8))

    after(OPTIMIZE, body, random(3, 8))


@pytest.mark.parametrize("dtype", HALVES)
def test_half_weights_are_not_rounded_again(dtype):
    module, inputs = trace(
        lambda x: times(dense(x, [[1, 2, 4, -7]], dtype), 0.3, dtype), np.full((1, 4), 512, dtype)
    )
    run_pipeline(module, OPTIMIZE)
    assert interpret(module, inputs)["y0"] == 0


def batch_norm(*operands):
    return ops.tuple_get_item(ops.nn.batch_norm(*operands), index=0)


@pytest.mark.parametrize("is_known", [False, True])
@pytest.mark.parametrize(
    ("dtype", "gamma", "mean", "deviation"),
    [
        ("float16", 1000, 0, 1e-3),
        ("float16", 1, 200, 1),
        ("bfloat16", 1, 50, 1),
        ("float32", 1, 1e4, 0.05),
        ("float32", 1e-28, 0, 1e15),
    ],
)
def test_batch_norm(is_known, dtype, gamma, mean, deviation):
    x = (mean + deviation * random(9, 4)).astype(dtype)
    vectors = [np.full(4, each).astype(dtype) for each in (gamma, 0, mean, deviation**2)]
    if is_known:
        after(OPTIMIZE, lambda x: batch_norm(x, *map(ops.constant, vectors)), x)
    else:
        after(OPTIMIZE, batch_norm, x, *vectors)


@pytest.mark.parametrize("size", [1e-4, 300])
@pytest.mark.parametrize("name", ["layer_norm", "instance_norm", "group_norm", "l2_normalize"])
def test_a_norm_of_halves_squares_in_float32(name, size):
    attrs = {"group_norm": {"num_groups": 2}, "l2_normalize": {"eps": 1e-12}}.get(name, {})
    vectors = [] if name == "l2_normalize" else [np.ones(4, "float16"), np.zeros(4, "float16")]
    x = (random(2, 4, 4) * size).astype("float16")
    after("relay-simplify-inference", lambda *x: build(f"nn.{name}", *x, **attrs), x, *vectors)


@pytest.mark.parametrize(("factor", "is_found"), [(1, True), (1.02, False)])
def test_a_near_miss_in_bfloat16_is_no_gelu(factor, is_found):
    def body(x):
        odd = ops.erf(times(x, factor * math.sqrt(0.5), "bfloat16"))
        return times(ops.multiply(x, ops.add(odd, ops.constant(1, "bfloat16"))), 0.5, "bfloat16")

    module = after("relay-recognize-functions", body, random(9, dtype="bfloat16"))
    assert ("nn.gelu" in counts(module)) == is_found


@pytest.mark.parametrize("size", [1e25, 1e-25])
def test_attention_leaves_extreme_scales_outside(size):
    def body(q, k, v):
        scores = ops.nn.batch_matmul(times(q, 1 / size), times(k, 1 / size))
        return ops.nn.batch_matmul(ops.nn.softmax(scores), v, transpose_b=False)

    q, k, v = (random(2, 5, 8, seed=seed) for seed in range(3))
    assert_compiles_right(*trace(body, q * np.float32(size), k * np.float32(size), v))


def mixed(body, x):
    module, inputs = trace(body, x)
    narrowed = clone_module(module)
    run_pipeline(narrowed, "relay-optimize{mixed-precision=true}")
    return (interpret(each, inputs)["y0"] for each in (narrowed, module))


def test_mixed_precision_scales_data_before_it_narrows():
    assert_close(*mixed(lambda x: dense(times(x, 1e-3), random(5, 8)), random(3, 8) * 1e5), 5e-3)


def test_mixed_precision_keeps_a_small_factor_beside_a_large_one():
    def body(x):
        return times(ops.tanh(dense(x, np.eye(2))), [1, 1e-9])

    np.testing.assert_allclose(*mixed(body, random(3, 2)), rtol=5e-3)
