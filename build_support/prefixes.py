"""What the environment of the Python that runs the build already has.

An isolated build cannot import that environment's packages, so this looks for their files.
"""

import sys
from pathlib import Path

BASE = Path(sys.base_prefix)
BINDINGS = "lib/python3.12/site-packages/mlir"
BINDINGS_LIBRARY = f"{BINDINGS}/_mlir_libs/libMLIRPythonCAPI.so.19.1"

RUN_TOOLS = ("bin/ld.lld", "bin/llvm-link", "bin/llvm-mc", "bin/llvm-objcopy", "bin/mlir-opt")
"""The programs that an installed Baton starts."""

_BUILD_TOOLS = ("bin/clang-19", "bin/g++", "bin/llvm-tblgen", "bin/mlir-tblgen")
_HEADERS = ("include/llvm/IR/Module.h", "include/mlir/IR/OpBase.td")


def has_toolchain() -> bool:
    """Whether Baton can be built with no download."""
    needed = (*RUN_TOOLS, *_BUILD_TOOLS, *_HEADERS, BINDINGS_LIBRARY)
    return all((BASE / name).exists() for name in needed)


def has_bindings() -> bool:
    """Whether the installed Baton will find MLIR's bindings, so that the wheel need hold none."""
    return _sees_base_packages() and (BASE / BINDINGS_LIBRARY).exists()


def _sees_base_packages() -> bool:
    if sys.prefix == sys.base_prefix:
        return True
    settings = Path(sys.prefix, "pyvenv.cfg").read_text(errors="replace").replace(" ", "")
    return "include-system-site-packages=true" in settings.lower()
