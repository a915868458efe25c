"""The commands on a decoder with a state."""

import json

import numpy as np
import onnx
import pytest

from baton.cli import main
from support.cached_decoders import decoder, merged_decoder, reference_steps
from support.programs import assert_close


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stateful")
    onnx.save(decoder(), folder / "decoder.onnx")
    onnx.save(merged_decoder(), folder / "merged.onnx")
    assert main(["compile", str(folder / "decoder.onnx"), "--stateful", "--last-position"]) == 0
    return folder


@pytest.fixture
def baton(files, monkeypatch, capfd):
    def run(command):
        assert main(command.split()) == 0
        return capfd.readouterr().out

    monkeypatch.chdir(files)
    return run


def test_a_run_starts_from_the_tensors_that_it_is_given(baton):
    for number, (inputs, past, wanted) in enumerate(reference_steps(decoder(), (3, 2))):
        np.savez("in.npz", **inputs, **past if number else {})
        baton("run decoder.baton --inputs in.npz -o out.npz")
        found = np.load("out.npz")
        assert list(found) == ["logits"]
        assert_close(found["logits"], wanted["logits"][:, -1:])


def test_bench_and_profile_repeat_one_step(baton):
    assert json.loads(baton("bench decoder.baton --runs 3 --json"))["runs"] == 3
    assert "procedure" in baton("profile decoder.baton --runs 2")


def test_the_ir_of_a_merged_decoder_is_that_of_its_later_steps(baton):
    text = baton("compile merged.onnx --stateful --stop-after fuse")
    assert (text.count("relay.append"), text.count("relay.if")) == (4, 0)
