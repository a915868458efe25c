"""Executors, `relay.build`, the graph executor, and `relay.testing`."""

import json
import subprocess
import sys

import numpy as np
import onnx
import pytest

import baton
from baton import relay
from baton.contrib import graph_executor
from baton.relay import testing
from support.expressions import assert_same_values, function, tensors
from support.programs import assert_close, random

x, y = tensors(x=(2, 3), y=(2, 3))
a, b = random(2, 3), random(2, 3, seed=1)
n, total, zero, one = (
    relay.var("n", "int32"),
    relay.var("total", "int32"),
    *map(relay.const, (0, 1)),
)


def test_arrays_and_devices():
    array = baton.nd.array(a, baton.cpu(0))
    assert (array.shape, array.dtype, array.device) == ((2, 3), "float32", baton.device("llvm", 0))
    array.numpy()[...] = 0
    assert_close(array.copyto(baton.nd.empty((2, 3))).numpy(), a)
    assert_close(array.copyfrom(b.astype("float64")).numpy(), b)
    with pytest.raises(ValueError, match="shape"):
        array.copyfrom(a.T)


def test_targets_nest():
    assert baton.target.Target.current() is None
    with baton.target.Target("cuda"), baton.target.Target("llvm -mcpu=haswell -model=box") as inner:
        assert baton.target.Target.current() is inner
    assert (inner.kind.name, inner.keys, inner.model) == ("llvm", ["cpu"], "box")
    assert inner.compiler_text == "llvm -mcpu=haswell"
    with pytest.raises(baton.TVMError, match="not for opencl"):
        relay.build(baton.IRModule.from_expr(x), "opencl")


def test_global_functions():
    baton.register_func("test.double", lambda value: value * 2)
    with pytest.raises(baton.TVMError, match="already"):
        baton.register_func("test.double", len)
    baton.register_func("test.double", override=True)(abs)
    assert baton.get_global_func("test.double") is abs and not baton.get_global_func("none", True)


@pytest.mark.parametrize("kind", ["debug", "graph", "vm", "aot"])
def test_executors(kind):
    pair = relay.var("pair", relay.TupleType([x.type_annotation, y.type_annotation]))
    body = relay.Tuple([x - relay.TupleGetItem(pair, 1), relay.Tuple([x, -x])])
    run = relay.create_executor(kind).evaluate(function(body))
    first, (same, negated) = run(baton.nd.array(a), pair=(a, b))
    for found, wanted in ((first, a - b), (same, a), (negated, -a)):
        assert_close(found.numpy(), wanted)


def test_evaluate():
    key = relay.GlobalVar("twice")
    mod = baton.IRModule({key: function(x + x), "main": function(key(x) - y)})
    executor = relay.create_executor(mod=mod, params={"y": b})
    assert_close(executor.evaluate()(a).numpy(), a + a - b)
    assert_close(executor.evaluate(key)(a).numpy(), a + a)
    assert_close(executor.evaluate(-mod.get_global_var("main")(x), {x: a}).numpy(), b - (a + a))
    adder = executor.evaluate(relay.Function([x], relay.Function([y], x + y)))(a)
    assert_close(adder(b).numpy(), a + b)
    assert len(mod["main"].params) == 2
    with pytest.raises(RuntimeError, match="unknown executor"):
        relay.create_executor("jit")
    with pytest.raises(baton.InputError, match=r"%x must be float32\[2, 3\]"):
        executor.evaluate()(a.T)
    with pytest.raises(baton.InputError, match=r"takes \(x\)"):
        executor.evaluate()(z=a)


def parity_module():
    even, odd = relay.GlobalVar("even"), relay.GlobalVar("odd")

    def test(at_zero, other):
        body = relay.If(relay.equal(n, zero), relay.const(at_zero), other(n - one))
        return relay.Function([n], body, relay.scalar_type("bool"))

    return baton.IRModule(
        {even: test(True, odd), odd: test(False, even), "main": function(even(n))}
    )


