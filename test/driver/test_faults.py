"""A compile that is cut short leaves the old output, a sound cache, and nothing else."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from baton.support.files import write_atomically
from support.small_models import save_layer, write_files

SCRIPT = Path(__file__).parent / "Inputs/interrupted_compiles.py"

OUTPUTS = [
    pytest.param(["layer.baton"], id="artifact"),
    pytest.param(["liblayer.so", "liblayer.h"], id="library", marks=pytest.mark.full),
]


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def interrupt(fault, folder, outputs):
    """Checks what each failed attempt left, and gives their statuses and messages."""
    write_files(folder / "start", dict.fromkeys(outputs, "old"))
    arguments = "compile", save_layer(folder / "layer.onnx"), "-o", outputs[0]
    command = sys.executable, SCRIPT, fault, folder, *arguments
    ran = subprocess.run(command, capture_output=True, text=True, check=True, timeout=600)
    *statuses, last = map(int, ran.stdout.split())
    whole, old = contents(folder / str(len(statuses))), contents(folder / "start")
    assert last == 0 and b"old" not in whole.values()
    assert {name.rpartition("/")[0] for name in whole} == {"", "cache/kernels", "cache/models"}
    for attempt in range(len(statuses)):
        left = contents(folder / str(attempt))
        assert left[outputs[0]] == b"old" and old.keys() <= left.keys()
        assert [name for name, _ in left.items() - old.items() - whole.items()] == []
    return statuses, ran.stderr.splitlines()


@pytest.mark.full
@pytest.mark.parametrize("outputs", OUTPUTS)
def test_a_kill(tmp_path, outputs):
    statuses, _ = interrupt("kill", tmp_path, outputs)
    assert len(statuses) > 4 and set(statuses) == {-9}


@pytest.mark.parametrize("outputs", OUTPUTS)
def test_a_full_disk(tmp_path, outputs):
    statuses, messages = interrupt("full-disk", tmp_path, outputs)
    assert statuses == [1] * len(messages) and len(messages) > 1
    for message in messages:
        assert re.fullmatch(r"baton: error: cannot (write|use temp).*: File too large", message)


@pytest.mark.parametrize("has_unnamed_files", [True, False])
def test_a_new_file_keeps_the_old_ones_permissions(tmp_path, monkeypatch, has_unnamed_files):
    if not has_unnamed_files:
        monkeypatch.setattr(os, "O_TMPFILE", os.O_DIRECTORY)
    (path := tmp_path / "private").touch(0o600)
    with write_atomically(path) as file:
        file.write(b"new")
        assert len(contents(tmp_path)) == (1 if has_unnamed_files else 2)
    assert contents(tmp_path) == {"private": b"new"}
    assert path.stat().st_mode & 0o777 == 0o600
