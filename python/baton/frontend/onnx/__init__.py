"""Imports ONNX models into the relay dialect."""

from baton.frontend.onnx.graph import Input
from baton.frontend.onnx.model import OnnxModel

__all__ = ["Input", "OnnxModel"]
