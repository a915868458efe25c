"""`save_json` and `load_json`."""

import json
import pickle

import numpy as np
import pytest

import baton
from baton import relay
from baton.ir import assert_structural_equal, load_json, save_json, structural_equal
from baton.relay.testing import run_infer_type
from support.language import plain, with_prelude


def again(value):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    text = save_json(value)
    json.loads(text, parse_constant=refuse)
    return load_json(text)


def test_an_expression_keeps_its_sharing_constants_types_and_spans():
    x = relay.var("x", shape=(relay.Any(), 2), span=relay.Span(relay.SourceName("f"), 1, 2, 3, 4))
    shared = relay.clip(x + relay.const(np.float32([np.nan, -0.0])), -np.inf, 1.5)
    body = run_infer_type(relay.Tuple([shared, shared, relay.const(1, "bfloat16")]))
    loaded = again(body)
    assert structural_equal(loaded, body, map_free_vars=True) and not structural_equal(loaded, body)
    assert loaded[0] is loaded[1] and loaded[0].op is relay.op.get("clip")
    assert loaded.checked_type == body.checked_type and loaded[0].args[0].args[0].span == x.span


def test_types_attributes_and_plain_values():
    t = relay.TypeVar("t")
    relation = relay.TypeRelation("Broadcast", [t, t], 1, None)
    generic = relay.FuncType([t, relay.RefType(t)], relay.TupleType([]), [t], [relation])
    attrs = baton.ir.make_node("DictAttrs", name='a\0"é', sizes=[1, [2**40]], rate=0.5, on=True)
    for value in (generic, attrs, [1, None, {"key": "value"}], 3):
        assert_structural_equal(again(value), value)
    assert again(attrs).sizes[1][0].dtype == "int64" and type(again(attrs)) is type(attrs)


def test_data_types_come_back_with_their_definitions():
    mod = with_prelude("def @main() { @rev(Cons(1, Cons(2, Nil))) }").with_attr("key", 1)
    loaded = again(mod)
    assert_structural_equal(loaded, mod)
    assert plain(relay.create_executor("debug", loaded).evaluate()()) == [2, 1]
    alone = again(mod["main"].body.args[0])
    assert alone.op.tag == mod.get_type("List")[1].tag
    assert plain(relay.create_executor("debug").evaluate(alone)) == [1, 2]


def test_a_graph_may_have_any_depth():
    chain = x = relay.var("x")
    for _ in range(3000):
        chain = -chain
    assert_structural_equal(again(function := relay.Function([x], chain)), function)


def damaged(**changes):
    return json.dumps(json.loads(save_json(relay.Tuple([]))) | changes)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("{", "not JSON"),
        ("[" * 100_000, "not JSON"),
        ('{"root": 1, "nodes": [], "attrs": {"tvm_version": "0.19"}}', "not written by Baton"),
        (damaged(version=2), "version 2"),
        (damaged(root={"node": 9}), "an earlier node"),
        (damaged(nodes=[{"kind": "os.system", "fields": []}]), "no kind of node 'os.system'"),
        (damaged(nodes=[{"kind": "Op", "fields": ["absent"]}]), "node 0: .*absent"),
        (damaged(nodes=[{"kind": "RefType", "fields": {}}]), "'value' is missing"),
        (damaged(nodes=[{"kind": "RefType", "fields": {"value": 1}}]), "cannot hold this int"),
        (damaged(nodes=[{"kind": "NDArray", "fields": ["object", ""]}]), "not supported"),
        (damaged(nodes=[{"kind": "NDArray", "fields": ["int8", "AA==", 2]}]), "damaged"),
    ],
    ids=range(11),
)
def test_bad_text_says_what_is_wrong(text, reason):
    with pytest.raises(baton.ModelError, match=reason):
        load_json(text)


def test_other_objects_are_refused():
    with pytest.raises(baton.UnsupportedError, match="cannot save a function"):
        save_json([again])


def test_pickle_takes_any_depth_and_keeps_variables_shared():
    body = x = relay.var("x", shape=(2,))
    for _ in range(2000):
        body = body + body
    variable, open_body, mod = pickle.loads(pickle.dumps((x, body, baton.IRModule.from_expr(body))))
    assert list(relay.analysis.free_vars(open_body)) == list(mod["main"].params) == [variable]
    assert_structural_equal(mod["main"], relay.Function([x], body))


def test_a_relation_holds_its_function_by_name():
    function = baton.ir.EnvFunc.get("tvm.relay.type_relation.Broadcast")
    attrs = baton.ir.make_node("attrs.TestAttrs", padding=(3, 4))
    relation = relay.TypeRelation(function, [relay.TensorType((2,))], 1, attrs)
    assert isinstance(relation, relay.TypeConstraint)
    assert again(relation) == relation and again(relation).name == function.name
    assert relation.args[0].astext() == "Tensor[(2), float32]"


def test_a_kind_must_exist():
    with pytest.raises(baton.ModelError, match=r"damaged.*TypeKind"):
        load_json(save_json(relay.TypeVar("A")).replace('"kind": 0', '"kind": 3'))
