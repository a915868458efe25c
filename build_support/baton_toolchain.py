"""The part of conda-forge's MLIR and LLVM that Baton runs with. `licenses` has their terms.

This file becomes the `__init__.py` of a package that is laid out as a conda prefix. A `.pth` file
imports it whenever Python starts, so it imports next to nothing itself.
"""

import os
import sys
from importlib.machinery import ModuleSpec

PREFIX = os.path.dirname(__file__)


class Bindings:
    """Finds and loads the package `mlir`. It is asked last, so an environment's own comes first."""

    def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
        if name != "mlir":
            return None
        spec = ModuleSpec(name, self)  # type: ignore[arg-type]
        spec.submodule_search_locations = [f"{PREFIX}/lib/python3.12/site-packages/mlir"]
        return spec

    def create_module(self, _spec: ModuleSpec) -> None:
        """None asks for an ordinary module."""

    def exec_module(self, _module: object) -> None:
        """The package has no code of its own, so this only checks that LLVM can be loaded."""
        import ctypes

        try:
            ctypes.CDLL(f"{PREFIX}/lib/libLLVM.so.19.1")
        except OSError as error:
            if "libstdc++" not in str(error):
                raise
            raise ImportError(
                "MLIR needs the libstdc++ of GCC 12 or later, but this process has loaded an "
                f"older one; start it with LD_PRELOAD={PREFIX}/lib/libstdc++.so.6"
            ) from error


sys.meta_path.append(Bindings())


def _become(program: str) -> None:
    path = f"{PREFIX}/{program}"
    os.execv(path, [path, *sys.argv[1:]])


def mlir_opt() -> None:
    _become("bin/mlir-opt")


def file_check() -> None:
    _become("libexec/llvm/FileCheck")
