"""Finds the programs of the toolchain: those in Baton's wheel, or else the environment's."""

import importlib.util
import sys
from pathlib import Path

from baton.errors import CompileError
from baton.support.installation import REMEDY, MissingCompilerError, why_no_compiler

USER_PASSES_VARIABLE = "BATON_LOAD_PYTHON"
"""Python files to run when the plugin loads, separated as in PATH."""


def find_tool(name: str) -> Path:
    # Never from PATH: another LLVM's tools would not read this one's IR.
    prefixes = [Path(sys.base_prefix)]
    if (bundled := importlib.util.find_spec("baton_toolchain")) and bundled.origin:
        prefixes.insert(0, Path(bundled.origin).parent)
    paths = [prefix / "bin" / name for prefix in prefixes]
    if found := next(filter(Path.exists, paths), None):
        return found
    raise CompileError(f"{paths[0]} is missing; {REMEDY}")


def find_plugin() -> Path:
    """Baton's plugin for `mlir-opt`. It is found without loading MLIR, which is slow."""
    if reason := why_no_compiler():
        raise MissingCompilerError(reason)
    library = importlib.util.find_spec("baton._native")
    assert library and library.origin
    return Path(library.origin).with_name("mlir-opt-plugin.so")
