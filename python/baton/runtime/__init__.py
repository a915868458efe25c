"""Runs compiled models. It needs only NumPy, and never loads the compiler."""
# ruff: noqa: F401

from baton.runtime.model import Model, load
from baton.runtime.signature import TensorInfo
from baton.runtime.state import State
from baton.support.discovery import lazy_names as _lazy_names

__getattr__ = _lazy_names(__name__)

# Users know `runtime.cpu` as TVM's function, which the submodule of that name would hide.
vars().pop("cpu", None)
