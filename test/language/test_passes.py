"""The passes about the functional language, on programs whose results are known."""

import pytest

import baton
from baton import relay
from baton.ir import assert_structural_equal
from baton.relay import transform
from baton.relay.analysis import Feature, detect_feature
from baton.relay.testing import count_ops, run_infer_type
from support.language import REFS, after, module, run, simplified, with_gradient

SUM = "fn (%n: int32) -> int32 { if (%n == 0) { 0 } else { %n + %sum(%n - 1) } }"
BRANCHING = """fn (%c: bool) {
  let %r = ref(fn () { 0f });
  if (%c) { ref_write(%r, fn () { 1f }) } else { ref_write(%r, fn () { 2f }) };
  ref_read(%r)()
}"""


@pytest.mark.parametrize(
    ("before", "expected"),
    [
        ("fn [T](%x: T) { (4f, %x).1 }", "fn [T](%x: T) { %x }"),
        ("fn () { fn (%d: float32) { %d + %d }(4f) }", "fn () { 8f }"),
        ("fn () { zeros(shape=[], dtype=float32) }", "fn () { 0f }"),
        (f"fn () {{ let %sum = {SUM}; %sum(10) }}", "fn () { 55 }"),
        ("fn (%x: int) { if (1 < 2) { %x } else { -%x } }", "fn (%x: int) { %x }"),
        ("fn (%x: int) { %0 = -%x; %0 * %0 }", "fn (%x: int) { let %y = -%x; %y * %y }"),
        (
            "fn (%d: int) { let %r = ref(%d); ref_write(%r, ref_read(%r) * %d); ref_read(%r) }",
            "fn (%d: int) { %d * %d }",
        ),
        (
            "fn (%x: int) { let %g = fn [A](%a: A) { fn () { %a } }(%x); fn () { %g() } }",
            "fn (%x: int) { fn () { %x } }",
        ),
        (
            "def @loop[T](%x: T) -> T { @loop(%x) } def @main() { @loop(1) }",
            "def @loop[T](%x: T) -> T { @loop(%x) } def @main() { @loop(1) }",
        ),
        *(
            (same, same)
            for same in [
                "fn (%x: int) { zeros_like(%x) + %x }",
                "fn () { let %d = nn.dropout(1f); %d.0 }",
                "fn (%x: float) { fn (%p: float, Primitive=1) { exp(%p) }(%x) }",
                'fn () { take(1, 5, mode="error") }',
                # What a cell holds is forgotten after an unknown call, and in a closure.
                "fn (%f: fn (ref(int)) -> ()) {let %r = ref(1); %f(%r); let %v = ref_read(%r); %v}",
                "fn () { let %r = ref(1); fn () { let %v = ref_read(%r); %v } }",
            ]
        ),
        (
            "fn (%s: ref(int)) { let %r = ref(1); ref_write(%s, 2); ref_read(%r) }",
            "fn (%s: ref(int)) { ref_write(%s, 2); let %v = ref_read(ref(1)); %v }",
        ),
    ],
)
def test_partial_evaluation(before, expected):
    assert_structural_equal(simplified(module(before)), module(expected))


def test_partial_evaluation_names_everything_deletes_nothing_and_works_in_place():
    mod = module("fn (%x: int) { let %r = ref(%x); (ref_read(%r), 1).0 + 2 }")
    assert transform.PartialEvaluate()(mod) is mod
    lets = "let %r = ref(%x); let %a = 1; let %b = (%x, %a); let %c = 2; let %d = %x + %c;"
    assert_structural_equal(mod.typed(), module(f"fn (%x: int) {{ {lets} %d }}"))


def test_recursion_that_does_not_shrink_is_unfolded_once():
    mod = simplified(module(f"fn (%k: int) {{ let %sum = {SUM}; %sum(%k) }}"))
    assert count_ops(mod["main"])["equal"] == 2
    assert run(mod, 4) == [10]


@pytest.mark.parametrize(
    ("body", "stays"),
    [
        ("ref_write(%r, 2); 0", False),
        ("let %s = %r; if (%c) { ref_write(%s, 2) } else { () }; 0", False),
        ("let %f = fn () { ref_write(%r, 2) }; %f(); 0", False),
        ("let %s = ref(%r); ref_write(%s, %r); 0", False),
        ("ref_write(%r, 2); ref_read(%r)", True),
        ("ref_write(%r, 2); (%r,)", True),
    ],
)
def test_cells_that_are_never_read_and_never_escape_go(body, stays):
    mod = module(f"fn (%c: bool) {{ let %r = ref(1); {body} }}")
    left = detect_feature(after(mod, transform.DeadCodeElimination())) & REFS
    assert Feature.fRefWrite in left if stays else not left


def test_a_dead_write_keeps_the_effect_of_its_value():
    text = (
        "fn () { let %a = ref(1); let %b = ref(()); ref_write(%b, ref_write(%a, 2)); ref_read(%a) }"
    )
    assert run(after(module(text), transform.DeadCodeElimination())) == [2]


