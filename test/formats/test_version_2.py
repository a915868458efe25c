"""The samples in v2/, which every later release must open. Never make them again."""

import platform
from pathlib import Path

import numpy as np
import pytest

import baton
from baton.errors import InputError
from baton.runtime.artifact import read_artifact
from support.programs import assert_close

SAMPLES = Path(__file__).with_name("v2")
ARTIFACT = SAMPLES / "model.baton"
WEIGHT = np.arange(-8, 12, dtype="f4").reshape(4, 5)

on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="the sample is for x86-64")


def assert_runs(model, rows, bias_rows):
    x = np.sin(np.arange(rows * 4, dtype="f4")).reshape(rows, 4)
    bias = np.cos(np.arange(bias_rows * 5, dtype="f4")).reshape(bias_rows, 5)
    found, scores = model.run({"x": x, "bias": bias}), np.maximum(x @ WEIGHT + bias, 0)
    assert_close(found["twice"], np.concatenate([scores, scores]))
    np.testing.assert_array_equal(found["positive"], np.nonzero(scores))


def test_the_artifact_opens_whole():
    open_plan, fixed_plan = read_artifact(ARTIFACT)
    assert [info.shape for info in open_plan.inputs] == [("rows", 4), ("rows__2", 5)]
    assert [info.shape for info in fixed_plan.inputs] == [(3, 4), (1, 5)]
    assert open_plan.manifest.hints == {"rows": 8, "rows__2": 8}
    assert open_plan.manifest.guards == ("rows == rows__2",)


@on_x86
@pytest.mark.parametrize("threads", [1, 3])
def test_the_artifact_gives_the_right_values(threads):
    model = baton.runtime.load(ARTIFACT, threads)
    assert [info.shape for info in model.inputs.values()] == [("rows", 4), ("rows", 5)]
    assert [info.shape for info in model.outputs.values()] == [("2 * rows", 5), (2, None)]
    for rows in (0, 1, 3, 17, 3000):
        assert_runs(model, rows, rows)
    assert_runs(model, 3, 1)
    with pytest.raises(InputError, match=r"node 'shift'.* needs rows == rows__2.*--shape"):
        assert_runs(model, 4, 1)


def test_the_program_gives_the_right_values():
    model = baton.compile(SAMPLES / "program.mlir")
    assert model.inputs["x"].shape == ("rows", 4)
    for rows in (1, 17):
        assert_runs(model, rows, rows)


def test_no_sample_holds_a_path():
    for path in SAMPLES.iterdir():
        for folder in Path.home(), Path(__file__).parents[2], Path("/tmp"):
            assert bytes(folder) + b"/" not in path.read_bytes(), path.name
