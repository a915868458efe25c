"""One import of a node or a small graph serves every value of its open axes."""

import numpy as np
import pytest

import baton
from baton.errors import InputError, ModelError, UnsupportedError
from baton.ir.extents import analysing, has_formulas
from baton.ir.interpreter import interpret
from baton.ir.module import entry_function
from support.onnx_models import assert_all_close, op_names, parse, run_onnxruntime
from support.open_models import import_open, sized_by_values

IMAGE = "g (float[n,4,h,w] x) => (y)"
WEIGHT = "k = Constant<value=float[1,4,3,1]{1,2,3,4,5,6,7,8,9,1,2,3}>()"
SIDES = "s = Shape<start=3>(x) z = Constant<value_ints=[0]>() last = Constant<value_ints=[-1]>()"
PADS = f"{SIDES} one = Neg(last) a = Sub(s, one) p = Concat<axis=0>(a, one)"
GRID = "pair, rest = Split<axis=1, num_outputs=2>(x) grid = Transpose<perm=[0,3,2,1]>(pair)"
TWICE = "k = Constant<value_floats=[1.0, 1.0, 2.0, 1.5]>()"

GRAPHS = {
    "einsum": 'y = Einsum<equation="nchw,ncvw->nhv">(x, x)',
    "split": "y, rest = Split<axis=3, num_outputs=2>(x)",
    "split by lengths": f"{PADS} rest, y = Split<axis=3>(x, p)",
    "depth to space": "y = DepthToSpace<blocksize=2>(x)",
    "flatten": "y = Flatten<axis=3>(x)",
    "slice": f"{SIDES} y = Slice(x, s, z, last, last)",
    "pad": f"{PADS} y = Pad(x, p, , last)",
    "crop": f"{PADS} q = Concat<axis=0>(s, last) y = Pad(x, q, , last)",
    "pad edge": f'{PADS} y = Pad<mode="edge">(x, p, , last)',
    "pad reflect": f'{PADS} y = Pad<mode="reflect">(x, p, , last)',
    "pad wrap": f'{PADS} y = Pad<mode="wrap">(x, p, , last)',
    "same upper": f'{WEIGHT} y = Conv<auto_pad="SAME_UPPER", strides=[2,2]>(x, k)',
    "same lower": f'{WEIGHT} y = Conv<auto_pad="SAME_LOWER", strides=[2,3]>(x, k)',
    "same pool": 'y = MaxPool<auto_pad="SAME_UPPER", kernel_shape=[3,2], strides=[2,2]>(x)',
    "ceil pool": "y = MaxPool<ceil_mode=1, kernel_shape=[1,2], strides=[2,2], pads=[0,1,0,1]>(x)",
    "average pool": "y = AveragePool<kernel_shape=[2,2], strides=[2,2]>(x)",
    "same average": 'y = AveragePool<auto_pad="SAME_LOWER", kernel_shape=[3,4], strides=[2,2]>(x)',
    "grid": f'{GRID} y = GridSample<padding_mode="reflection", align_corners=1>(x, grid)',
    "cubic grid": f'{GRID} y = GridSample<mode="cubic">(x, grid)',
    "rois": "r = Constant<value=float[2,4]{0,0,3,2,1,0.5,9,9}>() i = Constant<value_ints=[0, 0]>()"
    " y = RoiAlign<output_height=2, output_width=3, sampling_ratio=2>(x, r, i)",
    "halves": "s = Shape(x) f = Cast<to=1>(s) k = Constant<value_float=3.0>() q = Div(f, k)"
    " c = Ceil(q) t = Cast<to=7>(c) y = ConstantOfShape(t)",
    "signed division": "s = Shape(x) k = Constant<value_int=3>() a = Sub(s, k) q = Div(a, k)"
    " t = Add(q, k) y = ConstantOfShape(t)",
    "nearest": "k = Constant<value_floats=[1.0, 1.0, 2.0, 3.0]>() y = Resize(x, , k)",
    "scales": f'{TWICE} y = Resize<mode="linear">(x, , k)',
    "sizes": "k = Constant<value_ints=[1, 1, 2, 3]>() s = Shape(x) t = Mul(s, k)"
    ' y = Resize<mode="linear">(x, , , t)',
}


