"""Real exports agree with ONNX Runtime, within 1e-4 of the largest output."""

import subprocess
import sys

import numpy as np
import pytest
from suite import ROOT, SETS, downloaded, exported

import baton
from baton.driver.cache import VARIABLE
from support.onnx_models import assert_all_close, run_onnxruntime

pytestmark = pytest.mark.full
at_each_level = pytest.mark.parametrize("level", [0, 3], ids=["O0", "O3"])


def padded(inputs):
    """The same text cut short, with the padding after it and with the padding before it."""
    length = inputs["attention_mask"].shape[1]
    for real in np.arange(length) < length // 3, np.arange(length) >= length // 3:
        yield {name: tokens * real for name, tokens in inputs.items()}


def assert_agrees(path, level, *input_sets):
    model = baton.compile(path, opt_level=level)
    for inputs in input_sets:
        assert_all_close(model.run(inputs).values(), run_onnxruntime(path, inputs), tolerance=1e-4)


def assert_export_agrees(path, level):
    inputs = dict(np.load(path.with_suffix(".npz")))
    assert_agrees(path, level, inputs, *(padded(inputs) if "attention_mask" in inputs else ()))


@at_each_level
@pytest.mark.parametrize("name", SETS["main"] + SETS["extra"])
def test_export(name, level):
    assert_export_agrees(exported(name), level)


@at_each_level
@pytest.mark.parametrize("opset", [14, 17])
@pytest.mark.parametrize("name", SETS["main"])
def test_older_exporter(name, opset, level):
    assert_export_agrees(exported(name, opset), level)


@pytest.fixture
def hub_minilm():
    return downloaded("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx", "vocab.txt")


@at_each_level
def test_hub_model_with_dynamic_axes_and_padded_batches(hub_minilm, level):
    def batch(*lengths):
        mask = (np.arange(max(lengths)) < np.array(lengths)[:, None]).astype(np.int64)
        ids = np.random.default_rng(0).integers(1000, 30000, mask.shape) * mask
        return {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}

    assert_agrees(hub_minilm / "onnx/model.onnx", level, batch(7), batch(19, 2, 11))


def test_the_sentence_embedding_example(hub_minilm):
    command = [sys.executable, ROOT / "examples/sentence_embeddings.py", hub_minilm]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    itself, paraphrase, unrelated = (float(line.split()[0]) for line in lines)
    assert itself == 1
    assert paraphrase > 0.5 > 0.25 > unrelated


@pytest.mark.parametrize("name", ["resnet50", "vit-base"])
def test_a_compile_needs_little_more_memory_than_the_weights(name, tmp_path, monkeypatch):
    monkeypatch.setenv(VARIABLE, str(tmp_path))  # A plan from the cache would need no compile.
    path = exported(name)
    script = (
        "import baton, sys; baton.compile(sys.argv[1]); print(open('/proc/self/status').read())"
    )
    status = subprocess.check_output([sys.executable, "-c", script, path], text=True)
    peak = 1024 * int(status.partition("VmHWM:")[2].split()[0])
    assert peak < 3 * path.stat().st_size + 500e6
