"""A complete back end, which runs dense layers and two elementwise operators with NumPy."""

import tempfile
from pathlib import Path

import numpy as np

import baton
from baton.offload import Backend, CompiledRegion, register_backend, view

KERNELS = {
    "numpy.linear": lambda x, weight, bias: x @ weight.T + bias,
    "nn.relu": lambda x: np.maximum(x, 0),
    "add": np.add,
}


@register_backend
class NumPy(Backend):
    name = "numpy"

    # What to offload. Only these two methods speak of Relay.

    def patterns(self):
        from baton.relay.dataflow_pattern import is_op, wildcard

        dense = is_op("nn.dense")(wildcard(), wildcard()).has_dtype("float32")
        linear = is_op("nn.bias_add")(dense, wildcard())
        return [("numpy.linear", linear, lambda call: len(call.checked_type.shape) == 2)]

    def supports(self, call):
        return call.op.name in KERNELS and call.checked_type.dtype == "float32"

    def compile(self, region):
        """Number the tensors in the order of their addresses, and list the kernels to call."""
        operands = dict.fromkeys(tensor for op in region.operations for tensor in op.operands)
        constants = [tensor for tensor in operands if tensor.data is not None]
        given = [*region.inputs, *constants]
        numbers = {tensor: number for number, tensor in enumerate(given)}
        steps = []
        for op in region.operations:
            steps.append([op.name, [numbers[tensor] for tensor in op.operands]])
            numbers[op.results[0]] = len(numbers)
        description = {
            "shapes": [tensor.shape for tensor in (*given, *region.outputs)],
            "steps": steps,
            "outputs": [numbers[tensor] for tensor in region.outputs],
        }
        return CompiledRegion(description, [tensor.data for tensor in constants])

    def load(self, description, threads):
        """This runs where the model is deployed, with nothing but the description."""
        shapes, outputs = description["shapes"], description["outputs"]

        def entry(addresses, stream):
            pairs = zip(addresses, shapes, strict=False)  # the workspace is not needed
            arrays = [view(address, shape, "float32") for address, shape in pairs]
            values, places = arrays[: -len(outputs)], arrays[-len(outputs) :]
            for name, operands in description["steps"]:
                values.append(KERNELS[name](*(values[number] for number in operands)))
            for place, number in zip(places, outputs, strict=True):
                place[...] = values[number]

        # An entry has no state here, so all runs can have the same one.
        return lambda: entry


def residual_network(random):
    from baton import relay

    def linear(x):
        weight, bias = (relay.const(random.normal(size=shape) / 4) for shape in [(16, 16), 16])
        return relay.nn.bias_add(relay.nn.dense(x, weight), bias)

    x = relay.var("x", shape=(4, 16))
    hidden = relay.nn.relu(linear(x))
    # The back end has no tanh, so Baton compiles that, between two regions.
    return baton.IRModule.from_expr(relay.nn.softmax(hidden + linear(relay.tanh(hidden))))


def main():
    random = np.random.default_rng(0)
    network = residual_network(random)
    inputs = {"x": random.normal(size=(4, 16)).astype("float32")}

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "network.baton")
        baton.compile(network, offload="numpy").save(path)
        (offloaded,) = baton.runtime.load(path).run(inputs).values()

    (expected,) = baton.compile(network).run(inputs).values()
    np.testing.assert_allclose(offloaded, expected, atol=1e-5)
    print("The offloaded model agrees with Baton's own kernels.")


if __name__ == "__main__":
    main()
