"""Configures lit for the `.mlir` tests. `./dev test` runs them too, through conftest.py."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path

import lit.formats

from baton.support.toolchain import find_plugin

config = globals()["config"]
config.name = "Baton"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir"]
config.excludes = ["Inputs"]
config.test_source_root = str(Path(__file__).parent)
config.test_exec_root = tempfile.mkdtemp(prefix="baton-lit-")
atexit.register(shutil.rmtree, config.test_exec_root)
config.environment["PATH"] = os.environ["PATH"]

# The toolchain's own driver, with nothing but the plugin.
config.substitutions.append(("%opt", f"mlir-opt '--load-dialect-plugin={find_plugin()}'"))
config.substitutions.append(("%plugin", f"'{find_plugin()}'"))

# For the examples of the pass reference, which shows their CHECK lines as IR.
config.substitutions.append(("%match", "FileCheck --match-full-lines %s"))

# lit does not quote its own paths, which may hold spaces.
config.substitutions += [(rf"%{name}\b", f'"%{name}"') for name in "sSt"]
