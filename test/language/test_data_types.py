"""Algebraic data types: definitions, inference, kinds, completeness, equality, text and values."""

import pickle

import numpy as np
import pytest

import baton
from baton import relay
from baton.ir import assert_structural_equal, structural_equal, structural_hash
from baton.parser import ParseError
from baton.relay import Clause, Match, PatternConstructor, PatternTuple, PatternVar, PatternWildcard
from baton.relay.analysis import (
    all_vars,
    bound_vars,
    check_kind,
    free_vars,
    unmatched_cases,
    well_formed,
)
from baton.relay.backend.interpreter import ConstructorValue, RefValue
from baton.relay.testing import run_infer_type
from baton.runtime.container import ADT, tuple_object
from support.language import HEADER, module, plain, with_prelude

INT, UNIT, WILD = relay.scalar_type("int32"), relay.TupleType([]), PatternWildcard()
ONE, TWO = relay.const(1), relay.const(2)
SHAPES = """type Shape[T] { Dot, Line(T, T), }
def @start[T](%s: Shape[T], %other: T) -> T {
  match (%s) { Line(%a, _) => %a, Dot => { %other }, }
}"""
LISTS = relay.prelude.Prelude()
rlist, cons, nil = LISTS.mod.get_type("List")


def shapes(name="Shape", complete=True):
    """The module of SHAPES, built from Python."""
    shape, held, mod = relay.GlobalTypeVar(name), relay.TypeVar("T"), baton.IRModule()
    dot, line = relay.Constructor("Dot", [], shape), relay.Constructor("Line", [held, held], shape)
    assert dot.tag == -1
    mod[shape] = relay.TypeData(shape, [held], [dot, line])
    t = relay.TypeVar("T")
    s, other, a = relay.Var("s", shape(t)), relay.Var("other", t), relay.Var("a")
    clauses = [
        Clause(PatternConstructor(line, [PatternVar(a), WILD]), a),
        Clause(PatternConstructor(dot), other),
    ]
    mod["start"] = relay.Function([s, other], Match(s, clauses, complete), t, [t])
    return mod


def evaluate(mod, expr=None):
    return relay.create_executor("debug", mod).evaluate(expr)


def test_a_module_holds_definitions():
    mod = shapes()
    shape, dot, line = mod.get_type("Shape")
    assert mod.get_global_type_var("Shape") is shape and mod.get_global_type_vars() == [shape]
    assert mod.type_definitions.items()[0] == (shape, mod[shape]) and shape in mod
    assert mod[shape].constructors == [dot, line] and line.belong_to is shape
    assert mod.get_constructor(line.tag) is line
    carried, updated = (
        baton.IRModule.from_expr(ONE, type_defs=mod.type_definitions),
        baton.IRModule(),
    )
    updated.update(mod)
    assert carried[shape] is updated[shape] is mod[shape]
    updated[shape] = relay.TypeData(shape, [], [])
    assert not updated[shape].constructors and mod[shape].constructors
    for missing in (lambda: mod.get_type("Other"), lambda: mod.get_constructor(0)):
        with pytest.raises(baton.TVMError, match="the module has no"):
            missing()
    with pytest.raises(baton.TVMError, match="is that of Shape"):
        mod[relay.GlobalTypeVar("Other")] = mod[shape]


def test_a_tag_is_an_index_under_a_hash_of_the_name():
    _, dot, line = shapes().get_type("Shape")
    assert (dot.tag & 0xFFFFFF, line.tag - dot.tag) == (0, 1) and 0 < dot.tag >> 24 < 256
    assert shapes().get_type("Shape")[1].tag == dot.tag != shapes("Other").get_type("Other")[1].tag


def test_a_constructor_is_instantiated_at_each_call():
    a = relay.TypeVar("a")
    assert cons.checked_type == relay.FuncType([a, rlist(a)], rlist(a), [a])
    both = run_infer_type(relay.Tuple([cons(ONE, nil()), cons(relay.Tuple([]), nil())]))
    assert both.checked_type == relay.TupleType([rlist(INT), relay.TypeCall(rlist, [UNIT])])


def test_any_type_will_do_in_an_empty_list_but_not_for_a_parameter():
    assert run_infer_type(nil()).checked_type == rlist(UNIT)
    with pytest.raises(baton.TVMError, match="annotate"):
        run_infer_type(relay.Function([x := relay.Var("x")], cons(x, nil())))


