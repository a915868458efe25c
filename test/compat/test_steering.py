"""How users steer fusion and `relay.build`, and what they get if they do not."""

import pytest

import baton
from baton import relay
from baton.contrib import graph_executor
from baton.relay import transform
from baton.relay.testing import count_ops
from baton.relay.testing.temp_op_attr import TempOpAttr
from baton.target import Target
from baton.tools.check import PassCheckInstrument
from baton.transform import PassContext
from support.expressions import (
    apply,
    assert_becomes,
    assert_same_values,
    function,
    primitive,
    tensors,
)
from support.programs import assert_close, random

x, w, gamma, beta = tensors(x=(4, 8), w=(8, 8), gamma=(8,), beta=(8,))
Pattern = relay.op.OpPattern


def test_an_opaque_pattern_keeps_an_operator_apart():
    with TempOpAttr("nn.relu", "TOpPattern", Pattern.OPAQUE):
        expected = primitive(relay.tanh, primitive(relay.nn.relu, primitive(relay.exp, x)))
        assert_becomes(transform.FuseOps(), relay.tanh(relay.nn.relu(relay.exp(x))), expected)


def test_a_lower_pattern_makes_a_group_that_still_compiles():
    def body(data, weight):
        return relay.nn.softmax(relay.nn.dense(relay.tanh(data), weight))

    with (
        TempOpAttr("nn.softmax", "TOpPattern", Pattern.ELEMWISE),
        TempOpAttr("nn.dense", "TOpPattern", Pattern.INJECTIVE),
    ):
        assert_becomes(transform.FuseOps(), body(x, w), primitive(body, x, w))
        mod = baton.IRModule.from_expr(body(x, w))
        assert_same_values(mod, mod, "graph")


def test_a_wrong_pattern_is_refused():
    with TempOpAttr("exp", "TOpPattern", 5), pytest.raises(baton.OptionError, match="exp must be"):
        apply(transform.FuseOps(), relay.exp(x))


@pytest.mark.parametrize(
    ("target", "counts"),
    [("llvm", [40]), ("metal", [30, 11]), ("llvm -max_function_args=17", [16, 16, 10])],
)
def test_a_group_keeps_within_the_targets_arguments(target, counts):
    first, *rest = (relay.var(f"x{i}", shape=(2,)) for i in range(40))
    with Target(target):
        main = apply(transform.FuseOps(), sum(rest, start=first) + relay.const(1.0))
    found = []
    relay.analysis.post_order_visit(main.body, found.append)
    groups = [node.op for node in found if isinstance(getattr(node, "op", 0), relay.Function)]
    assert [len(group.params) for group in groups] == counts


NORM = baton.IRModule.from_expr(function(relay.nn.layer_norm(relay.nn.dense(x, w), gamma, beta)))


def code_of(model):
    return [bytes(plan.code) for plan in model._plans]


def test_build_gives_the_code_of_compile_and_shows_relays_module():
    with PassContext(opt_level=3):
        lib = relay.build(NORM, "llvm")
        optimized, _ = relay.optimize(NORM, "llvm")
    assert code_of(lib.model) == code_of(baton.compile(NORM))
    baton.ir.assert_structural_equal(lib.ir_mod, optimized)
    assert "variance" in count_ops(lib.ir_mod["main"])


def test_build_obeys_disabled_passes():
    with PassContext(opt_level=3, disabled_pass=["FuseOps"]):
        lib = relay.build(NORM, "llvm")
    assert code_of(lib.model) == code_of(baton.compile(lib.ir_mod, opt_level=0))
    assert "Primitive" not in lib.ir_mod.astext()


def test_build_shows_its_passes_to_instruments():
    timing = baton.instrument.PassTimingInstrument()
    with PassContext(opt_level=3, instruments=[timing]):
        relay.build(baton.IRModule.from_expr(-x), "llvm")
        assert "AlterOpLayout" in timing.render()


