"""The pure wheel, in a venv that has only NumPy. Nothing here needs the network."""

import ast
import json
import re
import runpy
import sys
import venv
import zipfile
from pathlib import Path

import numpy as np
import pytest

import baton
from support.installs import (
    IMPORT_THE_RUNTIME,
    ROOT,
    RUNTIME_ONLY,
    Install,
    copy_project,
    requirements,
    set_up,
    wheel_contents,
)
from support.programs import assert_close, random
from support.small_models import layer_result, save_layer

X = random(3, 64)
PACKAGES = "lib/python3.12/site-packages"
PIP = (sys.executable, "-m", "pip")
NEEDS_COMPILER = "this needs Baton's compiler, but only its runtime is installed; `pip install"


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = copy_project(tmp_path_factory.mktemp("project"))
    flags = ("--no-build-isolation", "--no-deps", "--no-index", "--wheel-dir", folder / "dist")
    set_up(*PIP, "wheel", *flags, RUNTIME_ONLY, folder)
    (built,) = (folder / "dist").iterdir()
    return built


@pytest.fixture(scope="module")
def runtime(wheel, tmp_path_factory):
    prefix, folder = tmp_path_factory.mktemp("venv"), tmp_path_factory.mktemp("work")
    venv.create(prefix, symlinks=True)
    flags = ("--no-deps", "--no-index", "--no-compile")
    set_up(*PIP, "--python", prefix / "bin/python", "install", *flags, wheel)
    packages = prefix / PACKAGES
    (packages / "numpy").symlink_to(Path(np.__file__).parent)

    baton.compile(save_layer(folder / "layer.onnx")).save(folder / "layer.baton")
    np.save(folder / "x.npy", X)
    return Install(prefix, folder)


def test_the_wheel_is_pure_and_requires_only_numpy(wheel):
    names, metadata = wheel_contents(wheel)
    assert wheel.name == f"baton_compiler-{baton.__version__}-py3-none-any.whl"
    assert requirements(metadata) == ["numpy>=2"]
    assert not [name for name in names if name.startswith("baton/passes") or name.endswith(".so")]


def test_the_wheel_has_only_the_syntax_of_python_3_10(wheel):
    assert wheel_contents(wheel)[1]["Requires-Python"] == ">=3.10"
    with zipfile.ZipFile(wheel) as archive:
        for name in archive.namelist():
            if name.endswith(".py"):
                ast.parse(archive.read(name), name, feature_version=(3, 10))


def test_every_extra_that_is_mentioned_exists_and_is_documented(wheel):
    extras = set(wheel_contents(wheel)[1].get_all("Provides-Extra"))
    files = [*(ROOT / "python").rglob("*.py"), *(ROOT / "docs").glob("*.md")]
    pattern = r"extra(?:\]\(install\.md#extras\))?\s`([\w-]+)`"
    mentioned = {name for file in files for name in re.findall(pattern, file.read_text())}
    assert mentioned and mentioned <= extras
    table = (ROOT / "docs/install.md").read_text().partition("## Extras")[2]
    assert set(re.findall(r"^\| `([\w-]+)` \|", table, re.MULTILINE)) == extras
    assert set(runpy.run_path(str(ROOT / "dev"))["extras"]()) == extras


def test_commands_run_artifacts(runtime):
    runtime.run("baton", "run", "layer.baton", "--inputs", "x.npy", "-o", "y.npy")
    assert_close(np.load(runtime.folder / "y.npy"), layer_result(X))
    figures = json.loads(runtime.run("baton", "bench", "layer.baton", "--runs", "3", "--json"))
    assert figures["runs"] == 3
    version = runtime.run("baton", "--version")
    assert version.startswith(f"baton {baton.__version__} (the runtime alone)\nCPU features: ")


def test_all_that_runs_artifacts_is_in_the_wheel(runtime):
    assert "baton.runtime.gpu.runner" in runtime.run("python", "-c", IMPORT_THE_RUNTIME).split()


def test_it_stands_in_for_onnxruntime(runtime):
    script = """
import importlib.metadata, numpy, baton.runtime
baton.runtime.replace_onnxruntime()
import onnxruntime
assert importlib.metadata.version("onnxruntime") == onnxruntime.__version__
(y,) = onnxruntime.InferenceSession("layer.baton").run(None, {"x": numpy.load("x.npy")})
print(y.tolist())
"""
    assert_close(np.float32(json.loads(runtime.run("python", "-c", script))), layer_result(X))


@pytest.mark.sampled(every=3)
@pytest.mark.parametrize(
    "command",
    [
        "baton compile layer.onnx -o out.baton",
        "baton run layer.onnx --inputs x.npy",
        "baton import layer.onnx -o out.mlir",
        "baton profile layer.baton",
        "baton check layer.onnx",
        "baton viz layer.onnx -o out.html",
        "baton tune layer.onnx --log out.log",
        "baton quantize layer.onnx --calibration x.npy -o out.mlir",
        "baton plugin-path",
        "baton-opt --help",
    ],
)
def test_other_commands_say_what_they_need(runtime, command):
    done = runtime.attempt(*command.split())
    (message,) = done.stderr.splitlines()
    assert done.returncode == 1 and NEEDS_COMPILER in message


@pytest.mark.parametrize(
    "code",
    [
        "baton.compile('layer.onnx')",
        "baton.IRModule",
        "import baton.passes",
        "from baton import relay",
        "from baton.relay.transform import FoldConstant",
    ],
)
def test_python_says_what_it_needs(runtime, code):
    script = f"import baton\ntry: {code}\nexcept baton.BatonError as error: print(error)"
    assert runtime.run("python", "-c", script).startswith(NEEDS_COMPILER)


def test_the_compiler_without_mlir_says_so_and_still_runs_artifacts(runtime):
    plugin = runtime.prefix / PACKAGES / "baton/_native.so"
    plugin.touch()
    try:
        (message,) = runtime.attempt("baton", "plugin-path").stderr.splitlines()
        described = runtime.run("baton", "run", "layer.baton", "--inputs", "x.npy")
    finally:
        plugin.unlink()
    assert "needs MLIR 19, which this Python cannot import" in message
    assert described.startswith("y: float32")
