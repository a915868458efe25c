"""Sequences whose length or order depends on data, against ONNX Runtime."""

import numpy as np
import pytest

import baton
from baton.errors import InputError, UnsupportedError
from support.onnx_models import assert_like_onnxruntime, parse
from support.programs import random

CONSTANTS = "int64[1] zero = {0}, int64[1] one = {1}, int64 two = {2}, int64 back = {-2}"
PREFIXES = (
    "n = Unsqueeze(i, zero) stop = Add(n, one) p = Slice(x, zero, stop) t = SequenceInsert(s, p)"
)


def building(body, rest, outputs="y", start="SequenceEmpty()"):
    """A loop of `count` iterations, in which `body` makes `t` of `s`. `rest` reads `all`."""
    return parse(f"""
        g (float[rows, 3] x, int64 count) => ({outputs}) <{CONSTANTS}> {{
            start = {start}
            all = Loop(count, "", start) <
                body = b (int64 i, bool c, s) => (bool d, t) {{ d = Identity(c) {body} }}>
            {rest}
        }}""")


def runs(*counts):
    return [{"x": random(6, 3), "count": np.array(count)} for count in counts]


@pytest.mark.full
@pytest.mark.parametrize("join", ["axis = 0", "axis = -1, new_axis = 1"])
def test_rows(join):
    model = building(
        "r = Gather(x, i) t = SequenceInsert(s, r)", f"y = ConcatFromSequence<{join}>(all)"
    )
    assert_like_onnxruntime(model, *runs(1, 6, 3))


@pytest.mark.full
def test_tensors_of_several_shapes():
    rest = "y = ConcatFromSequence<axis = 0>(all) z = SequenceAt(all, back) k = SequenceLength(all)"
    assert_like_onnxruntime(building(PREFIXES, rest, "y, z, k"), *runs(2, 6))


def test_no_iterations():
    assert_like_onnxruntime(building(PREFIXES, "y = SequenceLength(all)"), *runs(0, 4))


def test_inserting_erasing_and_mapping():
    body = "f = Cast<to = 1>(i) p = Mul(x, f) h = Div(i, two) t = SequenceInsert(s, p, h)"
    rest = """
        fewer = SequenceErase(all, back)
        least = SequenceErase(fewer)
        mapped = SequenceMap(least, x) <body = m (float[?, 3] a, float[?, 3] b) => (float[3, ?] r) {
            d = Sub(a, b)
            r = Transpose(d)
        }>
        y = ConcatFromSequence<axis = 1>(mapped)"""
    assert_like_onnxruntime(building(body, rest, start="SequenceConstruct(x)"), *runs(2, 7))


def test_a_branch_decides_what_is_kept():
    body = """
        r = Gather(x, i)
        total = ReduceSum<keepdims = 0>(r)
        limit = Constant<value_float = 0.0>()
        keeps = Greater(total, limit)
        t = If(keeps) <
            then_branch = yes () => (u) { u = SequenceInsert(s, r) },
            else_branch = no () => (u) { u = Identity(s) }>"""
    model = building(body, "y = ConcatFromSequence<axis = 0, new_axis = 1>(all)")
    x = np.abs(random(6, 3)) * np.float32([[-1], [1], [1], [-1], [1], [-1]])
    assert_like_onnxruntime(model, *({"x": x, "count": np.array(count)} for count in (2, 6)))


def test_a_loop_that_ends_on_what_it_last_appended():
    model = parse("""
        g (float[2] x) => (y) <int64 last = {-1}, float limit = {100}, bool go = {1}> {
            start = SequenceConstruct(x)
            all = Loop("", go, start) <body = b (int64 i, bool c, s) => (bool d, t) {
                previous = SequenceAt(s, last)
                next = Add(previous, previous)
                top = ReduceMax<keepdims = 0>(next)
                d = Less(top, limit)
                t = SequenceInsert(s, next)
            }>
            y = ConcatFromSequence<axis = 0>(all)
        }""")
    assert_like_onnxruntime(model, *({"x": np.float32([top, 1e-3])} for top in (70, 0.01)))


@pytest.mark.full
@pytest.mark.parametrize("split", ["<keepdims = 0>(x)", "(x)", "(x, two)"])
def test_splitting_an_open_axis(split, tmp_path):
    model = parse(f"""
        g (float[n, 3] x) => (y, z) <{CONSTANTS}> {{
            parts = SplitToSequence{split}
            y = SequenceAt(parts, back)
            z = ConcatFromSequence<axis = 0>(parts)
        }}""")
    assert_like_onnxruntime(model, {"x": random(5, 3)}, {"x": random(4, 3)})
    baton.compile(model).save(tmp_path / "m.baton")


@pytest.mark.sampled(every=2)
@pytest.mark.parametrize(
    ("rest", "count", "problem"),
    [
        ("y = SequenceAt(all, two)", 2, "position is outside"),
        ("e = SequenceErase(all) y = SequenceLength(e)", 0, "position is outside"),
        ("y = ConcatFromSequence<axis = 0>(all)", 0, "is empty"),
        ("y = ConcatFromSequence<axis = 1>(all)", 2, "do not fit together"),
    ],
)
def test_errors_of_the_run(rest, count, problem):
    with pytest.raises(InputError, match=problem):
        baton.compile(building(PREFIXES, rest)).run(*runs(count))


def test_tensors_of_two_ranks_are_refused():
    body = "r = Gather(x, i) t = SequenceInsert(s, r)"
    model = building(body, "y = SequenceLength(all)", start="SequenceConstruct(x)")
    with pytest.raises(UnsupportedError, match="holds both"):
        baton.compile(model).run(*runs(1))


def test_an_input_chooses_among_tensors_of_two_ranks():
    model = parse("""
        g (float[2, 3] x, int64 position) => (y) {
            total = ReduceSum<keepdims = 0>(x)
            both = SequenceConstruct(x, total)
            y = SequenceAt(both, position)
        }""")
    assert_like_onnxruntime(model, *({"x": random(2, 3), "position": np.array(i)} for i in (0, 1)))


def test_an_input_as_a_position_in_a_loops_sequence_needs_no_further_plan(tmp_path):
    model = building(PREFIXES, "last = Sub(count, two) y = SequenceAt(all, last)")
    baton.compile(model).save(tmp_path / "m.baton")
    [inputs] = runs(5)
    found = baton.runtime.load(tmp_path / "m.baton").run(inputs)["y"]
    np.testing.assert_array_equal(found, inputs["x"][:4])
