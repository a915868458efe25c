"""Programs in C and C++ that use Baton's libraries, the example among them."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

import baton
from baton.ir.target import HOST
from baton.runtime.machine import FEATURE_FLAGS
from support import aarch64
from support.c_libraries import build, build_command
from support.kernels import NEOVERSE
from support.onnx_models import parse
from support.programs import assert_close, random
from support.small_models import WEIGHT, layer, write_files

INPUTS = Path(__file__).parent / "Inputs"
EXAMPLE = Path(__file__).parents[2] / "examples/c/classify.c"

IMAGE = random(300, 64)


def compile_classifier(folder, target="llvm"):
    """Its `sinh` comes from libm, which the program does not ask for."""
    baton.compile_library(layer("300", "Sinh"), folder / "libclassifier.so", target=target)


def assert_best_classes(output):
    classes, scores = np.loadtxt(output.splitlines(), unpack=True)
    expected = np.sinh(IMAGE @ WEIGHT).ravel()
    assert classes.tolist() == np.argsort(-expected)[:5].tolist()
    assert_close(scores.astype("f4"), expected[classes.astype(int)])


def test_the_example(tmp_path):
    compile_classifier(tmp_path)
    program = build("gcc", EXAMPLE, tmp_path, "classifier")
    assert_best_classes(subprocess.check_output(program, input=IMAGE.tobytes(), env={}).decode())


@pytest.mark.full
def test_the_example_for_aarch64(tmp_path):
    compile_classifier(tmp_path, NEOVERSE)
    aarch64.in_toolchain(*build_command(aarch64.COMPILER, EXAMPLE, tmp_path, "classifier"))
    command = *aarch64.emulator(), tmp_path / "program"
    assert_best_classes(aarch64.in_toolchain(*command, input=IMAGE.tobytes()))


def test_two_libraries_in_one_program_in_cpp(tmp_path):
    for name, op, constant in (("first", "Add", "10, 20, 30"), ("second", "Mul", "1, -1, 2")):
        graph = f"g (float[3] x) => (float[3] y) <float[3] c = {{{constant}}}> {{ y = {op}(x, c) }}"
        baton.compile_library(parse(graph), tmp_path / f"lib{name}.so")
    program = build("g++", INPUTS / "two_models.cpp", tmp_path, "first", "second")
    assert subprocess.check_output(program, text=True).split() == ["11", "-22", "66"]


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    folder = tmp_path_factory.mktemp("service")
    baton.compile_library(layer("300"), folder / "liblayer.so")
    return build("gcc", INPUTS / "service.c", folder, "layer", flags=["-pthread", "-ldl"])


def test_threads_forks_idleness_and_memory(service):
    lines = subprocess.check_output(service, text=True, timeout=300).splitlines()
    found = {name: int(number) for name, number in map(str.split, lines)}
    assert found.pop("idle_ms") < 20
    assert found.pop("pages_gained") < 200
    assert found == {
        "threads": 3,
        "refused_apart": 0,
        "refused_after_sharing": 0,
        "threads_in_child_after_0": 1,
        "threads_in_child_after_1": 3,
        "threads_at_end": 1,
    }


def start_on_machine(service, root, files, threads=0):
    """Starts a session where these are the system's only files."""
    write_files(root, files)
    return subprocess.run(
        [service, str(threads)], env={"ROOT": root}, capture_output=True, text=True
    )


@pytest.mark.parametrize(
    ("files", "threads"),
    [
        ({}, 6),
        ({"cpu.max": "max 100000\n"}, 6),
        ({"cpu.max": "900000 100000\n"}, 6),
        ({"cpu.max": "150000 100000\n"}, 2),
        ({"cpu/cpu.cfs_quota_us": "100000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 6),
    ],
)
def test_a_containers_quota_bounds_the_default_threads(service, tmp_path, files, threads):
    in_place = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    assert int(start_on_machine(service, tmp_path, in_place).stdout) == threads


def test_a_cpu_that_lacks_a_feature_is_refused(service, tmp_path):
    *others, last = sorted(HOST.features & FEATURE_FLAGS.keys())
    flags = " ".join(FEATURE_FLAGS[name] for name in others)

    def start(ending):
        lines = (
            f"{key}\t: {flags} {FEATURE_FLAGS[last]}{ending}\n" for key in ("flags", "Features")
        )
        files = {"proc/cpuinfo": "processor\t: 0\n" + "".join(lines)}
        return start_on_machine(service, tmp_path, files, threads=2)

    assert start("").stdout == "2\n"
    refused = start("_lite")
    assert refused.returncode == 1
    assert f"a CPU with {last}, which this one lacks" in refused.stderr