@pytest.mark.parametrize("kind", ["debug", "vm"])
def test_deep_mutual_recursion(kind):
    is_even = relay.create_executor(kind, parity_module()).evaluate()
    assert (is_even(1501).numpy(), is_even(1500).numpy()) == (False, True)


def test_recursion_that_is_no_loop_needs_the_vm():
    count = relay.GlobalVar("count")
    body = relay.If(relay.equal(n, zero), zero, count(n - one) + n)
    mod = baton.IRModule({count: relay.Function([n], body, relay.scalar_type("int32"))})
    assert relay.create_executor("debug", mod).evaluate(count)(4).numpy() == 10
    assert relay.create_executor("vm", mod).evaluate(count)(4).numpy() == 10
    with pytest.raises(baton.UnsupportedError, match=r"relay\.vm"):
        relay.create_executor("graph", mod).evaluate(count)


def test_lets_closures_and_tail_recursion_compile():
    add_up, step = relay.GlobalVar("add_up"), relay.var("step")
    again = relay.Let(step, relay.Function([], total + n), add_up(n - one, step()))
    loop = relay.Function([n, total], relay.If(n > zero, again, total), n.type_annotation)
    mod = baton.IRModule({add_up: loop, "main": function(add_up(n, zero))})
    assert relay.create_executor("vm", mod).evaluate()(100).numpy() == 5050


def test_unknown_extents_need_the_vm():
    program = function(relay.sum(relay.var("rows", shape=(relay.Any(), 3)), axis=1))
    with pytest.raises(ValueError, match="static shapes"):
        relay.create_executor("graph").evaluate(program)
    run = relay.create_executor("vm").evaluate(program)
    for rows in (a, random(5, 3)):
        assert_close(run(rows).numpy(), rows.sum(1))


def test_builders_that_are_made_of_several_operators():
    built = [relay.std(x, 1), relay.logsumexp(x, 1), *relay.mean_variance(x, 0)]
    built += [relay.arange(1, 8, 3), relay.gather(x, 1, relay.const([[2], [0]]))]
    wanted = [a.std(1), np.log(np.exp(a).sum(1)), a.mean(0), a.var(0)]
    wanted += [np.float32([1, 4, 7]), a[[[0], [1]], [[2], [0]]]]
    found = relay.create_executor("graph").evaluate(function(relay.Tuple(built)))(a)
    for actual, expected in zip(found, wanted, strict=True):
        assert_close(actual.numpy(), expected)


def test_from_onnx():
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["": 17]>
        net (float[N, 3] image) => (float[N, 3] lifted, float[N, 3] negated) <float one = {1}> {
            lifted = Add(image, one)
            negated = Neg(image)
        }""")
    mod, params = relay.frontend.from_onnx(model, {"image": (2, 3)})
    assert testing.count_ops(mod["main"]) == {"add": 1, "negative": 1} and params == {}
    outputs = baton.compile(relay.transform.FuseOps()(mod)).run({"image": a})
    assert_close(outputs["lifted"], a + 1)
    assert_close(outputs["negated"], -a)
    mod, params = relay.frontend.from_onnx(model, {"image": (2, 3)}, freeze_params=False)
    assert_close(relay.create_executor(mod=mod).evaluate()(a, **params)[0].numpy(), a + 1)


def test_inputs_of_one_name():
    twin = relay.var("x", shape=(2, 3))
    assert_close(relay.create_executor("graph").evaluate(function(x - twin))(a, b).numpy(), a - b)


@pytest.fixture(scope="module")
def lib():
    mod = baton.IRModule.from_expr(relay.Tuple([relay.Tuple([x + y, -x]), y]))
    return relay.build(mod, "llvm", params={"y": b})


def test_graph_module(lib):
    module = graph_executor.GraphModule(lib["default"](baton.cpu()))
    assert (module.get_num_inputs(), module.get_num_outputs()) == (1, 3)
    module.set_input(0, a.astype("float64"), y=a, unknown=1)
    module.run()
    assert_close(module.get_input("x").numpy(), a)
    assert_close(module.get_output(0).numpy(), a + b)
    module.load_params(relay.save_param_dict({"x": b}))
    module.run()
    assert_close(module.get_output(1, baton.nd.empty((2, 3))).numpy(), -b)
    assert (module.get_input_index("x"), module.get_input_index("y")) == (0, -1)
    assert len(module.benchmark(baton.cpu(), repeat=2, number=1).results) == 2
    with pytest.raises(RuntimeError, match="no input 'z'"):
        module.set_input("z", a)


def test_the_result_of_build_unpacks(lib):
    graph, library, params = lib
    names = [node["name"] for node in json.loads(graph)["nodes"] if node["op"] == "tvm_op"]
    assert names == ["fused_add", "fused_negative"]
    module = graph_executor.create(graph, library, baton.cpu())
    module.run(x=a, **params)
    assert_close(module.get_output(2).numpy(), b)


def test_an_exported_library_runs_without_the_compiler(lib, tmp_path):
    lib.export_library(tmp_path / "model.so")
    script = """
