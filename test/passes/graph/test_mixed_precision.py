"""Which ops `relay-to-mixed-precision` narrows, and that the result stays close."""

import numpy as np
import pytest

import baton
from baton import relay
from baton.ir.dialect import build_if, ops
from baton.passes import run_pipeline
from support.graphs import counts, nodes
from support.programs import assert_compiles_right, assert_passes_keep_result, random, trace

X, W = random(4, 8), random(8, 8) / 3


def scalar(value):
    return ops.constant(value, "float32")


def dense(x):
    return ops.nn.dense(x, ops.constant(W))


def narrowed(body, *arrays):
    passes = "relay-to-mixed-precision,relay-fold-constant"
    return assert_passes_keep_result(passes, *trace(body, *arrays or [X]), tolerance=5e-3)


def dtypes(module, name):
    return [node.spec.dtype.name for node in nodes(module, name)]


def test_a_chain_is_cast_once_at_each_end():
    def body(x):
        halves = ops.split(ops.nn.relu(ops.add(dense(x), scalar(1))), indices_or_sections=2)
        items = (ops.tuple_get_item(halves, index=i) for i in (1, 0))
        return ops.nn.softmax(ops.add(dense(ops.concatenate(ops.tuple(*items), axis=0)), dense(x)))

    module = narrowed(body)
    assert dtypes(module, "cast") == ["float16", "float32"]
    assert set(dtypes(module, "constant") + dtypes(module, "nn.softmax")) == {"float16"}
    before = counts(module)
    run_pipeline(module, "relay-to-mixed-precision")
    assert counts(module) == before


@pytest.mark.parametrize(
    ("name", "after"),
    [
        ("exp", lambda y, x: ops.exp(y)),
        ("sum", lambda y, x: ops.sum(y)),
        ("multiply", lambda y, x: ops.multiply(y, y)),
        ("add", lambda y, x: ops.add(y, x)),
        ("add", lambda y, x: ops.add(y, scalar(1e-12))),
        ("maximum", lambda y, x: ops.maximum(y, scalar(-1e30))),
    ],
)
def test_what_keeps_float32(name, after):
    module = narrowed(lambda x: after(dense(x), x))
    assert (dtypes(module, "nn.dense"), dtypes(module, name)) == (["float16"], ["float32"])


def test_weights_that_a_half_cannot_hold_keep_their_product_wide():
    assert not counts(narrowed(lambda x: ops.nn.dense(x, ops.constant(W * 1e6))))["cast"]


def test_a_very_negative_mask_stays_finite():
    heads, mask = random(1, 1, 4, 8), np.zeros((4, 4), np.float32)
    mask[0], mask[1, 2] = np.finfo(np.float32).min, -np.inf
    module, inputs = trace(lambda q, v, m: ops.nn.attention(q, q, v, m), heads / 4, heads, mask)
    outputs = baton.compile(module, mixed_precision=True).run(inputs)
    assert np.isfinite(outputs["y0"]).all()


def test_branches_keep_their_types():
    def body(x, flag):
        return build_if(flag, lambda: dense(x), lambda: ops.negative(dense(x))), dense(x)

    module = narrowed(body, X, np.array(False))
    assert dtypes(module, "if") == ["float32"] and set(dtypes(module, "nn.dense")) == {"float16"}


def test_sums_are_float32():
    # In float16, a sum of ones would stop at 2048.
    ones = np.ones((1, 5000), np.float32)
    assert_compiles_right(*trace(ops.nn.dense, ones, ones), mixed_precision=True, tolerance=0)


@pytest.mark.parametrize(("keeps", "dtype"), [(False, "bfloat16"), (True, "float32")])
def test_relays_pass(keeps, dtype):
    mod = baton.IRModule.from_mlir(trace(dense, X)[0])
    config = {"relay.ToMixedPrecision.keep_orig_output_dtype": keeps}
    with baton.transform.PassContext(config=config):
        mod = relay.transform.ToMixedPrecision("bfloat16")(mod)
    assert relay.transform.InferType()(mod)["main"].body.checked_type.dtype == dtype


def test_other_dtypes_are_refused():
    with pytest.raises(baton.OptionError, match="float16 or bfloat16"):
        run_pipeline(trace(dense, X)[0], "relay-to-mixed-precision{dtype=int8}")
