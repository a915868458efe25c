"""PartitionGraph, and undoing it."""

import random

import numpy as np
import pytest

import baton
from baton import relay
from baton.ir import assert_structural_equal
from baton.relay import transform
from baton.relay.dataflow_pattern import is_op, wildcard
from baton.relay.op.annotation import compiler_begin as begin
from baton.relay.op.annotation import compiler_end as end
from support.expressions import assert_same_values, function, tensors
from support.partitions import module, operators_in, region, regions_of, supporting

x, y = tensors(x=(2, 3), y=(2, 3))
relu, exp, add = relay.nn.relu, relay.exp, relay.add


def partitioned(body, *passes, **options):
    before = module(body)
    after = baton.transform.Sequential([*passes, transform.PartitionGraph(**options)])(before)
    assert_same_values(before, after)
    return after


def declare(mod, name, target, build, count):
    params = [relay.var("p", shape=(2, 3)) for _ in range(count)]
    attrs = {"Compiler": target, "global_symbol": name, "Primitive": 1, "Inline": 1}
    mod[name] = relay.Function(params, build(*params)).with_attr(attrs)
    return mod.get_global_var(name)


def assert_is(actual, expected, body):
    expected["main"] = function(body)
    assert_structural_equal(actual, transform.InferType()(expected))


def test_regions_become_functions_with_the_ids_of_their_first_begins():
    first = region("a", lambda p, q, r: p * q + r, x, y, x)
    actual = partitioned(region("b", exp, region("default", relu, first)))
    expected = baton.IRModule()
    a = declare(expected, "tvmgen_default_a_main_0", "a", lambda p, q: p * q + p, 2)
    b = declare(expected, "tvmgen_default_b_main_3", "b", exp, 1)
    assert_is(actual, expected, b(relu(a(x, y))))
    assert [each.name_hint for each in actual[a].params] == ["a_0_i0", "a_0_i1"]


def test_names_are_safe_and_never_clash():
    mod = partitioned(region("my-npu", exp, x), mod_name="v1.0")
    ((name, outlined),) = regions_of(mod).items()
    assert name == outlined.attrs["global_symbol"] == "tvmgen_v1_0_my_npu_main_0"
    assert outlined.attrs["Compiler"] == "my-npu"
    mod["main"] = function(region("my-npu", relu, mod["main"].body))
    again = transform.PartitionGraph("v1.0")(mod)
    assert list(regions_of(again)) == [name, name[:-1] + "1"]


def test_several_outputs_are_items_of_one_call():
    top = exp(begin(x, "a"))
    body = end(top, "a") * end(relu(top), "a") - end(top, "a")
    expected = baton.IRModule()

    def both(p):
        return relay.Tuple([shared := exp(p), relu(shared)])

    call = declare(expected, "tvmgen_default_a_main_0", "a", both, 1)(x)
    first, second = (relay.TupleGetItem(call, index) for index in range(2))
    assert_is(partitioned(body), expected, first * second - first)


def test_an_end_around_nested_tuples_goes_to_their_fields():
    def nested(p):
        return relay.Tuple([top := exp(p), relay.Tuple([relu(top), top])])

    main = partitioned(region("a", nested, x))["main"]
    assert [each.index for each in (main.body[0], *main.body[1])] == [0, 1, 0]


def test_constants_move_into_the_function_unless_told_not_to():
    row = relay.const(np.ones((1, 3), "float32"))
    body = region("a", lambda p, t: p + relay.concatenate(t, 0), x, relay.Tuple([row, row]))
    for binds, count in [(True, 1), (False, 2)]:
        (outlined,) = regions_of(partitioned(body, bind_constants=binds)).values()
        assert len(outlined.params) == count


def test_a_graph_that_a_mutator_annotated():
    @transform.function_pass(opt_level=0)
    def annotate(func, mod, ctx):
        class Annotator(relay.ExprMutator):
            def visit_call(self, call):
                new = super().visit_call(call)
                return region("a", new.op, *new.args) if call.op.name == "add" else new

        return Annotator().visit(func)

    mod = partitioned(exp(x + y) + y, annotate)
    assert list(regions_of(mod)) == ["tvmgen_default_a_main_0", "tvmgen_default_a_main_2"]
    assert operators_in(mod["main"]) == {"exp": 1}


def test_regions_in_branches_and_lets():
    v = relay.var("v")
    body = relay.Let(v, exp(x), relay.If(relay.sum(v) < relay.sum(y), exp(exp(v)), v))
    with supporting(a=["exp"]):
        mod = partitioned(body, transform.AnnotateTarget("a"), transform.MergeCompilerRegions())
    assert [operators_in(f)["exp"] for f in regions_of(mod).values()] == [1, 2]


