import numpy as np
import pytest

from baton.ir.dialect import build, ops
from support.graphs import after, counts, formula
from support.programs import random

BACKWARD, FORWARD = "relay-backward-fold-scale-axis", "relay-forward-fold-scale-axis"
IMAGE, KERNEL, BIAS = random(2, 4, 3, 3), random(4, 4, 1, 1), random(4, 1, 1)
SCALES = {
    "positive": [1, 2, 3, 0.5],
    "zero": [1, 0, 3, 0.5],
    "tiny": [1, 1e-42, 3, 0.5],
    "negative": [1, -2, 3, 0.5],
    "infinite": [1, np.inf, 3, 0.5],
    "nan": [1, np.nan, 3, 0.5],
}
FINITE = {"positive", "zero", "negative"}
VECTOR = "squeeze(x2, axis=[1, 2])"


def conv(x, w, **attrs):
    return ops.nn.conv2d(x, w, **attrs)


def relu(x):
    return ops.nn.relu(x)


def scales_that_fold(pipeline, body):
    """`body(x, w, b, s)` has one multiply, which a fold takes off the path of the data."""

    def folds(factors):
        def program(x):
            scale = ops.constant(np.reshape(factors, (4, 1, 1)), "float32")
            return body(x, ops.constant(KERNEL), ops.constant(BIAS), scale)

        return not counts(after(f"{pipeline},relay-fold-constant", program, IMAGE))["multiply"]

    return {name for name, factors in SCALES.items() if folds(factors)}


@pytest.mark.parametrize(
    ("chain", "expected"),
    [
        (lambda x, w, b: ops.subtract(b, conv(x, w)), FINITE),
        (lambda x, w, b: relu(ops.add(conv(x, w), b)), FINITE - {"negative"}),
        (lambda x, w, b: ops.add(conv(x, w), relu(conv(x, w))), FINITE - {"negative"}),
        (lambda x, w, b: ops.add(conv(x, w), x), set()),
        (lambda x, w, b: ops.add(y := conv(x, w), y), set()),
    ],
)
def test_backward_by_scale(chain, expected):
    assert (
        scales_that_fold(BACKWARD, lambda x, w, b, s: ops.multiply(chain(x, w, b), s)) == expected
    )


@pytest.mark.parametrize(
    ("chain", "expected"),
    [
        (lambda y, w, b: ops.add(conv(y, w), conv(y, w)), FINITE),
        (lambda y, w, b: conv(ops.nn.leaky_relu(y), w), FINITE - {"negative"}),
        (lambda y, w, b: conv(ops.subtract(b, y), w, padding=[1] * 4), {"positive", "negative"}),
        (lambda y, w, b: ops.add(conv(y, w), y), set()),
    ],
)
def test_forward_by_scale(chain, expected):
    assert scales_that_fold(FORWARD, lambda x, w, b, s: chain(ops.multiply(s, x), w, b)) == expected


def test_backward_form():
    def body(x, w, s, b):
        return ops.multiply(ops.add(conv(x, w), b), s)

    assert formula(after(BACKWARD, body, IMAGE, KERNEL, BIAS, BIAS)) == (
        f"add(nn.conv2d(x0, multiply(x1, expand_dims({VECTOR}, axis=1, num_newaxis=3))), "
        f"multiply(x3, expand_dims({VECTOR}, axis=1, num_newaxis=2)))"
    )


