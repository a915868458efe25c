"""`baton-opt`: the toolchain's own `mlir-opt`, with Baton's plugin loaded.

`--load-python=FILE` also loads the passes that FILE defines.
"""

import argparse
import os
import sys

from baton.errors import BatonError
from baton.support.toolchain import USER_PASSES_VARIABLE, find_plugin, find_tool


def main() -> None:
    parser = argparse.ArgumentParser(prog="baton-opt", add_help=False, allow_abbrev=False)
    parser.add_argument("--load-python", action="append", default=[], metavar="FILE")
    known, rest = parser.parse_known_args()
    try:
        plugin, tool = find_plugin(), str(find_tool("mlir-opt"))
    except BatonError as error:
        sys.exit(f"baton-opt: error: {error}")
    if known.load_python:
        files = [os.environ.get(USER_PASSES_VARIABLE, ""), *known.load_python]
        os.environ[USER_PASSES_VARIABLE] = os.pathsep.join(files)
    if {"-h", "-help", "--help"}.intersection(rest):
        print(__doc__)
    sys.stdout.flush()
    os.execv(tool, [tool, f"--load-dialect-plugin={plugin}", *rest])
