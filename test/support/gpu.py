"""Compiles for the emulator, and assembles PTX with NVIDIA's ptxas."""

import contextlib
import functools
import os
import re
import subprocess
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from unittest import mock

from baton.driver import build
from baton.driver import compile as compile_model
from baton.driver.gpu import build_for_gpu
from baton.ir.module import clone_module
from baton.passes import run_pipeline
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


@contextlib.contextmanager
def teaching_stand_in(folder):
    """Lets the stand-in run all that is compiled meanwhile, by building it for the emulator too."""

    def build_both(module, options):
        twin = clone_module(module)
        described, code = build_for_gpu(module, options)
        modules = zip(described["modules"], code.split(b"\0")[:-1], strict=True)
        paths = [Path(folder, f"{kernels[0]}-{len(ptx)}") for kernels, ptx in modules]
        if unknown := [path for path in paths if not path.exists()]:
            run_pipeline(twin, "relay-emulate-gpu")
            _, library = build_for_gpu(twin, replace(options, emulate=True))
            for path in unknown:
                path.write_bytes(library)
        return described, code

    with mock.patch.object(build, "build_for_gpu", build_both):
        yield
