"""Programs in C and C++ that use Baton's libraries, the example among them."""

import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import baton
from baton.driver.c_library import export
from baton.ir.target import HOST
from baton.runtime.features import FEATURES, host_features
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


def test_features_do_not_come_from_cpuinfo(service, tmp_path):
    files = {"proc/cpuinfo": "processor\t: 0\nflags\t: fpu\nFeatures\t: fp\n"}
    assert start_on_machine(service, tmp_path, files, threads=2).stdout == "2\n"


def run_example(folder):
    program = build("gcc", EXAMPLE, folder, "classifier")
    return subprocess.run(program, input=IMAGE.tobytes(), capture_output=True)


def test_a_library_finds_the_features_that_python_does(tmp_path, monkeypatch):
    # The first one that is missing is named, so all the others are found.
    absent = min(FEATURES[HOST.architecture].keys() - host_features())
    compile_plans = export._compile_plans

    def demanding(*arguments):
        (plan,) = compile_plans(*arguments)
        plan.manifest = replace(plan.manifest, features=(*host_features(), absent))
        return [plan]

    monkeypatch.setattr(export, "_compile_plans", demanding)
    compile_classifier(tmp_path)
    refused = run_example(tmp_path)
    assert refused.returncode == 1
    assert f"a CPU with {absent}, which this one lacks" in refused.stderr.decode()


def test_a_header_with_another_librarys_counts_is_refused(tmp_path):
    two = parse("g (float[2] x) => (float[2] y, float[2] z) { y = Relu(x) z = Neg(x) }")
    compile_classifier(tmp_path)
    header = (tmp_path / "libclassifier.h").read_text()
    baton.compile_library(two, tmp_path / "libclassifier.so")
    (tmp_path / "libclassifier.h").write_text(header)
    refused = run_example(tmp_path)
    assert refused.returncode == 1
    assert "the header of another model" in refused.stderr.decode()
