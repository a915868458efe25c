"""All that lit needs to run the `.mlir` tests in this folder."""

import os
import tempfile

import lit.formats

config = globals()["config"]
config.name = "custom-pass"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir"]
config.test_source_root = os.path.dirname(__file__)
scratch = tempfile.TemporaryDirectory()
config.test_exec_root = scratch.name
config.environment["PATH"] = os.environ["PATH"]

# lit does not quote its own paths, which may hold spaces.
config.substitutions += [(rf"%{name}\b", f'"%{name}"') for name in "sSt"]
