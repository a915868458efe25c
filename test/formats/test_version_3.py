"""The sample in v3/, which every later release must open. Never make it again."""

import platform
from pathlib import Path

import numpy as np
import pytest

import baton
from baton.runtime.artifact import read_artifact
from baton.runtime.manifest import Carried

ARTIFACT = Path(__file__).with_name("v3") / "model.baton"


def test_the_artifact_opens_whole():
    (plan,) = read_artifact(ARTIFACT)
    assert plan.carried == (
        Carried("past", "present", "append", 1, (0, "batch")),
        Carried("scale", "same", "keep", None, (1,)),
    )


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the sample is for x86-64")
def test_the_artifact_gives_the_right_values():
    model, x = baton.runtime.load(ARTIFACT), np.arange(12, dtype="f4").reshape(2, 6)
    state = model.new_state({"scale": np.float32([2])})
    for start, stop in (0, 3), (3, 4), (4, 6):
        found = model.run({"x": x[:, start:stop].copy()}, state)
        np.testing.assert_array_equal(found["total"], 2 * x[:, :stop].sum(1))
    np.testing.assert_array_equal(state.tensors()["past"], x)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the sample is for x86-64")
def test_a_session_reports_empty_metadata_for_an_artifact_that_has_none():
    assert baton.runtime.InferenceSession(ARTIFACT).get_modelmeta() == baton.runtime.ModelMetadata()


def test_the_sample_holds_no_path():
    for folder in Path.home(), Path(__file__).parents[2], Path("/tmp"):
        assert bytes(folder) + b"/" not in ARTIFACT.read_bytes()
