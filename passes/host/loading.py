"""Loads users' passes into `mlir-opt`, which has no flag for that."""

import importlib.util
import os
import sys
from pathlib import Path

from baton.errors import OptionError
from baton.ir.native import native
from baton.support.toolchain import USER_PASSES_VARIABLE


def load_user_passes() -> None:
    if native.embedded:
        run_user_files()


def run_user_files() -> None:
    for name in filter(None, os.environ.get(USER_PASSES_VARIABLE, "").split(os.pathsep)):
        path = Path(name)
        spec = importlib.util.spec_from_file_location(f"baton_user_{path.stem}", path)
        if not path.is_file() or not spec or not spec.loader:
            raise OptionError(f"{path} is not a Python file")
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        sys.path.append(str(path.parent))
        spec.loader.exec_module(module)
