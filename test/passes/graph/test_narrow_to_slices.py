import pytest

from baton.ir.dialect import ops
from support.programs import assert_passes_keep_result, random, trace

PICKS = {
    "first": lambda y: ops.take(y, ops.constant(0), axis=1),
    "last": lambda y: ops.take(y, ops.constant([-1]), axis=1, mode="wrap"),
    "run": lambda y: ops.strided_slice(y, begin=[2], end=[5], axes=[1]),
    "batch": lambda y: ops.strided_slice(y, begin=[1], end=[2]),
}


def layer(x, weight, gamma, position):
    x = ops.add(x, position)
    y = ops.nn.gelu(ops.nn.dense(ops.nn.layer_norm(x, gamma, gamma), weight))
    return ops.nn.softmax(ops.add(ops.multiply(y, gamma), x))


def program(pick):
    arrays = random(2, 9, 6), random(6, 6), random(6), random(9, 1)
    return trace(lambda *values: pick(layer(*values)), *arrays)


@pytest.mark.parametrize("pick", PICKS.values(), ids=PICKS)
def test_only_the_picked_rows_are_computed(pick):
    narrowed = assert_passes_keep_result("relay-narrow-to-slices", *program(pick))
    assert "-> tensor<2x9x6xf32>" not in str(narrowed)


@pytest.mark.parametrize(
    "pick",
    [
        lambda y: ops.take(y, ops.constant(-1), axis=1, mode="clip"),
        lambda y: ops.take(y, ops.constant(3), axis=2),
        lambda y: ops.strided_slice(y, begin=[0], end=[9], strides=[2], axes=[1]),
        lambda y: [PICKS["first"](y), PICKS["run"](y)],
    ],
    ids=["clipped", "reduced axis", "strided", "two slices"],
)
def test_other_slices_stay_last(pick):
    module, inputs = program(pick)
    assert str(assert_passes_keep_result("relay-narrow-to-slices", module, inputs)) == str(module)
