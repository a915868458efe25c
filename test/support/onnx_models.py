"""Makes small ONNX models, and runs them on Baton and on ONNX Runtime."""

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

import baton
from baton.frontend.onnx import OnnxModel
from baton.ir.dialect import Node
from baton.ir.interpreter import interpret
from baton.ir.module import entry_function
from support.programs import assert_close


def parse(text, opset=21):
    """A model from ONNX's text format: a graph, and perhaps functions of the domain `local`."""
    header = f'<ir_version: 10, opset_import: ["": {opset}, "local": 1]>'
    return onnx.parser.parse_model(header + text)


def one_node(op, inputs, constants=(), opset=21, outputs=1, **attrs):
    """A model of one op, and its inputs. The constants follow the inputs; None omits one."""
    feeds = {f"x{i}": np.asarray(x) for i, x in enumerate(inputs)}
    names = ["" if x is None else f"c{i}" for i, x in enumerate(constants)]
    results = [f"y{i}" for i in range(outputs)]
    attrs = {name: x.tolist() if hasattr(x, "tolist") else x for name, x in attrs.items()}
    graph = helper.make_graph(
        [helper.make_node(op, [*feeds, *names], results, **attrs)],
        op,
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in feeds.items()
        ],
        [helper.make_empty_tensor_value_info(name) for name in results],
        [
            numpy_helper.from_array(np.asarray(x), n)
            for n, x in zip(names, constants, strict=True)
            if n
        ],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=10)
    return model, feeds


def import_for(model, inputs):
    source = OnnxModel.load(model)
    shapes = {name: np.shape(x) for name, x in inputs.items()}
    return source.to_module(shapes, {name: inputs[name] for name in source.shape_inputs})


def op_names(module):
    """The ops of the entry function, but for its constants."""
    nodes = map(Node.of, entry_function(module).entry_block)
    return [node.name for node in nodes if node and node.name != "constant"]


def run_interpreted(model, inputs):
    module = import_for(model, inputs)
    module.operation.verify()
    return list(interpret(module, inputs).values())


def run_compiled(model, inputs, **options):
    return list(baton.compile(model, **options).run(inputs).values())


def run_onnxruntime(model, inputs):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else model
    return onnxruntime.InferenceSession(source, options).run(None, inputs)


def assert_all_close(found, wanted, tolerance=None):
    for actual, expected in zip(found, wanted, strict=True):
        assert_close(actual, expected, tolerance)


def assert_like_onnxruntime(model, *input_sets):
    """The imported program and its generated code both give what ONNX Runtime gives."""
    compiled = baton.compile(model)
    for inputs in input_sets:
        wanted = run_onnxruntime(model, inputs)
        assert_all_close(run_interpreted(model, inputs), wanted)
        assert_all_close(compiled.run(inputs).values(), wanted)
