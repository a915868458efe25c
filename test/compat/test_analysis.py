"""Structural equality, visitors, analyses, binding and printing."""

import numpy as np
import pytest

import baton
from baton import relay
from baton.ir import assert_structural_equal, structural_equal, structural_hash
from baton.relay import analysis
from baton.relay.testing import run_infer_type
from support.expressions import function, tensors

x, y, z = tensors(x=(2, 3), y=(2, 3), z=(2, 3))
v, flag = relay.var("v"), relay.var("flag", "bool")
shared, pair, one = relay.exp(x), relay.Tuple([x, y]), relay.const(1.0)
item = relay.TupleGetItem(pair, 0)

EQUAL = {
    "bound names": (function(x - y), function(z - x)),
    "constants by content": (one + one, relay.const(1.0) + relay.const(1.0)),
    "items by content": (item + item, relay.TupleGetItem(pair, 0) + relay.TupleGetItem(pair, 0)),
    "float tolerance": (relay.nn.leaky_relu(x, 0.1), relay.nn.leaky_relu(x, 0.1 + 1e-10)),
    "type_args of operators": (-x, relay.Call((-x).op, [x], None, [x.type_annotation])),
    "vid across inference": (x + y, run_infer_type(x + y)),
    "spans": (-x, relay.Call((-x).op, [x], span=relay.Span(relay.SourceName("here")))),
    "modules": tuple(baton.IRModule.from_expr(-each) for each in (x, y)),
}
DIFFERENT = {
    "free variables": (-x, -y),
    "positions": (relay.Function([x, y], x), relay.Function([x, y], y)),
    "annotations": (function(x), function(v)),
    "ret_type": (function(x), relay.Function([x], x, x.type_annotation)),
    "function attrs": (function(x), function(x).with_attr("Primitive", 1)),
    "sharing": (shared + shared, relay.exp(x) + relay.exp(x)),
    "sign of zero": (relay.const(0.0), relay.const(-0.0)),
    "dtype": (relay.const(1), relay.const(1, "uint32")),
    "axis as written": (relay.nn.softmax(x, -1), relay.nn.softmax(x, 1)),
    "units": (relay.nn.dense(x, y), relay.nn.dense(x, y, units=2)),
    "type_args of functions": (v(x), relay.Call(v, [x], None, [x.type_annotation])),
    "names in modules": tuple(baton.IRModule({name: function(x)}) for name in "fg"),
}


@pytest.mark.parametrize("name", EQUAL)
def test_equal(name):
    a, b = EQUAL[name]
    assert_structural_equal(a, b)
    assert structural_hash(a) == structural_hash(b)


@pytest.mark.parametrize("name", DIFFERENT)
def test_different(name):
    a, b = DIFFERENT[name]
    assert not structural_equal(a, b) and not structural_equal(b, a)
    assert structural_hash(a) != structural_hash(b)
    with pytest.raises(ValueError, match="differ"):
        assert_structural_equal(a, b)


def test_free_variables_pair_one_to_one():
    assert structural_equal(x + y, y + z, map_free_vars=True)
    assert structural_hash(x + y, True) == structural_hash(y + z, True)
    assert not structural_equal(x + x, x + y, map_free_vars=True)


def test_visitors_go_top_down_and_once():
    class Names(relay.ExprVisitor):
        def __init__(self):
            super().__init__()
            self.met = []

        def visit_var(self, var):
            self.met.append(var.name_hint)

        def visit_call(self, call):
            self.met.append(call.op.name)
            super().visit_call(call)

    names = Names()
    names.visit(relay.Function([z], relay.Let(v, shared + shared, relay.If(flag, y, -v))))
    assert names.met == ["z", "v", "add", "exp", "x", "flag", "y", "negative"]
    assert shared in names.memo_map
    with pytest.raises(NotImplementedError):
        relay.ExprFunctor().visit(x)


def test_mutator_keeps_what_does_not_change():
    class Swap(relay.ExprMutator):
        def visit_var(self, var):
            return z if var is y else var

    body = relay.Let(v, shared, relay.sum(shared + y, axis=1))
    before = relay.Function([x, y], body, relay.TensorType((2,)))
    after = Swap().visit(before)
    assert relay.ExprMutator().visit(before) is before
    assert after.params == [x, z] and after.ret_type is before.ret_type
    assert after.body.value is shared and after.body.body.attrs is body.body.attrs


