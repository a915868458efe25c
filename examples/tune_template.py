"""A template for `nn.dense`: define it, tune it beside Baton's own, and build with the winner."""

import tempfile
from pathlib import Path

import numpy as np

import baton
from baton import autotvm, relay, te
from baton.contrib import graph_executor


@autotvm.register_topi_compute("my_dense.cpu")
def dense(cfg, data, weight):
    (rows, depth), (columns, _) = data.shape, weight.shape
    cfg.define_split("rows", rows, num_outputs=2, max_factor=8)
    cfg.define_split("columns", columns, num_outputs=2, max_factor=32)
    if cfg.is_fallback:
        cfg.fallback_split("rows", [-1, 4])
        cfg.fallback_split("columns", [-1, 16])
    turned = te.compute((depth, columns), lambda k, j: weight[j, k], name="turned")
    k = te.reduce_axis((0, depth), name="k")
    return te.compute((rows, columns), lambda i, j: te.sum(data[i, k] * turned[k, j], axis=k))


@autotvm.register_topi_schedule("my_dense.cpu")
def schedule_dense(cfg, outs):
    s = te.create_schedule()
    (i, j), (k,) = outs[0].op.axis, outs[0].op.reduce_axis
    stage = s[outs[0]].parallel({i: cfg["rows"].size[-1]})
    stage.tile({j: cfg["columns"].size[-1], k: 1}).vectorize()
    return s


def tune_and_check() -> None:
    generator = np.random.default_rng(0)
    data, weight = (generator.standard_normal((n, 96), np.float32) for n in (32, 64))
    x = relay.var("x", shape=data.shape)
    mod = baton.IRModule.from_expr(relay.nn.relu(relay.nn.dense(x, relay.const(weight))))

    option = autotvm.measure_option(
        autotvm.LocalBuilder(timeout=60), autotvm.LocalRunner(timeout=60)
    )
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "dense.log"
        for task in autotvm.task.extract_from_program(mod, {}, "llvm"):
            tuner = autotvm.tuner.RandomTuner(task)
            tuner.tune(3, option, callbacks=[autotvm.callback.log_to_file(log)])
            print(f"{task.name}: {tuner.best_flops / 1e9:.1f} GFLOP/s with {tuner.best_config}")
        with autotvm.apply_history_best(log), baton.transform.PassContext(opt_level=3):
            lib = relay.build(mod, target="llvm")

    module = graph_executor.GraphModule(lib["default"](baton.cpu()))
    module.run(x=data)
    wanted = np.maximum(data @ weight.T, 0)
    np.testing.assert_allclose(module.get_output(0).numpy(), wanted, atol=1e-4)
    print("the result is right")


def main() -> None:
    with autotvm.register_implementation(
        "nn.dense", lambda attrs, inputs, out_type: dense(*inputs), schedule_dense
    ):
        tune_and_check()


if __name__ == "__main__":
    main()
