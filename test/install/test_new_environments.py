"""Each documented way to install, for real, from a clone that is gone before Baton is used."""

import json
import runpy
import shutil

import numpy as np
import onnx
import pytest

import baton
from support.installs import (
    ROOT,
    RUNTIME_ONLY,
    Install,
    copy_project,
    requirements,
    set_up,
    wheel_contents,
)
from support.onnx_models import run_onnxruntime
from support.programs import assert_close, random

pytestmark = pytest.mark.full

SQUARE = '#[version = "0.0.5"]\ndef @main(%x: Tensor[(4), float32]) { %x * %x }'


@pytest.fixture
def scratch(tmp_path):
    """An environment takes gigabytes, so this folder is not kept as pytest's others are."""
    yield tmp_path
    shutil.rmtree(tmp_path)


@pytest.fixture
def clone(scratch):
    folder = copy_project(scratch / "a clone")
    git = ("git", "-C", folder, "-c", "user.name=Test", "-c", "user.email=test@example.com")
    set_up(*git, "init")
    set_up(*git, "add", ".")
    set_up(*git, "commit", "--no-verify", "--no-gpg-sign", "--message=All")
    return folder


@pytest.fixture(scope="module")
def resnet(tmp_path_factory):
    """A folder with a ResNet-18, an image, and ONNX Runtime's logits for it."""
    folder = tmp_path_factory.mktemp("resnet")
    model = runpy.run_path(str(ROOT / "examples/demo.py"))["resnet18"]()
    image = random(1, 3, 224, 224)
    onnx.save(model, folder / "resnet.onnx")
    np.save(folder / "image.npy", image)
    np.save(folder / "wanted.npy", run_onnxruntime(model, {"image": image})[0])
    return folder


@pytest.fixture
def plain_venv(scratch):
    python = (ROOT / "dev", "in", ROOT / "test/install/Inputs/plain_python.yml", "python")
    set_up(*python, "-m", "venv", scratch / "venv")
    return scratch / "venv"


def use(prefix, resnet):
    return Install(prefix, shutil.copytree(resnet, prefix.with_name(f"work with {prefix.name}")))


def assert_runs_resnet(install):
    install.run("baton", "run", "resnet.baton", "--inputs", "image.npy", "-o", "logits.npy")
    logits, wanted = (np.load(install.folder / name) for name in ("logits.npy", "wanted.npy"))
    assert_close(logits, wanted, 1e-4)


def assert_compiles(install):
    assert "(MLIR 19.1.7, for " in install.run("baton", "--version")
    install.run("baton", "compile", "resnet.onnx", "-o", "resnet.baton")
    assert_runs_resnet(install)

    # This takes Relay's grammar, the emulator's source, and the C compiler.
    (install.folder / "square.relay").write_text(SQUARE)
    np.save(install.folder / "x.npy", np.arange(4, dtype="float32"))
    flags = ("--target=cuda", "--emulate", "--inputs=x.npy", "--output=y.npy")
    install.run("baton", "run", "square.relay", *flags)
    assert np.load(install.folder / "y.npy").tolist() == [0, 1, 4, 9]


def assert_runs_passes(install):
    plugin = install.run("baton", "plugin-path").strip()
    assert plugin.startswith(str(install.prefix.resolve()))
    shutil.copy(ROOT / "test/passes/example.mlir", install.folder)
    pipeline = "--pass-pipeline=builtin.module(relay-fold-constant,relay-cse)"
    printed = install.run("mlir-opt", f"--load-dialect-plugin={plugin}", pipeline, "example.mlir")
    assert "dense<[2.000000e+00, 4.000000e+00]>" in printed and printed.count("multiply") == 1

    shutil.copytree(ROOT / "examples/custom_pass", install.folder / "own")
    pipeline = "--pass-pipeline=builtin.module(relay-fold-constant,square-on-ops)"
    printed = install.run("baton-opt", "--load-python=own/square.py", pipeline, "own/square.mlir")
    assert "relay.multiply %arg0, %arg0" in printed and printed.count("relay.power") == 1


def test_the_one_command_and_then_its_wheel_elsewhere(scratch, clone, resnet):
    first, second = scratch / "première", scratch / "second"
    set_up(clone / "dev", "install", first)
    set_up(clone / "dev", "install", "--toolchain-only", second)
    shutil.rmtree(clone)

    install = use(first, resnet)
    assert not install.packages() & {"pytest", "ruff", "mypy", "onnxruntime"}
    assert_compiles(install)
    assert_runs_passes(install)
    for name, wanted in (("graph.svg", "<svg"), ("page.html", "function showStage")):
        install.run("baton", "viz", "square.relay", "-o", name)
        assert wanted in (install.folder / name).read_text()

    wheel = shutil.copy(next((first / "wheels").iterdir()), scratch)
    assert "PATH)" not in install.run("readelf", "-d", install.run("baton", "plugin-path").strip())
    shutil.rmtree(first)
    names, metadata = wheel_contents(wheel)
    assert requirements(metadata) == ["numpy>=2", "lark>=1", "ml_dtypes", "onnx>=1.24"]
    assert not [name for name in names if name.endswith((".cpp", ".pyc"))]

    set_up(second / "bin/pip", "install", wheel)
    install = use(second, resnet)
    assert_compiles(install)
    assert_runs_passes(install)


def test_pip_from_git(scratch, clone, resnet):
    prefix = scratch / "toolchain"
    set_up(clone / "dev", "install", "--toolchain-only", prefix)
    set_up(prefix / "bin/pip", "install", f"git+{clone.as_uri()}")
    shutil.rmtree(clone)

    install = use(prefix, resnet)
    assert_compiles(install)
    assert_runs_passes(install)
    (message,) = install.attempt("baton", "viz", "square.relay", "-o", "x.html").stderr.splitlines()
    assert "extra `viz`" in message


def test_the_runtime_alone(plain_venv, clone, resnet):
    set_up(plain_venv / "bin/pip", "install", RUNTIME_ONLY, f"git+{clone.as_uri()}")
    shutil.rmtree(clone)

    install = use(plain_venv, resnet)
    assert install.packages() == {"baton-compiler", "numpy", "pip"}
    baton.compile(resnet / "resnet.onnx").save(install.folder / "resnet.baton")
    assert_runs_resnet(install)
    script = """
import baton.runtime, numpy
(logits,) = baton.runtime.load("resnet.baton").run({"image": numpy.load("image.npy")}).values()
print(logits.tolist())
"""
    logits = np.array(json.loads(install.run("python", "-c", script)), "float32")
    assert_close(logits, np.load(resnet / "wanted.npy"), 1e-4)


def test_pip_says_what_the_compiler_needs(plain_venv, clone):
    printed = set_up(plain_venv / "bin/pip", "install", clone, status=1)
    assert "needs a conda environment with MLIR 19" in printed and "Traceback" not in printed
