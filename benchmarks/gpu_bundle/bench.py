"""Times the bundle's models in float16, against PyTorch where that is installed.

All engines replay a CUDA graph on inputs that are already on the GPU, and they take turns. Baton's
time is given only if its timed runs wrote what the CPU gave.
"""

import argparse
import statistics
import sys
import time
import traceback
from collections.abc import Callable
from functools import partial

import numpy as np
from contents import HERE, Case, compare, read_arrays, read_cases
from workers import SkipError, first_line, require_torch, run_cases

from baton.runtime.artifact import read_artifact
from baton.runtime.gpu.arrays import to_gpu
from baton.runtime.gpu.runner import GpuRunner

type Repeat = Callable[[int], None]
"""Queues that many runs, and waits for them."""


class _Baton:
    def __init__(self, case: Case) -> None:
        (plan,), inputs = read_artifact(HERE / case["artifact"]), read_arrays(case, "inputs")
        self._runner = GpuRunner(plan)
        self._inputs = [to_gpu(inputs[info.name]) for info in plan.inputs]
        # Only the timed runs can put these right.
        self.outputs = {
            name: to_gpu(np.full_like(y, np.nan))
            for name, y in read_arrays(case, "expected").items()
        }
        ports = *self._inputs, *(self.outputs[info.name] for info in plan.outputs)
        self._addresses = [array.address for array in ports]

    def repeat(self, count: int) -> None:
        with self._runner.device.use():
            for _ in range(count):
                self._runner.enqueue(self._addresses)
            self._runner.device.wait()


def _peers(case: Case, compile_mode: str) -> tuple[dict[str, Repeat], list[str]]:
    """Those that can run, and why the others cannot."""
    try:
        require_torch()
    except SkipError as error:
        return {}, [str(error)]
    import peers

    engines, absences, inputs = {}, [], read_arrays(case, "inputs")
    for engine, mode in {"PyTorch": None, "torch.compile": compile_mode}.items():
        try:
            engines[engine] = peers.captured(case["name"].partition("-")[0], inputs, mode)
        except Exception as error:
            # torch.compile needs Triton and a C compiler, which the machine may lack.
            traceback.print_exc()
            absences.append(f"{engine} failed: {first_line(error)}")
    return engines, absences


def _time_in_turns(arguments: argparse.Namespace, case: Case, peers: dict[str, Repeat]) -> str:
    own = _Baton(case)
    engines = {"Baton": own.repeat} | peers
    times: dict[str, list[float]] = {engine: [] for engine in engines}
    # The first round only warms up.
    for _ in range(1 + arguments.rounds):
        for engine, repeat in engines.items():
            start = time.perf_counter()
            repeat(arguments.runs)
            times[engine].append(1000 * (time.perf_counter() - start) / arguments.runs)
    compare(case, "in the timed runs", own.outputs)
    medians = (f"{engine} {statistics.median(ms[1:]):.3f} ms" for engine, ms in times.items())
    return ", ".join(medians)


def bench(arguments: argparse.Namespace, case: Case) -> str:
    # A peer may hang or crash while it compiles, so Baton's own time is printed first.
    alone = _time_in_turns(arguments, case, {})
    print(f"{case['name']}, alone: {alone}", flush=True)
    peers, absences = _peers(case, arguments.compile_mode)
    return "; ".join([_time_in_turns(arguments, case, peers) if peers else alone, *absences])


def _count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("it must be at least 1")
    return int(text)


def main() -> int:
    parser = argparse.ArgumentParser(description="Time the bundle's models.")
    parser.add_argument("words", nargs="*", help="time only the models whose names have one")
    parser.add_argument("--rounds", type=_count, default=15)
    parser.add_argument("--runs", type=_count, default=50, help="in each round")
    parser.add_argument("--limit", type=float, default=900, help="seconds for each model")
    parser.add_argument(
        "--compile-mode",
        choices=("default", "max-autotune-no-cudagraphs"),
        default="default",
        help="the mode of torch.compile",
    )
    arguments = parser.parse_args()
    cases = read_cases("timed", arguments.words)
    return run_cases(partial(bench, arguments), cases, arguments.limit)


if __name__ == "__main__":
    sys.exit(main())
