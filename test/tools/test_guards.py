"""Guarded runs show faults of memory. Each test plants one by lying in the manifest."""

import os
import signal
from dataclasses import replace

import numpy as np
import pytest

from baton.driver.options import Options
from baton.ir.dialect import ops
from baton.ir.target import HOST
from baton.runtime.cpu import Session
from baton.runtime.plan import Plan
from baton.support.isolation import CrashError
from baton.tools.check.guards import StrayWriteError, run_guarded
from baton.tools.stages import compile_graph
from support.programs import random, trace


@pytest.fixture(scope="module")
def run():
    module, inputs = trace(lambda x: ops.negative(ops.abs(x)), random(64))
    plan = compile_graph(module, Options(HOST))

    def run(shorter=None, **changes):
        manifest = replace(plan.manifest, **changes)
        if shorter:
            (info,) = getattr(manifest, shorter)
            manifest = replace(manifest, **{shorter: (replace(info, shape=(63,)),)})
        given = {"x0": inputs["x0"][: manifest.inputs[0].shape[0]]}
        return run_guarded(Plan(manifest, plan.code, plan.weights), given, threads=3)["y0"]

    return run


def test_sound_code_passes(run):
    np.testing.assert_array_equal(run(), -np.abs(random(64)))


def test_writing_past_the_end_is_an_error(run):
    with pytest.raises(StrayWriteError, match="after the arena"):
        run(arena_bytes=192)
    with pytest.raises(StrayWriteError, match="after the output 'y0'"):
        run("outputs")


def test_reading_past_the_end_gives_nan(run):
    assert np.isnan(run("inputs")).nonzero()[0].tolist() == [63]


def test_a_crash_is_an_error(run, monkeypatch):
    monkeypatch.setattr(Session, "run", lambda *_: os.kill(os.getpid(), signal.SIGKILL))
    with pytest.raises(CrashError, match="the process died: Killed"):
        run()
