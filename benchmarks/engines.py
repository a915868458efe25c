"""The engines that Baton is timed against, and the fair way to time them all."""

import functools
import os
import statistics
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from types import ModuleType

import numpy as np
from suite import run_with_peers

type Inputs = Mapping[str, np.ndarray]
type Engine = Callable[[Inputs], list[np.ndarray]]
type Run = Callable[[], list[np.ndarray]]

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

# An engine's idle threads spin for a while, which would slow the next engine.
_PAUSE_SECONDS = 0.1
_TURN_SECONDS = 0.1
_FEWEST_ROUNDS = 5

# A turn starts with a run that warms the caches, unless runs are so long that it would not show.
_COLD_ANYWAY_SECONDS = 0.25


def onnx_runtime(path: Path, threads: int) -> Engine:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    return lambda inputs: session.run(None, dict(inputs))


@functools.cache
def _import_openvino() -> ModuleType:
    """From the peers' environment. Its telemetry package is hidden, so it uses a stub."""
    where = "import sysconfig; print(sysconfig.get_path('platlib'))"
    sys.path.append(run_with_peers("python", "-c", where).strip())
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino

    return openvino


def open_vino(path: Path, threads: int) -> Engine:
    config = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_PRECISION_HINT": "f32",
        "INFERENCE_NUM_THREADS": threads,
    }
    request = _import_openvino().Core().compile_model(path, "CPU", config).create_infer_request()
    infer = functools.partial(request.infer, share_inputs=True, share_outputs=True)
    return lambda inputs: list(infer(dict(inputs)).values())


PEERS = {"ONNX Runtime": onnx_runtime, "OpenVINO": open_vino}


def time_in_turns(
    runs: Mapping[str, Callable[[], object]], seconds: float
) -> dict[str, list[float]]:
    """Each engine's median seconds in each round. Taking turns makes them share the noise."""
    return take_turns({name: functools.partial(turn, run) for name, run in runs.items()}, seconds)


def take_turns(turns: Mapping[str, Callable[[], float]], seconds: float) -> dict[str, list[float]]:
    """The same for engines that time their own turns, as one in another process must."""
    rounds: dict[str, list[float]] = {name: [] for name in turns}
    end = time.perf_counter() + seconds
    while time.perf_counter() < end or min(map(len, rounds.values())) < _FEWEST_ROUNDS:
        for name, timed in turns.items():
            rounds[name].append(timed())
    return rounds


def turn(run: Callable[[], object]) -> float:
    """The median seconds of a short burst of runs."""
    time.sleep(_PAUSE_SECONDS)
    if (first := _seconds(run)) > _COLD_ANYWAY_SECONDS:
        return first
    times: list[float] = []
    while sum(times) < _TURN_SECONDS:
        times.append(_seconds(run))
    return statistics.median(times)


def _seconds(run: Callable[[], object]) -> float:
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def speed_up(own: list[float], other: list[float]) -> float:
    """The median, over the rounds, of the other's time divided by one's own."""
    return statistics.median(b / a for a, b in zip(own, other, strict=True))


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def relative_error(found: list[np.ndarray], wanted: list[np.ndarray]) -> float:
    """The largest error in any output, as a fraction of that output's largest magnitude."""
    pairs = zip(found, wanted, strict=True)
    return max(float(np.abs(a - b).max() / np.abs(b).max()) for a, b in pairs)
