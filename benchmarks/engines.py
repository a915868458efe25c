"""The engines that Baton is timed against, and the fair way to time them all."""

import functools
import importlib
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
type Run = Callable[[], list[np.ndarray]]

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

# An engine's idle threads spin for a while, which would slow the next engine.
_PAUSE_SECONDS = 0.1
_TURN_SECONDS = 0.1
_FEWEST_ROUNDS = 5


def onnx_runtime(path: Path, inputs: Inputs, threads: int) -> Run:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    return lambda: session.run(None, dict(inputs))


@functools.cache
def import_from_peers(name: str) -> ModuleType:
    where = "import sysconfig; print(sysconfig.get_path('platlib'))"
    sys.path.append(run_with_peers("python", "-c", where).strip())
    return importlib.import_module(name)


def _import_openvino() -> ModuleType:
    """Its telemetry package is hidden, so it uses a stub."""
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    return import_from_peers("openvino")


def open_vino(path: Path, inputs: Inputs, threads: int) -> Run:
    config = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_PRECISION_HINT": "f32",
        "INFERENCE_NUM_THREADS": threads,
    }
    request = _import_openvino().Core().compile_model(path, "CPU", config).create_infer_request()
    return lambda: list(request.infer(dict(inputs), share_inputs=True, share_outputs=True).values())


PEERS = {"ONNX Runtime": onnx_runtime, "OpenVINO": open_vino}


def time_in_turns(
    runs: Mapping[str, Callable[[], object]], seconds: float
) -> dict[str, list[float]]:
    """Each engine's median seconds in each round. Taking turns makes them share the noise."""
    rounds: dict[str, list[float]] = {name: [] for name in runs}
    end = time.perf_counter() + seconds
    while time.perf_counter() < end or min(map(len, rounds.values())) < _FEWEST_ROUNDS:
        for name, run in runs.items():
            time.sleep(_PAUSE_SECONDS)
            run()
            times: list[float] = []
            while sum(times) < _TURN_SECONDS:
                start = time.perf_counter()
                run()
                times.append(time.perf_counter() - start)
            rounds[name].append(statistics.median(times))
    return rounds


def speed_up(own: list[float], other: list[float]) -> float:
    """The median, over the rounds, of the other's time divided by one's own."""
    return statistics.median(b / a for a, b in zip(own, other, strict=True))


def relative_error(found: list[np.ndarray], wanted: list[np.ndarray]) -> float:
    """The largest error in any output, as a fraction of that output's largest magnitude."""
    pairs = zip(found, wanted, strict=True)
    return max(float(np.abs(a - b).max() / np.abs(b).max()) for a, b in pairs)
