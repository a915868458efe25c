"""Baton, a deep-learning compiler on MLIR.

Names load on first use, so that running a compiled model never loads the compiler.
"""

import importlib
import importlib.util
from typing import TYPE_CHECKING, Any

from baton.errors import (
    ArtifactError,
    BatonError,
    CompileError,
    DeviceError,
    InputError,
    ModelError,
    OptionError,
    OutputError,
    TVMError,
    UnsupportedError,
)
from baton.support.installation import explain_missing_compiler as _explain_missing_compiler

if TYPE_CHECKING:
    from baton.driver import compile, compile_library

__version__ = "0.1.0"

_HOMES = {
    **dict.fromkeys(("compile", "compile_library"), "driver"),
    "Model": "runtime",
    # What Relay's users find at the top of TVM.
    "IRModule": "ir",
    "build": "te.building",
    **dict.fromkeys(("cpu", "cuda", "device"), "runtime"),
    **dict.fromkeys(("context", "gpu"), "relay.legacy"),
    **dict.fromkeys(("get_global_func", "register_func"), "global_functions"),
}

__all__ = [
    "ArtifactError",
    "BatonError",
    "CompileError",
    "DeviceError",
    "InputError",
    "ModelError",
    "OptionError",
    "OutputError",
    "TVMError",
    "UnsupportedError",
    "compile",
    "compile_library",
]


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    if not name.startswith("_") and importlib.util.find_spec(f"{__name__}.{name}"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


_explain_missing_compiler()