def test_definitions_may_mention_each_other():
    mod = module("""type Even { Zero, AfterOdd(Odd) } type Odd { AfterEven(Even) }
      def @main() { AfterOdd(AfterEven(Zero)) }""")
    assert plain(evaluate(mod)()) == ("AfterOdd", ("AfterEven", ("Zero",)))


def test_an_extent_may_be_unknown_in_a_field_or_an_argument():
    mod = with_prelude("""type Rows { Rows(Tensor[(?), int32]) }
      def @first(%all: List[Tensor[(?), int32]]) { Rows(@hd(%all)) }
      def @main(%x: Tensor[(2), int32]) { (Rows(%x), @first(Cons(%x, Nil))) }""")
    assert plain(evaluate(mod)([1, 2])) == (("Rows", [1, 2]),) * 2


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("let %x: Left = B; %x", "Left and Right do not match"),
        ("match (A) { B => 1 }", "Left and Right do not match"),
        ("match (A) { (_, _) => 1 }", "do not match"),
        ("match? (Some(1)) { Some(_, _) => 1 }", "must have 1 field"),
        ("match (Some(1)) { Some(%x) => %x, None => 1f }", "int32 and float32 do not match"),
        ("match (Some(1)) { Some(_) => 1 }", "does not handle the following cases: None"),
        ("match (Some(1)) { Some(%x) => %x, None => %x }", "%x is not declared"),
        ("match (1, 2) { (%x, %x) => %x }", "binds %x twice"),
        ("match (A) { C => 1 }", "there is no constructor C"),
        ("Some(1, 2)", "takes 1 arguments, but gets 2"),
        ("fn (%x: List) { %x }", "List takes 1 type argument"),
        ("fn (%x: Set[int32]) { %x }", "there is no type Set"),
    ],
)
def test_wrong_programs_say_why(body, reason):
    with pytest.raises(ParseError, match=reason):
        with_prelude(f"type Left {{ A }} type Right {{ B }} def @main() {{ {body} }}")


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("type T { A } type T { B }", "the type T is defined twice"),
        ("type T { A } type U { A }", "the constructor A is defined twice"),
        ("type T[A, A] { B }", "two type parameters"),
        ("def @main() { Late } type T { Late }", "Late"),
    ],
)
def test_wrong_definitions_say_why(text, reason):
    with pytest.raises(ParseError, match=reason):
        module(text)


def test_an_annotation_keeps_a_generic_type():
    mod = with_prelude(
        'def @main[A](%l: List[A]) -> List[A] { annotation.compiler_begin(%l, compiler="c") }'
    )
    assert mod["main"].body.checked_type == mod["main"].params[0].checked_type


def test_a_constructor_must_join_a_module():
    with pytest.raises(baton.TVMError, match="Lost is in no module"):
        run_infer_type(relay.Constructor("Lost", [], relay.GlobalTypeVar("T"))())


def test_kinds():
    kind, mod, shape_var = relay.TypeKind, LISTS.mod, relay.TypeVar("s", relay.TypeKind.ShapeVar)
    relation, box = relay.TypeRelation(None, [INT, INT], 1, None), relay.GlobalTypeVar("Box")
    right = [
        (shape_var, kind.ShapeVar),
        (relay.IncompleteType(kind.BaseType), kind.BaseType),
        (rlist, kind.AdtHandle),
        (relay.TupleType([INT, relay.RefType(rlist(INT))]), kind.Type),
        (relay.FuncType([INT], INT, [shape_var], [relation]), kind.Type),
        (relation, kind.Constraint),
        (mod[rlist], kind.TypeData),
    ]
    assert [check_kind(type_, mod) for type_, _ in right] == [found for _, found in right]
    wrong = [
        relay.TupleType([shape_var]),
        relay.RefType(rlist),
        relay.FuncType([INT], shape_var),
        relay.FuncType([INT], INT, [], [INT]),
        relay.TypeRelation(None, [shape_var], 1, None),
        relay.TypeCall(relay.GlobalTypeVar("List", kind.Type), [INT]),
        rlist(),
        rlist(shape_var),
        box(),
        relay.TypeData(relay.GlobalTypeVar("Box", kind.Type), [], []),
        relay.TypeData(box, [shape_var], []),
        relay.TypeData(box, [], [relay.Constructor("Stray", [], rlist)]),
        relay.TypeData(box, [], [relay.Constructor("Full", [shape_var], box)]),
    ]
    for type_ in wrong:
        with pytest.raises(baton.TVMError):
            check_kind(type_, mod)
    with pytest.raises(baton.TVMError, match="kind Type, not ShapeVar"):
        run_infer_type(relay.Function([x := relay.Var("x", shape_var)], x, None, [shape_var]))


