"""Links objects into a shared library, or into one object."""

from collections.abc import Sequence
from itertools import batched
from pathlib import Path
from typing import Any

from baton.driver.options import Options
from baton.driver.scratch_files import ScratchFiles
from baton.ir.native import NATIVE_PATH
from baton.ir.target import Target
from baton.passes.codegen.cpu.services import ENTRY_POINTS
from baton.passes.settings import RUN_SYMBOL
from baton.runtime.measuring import MEASURE

# An object stays open until it is linked, since its file has no name.
_MOST_OPEN_OBJECTS = 100


def describe_machine(target: Target) -> dict[str, Any]:
    """What a manifest says of the CPU that its code needs."""
    return {"architecture": target.architecture, "features": sorted(target.features)}


def link_plan(objects: Sequence[bytes], options: Options, *, is_open: bool) -> bytes:
    if options.is_relocatable:
        return _merge(objects)
    runtime = prebuilt_object("runtime", options.target).read_bytes()
    return link([*objects, runtime], (RUN_SYMBOL, *ENTRY_POINTS, *[MEASURE] * is_open))


def prebuilt_object(name: str, target: Target) -> Path:
    """The C of runtime/c, as CMake has built it. `name` is "runtime" or "library"."""
    return NATIVE_PATH.with_name(f"{name}-{target.architecture}.o")


def link(objects: Sequence[bytes], exported: Sequence[str]) -> bytes:
    with ScratchFiles() as scratch:
        return link_shared(scratch, exported, _response_file(scratch, objects)).read_bytes()


def link_shared(scratch: ScratchFiles, exported: Sequence[str], *arguments: str | Path) -> Path:
    script = scratch.write([f"{{ global: {'; '.join(exported)}; local: *; }};".encode()])
    flags = "-shared", f"--version-script={script}", "-z", "noexecstack"
    return _run_linker(scratch, *flags, *arguments)


def _merge(objects: Sequence[bytes]) -> bytes:
    with ScratchFiles() as scratch:
        return _run_linker(scratch, "-r", _response_file(scratch, objects)).read_bytes()


def _run_linker(scratch: ScratchFiles, *arguments: str | Path) -> Path:
    return scratch.run("ld.lld", "--threads=1", *arguments, "-o", "-")


def _response_file(scratch: ScratchFiles, objects: Sequence[bytes]) -> str:
    """The linker's argument for all the objects. If they are many, some are merged first."""
    while len(objects) > _MOST_OPEN_OBJECTS:
        objects = [_merge(batch) for batch in batched(objects, _MOST_OPEN_OBJECTS)]
    lines = [f"{scratch.write([code])}\n".encode() for code in objects]
    return f"@{scratch.write(lines)}"
