"""Relax's struct info, nodes, normal form and analyses."""

import pickle

import numpy as np
import pytest

import baton
from baton import relax, tir
from baton.ir import assert_structural_equal, structural_equal, structural_hash
from baton.script import relax as R
from support.relax_programs import function_of, operators_in

n, m = tir.Var("n", "int64"), tir.Var("m", "int64")
VECTOR = R.Tensor((4,), "float32")


def test_struct_info_has_its_fields_and_says_what_is_unknown():
    info = relax.TensorStructInfo((2, n), "int32")
    assert (info.dtype, info.ndim, len(info.shape), info.vdevice) == ("int32", 2, 2, None)
    assert isinstance(info.shape, relax.ShapeExpr) and info.shape.values == [2, n]
    assert (info.shape[0].value, info.shape[0].dtype, info.shape[1].name) == (2, "int64", "n")
    assert isinstance(info.shape[0], tir.IntImm) and info.shape[1] is n
    vague = relax.Var("x", R.Tensor).struct_info
    assert (vague.dtype, vague.ndim, vague.shape) == ("", -1, None)
    assert relax.TensorStructInfo().dtype == "float32"
    assert (R.Shape([n, 3]).values, R.Shape(ndim=2).values, R.Shape(ndim=2).ndim) == (
        [n, 3],
        None,
        2,
    )
    assert R.Tuple(VECTOR, R.Object).fields == [VECTOR, relax.ObjectStructInfo()]
    assert R.Callable([VECTOR], VECTOR) == relax.FuncStructInfo([VECTOR], VECTOR, purity=True)
    assert (R.Prim("int64").value, relax.PrimStructInfo(value=n).dtype) == (None, "int64")
    with pytest.raises(baton.TVMError, match="ndim cannot be 3"):
        relax.TensorStructInfo((1, 2), ndim=3)


def test_struct_info_compares_structurally():
    assert R.Tensor((n * 2, 4), "float32") == relax.TensorStructInfo([n + n, 4])
    assert hash(R.Tensor((n * 2, 4), "float32")) == hash(relax.TensorStructInfo([n + n, 4]))
    others = [(m, 4), (tir.Var("n", "int64"), 4), (n, 5), None]
    assert all(relax.TensorStructInfo((n, 4)) != relax.TensorStructInfo(x) for x in others)
    assert R.Tensor(ndim=1).is_base_of(VECTOR) and not VECTOR.is_base_of(R.Tensor(ndim=1))


