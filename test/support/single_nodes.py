"""Models of one node, whose operands are constants or inputs with named open axes."""

from dataclasses import dataclass

import numpy as np
from onnx import helper, numpy_helper

from baton.ir.interpreter import interpret
from support.onnx_models import assert_all_close, run_interpreted, run_onnxruntime
from support.open_models import import_open


@dataclass
class Fed:
    """An input. `axes` names its first axes, and has `-` for one that is fixed."""

    array: np.ndarray
    axes: str = ""

    def info(self, name):
        shape = list(self.array.shape)
        for axis, word in enumerate(self.axes.split()):
            shape[axis] = shape[axis] if word == "-" else word
        code = helper.np_dtype_to_tensor_dtype(self.array.dtype)
        return helper.make_tensor_value_info(name, code, shape)


def node_model(op, operands, outputs=1, opset=23, **attrs):
    """The model and its inputs. `operands` go by name, in order, and None omits one."""
    domain, _, op = op.rpartition(".")
    names = ["" if x is None else name for name, x in operands.items()]
    while not names[-1]:
        names.pop()
    fed = {name: x for name, x in operands.items() if isinstance(x, Fed)}
    results = [f"y{i}" for i in range(outputs)]
    graph = helper.make_graph(
        [helper.make_node(op, names, results, domain=domain, **attrs)],
        op,
        [x.info(name) for name, x in fed.items()],
        [helper.make_empty_tensor_value_info(name) for name in results],
        [numpy_helper.from_array(operands[x], x) for x in names if x and x not in fed],
    )
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
    return model, {name: x.array for name, x in fed.items()}


def assert_imports_mean(model, inputs, wanted=None, tolerance=None):
    """With fixed axes and with open ones. What is wanted is by default ONNX Runtime's answer."""
    wanted = run_onnxruntime(model, inputs) if wanted is None else wanted
    assert_all_close(run_interpreted(model, inputs), wanted, tolerance)
    assert_all_close(interpret(import_open(model), inputs).values(), wanted, tolerance)
