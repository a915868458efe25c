"""Branches whose results differ in rank, or in being a sequence's length or there at all."""

import numpy as np
import onnx
import pytest

import baton
from baton.cli.main import main
from baton.errors import InputError
from support.onnx_models import assert_all_close, import_for, parse, run_onnxruntime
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


@pytest.mark.sampled(every=3)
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


SQUEEZE = """
    shape{0} = Shape({0})
    extent{0} = Gather(shape{0}, first)
    is_one{0} = Equal(extent{0}, one)
    {1} = If(is_one{0}) <
        then_branch = a () => (r) {{ r = Squeeze({0}, first) }},
        else_branch = b () => (r) {{ r = Identity({0}) }}>
"""


def test_a_loop_squeezes_a_slice_and_carries_emits_and_appends_it():
    model = parse(f"""
        g (float[6, 4] x, int64 count) => (total, rows, y)
            <int64[1] first = {{0}}, int64[1] one = {{1}}> {{
            start = ReduceMax<keepdims = 0>(x, first)
            none = SequenceEmpty()
            total, all, rows = Loop(count, "", start, none) <
                body = b (int64 i, bool c, sum, s) => (bool d, next, longer, row) {{
                    d = Identity(c)
                    low = Unsqueeze(i, first)
                    high = Add(low, one)
                    part = Slice(x, low, high, first)
                    {SQUEEZE.format("part", "row")}
                    next = Add(sum, row)
                    longer = SequenceInsert(s, row)
                }}>
            y = ConcatFromSequence<axis = 0>(all)
        }}""")
    x = random(6, 4)
    compiled = assert_like_onnxruntime(model, {"x": x, "count": np.array(5)})
    with pytest.raises(InputError, match="rank changes"):
        compiled.run({"x": x, "count": np.array(7)})


def test_a_loop_reads_a_result_of_either_rank():
    model = after_branch("""
        trips = Constant<value_int = 700>()
        y = Loop(trips, "") <body = b (int64 i, bool c) => (bool d, row) {
            d = Identity(c)
            row = Neg(t)
        }>""")
    assert_like_onnxruntime(model, {"x": X}, {"x": -X})


def test_a_series_of_squeezes_makes_branches_in_proportion():
    def branches(count):
        blocks = "".join(
            f"{SQUEEZE.format(f't{i}', f'u{i}')} t{i + 1} = Unsqueeze(u{i}, first)"
            for i in range(count)
        )
        model = parse(f"""
            g (float[5] x) => (t{count}) <int64[1] first = {{0}}, int64[1] one = {{1}}> {{
                found = NonZero(x)
                t0 = Transpose(found)
                {blocks}
            }}""")
        return str(import_for(model, {"x": random(5)})).count("relay.if")

    assert branches(8) <= 3 * branches(4)
