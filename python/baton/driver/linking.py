"""From a module in the LLVM dialect to a shared library. Kernels compile in parallel, and once."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from mlir import ir

from baton.driver.cache import cache_path, cached_bytes
from baton.driver.options import Options, Progress
from baton.driver.stamps import plugin_stamp
from baton.driver.workspace import Workspace
from baton.ir.native import native
from baton.ir.target import Target
from baton.passes.codegen.kernels.records import PLAN_INFO
from baton.passes.codegen.kernels.symbols import PART_OF
from baton.passes.settings import ENTRY
from baton.runtime.machine import thread_count

_EXPORTED = (ENTRY, "baton_start", "baton_stop", "baton_release", "baton_time_steps", "baton_watch")


def translate(module: ir.Module) -> dict[str, str]:
    """LLVM IR for each kernel, for the plan, and for the code that every library shares."""
    groups = defaultdict(list)
    for function in native.find_ops(module.operation, "llvm.func", ["llvm.func"]):
        if len(function.regions[0].blocks):
            name = function.attributes["sym_name"].value
            if PART_OF in function.attributes:
                groups[function.attributes[PART_OF].value].append(name)
            else:
                groups[name if PLAN_INFO in function.attributes else "runtime"].append(name)
    return dict(zip(groups, native.translate(module.operation, list(groups.values())), strict=True))


def generate_code(target: Target, text: str, *, as_assembly: bool = False) -> bytes:
    arguments = text, *target.llvm_machine, as_assembly
    path = cache_path("kernels", plugin_stamp(), *arguments)
    return cached_bytes(path, lambda: native.generate_code(*arguments))


def describe_machine(target: Target) -> dict[str, Any]:
    """What a manifest says of the CPU that its code needs."""
    return {"architecture": target.architecture, "features": sorted(target.features)}


def build_code(units: dict[str, str], options: Options) -> bytes:
    objects = generate_all(units.values(), options.target, options.progress)
    return _merge(objects) if options.is_relocatable else link(objects, _EXPORTED)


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
    with Workspace() as workspace:
        return link_shared(workspace, exported, *_as_archive(workspace, objects)).read_bytes()


def link_shared(workspace: Workspace, exported: Sequence[str], *arguments: str | Path) -> Path:
    script = workspace.write([f"{{ global: {'; '.join(exported)}; local: *; }};".encode()])
    flags = "-shared", f"--version-script={script}", "-z", "noexecstack"
    return _run_linker(workspace, *flags, *arguments)


def _merge(objects: Sequence[bytes]) -> bytes:
    with Workspace() as workspace:
        return _run_linker(workspace, "-r", *_as_archive(workspace, objects)).read_bytes()


def _run_linker(workspace: Workspace, *arguments: str | Path) -> Path:
    return workspace.run("ld.lld", "--threads=1", *arguments, "-o", "-")


def _as_archive(workspace: Workspace, objects: Sequence[bytes]) -> tuple[str, Path]:
    """The linker's arguments for all of them. There may be more than a process can hold open."""
    parts = [b"!<arch>\n"]
    for position, code in enumerate(objects):
        # A member's name; its date, owner, group and mode; and its size.
        header = f"{f'{position}.o/':16}{0:<12}{0:<6}{0:<6}{644:<8}{len(code):<10}`\n"
        parts += header.encode(), code, b"\n" * (len(code) % 2)
    return "--whole-archive", workspace.write(parts)
