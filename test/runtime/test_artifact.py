"""Artifacts load without the compiler, are replaced whole, and are refused with a reason."""

import errno
import os
import struct
from dataclasses import replace

import pytest

from baton.errors import ArtifactError, OutputError
from baton.runtime import artifact as format_
from baton.runtime import load
from support.programs import assert_close, random
from support.small_models import WEIGHT, layer_result, output_of, start_python

X = random(300, 64)


def test_numpy_is_all_that_it_needs(artifact):
    script = """
import sys, numpy
before = set(sys.modules)
import baton.runtime
print(baton.runtime.load(sys.argv[1]).run({"x": numpy.ones((300, 64), "f4")})["y"].max())
print(*{name.partition(".")[0] for name in sys.modules.keys() - before} - sys.stdlib_module_names)
"""
    largest, *packages = output_of(start_python(script, artifact)).split()
    assert float(largest) == pytest.approx(WEIGHT.sum(0).max(), rel=1e-5)
    assert set(packages) <= {"baton", "numpy"}


def test_saving_again_gives_the_same_bytes(artifact, tmp_path):
    load(artifact).save(tmp_path / "copy")
    assert (tmp_path / "copy").read_bytes() == artifact.read_bytes()


def flipped(data, position):
    return data[:position] + bytes([data[position] ^ 1]) + data[position + 1 :]


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda data: b"", "is not a Baton artifact: it is empty"),
        (lambda data: b"version https://git-lfs" + data, "is not a Baton artifact"),
        (lambda data: data[:12], "it is truncated"),
        (lambda data: data[:100], "it is truncated"),
        (lambda data: data[:-1], "it is truncated"),
        (lambda data: flipped(data, 40), "a checksum does not match"),
        (lambda data: flipped(data, 9000), "a checksum does not match"),
        (lambda data: flipped(data, len(data) - 99), "a checksum does not match"),
        (lambda data: data[:8] + struct.pack("<I", 4) + data[12:], "version 4.*a newer one"),
        (lambda data: data[:16] + struct.pack("<Q", 2**60) + data[24:], "it is truncated"),
    ],
)
def test_damage(artifact, tmp_path, damage, reason):
    (path := tmp_path / "bad.baton").write_bytes(damage(artifact.read_bytes()))
    with pytest.raises(ArtifactError, match=f"bad.baton .*{reason}"):
        load(path)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"arena_bytes": -1}, r"plans\[0\].arena_bytes cannot be -1"),
        ({"features": None}, "features cannot be None"),
        ({"outputs": [{"name": "y", "dtype": "O", "shape": []}]}, "dtype cannot be 'O'"),
        ({"inputs": [{"name": "x", "dtype": "bool"}]}, "shape is missing"),
    ],
)
def test_a_manifest_with_a_wrong_field(artifact, tmp_path, change, reason):
    [plan] = format_.read_artifact(artifact)
    plan.manifest = replace(plan.manifest, **change)
    format_.write_artifact([plan], path := tmp_path / "bad.baton")
    with pytest.raises(ArtifactError, match=f"bad.baton is damaged: .*{reason}"):
        load(path)


def test_large_weights_are_read_on_first_use_from_the_file_that_was_loaded(
    artifact, tmp_path, monkeypatch
):
    monkeypatch.setattr(format_, "_MOST_EAGER_BYTES", 0)
    (path := tmp_path / "large.baton").write_bytes(flipped(artifact.read_bytes(), 9000))
    damaged = load(path)
    load(artifact).save(path)
    sound = load(path)
    path.unlink()
    assert_close(sound.run({"x": X})["y"], layer_result(X))
    for _ in range(2):
        with pytest.raises(ArtifactError, match="a checksum does not match"):
            damaged.run({"x": X})


def test_a_feature_or_an_architecture_that_this_machine_lacks(artifact, tmp_path):
    for change, reason in (
        ({"features": ["avx1024"]}, "a CPU with avx1024, which this one lacks"),
        ({"architecture": "riscv64"}, "compiled for riscv64"),
    ):
        model = load(artifact)
        model._plans[0].manifest = replace(model._plans[0].manifest, **change)
        model.save(tmp_path / "other.baton")
        with pytest.raises(ArtifactError, match=f"other.baton: .*{reason}"):
            load(tmp_path / "other.baton")


def test_a_full_disk_leaves_the_old_artifact(artifact, tmp_path, monkeypatch):
    def no_space(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    (path := tmp_path / "old.baton").write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", no_space)
    with pytest.raises(OutputError, match=r"old\.baton: No space left"):
        load(artifact).save(path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


def test_a_kill_leaves_the_old_artifact(artifact, tmp_path):
    script = """
import os, sys, baton.runtime
os.fsync = lambda _: os.kill(os.getpid(), 9)
baton.runtime.load(sys.argv[1]).save(sys.argv[2])
"""
    (path := tmp_path / "old.baton").write_bytes(b"old")
    with start_python(script, artifact, path) as process:
        assert process.wait() == -9
    assert path.read_bytes() == b"old"
