"""What is installed: the compiler or only the runtime, and the files of optional packages."""

import importlib.util
import sys
import time
from pathlib import Path

from baton.errors import BatonError

VERSION = "0.1.0"

IMPORTED_AT = time.time_ns()
"""When this process began to load Baton."""

REMEDY = "`pip install .` in a clone of Baton, with CPython 3.12, installs all of the compiler"

BINDINGS_LIBRARY = "libMLIRPythonCAPI.so.19.1"
"""The copy of MLIR that the native library binds to, in the package `mlir._mlir_libs`."""

# The ways into the compiler. The runtime-only wheel leaves most of them out.
_COMPILER_MODULES = frozenset(
    f"baton.{name}"
    for name in (
        *("autotvm", "driver", "frontend", "onnx_backend", "parser", "passes", "relay", "te"),
        *("tir", "transform", "tuning", "contrib.relay_viz", "runtime.inference_compiler"),
        *("contrib.ccompiler", "relax", "runtime.vm", "script", "topi"),
        *("expr", "ir", "tools.check", "tools.quantize", "tools.tune", "tools.viz"),
    )
)


class MissingCompilerError(BatonError, ModuleNotFoundError):
    """This install can only run artifacts."""


def why_no_compiler() -> str | None:
    """One sentence for the user, or None if the compiler is here. It loads nothing."""
    if not (sys.modules.get("baton._native") or importlib.util.find_spec("baton._native")):
        return f"this needs Baton's compiler, but only its runtime is installed; {REMEDY}"
    if not (bindings := importlib.util.find_spec("mlir")):
        return f"Baton's compiler needs MLIR 19, which this Python cannot import; {REMEDY}"
    folders = list(bindings.submodule_search_locations or [str(bindings.origin)])
    if not any(Path(folder, "_mlir_libs", BINDINGS_LIBRARY).exists() for folder in folders):
        return (
            f"Baton's compiler needs MLIR 19.1, but `import mlir` finds another package, in "
            f"{folders[0]}; remove that, or install Baton in a venv of its own"
        )
    return None


def packaged_file(distribution: str, name: str) -> Path | None:
    """The file of this name that a wheel has installed, if there is one."""
    # It is slow to import, and few runs need it.
    from importlib import metadata

    try:
        files = metadata.files(distribution) or []
    except metadata.PackageNotFoundError:
        return None
    return next((Path(file.locate()) for file in files if file.name == name), None)


class _RefuseCompiler:
    def __init__(self, reason: str) -> None:
        self.reason = reason

    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name in _COMPILER_MODULES:
            raise MissingCompilerError(self.reason)


def explain_missing_compiler() -> None:
    """Where there is no compiler, make importing it say so, rather than name some dependency."""
    if reason := why_no_compiler():
        sys.meta_path.insert(0, _RefuseCompiler(reason))
