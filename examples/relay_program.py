"""A Relay program as it is written for TVM, but for the imports: build, optimise, compile, run."""

import numpy as np

import baton
from baton import relay
from baton.contrib import graph_executor

# The parameters are untyped, since InferType deduces their shapes.
data = relay.var("data", shape=(1, 3, 32, 32))
conv = relay.nn.conv2d(data, relay.var("weight"), channels=16, kernel_size=3, padding=1)
vectors = [relay.var(f"bn_{name}") for name in ("gamma", "beta", "mean", "var")]
body = relay.nn.relu(relay.nn.batch_norm(conv, *vectors)[0])
mod, params = relay.testing.create_workload(relay.Function(relay.analysis.free_vars(body), body))
mod["main"] = relay.build_module.bind_params_by_name(mod["main"], params)

fold_batch_norm = baton.transform.Sequential(
    [
        relay.transform.SimplifyInference(),
        relay.transform.FoldConstant(),
        relay.transform.FoldScaleAxis(),
    ]
)
with baton.transform.PassContext(opt_level=3):
    print(fold_batch_norm)
    print(fold_batch_norm(mod))
    lib = relay.build(mod, target="llvm")

image = np.random.rand(1, 3, 32, 32).astype("float32")
module = graph_executor.GraphModule(lib["default"](baton.cpu()))
module.run(data=image)

interpreted = relay.create_executor("debug", mod).evaluate()(image)
baton.testing.assert_allclose(module.get_output(0).numpy(), interpreted.numpy(), atol=1e-5)
print("The compiled code agrees with the interpreter.")
