"""From a module in the NVVM dialect to PTX, or to a library for the emulator."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from mlir import ir

from baton.driver.linking import describe_machine, link
from baton.driver.objects import Objects, generate_code
from baton.driver.options import Options
from baton.driver.scratch_files import ScratchFiles
from baton.errors import CompileError
from baton.ir.native import NATIVE_PATH, native
from baton.ir.target import HOST, Target
from baton.passes.codegen.gpu.functions import LIBDEVICE_PREFIX
from baton.passes.codegen.gpu.machine import capability_of
from baton.passes.codegen.gpu.nvvm import gpu_modules
from baton.passes.codegen.gpu.program import write_program
from baton.passes.settings import RUN_SYMBOL
from baton.runtime.gpu.emulator import ENTRY_SUFFIX, LAUNCH
from baton.runtime.machine import thread_count
from baton.support.installation import packaged_file

_PTX_VERSION = "+ptx80"


def build_for_gpu(module: ir.Module, options: Options) -> tuple[dict[str, Any], bytes]:
    """The plan's part of the manifest that is about GPUs, and its code."""
    texts, kernels = [], []
    for each in gpu_modules(module.operation):
        functions = native.find_ops(each, "llvm.func", ["llvm.func"])
        defined = [f.attributes["sym_name"].value for f in functions if len(f.regions[0].blocks)]
        if defined:
            texts += native.translate(each, [defined])
            helpers = (
                name.startswith(LIBDEVICE_PREFIX) or name.endswith(ENTRY_SUFFIX) for name in defined
            )
            kernels.append(
                [name for name, helps in zip(defined, helpers, strict=True) if not helps]
            )
    with module.context:
        manifest = {"program": write_program(module, RUN_SYMBOL), "modules": kernels}

    if options.emulate:
        with Objects(HOST) as objects:
            for number, text in enumerate(texts):
                objects.add(str(number), text)
            emulator = NATIVE_PATH.with_name("emulator.o").read_bytes()
            parts = [emulator, *objects.finish(options.progress)]
        library = link(parts, (LAUNCH, f"*{ENTRY_SUFFIX}"))
        return manifest | describe_machine(HOST) | {"device": "cuda-emulator"}, library
    capability, code = capability_of(options.target), b""
    target = replace(options.target, cpu=f"sm_{capability}", attributes=(_PTX_VERSION,))
    with ThreadPoolExecutor(thread_count(None)) as pool:
        for done, ptx in enumerate(pool.map(partial(_generate_ptx, target), texts)):
            options.progress("compiling kernels", done, len(texts))
            code += ptx + b"\0"
    return manifest | {"device": "cuda", "capability": capability}, code


def _generate_ptx(target: Target, text: str) -> bytes:
    declarations = (line for line in text.splitlines() if line.startswith("declare"))
    if any(f"@{LIBDEVICE_PREFIX}" in line for line in declarations):
        flags = ["-S", "--only-needed", "--internalize", "--suppress-warnings"]
        with ScratchFiles() as scratch:
            files = scratch.write([text.encode()]), _find_libdevice()
            text = scratch.run("llvm-link", *flags, *files, "-o", "-").read_text()
    return generate_code(target, text, as_assembly=True)


def _find_libdevice() -> Path:
    if found := packaged_file("nvidia-nvvm", "libdevice.10.bc"):
        return found
    raise CompileError(
        "this model uses a function such as log, pow or sin, which on a GPU comes from NVIDIA's "
        "libdevice; install the package nvidia-nvvm"
    )
