"""`relax.dpl`."""

import baton
from baton import relax
from baton.ir import assert_structural_equal
from baton.relax.dpl import (
    has_attr,
    has_dtype,
    is_const,
    is_expr,
    is_op,
    is_tuple,
    is_tuple_get_item,
    is_var,
    make_fused_bias_activation_pattern,
    rewrite_call,
    wildcard,
)
from baton.script import relax as R
from support.relax_programs import function_of, operators_in

n = baton.tir.Var("n", "int64")
MATRIX = R.Tensor((n, 4), "float32")
x, y, one = relax.Var("x", MATRIX), relax.Var("y", MATRIX), relax.const(1.0)
add = is_op("relax.add")


def test_leaves():
    assert wildcard().match(x + y) and is_const().match(one) and not is_const().match(x)
    assert is_var().match(x) and is_var("x").match(x) and not is_var("x").match(y)
    assert is_expr(x + y).match(x + y) and not is_expr(x + y).match(x * y)


def test_tuples():
    fields = [is_var("x"), is_const(), is_var("y")]
    assert is_tuple(fields).match(relax.Tuple([x, one, y]))
    assert not is_tuple(fields).match(relax.Tuple([y, x, one]))
    assert is_tuple(fields, unordered=True).match(relax.Tuple([y, x, one]))
    assert not is_tuple(fields, unordered=True).match(relax.Tuple([x, x, one]))
    item = R.split(x, 2)[1]
    assert [is_tuple_get_item(wildcard(), i).match(item) for i in (None, 0, 1)] == [
        True,
        False,
        True,
    ]


def test_calls_commute_and_a_reused_pattern_meets_one_node():
    same = wildcard()
    assert add(is_var(), is_const()).match(one + x)
    assert not is_op("relax.subtract")(is_var(), is_const()).match(one - x)
    assert add(same, same).match(x + x) and not add(same, same).match(x + y)
    assert not is_op("relax.where")(is_const()).match(R.where(one, x, y))
    assert is_op("relax.where")(is_const(), varg_default_wildcard=True).match(R.where(one, x, y))


def test_combining_and_narrowing():
    assert (is_const() | is_var()).match(x) and (is_var() & ~is_var("y")).match(x)
    assert not (is_var() & ~is_var("y")).match(y)
    softmax = is_op("relax.nn.softmax")(wildcard())
    assert [softmax.has_attr({"axis": a}).match(R.nn.softmax(x, 0)) for a in (0, 1)] == [
        True,
        False,
    ]
    assert has_attr({"axis": 0}).match(R.nn.softmax(x, 0)) and not has_dtype("int8").match(x)
    assert [wildcard().has_dtype(each).match(x) for each in ("float32", "int8")] == [True, False]
    assert [wildcard().has_shape(each).match(x) for each in ([n, 4], [4, 4])] == [True, False]
    assert [wildcard().has_struct_info(R.Tensor(ndim=k)).match(x) for k in (2, 1)] == [True, False]


def test_seeing_through_variables():
    weight, bias = R.Tensor((4, 4), "float32"), R.Tensor((4,), "float32")
    main = function_of(lambda x, w, b: R.nn.relu(b + R.matmul(x, w)), MATRIX, weight, bias)["main"]
    product, _, last = (each.value for each in main.body.blocks[0].bindings)
    pattern = make_fused_bias_activation_pattern("relax.matmul", True, "relax.nn.relu")
    assert not pattern.match(last) and pattern.extract_matched_expr(last) is None
    found = pattern.extract_matched_expr(last, relax.analysis.get_var2val(main))
    assert found[pattern] is last and found[pattern.args[0].args[0]] is product
    assert found[pattern.args[0].args[1]] is main.params[2]
    assert make_fused_bias_activation_pattern("relax.matmul").match(product)


def test_rewrite_call():
    inner = wildcard()
    main = function_of(lambda x: R.exp((e := R.tanh(x)) + e), MATRIX)["main"]
    doubled = rewrite_call(add(inner, inner), lambda _, found: found[inner] * R.const(2.0), main)
    assert_structural_equal(
        doubled, function_of(lambda x: R.exp(R.tanh(x) * R.const(2.0)), MATRIX)["main"]
    )

    negative = is_op("relax.negative")
    main = function_of(lambda x: R.exp(-(-R.tanh(x))), MATRIX)["main"]  # noqa: B002
    plain = rewrite_call(negative(negative(inner)), lambda _, found: found[inner], main)
    assert operators_in(plain) == ["relax.tanh", "relax.exp"] and relax.analysis.well_formed(plain)
    assert_structural_equal(rewrite_call(negative(inner), lambda call, _: call, main), main)
