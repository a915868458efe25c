"""The passes about lets and global functions."""

import pytest

import baton
from baton import relay
from baton.ir import assert_structural_equal
from baton.relay import Function, If, Let, transform
from baton.relay.testing import run_opt_pass
from support.expressions import apply, assert_becomes, assert_stays, function, primitive, tensors

x, y = tensors(x=(2, 3), y=(2, 3))
a, b, c, f = map(relay.var, "abcf")
flag, p = relay.var("flag", "bool"), relay.var("p", shape=(2, 3))
dce, inline_once = transform.DeadCodeElimination(), transform.DeadCodeElimination(inline_once=True)


def test_dead_lets_go_in_one_run():
    assert_becomes(dce, Let(a, -x, Let(b, -a, y)), y)
    assert_becomes(dce, Let(f, Function([p], f(p), p.type_annotation), x), x)
    assert_stays(dce, Let(a, -x, a))


def test_inline_once():
    assert_becomes(inline_once, Let(a, -x, Let(b, a + y, b * y)), (-x + y) * y)
    assert_stays(inline_once, Let(a, -x, a + a))
    assert_stays(inline_once, Let(a, -x, Function([p], a + p)(y)))
    shared = relay.exp(a)
    assert_stays(inline_once, Let(a, -x, shared + shared))


def test_effects_stay():
    cell = relay.RefCreate(x)
    writer = Function([], relay.RefWrite(a, y))
    for value in (relay.RefWrite(a, y), relay.RefRead(a), relay.nn.dropout(x), writer()):
        program = Let(a, cell, Let(b, value, relay.RefRead(a)))
        assert b.vid in [each.vid for each in relay.analysis.all_vars(run_opt_pass(program, dce))]
        blind = run_opt_pass(program, transform.DeadCodeElimination(ignore_impurity=True))
        assert b.vid not in [each.vid for each in relay.analysis.all_vars(blind)]
    assert_structural_equal(run_opt_pass(Let(a, cell, Let(b, writer, x)), dce), x)
    unknown = relay.var("unknown", relay.FuncType([], x.type_annotation))
    assert isinstance(run_opt_pass(Let(a, unknown(), x), dce), Let)


def test_a_normal_form():
    shared = -x
    assert_becomes(transform.ToANormalForm(), shared + shared, Let(a, -x, Let(b, a + a, b)))
    branches = If(flag, shared * y, shared)
    expected = Let(a, -x, Let(c, If(flag, Let(b, a * y, b), a), c))
    assert_becomes(transform.ToANormalForm(), branches, expected)
    assert_stays(transform.ToANormalForm(), expected)
    group = primitive(lambda q: relay.exp(-q), x)
    assert_becomes(transform.ToANormalForm(), group, Let(f, group.op, Let(a, f(x), a)))


def test_graph_normal_form():
    shared = -x
    assert_becomes(transform.ToGraphNormalForm(), Let(a, -x, Let(b, a, b + a)), shared + shared)
    assert_stays(transform.ToGraphNormalForm(), Let(f, Function([p], If(flag, p, p + f(p))), x))


def test_basic_block_normal_form():
    shared = -x
    expected = Let(a, -x, If(flag, a * y, a))
    assert_becomes(transform.ToBasicBlockNormalForm(), If(flag, shared * y, shared), expected)
    assert_stays(transform.ToBasicBlockNormalForm(), shared + shared)


def names(mod):
    return [each.name_hint for each in mod.get_global_vars()]


def test_remove_unused_functions():
    called, passed = relay.GlobalVar("called"), relay.GlobalVar("passed")
    mod = baton.IRModule({passed: function(-x), "unused": function(x)})
    mod[called], mod["main"] = function(Let(f, passed, x)), function(called(y))
    assert names(transform.RemoveUnusedFunctions(["called"])(mod.clone())) == ["called", "passed"]
    assert transform.RemoveUnusedFunctions()(mod) is mod
    assert names(mod) == ["called", "main", "passed"]


@pytest.mark.parametrize("compiler", [{}, {"Compiler": "mine"}])
def test_inline(compiler):
    inner, outer = relay.GlobalVar("inner"), relay.GlobalVar("outer")
    leaf = function(Let(a, -p, a * a)).with_attr({"Inline": 1, **compiler})
    middle = function(inner(x) + inner(y)).with_attr("Inline", 1)
    mod = baton.IRModule({inner: leaf, outer: middle, "main": function(outer(x, y))})
    assert names(transform.Inline()(mod)) == ["main"] and len(names(mod)) == 3
    main = apply(transform.Inline(), mod)
    assert relay.analysis.well_formed(main)
    first = main.body.args[0]
    assert first.op.attrs.Compiler == "mine" if compiler else isinstance(first, Let)


def test_inline_leaves_recursive_and_unmarked_functions():
    again, plain = relay.GlobalVar("again"), relay.GlobalVar("plain")
    recursive = Function([p], again(p), p.type_annotation).with_attr("Inline", 1)
    mod = baton.IRModule({again: recursive, plain: function(-x), "main": function(again(plain(y)))})
    assert_structural_equal(transform.Inline()(mod), mod)
