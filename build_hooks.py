"""The part of a wheel's metadata that depends on whether it holds the compiler.

pyproject.toml names this class to the build back end. It runs before anything is compiled.
"""

from __future__ import annotations

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

TOOLCHAIN_FILES = (
    "bin/clang-19",
    "bin/g++",
    "bin/ld.lld",
    "bin/llvm-tblgen",
    "bin/mlir-tblgen",
    "lib/libMLIR.so.19.1",
    "lib/python3.12/site-packages/mlir/_mlir_libs",
)


def check_toolchain() -> None:
    # An isolated build cannot import MLIR's bindings, so it looks for their files.
    prefix = Path(sys.base_prefix)
    if missing := [name for name in TOOLCHAIN_FILES if not (prefix / name).exists()]:
        sys.exit(
            f"Baton's compiler needs a conda environment with MLIR 19 and g++, but {prefix} has no "
            f"{missing[0]}: make one with `./dev install PREFIX` in a clone of Baton, or give pip "
            "`-C baton.runtime-only=true` for the runtime alone."
        )


class Requirements:
    def build_state(self, state: str) -> None:
        self.is_for_wheel = state != "sdist"

    def dynamic_metadata(self, settings: Mapping[str, Any], _project: object) -> dict[str, Any]:
        if settings["runtime-only"]:
            return {"dependencies": settings["runtime"]}
        if self.is_for_wheel:
            check_toolchain()
        return {"dependencies": [*settings["runtime"], *settings["compiler"]]}

    def dynamic_wheel(self, _settings: object) -> dict[str, bool]:
        """Wheels that are built from one source archive may differ in these fields."""
        return {"dependencies": True}