@pytest.mark.parametrize(("groups", "trailing"), [(1, 2), (4, 3)])
def test_forward_form(groups, trailing):
    def body(x, w, s):
        return conv(ops.multiply(x, s), w, groups=groups)

    module = after(FORWARD, body, IMAGE, random(4, 4 // groups, 2, 2), BIAS)
    weight = f"multiply(x1, expand_dims({VECTOR}, axis=1, num_newaxis={trailing}))"
    assert formula(module).startswith(f"nn.conv2d(x0, {weight}")


def test_an_unknown_scale_crosses_neither_relu_nor_bias():
    def body(x, w, s):
        return conv(relu(ops.multiply(x, s)), w), conv(ops.add(ops.multiply(x, s), s), w)

    assert "squeeze" not in counts(after(FORWARD, body, IMAGE, KERNEL, BIAS))


def test_constants_only():
    def body(x, w, gate):
        scale = ops.exp(ops.constant(BIAS))
        y = ops.multiply(conv(ops.multiply(x, gate), ops.constant(KERNEL)), scale)
        return ops.multiply(y, gate), ops.multiply(conv(x, w), scale)

    module = after("relay-fold-scale-axis{constants-only=true}", body, IMAGE, KERNEL, BIAS)
    assert formula(module) == (
        "multiply(nn.conv2d(multiply(x0, x2), const[4, 4, 1, 1]), x2), "
        "multiply(nn.conv2d(x0, x1), const[4, 1, 1])"
    )


def test_a_tuple_blocks_a_forward_fold_but_its_item_is_resolved():
    def body(x, w, s):
        return conv(ops.tuple_get_item(ops.tuple(ops.multiply(x, s)), index=0), w)

    assert formula(after(FORWARD, body, IMAGE, KERNEL, BIAS)) == "nn.conv2d(multiply(x0, x2), x1)"


@pytest.mark.parametrize("shape", [(3, 4), (2, 4, 4)])
def test_dense_with_a_scalar_and_a_vector(shape):
    def body(x, w, s, t):
        return ops.multiply(ops.nn.dense(ops.multiply(x, s), w), t)

    arrays = random(*shape), random(5, 4), random(4), random()
    assert formula(after(f"{BACKWARD},{FORWARD}", body, *arrays)) == (
        "nn.dense(x0, multiply(multiply(x1, "
        "expand_dims(repeat(expand_dims(x3, axis=0), repeats=5, axis=0), axis=1)), x2))"
    )


@pytest.mark.parametrize(("axis", "folds"), [(1, True), (-1, False)])
def test_bias_add_must_name_the_channel_axis(axis, folds):
    def body(x, w, b):
        return ops.multiply(ops.nn.bias_add(ops.nn.dense(x, w), b, axis=axis), b)

    module = after(BACKWARD, body, random(3, 4), random(5, 4), random(5))
    assert formula(module).startswith("nn.bias_add") == folds


def test_blocked_layouts():
    def body(x, w, s):
        y = conv(ops.multiply(x, s), w, data_layout="NCHW2c", kernel_layout="OIHW2i2o")
        return ops.multiply(y, s)

    arrays = random(1, 3, 4, 4, 2), random(3, 3, 1, 1, 2, 2), random(3, 1, 1, 2)
    text = formula(after(f"{BACKWARD},{FORWARD}", body, *arrays))
    assert text.startswith("nn.conv2d(x0, ")
    assert "newshape=[3, 1, 1, 1, 1, 2]" in text and "newshape=[1, 3, 1, 1, 2, 1]" in text


def test_mixed_dtypes_stay():
    def body(x, w, s):
        return conv(ops.multiply(x, s), w, out_dtype="int32")

    arrays = (random(*x.shape, dtype="int8") * 9 for x in (IMAGE, KERNEL, BIAS))
    assert "squeeze" not in counts(after(FORWARD, body, *arrays))


@pytest.mark.parametrize(
    ("name", "groups", "folds"),
    [("nn.conv2d", 2, True), ("nn.conv2d_transpose", 1, True), ("nn.conv2d_transpose", 2, False)],
)
def test_other_convolutions_fold_on_request(name, groups, folds):
    def body(x, w, s):
        return ops.multiply(build(name, x, w, groups=groups), s)

    arrays = IMAGE, random(4, 4 // groups, 1, 1), BIAS
    assert formula(after("relay-fold-scale-axis", body, *arrays)).startswith("multiply")
    module = after("relay-fold-scale-axis{all-convolutions=true}", body, *arrays)
    assert formula(module).startswith(name) == folds


def test_a_batch_norm_ends_as_a_bias():
    def body(x):
        vectors = [ops.constant(abs(random(4, seed=seed))) for seed in range(4)]
        return ops.tuple_get_item(
            ops.nn.batch_norm(conv(x, ops.constant(KERNEL)), *vectors), index=0
        )

    module = after("relay-simplify-inference,relay-fold-scale-axis", body, IMAGE)
    assert formula(module) == "add(nn.conv2d(x0, const[4, 4, 1, 1]), const[4, 1, 1])"
