"""Copies of the project to install from, and a way to use what was installed."""

import email
import os
import shutil
import subprocess
import sys
import zipfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
RUNTIME_ONLY = "--config-settings=baton.runtime-only=true"
IMPORT_THE_RUNTIME = """
import importlib, pkgutil, baton.runtime, baton.contrib.graph_executor
import baton.offload.cudnn.convolution, baton.offload.dnnl.running
for module in pkgutil.walk_packages(baton.runtime.__path__, "baton.runtime."):
    print(importlib.import_module(module.name).__name__)
"""

_FILES = "dev environment.yml pyproject.toml CMakeLists.txt README.md LICENSE"


def copy_project(folder):
    """What an install needs of this checkout, edits included."""
    for name in ("build_support", "cmake", "dialects", "passes", "python"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in _FILES.split():
        shutil.copy(ROOT / name, folder)
    return folder


def outside_path():
    """The PATH without Baton's development environment."""
    folders = os.environ["PATH"].split(os.pathsep)
    return os.pathsep.join(x for x in folders if not x.startswith((sys.prefix, sys.base_prefix)))


def set_up(*command, status=0, **variables):
    """Run an installer as a user would, with their settings for the network. Gives its output."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    env |= {"PATH": outside_path(), "PYTHONNOUSERSITE": "1", **variables}
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def plain_venv(folder, version):
    """A venv with none of the toolchain, of the machine's own Python if it has that version."""
    python = shutil.which(f"python{version}", path=outside_path())
    # pyenv has such a name for each of its versions, but runs only the chosen one.
    env = os.environ | {"PATH": outside_path(), "PYENV_VERSION": version}
    asking = [python, "-c", "import ensurepip, sys; print(sys.executable, end='')"]
    if python and (found := subprocess.run(asking, env=env, capture_output=True, text=True).stdout):
        set_up(found, "-m", "venv", folder)
    else:
        specs = folder.with_name(f"python{version}.yml")
        specs.write_text(f"dependencies:\n  - python {version}.*\n  - pip\n")
        set_up(ROOT / "dev", "in", specs, "python", "-m", "venv", folder)
    return folder


@dataclass
class Install:
    """An environment that is used from `folder`, with nothing on the PATH and an empty cache."""

    prefix: Path
    folder: Path

    def attempt(self, program, *arguments):
        env = {"PATH": str(self.folder), "HOME": str(self.folder)}
        command = [self.prefix / "bin" / program, *arguments]
        return subprocess.run(command, cwd=self.folder, env=env, capture_output=True, text=True)

    def run(self, program, *arguments):
        done = self.attempt(program, *arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def packages(self):
        code = "import importlib.metadata as m; print(*(x.name for x in m.distributions()))"
        return set(self.run("python", "-c", code).split())


def wheel_contents(wheel):
    """The names of its files, and its metadata."""
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
        (metadata,) = (name for name in names if name.endswith(".dist-info/METADATA"))
        return set(names), email.message_from_bytes(archive.read(metadata))


def requirements(metadata):
    """Those that no extra is needed for."""
    return [line for line in metadata.get_all("Requires-Dist") if "extra ==" not in line]
