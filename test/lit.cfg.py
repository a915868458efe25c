"""Configures lit for the `.mlir` tests. `./dev test` runs them too, through conftest.py."""

import os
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
scratch = tempfile.TemporaryDirectory(prefix="baton-lit-")
config.test_exec_root = scratch.name
config.environment["PATH"] = os.environ["PATH"]

# The toolchain's own driver, with nothing but the plugin.
config.substitutions.append(("%opt", f"mlir-opt '--load-dialect-plugin={find_plugin()}'"))
config.substitutions.append(("%plugin", f"'{find_plugin()}'"))

# For the examples of the pass reference, which shows their CHECK lines as IR.
config.substitutions.append(("%match", "FileCheck --match-full-lines %s"))

# lit does not quote its own paths, which may hold spaces.
config.substitutions += [(rf"%{name}\b", f'"%{name}"') for name in "sSt"]
