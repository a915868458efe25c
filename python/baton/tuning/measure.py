"""What passes between a tuner, a builder and a runner."""

import time
from collections.abc import Sequence
from enum import IntEnum
from typing import Any, NamedTuple

from baton.runtime.machine import thread_count
from baton.tuning.log import MeasureResult, Row
from baton.tuning.space import Workload


class MeasureInput(NamedTuple):
    target: Any
    task: Any
    config: Any


type Record = tuple[MeasureInput, MeasureResult]


def to_row(given: MeasureInput, result: MeasureResult) -> Row:
    return Row(str(given.target), given.task.workload, given.task.kwargs, given.config, result)


class MeasureErrorNo(IntEnum):
    NO_ERROR = 0
    INSTANTIATION_ERROR = 1
    COMPILE_HOST = 2
    COMPILE_DEVICE = 3
    RUNTIME_DEVICE = 4
    WRONG_ANSWER = 5
    BUILD_TIMEOUT = 6
    RUN_TIMEOUT = 7
    UNKNOWN_ERROR = 8


class TrialError(Exception):
    """Its arguments are a `MeasureErrorNo` and a reason."""

    def result(self, seconds: float) -> MeasureResult:
        code, reason = self.args
        return MeasureResult((reason,), int(code), seconds, time.time())


class Builder:
    def __init__(self, timeout: float = 10, n_parallel: int | None = None) -> None:
        self.timeout, self.n_parallel = timeout, n_parallel or thread_count(None)

    def set_task(self, task: Any, build_kwargs: dict[str, Any] | None = None) -> None:
        self.task, self.build_kwargs = task, build_kwargs or {}

    def build(self, measure_inputs: Sequence[MeasureInput]) -> list[Any]:
        """For each input, what the runner needs, or else the `MeasureResult` of a failure."""
        raise NotImplementedError


class Runner:
    def __init__(self, timeout: float = 5, n_parallel: int | None = None) -> None:
        self.timeout, self.n_parallel = timeout, n_parallel or 1
        self.baselines: dict[Workload, float] = {}
        """The seconds that each default took at first, in terms of which later costs are given."""

    def set_task(self, task: Any) -> None:
        self.task = task

    def get_build_kwargs(self) -> dict[str, Any]:
        return {}

    def run(
        self, measure_inputs: Sequence[MeasureInput], build_results: Sequence[Any]
    ) -> list[MeasureResult]:
        raise NotImplementedError


class MeasureBatch:
    """Call it with inputs of its task, best `n_parallel` at a time, to get their results."""

    def __init__(self, task: Any, option: dict[str, Any]) -> None:
        self.builder, self.runner = option["builder"], option["runner"]
        self.runner.set_task(task)
        self.builder.set_task(task, self.runner.get_build_kwargs())
        self.n_parallel: int = max(self.builder.n_parallel, self.runner.n_parallel)

    def __call__(self, measure_inputs: Sequence[MeasureInput]) -> list[MeasureResult]:
        return self.runner.run(measure_inputs, self.builder.build(measure_inputs))
