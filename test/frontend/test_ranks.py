"""Branches whose results differ in rank, or in being a sequence's length or there at all."""

import numpy as np
import onnx
import pytest

import baton
from baton.cli.main import main
from baton.errors import InputError
from support.onnx_models import assert_all_close, parse, run_onnxruntime
from support.programs import random

SQUEEZE_IF_POSITIVE = """
    total = ReduceSum<keepdims = 0>(x)
    zero = Constant<value_float = 0.0>()
    positive = Greater(total, zero)
    t = If(positive) <
        then_branch = a () => (r) { r = ReduceMax<keepdims = 0>(x, first) },
        else_branch = b () => (r) { r = Identity(x) }>
"""
X = np.abs(random(3, 4))


def assert_like_onnxruntime(model, *input_sets):
    compiled = baton.compile(model)
    for inputs in input_sets * 2:
        assert_all_close(compiled.run(inputs).values(), run_onnxruntime(model, inputs))
    return compiled


def after_branch(body, outputs="y", shape="3, 4"):
    constants = "int64[1] first = {0}, int64[1] last = {-1}"
    return parse(
        f"g (float[{shape}] x) => ({outputs}) <{constants}> {{ {SQUEEZE_IF_POSITIVE} {body} }}"
    )


@pytest.mark.parametrize("shape", ["3, 4", "n, m"])
@pytest.mark.parametrize(
    "body",
    [
        "u = Relu(t) y = Reshape(u, last)",
        "y = Add(t, x)",
        "y = Shape(t)",
        "s = Shape(t) e = Exp(t) f = Reshape(e, last) y = Reshape(f, s)",
        "s = Shape(t) r = Size(s) c = Cast<to = 1>(r) y = Mul(t, c)",
        "u = Transpose(t) v = Softmax<axis = 0>(u) y = Unsqueeze(v, first)",
        "u = Neg(t) y = Concat<axis = -1>(t, u)",
    ],
)
def test_nodes_read_whichever_result_the_run_has(body, shape):
    assert_like_onnxruntime(after_branch(body, shape=shape), {"x": X}, {"x": -X})


def test_an_output_has_the_rank_of_the_branch_that_ran(tmp_path):
    model = assert_like_onnxruntime(after_branch("", "t, total"), {"x": X}, {"x": -X})
    model.save(tmp_path / "m.baton")
    loaded = baton.runtime.load(tmp_path / "m.baton")
    assert {name: x.shape for name, x in loaded.outputs.items()} == {"t": None, "total": ()}
    assert [loaded.run({"x": x})["t"].shape for x in (X, -X)] == [(4,), (3, 4)]


def test_the_commands_take_such_an_output(tmp_path, capsys):
    path, inputs = str(tmp_path / "m.onnx"), str(tmp_path / "x.npy")
    onnx.save(after_branch("", "t"), path)
    np.save(inputs, X)
    assert not main(["check", path, "--inputs", inputs])
    assert main(["compile", path, "-o", str(tmp_path / "libm.so")])
    assert "the rank of 't' depends on the run" in capsys.readouterr().err


def test_a_node_that_fits_one_rank_fails_only_a_run_with_the_other():
    model = baton.compile(after_branch("y = Transpose<perm = [1, 0]>(t)"))
    assert_all_close(model.run({"x": -X}).values(), [-X.T])
    with pytest.raises(InputError, match="does not fit"):
        model.run({"x": X})


def test_two_branches_combine():
    model = after_branch("""
        corner = ReduceMax<keepdims = 0>(x)
        large = Constant<value_float = 50.0>()
        is_large = Greater(corner, large)
        u = If(is_large) <
            then_branch = c () => (r) { r = Unsqueeze(t, first) },
            else_branch = d () => (r) { r = Identity(corner) }>
        y = Add(t, u)""")
    spike = np.where(X.max() == X, 60, -99).astype(np.float32)
    assert_like_onnxruntime(model, *({"x": x} for x in (X, -X, X * 100, spike)))


def test_a_squeeze_of_an_open_axis_needs_one_artifact(tmp_path):
    model = parse("""
        g (float[n, m] x) => (y) <int64[1] last = {1}, int64[1] one = {1}> {
            s = Shape(x)
            m = Gather(s, last)
            is_one = Equal(m, one)
            t = If(is_one) <
                then_branch = a () => (r) { r = Squeeze(x, last) },
                else_branch = b () => (r) { r = Identity(x) }>
            y = Softmax<axis = -1>(t)
        }""")
    compiled = baton.compile(model)
    assert compiled.outputs["y"].shape == ("n", "m")
    compiled.save(tmp_path / "m.baton")
    loaded = baton.runtime.load(tmp_path / "m.baton")
    for inputs in ({"x": random(*shape)} for shape in [(3, 5), (4, 1), (1, 1), (2, 2)]):
        assert_all_close(loaded.run(inputs).values(), run_onnxruntime(model, inputs))


def test_squeezing_all_axes_of_what_data_sizes():
    model = parse("g (float[5] x) => (y) { found = NonZero(x) y = Squeeze(found) }")
    rows = [[0, 0, 0, 0, 0], [0, 0, 3, 0, 0], [1, 0, 3, 0, 2]]
    assert_like_onnxruntime(model, *({"x": np.float32(row)} for row in rows))


def test_branches_give_sequences_and_optional_values():
    model = after_branch(
        """
        s, o = If(positive) <
            then_branch = c () => (r, p) { r = SequenceConstruct(x, x) p = Optional(x) },
            else_branch = d () => (r, p) {
                r = SequenceConstruct(x)
                p = Optional<type = float[3, 4]>()
            }>
        y = ConcatFromSequence<axis = 0>(s)
        has = OptionalHasElement(o)""",
        "y, has",
    )
    assert_like_onnxruntime(model, {"x": X}, {"x": -X})
