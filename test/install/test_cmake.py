"""The build with CMake alone, in a copy of the project that pip has never installed."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.doc_examples import blocks
from support.installs import ROOT, copy_project, outside_path

TOOLCHAIN = Path(sys.base_prefix)


@pytest.fixture
def clone(tmp_path):
    return copy_project(tmp_path / "clone")


def attempt(clone, *command, path=f"{TOOLCHAIN}/bin", **variables):
    env = {"PATH": os.pathsep.join([path, outside_path()]), "HOME": str(clone.parent), **variables}
    return subprocess.run(command, cwd=clone, env=env, capture_output=True, text=True)


def configure(clone, *flags, **variables):
    ninja = f"-DCMAKE_MAKE_PROGRAM={TOOLCHAIN}/bin/ninja"
    command = TOOLCHAIN / "bin/cmake", "-S.", "-Bbuild", "-GNinja", ninja
    return attempt(clone, *command, *flags, **variables)


def build_commands(clone):
    return attempt(clone, "ninja", "-Cbuild", "-tcommands", "_native").stdout


@pytest.mark.full
@pytest.mark.parametrize("is_flag", [False, True])
def test_the_users_compiler(clone, is_flag):
    compiler = clone / "my-c++"
    compiler.write_text(f'#!/bin/sh\nexec {TOOLCHAIN}/bin/g++ "$@"\n')
    compiler.chmod(0o755)
    if is_flag:
        done = configure(clone, f"-DCMAKE_CXX_COMPILER={compiler}")
    else:
        done = configure(clone, CXX=str(compiler))
    assert done.returncode == 0, done.stderr
    commands = build_commands(clone)
    assert str(compiler) in commands and "bin/g++" not in commands


@pytest.mark.full
@pytest.mark.parametrize("flag", ["-DBATON_TOOLCHAIN={}", "-DMLIR_DIR={}/lib/cmake/mlir"])
def test_a_given_prefix_from_outside_the_environment(clone, flag):
    prefix = clone.with_name("prefix")
    prefix.symlink_to(TOOLCHAIN)
    done = configure(clone, flag.format(prefix), path=str(clone))
    assert done.returncode == 0, done.stderr
    commands = build_commands(clone)
    assert f"{prefix}/bin/mlir-tblgen" in commands and f"{prefix}/bin/g++" in commands


def test_a_prefix_without_mlir_is_refused_and_forgotten(clone):
    done = configure(clone, f"-DBATON_TOOLCHAIN={clone}")
    assert done.returncode and "has no bin/mlir-tblgen" in " ".join(done.stderr.split())
    assert configure(clone).returncode == 0


@pytest.mark.full
def test_check_baton(clone):
    shutil.copytree(ROOT / "test", clone / "test", ignore=shutil.ignore_patterns("__pycache__"))
    (commands,) = (text for text in blocks("install", "sh") if "check-baton" in text)
    done = attempt(clone, "bash", "-ec", commands)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Passed" in done.stdout

    plugin = attempt(clone, clone / "build/env/bin/baton", "plugin-path").stdout.strip()
    assert Path(plugin).is_relative_to(clone)
    assert Path(plugin).read_bytes() == (clone / "build/mlir-opt-plugin.so").read_bytes()

    (clone / "test/failing.mlir").write_text("// RUN: false\n")
    done = attempt(clone, "ninja", "-Cbuild", "check-baton", LIT_FILTER="failing")
    assert done.returncode and "FAIL: Baton :: failing.mlir" in done.stdout
