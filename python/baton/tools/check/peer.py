"""ONNX Runtime as a second opinion, which also covers the importer."""

import os
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from baton.driver.sources import open_source
from baton.ir.comparison import Arrays
from baton.runtime.ranks import pad_like
from baton.tools.check.cases import Case
from baton.tools.check.rounding import Judge


def onnx_runtime_outputs(path: Path, inputs: Arrays) -> Arrays | None:
    """ONNX Runtime's outputs, or None if it is not installed or cannot run the model."""
    try:
        return _run(path, inputs)
    except ImportError:
        return None
    except Exception as error:  # Its errors have no base class of their own.
        warnings.warn(f"ONNX Runtime cannot run this model: {error}", stacklevel=2)
        return None


def _run(model: Path | bytes, inputs: Arrays) -> dict[str, Any]:
    # It would otherwise report its use over the network.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    if onnxruntime.InferenceSession.__module__.startswith("baton"):
        raise ImportError("Baton has replaced onnxruntime, and is no second opinion on itself")
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    outputs = session.run(None, dict(inputs))
    return {info.name: x for info, x in zip(session.get_outputs(), outputs, strict=True)}


def find_first_difference(
    path: Path, inputs: Arrays, tolerance: float | None, *, is_open: bool = False
) -> str | None:
    """Describes the first node whose result, as imported, is not ONNX Runtime's.

    `is_open` imports it with its open axes, since that takes other paths through the importer.
    """
    import onnx

    def return_all(names: Any) -> None:
        del proto.graph.output[:]
        proto.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)

    try:
        proto = onnx.load(path)
        nodes = {name: node for node in proto.graph.node for name in node.output if name}
        return_all(nodes)
        found = _run(proto.SerializeToString(), inputs)
        return_all(peer := {name: x for name, x in found.items() if isinstance(x, np.ndarray)})
        source = open_source(proto).feeding(inputs)
        shapes = {name: x.shape for name, x in inputs.items()}
        values = {name: inputs[name] for name in source.shape_inputs}
        module = source.to_open_module({}, {}) if is_open else source.to_module(shapes, values)
        case = Case(module, inputs)
        outputs, judge = case.expected, Judge(case, tolerance)
    except Exception as error:  # Either side may refuse a model that is so large, or so changed.
        warnings.warn(f"cannot compare the inner tensors: {error}", stacklevel=2)
        return None
    for name, array in pad_like(peer, outputs).items():
        if (difference := judge(outputs, {name: array})).is_wrong:
            return f"the {nodes[name].op_type} node {nodes[name].name!r}, where {difference}"
    return None
