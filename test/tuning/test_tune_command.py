"""`baton tune`. Where a test needs an ordering, the costs and the clock are made up."""

import signal
import subprocess
import time
from collections import Counter

import pytest

from baton import autotvm
from baton.cli import main
from baton.driver.options import Options
from baton.ir.dialect import ops
from baton.ir.module import write_module
from baton.ir.target import HOST
from baton.tools.tune.model import Job, tune
from support.programs import random, trace
from support.tuning import dense_network, made_up, record, write_log

MOD, INPUTS, _ = dense_network()


def is_second(task):
    return task.args[-2] == (12, 40)


def kernel_times(tuned):
    """The second kernel takes nine times as long as the first, and `tuned` of that when tuned."""

    def times(models, _inputs, _seconds):
        kernels = [step.kernel for step in models[0]._plans[0].manifest.steps]
        return [Counter(dict(zip(kernels, (1000, 9000 * x), strict=True))) for x in (1, tuned)][
            : len(models)
        ]

    return times


def run(log, cost, budget=24, tuned=0.5, **options):
    option = made_up(cost, batch=1)
    options |= {"clock": option["runner"].clock, "time_kernels": kernel_times(tuned)}
    job = Job(MOD, Options(HOST), log, budget, lambda _: INPUTS, option, **options)
    return tune(job), option["runner"].tried


def applied(log, outcome):
    """The index that the log gives each task."""
    history = autotvm.apply_history_best(log)
    tasks = [contest.task for contest in outcome.campaign.contests]
    return [history.query(x.target, x.workload).index for x in sorted(tasks, key=is_second)]


def one_is_better(task, config):
    return 0.5 if is_second(task) and config.index == 1 else 1.0


def test_time_goes_where_the_profile_says(tmp_path):
    shown = []
    outcome, tried = run(tmp_path / "log", one_is_better, tuner="grid", show=shown.append)
    counts = Counter(is_second(each.task) for each in tried)
    assert len(tried) <= 24 and counts[True] > 5 * counts[False] > 0
    assert applied(tmp_path / "log", outcome) == [0, 1]
    assert "45.0% of the model's time saved" in shown[-1]
    assert (outcome.before, outcome.after) == (10e-6, 5.5e-6) and "(1.82x)" in str(outcome)


@pytest.mark.parametrize("costs", [[0.99], [0.5, 1.0], [0.5, 0.5, 1.0], [0.5, None]])
def test_the_default_stays_unless_it_is_clearly_beaten(tmp_path, costs):
    """A near miss, two lucky trials, and one that then fails. The last cost repeats."""
    waiting = list(costs)

    def cost(task, config):
        if one_is_better(task, config) == 1:
            return 1.0
        return waiting.pop(0) if len(waiting) > 1 else waiting[0]

    outcome, _ = run(tmp_path / "log", cost)
    assert applied(tmp_path / "log", outcome) == [0, 0] and outcome.before == outcome.after


def test_what_loses_inside_the_model_is_taken_back(tmp_path):
    outcome, _ = run(tmp_path / "log", one_is_better, tuned=1.1)
    assert applied(tmp_path / "log", outcome) == [0, 0] and outcome.before == outcome.after


def test_it_resumes_after_an_interrupt(tmp_path):
    log, before = tmp_path / "log", []

    def interrupted(task, config):
        if len(before) == 8:
            raise KeyboardInterrupt
        before.append((task.workload, config.index))
        return one_is_better(task, config)

    with pytest.raises(KeyboardInterrupt):
        run(log, interrupted)
    text = log.read_text()
    assert text.count('"trial"') == 8
    outcome, tried = run(log, one_is_better)
    assert tried and not {(x.task.workload, x.config.index) for x in tried} & set(before)
    assert log.read_text().startswith(text) and applied(log, outcome) == [0, 1]


@pytest.mark.parametrize(
    ("error", "seconds", "is_tried_again"),
    [
        ("UNKNOWN_ERROR", 1, True),
        ("BUILD_TIMEOUT", 1, True),
        ("BUILD_TIMEOUT", 99, False),
        ("WRONG_ANSWER", 1, False),
    ],
)
def test_a_failure_that_was_not_the_configs_is_tried_again(
    tmp_path, error, seconds, is_tried_again
):
    task = next(filter(is_second, autotvm.task.extract_from_program(MOD, {}, "llvm")))
    given, result = record(task, 1, 1.0, error_no=autotvm.MeasureErrorNo[error])
    log = write_log(tmp_path / "log", [(given, result._replace(all_cost=seconds))])
    outcome, _ = run(log, one_is_better, budget=999, tuner="grid")
    assert applied(log, outcome) == [0, int(is_tried_again)]


def test_a_poor_start_is_left_behind(tmp_path):
    def distance(task, config):
        return 1 + sum(task.config_space.point2knob(config.index))

    outcome, tried = run(tmp_path / "log", distance, 9999, start=lambda space: len(space) - 1)
    assert tried[0].config.index == len(tried[0].task.config_space) - 1
    assert applied(tmp_path / "log", outcome)[1] == 0


@pytest.fixture
def model(tmp_path):
    write_module(dense_network(widths=(16, 24))[0].to_mlir(), tmp_path / "model.mlir")
    return str(tmp_path / "model.mlir")


def test_the_command_and_then_a_compile(model, tmp_path, capsys):
    log = str(tmp_path / "log")
    assert main(["tune", model, "--log", log, "--budget", "0.1", "--timeout", "300"]) == 0
    printed = capsys.readouterr()
    assert "(0 failed)" in printed.out and "ms after" in printed.out and "trials" in printed.err
    assert main(["compile", model, "--tuning-log", log]) == 0
    assert "1 of 1 tunable kernels took a tuned config" in capsys.readouterr().out


def test_the_command_fails_if_every_trial_does(model, tmp_path, capsys):
    log = str(tmp_path / "log")
    assert main(["tune", model, "--log", log, "--budget", "0.1", "--timeout", "0.001"]) == 1
    assert "the last failure" in capsys.readouterr().out


def test_a_model_with_nothing_to_tune(tmp_path, capsys):
    write_module(trace(ops.exp, random(4))[0], model := tmp_path / "model.mlir")
    assert main(["tune", str(model), "--log", str(tmp_path / "log"), "--budget", "0.1"]) == 0
    assert "no kernel of this model has a config to tune" in capsys.readouterr().out


def test_wrong_use(model, tmp_path, capsys):
    for arguments, status, message in [
        (["tune", model, "--log", model], 2, "is an input"),
        (["tune", model, "--log", str(tmp_path / "absent/log")], 1, "cannot write"),
        (["tune", model, "--log", "log", "--target", "cuda", "--emulate"], 2, "cannot tune"),
        (["compile", model, "--tuning-log", str(tmp_path / "absent")], 1, "cannot read"),
    ]:
        assert main(arguments) == status and message in capsys.readouterr().err


@pytest.mark.full
@pytest.mark.parametrize(("sent", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_signal_loses_nothing(model, tmp_path, sent, status):
    log = tmp_path / "log"
    with subprocess.Popen(
        ["baton", "tune", model, "--log", log, "--tuner", "grid"],
        stderr=subprocess.PIPE,
        # A test that runs in the background inherits a SIGINT that is ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while process.poll() is None and not (log.exists() and '"final"' in log.read_text()):
            time.sleep(0.05)
        text = log.read_text()
        process.send_signal(sent)
        assert (b"resumes from" in process.stderr.read()) == (sent == signal.SIGINT)
    assert process.returncode == status and log.read_text().startswith(text)
    assert autotvm.apply_history_best(log).best_rows()
