"""`baton-opt`: the toolchain's own `mlir-opt`, with Baton's plugin loaded.

`--load-python=FILE` also loads the passes that FILE defines.
"""

import argparse
import os
import sys

from baton.errors import BatonError
from baton.support.toolchain import find_tool


def main() -> None:
    parser = argparse.ArgumentParser(prog="baton-opt", add_help=False, allow_abbrev=False)
    parser.add_argument("--load-python", action="append", default=[], metavar="FILE")
    try:
        from baton.ir.native import PLUGIN_PATH
        from baton.passes.host.loading import VARIABLE

        known, rest = parser.parse_known_args()
        tool = str(find_tool("mlir-opt"))
    except BatonError as error:
        sys.exit(f"baton-opt: error: {error}")
    if known.load_python:
        os.environ[VARIABLE] = os.pathsep.join([os.environ.get(VARIABLE, ""), *known.load_python])
    if {"-h", "-help", "--help"}.intersection(rest):
        print(__doc__)
    sys.stdout.flush()
    os.execv(tool, [tool, f"--load-dialect-plugin={PLUGIN_PATH}", *rest])
