import numpy as np
import pytest

from baton.errors import OptionError
from baton.ir.dialect import build_if, ops
from baton.passes import run_pipeline
from support.graphs import after, counts, formula, groups, nodes
from support.programs import random, trace

IMAGE, KERNEL = random(1, 4, 6, 6), random(4, 4, 1, 1)


def one():
    return ops.constant(1, "float32")


def residual(x, w):
    y = ops.nn.conv2d(ops.exp(x), w)
    return ops.nn.relu(ops.add(y, ops.add(y, one())))


def two_convolutions(x, w):
    second, first = ops.nn.conv2d(ops.exp(x), w), ops.nn.conv2d(x, w)
    return ops.add(first, second)


def escaping(x, w):
    y = ops.nn.relu(ops.nn.conv2d(x, w))
    return y, ops.exp(y)


def growing(x, w):
    return ops.add(ops.nn.global_avg_pool2d(x), x)


def reduction(x, w):
    return ops.exp(ops.sum(ops.exp(x), axis=[1]))


def injective_before_reduction(x, w):
    return ops.sum(ops.transpose(x), axis=[1])


def reshape_after_convolution(x, w):
    return ops.exp(ops.reshape(ops.nn.conv2d(x, w), newshape=[-1]))


def concatenation(x, w):
    pooled = ops.nn.max_pool2d(x)
    return ops.add(
        ops.concatenate(ops.tuple(ops.exp(pooled), ops.reverse(x, axis=1)), axis=1), one()
    )


def bare_tuple(x, w):
    return ops.tuple(ops.exp(x), ops.tanh(x))


def items(x, w):
    parts = ops.split(x, indices_or_sections=2, axis=1)
    return ops.add(ops.tuple_get_item(parts, index=0), ops.tuple_get_item(parts, index=1))


def bare_items(x, w):
    parts = ops.split(x, indices_or_sections=2, axis=1)
    return ops.tuple_get_item(parts, index=0), ops.tuple_get_item(parts, index=1)


def barrier(x, w):
    return ops.tanh(ops.annotation.stop_fusion(ops.exp(x)))


def through_opaque(x, w):
    y = ops.exp(x)
    return ops.add(y, ops.annotation.checkpoint(y))


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (residual, ["exp", "nn.conv2d constant add add nn.relu"]),
        (two_convolutions, ["exp", "nn.conv2d", "nn.conv2d add"]),
        (escaping, ["nn.conv2d nn.relu", "exp"]),
        (growing, ["nn.global_avg_pool2d", "add"]),
        (reduction, ["exp sum", "exp"]),
        (injective_before_reduction, ["transpose", "sum"]),
        (reshape_after_convolution, ["nn.conv2d", "reshape exp"]),
        (concatenation, ["nn.max_pool2d exp", "reverse tuple concatenate constant add"]),
        (bare_tuple, ["exp", "tanh"]),
        (items, ["split tuple_get_item tuple_get_item add"]),
        (bare_items, ["split"]),
        (barrier, ["exp", "tanh"]),
        (through_opaque, ["exp", "annotation.checkpoint", "add"]),
    ],
)
def test_groups(body, expected):
    assert groups(after("relay-fuse", body, IMAGE, KERNEL)) == expected


def test_the_first_convolution_in_post_order_takes_the_sum():
    module = after("relay-fuse", two_convolutions, IMAGE, KERNEL)
    assert formula(module) == "fused(x0, x1, fused(fused(x0), x1))"


def test_parameters_follow_the_calls():
    module = after(
        "relay-fuse", lambda y, x, w: ops.add(y, ops.nn.conv2d(x, w)), IMAGE, IMAGE, KERNEL
    )
    assert formula(module) == "fused(x1, x2, x0)"


@pytest.mark.parametrize(
    ("options", "dtype", "shape", "expected"),
    [
        ("", "float32", (), "fused(x0)"),
        ("", "float16", (), "fused(x0, 1)"),
        ("", "float32", (1,), "fused(x0, const[1])"),
        ("{fuse-opt-level=0}", "float32", (), "fused(fused(x0, 1))"),
        ("{link-params}", "float32", (3,), "fused(x0)"),
    ],
)
def test_which_constants_are_embedded(options, dtype, shape, expected):
    def body(x):
        return ops.exp(ops.add(x, ops.constant(np.ones(shape, dtype))))

    assert formula(after("relay-fuse" + options, body, random(3, dtype=dtype))) == expected


def chain(length):
    def body(x):
        for _ in range(length):
            x = ops.tanh(x)
        return x

    return body


def test_max_depth():
    module = after("relay-fuse{max-depth=4}", chain(10), IMAGE)
    assert [len(group.split()) for group in groups(module)] == [4, 4, 2]
    with pytest.raises(OptionError, match="max-depth"):
        run_pipeline(module, "relay-fuse{max-depth=0}")


def test_a_graph_deeper_than_the_recursion_limit():
    module, _ = trace(chain(1100), IMAGE)
    run_pipeline(module, "relay-fuse")
    assert [len(group.split()) for group in groups(module)] == [256] * 4 + [76]


def test_groups_do_not_span_blocks():
    def body(x, c):
        y = ops.exp(x)
        return ops.tanh(build_if(c, lambda: ops.abs(ops.negative(y)), lambda: y))

    module = after("relay-fuse", body, IMAGE, np.array(True))
    assert groups(module) == ["exp", "negative abs", "tanh"]


def test_fusing_twice_and_defusing():
    original, _ = trace(residual, IMAGE, KERNEL)
    assert counts(after("relay-fuse,relay-fuse", residual, IMAGE, KERNEL)) == {"fused": 2}
    module = after("relay-fuse,relay-defuse-ops", residual, IMAGE, KERNEL)
    assert formula(module) == formula(original)
    assert len(nodes(module)) == len(nodes(original))
