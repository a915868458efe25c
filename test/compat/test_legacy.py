"""Programs as they were written in 2019 and 2020."""

import numpy as np
import pytest

import baton
from baton import relay
from baton.contrib import graph_runtime
from baton.relay import transform
from baton.relay.testing import create_workload, ctx_list
from support.expressions import function, tensors
from support.programs import assert_close, random
from support.small_models import output_of, start_python

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

x, y = tensors(x=(2, 3), y=(2, 3))
one = relay.const(1.0)


def test_batch_norm_folds_into_the_convolution():
    data = relay.var("data", relay.TensorType((1, 3, 8, 8), "float32"))
    attrs = {"kernel_size": (3, 3), "channels": 16, "padding": (1, 1)}
    conv = relay.nn.conv2d(data, relay.var("weight"), **attrs)
    vectors = map(relay.var, ("bn_gamma", "bn_beta", "bn_mean", "bn_var"))
    mod, params = create_workload(function(relay.nn.batch_norm(conv, *vectors)[0]))
    assert isinstance(mod, relay.Module)
    mod["main"] = relay.build_module.bind_params_by_name(mod["main"], params)
    seq = transform.Sequential(
        [
            transform.InferType(),
            transform.SimplifyInference(),
            transform.FoldConstant(),
            transform.FoldScaleAxis(),
        ]
    )
    with relay.build_config(opt_level=3):
        mod = seq(mod)

    scale = np.float32(1) / np.sqrt(np.float32(1) + np.float32(1e-5))
    weight, bias = relay.const(params["weight"].asnumpy() * scale), np.zeros((16, 1, 1))
    expected = relay.add(relay.nn.conv2d(data, weight, **attrs), relay.const(bias))
    assert relay.analysis.graph_equal(
        mod[mod.entry_func], relay.ir_pass.infer_type(function(expected))
    )


def test_equalities():
    assert relay.analysis.alpha_equal(function(x), function(y))
    assert relay.ir_pass.graph_equal(-x, -y) and not relay.ir_pass.alpha_equal(-x, -y)
    with pytest.raises(ValueError):
        relay.analysis.assert_graph_equal(-x, x)


def test_infer_type_looks_globals_up():
    mod = relay.module.Module({"f": function(-x)})
    call = relay.ir_pass.infer_type(mod.get_global_var("f")(y), mod)
    assert call.checked_type == y.type_annotation


def test_optimize_on_expr():
    folded = transform.OptimizeOnExpr(x + (one + one), transform.FoldConstant())
    relay.analysis.assert_alpha_equal(folded, x + relay.const(2.0))


def test_build_config():
    with pytest.warns(DeprecationWarning):
        ctx = relay.build_config(3, baton.cpu(), ["a"], disabled_pass=["b"], trace=print)
    assert (ctx.opt_level, ctx.required_pass, ctx.disabled_pass) == (3, ["a"], ["b"])
    assert ctx.trace is print and transform.PassContext is baton.ir.transform.PassContext


def test_running():
    a, ctx = random(2, 3), baton.context("llvm", 0)
    assert ("llvm", ctx) in ctx_list() and baton.gpu(0) == baton.cuda(0)
    result = relay.create_executor("debug", ctx=ctx).evaluate(function(-x))(
        baton.nd.array(a, ctx=ctx)
    )
    assert_close(result.asnumpy(), -a)
    graph, lib, params = relay.build(function(-x), baton.target.create("llvm"))
    module = graph_runtime.create(graph, lib, ctx=ctx)
    module.set_input(x=a, **params)
    module.run()
    assert_close(module.get_output(0).asnumpy(), -a)


def test_old_spellings_do_not_wait_for_relay_to_be_imported():
    code = """
import sys, baton
array = baton.nd.array([1], ctx=baton.context("llvm"))
assert array.asnumpy() == 1 and array.ctx == baton.runtime.cpu() and baton.nd.gpu
assert baton.target.create and baton.IRModule.entry_func
needy = baton.transform.module_pass(lambda mod, ctx: mod, 0, "needy", ["FoldConstant"])
print(baton.transform.Sequential([needy]), "baton.relay" in sys.modules)
"""
    assert output_of(start_python(code)).split() == [
        "builtin.module(relay-fold-constant,needy)",
        "False",
    ]
