"""The choices that pip's build makes, tried on the developers' own toolchain."""

import json
import os
import runpy
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from support.installs import ROOT

TOOLCHAIN = Path(sys.base_prefix)


def attempt(code, python=sys.executable, **variables):
    env = os.environ | variables
    return subprocess.run([python, "-c", code], cwd=ROOT, env=env, capture_output=True, text=True)


def value_of(module, expression, python=sys.executable):
    code = f"import json; from build_support.{module} import *; print(json.dumps({expression}))"
    done = attempt(code, python)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_the_fetched_mlir_is_the_one_that_is_tested():
    developers, _ = runpy.run_path(str(ROOT / "dev"))["read_specs"](ROOT / "environment.yml")
    others = set(value_of("fetch", "PACKAGES")).difference(developers)
    assert {spec.split()[0] for spec in others} == {"sysroot_linux-64"}


@pytest.mark.parametrize("sees_base", [False, True])
def test_mlir_is_bundled_only_where_it_cannot_be_imported(tmp_path, sees_base):
    venv.create(tmp_path, system_site_packages=sees_base, symlinks=True)
    assert value_of("prefixes", "has_bindings()", tmp_path / "bin/python") == sees_base


def test_the_bundle_has_each_library_once_and_no_glibc():
    files = value_of("bundle", f"sorted(choose_files(Path({str(TOOLCHAIN)!r})))")
    names = [Path(file).name for file in files]
    assert [name for name in names if "PythonCAPI" in name] == ["libMLIRPythonCAPI.so.19.1"]
    # The last is needed only by a library that libLLVM needs.
    assert {"mlir-opt", "ir.py", "libLLVM.so.19.1", "libiconv.so.2"} <= set(names)
    assert not {"libc.so.6", "libpython3.12.so.1.0", "libMLIR.so.19.1"} & set(names)


def test_a_file_of_unknown_licence_is_refused(tmp_path):
    arguments = f"Path({str(tmp_path)!r}), {{'lib/libx.so'}}, Path({str(tmp_path)!r})"
    done = attempt(f"from build_support.licenses import *; write_licenses({arguments})")
    assert "lib/libx.so is from no conda package" in done.stderr


def test_another_mlir_is_named(tmp_path):
    (tmp_path / "mlir").mkdir()
    (tmp_path / "mlir/__init__.py").touch()
    done = attempt("import baton.passes", PYTHONPATH=str(tmp_path))
    assert f"needs MLIR 19.1, but `import mlir` finds another package, in {tmp_path}" in done.stderr