@pytest.mark.parametrize(
    ("patterns", "cases"),
    [
        ([], ["_"]),
        (["%x"], []),
        (["Cons(_, _)", "Nil", "Nil"], []),
        (["Nil"], ["Cons(_, _)"]),
        (["Cons(_, Cons(_, Nil))"], ["Nil", "Cons(_, Nil)", "Cons(_, Cons(_, Cons(_, _)))"]),
        (["(Nil, Nil)"], ["(Cons(_, _), Nil)", "(Nil, Cons(_, _))", "(Cons(_, _), Cons(_, _))"]),
        (["(Nil, _)", "(_, Nil)", "(Cons(_, _), Cons(_, _))"], []),
    ],
)
def test_unmatched_cases(patterns, cases):
    clauses = ", ".join(f"{each} => ()" for each in patterns)
    match = relay.parse_expr(f"type List[A] {{ Cons(A, List[A]), Nil }} match (()) {{ {clauses} }}")
    assert list(map(str, unmatched_cases(match, LISTS.mod))) == cases
    assert list(map(str, unmatched_cases(match))) == cases


def test_equality_pairs_pattern_variables_and_counts_complete():
    assert_structural_equal(shapes(), shapes())
    assert structural_hash(shapes()) == structural_hash(shapes())
    assert not structural_equal(shapes(), shapes(complete=False))
    assert not structural_equal(module("type T { A }"), module("type T { A(int32) }"))
    box, x, y = relay.GlobalTypeVar("Box"), relay.Var("x"), relay.Var("y")
    forms = [
        relay.Constructor(*each, box) for each in (("A", []), ("A", []), ("B", []), ("A", [INT]))
    ]
    assert [structural_equal(forms[0], each) for each in forms] == [True, True, False, False]

    def first(*patterns, body):
        return Match(ONE, [Clause(PatternTuple(patterns), body)])

    assert structural_equal(first(PatternVar(x), WILD, body=x), first(PatternVar(y), WILD, body=y))
    assert not structural_equal(
        first(PatternVar(x), WILD, body=x), first(WILD, PatternVar(x), body=x)
    )


def test_a_pattern_binds_in_its_clause_only():
    x, y, z = map(relay.Var, "xyz")
    pair = PatternConstructor(cons, [PatternVar(x), PatternVar(y)])
    match = Match(nil(), [Clause(PatternConstructor(nil), z), Clause(pair, cons(x, y))])
    assert (bound_vars(match), free_vars(match), all_vars(match)) == ([x, y], [z], [z, x, y])
    assert well_formed(match)
    assert not well_formed(Match(nil(), [Clause(pair, ONE), Clause(WILD, x)]))
    twice = Match(cons(TWO, nil()), [Clause(pair, x + x), Clause(PatternVar(y), LISTS.length(y))])
    assert not well_formed(twice) and plain(evaluate(LISTS.mod, twice)) == 4


def test_visitors_take_the_data_and_then_each_body():
    x, seen = relay.Var("x"), []
    match = Match(nil(), [Clause(PatternVar(x), ONE), Clause(WILD, TWO)], complete=False)

    class Visitor(relay.ExprVisitor):
        def visit_constructor(self, node):
            seen.append(node)

        visit_constant = visit_var = visit_constructor

    class Negator(relay.ExprMutator):
        def visit_constant(self, node):
            return -node

    Visitor().visit(match)
    assert seen == [nil, ONE, TWO] and relay.ExprMutator().visit(match) is match
    wanted = Match(nil(), [Clause(PatternVar(x), -ONE), Clause(WILD, -TWO)], complete=False)
    assert_structural_equal(Negator().visit(match), wanted)


