"""One trial: build a candidate, check it against the default, and time the two in turns."""

import contextlib
import statistics
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from baton.errors import BatonError
from baton.ir.comparison import compare, tolerance_of
from baton.runtime import Model
from baton.support.isolation import OverdueError, in_new_interpreter, isolated
from baton.tools.arrays import fill_shapes
from baton.tools.tune.programs import FILLER, SET_UP, Compiled, sample
from baton.tuning.measure import MeasureErrorNo, TrialError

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
    with _failing_as(MeasureErrorNo.COMPILE_HOST, MeasureErrorNo.BUILD_TIMEOUT):
        return isolated(function, timeout, cancelled)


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
    shapes = fill_shapes([*models[0].inputs.values()], {}, models[0]._typical_shapes())
    inputs = {
        name: np.ones(shape, info.dtype)
        if name == FILLER
        else sample(shape, info.dtype, ~seed % 997)
        for seed, (name, info) in enumerate(models[0].inputs.items())
        for shape in [shapes[name]]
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
