"""Loops, visitors of types, spans, local inference, and the analyses of whole programs."""

import numpy as np
import pytest

import baton
from baton import relay
from baton.ir import assert_structural_equal
from baton.passes import run_pipeline
from baton.relay import analysis, transform
from baton.relay.loops import while_loop
from baton.relay.testing import synthetic
from support.expressions import function, tensors
from support.language import module, run
from support.programs import assert_close, random

INT, FLOAT = relay.scalar_type("int32"), relay.scalar_type("float32")


def growing_loop(rows):
    """Appends each number from `start` up to 5 to a column."""
    start, i = relay.var("start", INT), relay.var("i", INT)
    loop = while_loop(
        lambda i, _: relay.min(i < relay.const(5)),
        [i, relay.var("column", shape=(rows, 1), dtype="int32")],
        lambda i, column: (
            i + relay.const(1),
            relay.concatenate([column, relay.reshape(i, (1, 1))], 0),
        ),
    )
    return baton.IRModule.from_expr(relay.TupleGetItem(loop(start, relay.const([[9]])), 1))


def test_a_loop_compiles_to_a_native_one():
    n, x = relay.var("n", INT), relay.var("x", shape=(2,))
    loop = while_loop(lambda i, _: i < n, [n, x], lambda i, y: [i + relay.const(1), y + y])
    mod = baton.IRModule.from_expr(loop(relay.const(0), x))
    assert isinstance(loop, relay.Let) and loop.body is loop.var
    run_pipeline(dialect := mod.to_mlir(), "relay-to-first-order")
    assert "relay.while" in str(dialect)
    for kind in ("debug", "graph"):
        count, doubled = run(mod, 3, np.float32([1, 2]), kind=kind)
        assert (count, doubled.tolist()) == (3, [8, 16])


def test_a_loops_variable_may_grow_if_its_extent_is_unknown():
    model = baton.compile(growing_loop(relay.Any()))
    for start, wanted in ((2, [[9], [2], [3], [4]]), (7, [[9]])):
        [column] = model.run({"start": np.int32(start)}).values()
        assert column.tolist() == run(growing_loop(relay.Any()), start)[0].tolist() == wanted
    with pytest.raises(baton.TVMError, match="do not match"):
        growing_loop(1).typed()


def test_visitors_of_types():
    t, box = relay.TypeVar("t"), relay.GlobalTypeVar("Box")
    by_hook = {
        "type_var": t,
        "incomplete_type": relay.IncompleteType(),
        "tensor_type": INT,
        "func_type": relay.FuncType([t], INT, [t]),
        "tuple_type": relay.TupleType([INT]),
        "type_relation": relay.TypeRelation(None, [INT], 1, None),
        "ref_type": relay.RefType(INT),
        "global_type_var": box,
        "type_call": box(INT),
        "type_data": relay.TypeData(box, [t], []),
    }
    for hook, type_ in by_hook.items():
        with pytest.raises(NotImplementedError, match=f"visit_{hook}"):
            relay.TypeFunctor().visit(type_)
        assert relay.TypeMutator().visit(type_) == type_
    seen = []

    class Collector(relay.TypeVisitor):
        def visit_tensor_type(self, tensor):
            seen.append(tensor.dtype)

    class ToFloat(relay.TypeMutator):
        def visit_tensor_type(self, tensor):
            return FLOAT

    nested = relay.FuncType([box(INT), relay.RefType(FLOAT)], relay.TupleType([INT]))
    Collector().visit(nested)
    assert seen == ["int32", "float32", "int32"]
    assert str(ToFloat().visit(nested)) == "fn (Box[float32], ref(float32)) -> (float32,)"


def test_local_inference_records_the_type_on_its_argument():
    total = relay.sum(relay.var("x", shape=(2, 3)) + relay.const(1.0), axis=0)
    assert transform.InferTypeLocal(total) == total.checked_type == relay.TensorType((3,))
    assert run(baton.IRModule.from_expr(total), np.zeros((2, 3), "float32"))[0].tolist() == [2] * 3


def test_every_node_gets_a_span():
    x = relay.var("x", shape=(2,))
    mod = baton.IRModule.from_expr(relay.Tuple([x + relay.const([1.0, 2.0]), relay.const(1)]))
    annotated, nodes = transform.AnnotateSpans()(mod), []
    assert_structural_equal(annotated, mod.typed())
    analysis.post_order_visit(annotated["main"], nodes.append)
    spans = [each.span for each in nodes if not isinstance(each, baton.ir.Op)]
    assert len(spans) == 6 and all(each.line for each in spans)


