"""Workloads, the decorators, tasks and their extraction."""

import pickle

import pytest

import baton
from baton import autotvm, relay, te, tir
from baton.autotvm import task
from baton.target import Target
from support.programs import random
from support.tuning import dense_network, fresh_name, matmul, matmul_task

TENSOR = ("TENSOR", (4,), "float32")


def doubled(_cfg, x, *_):
    return te.compute(x.shape, lambda i: x[i] * 2)


def test_workloads():
    args = [te.placeholder((4,)), [1, [2.5]], tir.IntImm("int32", 3), tir.StringImm("a"), None]
    workload = task.args_to_workload(args, "name")
    assert workload == ("name", TENSOR, (1, (2.5,)), 3, "a", None)
    assert task.args_to_workload(args) == task.serialize_args(args) == workload[1:]
    tensor, nested = task.deserialize_args([TENSOR, (TENSOR,)])
    assert (tensor.shape, tensor.dtype, nested) == ((4,), "float32", (TENSOR,))
    with pytest.raises(RuntimeError, match="not a dict"):
        task.serialize_args([{}])


def test_compute_and_schedule_share_a_config():
    name, seen = fresh_name(), []
    compute = autotvm.register_topi_compute(
        name, lambda cfg, x: seen.append(cfg) or doubled(cfg, x)
    )
    schedule = autotvm.register_topi_schedule(name, lambda cfg, outs, extra: (cfg, extra))
    x = te.placeholder((4,))
    with Target("llvm"):
        y = compute(x)
        assert schedule([doubled(None, y)], 7) == (seen[0], 7)
    assert seen[0].is_fallback
    assert y.op.attrs["workload"] == (name, TENSOR) and y.op.input_tensors == [x]
    with pytest.raises(RuntimeError, match="cannot find the workload"):
        schedule([doubled(None, x)], 7)
    with pytest.raises(AssertionError):
        compute(x=x)


def test_a_compute_gives_only_computed_tensors():
    x = te.placeholder((4,))
    both = autotvm.register_topi_compute(fresh_name(), lambda c, x: [doubled(c, x), doubled(c, x)])
    assert ["workload" in each.op.attrs for each in both(x)] == [True, True]
    with pytest.raises(RuntimeError, match=r"te\.compute"):
        autotvm.register_topi_compute(fresh_name(), lambda cfg, x: x)(x)


def test_producers_are_searched_first():
    first, second = fresh_name(), fresh_name()
    inner, outer = (autotvm.register_topi_compute(name, doubled) for name in (first, second))
    y = outer(inner(te.placeholder((4,))))
    assert task.get_workload([y])[0] == first
    assert task.get_workload([y], second)[0] == second
    assert task.get_workload([y], "other") is None


@pytest.mark.parametrize(
    "register", [autotvm.template, autotvm.register_topi_compute, autotvm.register_topi_schedule]
)
def test_a_role_is_registered_once(register):
    register(name := fresh_name(), doubled)
    with pytest.raises(ValueError, match="already"):
        register(name)(doubled)


def test_a_task_can_be_pickled_and_instantiated():
    made = pickle.loads(pickle.dumps(matmul_task()))
    assert (made.name, made.args, made.kwargs) == ("test/matmul", (32, 8, 32), {})
    assert made.workload == ("test/matmul", 32, 8, 32) and str(made.target) == "llvm"
    assert (len(made.config_space), made.flop, made.default_index) == (36, 2 * 32 * 8 * 32, 2)
    schedule, tensors = made.instantiate(made.config_space.get(1 + 6 * 3))
    assert "tile_sizes [2, 8, 1]" in str(schedule)
    assert [each.name for each in tensors] == ["A", "B", "C"]
    with pytest.raises(baton.OptionError, match="no template"):
        task.create("test/absent", (), "llvm")


def test_a_template_called_directly_asks_the_context():
    with Target("llvm"):
        assert "tile_sizes [4, 1, 1]" in str(matmul(32, 8, 32)[0])
        with task.ApplyConfig(matmul_task().config_space.get(7)) as context:
            assert "tile_sizes [2, 2, 1]" in str(matmul(32, 8, 32)[0])
    assert context.workload == ("test/matmul", 32, 8, 32)


@pytest.mark.parametrize(("allow_duplicate", "wanted"), [(False, [1, 2]), (True, [1, 2, 1])])
def test_the_extraction_environment(allow_duplicate, wanted):
    compute, x = autotvm.register_topi_compute(name := fresh_name(), doubled), te.placeholder((4,))
    env = task.TaskExtractEnv.get(allow_duplicate)
    assert env is task.TaskExtractEnv.current and env.allow_duplicate == allow_duplicate
    env.add_task("stale", [])
    with env:
        assert env.tracing
        for argument in (1, 2, 1):
            compute(x, argument)
    compute(x, 3)
    assert not env.tracing and env.get_tasks() == [(name, (TENSOR, n)) for n in wanted]
    env.reset([relay.op.get("add")])
    assert env.get_tasks() == [] and env.wanted_relay_ops == [relay.op.get("add")]


def test_extraction_from_programs():
    x, w = relay.var("x", shape=(1, 4, 6, 6)), relay.var("w", shape=(4, 4, 1, 1))
    y = relay.nn.conv2d(relay.nn.relu(relay.nn.conv2d(x, w)), w)
    y = relay.nn.dense(relay.nn.batch_flatten(y), relay.const(random(40, 144)))
    function, params = relay.Function([x, w], y), {"w": random(4, 4, 1, 1)}

    def names(tasks):
        return [each.name for each in tasks]

    tasks = task.extract_from_program(function, params, "llvm")
    assert names(tasks) == ["conv2d_direct.cpu", "dense.cpu"]
    assert all(len(each.config_space) > 1 and each.flop > 0 for each in tasks)
    assert pickle.loads(pickle.dumps(tasks[0])).workload == tasks[0].workload
    only = {"ops": (relay.op.get("nn.dense"),)}
    both = [baton.IRModule.from_expr(function), dense_network()[0]], [params, {}]
    assert names(task.extract_from_multiple_program(*both, "llvm", **only)) == ["dense.cpu"] * 3
    assert names(task.extract_from_program(dense_network()[0], {}, "cuda")) == ["dense.cuda"] * 2


def test_the_tasks_are_those_that_a_build_asks_for():
    """Baton's passes turn the two products into attention, which has workloads of its own."""
    q, k, v = (relay.var(name, shape=(2, 16, 16)) for name in "qkv")
    scores = relay.nn.softmax(relay.nn.batch_matmul(q, k))
    mod = baton.IRModule.from_expr(relay.nn.batch_matmul(scores, v, transpose_b=False))
    tasks = task.extract_from_program(mod, None, "llvm", ops=[relay.op.get("nn.batch_matmul")])
    with baton.transform.PassContext(opt_level=3), autotvm.FallbackContext() as asked:
        relay.build(mod, "llvm")
    assert tasks and {each.workload for each in tasks} == {workload for _, workload in asked.memory}
