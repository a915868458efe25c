"""What each pass does with constructors and matches, and which such programs compile."""

import numpy as np
import pytest

import baton
from baton import relay
from baton.contrib.relay_viz import RelayVisualizer
from baton.ir import assert_structural_equal
from baton.relay import transform
from baton.relay.analysis import (
    Feature,
    detect_feature,
    list_op_freqs,
    post_order_visit,
    well_formed,
)
from support.language import after, module, plain, run, simplified, with_gradient, with_prelude

DATA = {Feature.fConstructor, Feature.fMatch}


def program(text):
    """The definitions, with as much of the Prelude as they use."""
    text = text if text.lstrip().startswith(("def", "type")) else f"def @main{text}"
    return after(with_prelude(text), transform.RemoveUnusedFunctions())


def assert_main_is(mod, text):
    assert_structural_equal(mod["main"], program(text)["main"])


def nodes(root, kind):
    found = []
    post_order_visit(root, found.append)
    return [each for each in found if isinstance(each, kind)]


@pytest.mark.parametrize(
    ("before", "wanted"),
    [
        ("[T](%x: T) { @hd(Cons(%x, Nil)) }", "[T](%x: T) { %x }"),
        ("() { @map(@id, Cons(1, Cons(2, Nil))) }", "() { Cons(1, Cons(2, Nil)) }"),
        ("() { @nat_double(succ(zero)) }", "() { succ(succ(zero)) }"),
        ("() { match (1, 1) { (%a, %b) => %a + %b } }", "() { 2 }"),
        ("(%t: (int32, bool)) { match (%t) { (%a, _) => %a } }", "(%t: (int32, bool)) { %t.0 }"),
        (
            "(%n: nat) { match (%n, Some(3)) { (zero, None) => 1, (_, Some(%x)) => %x, _ => 0 } }",
            "(%n: nat) { 3 }",
        ),
        (
            "(%n: nat) { match (succ(%n)) { zero => 1 + 1, succ(zero) => 2 + 2, %m => 3 + 3 } }",
            "(%n: nat) { match (succ(%n)) { zero => 2, succ(zero) => 4, %m => 6 } }",
        ),
        (
            "() -> int32 { match? (zero) { succ(_) => 1 } }",
            "() -> int32 { match? (zero) { succ(_) => 1 } }",
        ),
    ],
)
def test_partial_evaluation(before, wanted):
    assert_main_is(simplified(program(before)), wanted)


def test_partial_evaluation_forgets_refs_after_an_open_match():
    mod = program("""(%n: nat) {
      let %r = ref(1); match (%n) { zero => ref_write(%r, 2), _ => () }; ref_read(%r) }""")
    _, zero, succ = mod.get_type("nat")
    assert [run(simplified(mod), each) for each in (zero(), succ(zero()))] == [[2], [1]]


def test_dead_code_elimination():
    mod = program("""(%n: nat, %f: Option[fn () -> ()], %r: ref(int32)) {
      let %built = succ(%n);
      let %partial = match? (%n) { zero => 1 };
      let %writes = match (%n) { zero => ref_write(%r, 1), _ => () };
      match? (%f) { Some(%g) => let %calls = %g(); () } }""")
    kept = nodes(after(mod, transform.DeadCodeElimination())["main"], relay.Let)
    assert sorted(each.var.name_hint for each in kept) == ["calls", "writes"]


def test_eta_expansion_wraps_a_constructor_that_is_not_called():
    signature = "[A]() -> (fn (A, List[A]) -> List[A])"
    mod = program(f"{signature} {{ Some(1); Cons }}")
    wanted = f"{signature} {{ Some(1); fn [B](%x: B, %xs: List[B]) {{ Cons(%x, %xs) }} }}"
    assert_main_is(after(mod, transform.EtaExpand(expand_constructor=True)), wanted)


