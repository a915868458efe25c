"""MergeComposite, AnnotateTarget and MergeCompilerRegions, by the structure of their results."""

import pytest

import baton
from baton import relay
from baton.relay import transform
from baton.relay.dataflow_pattern import is_op, wildcard
from baton.relay.op.annotation import compiler_begin as begin
from baton.relay.op.annotation import compiler_end as end
from baton.relay.op.contrib import get_pattern_table, register_pattern_table
from support.expressions import apply, assert_becomes, assert_stays, function, tensors
from support.partitions import composites_in, module, region, supporting

x, y = tensors(x=(2, 3), y=(2, 3))
relu, exp, add = relay.nn.relu, relay.exp, relay.add
ADD = wildcard() + wildcard()
ADD_RELU = is_op("nn.relu")(ADD)
ANNOTATE, MERGE = transform.AnnotateTarget("a"), transform.MergeCompilerRegions()


def composite(name, operators, build, *args):
    params = [relay.var("p") for _ in args]
    attrs = {"Composite": name, "PartitionedFromPattern": operators}
    return relay.Function(params, build(*params)).with_attr(attrs)(*args)


def test_earlier_entries_win():
    table = [("both", ADD_RELU), ("add", ADD)]
    both = composite("both", "add_nn.relu_", lambda p, q: relu(p + q), x, y)
    assert_becomes(transform.MergeComposite(table), relu(x + y), both)
    first = relu(composite("add", "add_", add, x, y))
    assert_becomes(transform.MergeComposite(table[::-1]), relu(x + y), first)


def test_each_check_gets_a_typed_root():
    def is_matrix(call):
        return len(call.args[0].checked_type.shape) == 2

    table = [("add", ADD), ("exp", is_op("exp")(wildcard()), is_matrix)]
    body = relay.Tuple([exp(x + y), exp(relay.sum(x))])
    assert composites_in(apply(transform.MergeComposite(table), body)) == ["exp", "add"]


def test_an_expression_serves_as_a_pattern():
    p, q = relay.var("p"), relay.var("q")
    merge = transform.MergeComposite([("gated", (p + q) * p)])
    expected = composite("gated", "add_multiply_", lambda a, b: (a + b) * a, x, y)
    assert_becomes(merge, (x + y) * x, expected)
    assert_stays(merge, (x + x) * y)


def test_tables_are_registered_by_name():
    table = [("tabled.add", ADD)]
    register_pattern_table("tabled")(lambda: table)
    assert get_pattern_table("tabled") == table and get_pattern_table("unknown") is None
    assert composites_in(apply(transform.MergeComposite("tabled"), x + y)) == ["tabled.add"]
    with pytest.raises(baton.BatonError, match="no pattern table 'unknown'"):
        transform.MergeComposite("unknown")(module(x + y))
    with pytest.raises(baton.BatonError, match=r"\(name, pattern\)"):
        transform.MergeComposite([ADD])


def test_a_call_goes_to_the_first_target_that_accepts_it():
    def is_matrix(call):
        return len(call.checked_type.shape) == 2

    def legacy(attrs, args):
        return attrs.axis == [0] and len(args[0].checked_type.shape) == 2

    expected = region("a", exp, x)
    expected = region("b", lambda e: relay.sum(e, 0), expected)
    expected = region("default", relu, region("b", exp, expected))
    with supporting(a={"exp": is_matrix}, b={"exp": lambda _: True, "sum": legacy}):
        before = relu(exp(relay.sum(exp(x), 0)))
        assert_becomes(transform.AnnotateTarget(["a", "b"]), before, expected)


def test_each_use_has_its_own_end_and_begin():
    shared, inner, one = exp(x), exp(begin(x, "a")), relay.const(1.0)
    doubled = region("default", add, end(inner, "a"), end(inner, "a"))
    with supporting(a=["exp"]):
        assert_becomes(ANNOTATE, shared + shared + one, region("default", add, doubled, one))


def test_a_composite_goes_whole_to_the_target_in_its_name():
    for name, target in [("a.add", "a"), ("b.add", "default"), ("a", "default")]:
        expected = region(target, lambda *args, n=name: composite(n, "add_", add, *args), x, y)
        with supporting(a=["add"]):
            assert_becomes([transform.MergeComposite([(name, ADD)]), ANNOTATE], x + y, expected)


