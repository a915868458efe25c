"""The graph passes where extents are formulas."""

import numpy as np
import pytest

from baton.ir.dialect import TensorSpec, ops, producer
from baton.ir.extents import broadcast_to, extents_of, reshape
from baton.ir.fixing import fix_sizes
from baton.ir.module import entry_function
from baton.passes import run_pipeline
from support.graphs import counts, groups, nodes
from support.programs import random
from support.sized_programs import after_open, trace_open


def constant(*shape, seed=0):
    return ops.constant(random(*shape, seed=seed) / 4)


def number(value):
    return ops.constant(value, "float32")


def norm(x, axis=-1):
    deviation = ops.subtract(x, ops.mean(x, axis=[axis], keepdims=True))
    variance = ops.mean(ops.multiply(deviation, deviation), axis=[axis], keepdims=True)
    return ops.divide(deviation, ops.sqrt(ops.add(variance, number(1e-5))))


def gelu(x):
    gate = ops.add(ops.erf(ops.divide(x, number(2**0.5))), number(1))
    return ops.multiply(ops.multiply(x, gate), number(0.5))


def attend(query, key, value, mask):
    scores = ops.add(ops.nn.batch_matmul(query, key), mask)
    return ops.nn.batch_matmul(ops.nn.softmax(scores), value, transpose_b=False)


def transformer(x, mask):
    b, n, width = extents_of(x)

    def heads(seed):
        split = reshape(ops.nn.matmul(x, constant(width, width, seed=seed)), (b, n, 2, 4))
        return reshape(ops.transpose(split, axes=(0, 2, 1, 3)), (2 * b, n, 4))

    mixed = reshape(attend(*map(heads, range(3)), mask), (b, 2, n, 4))
    rows = reshape(ops.transpose(mixed, axes=(0, 2, 1, 3)), (b * n, width))
    y = norm(ops.add(reshape(ops.nn.dense(rows, constant(width, width)), (b, n, width)), x))
    return gelu(ops.nn.dense(y, constant(16, width)))


def resnet(x):
    def layer(data, seed):
        convolved = ops.nn.conv2d(data, constant(4, 4, 3, 3, seed=seed), padding=[1] * 4)
        return ops.multiply(convolved, constant(4, 1, 1))

    y = ops.nn.max_pool2d(ops.nn.relu(layer(x, 0)), pool_size=[3, 3], padding=[1] * 4)
    y = ops.nn.relu(ops.add(layer(ops.nn.relu(layer(y, 1)), 2), y))
    return ops.nn.dense(ops.nn.batch_flatten(ops.nn.global_avg_pool2d(y)), constant(3, 4))


@pytest.mark.parametrize(
    ("body", "shapes"), [(transformer, [("b", "n", 8), ("n", "n")]), (resnet, [("b", 4, "n", "m")])]
)
def test_open_and_fixed_builds_have_the_same_groups(body, shapes):
    found = groups(after_open("relay-optimize", body, *shapes))
    fixed = trace_open(body, *shapes)
    extents = [tuple({"b": 2, "n": 6, "m": 7}.get(n, n) for n in shape) for shape in shapes]
    with fixed.context, fixed.operation.location:
        fix_sizes(entry_function(fixed), [TensorSpec(x, np.dtype("float32")) for x in extents])
    run_pipeline(fixed, "relay-optimize")
    assert [group.replace("sized.", "") for group in found] == groups(fixed)


@pytest.mark.parametrize(
    ("body", "name", "count"),
    [(gelu, "nn.gelu", 1), (norm, "nn.layer_norm", 1), (lambda x: norm(x, 0), "nn.layer_norm", 0)],
)
def test_functions_are_recognised_unless_the_axis_is_open(body, name, count):
    assert counts(after_open("relay-recognize-functions", body, ("n", 8)))[name] == count


@pytest.mark.parametrize(("queries", "count"), [("n", 1), ("m", 0)])
def test_attention_needs_a_mask_that_cannot_widen_the_scores(queries, count):
    shapes = ("b", queries, 4), ("b", "n", 4), ("b", "n", 4), ("n", "n")
    assert counts(after_open("relay-recognize-attention", attend, *shapes))["nn.attention"] == count


