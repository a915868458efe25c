"""Compiles for the emulator, and assembles PTX with NVIDIA's ptxas."""

import functools
import os
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from baton.driver import compile as compile_model
from baton.support.installation import packaged_file
from baton.support.toolchain import find_tool

EMULATED = {"target": "cuda", "emulate": True}
ARCHITECTURES = ("sm_80", "sm_90")


@dataclass(frozen=True)
class Assembled:
    name: str
    registers: int
    spilled_bytes: int
    stack_bytes: int


def ptx_of(model):
    """The text of each module."""
    return [text.decode() for plan in model._plans for text in plan.code.split(b"\0")[:-1]]


def schedules_of(model):
    """The name of each launch, in the plan's order."""
    steps = model._plans[0].manifest.steps
    return [name for step in steps for name in step.schedule.split(", ")]


@functools.cache
def assemble(ptx, architecture):
    """What ptxas reports of each kernel. It must have no complaint."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "module.ptx").write_text(ptx)
        ptxas = packaged_file("nvidia-cuda-nvcc", "ptxas")
        command = [ptxas, "-v", "--warning-as-error", f"-arch={architecture}", "module.ptx"]
        ran = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    pattern = (
        r"entry function '(\w+)'.*?(\d+) bytes stack frame, (\d+) bytes spill stores"
        r".*?Used (\d+) registers"
    )
    kernels = [
        Assembled(name, int(registers), int(spilled), int(stack))
        for name, stack, spilled, registers in re.findall(pattern, ran.stderr, re.S)
    ]
    assert len(kernels) == ptx.count(".entry ")
    return kernels


def assemble_model(model, architectures=ARCHITECTURES):
    return [k for ptx in ptx_of(model) for each in architectures for k in assemble(ptx, each)]


def emulate(model, **options):
    return compile_model(model, **EMULATED | options)


def assemble_and_emulate(model, **options):
    assemble_model(compile_model(model, target="cuda", **options))
    return emulate(model, **options)


def build_stand_in(folder):
    """Builds the stand-in for the CUDA driver, and gives the environment that finds it."""
    source = Path(__file__).parents[1] / "gpu/Inputs/libcuda.c"
    headers = packaged_file("nvidia-cuda-runtime", "cuda.h").parent
    flags = ["-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", f"-I{headers}", "-ldl"]
    subprocess.run([find_tool("gcc"), source, *flags, "-o", folder / "libcuda.so.1"], check=True)
    return os.environ | {"LD_LIBRARY_PATH": str(folder), "STAND_IN_KERNELS": str(folder)}


def teach_stand_in(folder, module, **options):
    """Lets the stand-in run the PTX of this module."""
    (plan,) = emulate(module, **options)._plans
    for first, *_ in plan.manifest.modules:
        if not (path := Path(folder, first)).exists():
            path.write_bytes(plan.code)