import sys, numpy, baton
from baton.contrib import graph_executor
module = graph_executor.GraphModule(baton.runtime.load_module(sys.argv[1])["default"](baton.cpu()))
module.run(x=numpy.ones((2, 3)))
print(module.get_output(1).numpy().sum(), "mlir" in sys.modules)
"""
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path / "model.so"])
    assert printed.split() == [b"-6.0", b"False"]


def test_optimize_follows_the_context():
    mod = baton.IRModule.from_expr(x + relay.exp(y))
    with baton.target.Target("llvm"):
        assert testing.count_ops(relay.optimize(mod, params={"y": b})[0]["main"]) == {"add": 1}
    with baton.transform.PassContext(disabled_pass=["FoldConstant"]):
        assert "exp" in testing.count_ops(relay.optimize(mod, "llvm", {"y": b})[0]["main"])
    with pytest.warns(DeprecationWarning):
        relay.optimize(mod["main"], "llvm")
    with pytest.raises(baton.TVMError, match="target"):
        relay.optimize(mod)


def test_create_workload():
    mod, params = testing.mlp.get_workload(1, image_shape=(10,))
    assert mod["main"].ret_type.concrete_shape == (1, 10) and "data" not in params
    np.random.seed(0)
    bound = np.sqrt(3 / ((10 + 128) / 2))
    first = np.random.uniform(-bound, bound, (128, 10)).astype("float32")
    assert_close(params["fc1_weight"].numpy(), first)
    assert not params["fc1_bias"].numpy().any()
    with pytest.raises(ValueError, match="cannot initialise 'x'"):
        testing.create_workload(function(x))


def test_assert_allclose_compares_shapes():
    baton.testing.assert_allclose(testing.rand("float32", 2).numpy(), [0.5, 0.5], atol=0.5)
    with pytest.raises(AssertionError, match="shape"):
        baton.testing.assert_allclose(np.ones((1, 2)), np.ones(2))
    assert ("llvm", baton.cpu()) in baton.testing.enabled_targets()


WORKLOADS = {
    "mlp": lambda: testing.mlp.get_workload(2),
    "resnet8": lambda: testing.resnet.get_workload(num_layers=8, image_shape=(3, 8, 8)),
    "resnet50": lambda: testing.resnet.get_workload(1, 10, 50, (64, 64, 3), "NHWC"),
    "mobilenet": lambda: testing.mobilenet.get_workload(image_shape=(3, 64, 64)),
}


@pytest.mark.parametrize(
    ("name", "opt_level"),
    [
        ("mlp", 0),
        ("resnet8", 3),
        pytest.param("resnet50", 2, marks=pytest.mark.full),
        pytest.param("mobilenet", 3, marks=pytest.mark.full),
    ],
)
def test_workloads_compile(name, opt_level):
    mod, params = WORKLOADS[name]()
    mod["main"] = relay.build_module.bind_params_by_name(mod["main"], params)
    with baton.transform.PassContext(opt_level=opt_level):
        assert_same_values(mod, mod, "graph")


def test_mobilenet_has_the_papers_cost():
    net = testing.mobilenet.mobile_net()
    assert round(relay.analysis.get_total_mac_number(net) / 1e6) == 569
