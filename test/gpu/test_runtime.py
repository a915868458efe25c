"""The CUDA runtime and the bundle: through the real cuda-bindings, on a stand-in for the driver."""

import itertools
import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import cuda.bindings
import numpy as np
import pytest
from gpu_bundle import pack

import baton
from baton.passes.codegen.gpu.attention import QUERIES, WIDTHS
from baton.passes.codegen.gpu.matmul import TILES
from baton.runtime.artifact import read_artifact
from support.gpu import assemble_model, build_stand_in, schedules_of, teaching_stand_in
from support.gpu_programs import PROGRAMS, CudnnCase
from support.relax_programs import CUDNN_PROGRAMS

INPUTS = Path(__file__).with_name("Inputs")
WITH_STAND_INS = "check_with_stand_ins.py"
H100 = "cuda -arch=sm_90"

CORES = ("fma", "mma.f16", "mma.tf32")
TILED_LAUNCHES = {
    *(f"matmul {core} {tile.rows}x{tile.columns}" for core in CORES for tile in TILES),
    *(f"attention {core} {queries}" for core in CORES for queries in QUERIES),
}


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("driver")
    # This hides any cuDNN that the system has, which could not run on the stand-in.
    (folder / "libcudnn.so.9").touch()
    return build_stand_in(folder)


def run(*arguments, **options):
    ran = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)
    return ran.returncode, ran.stdout + ran.stderr


def test_on_the_stand_in(environment, pytestconfig):
    arguments = ["-m", "pytest", "-q", "-p", "no:cacheprovider", INPUTS / "on_stand_in.py"]
    arguments += ["--full"] * pytestconfig.getoption("--full")
    status, output = run(*arguments, env=environment | {"PYTHONPATH": str(INPUTS)})
    assert status == 0, output


def test_importing_the_runtime_loads_neither_mlir_nor_the_bindings():
    code = "import sys, baton.runtime.gpu.runner; print({'mlir', 'cuda'} & set(sys.modules))"
    assert run("-c", code) == (0, "set()\n")


class Bundle:
    """Unpacked where only NumPy and cuda-bindings are. The stand-in can run its kernels."""

    def __init__(self, folder, environment, cases, timed=()):
        self.archive, self.folder = folder / "bundle.zip", folder / pack.FOLDER
        with teaching_stand_in(environment["STAND_IN_KERNELS"]):
            pack.write_bundle(self.archive, cases, timed)
        zipfile.ZipFile(self.archive).extractall(folder)
        for name in (WITH_STAND_INS, "cudnn_stand_in.py", "torch_stand_in.py"):
            shutil.copy(INPUTS / name, self.folder)
        (packages := folder / "packages").mkdir()
        for package in (Path(np.__file__).parent, Path(cuda.bindings.__file__).parents[1]):
            (packages / package.name).symlink_to(package)
        self.environment = environment | {"PYTHONPATH": str(packages)}
        self.index = json.loads((self.folder / "index.json").read_text())

    def run(self, script, *arguments, **variables):
        """The exit status, the whole output, and the lines of the summary."""
        status, output = run(
            "-S", self.folder / script, *arguments, env=self.environment | variables
        )
        return (
            status,
            output,
            re.findall(r"^(?:stand-in, |  (?:pass|fail|skipp)ed ).*", output, re.M),
        )

    def model(self, name):
        return baton.Model(read_artifact(self.folder / f"artifacts/{name}.baton"))

    def first_kernel(self, name):
        return self.model(name)._plans[0].manifest.modules[0][0]

    def launches(self, part):
        models = (self.model(case["name"]) for case in self.index[part])
        return {launch for model in models for launch in schedules_of(model)}


@pytest.fixture(scope="module")
def small(environment, tmp_path_factory):
    def wrong():
        case = pack.program_case(PROGRAMS["softmax"])
        case.expected["y0"][3, 5] += 0.01
        return case

    def cases():
        yield from map(pack.program_case, (PROGRAMS["open-shape"], PROGRAMS["columns"]))
        yield wrong()
        yield pack.refusal_case()
        yield pack.nan_case(CudnnCase("NHWC", "float16", "add", True, False))
        yield from pack.torch_cases()

    def timed():
        yield replace(pack.program_case(PROGRAMS["columns"]), name="right", batch=75)
        yield replace(wrong(), name="wrong")

    return Bundle(tmp_path_factory.mktemp("bundle"), environment, cases(), timed())


def test_a_small_bundle(small):
    status, output, summary = small.run("check.py", STAND_IN_FAULT=small.first_kernel("open-shape"))
    assert status == 1 and "PASSED columns" in output, output
    expected = [
        "stand-in, sm_80: 2 passed, 2 failed, 3 skipped",
        "  skipped cudnn-NHWC-float16-add-relu-nan: cuDNN 9 is missing",
        "  skipped torch-tensors and 1 more: PyTorch is not installed",
        "  failed open-shape: the CUDA driver failed",
        "  failed softmax: y0, without a graph: 1 of 707 elements are wrong; at (3, 5) is",
    ]
    assert all(line.startswith(start) for line, start in zip(summary, expected, strict=True)), (
        output
    )


@pytest.mark.full
@pytest.mark.parametrize(
    ("mishap", "note"),
    [("HANG", "it was stopped after 10 s"), ("CRASH", "its process ended with the code -6")],
)
def test_the_check_goes_on_after_a_mishap(small, mishap, note):
    variables = {f"STAND_IN_{mishap}": small.first_kernel("open-shape")}
    status, output, summary = small.run("check.py", "open", "columns", "--limit=10", **variables)
    expected = ["stand-in, sm_80: 1 passed, 1 failed, 0 skipped", f"  failed open-shape: {note}"]
    assert (status, summary) == (1, expected), output


