"""Subnormal floats count as zero inside products and convolutions, and nowhere else."""

import numpy as np

import baton
from baton.ir.dialect import ops
from baton.ir.interpreter import interpret
from support.kernels import HASWELL, Program, combine, require_machine_for, weight
from support.programs import random
from support.templates import NHWC, SAME, dense

nn = ops.nn
TINY = np.float32(2.0**-130)


def tiny(*shape):
    return np.full(shape, TINY)


def convolving(shape, filters, **attrs):
    def body(x):
        return nn.conv2d(x, ops.constant(abs(random(*filters))), padding=SAME, **NHWC, **attrs)

    return Program("", body, tiny(*shape))


def plus_zeros(then):
    """`then` gets a product that is 0, and subnormal numbers."""
    return Program("", lambda x, y: then(dense(x, 19), y), np.zeros((9, 7), "f"), tiny(9, 19))


PRODUCTS = {
    "data": Program("", nn.dense, tiny(9, 7), abs(random(19, 7))),
    "weights": Program("", lambda x: nn.dense(x, ops.constant(tiny(19, 7))), abs(random(9, 7))),
    "one row": Program("", nn.dense, tiny(1, 77), abs(random(3, 77))),
    "deep": Program("", nn.dense, tiny(13, 2300), abs(random(19, 2300))),
    "strided": convolving((1, 7, 7, 16), (3, 3, 16, 9), strides=(2, 2)),
    "winograd": convolving((1, 12, 12, 32), (3, 3, 32, 32)),
    "depthwise": convolving((1, 5, 9, 8), (3, 3, 1, 8), groups=8),
}
NEIGHBOURS = {
    "residual": plus_zeros(ops.add),
    "maximum": plus_zeros(ops.maximum),
    "bias": plus_zeros(lambda product, _: nn.relu(ops.add(product, ops.constant(tiny(19))))),
    "before": Program(
        "",
        lambda x, w: nn.dense(ops.multiply(x, w), weight(1, 64)),
        tiny(1, 64),
        2**-20 / tiny(1, 64),
    ),
    "after": Program("", lambda x: ops.add(x, x), tiny(40)),
}


def results(programs, **options):
    require_machine_for(HASWELL)
    module, inputs = combine(programs)
    found = baton.compile(module, target=HASWELL, **options).run(inputs)
    return zip(programs, found.values(), interpret(module, inputs).values(), strict=True)


def test_only_products_take_them_for_zero():
    for name, found, wanted in results(PRODUCTS | NEIGHBOURS):
        assert wanted.all(), name
        np.testing.assert_allclose(found, wanted * (name in NEIGHBOURS), rtol=1e-5, err_msg=name)
    assert TINY + TINY != 0


def test_strict_math_keeps_them():
    for name, found, wanted in results(PRODUCTS, strict_math=True):
        np.testing.assert_allclose(found, wanted, rtol=1e-3, err_msg=name)
