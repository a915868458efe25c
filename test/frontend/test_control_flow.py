"""Branches, loops, sequences, and sizes that depend on data, against ONNX Runtime."""

import numpy as np
import pytest

from baton.errors import InputError
from baton.frontend.onnx import OnnxModel
from support.onnx_models import (
    assert_like_onnxruntime,
    import_for,
    one_node,
    op_names,
    parse,
    run_compiled,
)
from support.programs import random


def test_a_branch_on_data_with_results_of_two_shapes():
    model = parse("""g (float[3] x, bool c) => (y) {
          picked = If(c) <then_branch = a () => (r) { r = Concat<axis = 0>(x, x) },
                          else_branch = b () => (r) { r = Neg(x) }>
          y = Exp(picked)
        }""")
    assert OnnxModel.load(model).shape_inputs == ()
    assert_like_onnxruntime(model, *({"x": random(3), "c": np.array(c)} for c in (True, False)))


def test_a_branch_on_a_shape_is_taken_at_import():
    model = parse("""g (float[n] x) => (y) <int64 one = {1}> {
          size = Size(x)
          c = Equal(size, one)
          y = If(c) <then_branch = a () => (r) { r = Squeeze(x) },
                     else_branch = b () => (r) { r = Neg(x) }>
        }""")
    assert op_names(import_for(model, {"x": random(2)})) == ["negative"]


def test_a_branch_that_does_not_fit_fails_only_if_it_is_taken():
    model = parse("""g (float[n] x, bool cached) => (y) <int64[1] one = {1}> {
          [decoder] y = If(cached) <then_branch = a () => (r) { r = Reshape(x, one) },
                                    else_branch = b () => (r) { r = Neg(x) }>
        }""")
    assert_like_onnxruntime(model, {"x": random(3), "cached": np.array(False)})
    taken = {"x": random(3), "cached": np.array(True)}
    with pytest.raises(InputError, match="decoder, whose branch does not fit these shapes"):
        run_compiled(model, taken, shapes={"x": (3,)})
    with pytest.raises(InputError, match="node 'r': the number of elements would change"):
        run_compiled(model, taken)


def counting_loop(trips):
    return parse(f"""g (float[2] x) => (y, all) <int64 trips = {{{trips}}}> {{
          y, all = Loop(trips, , x) <body = b (int64 i, bool c, float[2] v) => (bool d, w, u) {{
            d = Identity(c)
            step = Cast<to = 1>(i)
            w = Add(v, step)
            u = Mul(w, x)
          }}>
        }}""")


@pytest.mark.parametrize(("trips", "loops"), [(3, 0), (500, 1)])
def test_short_loops_unroll_and_long_ones_do_not(trips, loops):
    model, inputs = counting_loop(trips), {"x": random(2)}
    assert op_names(import_for(model, inputs)).count("while") == loops
    assert_like_onnxruntime(model, inputs)


@pytest.mark.sampled(every=5)
@pytest.mark.parametrize("trips", [4, 500])
@pytest.mark.parametrize(("counter", "flag"), [("[1]", "[1]"), ("[1]", ""), ("", "[1]")])
def test_a_body_gets_its_counter_and_condition_at_the_ranks_that_it_declares(trips, counter, flag):
    model = parse(f"""g (float[500, 3] x) => (rows, flags)
          <int64 n = {{{trips}}}, bool{flag} go = {{1}}> {{
          rows, flags = Loop(n, go) <body = b (int64{counter} i, bool{flag} c) => (d, row, e) {{
            d = Identity(c)
            row = Gather(x, i)
            e = Not(c)
          }}>
        }}""")
    assert_like_onnxruntime(model, {"x": random(500, 3)})


def test_a_loop_that_ends_on_data_and_grows_its_state():
    model = parse("""g (float[1] x, float limit) => (y, sums) <bool go = {1}> {
          y, sums = Loop(, go, x) <body = b (int64 i, bool c, float[n] v) => (bool d, w, s) {
            w = Concat<axis = 0>(v, v)
            s = ReduceSum<keepdims = 0>(w)
            d = Less(s, limit)
          }>
        }""")
    limits = (np.array(limit, "f") for limit in (0, 40))
    assert_like_onnxruntime(model, *({"x": np.float32([1.5]), "limit": each} for each in limits))


@pytest.mark.parametrize(("first", "second"), [("new", "b"), ("b", "new"), ("new", "a")])
def test_loop_state_that_is_scattered_into(first, second):
    model = parse(f"""g (float[4] x, float[4] y, int64 trips) => (p, q) {{
          p, q = Loop(trips, , x, y) <body = body (int64 i, bool c, float[4] a, float[4] b)
            => (bool d, first, second) <int64[1] one = {{1}}, float[1] ten = {{10}}> {{
            d = Identity(c)
            position = Reshape(i, one)
            new = ScatterElements<reduction = "add">(a, position, ten)
            first = Identity({first})
            second = Identity({second})
          }}>
        }}""")
    assert_like_onnxruntime(model, {"x": random(4), "y": random(4, seed=1), "trips": np.array(3)})