def random(*shape):
    return np.random.default_rng(0).normal(size=shape).astype(np.float32)


def assert_serves(model, *input_sets):
    module = import_open(model)
    assert not sized_by_values(module)
    assert "if" not in op_names(module)
    for inputs in input_sets:
        assert_all_close(interpret(module, inputs).values(), run_onnxruntime(model, inputs), 1e-5)


@pytest.mark.sampled(every=2)
@pytest.mark.parametrize("name", GRAPHS)
def test_one_import_serves_all_sizes(name):
    shapes = (1, 4, 2, 2), (2, 4, 5, 7), (3, 4, 8, 6)
    assert_serves(parse(f"{IMAGE} {{ {GRAPHS[name]} }}"), *({"x": random(*x)} for x in shapes))


def test_either_side_of_a_broadcast_may_be_one():
    model = parse("g (float[m] a, float[n] b) => (y) { c = Add(a, b) d = Mul(c, a) y = Sub(b, d) }")
    pairs = (3, 3), (1, 4), (4, 1), (0, 1), (1, 0)
    assert_serves(model, *({"a": random(m), "b": random(n)} for m, n in pairs))


def test_one_name_may_be_on_unequal_axes():
    model = parse("g (float[n,2] a, float[n,2] b) => (y) { y = Concat<axis=0>(a, b) }")
    assert_serves(model, *({"a": random(m, 2), "b": random(3, 2)} for m in (0, 1, 5)))


def test_what_follows_a_recurrent_op_has_formulas():
    weight = "w = Constant<value=float[1,2,2]{0.1,0.2,-0.3,0.4}>()"
    model = parse(f"g (float[t,n,2] x) => (y) {{ {weight} y = RNN<hidden_size=2>(x, w, w) }}")
    module = import_open(model)
    *_, end = entry_function(module).entry_block
    with module.context, analysing():
        assert has_formulas(end.operands[0])
    for inputs in {"x": random(1, 1, 2)}, {"x": random(5, 3, 2)}:
        assert_all_close(interpret(module, inputs).values(), run_onnxruntime(model, inputs), 1e-5)


def test_lengths_that_do_not_cover_the_axis_are_an_error():
    module = import_open(
        parse("g (float[n] x) => (y) { k = Constant<value_ints=[1, 2]>() y, z = Split(x, k) }")
    )
    with pytest.raises(InputError, match="needs"):
        interpret(module, {"x": random(4)})


def test_extents_that_a_float_would_round_are_guarded():
    body = "s = Shape(x) f = Cast<to=1>(s) y = Cast<to=7>(f)"
    module = import_open(parse(f"g (float[n] x) => (y) {{ {body} }}"))
    assert interpret(module, {"x": random(3)})["y"] == [3]
    with pytest.raises(InputError, match="16777216"):
        interpret(module, {"x": np.broadcast_to(np.float32(0), 2**24 + 1)})


def test_an_extent_that_stays_a_float_is_not_guarded():
    module = import_open(parse("g (float[n] x) => (y) { s = Size(x) y = Cast<to=1>(s) }"))
    assert interpret(module, {"x": np.broadcast_to(np.float32(0), 2**24 + 1)})["y"] == 2**24


def test_a_rank_that_depends_on_extents_is_refused():
    with pytest.raises(UnsupportedError, match="Squeeze"):
        import_open(parse(f"{IMAGE} {{ y = Squeeze(x) }}"))


@pytest.mark.parametrize("rows", ["n", "3"])
def test_expand_refuses_an_extent_that_does_not_broadcast(rows):
    model = parse(
        f"g (float[{rows}] x, float[m] like) => (y) {{ s = Shape(like) y = Expand(x, s) }}"
    )
    compiled, x = baton.compile(model), np.arange(3, dtype="float32")
    for count in (1, 3):
        assert compiled.run({"x": x, "like": x[:count]})["y"].tolist() == [0, 1, 2]
    with pytest.raises((InputError, ModelError)):
        compiled.run({"x": x, "like": x[:2]})