def test_arithmetic_on_symbols():
    assert (n + 1 - 1, (4 * n) // 2, 3 - n + n, n * m) == (n, n * 2, 3, m * n)
    assert ((n + 1) // 2).substitute({n: 6}) == 3 and tir.min(n, 3).substitute({n: 9}) == 3
    with pytest.raises(baton.TVMError, match="divided by 0"):
        n // 0


def test_nodes_have_their_fields():
    x = relax.Var("x", VECTOR)
    assert issubclass(relax.DataflowVar, relax.Var)
    assert issubclass(relax.DataflowBlock, relax.BindingBlock)
    assert [relax.const(each).data.dtype for each in (1, 1.0, np.ones(2))] == [
        "int32",
        "float32",
        "float32",
    ]
    assert relax.const(1, "int64").struct_info == R.Tensor((), "int64")
    assert relax.PrimValue(3).struct_info == R.Prim("int64", 3)
    assert relax.ShapeExpr([n, 2]).struct_info == R.Shape([n, 2])
    pair = relax.Var("pair", R.Tuple(VECTOR, R.Shape))
    assert (pair[1].tuple_value, pair[1].index, pair[1].struct_info) == (pair, 1, R.Shape())
    branch = relax.If(relax.const(True), x, x)
    assert isinstance(branch.true_branch, relax.SeqExpr) and branch.false_branch.body is x
    call = relax.Call(relax.ExternFunc("f"), [x], sinfo_args=[VECTOR])
    assert (call.op.global_symbol, call.args, call.attrs) == ("f", [x], None)
    assert relax.BlockBuilder().normalize(call).struct_info == VECTOR
    assert isinstance(relax.GlobalVar("f")(x), relax.Call)


def test_operators_of_python_build_calls():
    x = relax.Var("x", VECTOR)
    calls = [x + x, x - x, x * x, x / x, x // x, x**x, -x, x < x, x <= x, x > x, x >= x]
    names = "add subtract multiply divide floor_divide power negative less less_equal greater"
    assert [each.op.name for each in calls] == [
        f"relax.{x}" for x in [*names.split(), "greater_equal"]
    ]
    assert (x + x).op is baton.ir.Op.get("relax.add")
    assert x.astype("int8").attrs.dtype == "int8"
    with pytest.raises(TypeError, match="convert 1 to an expression"):
        x + 1


def test_a_call_is_typed_when_it_is_normalized():
    x = relax.Var("x", VECTOR)
    call, wrong = x + x, x + relax.Var("y", R.Tensor((3,), "float32"))
    with pytest.raises(ValueError, match="normalized"):
        call.struct_info  # noqa: B018
    assert relax.BlockBuilder().normalize(call).struct_info == VECTOR
    with pytest.raises(baton.TVMError, match=r"relax.add cannot take \(R.Tensor\(\(4,\)"):
        relax.BlockBuilder().normalize(wrong)


def test_normal_form():
    x = relax.Var("x", VECTOR)
    a, b = relax.Var("a"), relax.Var("b")
    blocks = [
        relax.DataflowBlock([relax.VarBinding(a, (x * x) + (x - x))]),
        relax.BindingBlock([]),
        relax.DataflowBlock([relax.VarBinding(b, relax.Tuple([a, -a]))]),
    ]
    function = relax.BlockBuilder().normalize(relax.Function([x], relax.SeqExpr(blocks, b)))
    (block,) = function.body.blocks
    assert operators_in(function) == [
        f"relax.{x}" for x in ("multiply", "subtract", "add", "negative")
    ]
    assert [type(each.var) for each in block.bindings] == [
        *[relax.DataflowVar] * 2,
        relax.Var,
        relax.DataflowVar,
        relax.Var,
    ]
    assert function.ret_struct_info == R.Tuple(VECTOR, VECTOR)


def test_a_long_chain_needs_no_deep_stack():
    def chain(x):
        for _ in range(750):
            x = R.reshape(x + x, [-1])  # Each needs the struct info of all that is before it.
        return x

    mod = function_of(chain, VECTOR)
    assert len(mod["main"].body.blocks[0].bindings) == 1500
    assert relax.analysis.well_formed(mod) and structural_equal(mod, mod.clone())


def test_the_body_refines_the_result_less_its_own_symbols():
    x = relax.Var("x", R.Tensor((n,), "float32"))
    assert relax.Function([x], x, R.Tensor).ret_struct_info == x.struct_info
    y, z = relax.Var("y", R.Tensor(ndim=1)), relax.Var("z", R.Tensor((m,), "float32"))
    body = relax.SeqExpr([relax.BindingBlock([relax.MatchCast(z, y, z.struct_info)])], z)
    assert relax.Function([y], body).ret_struct_info == R.Tensor(None, "float32", ndim=1)
    assert relax.Function([y], y, VECTOR).ret_struct_info == VECTOR


def test_attributes_of_a_function():
    x = relax.Var("x", VECTOR)
    marked = relax.Function([x], x).with_attr("a", 1).with_attr({"b": "two"})
    assert dict(marked.attrs) == {"a": 1, "b": "two"} and dict(marked.without_attr("a").attrs) == {
        "b": "two"
    }


def program(names="xab", kinds=(relax.DataflowVar, relax.Var), symbol=n, order=1, cut=2, **attrs):
    info = R.Tensor((symbol,), "float32")
    x, a, b = (kind(name, info) for kind, name in zip((relax.Var, *kinds), names, strict=True))
    bindings = [relax.VarBinding(a, -x), relax.VarBinding(b, x + x)][::order]
    blocks = [relax.DataflowBlock(each) for each in (bindings[:cut], bindings[cut:]) if each]
    return relax.Function([x], relax.SeqExpr(blocks, b), attrs=attrs)


def test_what_counts_in_structural_equality():
    for same in (program("pqr"), program(symbol=m), pickle.loads(pickle.dumps(program()))):
        assert_structural_equal(program(), same)
        assert structural_hash(program()) == structural_hash(same)
    others = program(kinds=[relax.Var] * 2), program(symbol=4), program(order=-1), program(cut=1)
    assert not any(structural_equal(program(), each) for each in (*others, program(a=1)))


def test_a_module_holds_one_language():
    mod = baton.IRModule({"main": program()})
    x = baton.relay.var("x", shape=(1,))
    with pytest.raises(baton.TVMError, match="mix Relay and Relax"):
        mod["other"] = baton.relay.Function([x], x)
    with pytest.raises(baton.UnsupportedError, match="takes a Relay module"):
        baton.relay.transform.FoldConstant()(baton.relay.transform.InferType()(mod))
    with pytest.raises(baton.TVMError, match="takes a Relax module"):
        relax.build(baton.IRModule.from_expr(x), "llvm")


def test_analyses():
    function = relax.BlockBuilder().normalize(program())
    (x,), (first, second) = function.params, function.body.blocks[0].bindings
    assert relax.analysis.well_formed(function) and not relax.analysis.free_vars(function)
    assert relax.analysis.free_vars(function.body) == [x]
    assert relax.analysis.get_var2val(function) == {
        first.var: first.value,
        second.var: second.value,
    }
    seen = []
    relax.analysis.post_order_visit(second.value, seen.append)
    assert seen == [second.value.op, x, x, second.value]


def test_ill_formed_programs():
    x, y, local = relax.Var("x", VECTOR), relax.Var("y", VECTOR), relax.DataflowVar("l", VECTOR)
    open_ = relax.Var("o", R.Tensor((n,), "float32"))

    def is_fine(kind, var, value, result):
        body = relax.SeqExpr([kind([relax.VarBinding(var, value)])], result)
        return relax.analysis.well_formed(relax.Function([x], body), check_struct_info=False)

    assert is_fine(relax.DataflowBlock, y, x + x, y)
    assert not is_fine(relax.DataflowBlock, y, x + x + x, y)
    assert not is_fine(relax.DataflowBlock, local, x + x, local)
    assert not is_fine(relax.BindingBlock, local, x + x, x)
    assert not is_fine(relax.BindingBlock, y, y + x, y)
    assert not is_fine(relax.BindingBlock, x, x + x, x)
    assert not is_fine(relax.BindingBlock, open_, x, x)
    assert not is_fine(relax.DataflowBlock, y, relax.If(relax.const(True), x, x), y)


def test_a_dataflow_block_holds_no_impure_call():
    for purity in (True, False):
        mod = function_of(lambda f, x: f(x), R.Callable([VECTOR], VECTOR, purity), VECTOR)
        assert relax.analysis.well_formed(mod) == purity
