"""The Prelude's functions, and the natural numbers."""

import pytest

import baton
from baton import relay
from baton.relay.analysis import Feature, detect_feature
from baton.relay.prelude import Prelude
from baton.relay.testing import (
    add_nat_definitions,
    count,
    make_nat_expr,
    make_nat_value,
    run_opt_pass,
)
from support.language import module, plain, simplified, with_prelude

TYPES = {
    "id": "[A](A) -> A",
    "compose": "[A, B, C](fn (B) -> C, fn (A) -> B) -> fn (A) -> C",
    "flip": "[A, B, C](fn (A, B) -> C) -> fn (B, A) -> C",
    "iterate": "[A](fn (A) -> A, int32) -> fn (A) -> A",
    "hd": "[A](List[A]) -> A",
    "tl": "[A](List[A]) -> List[A]",
    "nth": "[A](List[A], int32) -> A",
    "update": "[A](List[A], int32, A) -> List[A]",
    "length": "[A](List[A]) -> int32",
    "sum": "(List[int32]) -> int32",
    "map": "[A, B](fn (A) -> B, List[A]) -> List[B]",
    "filter": "[A](fn (A) -> bool, List[A]) -> List[A]",
    "foldl": "[A, B](fn (A, B) -> A, A, List[B]) -> A",
    "foldr": "[A, B](fn (A, B) -> B, B, List[A]) -> B",
    "foldr1": "[A](fn (A, A) -> A, List[A]) -> A",
    "concat": "[A](List[A], List[A]) -> List[A]",
    "rev": "[A](List[A]) -> List[A]",
    "zip": "[A, B](List[A], List[B]) -> List[(A, B)]",
    "map_accumr": "[A, B, C](fn (A, B) -> (A, C), A, List[B]) -> (A, List[C])",
    "map_accuml": "[A, B, C](fn (A, B) -> (A, C), A, List[B]) -> (A, List[C])",
    "unfoldr": "[A, B](fn (A) -> Option[(A, B)], A) -> List[B]",
    "unfoldl": "[A, B](fn (A) -> Option[(A, B)], A) -> List[B]",
    "tmap": "[A, B](fn (A) -> B, Tree[A]) -> Tree[B]",
    "size": "[A](Tree[A]) -> int32",
}
HELPERS = """
def @twice(%x: int32) { %x * 2 }
def @minus(%a: int32, %b: int32) { %a - %b }
def @running(%total: int32, %x: int32) { (%total + %x, %total) }
def @down(%n: int32) { if (%n == 0) { None } else { Some((%n - 1, %n)) } }
def @list() { Cons(1, Cons(2, Cons(4, Nil))) }
def @tree() { Rose(1, Cons(Rose(2, Cons(Rose(3, Nil), Nil)), Cons(Rose(4, Nil), Nil))) }
"""
RESULTS = {
    "@id(3)": 3,
    "@compose(@twice, fn (%x) { %x + 1 })(3)": 8,
    "@flip(@minus)(1, 5)": 4,
    "(@iterate(@twice, 3)(1), @iterate(@twice, 0)(1))": (8, 1),
    "(@hd(@list()), @tl(@list()), @nth(@list(), 2))": (1, [2, 4], 4),
    "@update(@list(), 1, 9)": [1, 9, 4],
    "(@length(@list()), @sum(@list()), @length(Nil))": (3, 7, 0),
    "@map(@twice, @list())": [2, 4, 8],
    "@map(Some, Cons(1, Nil))": [("Some", 1)],
    "@filter(fn (%x) { %x != 2 }, @list())": [1, 4],
    "(@foldl(@minus, 0, @list()), @foldr(@minus, 1, @list()))": (-7, 2),
    "@foldr1(@minus, @list())": 3,
    "@concat(@list(), @rev(@list()))": [1, 2, 4, 4, 2, 1],
    "(@zip(@list(), @tl(@list())), @zip(Cons(0, Nil), @list()))": ([(1, 2), (2, 4)], [(0, 1)]),
    "@map_accumr(@running, 0, @list())": (7, [6, 4, 0]),
    "@map_accuml(@running, 0, @list())": (7, [3, 1, 0]),
    "(@unfoldr(@down, 3), @unfoldl(@down, 3))": ([3, 2, 1], [1, 2, 3]),
    "@tmap(@twice, @tree())": ("Rose", 2, [("Rose", 4, [("Rose", 6, [])]), ("Rose", 8, [])]),
    "@size(@tree())": 4,
    "@nat_nth(@list(), succ(zero))": 2,
    "@nat_update(@list(), succ(zero), 9)": [1, 9, 4],
    "@nat_iterate(@twice, @nat_add(succ(zero), @nat_double(succ(zero))))(1)": 8,
}


