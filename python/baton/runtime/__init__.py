"""Runs compiled models. It needs only NumPy, and never loads the compiler."""

from baton.runtime.model import Model, load
from baton.runtime.signature import TensorInfo

__all__ = ["Model", "TensorInfo", "load"]
