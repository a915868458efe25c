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


@pytest.fixture
def install(tmp_path):
    """Runs `./dev install` with a stand-in for micromamba, which lists what it was asked for."""
    script = '#!/bin/sh\nmkdir "$4"; printf "%s\\n" "$@" >> "$4/asked"; exit $STATUS\n'
    (installer := tmp_path / "micromamba").write_text(script)
    installer.chmod(0o755)

    def run(*arguments, status=0):
        variables = {"PATH": f"{tmp_path}:{os.defpath}", "STATUS": str(status)}
        return dev("install", *arguments, cwd=tmp_path, env=variables)

    return run


def test_users_get_python_once_and_the_rest_from_pip(install, tmp_path):
    for _ in range(2):
        assert install("--toolchain-only", "env").returncode == 0
    asked = [line.split()[0] for line in (tmp_path / "env/asked").read_text().splitlines()]
    assert asked.count("python") == 1 and not {"mlir", "gxx", "pytest"} & set(asked)


def test_a_failed_install_leaves_nothing(install, tmp_path):
    done = install("env", status=3)
    assert done.returncode == 1 and "micromamba exited with 3" in done.stderr
    assert not (tmp_path / "env").exists()


def test_install_leaves_other_folders_alone(install, tmp_path):
    (tmp_path / "env").mkdir()
    (tmp_path / "env/thesis.txt").write_text("mine")
    done = install("env")
    assert done.returncode == 1 and "is in use" in done.stderr
    assert [path.read_text() for path in (tmp_path / "env").iterdir()] == ["mine"]


@pytest.mark.parametrize(
    ("arguments", "reason"), [(["env", "--extra=gpus"], "learned-tuner"), ([], "PREFIX")]
)
def test_install_refuses_before_it_downloads(install, tmp_path, arguments, reason):
    done = install(*arguments)
    assert done.returncode == 2 and reason in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["micromamba"]
