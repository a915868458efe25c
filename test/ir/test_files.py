"""Writing files safely, and modules as files."""

import pytest

from baton.errors import ModelError, OutputError
from baton.frontend.mlir_files import read_module
from baton.ir.dialect import ops
from baton.ir.interpreter import interpret
from baton.ir.module import write_module
from baton.support.files import write_atomically
from support.programs import assert_same_outputs, random, trace


def test_a_failed_write_keeps_the_old_file(tmp_path):
    path = tmp_path / "model"
    path.write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), write_atomically(path) as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert [(each.name, each.read_bytes()) for each in tmp_path.iterdir()] == [("model", b"old")]


def test_a_link_stays_a_link(tmp_path):
    link, real = tmp_path / "link", tmp_path / "real"
    link.symlink_to(real)
    with write_atomically(link) as file:
        file.write(b"new")
    assert link.is_symlink()
    assert real.read_bytes() == b"new"


@pytest.mark.parametrize("name", ["missing/model", "."])
def test_an_unwritable_path_is_an_error(tmp_path, name):
    with pytest.raises(OutputError, match="cannot write"), write_atomically(tmp_path / name):
        pass


@pytest.mark.parametrize("suffix", [".mlir", ".mlirbc"])
@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "uint64", "bool"])
def test_weights_and_names_survive_a_file(tmp_path, suffix, dtype):
    def body(x):
        weights = random(3, dtype=dtype), random(40, dtype=dtype)
        return ops.concatenate(ops.tuple(x, *map(ops.constant, weights)), axis=0)

    module, inputs = trace(body, random(2, dtype=dtype))
    write_module(module, path := tmp_path / f"model{suffix}")
    outputs = interpret(read_module(path), inputs)
    assert list(outputs) == ["y0"]
    assert_same_outputs(outputs, interpret(module, inputs), tolerance=0)


@pytest.mark.parametrize("content", [None, b"func.func @main(", b"ML\xefR\x0dbroken", b"\xff\xfe"])
def test_a_missing_or_damaged_module_names_its_file(tmp_path, content):
    path = tmp_path / "model.mlir"
    if content:
        path.write_bytes(content)
    with pytest.raises(ModelError, match=r"model\.mlir"):
        read_module(path)