def test_call_graph():
    mod = module("""def @leaf() { 1 } def @loop() -> int32 { @leaf() + @leaf() + @loop() }
      def @main() { (@loop(), @leaf) }""")
    graph, names = analysis.CallGraph(mod), ["leaf", mod.get_global_var("loop"), "main"]
    assert graph.module is mod and "@main" in str(graph) and "#refs = 2" in graph.print_var("leaf")
    assert list(map(graph.ref_count, names)) == [2, 2, 0]
    assert list(map(graph.global_call_count, names)) == [0, 2, 2]
    assert list(map(graph.is_recursive, names)) == [False, True, False]
    with pytest.raises(baton.TVMError, match="no function @absent"):
        graph.ref_count("absent")


def test_dtypes_and_layers():
    x, w = tensors(x=(2, 2), w=(2, 2))
    deep = relay.nn.dense(relay.nn.relu(relay.nn.dense(x, w)), w) + relay.nn.dense(w, w)
    assert [analysis.count_layers(deep, x) for x in (["nn.dense"], ["nn.dense", "add"], [])] == [
        2,
        3,
        0,
    ]
    mixed = function(deep.astype("int8") < relay.const(1, "int8"))
    assert analysis.all_dtypes(mixed) == {"float32", "int8"}
    assert analysis.all_dtypes(relay.testing.run_infer_type(mixed)) == {"float32", "int8", "bool"}


def test_extracting_parts_of_a_program():
    x, w = tensors(x=(2, 2), w=(2, 2))
    steps = [relay.nn.dense(x, w)]
    for make in (relay.nn.relu, lambda y: relay.nn.dense(y, w), relay.nn.relu, relay.nn.softmax):
        steps.append(make(steps[-1]))
    mod = baton.IRModule.from_expr(steps[-1])
    fused = analysis.extract_fused_functions(mod).values()
    assert sorted(list(analysis.list_op_freqs(x)) for x in fused) == [
        ["nn.dense", "nn.relu"],
        ["nn.softmax"],
    ]
    for number, step in enumerate(steps):
        assert_structural_equal(
            analysis.extract_intermdeiate_expr(mod, number), baton.IRModule.from_expr(step)
        )
    with pytest.raises(baton.TVMError, match="from 0 to 4"):
        analysis.extract_intermdeiate_expr(mod, 5)


def test_the_entry_of_an_empty_module_can_be_set():
    mod = relay.Module()
    entry = mod.entry_func
    assert not mod.functions and "main" not in mod
    mod[mod.entry_func] = relay.Function([], relay.const(1))
    assert mod.get_global_var("main") is entry and run(mod) == [1]


def test_the_synthetic_network_compiles():
    mod, params = synthetic.get_workload()
    assert {
        "nn.dense",
        "nn.conv2d",
        "nn.bias_add",
        "nn.softmax",
        "nn.batch_norm",
        "reshape",
    } <= set(analysis.list_op_freqs(mod))
    data = random(1, 3, 24, 12)
    found, wanted = (
        relay.create_executor(x, mod, params=params).evaluate()(data) for x in ("graph", "debug")
    )
    assert found.shape == data.shape
    assert_close(found.numpy(), wanted.numpy())
    _, narrow = synthetic.get_workload((1, 2, 4, 4), wtype="float16")
    assert narrow["conv_weight"].dtype == "float16"


def test_the_older_functions_run_passes_on_expressions():
    x, one = relay.var("x", FLOAT), relay.const(1.0)
    before = relay.Function([x], relay.Let(relay.var("unused"), -x, relay.exp(x + (one + one))))
    after = relay.ir_pass.fold_constant(relay.ir_pass.dead_code_elimination(before))
    wanted = relay.Function([x], relay.exp(x + relay.const(2.0)))
    assert_structural_equal(after, relay.ir_pass.infer_type(wanted))
    assert relay.ir_pass.fuse_ops(after, opt_level=2).body.args[0].name_hint == "x"


@pytest.mark.parametrize(("name", "shape"), [("concatenate", (6,)), ("stack", (2, 3))])
def test_text_may_leave_out_the_first_axis(name, shape):
    mod = module(f"fn (%x: Tensor[(3), int32]) {{ {name}((%x, %x)) }}")
    assert mod["main"].checked_type.ret_type.concrete_shape == shape