def test_dataflow_patterns_rewrite_inside_clauses():
    from baton.relay.dataflow_pattern import is_op, wildcard

    mod = with_prelude(
        "def @main(%l: List[int32]) { match? (%l) { Cons(%x, _) => Some(%x + %x) } }"
    )
    mod["main"] = is_op("add")(wildcard(), wildcard()).partition(mod["main"])
    assert mod["main"].body.clauses[0].rhs.args[0].op.attrs["PartitionedFromPattern"] == "add_"
    assert plain(evaluate(mod)(cons(TWO, nil()))) == ("Some", 4)


def test_text_gives_what_python_builds():
    assert_structural_equal(module(SHAPES), shapes().typed())
    assert_structural_equal(
        module(SHAPES.replace("match (%s)", "match? %s")), shapes(complete=False).typed()
    )
    assert "type Shape[T] {\n  Dot,\n  Line(T, T),\n}" in str(shapes())
    assert "  match (%s) {\n    Line(%a, _) => {\n      %a\n    },\n    Dot => {" in str(shapes())
    empty = relay.parse(HEADER + "type Never {} extern type Handle[T]")
    assert [(len(x.type_vars), x.constructors) for x in empty.type_definitions.values()] == [
        (0, []),
        (1, []),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "def @main[A]() -> fn (A, List[A]) -> List[A] { Cons }",
        "def @main() { (&Nil, Nil, Nil(), &zero) }",
        "type Never {} def @main(%n: Never) -> int32 { match? (%n) {} }",
        "def @main(%a: nat) { match (%a, (1,)) { (succ(%n: nat), (%b,)) => %b; %n, _ => zero } }",
        'type "int32" { "add"(int32), "a b" } def @main() { ("add"(add(1, 2)), "a b") }',
        "type A { B } def @main[T](%x: T, %a: A) { @id((%x, %a)) }",
    ],
)
def test_text_dialect_and_pickle_lose_nothing(text):
    mod = relay.transform.RemoveUnusedFunctions()(with_prelude(text)).typed()
    assert_structural_equal(relay.parse(mod.astext()), mod)
    assert_structural_equal(baton.IRModule.from_mlir(str(mod.to_mlir())), mod)
    assert_structural_equal(pickle.loads(pickle.dumps(mod)).typed(), mod)


def test_debug_takes_and_gives_values():
    mod = shapes()
    _, dot, line = mod.get_type("Shape")
    value = evaluate(mod, line(ONE, TWO))
    assert isinstance(value, ConstructorValue) and (value.tag, value.constructor) == (
        line.tag,
        line,
    )
    start = evaluate(mod, mod.get_global_var("start"))
    given = [value, ADT(line.tag, [5, 6]), ConstructorValue(dot.tag, [], None), line(TWO, ONE)]
    assert [plain(start(each, 9)) for each in given] == [1, 5, 9, 2]
    for wrong in (1, ConstructorValue(line.tag, [1], line), ConstructorValue(nil.tag, [], nil)):
        with pytest.raises(baton.InputError, match="%s must be a value of Shape"):
            start(wrong, 9)


def test_tuples_refs_and_constructors_pass_through_a_generic_function():
    same, array = evaluate(LISTS.mod, LISTS.id), baton.nd.array(np.float32([1, 2]))
    pair = same(tuple_object([array, ConstructorValue(nil.tag, [], nil)]))
    assert isinstance(pair, ADT) and (pair.tag, len(pair), plain(pair)) == (0, 2, ([1, 2], []))
    assert plain(same(RefValue(array)).value) == [1, 2]
    assert plain(evaluate(LISTS.mod, cons)(3, pair[-1])) == [3]


def test_the_first_clause_that_fits_is_taken_and_none_is_an_error():
    mod = with_prelude("""def @main(%l: List[int32]) {
      match? (%l) { Cons(%a, Nil) => %a, Cons(_, Cons(%b, _)) => %b, Cons(_, _) => 0 } }""")
    main = evaluate(mod)
    assert [plain(main(x)) for x in (cons(ONE, nil()), cons(ONE, cons(TWO, nil())))] == [1, 2]
    with pytest.raises(baton.TVMError, match="no clause of the match takes Nil"):
        main(nil())


