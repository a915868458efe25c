"""Tunes a whole model. Its profile shares out the budget, and each winner is timed inside it."""

import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from baton.driver.compiling import compile_with
from baton.driver.options import Options
from baton.errors import ArtifactError, DeviceError
from baton.frontend.shapes import Shapes
from baton.runtime import Model
from baton.runtime.plan import Plan
from baton.tools.timing import time_runs
from baton.tools.tune.programs import MOST_COLD_BYTES
from baton.tools.tune.tasks import Collector
from baton.tuning.campaign import Campaign, Contest
from baton.tuning.history import History, usable_rows
from baton.tuning.log import append_rows, read_rows
from baton.tuning.search.by_index import GridSearchTuner, RandomTuner
from baton.tuning.search.droplet import DropletTuner
from baton.tuning.search.genetic import GATuner
from baton.tuning.search.model_based import XGBTuner
from baton.tuning.space import ConfigSpace, Workload

TUNERS: dict[str, Callable[[Any], Any]] = {
    "descent": DropletTuner,
    "grid": GridSearchTuner,
    "random": RandomTuner,
    "genetic": partial(GATuner, pop_size=8, mutation_prob=0.3),
    "xgboost": partial(XGBTuner, plan_size=8),
}

TIMING: dict[str, Any] = {"number": 5, "repeat": 3, "min_repeat_ms": 15, "cooldown_interval": 0}
"""For the runner: short trials, since a finalist is timed again."""


type Inputs = Mapping[str, np.ndarray]
type KernelTimes = Counter[str]


def time_kernels(models: Sequence[Model], inputs: Inputs, seconds: float) -> list[KernelTimes]:
    """The median nanoseconds of each kernel's calls. The models take turns, to share the noise."""
    samples: list[list[np.ndarray]] = []
    time_runs(
        lambda: samples.append([each._time_steps(inputs)[1] for each in models]), None, seconds
    )
    found = []
    for model, runs in zip(models, zip(*samples[1:], strict=True), strict=True):
        found.append(times := Counter[str]())
        steps = _plan(model, inputs).manifest.steps
        for step, median in zip(steps, np.median(runs, 0), strict=True):
            times[step.kernel] += int(median)
    return found


def _plan(model: Model, inputs: Inputs) -> Plan:
    return model._prepare(inputs)[0]


@dataclass(frozen=True)
class Job:
    """What to tune, and how. `start` picks each search's first point, in the cost model's place."""

    model: Any
    options: Options
    log: Path
    budget: float
    make_inputs: Callable[[Model], Inputs]
    measure_option: dict[str, Any]
    shapes: Shapes | None = None
    threads: int | None = None
    tuner: str = "descent"
    start: Callable[[ConfigSpace], int] = lambda space: 0
    runs_elsewhere: bool = False
    show: Callable[[str], None] = lambda text: None
    clock: Callable[[], float] = time.monotonic
    time_kernels: Callable[[Sequence[Model], Inputs, float], list[KernelTimes]] = time_kernels


@dataclass(frozen=True)
class Outcome:
    """The times are the whole model's, in seconds, or None if this machine cannot run it."""

    campaign: Campaign
    resumed: int
    before: float | None
    after: float | None

    def __str__(self) -> str:
        campaign = self.campaign
        changed = sum(contest.is_changed for contest in campaign.contests)
        lines = [
            f"{campaign.trials} trials ({campaign.failures} failed) and {self.resumed} earlier "
            f"records; {changed} of {len(campaign.contests)} tasks beat the default"
        ]
        if not campaign.contests:
            lines = ["no kernel of this model has a config to tune"]
        if campaign.failures:
            lines.append(f"the last failure: {campaign.last_failure}")
        if self.before is None or self.after is None:
            lines.append("this machine cannot run the model, so there is no time for the whole")
        else:
            lines.append(
                f"whole model: {self.before * 1e3:.3f} ms before, {self.after * 1e3:.3f} ms after "
                f"({self.before / self.after:.2f}x)"
            )
        return "\n".join(lines)


