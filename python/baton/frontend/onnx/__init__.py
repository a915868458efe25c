"""Imports ONNX models into the relay dialect."""

from baton.frontend.onnx.model import OnnxModel

__all__ = ["OnnxModel"]