@pytest.mark.parametrize(("order", "left"), [((0, 1), 0), ((1, 0), 1)])
def test_a_reshape_goes_only_if_the_formulas_are_equal(order, left):
    def body(x):
        shape = extents_of(x)
        return reshape(reshape(x, [shape[0] * shape[1]]), [shape[axis] for axis in order])

    assert len(nodes(after_open("relay-simplify-expr", body, ("b", "n")))) == left


@pytest.mark.parametrize(("is_undone", "left"), [(True, 0), (False, 2)])
def test_transposes_cancel_across_reshapes(is_undone, left):
    def body(x):
        b, n, _ = extents_of(x)
        moved = ops.transpose(x, axes=(2, 0, 1))
        return ops.transpose(reshape(moved, (4, b * n) if is_undone else (4 * b, n)))

    assert counts(after_open("relay-simplify-expr", body, ("b", "n", 4)))["transpose"] == left


@pytest.mark.parametrize(("extent", "left"), [("m", 0), ("n", 1)])
def test_a_broadcast_goes_only_if_the_formulas_are_equal(extent, left):
    def body(x, _):
        return broadcast_to(x, [extent])

    assert len(nodes(after_open("relay-simplify-expr", body, ("m",), ("n",)))) == left


@pytest.mark.parametrize(
    "pick",
    [
        lambda y: ops.take(y, ops.constant(-1), axis=0, mode="error"),
        lambda y: ops.strided_slice(y, begin=[-2], end=[2**62]),
        lambda y: ops.sized.slice(y, begin=["n - 1", 0], shape=[1, 4], strides=[1, 1]),
    ],
)
@pytest.mark.parametrize(("rows", "slices"), [("n", 2), ("m", 0)])
def test_a_slice_moves_up_unless_an_operand_may_broadcast(pick, rows, slices):
    def body(x, y):
        return pick(ops.add(x, y))

    module = after_open("relay-narrow-to-slices", body, ("n", 4), (rows, 4))
    (add,) = nodes(module, "add")
    assert sum(bool(producer(x, "sized.slice")) for x in add.operands) == slices


def test_formulas_are_merged_and_copied_into_groups_but_never_folded():
    def body(x, _):
        ranges = [ops.sized.range(shape=[n]) for n in ("n", "n", "m")]
        y = ops.nn.softmax(ops.add(x, ops.cast(ranges[0], dtype="float32")))
        return y, ops.negative(ranges[1]), ranges[2], broadcast_to(number(2), ["n"])

    shapes = ("n",), ("m",)
    found = counts(after_open("relay-fold-constant,relay-cse", body, *shapes))
    assert (found["sized.range"], found["sized.broadcast_to"]) == (2, 1)
    fused = groups(after_open("relay-cse,relay-fuse", body, *shapes))
    assert {"sized.range cast add", "sized.range negative", "sized.range"} <= set(fused)


@pytest.mark.parametrize(("rows", "count"), [("m", 1), ("n", 2)])
def test_a_product_takes_in_only_what_keeps_its_size(rows, count):
    def body(x, y):
        return ops.add(ops.nn.dense(x, constant(4, 4)), y)

    assert len(groups(after_open("relay-optimize", body, ("m", 4), (rows, 4)))) == count


@pytest.mark.parametrize(("rows", "sums"), [("m", "int32"), ("n", "float32")])
def test_a_product_is_of_integers_unless_a_scale_may_widen_them(rows, sums):
    def body(x, scale):
        zero = ops.constant(0, "int8")
        data = ops.dequantize_linear(ops.cast(x, dtype="int8"), scale, zero)
        weight = ops.constant(random(3, 4, dtype="int8"))
        return ops.nn.dense(data, ops.dequantize_linear(weight, number(0.5), zero))

    module = after_open("relay-fold-dequantize", body, ("m", 4), (rows, 1))
    assert [node.spec.dtype for node in nodes(module, "nn.dense")] == [sums]


def test_a_sized_slice_follows_into_channels_last():
    def body(x):
        y = ops.nn.conv2d(x, constant(4, 4, 1, 1))
        y = ops.sized.slice(y, begin=[0, 0, "n - 1", 0], shape=["b", 4, 1, 3], strides=[1] * 4)
        return ops.nn.conv2d(y, constant(4, 4, 1, 1))

    module = after_open("relay-alter-layout,relay-fold-constant", body, ("b", 4, "n", 3))
    assert counts(module)["layout_transform"] == 2
