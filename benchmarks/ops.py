"""Time every supported ONNX op against ONNX Runtime, and compare their results and memory."""

import argparse
import ctypes
import gc
import os
import re
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
import onnxruntime
from engines import Run, onnx_runtime, print_row, speed_up, take_turns
from ops_cases import CASES, WITHOUT_CASES
from ops_models import Case

import baton
from baton.frontend.onnx.coverage import list_coverage

_TURN_SECONDS = 0.01
_WORST_SHOWN = 15
_LIMIT = 2

# Memory comes in huge pages, so smaller amounts say nothing.
_LEAST_MEGABYTES = 4


class Result(NamedTuple):
    """Baton's figures for a case, and their ratios to ONNX Runtime's."""

    case: Case
    milliseconds: float
    time_ratio: float
    megabytes: float
    memory_ratio: float

    def show(self) -> None:
        print_row(str(self.case), *(f"{figure:.2f}" for figure in self[1:]))


class MismatchError(Exception):
    """The engines disagree on a result."""


def unaccounted_ops() -> set[str]:
    """The supported ops that have neither a case nor a reason to have none."""
    supported = {op.name for op in list_coverage() if op.since}
    return supported - {case.op for case in CASES} - set(" ".join(WITHOUT_CASES.values()).split())


def _resident_megabytes(field: str) -> float:
    found = re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())
    assert found
    return int(found[1]) / 1024


def _first_run(run: Run) -> tuple[list[np.ndarray], float]:
    """The outputs, and by how many megabytes the run raised the peak of resident memory."""
    gc.collect(1)
    # Otherwise the run would find free pages that are resident already.
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before, outputs = _resident_megabytes("VmRSS"), run()
    return outputs, max(_resident_megabytes("VmHWM") - before, _LEAST_MEGABYTES)


def _check(found: Sequence[np.ndarray], wanted: Sequence[np.ndarray], case: Case) -> None:
    for own, other in zip(found, wanted, strict=True):
        if (own.shape, own.dtype) != (other.shape, other.dtype):
            raise MismatchError(f"{own.dtype}{own.shape}, not {other.dtype}{other.shape}")
        if case.is_random:
            own, other = (np.array([each.mean(), each.std()]) for each in (own, other))
        if not np.array_equal(own, other):
            # Indices must be exact, whereas a quantised value may round the other way.
            allowed = 0 if own.dtype == np.int64 else case.tolerance * float(np.abs(other).max())
            if not (error := np.abs(np.subtract(own, other, dtype=float)).max()) <= allowed:
                raise MismatchError(f"off by {error:.3g}, where {allowed:.3g} is allowed")


def _wait_for_idle_threads() -> None:
    """Waits until the last engine's workers have stopped spinning, which would slow the next."""
    while True:
        start = time.process_time()
        time.sleep(0.005)
        if time.process_time() - start < 0.001:
            return


def _turn(run: Run, threads: int) -> float:
    """The least seconds in a short burst. On one thread it counts only the processor's time."""
    clock: Callable[[], float] = time.thread_time if threads == 1 else time.perf_counter
    if threads > 1:
        _wait_for_idle_threads()
    times: list[float] = []
    while sum(times) < _TURN_SECONDS:
        start = clock()
        run()
        times.append(clock() - start)
    return min(times)


def measure(case: Case, threads: int, *, is_open: bool = False) -> Result:
    model, inputs = case.build(is_open=is_open)
    with tempfile.NamedTemporaryFile(suffix=".onnx") as file:
        onnx.save(model, file.name)
        peer = partial(onnx_runtime(Path(file.name), threads), inputs)
    compiled = baton.compile(model, threads=threads)

    def own() -> list[np.ndarray]:
        return list(compiled.run(inputs).values())

    (wanted, peer_megabytes), (found, megabytes) = _first_run(peer), _first_run(own)
    _check(found, wanted, case)
    del found, wanted
    turns = {"own": partial(_turn, own, threads), "peer": partial(_turn, peer, threads)}
    rounds = take_turns(turns, seconds=0)
    milliseconds = 1000 * statistics.median(rounds["own"])
    time_ratio = speed_up(rounds["peer"], rounds["own"])
    return Result(case, milliseconds, time_ratio, megabytes, megabytes / peer_megabytes)


def _print_heads(title: str) -> None:
    print(f"\n{title}\n")
    print_row("case", "ms", "of ONNX Runtime's", "MB", "of ONNX Runtime's")
    print_row("---", *["---:"] * 4)


def _summarise(results: Sequence[Result]) -> None:
    def worse_ratio(result: Result) -> float:
        return max(result.time_ratio, result.memory_ratio)

    over = sum(worse_ratio(result) > _LIMIT for result in results)
    _print_heads("The worst")
    for result in sorted(results, key=worse_ratio, reverse=True)[: max(over, _WORST_SHOWN)]:
        result.show()
    time_ratio = statistics.geometric_mean(result.time_ratio for result in results)
    memory_ratio = statistics.geometric_mean(result.memory_ratio for result in results)
    print(f"\n{over} of {len(results)} cases take over {_LIMIT} times the time or the memory.")
    print(f"Geometric mean: {time_ratio:.2f} of the time, and {memory_ratio:.2f} of the memory.")


def main() -> None:
    cores = len(os.sched_getaffinity(0))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ops", nargs="*", metavar="OP", help="default: all")
    parser.add_argument("--threads", type=int, nargs="+", default=sorted({1, cores}))
    parser.add_argument("--open", action="store_true", help="leave the inputs' long axes open")
    arguments = parser.parse_args()
    if missing := unaccounted_ops():
        sys.exit(f"these ops need a case, or a reason to have none: {', '.join(sorted(missing))}")
    if unknown := set(arguments.ops) - {case.op for case in CASES}:
        parser.error(f"these ops have no case: {', '.join(sorted(unknown))}")

    onnxruntime.set_default_logger_severity(3)
    cases = [case for case in CASES if case.op in arguments.ops or not arguments.ops]
    failures = []
    for threads in arguments.threads:
        _print_heads(f"Threads: {threads}")
        results = []
        for case in cases:
            try:
                results.append(measure(case, threads, is_open=arguments.open))
                results[-1].show()
            except Exception as error:  # ONNX Runtime's errors have no base of their own
                failures.append(f"{case}: {type(error).__name__}: {error}")
                print_row(str(case), "failed")
        if results:
            _summarise(results)
    sys.exit("\n".join(failures) or None)


if __name__ == "__main__":
    main()
