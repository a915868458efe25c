"""From a module in the LLVM dialect to a shared library. Kernels compile in parallel, and once."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import batched
from pathlib import Path
from typing import Any

from mlir import ir

from baton.driver.cache import cache_path, cached_bytes
from baton.driver.options import Options, Progress
from baton.driver.scratch_files import ScratchFiles
from baton.driver.stamps import plugin_stamp
from baton.ir.native import PLUGIN_PATH, native
from baton.ir.target import Target
from baton.passes.codegen.cpu.services import ENTRY_POINTS
from baton.passes.codegen.kernels.generated_module import PART_OF
from baton.passes.codegen.kernels.records import PLAN_INFO
from baton.passes.settings import ENTRY
from baton.runtime.machine import thread_count
from baton.runtime.measuring import MEASURE

# An object stays open until it is linked, since its file has no name.
_MOST_OPEN_OBJECTS = 100


def translate(module: ir.Module) -> dict[str, str]:
    """LLVM IR for each kernel, for the plan, and for any helpers that the kernels share."""
    groups = defaultdict(list)
    for function in native.find_ops(module.operation, "llvm.func", ["llvm.func"]):
        if len(function.regions[0].blocks):
            name = function.attributes["sym_name"].value
            if PART_OF in function.attributes:
                groups[function.attributes[PART_OF].value].append(name)
            else:
                groups[name if PLAN_INFO in function.attributes else "helpers"].append(name)
    return dict(zip(groups, native.translate(module.operation, list(groups.values())), strict=True))


def generate_code(target: Target, text: str, *, as_assembly: bool = False) -> bytes:
    arguments = text, *target.llvm_machine, as_assembly
    path = cache_path("kernels", plugin_stamp(), *arguments)
    return cached_bytes(path, lambda: native.generate_code(*arguments))


def describe_machine(target: Target) -> dict[str, Any]:
    """What a manifest says of the CPU that its code needs."""
    return {"architecture": target.architecture, "features": sorted(target.features)}


def build_code(units: dict[str, str], options: Options, *, is_open: bool) -> bytes:
    objects = generate_all(units.values(), options.target, options.progress)
    if options.is_relocatable:
        return _merge(objects)
    runtime = prebuilt_object("runtime", options.target).read_bytes()
    return link([*objects, runtime], (ENTRY, *ENTRY_POINTS, *[MEASURE] * is_open))


def prebuilt_object(name: str, target: Target) -> Path:
    """The C of runtime/c, as CMake has built it. `name` is "runtime" or "library"."""
    return PLUGIN_PATH.with_name(f"{name}-{target.architecture}.o")


def generate_all(units: Iterable[str], target: Target, progress: Progress) -> list[bytes]:
    # The longest go first, so that no thread is left with one at the end.
    texts = sorted(units, key=lambda text: (-len(text), text))
    objects = []
    with ThreadPoolExecutor(thread_count(None)) as pool:
        for done, code in enumerate(pool.map(partial(generate_code, target), texts)):
            progress("compiling kernels", done, len(texts))
            objects.append(code)
    return objects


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