def test_each_clause_is_a_scope_for_the_normal_forms():
    mod = program("""(%n: nat, %x: int32) {
      %0 = -%x; %1 = abs(%x); match (%n) { zero => Some(%0), succ(_) => Some(%0 + %1 * %1) } }""")
    assert_main_is(
        after(mod, transform.ToBasicBlockNormalForm()),
        """(%n: nat, %x: int32) { let %s = -%x;
          match (%n) { zero => Some(%s), succ(_) => %1 = abs(%x); Some(%s + %1 * %1) } }""",
    )
    normal = after(mod, transform.ToANormalForm())
    assert_main_is(
        normal,
        """(%n: nat, %x: int32) { let %s = -%x;
          let %r = match (%n) {
            zero => let %a = Some(%s); %a,
            succ(_) => let %b = abs(%x); let %c = %b * %b; let %d = %s + %c; let %e = Some(%d); %e,
          }; %r }""",
    )
    assert_structural_equal(after(normal, transform.ToGraphNormalForm()), mod)


def test_dialect_passes_work_inside_clauses():
    mod = program("""(%o: Option[int32]) { match (%o) {
      Some(%x) => Some(abs(%x) * abs(%x) + (1 + 2)),
      None => match (Some(1 + 1)) { %y => %y } } }""")
    with baton.transform.PassContext(opt_level=3):
        changed = after(mod, transform.FoldConstant(), transform.EliminateCommonSubexpr())
        fused = after(changed, transform.FuseOps())
    wanted = """(%o: Option[int32]) { match (%o) {
      Some(%x) => %0 = abs(%x); Some(%0 * %0 + 3), None => match (Some(2)) { %y => %y } } }"""
    assert_main_is(changed, wanted)
    built = fused["main"].body.clauses[0].rhs
    assert built.op is mod.get_type("Option")[1] and built.args[0].op.attrs["Primitive"] == 1
    assert list_op_freqs(built.args[0].op) == {"abs": 1, "multiply": 1, "add": 1}


def test_continuations_are_shared_by_the_clauses_and_skip_constructors():
    mod = program("(%x: int32) { 1 + match (Some(%x)) { Some(%y) => %y, None => 0 } }")
    converted = transform.to_cps(mod["main"], mod)
    [match] = nodes(converted, relay.Match)
    called = {x.op for each in match.clauses for x in nodes(each.rhs, relay.Call)}
    assert len(called) == 1 and called <= {each.var for each in nodes(converted, relay.Let)}
    assert [
        len(x.args) for x in nodes(converted, relay.Call) if isinstance(x.op, relay.Constructor)
    ] == [1]
    assert run(mod.with_function("main", transform.un_cps(converted)), 4) == [5]


def test_gradients_go_through_data_types():
    mod = program("""(%x: float32) {
      @foldl(fn (%a, %b) { %a * %b }, @nat_iterate(fn (%y) { %y + %y }, succ(succ(zero)))(%x),
             Cons(%x, Cons(3f, Nil))) }""")
    assert run(with_gradient(mod), 2.0) == run(with_gradient(mod), 2.0, kind="graph") == [48, 48]


@pytest.mark.parametrize(
    ("text", "mode", "reason"),
    [
        ("(%x: float32) { Some(%x); %x }", "first_order", "cannot have data types"),
        ("(%x: float32) { match (%x) { %y => %y } }", "first_order", "cannot have match"),
        ("(%x: float32) { Some(%x) }", "higher_order", "Option"),
        ("type T { Box(float32) } def @main(%x: float32) { Box(%x); %x }", "higher_order", "Box"),
    ],
)
def test_what_gradients_refuse(text, mode, reason):
    with pytest.raises(baton.TVMError, match=reason):
        with_gradient(program(text), mode)


