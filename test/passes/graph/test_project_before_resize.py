import numpy as np
import pytest

from baton.ir.dialect import ops, shape_of
from support.graphs import after, nodes
from support.programs import random

PASS = "relay-project-before-resize"
SMALL, LARGE = random(1, 64, 3, 4), random(1, 5, 6, 8)


def project(x, size=1, **attrs):
    return ops.nn.conv2d(x, ops.constant(random(7, shape_of(x)[1], size, size)), **attrs)


def nearest(x):
    return ops.nn.upsampling(x, scale_h=2, scale_w=2)


def linear(x, channels=1):
    for axis in (3, 2):
        places = np.arange(2 * shape_of(x)[axis]) // 2
        shape = channels, *(len(places) if each == axis else 1 for each in (2, 3))
        taps = (ops.take(x, ops.constant(places + i), axis=axis) for i in (0, 1))
        x = ops.add(
            *(ops.multiply(t, ops.constant(random(*shape, seed=i))) for i, t in enumerate(taps))
        )
    return x


def projected(body):
    module = after(PASS, body, SMALL, LARGE)
    return [shape_of(node.operands[0]) for node in nodes(module, "nn.conv2d")]


@pytest.mark.parametrize("resize", [nearest, linear])
def test_a_projection_goes_first(resize):
    assert projected(lambda x, _: project(resize(x))) == [SMALL.shape]


def test_each_scale_gets_its_slice_of_the_weights():
    def body(x, y):
        parts = y, linear(x), ops.negative(y), nearest(ops.exp(x))
        return project(ops.concatenate(ops.tuple(*parts), axis=1))

    assert projected(body) == [SMALL.shape, SMALL.shape, (1, 10, 6, 8)]


@pytest.mark.parametrize(
    "body",
    [
        lambda x: project(nearest(x), 3),
        lambda x: project(nearest(x), padding=(1, 1, 1, 1)),
        lambda x: project(linear(x, channels=64)),
        lambda x: project(ops.add(nearest(x), ops.constant(1.0, "float32"))),
        lambda x: (project(large := nearest(x)), large),
    ],
    ids=["window", "padding", "by channel", "not linear", "used elsewhere"],
)
def test_these_stay(body):
    assert projected(lambda x, _: body(x)) == [(1, 64, 6, 8)]
