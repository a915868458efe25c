"""One trial: build a candidate, check it against the default, and time the two in turns."""

import contextlib
import statistics
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from baton.autotvm.env import GLOBAL_SCOPE
from baton.autotvm.measure.programs import (
    FILLER,
    SET_UP,
    Compiled,
    Program,
    program_of_template,
    sample,
)
from baton.autotvm.measure.protocol import MeasureErrorNo, TrialError
from baton.errors import BatonError
from baton.ir.comparison import compare, tolerance_of
from baton.runtime import Model
from baton.support.isolation import OverdueError, in_new_interpreter, isolated
from baton.tuning.space import ConfigSpace, FallbackConfigEntity, InstantiationError

# One kernel rounds only once, so bfloat16 needs no more room than float16.
_LOOSEST = 2e-2


@dataclass(frozen=True)
class Timing:
    """Each of `repeat` costs is the median of `number` runs, or more to fill `min_repeat_ms`."""

    timeout: float
    number: int
    repeat: int
    min_repeat_ms: float
    threads: int | None


@dataclass(frozen=True)
class Times:
    """In seconds, for each repeat."""

    candidate: list[float]
    reference: list[float]


def candidate_program(task: Any, config: ConfigSpace) -> Program:
    if program := getattr(task, "program", None):
        return replace(program, configs={task.workload: config})
    try:
        schedule, tensors = task.instantiate(config)
    except InstantiationError as error:
        raise TrialError(MeasureErrorNo.INSTANTIATION_ERROR, str(error)) from None
    if not config.valid():
        raise TrialError(MeasureErrorNo.INSTANTIATION_ERROR, "; ".join(config.errors))
    return program_of_template(tensors, schedule, task.target.compiler_text)


def reference_program(task: Any) -> Program:
    """The default. A user's goes without its schedule, which may be what is wrong."""
    if hasattr(task, "program"):
        return candidate_program(task, task.config_space.get(task.default_index))
    _, tensors = task.instantiate(FallbackConfigEntity())
    return program_of_template(tensors, None, task.target.compiler_text)


@contextlib.contextmanager
def _failing_as(failure: MeasureErrorNo, lateness: MeasureErrorNo) -> Iterator[None]:
    try:
        yield
    except TrialError:
        raise
    except BatonError as error:
        code = lateness if isinstance(error, OverdueError) else failure
        raise TrialError(code, str(error)) from None
    except Exception as error:
        raise TrialError(failure, f"{type(error).__name__}: {error}") from None


def building[T](
    function: Callable[[], T], timeout: float, cancelled: threading.Event | None = None
) -> T:
    def in_tuning() -> T:
        GLOBAL_SCOPE.in_tuning = True  # only in the child
        return function()

    with _failing_as(MeasureErrorNo.COMPILE_HOST, MeasureErrorNo.BUILD_TIMEOUT):
        return isolated(in_tuning, timeout, cancelled)


def run_trial(candidate: Compiled, reference: Compiled, timing: Timing) -> Times:
    run: Callable[[], Times] = partial(_check_and_time, candidate, reference, timing)
    if candidate.manifest.device == "cuda":
        run = partial(in_new_interpreter, run)
    with _failing_as(MeasureErrorNo.RUNTIME_DEVICE, MeasureErrorNo.RUN_TIMEOUT):
        return isolated(run, timing.timeout)


def _check_and_time(candidate: Compiled, reference: Compiled, timing: Timing) -> Times:
    models = [Model([each.plan()], timing.threads) for each in (candidate, reference)]
    if models[0].inputs != models[1].inputs or models[0].outputs != models[1].outputs:
        raise TrialError(MeasureErrorNo.WRONG_ANSWER, "its tensors differ from the default's")
    inputs = {
        name: np.ones(shape, info.dtype)
        if name == FILLER
        else sample(shape, info.dtype, ~seed % 997)
        for seed, (name, info) in enumerate(models[0].inputs.items())
        for shape in [tuple(int(extent or 0) for extent in info.shape or ())]
    }
    check_outputs(*(model.run(inputs) for model in models))

    times = Times([], [])
    for _ in range(timing.repeat):
        end = time.perf_counter() + timing.min_repeat_ms / 1000
        turns: list[list[float]] = []
        while len(turns) < timing.number or time.perf_counter() < end:
            turns.append([_seconds(model, inputs) for model in models])
        own, other = map(statistics.median, zip(*turns, strict=True))
        times.candidate.append(own)
        times.reference.append(other)
    return times


def _seconds(model: Model, inputs: Mapping[str, np.ndarray]) -> float:
    steps, times = model._time_steps(inputs)
    own = (t for step, t in zip(steps, times.tolist(), strict=True) if SET_UP not in step.nodes)
    return max(sum(own), 1) / 1e9


def check_outputs(found: Mapping[str, np.ndarray], wanted: Mapping[str, np.ndarray]) -> None:
    for name, expected in wanted.items():
        tolerance = min(tolerance_of(expected.dtype), _LOOSEST)
        if (difference := compare(found, {name: expected}, tolerance)).is_wrong:
            raise TrialError(MeasureErrorNo.WRONG_ANSWER, f"beside the default's, {difference}")