def ill_annotated():
    top = exp(begin(x, "a"))
    yield end(exp(x), "a"), "no compiler_begin"
    yield end(top, "b"), "both a and b"
    yield end(top + begin(y, "b"), "a"), "both a and b"
    yield end(top + begin(relu(end(top, "a")), "a"), "a"), "its own result"


@pytest.mark.parametrize(("body", "message"), list(ill_annotated()))
def test_wrong_annotations_are_explained(body, message):
    with pytest.raises(baton.BatonError, match=message):
        transform.PartitionGraph()(module(body))


def test_a_target_may_optimize_its_functions():
    baton.register_func("relay.ext.folding.optimize", transform.FoldConstant(), override=True)
    one = relay.const(1.0)
    mod = partitioned(region("folding", lambda p, c: p * exp(c), x, one))
    assert [operators_in(each) for each in regions_of(mod).values()] == [{"multiply": 1}]


def test_later_passes_leave_the_functions_alone():
    vectors = tensors(gamma=(3,), beta=(3,), mean=(3,), var=(3,))
    mod = partitioned(region("a", lambda *args: relay.nn.batch_norm(*args)[0], x, *vectors))
    with baton.transform.PassContext(opt_level=3):
        optimized, _ = relay.optimize(mod, "llvm")
    assert_structural_equal(regions_of(optimized), regions_of(mod))


def test_inlining_undoes_the_partition_and_the_composites():
    body = exp(relu(x + y))
    table = [("a.both", is_op("nn.relu")(wildcard() + wildcard()))]
    with supporting(b=["exp"]):
        mod = partitioned(
            body, transform.MergeComposite(table), transform.AnnotateTarget(["a", "b"])
        )
    assert transform.InlineCompilerFunctionsBoundTo([])(mod) is mod
    first, second = map(mod.get_global_var, regions_of(mod))
    half = transform.InlineCompilerFunctionsBoundTo([first])(mod)
    assert list(regions_of(half)) == [second.name_hint]
    whole = transform.InlineCompilerFunctionsBoundTo([second])(half)
    assert_is(transform.InferType()(whole), baton.IRModule(), body)
    with pytest.raises(baton.BatonError, match="no attribute Compiler"):
        transform.InlineCompilerFunctionsBoundTo([mod.get_global_var("main")])(mod)


def random_graph(generator):
    values = [x, y, relay.const(np.full((2, 3), 0.5, "float32"))]
    builders = [
        lambda a, b: relay.tanh(a),
        lambda a, b: relu(a),
        lambda a, b: relay.tanh(a * b),
        add,
        relay.subtract,
        lambda a, b: relay.split(relay.concatenate([a, b], 0), 2)[1],
        lambda a, b: relay.If(relay.sum(a) < relay.const(0.3), relu(b), a + b),
    ]
    for _ in range(generator.randint(4, 20)):
        build = generator.choices(builders, [3, 3, 3, 4, 4, 1, 0.5])[0]
        values.append(build(generator.choice(values[-4:]), generator.choice(values)))
    return relay.Tuple([values[-1], generator.choice(values), values[-2]])


@pytest.mark.sampled(every=4)
@pytest.mark.parametrize("seed", range(60))
def test_random_graphs_keep_their_results_and_have_no_cycle(seed):
    """A cycle has no form as an expression, so PartitionGraph would raise."""
    generator = random.Random(seed)
    body = random_graph(generator)
    names = ["tanh", "nn.relu", "add", "subtract", "multiply", "split", "concatenate", "sum"]
    accepted = []

    def predicate(call):
        if answer := generator.random() < 0.5:
            accepted.append(call.op.name)
        return answer

    with supporting(a=dict.fromkeys(names, predicate), b=dict.fromkeys(names, predicate)):
        annotate = transform.AnnotateTarget(["a", "b"], include_non_call_ops=seed % 2)
        mod = partitioned(body, annotate, transform.MergeCompilerRegions())
    offloaded = sum(sum(operators_in(each).values()) for each in regions_of(mod).values())
    assert offloaded == len(accepted)
    undone = transform.InlineCompilerFunctionsBoundTo(regions_of(mod))(mod)
    assert operators_in(undone["main"]) == operators_in(body)


def test_a_long_chain_partitions_without_recursion():
    value = x
    for step in range(1500):
        value = relu(value) if step == 700 else relay.tanh(value)
    with supporting(a=["tanh"]):
        passes = [transform.AnnotateTarget("a"), transform.MergeCompilerRegions()]
        mod = baton.transform.Sequential([*passes, transform.PartitionGraph()])(module(value))
    assert len(regions_of(mod)) == 2