def test_a_dead_write_keeps_the_effect_of_making_its_cell():
    body = "let %a = ref(1); ref_write(ref(ref_write(%a, 2)), ()); ref_read(%a)"
    assert run(transform.DeadCodeElimination()(module(f"fn () {{ {body} }}"))) == [2]


def test_eta_expansion():
    aux = "def @aux(%x: int) { %x } "
    mod = module(aux + "def @main() { (@aux, @aux(1)) }")
    wrapped = "fn (%x: int) { @aux(%x) }"
    expected = module(aux + f"def @main() {{ ({wrapped}, {wrapped}(1)) }}")
    assert_structural_equal(transform.EtaExpand(expand_constructor=True)(mod.clone()), mod)
    assert_structural_equal(transform.EtaExpand(expand_global_var=True)(mod), expected)
    assert_structural_equal(mod, expected)
    whole = transform.EtaExpand()(module("fn (%x: int) { -%x }"))
    assert_structural_equal(whole, module("fn (%y: int) { fn (%x: int) { -%x }(%y) }"))


def test_lambda_lifting():
    mod = module("fn (%x: int) { let %f = fn (%n: int) -> int { %f(%x) }; (%f, fn () { 1 }) }")
    expected = """
        def @lifted_name(%x: int, Closure=1) -> fn (int) -> int {
          fn (%n: int) -> int { @lifted_name(%x)(%x) }
        }
        def @lifted_name1() { 1 }
        def @main(%x: int) { let %f = @lifted_name(%x); (%f, @lifted_name1) }"""
    assert_structural_equal(after(mod, *[transform.LambdaLift()] * 2), module(expected))


def test_cps_changes_inner_function_types_too():
    twice = module("fn [T](%f: fn (T) -> T, %x: T) { %f(%f(%x)) }")["main"]
    expected = """fn [T, R](%f: fn (T, fn (T) -> R) -> R, %x: T, %k: fn (T) -> R) {
      let %then = fn (%y: T) { %f(%y, %k) }; %f(%x, %then) }"""
    assert_structural_equal(run_infer_type(transform.to_cps(twice)), module(expected)["main"])


def test_cps_gives_globals_twins():
    mod = module("def @sum" + SUM[3:].replace("%sum", "@sum") + "def @main() { @sum(4) }")
    with pytest.raises(baton.ModelError, match="needs its module"):
        transform.to_cps(mod["main"])
    with pytest.raises(baton.ModelError, match="what to_cps gives"):
        transform.un_cps(mod["main"])
    mod["main"] = transform.un_cps(transform.to_cps(mod["main"], mod))
    assert "sum_cps" in mod and run(mod) == [10]


@pytest.mark.parametrize(
    "mod",
    [
        module(BRANCHING),
        with_gradient(module("fn (%c: bool) { if (%c) { 1f } else { 2f } }")),
        with_gradient(
            module("""fn (%c: bool, %x: float, %y: float) {
              let %f = fn (%v: float) { if (%c) { %v * %x } else { %y } }; %f(%f(%x)) + %y }""")
        ),
    ],
    ids=["closures", "constants", "two calls"],
)
def test_no_cell_is_left_after_cps(mod):
    generic = run_infer_type(transform.to_cps(mod["main"]))
    plain = simplified(baton.IRModule.from_expr(transform.un_cps(generic)))
    assert not detect_feature(simplified(baton.IRModule.from_expr(generic))) & REFS
    assert not detect_feature(plain) & REFS
    for flag in (False, True):
        arguments = [flag, 2.0, 3.0][: len(mod["main"].params)]
        assert run(plain, *arguments) == run(mod, *arguments)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("%x + zeros_like(%y)", "%x"),
        ("ones_like(%y) * %x", "%x"),
        ("%x * zeros_like(%y)", "zeros_like(%y)"),
        ("(%x + ones_like(%y), %x * %y)", "(%x + ones_like(%y), %x * %y)"),
        ("%s + zeros_like(%y)", "%s + zeros_like(%y)"),
    ],
)
def test_lazy_cells_skip_what_changes_nothing(body, expected):
    start = "fn (%x: Tensor[(2), float], %y: Tensor[(2), float], %s: float)"
    lazy = transform.LazyGradientInit()(module(f"{start} {{ {body} }}"))
    assert all(f"{name}GradCell" in lazy for name in ("From", "Add", "Multiply"))
    assert_structural_equal(simplified(lazy)["main"], module(f"{start} {{ {expected} }}")["main"])


def test_passes_have_relays_names_and_levels():
    names = ["PartialEvaluate", "EtaExpand", "LambdaLift", "FirstOrderGradient", "LazyGradientInit"]
    infos = [getattr(relay.transform, name)().info for name in names]
    assert [each.name for each in infos] == ["PartialEval", *names[1:]]
    assert [each.opt_level for each in infos] == [1, 1, 1, 0, 2]