class _Tuning:
    def __init__(self, job: Job) -> None:
        self.job, self.begun = job, job.clock()
        self.timing_seconds = min(job.budget / 20, 10)
        # A log that cannot be written should not have to wait for a compile.
        append_rows(job.log, [])
        self.rows = usable_rows(read_rows(job.log))
        History(self.rows).check_target(str(job.options.target))
        self.collector = collector = Collector(job.options)
        self.default, self.inputs = self._compile({}, collector)
        self.compile_seconds = job.clock() - self.begun
        for task in collector.tasks.values():
            task.default_index = job.start(task.config_space)
        starts = {workload: task.default_index for workload, task in collector.tasks.items()}
        if any(starts.values()):
            self.default, _ = self._compile(starts)
        self.can_run = True
        self.campaign = Campaign(self._contests(), job.log, job.measure_option, job.clock)

    def _compile(
        self, indices: Mapping[Workload, int], collector: Collector | None = None
    ) -> tuple[Model, Inputs]:
        job = self.job
        configs = {w: self.collector.tasks[w].config_space.get(i) for w, i in indices.items()}
        options = replace(job.options, configs=configs.get, on_kernel=collector)
        model = compile_with(job.model, options, [job.shapes] if job.shapes else [], job.threads)
        # A model that needs a plan for each shape compiles only once it knows its inputs.
        _plan(model, inputs := job.make_inputs(model))
        return model, inputs

    def _by_workload(self, times: KernelTimes) -> Counter[Workload]:
        found = Counter[Workload]()
        for kernel, workloads in self.collector.workloads.items():
            found.update(dict.fromkeys(workloads, times[kernel] // len(workloads)))
        return found

    def _contests(self) -> list[Contest]:
        plan = _plan(self.default, self.inputs)
        try:
            (times,) = self.job.time_kernels([self.default], self.inputs, self.timing_seconds / 4)
        except (ArtifactError, DeviceError):
            if not self.job.runs_elsewhere:
                raise
            self.can_run, times = False, Counter()
            for step in plan.manifest.steps:
                times[step.kernel] += int(step.operations + step.bytes)

        footprint = sum(weight.size for weight in plan.weights) + plan.manifest.arena_bytes
        contests, shares = [], self._by_workload(times)
        for workload, task in self.collector.tasks.items():
            task.program = replace(task.program, cold_bytes=min(footprint, MOST_COLD_BYTES))
            share = shares[workload] / max(times.total(), 1)
            contests.append(Contest(task, TUNERS[self.job.tuner](task), share))
        return contests

    def run(self) -> Outcome:
        job, campaign = self.job, self.campaign
        resumed = campaign.resume(self.rows)
        ending = min(2 * (self.compile_seconds + self.timing_seconds), job.budget / 4)
        while campaign.step():
            elapsed = job.clock() - self.begun
            job.show(
                f"{elapsed:.0f} of {job.budget:g} s, {campaign.trials} trials, "
                f"{campaign.saving:.1%} of the model's time saved so far"
            )
            if elapsed >= job.budget - ending:
                break
        if not self.can_run:
            return Outcome(campaign, resumed, None, None)
        before, after = self._compare()
        if self._revert_losers(before, after):
            before, after = self._compare()
        return Outcome(campaign, resumed, before.total() / 1e9, after.total() / 1e9)

    def _compare(self) -> list[KernelTimes]:
        contests = self.campaign.contests
        if not any(contest.is_changed for contest in contests):
            return self.job.time_kernels([self.default], self.inputs, self.timing_seconds) * 2
        chosen = {c.task.workload: c.default if c.chosen is None else c.chosen for c in contests}
        models = [self.default, self._compile(chosen)[0]]
        return self.job.time_kernels(models, self.inputs, self.timing_seconds)

    def _revert_losers(self, before: KernelTimes, after: KernelTimes) -> bool:
        """Puts the default back where a config that won alone is no faster inside the model."""
        old, new = self._by_workload(before), self._by_workload(after)
        changed = (each for each in self.campaign.contests if each.is_changed)
        losers = [each for each in changed if new[each.task.workload] >= old[each.task.workload]]
        for contest in losers:
            self.campaign.settle(contest, contest.default)
        return bool(losers)


def tune(job: Job) -> Outcome:
    return _Tuning(job).run()