@pytest.mark.parametrize(
    ("variables", "path"),
    [
        ({"DECLINES": "1"}, "separate calls, since the fused one gave 3000"),
        pytest.param({}, "the fused call", marks=pytest.mark.full),
    ],
)
def test_the_cases_for_cudnn_and_pytorch(small, variables, path):
    status, output, summary = small.run(WITH_STAND_INS, "cudnn", "torch", **variables)
    expected = [
        "stand-in, sm_80: 3 passed, 0 failed, 0 skipped",
        f"  passed cudnn-NHWC-float16-add-relu-nan: cuDNN ran {path}",
    ]
    assert (status, summary) == (0, expected), output


def test_a_library_that_is_installed_but_does_not_load_is_a_failure(small, tmp_path):
    (tmp_path / "torch.py").write_text("raise ImportError('undefined symbol')")
    (tmp_path / "libcudnn.so.9").touch()
    (wheel := tmp_path / "nvidia_cudnn_cu13-9.dist-info").mkdir()
    (wheel / "RECORD").write_text("libcudnn.so.9,,\n")
    path = f"{tmp_path}:{small.environment['PYTHONPATH']}"
    status, output, summary = small.run("check.py", "cudnn", "torch-tensors", PYTHONPATH=path)
    assert (status, summary[0]) == (1, "stand-in, sm_80: 0 passed, 2 failed, 0 skipped"), output


def test_a_wrong_result_gets_no_time(small):
    status, output, (_, right, wrong) = small.run("bench.py", "--rounds=1", "--runs=1")
    assert status == 1 and re.match(r"  passed right: Baton [\d.]+ ms; PyTorch is not", right), (
        output
    )
    assert (
        wrong.startswith("  failed wrong: y0, in the timed runs: 1 of 707") and " ms" not in wrong
    )


@pytest.mark.skipif(baton.cuda(0).exist, reason="there is a GPU")
def test_the_check_without_a_gpu(small):
    status, output, _ = small.run("check.py", LD_LIBRARY_PATH=os.getenv("LD_LIBRARY_PATH", ""))
    assert status == 77 and "there is no NVIDIA" in output, output


@pytest.mark.full
def test_the_bundle_has_all_that_its_runtime_imports(small):
    package = small.folder / "baton"
    files = (path.relative_to(small.folder).with_suffix("") for path in package.rglob("*.py"))
    names = [".".join(path.parts).removesuffix(".__init__") for path in files]
    code = f"import {', '.join(names)}; print(baton.__file__)"
    ran = run("-S", "-c", code, env=small.environment, cwd=small.folder)
    assert ran == (0, f"{package / '__init__.py'}\n")


def test_every_tile_has_a_case():
    """test_templates.py shows that each program has the launches that it names."""
    programs = pack.packed_programs()
    assert {launch for program in programs for launch in program.launches} >= TILED_LAUNCHES
    widths = {
        (program.launches[0], min(x for x in WIDTHS if x >= program.arrays[2].shape[-1]))
        for program in programs
        if "queries" in program.knobs
    }
    assert len(widths) == len(CORES) * len(QUERIES) * len(WIDTHS)


def test_the_relax_cases_have_every_pair_of_options():
    def pairs(programs):
        return {x for each in programs for x in itertools.combinations(vars(each).items(), 2)}

    assert pairs(pack.packed_relax_programs()) == pairs(CUDNN_PROGRAMS)


@pytest.mark.full
def test_the_whole_bundle_passes_on_the_stand_in(environment, tmp_path):
    bundle = Bundle(tmp_path, environment, pack.all_cases())
    assert bundle.launches("cases") >= TILED_LAUNCHES
    status, output, (totals, *_) = bundle.run(WITH_STAND_INS)
    count = len(bundle.index["cases"])
    assert (status, totals) == (0, f"stand-in, sm_80: {count} passed, 0 failed, 0 skipped"), output


@pytest.mark.full
def test_the_whole_bundle_is_small_and_its_timed_results_can_be_told_apart(tmp_path):
    timed = list(pack.timed_cases(H100))
    pack.write_bundle(tmp_path / "bundle.zip", pack.all_cases(H100), timed)
    assert (tmp_path / "bundle.zip").stat().st_size < 50e6
    for case in timed:
        tiled = {x for x in schedules_of(case.model) if x.startswith(("matmul", "attention"))}
        assert tiled and tiled <= TILED_LAUNCHES
        assert assemble_model(case.model, ["sm_90"])
        (samples,) = case.expected.values()
        allowed = case.tolerance * np.abs(samples).max()
        # Most elements would be wrong in another sample's place, or in a neighbour's.
        for axis in range(samples.ndim):
            assert np.median(np.abs(samples - np.roll(samples, 1, axis))) > 2 * allowed


@pytest.mark.skipif(not baton.cuda(0).exist, reason="it needs an NVIDIA GPU")
def test_the_bundles_cases_on_a_gpu(tmp_path):
    pack.write_bundle(tmp_path / "bundle.zip", pack.all_cases(), [])
    zipfile.ZipFile(tmp_path / "bundle.zip").extractall(tmp_path)
    status, output = run(tmp_path / pack.FOLDER / "check.py")
    assert status == 0, output
