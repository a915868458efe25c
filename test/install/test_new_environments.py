"""Each documented way to install, for real, from a clone that is gone before Baton is used."""

import json
import re
import runpy
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import numpy as np
import onnx
import pytest

import baton
from baton.support.toolchain import find_tool
from support.installs import (
    IMPORT_THE_RUNTIME,
    ROOT,
    RUNTIME_ONLY,
    Install,
    copy_project,
    plain_venv,
    requirements,
    set_up,
    wheel_contents,
)
from support.onnx_models import run_onnxruntime
from support.programs import assert_close, random

pytestmark = pytest.mark.full

SQUARE = '#[version = "0.0.5"]\ndef @main(%x: Tensor[(4), float32]) { %x * %x }'
PACKAGES = "lib/python3.12/site-packages"
WHERE_IS_MLIR = "import mlir.ir; print(mlir.ir.__file__)"


@pytest.fixture
def scratch(tmp_path):
    """An environment takes gigabytes, so this folder is not kept as pytest's others are."""
    yield tmp_path
    shutil.rmtree(tmp_path)


def make_clone(parent):
    folder = copy_project(parent / "a clone")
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


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built from a git URL in a plain venv. That, the clone and the toolchain are then gone."""
    kept, gone = tmp_path_factory.mktemp("dist"), tmp_path_factory.mktemp("build")
    pip, clone = plain_venv(gone / "venv", "3.12") / "bin/pip", make_clone(gone)
    (temporary := gone / "tmp").mkdir()
    flags = ("--no-deps", "--wheel-dir", kept)
    set_up(pip, "wheel", *flags, f"git+{clone.as_uri()}", TMPDIR=str(temporary))
    assert not list(temporary.rglob("mlir-tblgen"))
    shutil.rmtree(gone)
    (built,) = kept.iterdir()
    yield built
    built.unlink()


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

    install.run("baton", "compile", "resnet.onnx", "-o", "libresnet.so")
    assert (install.folder / "libresnet.h").exists()

    # This takes Relay's grammar and the emulator's object.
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
    (install.folder / "printed.mlir").write_text(printed)
    install.run("FileCheck", "--input-file=printed.mlir", "own/square.mlir")


def test_the_wheel_is_small_and_has_its_licences(wheel):
    assert wheel.stat().st_size < 200e6
    names, metadata = wheel_contents(wheel)
    assert requirements(metadata) == ["numpy>=2", "lark>=1", "ml_dtypes", "onnx>=1.24", "pyyaml"]
    assert not [name for name in names if name.endswith((".cpp", ".pyc"))]
    for text in ("libllvm19/LICENSE.TXT", "libiconv/COPYING.LIB", "libstdcxx/COPYING3"):
        assert f"baton_toolchain/licenses/{text}" in names


def test_the_wheel_runs_on_the_documented_systems(wheel, scratch):
    shutil.unpack_archive(wheel, scratch, "zip")
    binaries = [*scratch.rglob("*.so*"), *scratch.glob("*/bin/*")]
    command = [find_tool("llvm-readelf"), "--dynamic", "--dyn-syms", *binaries]
    printed = subprocess.check_output(command, text=True)
    for library, oldest in {"GLIBC_2": 28, "GLIBCXX_3.4": 30, "CXXABI_1.3": 13}.items():
        assert max(map(int, re.findall(rf" UND \S+@{library}\.(\d+)", printed))) <= oldest
    assert "[libpython" not in printed
    paths = ":".join(re.findall(r"PATH\).*\[(.*)\]", printed)).split(":")
    assert all(path.startswith("$ORIGIN") for path in paths)


def test_the_wheel_in_another_plain_venv(wheel, scratch, resnet):
    prefix = plain_venv(scratch / "ma première", "3.12")
    set_up(prefix / "bin/pip", "install", wheel)
    install = use(prefix, resnet)
    assert_compiles(install)
    assert_runs_passes(install)
    assert install.run("python", "-c", WHERE_IS_MLIR).startswith(str(prefix))

    def complaint(*arguments):
        (message,) = install.attempt("baton", *arguments).stderr.splitlines()
        return message

    assert "`pip install graphviz`" in complaint("viz", "square.relay", "-o", "x.svg")
    set_up(prefix / "bin/pip", "install", "graphviz")
    assert "`apt install graphviz`" in complaint("viz", "square.relay", "-o", "x.svg")

    set_up(prefix / "bin/pip", "uninstall", "--yes", "baton-compiler")
    assert not [*(prefix / PACKAGES).glob("baton*"), *prefix.glob("bin/mlir-opt")]


def test_an_environment_keeps_its_own_bindings(wheel, scratch, resnet):
    prefix = scratch / "venv"
    venv.create(prefix, system_site_packages=True, symlinks=True)
    set_up(prefix / "bin/python", "-m", "pip", "install", "--no-deps", wheel)
    install = use(prefix, resnet)
    assert Path(install.run("python", "-c", WHERE_IS_MLIR)).is_relative_to(sys.base_prefix)
    assert_compiles(install)
    assert_runs_passes(install)


def test_the_one_command(scratch, resnet):
    prefix, clone = scratch / "première", make_clone(scratch)
    set_up(clone / "dev", "install", prefix)
    shutil.rmtree(clone)

    install = use(prefix, resnet)
    assert not install.packages() & {"pytest", "ruff", "mypy", "onnxruntime"}
    assert list(prefix.glob("wheels/baton_compiler-*-linux_x86_64.whl"))
    assert "LLVM version 19" in install.run("../libexec/llvm/FileCheck", "--version")
    assert_compiles(install)
    assert_runs_passes(install)
    for name, wanted in (("graph.svg", "<svg"), ("page.html", "<script")):
        install.run("baton", "viz", "square.relay", "-o", name)
        assert wanted in (install.folder / name).read_text()
    install.run("baton", "compile", "resnet.onnx", "--offload=dnnl", "-o", "resnet.baton")
    assert_runs_resnet(install)


@pytest.mark.parametrize("version", ["3.10", "3.13"])
def test_the_runtime_alone(version, scratch, resnet):
    prefix, clone = plain_venv(scratch / "venv", version), make_clone(scratch)
    printed = set_up(prefix / "bin/pip", "install", clone, status=1)
    assert f"but this is CPython {version}" in printed and "Traceback" not in printed
    set_up(prefix / "bin/pip", "install", RUNTIME_ONLY, f"git+{clone.as_uri()}")
    shutil.rmtree(clone)

    install = use(prefix, resnet)
    assert install.packages() - {"setuptools", "wheel"} == {"baton-compiler", "numpy", "pip"}
    baton.compile(resnet / "resnet.onnx").save(install.folder / "resnet.baton")
    assert_runs_resnet(install)
    script = """
import baton.runtime, numpy
(logits,) = baton.runtime.load("resnet.baton").run({"image": numpy.load("image.npy")}).values()
print(logits.tolist())
"""
    logits = np.array(json.loads(install.run("python", "-c", script)), "float32")
    assert_close(logits, np.load(resnet / "wanted.npy"), 1e-4)

    install.run("python", "-c", IMPORT_THE_RUNTIME)
    install.run("baton", "bench", "resnet.baton", "--runs=2")
    for command in ("compile", "viz"):
        done = install.attempt("baton", command, "resnet.onnx", "-o", "out.html")
        assert "only its runtime is installed" in done.stderr and "Traceback" not in done.stderr
