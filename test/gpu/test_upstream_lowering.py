"""The manual's two ways from Baton's kernels to upstream's gpu.binary give PTX that assembles."""

import re
import shutil
import subprocess

import pytest

from support.doc_examples import ROOT, blocks
from support.gpu import assemble
from support.operators import OPERATORS, example_source

COMMANDS = [text for text in blocks("gpu", "sh") if "format=isa" in text]


def lower(command, folder):
    script = ["bash", "-eo", "pipefail", "-c", command]
    done = subprocess.run(script, cwd=folder, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.mark.parametrize("index", [pytest.param(0, marks=pytest.mark.full), 1])
def test_products_softmax_and_attention(index, tmp_path):
    shutil.copy(ROOT / "test/passes/gpu/to_gpu.mlir", tmp_path / "model.mlir")
    modules = [
        re.sub(r"\\([0-9A-F]{2})", lambda code: chr(int(code[1], 16)), text).rstrip("\0")
        for text in re.findall(r'assembly = "([^"]*)"', lower(COMMANDS[index], tmp_path))
    ]
    assert len(modules) >= 4 and any("mma.sync" in ptx for ptx in modules)
    assert all(assemble(ptx, "sm_80") for ptx in modules)


@pytest.mark.full
@pytest.mark.parametrize("index", range(2))
def test_every_op(index, tmp_path):
    (tmp_path / "model.mlir").write_text("\n// -----\n".join(map(example_source, OPERATORS)))
    lowered = lower(COMMANDS[index].replace("baton-opt", "baton-opt --split-input-file"), tmp_path)
    assert lowered.count("gpu.container_module") == len(OPERATORS) and "gpu.func" not in lowered
