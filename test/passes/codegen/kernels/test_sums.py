"""A long sum stays accurate in every template. Equal terms are the hardest, as they round alike."""

import numpy as np
import pytest

import baton
from baton.ir.dialect import ops
from baton.ir.interpreter import interpret
from support.kernels import schedules
from support.programs import random, trace
from support.templates import NHWC

nn, TERM = ops.nn, np.float32(0.1)


def terms(*shape, dtype="float32"):
    return np.full(shape, TERM, dtype)


def ones(*shape, dtype="float32"):
    return np.ones(shape, dtype)


def kept(x):
    """All of `x`, in a tensor whose length is known only at run time."""
    return ops.take(x, ops.reshape(ops.argwhere(x), newshape=(-1,)), axis=0)


def sums(n):
    """By name: a program, its inputs, and how many terms its last element adds up."""
    side = int(n**0.5)
    return {
        "open length": (lambda x: ops.sum(kept(x)), [terms(n)], n),
        "deep product": (nn.matmul, [terms(9, n), ones(n, 11)], n),
        "deep rows": (nn.dense, [terms(1, n), ones(2, n)], n),
        "many taps": (
            lambda x, w: nn.conv2d(x, w, dilation=(1, 2), **NHWC),
            [terms(1, side, 2 * side + 3, 1), ones(side, side, 1, 8)],
            side**2,
        ),
        "depthwise": (
            lambda x, w: nn.conv2d(x, w, groups=8, **NHWC),
            [terms(1, side, side, 8), ones(side, side, 1, 8)],
            side**2,
        ),
        "running sum": (ops.cumsum, [terms(n)], n),
        "scattered": (
            lambda x, i, y: ops.scatter_elements(x, i, y, reduction="add"),
            [np.zeros(1, "float32"), np.zeros(n, "int64"), terms(n)],
            n,
        ),
    }


@pytest.mark.sampled(every=3)
@pytest.mark.parametrize("name", sums(1))
@pytest.mark.parametrize(("target", "length"), [("llvm", 300_007), ("cuda", 20_011)])
def test_equal_terms(name, target, length):
    body, arrays, count = sums(length)[name]
    module, inputs = trace(body, *arrays)
    model = baton.compile(module, target=target, emulate=target == "cuda")
    assert model.run(inputs)["y0"].flat[-1] == pytest.approx(count * float(TERM), rel=2e-5)


@pytest.mark.parametrize("depth", [4097, 5120, 9001])
def test_a_blocked_product_has_every_term_and_its_bias(depth):
    weight, bias = ops.constant, random(19)
    module, inputs = trace(
        lambda x: ops.add(nn.dense(x, weight(random(19, depth))), weight(bias)), random(7, depth)
    )
    wanted = inputs["x0"].astype(float) @ random(19, depth).T + bias
    np.testing.assert_allclose(baton.compile(module).run(inputs)["y0"], wanted, atol=1e-3)


def test_halves_are_scattered_in_float32():
    module, inputs = trace(
        lambda x, i, y: ops.scatter_elements(x, i, y, reduction="add"),
        np.zeros(1, "float16"),
        np.zeros(3000, "int64"),
        ones(3000, dtype="float16"),
    )
    assert baton.compile(module).run(inputs)["y0"] == interpret(module, inputs)["y0"] == 3000


@pytest.mark.parametrize("channels", [1, 3, 16])
def test_a_convolution_to_one_channel_stores_no_products(channels):
    filters = random(9, 9, channels, 1)
    module, inputs = trace(
        lambda x: nn.conv2d(x, ops.constant(filters), padding=(4,) * 4, **NHWC),
        random(1, 60, 70, channels),
    )
    model = baton.compile(module)
    assert model._plans[0].manifest.arena_bytes < 2 * inputs["x0"].nbytes
    np.testing.assert_allclose(model.run(inputs)["y0"], interpret(module, inputs)["y0"], atol=1e-3)


def test_a_broadcast_operand_is_packed_once():
    def product(x, w):
        return nn.batch_matmul(x, ops.broadcast_to(w, shape=(50, 64, 64)))

    module, inputs = trace(product, random(50, 4, 64), random(1, 64, 64))
    model = baton.compile(module)
    assert "matmul" in schedules(model)
    assert model._plans[0].manifest.arena_bytes <= 2 * inputs["x1"].nbytes
    np.testing.assert_allclose(model.run(inputs)["y0"], interpret(module, inputs)["y0"], atol=1e-4)


def test_a_repeated_operand_keeps_the_product_template():
    def product(x, w):
        return nn.batch_matmul(x, ops.repeat(w, repeats=4, axis=0))

    module, _ = trace(product, random(8, 24, 32), random(2, 24, 32))
    assert "matmul" in schedules(baton.compile(module))


def test_a_deep_product_of_constants_folds_accurately():
    module, inputs = trace(nn.matmul, terms(2, 1 << 20), ones(1 << 20, 2))
    assert interpret(module, inputs)["y0"] == pytest.approx(2**20 * float(TERM), rel=1e-6)
