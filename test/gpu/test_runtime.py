"""The CUDA runtime and the bundle: through the real cuda-bindings, on a stand-in for the driver."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import cuda.bindings
import numpy as np
import pytest
from gpu_bundle import pack

import baton
from support.gpu import build_stand_in, teach_stand_in
from support.gpu_programs import PROGRAMS

INPUTS = Path(__file__).with_name("Inputs")


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    return build_stand_in(tmp_path_factory.mktemp("driver"))


def run(*arguments, **options):
    ran = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)
    return ran.returncode, ran.stdout + ran.stderr


def test_on_the_stand_in(environment):
    arguments = "-m", "pytest", "-q", "-p", "no:cacheprovider", INPUTS / "on_stand_in.py"
    status, output = run(*arguments, env=environment | {"PYTHONPATH": str(INPUTS)})
    assert status == 0, output


def test_importing_the_runtime_loads_neither_mlir_nor_the_bindings():
    code = "import sys, baton.runtime.gpu.runner; print({'mlir', 'cuda'} & set(sys.modules))"
    assert run("-c", code) == (0, "set()\n")


def unpacked(folder, cases, models):
    """Gives a function that runs a bundle's script where only NumPy and cuda-bindings are."""
    pack.write_bundle(folder / "bundle.zip", cases, models)
    zipfile.ZipFile(folder / "bundle.zip").extractall(folder)
    (packages := folder / "packages").mkdir()
    for package in (Path(np.__file__).parent, Path(cuda.bindings.__file__).parents[1]):
        (packages / package.name).symlink_to(package)

    def run_script(name, *arguments, env=os.environ):
        script = folder / pack.FOLDER / name
        return run("-S", script, *arguments, env=env | {"PYTHONPATH": str(packages)})

    return run_script


def test_a_small_bundle(environment, tmp_path):
    programs = [PROGRAMS[name] for name in ("dense-float16", "open-shape", "softmax")]
    for program in programs:
        teach_stand_in(environment["STAND_IN_KERNELS"], program.trace()[0])
    good, open_shape, wrong = map(pack.program_case, programs)
    wrong.expected["y0"][3, 5] += 0.01
    module, inputs = programs[0].trace()
    model = pack.Timed("layer", baton.compile(module, target="cuda"), inputs)
    run_script = unpacked(tmp_path, [good, open_shape, wrong], [model])

    status, output = run_script("check.py", env=environment)
    assert status == 1 and "FAILED softmax" in output and "2 passed, 1 failed" in output, output
    status, output = run_script("bench.py", "--rounds", "1", "--runs", "1", env=environment)
    assert status == 0 and "layer" in output, output
    if not baton.cuda(0).exist:
        status, output = run_script("check.py")
        assert status == 77 and "there is no NVIDIA" in output, output


@pytest.mark.full
def test_the_whole_bundle_is_small(tmp_path):
    unpacked(tmp_path, pack.all_cases(), pack.timed_models())
    assert (tmp_path / "bundle.zip").stat().st_size < 50e6


@pytest.mark.skipif(not baton.cuda(0).exist, reason="it needs an NVIDIA GPU")
def test_the_bundles_cases_on_a_gpu(tmp_path):
    pack.write_bundle(tmp_path / "bundle.zip", pack.all_cases(), [])
    zipfile.ZipFile(tmp_path / "bundle.zip").extractall(tmp_path)
    status, output = run(tmp_path / pack.FOLDER / "check.py")
    assert status == 0, output