@baton.instrument.pass_instrument
class Recorder:
    def __init__(self, vetoed=()):
        self.vetoed, self.results = vetoed, {}

    def should_run(self, mod, info):
        return info.name not in self.vetoed

    def run_after_pass(self, mod, info):
        self.results[info.name] = mod


def convolution_and_attention():
    data, q = tensors(data=(1, 8, 6, 6), q=(2, 16, 8))
    scale = relay.const(random(8, 1, 1))
    conv = relay.nn.conv2d(data, relay.const(random(8, 8, 3, 3))) * scale
    weights = relay.nn.softmax(relay.nn.batch_matmul(q, q))
    attended = relay.nn.batch_matmul(weights, q, transpose_b=False)
    return baton.IRModule.from_expr(relay.Tuple([relay.nn.relu(conv), attended]))


def plans_built(mod, level=3, **watchers):
    with PassContext(opt_level=level, **watchers):
        plans = relay.build(mod, "llvm").model._plans
    return [(x.manifest, bytes(x.code), [bytes(w.data) for w in x.weights]) for x in plans]


@pytest.mark.sampled(every=5)
@pytest.mark.parametrize("level", [0, 2, 3])
@pytest.mark.parametrize("mod", [NORM, convolution_and_attention()], ids=["norm", "layers"])
def test_watching_build_does_not_change_its_plans(mod, level):
    recorder, traced = Recorder(), []
    unwatched = plans_built(mod, level)
    assert plans_built(mod, level, instruments=[recorder]) == unwatched
    assert plans_built(mod, level, trace=lambda *args: traced.append(args)) == unwatched
    assert "FuseOps" in recorder.results and traced


def test_instruments_see_batons_passes_under_relays_names():
    recorder, check = Recorder(), PassCheckInstrument()
    plans_built(convolution_and_attention(), instruments=[recorder, check])
    assert {"FoldConstant", "EliminateCommonSubexpr", "AlterOpLayout"} <= recorder.results.keys()
    assert "nn.attention" in count_ops(recorder.results["relay-recognize-attention"]["main"])
    assert "relay-merge-groups" in check.render() and "not checked" not in check.render()


def test_build_leaves_out_a_pass_that_an_instrument_vetoes():
    mod = baton.IRModule.from_expr(relay.tanh(relay.exp(x)))
    recorder = Recorder(vetoed=["FuseOps"])
    ((_, code, _),) = plans_built(mod, 1, instruments=[recorder])
    assert [code] == code_of(baton.compile(mod, opt_level=0)) != code_of(baton.compile(mod))
    assert "FuseOps" not in recorder.results


@pytest.mark.parametrize("attribute", ["FTVMLegalize", "FTVMAlterOpLayout"])
def test_build_calls_hooks(attribute):
    hook = TempOpAttr("exp", attribute, lambda attrs, inputs, *_: relay.negative(*inputs))
    with hook, PassContext(opt_level=3):
        lib = relay.build(baton.IRModule.from_expr(relay.exp(x)), "llvm")
    module = graph_executor.GraphModule(lib["default"](baton.cpu()))
    module.set_input(x=random(4, 8))
    assert len(module.module.time_evaluator("run", baton.cpu(), 1, repeat=3)().results) == 3
    assert_close(module.get_output(0).numpy(), -random(4, 8))


def test_a_hook_may_use_the_builder_for_blocked_convolutions():
    data, weight = tensors(data=(1, 8, 5, 5), weight=(8, 8, 3, 3))
    layouts = {"data_layout": "NCHW4c", "kernel_layout": "OIHW4i4o"}

    def hook(attrs, inputs, *_):
        return relay.nn.contrib_conv2d_nchwc(*inputs, **{**attrs, **layouts})

    with TempOpAttr("nn.conv2d", "FTVMAlterOpLayout", hook):
        main = apply(transform.AlterOpLayout(), relay.nn.conv2d(data, weight))
    assert main.body.args[0].checked_type.concrete_shape == (1, 2, 3, 3, 4)
