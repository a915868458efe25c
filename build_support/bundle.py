"""Put MLIR into a wheel that needs it: python -m build_support.bundle TOOLCHAIN WHEEL_FOLDER

conda-forge's programs and libraries find each other by relative paths, so they are copied unchanged
to the same places under a new prefix. auditwheel does not serve here. It renames libraries, which
would load a second LLVM beside that of an environment's own bindings or `mlir-opt`.
"""

import re
import shutil
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from build_support import prefixes
from build_support.licenses import write_licenses

PACKAGE = "baton_toolchain"

# What users need to test a pass, and to run the output of upstream's lowerings.
_FOR_USERS = ("libexec/llvm/FileCheck", "lib/libmlir_c_runner_utils.so")


def choose_files(toolchain: Path) -> set[str]:
    """The files to bundle, relative to the prefix."""
    bindings = {
        str(path.relative_to(toolchain))
        for path in (toolchain / prefixes.BINDINGS).rglob("*")
        # A wheel has no links, and a copy of libMLIRPythonCAPI would be a second MLIR.
        if path.is_file() and not path.is_symlink() and path.suffix != ".pyc"
    }
    binaries = {*prefixes.RUN_TOOLS, *_FOR_USERS, *(name for name in bindings if ".so" in name)}
    return bindings | _with_libraries(toolchain, binaries)


def _with_libraries(toolchain: Path, binaries: Iterable[str]) -> set[str]:
    """These, and all that they load from the toolchain. That leaves glibc to the system."""
    found: set[str] = set()
    new = set(binaries)
    while new:
        found |= new
        command = [str(toolchain / "bin/llvm-readelf"), "--dynamic", *new]
        printed = subprocess.check_output(command, cwd=toolchain, text=True)
        needed = {f"lib/{name}" for name in re.findall(r"\(NEEDED\).*\[(.+)\]", printed)}
        new = {name for name in needed - found if (toolchain / name).exists()}
    return found


def bundle(toolchain: Path, wheel: Path) -> None:
    files, package = choose_files(toolchain), wheel / PACKAGE
    for name in files:
        (package / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(toolchain / name, package / name)
    write_licenses(toolchain, files, package / "licenses")
    shutil.copy(Path(__file__).with_name(f"{PACKAGE}.py"), package / "__init__.py")
    # Programs may import `mlir` before they import Baton.
    (wheel / f"{PACKAGE}.pth").write_text(f"import {PACKAGE}\n")


if __name__ == "__main__" and not prefixes.has_bindings():
    try:
        bundle(*map(Path, sys.argv[1:]))
    except (OSError, LookupError) as error:
        sys.exit(f"Cannot put MLIR into the wheel: {error}")