def test_a_call_without_operands_is_like_an_input():
    zeros = relay.zeros((2, 3), "float32")
    with supporting(a=["zeros", "add"]):
        assert_becomes(ANNOTATE, x + zeros, region("a", add, x, zeros))
        assert_stays(ANNOTATE, zeros)


def test_tuples_and_items_follow_their_inputs():
    def pair(*fields):
        return relay.Tuple(fields)

    def first(whole):
        return relay.TupleGetItem(whole, 0)

    ends = region("a", exp, x), region("a", exp, y)
    with supporting(a=["exp"]):
        before = first(pair(exp(x), exp(y)))
        assert_becomes(ANNOTATE, before, region("a", first, region("a", pair, *ends)))
        assert_becomes(ANNOTATE, pair(exp(x), y), region("default", pair, ends[0], y))
        assert_becomes(transform.AnnotateTarget("a", False), before, first(pair(*ends)))


def test_branches_and_let_bodies_get_only_an_end():
    (flag,), v = tensors(flag=()), relay.var("v")
    test = region("default", relay.less, flag, flag)
    with supporting(a=["exp"]):
        before = relay.If(flag < flag, exp(x), y)
        assert_becomes(ANNOTATE, before, relay.If(test, region("a", exp, x), y))
        expected = relay.Let(v, begin(region("a", exp, x), "a"), region("a", exp, v))
        assert_becomes(ANNOTATE, relay.Let(v, exp(x), exp(v)), expected)


@pytest.mark.parametrize("non_calls", [True, False])
def test_a_second_run_claims_only_what_was_default(non_calls):
    def annotated(*runs):
        passes = [transform.AnnotateTarget(each, non_calls) for each in runs]
        return apply(passes, function(relay.Tuple([relu(exp(x) + y), relu(y)])))

    with supporting(a=["exp"], b=["exp", "nn.relu"]):
        baton.ir.assert_structural_equal(annotated("a", "b"), annotated(["a", "b"]))
        baton.ir.assert_structural_equal(annotated("a", "a"), annotated("a"))


def test_neighbours_of_one_target_merge_and_default_ones_too():
    expected = region("a", lambda p: exp(exp(p)), x)
    expected = region("default", lambda p: relu(relu(p)), expected)
    with supporting(a=["exp"]):
        assert_becomes([ANNOTATE, MERGE], relu(relu(exp(exp(x)))), expected)


def test_a_merge_that_would_make_a_cycle_is_refused():
    top, inner = exp(x), exp(begin(x, "a"))
    around = region("default", relu, end(inner, "a"))
    with supporting(a=["exp", "add"]):
        direct = region("a", add, end(inner, "a"), around)
        assert_becomes([ANNOTATE, MERGE], top + relu(top), direct)
        # The left exp may join either neighbour, and meets its producer first.
        left = exp(inner)
        expected = region("a", lambda p, q: p + exp(q), end(left, "a"), around)
        assert_becomes([ANNOTATE, MERGE], exp(top) + exp(relu(top)), expected)


def test_regions_without_an_edge_stay_apart():
    assert_stays(MERGE, region("b", add, region("a", exp, x), region("a", relu, x)))


def test_regions_in_different_scopes_stay_apart():
    outer, v = region("a", exp, x), relay.var("v")
    assert_stays(MERGE, relay.Let(v, relu(outer), region("a", add, outer, v)))


def test_the_passes_have_the_names_of_relay():
    seen = []

    @baton.instrument.pass_instrument
    class Record:
        def run_before_pass(self, mod, info):
            seen.append(info.name)

    with baton.transform.PassContext(instruments=[Record()]):
        transform.PartitionGraph()(MERGE(ANNOTATE(module(x + y))))
    assert " ".join(seen) == (
        "AnnotateTarget InferType AnnotateTargetFunc InferType InferType "
        "sequential MergeCompilerRegions InferType InferType sequential FlattenNestedTuples "
        "RemoveDefaultAnnotations PartitionGraph NameMangleExtFuncs InferType"
    )
