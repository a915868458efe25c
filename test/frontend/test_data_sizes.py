"""What follows a size that depends on data is compiled as it would be for an open axis."""

import numpy as np
import pytest

import baton
from baton.passes import run_pipeline
from support.graphs import counts
from support.onnx_models import assert_all_close, parse, run_onnxruntime
from support.open_models import import_open

# `x` has the rows of `all` that are chosen, as [1, 4, rows, 6].
CHOSEN = """g (float[n,4,6] all, bool[n] chosen) => (y) {
    rows = Compress<axis=0>(all, chosen) turned = Transpose<perm=[1,0,2]>(rows)
    zero = Constant<value_ints=[0]>() one = Constant<value_ints=[1]>()
    two = Constant<value_ints=[2]>() x = Unsqueeze(turned, zero) count = Shape<start=2, end=3>(x)
"""
PADS = "less = Sub(count, one) p = Concat<axis=0>(less, one)"
ATTENTION = """k = Transpose<perm=[0,1,3,2]>(x) s = MatMul(x, k) w = Softmax(s) y = MatMul(w, x)"""

GRAPHS = {
    "einsum": 'y = Einsum<equation="nchw,ncvw->nhv">(x, x)',
    "diagonal": 's = Einsum<equation="nchw,ncvw->hv">(x, x) y = Einsum<equation="ii->i">(s)',
    "average pool": "y = AveragePool<kernel_shape=[2,2], strides=[2,2], pads=[1,0,0,0]>(x)",
    "ceil pool": "y = AveragePool<ceil_mode=1, kernel_shape=[1,2], strides=[2,2]>(x)",
    "same pool": 'y = AveragePool<auto_pad="SAME_UPPER", kernel_shape=[3,2], strides=[2,2]>(x)',
    "split": "y, rest = Split<axis=2, num_outputs=2>(x)",
    "split by lengths": f"{PADS} rest, y = Split<axis=2>(x, p)",
    "split at it": "n = Shape<end=1>(all) d = Sub(n, count) p = Concat<axis=0>(count, d)"
    " y, rest = Split(all, p)",
    "pad": f"{PADS} y = Pad(x, p, , two)",
    "slice": "end = Div(count, two) y = Slice(x, zero, end, two)",
    "like": "s = Shape(x) ones = ConstantOfShape<value=float[1]{1}>(s) y = Add(x, ones)",
    "attention": ATTENTION,
}


@pytest.mark.sampled(every=3)
@pytest.mark.parametrize("name", GRAPHS)
def test_an_op_takes_such_a_size(name, tmp_path):
    model = parse(f"{CHOSEN} {GRAPHS[name]} }}")
    baton.compile(model).save(tmp_path / "model.baton")
    stored, draws = baton.runtime.load(tmp_path / "model.baton"), np.random.default_rng(0)
    for total, count in (2, 2), (9, 4), (40, 17):
        chosen = draws.permutation(total) < count
        inputs = {"all": draws.standard_normal((total, 4, 6), "float32"), "chosen": chosen}
        assert_all_close(stored.run(inputs).values(), run_onnxruntime(model, inputs), 1e-5)


def optimized(body):
    run_pipeline(
        module := import_open(parse(f"{CHOSEN} {body} }}")), "relay-compile{stop-after=fuse}"
    )
    return str(module)


def test_attention_is_recognised_after_it():
    assert "relay.nn.attention" in optimized(ATTENTION)


def test_attention_checks_that_there_is_a_key_for_each_value():
    values = "t = Transpose<perm=[1,0,2]>(all) v = Unsqueeze(t, zero)"
    model = baton.compile(parse(f"{CHOSEN} {values} {ATTENTION.replace('w, x', 'w, v')} }}"))
    with pytest.raises(baton.InputError, match="do not fit together"):
        model.run({"all": np.ones((9, 4, 6), "f"), "chosen": np.arange(9) < 2})


def test_a_shape_that_is_computed_from_it_is_a_formula():
    text = optimized(GRAPHS["like"])
    assert "relay.shape_of" not in text and "relay.dyn." not in text


def test_equal_masks_give_one_size():
    body = "again = Compress<axis=0>(all, chosen) y = Add(rows, again)"
    run_pipeline(module := import_open(parse(f"{CHOSEN} {body} }}")), "relay-name-sizes{data=true}")
    assert counts(module)["sized.name"] == 1


@pytest.mark.full
def test_many_unrelated_sizes_can_be_broadcast_together():
    """Each broadcast doubles the formula of the joint extent, unless that is cut short."""
    inputs = ", ".join(f"float[3] x{i}" for i in range(24))
    steps = " ".join(
        f"z{i} = NonZero(x{i}) s{i + 1} = Add({f's{i}' if i else 'z0'}, z{i})" for i in range(24)
    )
    model = parse(f"g ({inputs}) => (s24) {{ {steps} }}")
    feeds = {f"x{i}": np.float32([0, 1, i % 2]) for i in range(24)}
    assert baton.compile(model).run(feeds)["s24"].tolist() == [[25, 37]]
