"""Loads Baton's native library, and makes the dialect known to every later `ir.Context()`.

It is the only module that uses the internals of MLIR's bindings.
"""

import ctypes
import sys
from pathlib import Path
from types import ModuleType

from mlir import _mlir_libs, ir

from baton.support.installation import BINDINGS_LIBRARY

# The library leaves MLIR's symbols undefined, so the bindings' copy must be visible first.
ctypes.CDLL(str(Path(_mlir_libs.__file__).with_name(BINDINGS_LIBRARY)), ctypes.RTLD_GLOBAL)

import baton._native as native  # noqa: E402

DIALECT_REGISTRY = _mlir_libs.get_dialect_registry()
native.register_dialect(DIALECT_REGISTRY)

# Until they find these modules, the bindings search the disk whenever they wrap one of our ops.
for _name in ("mlir.dialects.relay", "mlir.dialects.baton"):
    sys.modules.setdefault(_name, ModuleType(_name))


def forget_ops(root: ir.Module | ir.Operation) -> None:
    """Drop the bindings' handles to the ops inside `root`. Call it before those are erased.

    The bindings know an op by its address. A handle that outlived its op would, when it is
    collected, invalidate the handle of whichever op has that address by then.
    """
    root.context._clear_live_operations_inside(root.operation)


def forget_all_ops(context: ir.Context) -> None:
    """As `forget_ops`, for every op in `context`."""
    context._clear_live_operations()


# pybind11 never calls a `__del__`, so the native library patches the class's `tp_dealloc`.
ir.Module.__del__ = forget_ops
native.enable_module_finalizer(ir.Module)

NATIVE_PATH = Path(native.__file__)

__all__ = [
    "DIALECT_REGISTRY",
    "NATIVE_PATH",
    "forget_all_ops",
    "forget_ops",
    "native",
]
