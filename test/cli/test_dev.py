"""`./dev`, without building anything."""

import os
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

DEV = Path(__file__).parents[2] / "dev"


def dev(*arguments, **options):
    return subprocess.run(
        [sys.executable, DEV, *arguments], capture_output=True, text=True, **options
    )


@pytest.mark.parametrize("arguments", [(), ("run",), ("in", "environment.yml"), ("deploy",)])
def test_wrong_usage(arguments):
    done = dev(*arguments)
    assert (done.returncode, done.stdout) == (2, "") and "./dev test" in done.stderr


def test_specs_are_read_without_comments(tmp_path):
    (file := tmp_path / "environment.yml").write_text(
        "channels:\n  - conda-forge\ndependencies:\n  # - old\n  - python 3.12.*  # why\n"
        "  - pip:\n      - torch==2.9\n"
    )
    assert runpy.run_path(str(DEV))["read_specs"](file) == (["python 3.12.*"], ["torch==2.9"])


def test_an_environment_is_installed_once_and_keeps_stdout_clean(tmp_path):
    (installer := tmp_path / "micromamba").write_text('#!/bin/sh\necho installed; mkdir "$4"\n')
    installer.chmod(0o755)
    (tmp_path / "tools.yml").write_text("dependencies:\n  - qemu\n")
    variables = {"XDG_CACHE_HOME": str(tmp_path), "PATH": f"{tmp_path}:{os.defpath}"}
    for is_first in (True, False):
        done = dev("in", "tools.yml", "echo", "hello", cwd=tmp_path, env=variables)
        assert (done.returncode, done.stdout) == (0, "hello\n")
        assert ("installed" in done.stderr) == is_first

    done = dev("in", "missing.yml", "true", cwd=tmp_path, env=variables)
    assert done.returncode == 1 and "missing.yml" in done.stderr and "Traceback" not in done.stderr
