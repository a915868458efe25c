"""The part of a wheel's metadata that depends on whether it holds the compiler, and MLIR.

pyproject.toml names this class to the build back end. It runs before anything is compiled.
"""

from __future__ import annotations

import platform
import sys
from collections.abc import Mapping
from typing import Any

from build_support import prefixes

_BUNDLED_SCRIPTS = {
    "FileCheck": "baton_toolchain:file_check",
    "mlir-opt": "baton_toolchain:mlir_opt",
}


def check_environment() -> None:
    """Stop, before any download, a build whose result could not run here."""
    python = f"{platform.python_implementation()} {sys.version_info[0]}.{sys.version_info[1]}"
    found = f"{python} on {platform.system()} for {platform.machine()}"
    wanted = "CPython 3.12 on Linux for x86_64"
    if found != wanted:
        sys.exit(
            f"Baton's compiler needs {wanted}, but this is {found}. `./dev install PREFIX` in a "
            "clone of Baton fetches that Python, and pip's `-C baton.runtime-only=true` installs "
            "the runtime alone."
        )
    missing = [name for name in prefixes.RUN_TOOLS if not (prefixes.BASE / name).exists()]
    if missing and prefixes.has_bindings():
        sys.exit(
            f"{prefixes.BASE} has MLIR's bindings, which Baton would use, but no {missing[0]}. "
            "Add conda-forge's lld and llvm-tools of the same version, or install into a venv."
        )


class Metadata:
    def build_state(self, state: str) -> None:
        self.is_for_wheel = state != "sdist"

    def get_requires_for_dynamic_metadata(self, settings: Mapping[str, Any]) -> list[str]:
        return [] if settings["runtime-only"] or prefixes.has_toolchain() else settings["fetching"]

    def dynamic_metadata(self, settings: Mapping[str, Any], _project: object) -> dict[str, Any]:
        if settings["runtime-only"]:
            return {"dependencies": settings["runtime"], "scripts": {}}
        if self.is_for_wheel:
            check_environment()
        dependencies = [*settings["runtime"], *settings["compiler"]]
        if prefixes.has_bindings():
            return {"dependencies": dependencies, "scripts": {}}
        return {"dependencies": [*dependencies, *settings["bindings"]], "scripts": _BUNDLED_SCRIPTS}

    def dynamic_wheel(self, _settings: object) -> dict[str, bool]:
        """Wheels that are built from one source archive may differ in these fields."""
        return {"dependencies": True}
