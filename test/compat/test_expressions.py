"""Expressions, types, builders and modules."""

import copy
import importlib
import inspect
import pickle

import numpy as np
import pytest

import baton
from baton import relay
from baton.ir.dialect import SCHEMAS
from support.expressions import function, tensors

x, y = tensors(x=(2, 3), y=(2, 3))


@pytest.mark.parametrize(
    "name",
    """ir ir.instrument ir.transform runtime testing relay.expr relay.expr_functor relay.function
    relay.ty relay.analysis relay.build_module relay.transform relay.op relay.op.op relay.op.nn
    relay.nn relay.op.annotation relay.testing relay.testing.temp_op_attr relay.module
    contrib.graph_executor contrib.graph_runtime""".split(),  # noqa: SIM905
)
def test_submodules_import(name):
    assert importlib.import_module(f"baton.{name}").__name__.startswith("baton.")


def test_nodes_go_by_identity_and_are_immutable():
    a, b = relay.var("a"), relay.var("a")
    assert a != b and len({a, b, a}) == 2 and a.same_as(a) and a.vid is not b.vid
    assert copy.deepcopy(a) is a
    with pytest.raises(AttributeError):
        (a + b).args = [a]
    with pytest.raises(ValueError, match="InferType"):
        _ = (x + y).checked_type


def test_var_annotations():
    assert relay.var("a", "int32").type_annotation == relay.scalar_type("int32")
    assert relay.var("a", dtype="int8").type_annotation is None
    assert relay.var("a", shape=(), dtype="uint1").type_annotation.dtype == "bool"
    with pytest.raises(ValueError, match="not both"):
        relay.var("a", "int32", shape=(1,))


@pytest.mark.parametrize(
    ("value", "dtype", "stored"),
    [
        (1, None, "int32"),
        (1.0, None, "float32"),
        (True, None, "bool"),
        (np.ones(2), None, "float32"),
        (np.ones(2, "int8"), None, "int8"),
        (1, "float64", "float64"),
        (baton.nd.array(np.ones(2)), None, "float64"),
    ],
)
def test_const_narrows_unless_told(value, dtype, stored):
    assert relay.const(value, dtype).data.dtype == stored


def test_infix_operators():
    built = [x + y, x - y, x * y, x / y, -x, x < y, x <= y, x > y, x >= y, x.astype("int8")]
    names = "add subtract multiply divide negative less less_equal greater greater_equal cast"
    assert [call.op.name for call in built] == names.split()
    assert built[0].attrs is None and built[0].op is relay.op.get("add") is baton.ir.Op.get("add")
    for bad in (lambda: x + 1, lambda: 2.0 * x, lambda: relay.add(x, 1), lambda: np.ones(2) + x):
        with pytest.raises(TypeError):
            bad()


def test_tuples_and_wrappers():
    assert len(relay.Tuple([x, y])) == 2 and relay.Tuple([x, y])[1] is y
    parts = relay.split(x, [1, 2], axis=1)
    assert len(parts) == 3 and parts[0] is not parts[0] and not isinstance(parts, relay.Expr)
    assert parts[2].tuple_value is parts.astuple() and len(relay.split(x, 2)) == 2
    assert len(relay.nn.batch_norm(x, y, y, y, y)) == 3
    assert relay.nn.dropout(x).index == 0 and len(relay.nn.dropout_raw(x)) == 2
    assert isinstance(relay.concatenate([x, y], 0).args[0], relay.Tuple)


def test_attributes_are_stored_as_relay_stores_them():
    attrs = relay.nn.conv2d(x, y, strides=2, padding=(1, 2), kernel_size=3).attrs
    assert (attrs.strides, attrs["padding"], attrs.channels) == ([2, 2], [1, 2, 1, 2], None)
    assert attrs.get_int_tuple("kernel_size") == (3, 3) and attrs.get_int("groups") == 1
    assert attrs.get_str("data_layout") == "NCHW" and attrs.groups.value == 1
    assert isinstance(attrs.strides[0], baton.tir.IntImm) and "out_dtype" in attrs.keys()  # noqa: SIM118
    assert dict(relay.nn.conv2d(x, y, **attrs).attrs) == dict(attrs)
    assert relay.nn.max_pool3d(x, padding=1).attrs.padding == [1] * 6
    assert relay.sum(x, axis=-1).attrs.axis == [-1] and relay.squeeze(x, 0).attrs.axis == [0]
    assert relay.strided_slice(x, [0], [1]).attrs.strides == [1]
    assert relay.zeros(4, np.float32).attrs.shape == [4]
    assert type(relay.clip(x, 0, 6).attrs.a_max) is float
    assert relay.nn.pad(x, [(0, 1), (1, 0)], 2).args[1].data.numpy() == 2
    assert relay.variance(x, 1).args[1].attrs.keepdims