def test_a_constructor_of_another_type_with_the_same_name_is_refused():
    mod = module("type T { A(int32) } def @f(%t: T) { match (%t) { A(%x) => %x } }")
    twin, stranger = (module(f"type T {{ A({x}) }} def @f() {{ 1 }}") for x in ("int32", "bool"))
    mod["main"] = relay.Function([], mod.get_global_var("f")(twin.get_type("T")[1](ONE)))
    assert mod["main"].checked_type.ret_type == INT
    wrong = stranger.get_type("T")[1](relay.const(True))
    mod["main"] = relay.Function([], mod.get_global_var("f")(wrong))
    with pytest.raises(baton.ModelError, match=r"A\(bool\) }, not of type T { A\(int32\)"):
        mod.typed()


def test_redefining_a_type_in_a_copy_leaves_the_original_complete():
    mod = module("type T { A, B } def @main(%t: T) { match (%t) { A => 1, B => 2 } }")
    (header, *constructors), copy = mod.get_type("T"), mod.clone()
    copy[header] = relay.TypeData(header, [], [*constructors, relay.Constructor("C", [], header)])
    with pytest.raises(baton.ModelError, match="following cases: C"):
        copy.typed()
    mod["other"] = relay.Function([], ONE)
    assert mod.typed()["main"].ret_type == INT


def test_a_wide_pattern_before_a_wildcard_is_not_split():
    types, pattern = (", ".join([each] * 40) for each in ("Bit", "On"))
    text = f"def @main(%x: ({types})) {{ match (%x) {{ ({pattern}) => 1, _ => 2 }} }}"
    assert unmatched_cases(module("type Bit { On, Off } " + text)["main"].body) == []


@pytest.mark.parametrize("name", ["a b", 'q"\\', "é☃", "1", "match", "_", "int32", "add", "a\nb"])
def test_any_name_survives_text_the_dialect_and_json(name):
    header, param, x = relay.GlobalTypeVar(name), relay.TypeVar(name), relay.Var(name)
    box = relay.Constructor(name, [param], header)
    body = Match(box(ONE), [Clause(PatternConstructor(box, [PatternVar(x)]), x)])
    definitions = {header: relay.TypeData(header, [param], [box])}
    mod = baton.IRModule({name: relay.Function([], body)}, definitions).typed()
    assert_structural_equal(relay.parse(mod.astext()), mod)
    assert_structural_equal(baton.IRModule.from_mlir(str(mod.to_mlir())), mod)
    assert_structural_equal(baton.ir.load_json(baton.ir.save_json(mod)), mod)


def test_a_name_cannot_hold_a_null():
    header = relay.GlobalTypeVar("a\0b")
    with pytest.raises(baton.ModelError, match="null character"):
        baton.IRModule({}, {header: relay.TypeData(header, [], [])})


def test_types_with_the_same_tags_are_told_apart():
    mod = baton.IRModule()
    by_tag = {}
    for header in (relay.GlobalTypeVar(f"T{n}") for n in range(256)):
        mod[header] = relay.TypeData(header, [], [made := relay.Constructor("Only", [], header)])
        if (first := by_tag.setdefault(made.tag, made)) is not made:
            break
    x, y = relay.Var("x", param := relay.TypeVar("A")), relay.Var("y", first.belong_to())
    evaluate = relay.create_executor("debug", mod).evaluate
    assert evaluate(relay.Function([x], x, None, [param]))(made()).constructor is made
    with pytest.raises(baton.InputError, match=f"must be a value of {first.belong_to}"):
        evaluate(relay.Function([y], y))(made())


def test_the_older_values():
    from baton.relay.backend.interpreter import TensorValue, TupleValue, Value

    swap = relay.create_executor(mod=module("fn (%t: (int32, int32)) { (%t.1, %t.0) }")).evaluate()
    found = swap(TupleValue(TensorValue(np.array(1, "int32")), 2))
    assert isinstance(found, TupleValue) and isinstance(found, Value) and found.tag == 0
    assert [each.numpy() for each in found.fields] == [2, 1]


@pytest.mark.parametrize("value", [2.7, 2**40, "1", None, {}, [[1], [2, 3]]], ids=repr)
def test_an_argument_is_never_cut_to_fit(value):
    identity = relay.create_executor(mod=module("fn (%x: int32) { %x }")).evaluate()
    assert identity(2.0).numpy() == 2
    with pytest.raises(baton.InputError, match="%x must hold numbers of the dtype int32"):
        identity(value)