def test_scan_with_axes_and_directions():
    model = parse("""g (float[2] start, float[2, 5] x) => (last, all) {
          last, all = Scan(start, x) <
            num_scan_inputs = 1, scan_input_axes = [1], scan_input_directions = [1],
            scan_output_axes = [-1], scan_output_directions = [1],
            body = b (float[2] s, float[2] e) => (t, o) { t = Sub(e, s) o = Mul(t, e) }>
        }""")
    assert_like_onnxruntime(model, {"start": random(2), "x": random(2, 5)})


def test_a_recurrence_of_no_steps_keeps_its_state():
    state = random(1, 2, 4)
    constants = [random(1, 4, 3), random(1, 4, 4), None, None, state]
    outputs, last = run_compiled(*one_node("RNN", [random(0, 2, 3)], constants, outputs=2))
    assert outputs.shape == (0, 1, 2, 4)
    np.testing.assert_array_equal(last, state)


def test_a_loop_that_fills_a_sequence():
    model = parse("""g (float[3, 2] x) => (y) <int64 trips = {3}> {
          rows = SplitToSequence<keepdims = 0>(x)
          none = SequenceEmpty()
          all = Loop(trips, , none) <body = b (int64 i, bool c, seq(float[2]) s) => (bool d, t) {
            d = Identity(c)
            row = SequenceAt(rows, i)
            front = Constant<value_int = 0>()
            t = SequenceInsert(s, row, front)
          }>
          y = ConcatFromSequence<axis = 1, new_axis = 1>(all)
        }""")
    assert_like_onnxruntime(model, {"x": random(3, 2)})


def test_ordinary_ops_after_a_selection_by_data():
    model = parse("""g (float[6, 4] x, float[6] scores, float[2, 3] w) => (y, total, best)
          <float zero = {0}, int64[1] first = {0}, int64[2] halves = {2, 2}, int64[1] two = {2}> {
          chosen = Greater(scores, zero)
          found = NonZero(chosen)
          positions = Squeeze(found, first)
          rows = Gather(x, positions)
          count = Shape<end = 1>(rows)
          target = Concat<axis = 0>(count, halves)
          blocks = Reshape(rows, target)
          product = MatMul(blocks, w)
          y = Softmax(product)
          ones = ConstantOfShape<value = float[1] {1}>(target)
          shifted = Add(blocks, ones)
          total = ReduceSum(shifted, first)
          best = Slice(rows, first, two)
        }""")
    assert OnnxModel.load(model).shape_inputs == ()
    fixed = {"x": random(6, 4), "w": random(2, 3)}
    scores = [[1, -1, 1, 1, -1, 1], [-1, -1, 1, -1, -1, -1]]
    assert_like_onnxruntime(model, *(fixed | {"scores": np.float32(each)} for each in scores))


@pytest.mark.full
def test_a_vocoder_on_a_length_that_depends_on_data():
    model = parse("""g (float[1, 2, 9] x, bool[9] keep, float[2, 2, 3] w, float[1, 8, 2] gates)
          => (y, z)
          <float[3] scales = {1, 1, 1.5}, int64[6] pads = {0, 0, 2, 0, 0, 1}> {
          frames = Compress<axis = 2>(x, keep)
          mirrored = Pad<mode = "reflect">(frames, pads)
          mixed = Conv<pads = [1, 0], strides = [2]>(mirrored, w)
          longer = ConvTranspose<strides = [2], pads = [1, 0]>(mixed, w)
          smooth = Resize<mode = "linear">(longer, , scales)
          y = MaxPool<kernel_shape = [2]>(smooth)
          steps = Transpose<perm = [2, 0, 1]>(frames)
          z = LSTM<hidden_size = 2, direction = "reverse">(steps, gates, gates)
        }""")
    fixed = {"x": random(1, 2, 9), "w": random(2, 2, 3), "gates": random(1, 8, 2)}
    assert_like_onnxruntime(model, *(fixed | {"keep": np.arange(9) % n == 0} for n in (1, 3)))


def test_a_length_that_the_model_computes_is_not_specialised():
    model = parse("""g (float[2, 3] durations) => (y) <float zero = {0}, float one = {1}> {
          length = ReduceSum<keepdims = 0>(durations)
          y = Range(zero, length, one)
        }""")
    assert OnnxModel.load(model).shape_inputs == ()
    assert_like_onnxruntime(model, *({"durations": np.full((2, 3), n, "f")} for n in (0, 1.1)))


def test_non_max_suppression():
    boxes, scores = abs(random(2, 40, 4)), random(2, 3, 40).round(1)
    limits = [np.array([7]), np.float32([0.2]), np.float32([-0.5])]
    assert_like_onnxruntime(*one_node("NonMaxSuppression", [boxes, scores], limits))


def test_unique_rows():
    x = random(20, 2, dtype="bool").astype(np.int64)
    assert_like_onnxruntime(*one_node("Unique", [x], outputs=4, axis=0, sorted=0))
