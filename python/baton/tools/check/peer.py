"""ONNX Runtime as a second opinion, which also covers the importer."""

import os
import warnings
from pathlib import Path

from baton.tools.check.compare import Arrays


def onnx_runtime_outputs(path: Path, inputs: Arrays) -> Arrays | None:
    """None if it is not installed, or cannot run the model."""
    # It would otherwise report its use over the network.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    try:
        import onnxruntime
    except ImportError:
        return None
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    try:
        session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        outputs = session.run(None, dict(inputs))
    except Exception as error:  # Its errors have no base class of their own.
        warnings.warn(f"ONNX Runtime cannot run this model: {error}", stacklevel=2)
        return None
    return {info.name: x for info, x in zip(session.get_outputs(), outputs, strict=True)}
