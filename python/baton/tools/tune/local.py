"""Measures on this machine."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from baton.errors import OptionError
from baton.tools.tune.programs import MOST_COLD_BYTES, Program, compile_program
from baton.tools.tune.trials import Times, Timing, building, run_trial
from baton.tuning.log import MeasureResult
from baton.tuning.measure import Builder, MeasureInput, Runner, TrialError

_MOST_KEPT_BYTES = 512 << 20


@dataclass(frozen=True)
class BuildResult:
    """A candidate and its reference: `Compiled`, or `Program`s if the runner compiles elsewhere."""

    candidate: Any
    reference: Any
    time_cost: float


class LocalBuilder(Builder):
    """Builds `n_parallel` candidates at a time. It forks, whatever `do_fork` says.

    It takes each `Program` from the task's `candidate(config)` and `reference()`.
    """

    def __init__(
        self,
        timeout: float = 10,
        n_parallel: int | None = None,
        build_func: str = "default",
        *,
        do_fork: bool = True,
    ) -> None:
        if build_func != "default":
            raise OptionError(f"Baton has one way to build, so build_func cannot be {build_func!r}")
        super().__init__(timeout, n_parallel)
        self.build_kwargs = {}
        self._references: dict[Any, Any] = {}

    def build(self, measure_inputs: Sequence[MeasureInput]) -> list[Any]:
        if not measure_inputs:
            return []
        start, task, cancelled = time.monotonic(), measure_inputs[0].task, threading.Event()
        try:
            reference = self._reference(task)
        except TrialError as error:
            error.args = error.args[0], f"the default cannot be built: {error.args[1]}"
            return [error.result(time.monotonic() - start)] * len(measure_inputs)

        def build_one(each: MeasureInput) -> Any:
            begun, make = time.monotonic(), partial(each.task.candidate, each.config)
            try:
                built = building(partial(self._finish, make), self.timeout, cancelled)
            except TrialError as error:
                return error.result(time.monotonic() - begun)
            return BuildResult(built, reference, time.monotonic() - begun)

        with ThreadPoolExecutor(self.n_parallel) as pool:
            try:
                return list(pool.map(build_one, measure_inputs))
            finally:
                cancelled.set()

    def _finish(self, make: Callable[[], Program]) -> Any:
        program = make()
        if self.build_kwargs.get("flushes"):
            program = replace(program, cold_bytes=MOST_COLD_BYTES)
        return compile_program(program) if self.build_kwargs.get("compiles", True) else program

    def _reference(self, task: Any) -> Any:
        key = task, *self.build_kwargs.items()
        if key not in self._references:
            kept = (getattr(each, "weights", ()) for each in self._references.values())
            if sum(weight.nbytes for weights in kept for weight in weights) > _MOST_KEPT_BYTES:
                self._references.clear()
            make = partial(self._finish, task.reference)
            self._references[key] = building(make, self.timeout)
        return self._references[key]


class LocalRunner(Runner):
    """Times a candidate in turns with the default. Its cost is their ratio times a fixed baseline.

    A machine that slows down for a while therefore does not make a good candidate look bad.
    Results are checked, whatever `check_correctness` says.
    """

    def __init__(
        self,
        timeout: float = 10,
        number: int = 4,
        repeat: int = 3,
        min_repeat_ms: float = 0,
        cooldown_interval: float = 0.1,
        enable_cpu_cache_flush: bool = False,
        threads: int | None = None,
        *,
        check_correctness: bool = True,
    ) -> None:
        if min(number, repeat) < 1:
            raise OptionError(f"number and repeat must be positive, not {number} and {repeat}")
        super().__init__(timeout)
        self.timing = Timing(timeout, number, repeat, min_repeat_ms, threads)
        self.cooldown_interval, self.flushes = cooldown_interval, enable_cpu_cache_flush

    def get_build_kwargs(self) -> dict[str, Any]:
        return {"flushes": self.flushes}

    def run(
        self, measure_inputs: Sequence[MeasureInput], build_results: Sequence[Any]
    ) -> list[MeasureResult]:
        return list(map(self._result, measure_inputs, build_results))

    def _time(self, built: BuildResult) -> Times:
        time.sleep(self.cooldown_interval)
        return run_trial(built.candidate, built.reference, self.timing)

    def _result(self, given: MeasureInput, built: BuildResult | MeasureResult) -> MeasureResult:
        if isinstance(built, MeasureResult):
            return built
        start = time.monotonic() - built.time_cost
        try:
            times = self._time(built)
        except TrialError as error:
            return error.result(time.monotonic() - start)
        baseline = self.baselines.setdefault(given.task.workload, min(times.reference))
        pairs = zip(times.candidate, times.reference, strict=True)
        costs = tuple(baseline * own / other for own, other in pairs)
        return MeasureResult(costs, 0, time.monotonic() - start, time.time())
