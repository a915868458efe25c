"""A run fails wherever ONNX says that it does: on a negative index, and if only a shape is read."""

import numpy as np
import pytest
from onnx import helper

import baton
from baton.errors import InputError
from support.onnx_models import (
    assert_all_close,
    import_for,
    one_node,
    op_names,
    parse,
    run_interpreted,
    run_onnxruntime,
)
from support.programs import random

CONSTANTS = """int64[2] unfit = {7, -1}, int64[1] zero = {0}, int64[1] one = {1}, int64 six = {6},
    int64[1] dozen = {12}, int64 five = {5}, int64 many = {600}, float none = {0}"""
UNFIT = (
    "If(c) <then_branch = a () => (p) { [bad] p = Reshape(x, unfit) }, "
    "else_branch = b () => (q) {%s}>"
)
# With `i` = 1 each of these runs, and with `i` = 5 its node `bad` fails.
READ_FOR_SHAPES = {
    "branch": f"c = Equal(i, five) [bad] t = {UNFIT % 'q = Neg(x)'} y = Shape(t)",
    "empty branch": f"c = Equal(i, five) [bad] y = {UNFIT % 'q = Slice(x, zero, zero)'}",
    "gather": "[bad] t = Gather(x, i) u = Exp(t) y = Size(u)",
    "two gathers": "s = Gather(x, zero) r = Sub(i, i) t = Gather(s, r) [bad] u = Gather(x, i) "
    "a = Size(t) b = Size(u) y = Add(a, b)",
    "type": "[bad] t = Gather(x, i) y = CastLike(six, t)",
    "empty slice": "[bad] t = Gather(x, i) y = Slice(t, zero, zero)",
    "division": "d = Sub(i, five) [bad] t = Div(six, d) y = Shape(t)",
    "open gather": """k = Greater(x, none) at = NonZero(k) [bad] t = Gather(at, i) y = Shape(t)""",
    "open reshape": """f = Cast<to = 1>(i) g = Mul(x, f) m = ReduceMax(g, one) n = Cast<to = 7>(m)
        s = ReduceMax<keepdims = 0>(n, zero) r = Mul(s, six) [bad] t = Reshape(x, r)
        u = Shape(t) y = Shape(u)""",
    "reshape of an open size": """k = Greater(x, none) at = NonZero(k) p = ReduceMax(at, one)
        q = ReduceMin<keepdims = 0>(p, zero) n = Mul(q, i) r = Concat<axis = 0>(n, dozen)
        [bad] t = Reshape(at, r) y = Size(t)""",
    "in a branch": """c = Greater(i, zero) y = If(c) <
        then_branch = a () => (p) { [bad] t = Gather(x, i) p = Size(t) },
        else_branch = b () => (q) { q = Size(x) }>""",
    "in a loop": """t = Loop(many, , x) <body = b (int64 n, bool c, h) => (d, e) {
        d = Identity(c) [bad] g = Gather(h, i) s = Shape(g) e = Expand(h, s) }> y = Shape(t)""",
}


@pytest.mark.sampled(every=3)
@pytest.mark.parametrize("shapes", [{"x": (2, 3)}, {}], ids=["fixed", "open"])
@pytest.mark.parametrize("name", READ_FOR_SHAPES)
def test_a_node_that_is_read_only_for_its_shape_still_fails(name, shapes):
    model = parse(f"g (float[h, w] x, int64 i) => (y) <{CONSTANTS}> {{ {READ_FOR_SHAPES[name]} }}")
    compiled, x = baton.compile(model, shapes=shapes), np.ones((2, 3), "f")
    with pytest.raises(InputError, match="bad"):
        compiled.run({"x": x, "i": np.array(5)})
    sound = {"x": x, "i": np.array(1)}
    assert_all_close(compiled.run(sound).values(), run_onnxruntime(model, sound))


def test_a_node_that_cannot_fail_or_is_read_anyway_adds_nothing():
    model = parse("""g (float[2, 3] x, int64[1] i) => (y, z) {
          y = Gather(x, i)
          e = Exp(y)
          z = Shape(e)
        }""")
    assert op_names(import_for(model, {"x": random(2, 3), "i": np.array([1])})) == ["take"]


def in_domain(domain, model, inputs):
    model.graph.node[0].domain = domain
    model.opset_import.append(helper.make_opsetid(domain, 1))
    return model, inputs


def embedding(which):
    def make(i):
        ids = [np.int32([[0, i if n == which else 0]]) for n in range(3)]
        tables = [random(3, 4, seed=seed) for seed in range(3)]
        operands = [*ids[:2], *tables, random(4), random(4), np.int32([[1, 1]]), ids[2]]
        return in_domain("com.microsoft", *one_node("EmbedLayerNormalization", operands, outputs=2))

    return make


def roi_align(ratio):
    images, boxes = random(2, 1, 4, 4), np.float32([[0, 0, 2, 2]])
    return lambda i: one_node("RoiAlign", [images, boxes, [i]], sampling_ratio=ratio)


FROM_THE_FRONT = {
    "words": embedding(0),
    "segments": embedding(1),
    "positions": embedding(2),
    "adaptive roi": roi_align(0),
    "fixed roi": roi_align(2),
    "features": lambda i: in_domain(
        "ai.onnx.ml", *one_node("ArrayFeatureExtractor", [random(2, 3), [i]])
    ),
    "unpool": lambda i: one_node(
        "MaxUnpool", [random(1, 1, 2), [[[i, 2]]]], kernel_shape=[2], strides=[2]
    ),
    "lengths": lambda i: one_node("ReverseSequence", [random(3, 2), [2, i]]),
    "cache": lambda i: one_node("TensorScatter", [random(1, 4, 2), random(1, 1, 2), [i]], opset=24),
    "rotary": lambda i: one_node(
        "RotaryEmbedding", [random(1, 1, 1, 4), random(3, 2), random(3, 2), [[i]]], opset=23
    ),
    "likelihood": lambda i: one_node(
        "NegativeLogLikelihoodLoss", [random(2, 3), [i, -2]], ignore_index=-2
    ),
    "entropy": lambda i: one_node("SoftmaxCrossEntropyLoss", [random(2, 3), [i, 0]]),
}


@pytest.mark.sampled(every=3)
@pytest.mark.parametrize("name", FROM_THE_FRONT)
def test_a_negative_index_fails_where_onnx_allows_none(name):
    model, sound = FROM_THE_FRONT[name](1)
    assert_all_close(run_interpreted(model, sound), run_onnxruntime(model, sound))
    with pytest.raises(InputError, match="out of range"):
        baton.compile(model).run(FROM_THE_FRONT[name](-1)[1])
