"""Loads Baton's native library, and makes the dialect known to every later `ir.Context()`."""

import ctypes
from pathlib import Path

from mlir import _mlir_libs

# The library leaves MLIR's symbols undefined, so the bindings' copy must be visible first.
ctypes.CDLL(str(Path(_mlir_libs.__file__).with_name("libMLIRPythonCAPI.so")), ctypes.RTLD_GLOBAL)

import baton._native as native  # noqa: E402

native.register_dialect(_mlir_libs.get_dialect_registry())

PLUGIN_PATH = Path(native.__file__)

__all__ = ["PLUGIN_PATH", "native"]
