"""relay-simplify-inference and relay-simplify-expr."""

import numpy as np
import pytest

from baton.ir.dialect import build, ops
from support.graphs import after, counts, formula
from support.programs import random

DATA = random(2, 4, 3, 6)
INFERENCE = "relay-simplify-inference"


def test_form_of_a_batch_norm():
    def body(*operands):
        return ops.tuple_get_item(ops.nn.batch_norm(*operands, axis=-1, epsilon=0.5), index=0)

    module = after(INFERENCE, body, DATA, *(abs(random(6, seed=seed)) for seed in range(4)))
    scale = "multiply(divide(1, sqrt(add(x4, 0.5))), x1)"
    assert (
        formula(module) == f"add(multiply(x0, {scale}), add(multiply(negative(x3), {scale}), x2))"
    )


def test_form_of_a_layer_norm():
    def body(x, vector):
        return ops.nn.layer_norm(x, vector, vector, epsilon=0.5, center=False, scale=False)

    mean = "mean(x0, axis=[-1], keepdims=True)"
    assert formula(after(INFERENCE, body, DATA, random(6))) == (
        f"divide(subtract(x0, {mean}), "
        f"sqrt(add(variance(x0, {mean}, axis=[-1], keepdims=True), 0.5)))"
    )


@pytest.mark.sampled(every=5)
@pytest.mark.parametrize("axis", [1, -1])
@pytest.mark.parametrize("flags", [{}, {"center": False}, {"scale": False}])
@pytest.mark.parametrize("name", ["nn.layer_norm", "nn.instance_norm", "nn.group_norm"])
def test_norms(name, flags, axis):
    attrs = flags | ({"num_groups": 2} if name == "nn.group_norm" else {})
    arrays = DATA, random(DATA.shape[axis]), random(DATA.shape[axis], seed=1)

    def body(*operands):
        return build(name, *operands, axis=axis, **attrs)

    assert name not in counts(after(INFERENCE, body, *arrays))
    assert counts(after(INFERENCE + "{keep-norms=true}", body, *arrays)) == {name: 1}


@pytest.mark.parametrize("axis", [None, [1, -1]])
def test_l2_normalize(axis):
    module = after(INFERENCE, lambda x: ops.nn.l2_normalize(x, eps=0.5, axis=axis), DATA)
    assert formula(module).startswith("divide(x0, sqrt(maximum(sum(multiply(x0, x0), ")


def moved(x, *layouts):
    for source, destination in zip(layouts[::2], layouts[1::2], strict=True):
        x = ops.layout_transform(x, src_layout=source, dst_layout=destination)
    return x


def tokens_as_image(x, shape, layout):
    channels_first = ops.transpose(x, axes=[0, 3, 1, 2])
    return moved(ops.reshape(channels_first, newshape=shape), "NCDHW", layout)


def cast(x, *dtypes):
    for dtype in dtypes:
        x = ops.cast(x, dtype=dtype)
    return x


def scalar(number):
    return ops.constant(number, "float32")


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (
            lambda x: ops.reshape(ops.nn.batch_flatten(x), newshape=[0, 3, -1]),
            "reshape(x0, newshape=[2, 3, 24])",
        ),
        (lambda x: ops.reshape_like(ops.reshape(x, newshape=[-1]), x), "x0"),
        (lambda x: ops.transpose(ops.transpose(x)), "x0"),
        (
            lambda x: ops.transpose(moved(x, "NCHW", "NHWC"), axes=[1, 0, -2, -1]),
            "transpose(x0, axes=[2, 0, 3, 1])",
        ),
        (lambda x: moved(x, "NCHW", "NCHW2c", "OIHW2i", "OIHW"), "x0"),
        (
            lambda x: moved(ops.transpose(x, axes=[0, 2, 3, 1]), "NHWC", "NCHW2c"),
            "layout_transform(x0, src_layout=NCHW, dst_layout=NCHW2c)",
        ),
        (
            lambda x: ops.transpose(moved(x, "NCHW", "NCHW2c")),
            "layout_transform(x0, src_layout=NCHW, dst_layout=2cWHCN)",
        ),
        (
            lambda x: tokens_as_image(x, [2, 6, 3, 2, 2], "NDHWC"),
            "reshape(x0, newshape=[2, 3, 2, 2, 6])",
        ),
        (lambda x: cast(x, "float64", "float32"), "x0"),
        (lambda x: ops.cast_like(x, cast(x, "int32")), "cast(x0, dtype=int32)"),
        (lambda x: ops.divide(ops.multiply(ops.ones_like(x), x), scalar(1)), "x0"),
        (lambda x: ops.subtract(ops.add(scalar(-0.0), x), ops.zeros_like(x)), "x0"),
        (
            lambda x: ops.multiply(x, ops.constant(np.ones((2, 1, 1, 1, 1), "float32"))),
            "broadcast_to(x0, shape=[2, 2, 4, 3, 6])",
        ),
        (lambda x: ops.maximum(x, ops.full_like(x, scalar(2))), "maximum(x0, 2)"),
        (lambda x: ops.add(x, ops.zeros_like(x)), "add(x0, 0)"),
        # These are not identities.
        (lambda x: ops.multiply(x, scalar(0)), "multiply(x0, 0)"),
        (lambda x: ops.subtract(scalar(0), x), "subtract(0, x0)"),
        (lambda x: cast(x, "float16", "float32"), "cast(cast(x0, dtype=float16), dtype=float32)"),
        (
            lambda x: cast(x, "int8", "float32", "uint8"),
            "cast(cast(cast(x0, dtype=int8), dtype=float32), dtype=uint8)",
        ),
    ],
)
def test_simplify_expr(body, expected):
    assert formula(after("relay-simplify-expr", body, DATA)) == expected


def test_only_chains_that_keep_the_order_become_reshapes():
    shapes = [
        (2, 6, 3, 2, 2),
        (2, 6, 4, 3, 1),
        (2, 3, 2, 4, 3),
        (4, 3, 12, 1, 1),
        (1, 12, 12, 1, 1),
    ]
    layouts = ["NDHWC", "NDHCW", "CDHWN", "NHWDC"]

    def body(x):
        return [tokens_as_image(x, shape, layout) for shape in shapes for layout in layouts]

    # Three undo the transpose, and one moves only an axis of extent 1.
    assert counts(after("relay-simplify-expr", body, DATA))["layout_transform"] == 20 - 4


def test_adding_zero_goes_on_request():
    pipeline = "relay-simplify-expr{ignore-zero-sign=true}"
    assert formula(after(pipeline, lambda x: ops.add(x, scalar(0)), DATA)) == "x0"