@pytest.mark.sampled(every=3)
@pytest.mark.parametrize(
    "name",
    ["LambdaLift", "Inline", "LazyGradientInit", "ToANormalForm", "FuseOps", "AnnotateSpans"],
)
def test_a_pass_takes_the_whole_prelude(name):
    mod = with_prelude("""def @wrap(%x: int32, Inline=1) { match (%x) { %y => Rose(%y, Nil) } }
      def @main(%x: int32) { @tmap(fn (%y) { %y + %x }, Rose(1, Cons(@wrap(2), Nil))) }""")
    changed = getattr(transform, name)()(mod)
    assert all(map(well_formed, changed.functions.values()))
    assert plain(relay.create_executor("debug", changed).evaluate()(5)) == (
        "Rose",
        6,
        [("Rose", 7, [])],
    )


@pytest.mark.parametrize(
    ("text", "results"),
    [
        ("(%x: int32) { @sum(@map(fn (%y) { %y * %x }, Cons(%x, Cons(1, Nil)))) }", [12, 2]),
        (
            """(%x: int32) {
              match (if (%x > 0) { Some(%x) } else { None }) { Some(%y) => %y * 2, None => 7 } }""",
            [6, 7],
        ),
        ("(%x: int32) { -%x }", [-3, 2]),
    ],
    ids=["lists", "a branch", "only definitions"],
)
def test_data_types_that_vanish_compile(text, results):
    mod = with_prelude(f"def @main{text}")
    for model in (relay.build(mod, "llvm").model, baton.compile(mod)):
        assert [x for n in (3, -2) for x in model.run({"x": np.int32(n)}).values()] == results


@pytest.mark.parametrize(
    "text",
    ["(%l: List[int32]) { @sum(%l) }", "(%l: List[int32]) { %l }", "(%x: int32) { Some(%x) }"],
)
def test_others_point_to_the_vm(text):
    for build in (lambda mod: relay.build(mod, "llvm"), baton.compile):
        with pytest.raises(baton.UnsupportedError, match=r"data type.*relay\.vm"):
            build(program(text))


def test_the_visualizer_draws_a_match(capsys):
    RelayVisualizer(program("(%n: nat) { match (%n) { zero => 1, succ(_) => 2 } }")).render()
    assert "@main" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("text", "result"),
    [
        ("(%x: int32) { @sum(@map(@id, @map(fn [A](%y: A) { %y }, Cons(%x, Cons(1, Nil))))) }", 4),
        (
            """def @total(%then: fn (int32) -> int32, %l: List[int32]) -> int32 {
              match (%l) {
                Cons(%x, %rest) => %0 = fn (%n) { %x + %then(%n) }; @total(%0, %rest),
                Nil => %then(0),
              } }
            def @main(%x: int32) { @total(@id, Cons(%x, Cons(%x, Nil))) }""",
            6,
        ),
        (
            """(%x: int32) {
              let %last = fn [A](%l: List[A], %or: A) -> A {
                match (%l) { Cons(%h, %t) => %last(%t, %h), Nil => %or } };
              %last(Cons(fn () { 1 }, Cons(fn () { %x }, Nil)), fn () { 0 })() + %last(Nil, 2) }""",
            5,
        ),
    ],
    ids=["generic functions", "continuations", "local recursion"],
)
def test_defunctionalization(text, result):
    mod = program(text)
    mod["main"] = transform.Defunctionalization(mod["main"], mod)
    mod = after(mod, transform.RemoveUnusedFunctions())
    for function in mod.functions.values():
        assert not function.type_params and Feature.fFunction not in detect_feature(function.body)
        assert not any("fn" in str(each.checked_type) for each in nodes(function, relay.Var))
    assert detect_feature(mod) >= DATA and run(mod, 3) == [result]


@pytest.mark.parametrize("text", ["fn [A](%x: A) { %x }", "fn (%f: fn () -> ()) { %f() }"])
def test_defunctionalization_needs_a_first_order_signature(text):
    mod = module(text)
    with pytest.raises(baton.TVMError, match="not generic, and neither takes nor gives functions"):
        transform.Defunctionalization(mod["main"], mod)
