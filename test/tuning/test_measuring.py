"""Real builds and runs, each in a process of its own."""

import os
import signal
import time
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

from baton import OptionError, UnsupportedError, autotvm
from baton.autotvm import MeasureErrorNo, MeasureInput
from baton.autotvm.measure import create_measure_batch
from baton.support.isolation import in_new_interpreter
from baton.tools.tune import local, trials
from baton.tools.tune.programs import SET_UP, Compiled
from baton.tools.tune.trials import Times, Timing, check_outputs
from baton.tuning.measure import TrialError
from support.tuning import FAULTS, dense_network, faulty, fresh_name


def inputs_of(task, indices):
    return [MeasureInput(task.target, task, task.config_space.get(index)) for index in indices]


def patient(**options):
    runner = autotvm.LocalRunner(timeout=300, cooldown_interval=0, **options)
    return autotvm.measure_option(autotvm.LocalBuilder(timeout=300), runner)


def test_each_fault_is_a_failed_record():
    task, option = autotvm.task.create("test/faulty", (), "llvm"), patient(repeat=2)
    measure = create_measure_batch(task, option)
    results = measure(inputs_of(task, range(len(FAULTS) - 1)))
    option["builder"].timeout = 0.1
    results += measure(inputs_of(task, [FAULTS.index("hangs")]))
    assert [MeasureErrorNo(each.error_no).name for each in results] == [
        "NO_ERROR",
        "INSTANTIATION_ERROR",
        "COMPILE_HOST",
        "COMPILE_HOST",
        "WRONG_ANSWER",
        "BUILD_TIMEOUT",
    ]
    assert len(results[0].costs) == 2 and min(results[0].costs) > 0
    for result, word in zip(results[1:4], ("not this one", "oops", "Killed"), strict=True):
        assert word in result.costs[0]


@pytest.mark.parametrize(
    ("run", "timeout", "code"),
    [
        (lambda *_: time.sleep(600), 0.1, "RUN_TIMEOUT"),
        (lambda *_: os.kill(os.getpid(), signal.SIGKILL), 300, "RUNTIME_DEVICE"),
    ],
)
def test_a_run_that_hangs_or_crashes(monkeypatch, run, timeout, code):
    monkeypatch.setattr(trials, "_check_and_time", run)
    compiled = Compiled(SimpleNamespace(device="cpu"), b"", [])
    with pytest.raises(TrialError) as caught:
        trials.run_trial(compiled, compiled, Timing(timeout, 1, 1, 0, 1))
    assert caught.value.args[0] == MeasureErrorNo[code]


def test_a_template_can_tell_that_it_builds_a_trial():
    @autotvm.template(name := fresh_name())
    def refuses_trials():
        if autotvm.GLOBAL_SCOPE.in_tuning:
            raise ValueError("in a trial")
        return faulty()

    task = autotvm.task.create(name, (), "llvm")
    for make in (task.reference, partial(task.candidate, task.config_space.get(0))):
        with pytest.raises(TrialError, match="in a trial"):
            trials.building(make, timeout=300)
    assert not autotvm.GLOBAL_SCOPE.in_tuning


def test_a_kernel_of_our_own_is_timed_with_cold_weights():
    task, _ = autotvm.task.extract_from_program(dense_network()[0], {}, "llvm")
    task.program = replace(task.program, cold_bytes=1 << 17)
    measure, inputs = create_measure_batch(task, patient()), inputs_of(task, [1])
    (built,) = measure.builder.build(inputs)
    steps = [each.manifest.steps for each in (built.candidate, built.reference)]
    assert [SET_UP in step.nodes for step in steps[0]] == [True, True, False]
    assert steps[0][0].bytes >= 1 << 17 and built.candidate.code != built.reference.code
    assert measure.runner.run(inputs, [built])[0].error_no == 0


def test_a_slow_spell_of_the_machine_cancels(monkeypatch):
    times = iter([Times([2.0], [4.0]), Times([20.0], [80.0])])
    monkeypatch.setattr(local, "run_trial", lambda *_: next(times))
    task, built = autotvm.task.create("test/faulty", (), "llvm"), local.BuildResult(None, None, 0)
    results = patient()["runner"].run(inputs_of(task, [0, 1]), [built, built])
    assert [each.costs for each in results] == [(2.0,), (1.0,)]


@pytest.mark.parametrize("found", [[1.0, 100.1, np.nan], [1.0, np.nan, np.nan], [1.0, 100.0, 0.0]])
def test_what_counts_as_wrong(found):
    wanted = {"y": np.float32([1, 100, np.nan])}
    check_outputs({"y": np.float32([1.001, 100, np.nan])}, wanted)
    with pytest.raises(TrialError):
        check_outputs({"y": np.float32(found)}, wanted)


def test_options():
    option = autotvm.measure_option("local", "local")
    assert isinstance(option["builder"], autotvm.LocalBuilder)
    assert isinstance(option["runner"], autotvm.LocalRunner)
    with pytest.raises(OptionError):
        autotvm.measure_option("remote", "local")
    with pytest.raises(UnsupportedError, match="ClusterRunner"):
        autotvm.RPCRunner("board", "tracker", 9190)


@pytest.mark.full
def test_a_new_interpreter_answers():
    assert in_new_interpreter(dict) == {}