def test_bad_attributes_say_what_is_wrong():
    with pytest.raises(TypeError, match=r"nn.relu.*alpha"):
        relay.nn.relu(x, alpha=1)
    with pytest.raises(baton.TVMError, match="needs ints as newshape"):
        relay.reshape(x, "flat")
    with pytest.raises(baton.TVMError, match="must be known"):
        relay.sum(x, axis=y)
    with pytest.raises(baton.TVMError, match="no operator"):
        relay.op.get("nn.unheard_of")


def test_every_operator_has_a_builder():
    # As in TVM, these take their attributes under other names than they store them.
    renamed = ("device_copy", "matrix_set_diag", "on_device", "unique")
    for name in baton.ir.Op.list_op_names():
        builder = relay
        for part in name.split("."):
            builder = getattr(builder, part)
        is_alike = set(SCHEMAS[name].attributes) <= set(inspect.signature(builder).parameters)
        assert is_alike != (name in renamed), name


def test_operator_attributes_go_by_level():
    op = relay.op.get("exp")
    assert op.get_attr("TOpPattern") == relay.op.OpPattern.ELEMWISE
    baton.ir.register_op_attr("exp", "note", "ten")
    baton.ir.register_op_attr("exp", "note", "nine", level=9)
    with pytest.raises(baton.TVMError, match="already"):
        baton.ir.register_op_attr("exp", "note", "again")
    with relay.testing.temp_op_attr.TempOpAttr("exp", "note", "brief"):
        assert op.get_attr("note") == "brief"
    assert op.get_attr("note") == "ten"
    op.reset_attr("note")
    assert not op.has_attr("note")


def test_function_attributes():
    plain = function(x + y)
    marked = plain.with_attr("Primitive", baton.tir.IntImm("int32", 1))
    assert not plain.attrs and len(marked.attrs) == 1 and marked.body is plain.body
    assert "Primitive" in marked.attrs and marked.attrs.get("Compiler") is None
    assert marked.attrs.Primitive.value == 1 and list(marked.attrs.items()) == [("Primitive", 1)]


def test_types_are_structural():
    def generic():
        a = relay.TypeVar("a", relay.TypeKind.Type)
        return relay.FuncType([a], relay.TupleType([a, relay.RefType(a)]), [a])

    assert generic() == generic() and relay.TypeVar("a") != relay.TypeVar("a")
    assert relay.TensorType((2, relay.Any())) == relay.TensorType([2, relay.Any()], "float32")
    assert relay.TensorType((2,)) != relay.TensorType((2,), "int32")
    assert x.type_annotation.concrete_shape == (2, 3) and x.type_annotation.shape[1].value == 3


def test_scope_builder():
    builder, flag = relay.ScopeBuilder(), relay.var("flag", "bool")
    total = builder.let("total", x + y)
    with builder.if_scope(flag):
        builder.ret(total)
    with builder.else_scope():
        builder.ret(y)
    v = relay.var("v")
    baton.ir.assert_structural_equal(builder.get(), relay.Let(v, x + y, relay.If(flag, v, y)))


def test_module_is_a_table_of_functions():
    mod, key = baton.IRModule({"b": function(x + y)}), relay.GlobalVar("a")
    mod[key] = function(-x)
    mod["a"] = function(-y)
    assert [each.name_hint for each in mod.get_global_vars()] == ["a", "b"]
    assert mod.get_global_var("a") is key and mod[key].body.args[0] is y
    assert baton.ir.structural_equal(baton.IRModule(mod.functions), mod)
    assert mod.with_attr("k", 1).attrs["k"] == 1 and not mod.attrs
    del mod["a"]
    assert "a" not in mod and "b" in mod
    with pytest.raises(baton.TVMError, match="no function @a"):
        mod["a"]
    with pytest.raises(baton.TVMError, match="free variables: %y"):
        mod["c"] = relay.Function([x], x + y)


def test_from_expr():
    assert baton.IRModule.from_expr(y + x)["main"].params == [y, x]
    assert "f" in baton.IRModule.from_expr(function(x).with_attr("global_symbol", "f"))


def test_a_shape_may_be_an_expression_that_folds():
    rows = relay.take(relay.shape_of(x + y), relay.const(1))
    for given in ([rows, -1], [relay.const(3), baton.tir.const(-1, "int64")]):
        assert relay.op.transform.reshape(x, given).attrs.newshape == [3, -1]
    assert relay.zeros(relay.shape_of(x), "int32").attrs.shape == [2, 3]
    for unknown in (relay.var("s", shape=(2,), dtype="int32"), relay.shape_of(relay.var("u"))):
        assert relay.reshape(x, unknown).op.name == "dyn.reshape"


def test_modules_pickle_before_and_after_passes():
    mod = baton.IRModule.from_expr(x + relay.exp(relay.const(0.0)))
    for each in (mod, relay.transform.FoldConstant()(mod)):
        baton.ir.assert_structural_equal(pickle.loads(pickle.dumps(each)), each)
