"""Print the prefix of a toolchain: python -m build_support.fetch FOLDER

Unless this Python's environment has one, it is installed from conda-forge into FOLDER. That lies in
the build's folder, which pip deletes, and so do the downloads unless RATTLER_CACHE_DIR is set.
"""

import asyncio
import os
import shutil
import sys
from pathlib import Path

from build_support import prefixes

PACKAGES = (
    "python 3.12.*",
    "mlir ==19.1.7",
    "mlir-python-bindings ==19.1.7",
    "llvmdev ==19.1.7",
    "llvm-tools ==19.1.7",
    "lld ==19.1.7",
    "clang-19 ==19.1.7",
    # These two decide the oldest system that the wheel runs on. NumPy loads the system's libstdc++
    # before Baton can load another, and libLLVM itself needs no later one than GCC 12's.
    "gxx 12.*",
    "sysroot_linux-64 2.28.*",
)


async def install(prefix: Path, cache: Path) -> None:
    import rattler

    records = await rattler.solve(
        ["conda-forge"],
        PACKAGES,
        gateway=rattler.Gateway(cache_dir=cache / "repodata"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=cache / "pkgs", show_progress=False)


def fetch(folder: Path) -> Path:
    prefix, stamp = folder / "prefix", folder / "packages.txt"
    if " " in str(prefix):
        raise ValueError(f"its g++ fails in a path with a space, as in {prefix}; set TMPDIR")
    if not stamp.exists() or stamp.read_text() != repr(PACKAGES):
        print("Fetching MLIR and a C++ compiler from conda-forge", file=sys.stderr)
        stamp.unlink(missing_ok=True)
        shutil.rmtree(prefix, ignore_errors=True)
        asyncio.run(install(prefix, Path(os.environ.get("RATTLER_CACHE_DIR") or folder / "cache")))
        stamp.write_text(repr(PACKAGES))
    return prefix


def main(folder: str) -> int:
    try:
        prefix = prefixes.BASE if prefixes.has_toolchain() else fetch(Path(folder))
    except Exception as error:  # rattler's errors have no common base.
        print(f"Cannot fetch Baton's toolchain from conda-forge: {error}", file=sys.stderr)
        return 1
    print(prefix, end="", flush=True)
    return 0


if __name__ == "__main__":
    os._exit(main(*sys.argv[1:]))  # rattler's threads can crash an interpreter that shuts down.