def test_post_order():
    met, body = [], relay.Let(v, shared, y)
    analysis.post_order_visit(whole := relay.Function([], body), met.append)
    assert met == [shared.op, x, shared, v, y, body, whole]


def test_variables():
    expr = relay.Function([z], relay.Let(v, y + x, v + z))
    assert analysis.free_vars(expr) == [y, x]
    assert analysis.bound_vars(expr) == [z, v]
    assert analysis.all_vars(expr) == [z, v, y, x]
    a, b = relay.TypeVar("a"), relay.TypeVar("b")
    generic = relay.Function([relay.var("p", a)], relay.var("q", b), None, [a])
    assert analysis.free_type_vars(generic) == [b]


def test_well_formed():
    let = relay.Let(v, x, v)
    assert analysis.well_formed(relay.Tuple([let, let]))
    assert analysis.well_formed(relay.Let(v, relay.Function([x], v(x)), v))
    assert not analysis.well_formed(relay.Let(v, x, let))
    assert not analysis.well_formed(relay.Tuple([let, v]))
    assert not analysis.well_formed(relay.Let(v, -v, v))
    assert not analysis.well_formed(relay.Tuple([function(shared), shared]))


def test_counts():
    assert analysis.check_constant(relay.Tuple([one, relay.Tuple([one])]))
    assert not analysis.check_constant(-one)
    assert analysis.list_op_freqs(baton.IRModule.from_expr(shared + shared)) == {"exp": 1, "add": 1}
    data, weight = tensors(data=(1, 4, 8, 8), weight=(6, 2, 3, 3))
    flat = relay.nn.batch_flatten(relay.nn.conv2d(data, weight, groups=2))
    macs = analysis.get_total_mac_number(relay.nn.dense(flat, v, units=5))
    assert macs == 216 * 2 * 9 + 216 * 5
    features = {each.name for each in analysis.detect_feature(shared + shared)}
    assert features == {"fVar", "fOp", "fCall", "fGraph"}


def test_bind():
    assert_structural_equal(relay.bind(x + y, {x: one}), one + y)
    assert_structural_equal(relay.bind(function(x + y), {x: -z}), relay.Function([y, z], -z + y))
    with pytest.raises(baton.TVMError, match="cannot bind %v"):
        relay.bind(relay.Let(v, x, v), {v: y})


def test_bind_params_by_name():
    bind = relay.build_module.bind_params_by_name
    bound = bind(function(x + y), {"y": np.ones((2, 3)), "unknown": 1})
    assert bound.params == [x] and bound.body.args[1].data.dtype == "float64"
    with pytest.raises(baton.TVMError, match="several parameters"):
        bind(function(x + relay.var("x")), {"x": 1})


def test_text():
    other, table = relay.var("x", "int32"), relay.const([1, 2])
    choice = relay.If(flag, relay.Let(v, -shared, v), relay.sum(shared, axis=0) * one)
    expr = relay.Tuple([choice, other + table])
    assert str(expr).splitlines() == [
        "free_var %flag: bool;",
        "free_var %x: Tensor[(2, 3), float32];",
        "free_var %x1: int32;",
        "%0 = exp(%x);",
        "%1 = if (%flag) {",
        "  let %v = negative(%0);",
        "  %v",
        "} else {",
        "  %2 = sum(%0, axis=[0]);",
        "  multiply(%2, 1f)",
        "};",
        "%3 = add(%x1, meta[relay.Constant][0]);",
        "(%1, %3)",
    ]
    assert expr.astext().startswith('#[version = "0.0.5"]\n') and "#[metadata]" in expr.astext()
    assert "#[metadata]" not in expr.astext(show_meta_data=False)
    assert "exp(%x) /* ty=Tensor[(2, 3), float32] */" in str(run_infer_type(shared))
    assert "exp(%x) // hot" in shared.astext(annotate=lambda _: " // hot")
    assert "def @main(%x: Tensor[(2, 3), float32]) {" in baton.IRModule.from_expr(shared).astext()


def test_check_basic_block_normal_form():
    flag = relay.var("flag", "bool")
    shared = relay.exp(relay.var("data", shape=(2,)))
    body = relay.If(flag, -shared, shared + shared)
    with pytest.raises(baton.TVMError, match="not in basic block normal form"):
        relay.analysis.check_basic_block_normal_form(body)
    mod = relay.transform.ToBasicBlockNormalForm()(baton.IRModule.from_expr(body))
    assert relay.analysis.check_basic_block_normal_form(mod["main"])
