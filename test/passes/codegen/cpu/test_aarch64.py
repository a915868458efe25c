"""Code for aarch64 runs under qemu-user, on three threads, and gives the right results."""

from pathlib import Path

import numpy as np
import pytest

import baton
from baton.ir.interpreter import interpret
from support.aarch64 import COMPILER, emulator, in_toolchain
from support.kernels import NEOVERSE, combine, differences
from support.templates import GROUPS

HERE = Path(__file__).parent

pytestmark = pytest.mark.full


@pytest.fixture(scope="module")
def emulated_runner(tmp_path_factory):
    program = tmp_path_factory.mktemp("aarch64") / "run_plan"
    libraries = "-Wl,--no-as-needed", "-ldl", "-lm", "-lpthread"
    in_toolchain(COMPILER, HERE / "Inputs/run_plan.c", "-o", program, *libraries)
    return *emulator(), program


@pytest.mark.parametrize("group", GROUPS)
def test_templates(group, emulated_runner, tmp_path):
    module, inputs = combine(GROUPS[group])
    expected = list(interpret(module, inputs).values())
    (plan,) = baton.compile(module, target=NEOVERSE)._plans

    (library := tmp_path / "library.so").write_bytes(plan.code)
    buffers = [*inputs.values(), *map(np.zeros_like, expected), *(w.data for w in plan.weights)]
    files = [tmp_path / str(slot) for slot in range(len(buffers))]
    for buffer, file in zip(buffers, files, strict=True):
        file.write_bytes(buffer.tobytes())
    manifest = plan.manifest
    sizes = map(str, (manifest.arena_bytes, manifest.session_bytes, manifest.thread_bytes))
    in_toolchain(*emulated_runner, library, *sizes, *files)

    outputs = zip(files[len(inputs) :], expected, strict=False)
    found = [np.fromfile(file, like.dtype).reshape(like.shape) for file, like in outputs]
    assert not list(differences(GROUPS[group], found, expected))