def test_the_prelude_has_these_types_and_functions():
    mod = baton.IRModule()
    p = Prelude(mod)
    assert p.mod is mod and len(mod.functions) == len(TYPES)
    assert {name: str(mod[getattr(p, name)].checked_type) for name in TYPES} == {
        name: f"fn {type_}" for name, type_ in TYPES.items()
    }
    assert mod.get_type("List") == (p.l, p.cons, p.nil)
    assert mod.get_type("Option") == (p.optional, p.some, p.none)
    assert mod.get_type("Tree") == (p.tree, p.rose)
    assert [x.name_hint for x in (p.cons, p.nil, p.some, p.none)] == ["Cons", "Nil", "Some", "None"]
    imported = baton.IRModule()
    imported.import_from_std("prelude.rly")
    baton.ir.assert_structural_equal(imported, mod)
    with pytest.raises(baton.UnsupportedError, match="the standard library has"):
        imported.import_from_std("../other.rly")


@pytest.mark.parametrize("is_evaluated", [False, True])
def test_results(is_evaluated):
    mod = with_prelude(f"{HELPERS} def @main() {{ ({', '.join(RESULTS)}) }}")
    if is_evaluated:
        mod = simplified(mod)
        assert not detect_feature(mod["main"]) & {Feature.fGlobalVar, Feature.fMatch}
    found = plain(relay.create_executor("debug", mod).evaluate()())
    assert dict(zip(RESULTS, found, strict=True)) == RESULTS


@pytest.mark.parametrize(
    "call", ["@hd(%l)", "@tl(%l)", "@nth(%l, 0)", "@foldr1(fn (%a, %b) { %a }, %l)"]
)
def test_what_an_empty_list_lacks_is_an_error(call):
    mod = with_prelude(f"def @main() {{ let %l: List[int32] = Nil; {call} }}")
    with pytest.raises(baton.TVMError, match="no clause"):
        relay.create_executor("debug", mod).evaluate()()


def test_numbers_may_be_thousands_deep():
    p = Prelude()
    add_nat_definitions(p)
    assert p.mod[p.double].checked_type == relay.FuncType([p.nat()], p.nat())
    assert all(p.mod.get_constructor(x.tag) is x for x in (p.z, p.s, p.cons, p.some, p.rose))
    executor = relay.create_executor("debug", p.mod)
    assert count(p, executor.evaluate(p.add(p.s(p.z()), make_nat_expr(p, 1050)))) == 1051
    assert count(p, executor.evaluate(p.double)(make_nat_value(p, 1050))) == 2100


def test_a_pass_may_be_run_with_the_prelude():
    p = Prelude()
    head = p.hd(p.cons(relay.const(1) + relay.const(2), p.nil()))
    folded = run_opt_pass(head, relay.transform.FoldConstant(), import_prelude=True)
    wanted = run_opt_pass(p.hd(p.cons(relay.const(3), p.nil())), relay.transform.InferType(), True)
    baton.ir.assert_structural_equal(folded, wanted)


def test_modules_do_not_share_changes():
    first = Prelude()
    first.mod[first.id] = module("fn () { 1 }")["main"]
    assert len(Prelude().mod["id"].params) == 1
