"""Loads users' passes into `mlir-opt`, which has no flag for that."""

import importlib.util
import os
import sys
from pathlib import Path

from baton.errors import OptionError
from baton.ir.native import native

VARIABLE = "BATON_LOAD_PYTHON"
"""Python files to run when the plugin loads, separated as in PATH."""


def load_user_passes() -> None:
    if native.embedded:
        run_user_files()


def run_user_files() -> None:
    for name in filter(None, os.environ.get(VARIABLE, "").split(os.pathsep)):
        path = Path(name)
        spec = importlib.util.spec_from_file_location(f"baton_user_{path.stem}", path)
        if not path.is_file() or not spec or not spec.loader:
            raise OptionError(f"{path} is not a Python file")
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        sys.path.append(str(path.parent))
        spec.loader.exec_module(module)
