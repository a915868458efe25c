"""From a module in the LLVM dialect to a shared library. Kernels compile in parallel, and once."""

import re
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from mlir import ir

from baton.driver.cache import cache_path, cached_bytes
from baton.driver.options import Progress
from baton.errors import CompileError
from baton.ir.native import PLUGIN_PATH, native
from baton.ir.target import Target
from baton.runtime.machine import FEATURE_FLAGS, thread_count
from baton.toolchain import find_tool

ENTRY = "baton_run"
_EXPORTED = (ENTRY, "baton_start", "baton_stop", "baton_release", "baton_time_steps")

# It stands for the way in which the plugin drives LLVM.
_PLUGIN_SIZE = PLUGIN_PATH.stat().st_size


def translate(module: ir.Module) -> dict[str, str]:
    """LLVM IR for each kernel, for the plan, and for the code that every library shares."""
    groups = defaultdict(list)
    for function in native.find_ops(module.operation, "llvm.func", ["llvm.func"]):
        if len(function.regions[0].blocks):
            name = function.attributes["sym_name"].value
            unit = re.match(rf"kernel_[0-9a-f]+|{ENTRY}$", name)
            groups[unit[0] if unit else "runtime"].append(name)
    return dict(zip(groups, native.translate(module.operation, list(groups.values())), strict=True))


def generate_code(target: Target, text: str, *, as_assembly: bool = False) -> bytes:
    arguments = text, target.triple, target.cpu, ",".join(target.attributes), as_assembly
    path = cache_path("kernels", native.llvm_version, _PLUGIN_SIZE, *arguments)
    return cached_bytes(path, lambda: native.generate_code(*arguments))


def describe_machine(target: Target) -> dict[str, Any]:
    """What a manifest says of the CPU that its code needs."""
    features = sorted(target.features & FEATURE_FLAGS.keys())
    return {"architecture": target.architecture, "features": features}


def build_library(units: dict[str, str], target: Target, progress: Progress) -> bytes:
    return link(generate_all(units.values(), target, progress), _EXPORTED)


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
    with tempfile.TemporaryDirectory(prefix="baton-") as name:
        folder = Path(name)
        for position, code in enumerate(objects):
            (folder / f"{position}.o").write_bytes(code)
        (folder / "exports").write_text(f"{{ global: {'; '.join(exported)}; local: *; }};")
        (folder / "objects").write_text("\n".join(f"{i}.o" for i in range(len(objects))))
        flags = ["-shared", "--version-script=exports", "-z", "noexecstack", "--threads=1"]
        command = [str(find_tool("ld.lld")), *flags, "@objects", "-o", "library"]
        linked = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if linked.returncode:
            raise CompileError(f"the linker failed: {linked.stderr.strip()}")
        return (folder / "library").read_bytes()
