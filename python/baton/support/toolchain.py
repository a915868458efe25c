"""Finds the LLVM tools that belong with the MLIR bindings."""

import sys
from pathlib import Path

from baton.errors import CompileError
from baton.support.installation import REMEDY


def find_tool(name: str) -> Path:
    # Never from PATH: another LLVM's tools would not read this one's IR.
    path = Path(sys.base_prefix) / "bin" / name
    if not path.exists():
        raise CompileError(f"{path} is missing; {REMEDY}")
    return path
