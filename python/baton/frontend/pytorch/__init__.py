"""PyTorch's programs, by way of its own ONNX exporter."""

import importlib.util

from baton.errors import UnsupportedError

if not importlib.util.find_spec("onnxscript"):
    raise UnsupportedError("PyTorch's exporter needs onnxscript: `pip install onnxscript`")
