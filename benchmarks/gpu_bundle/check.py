"""Runs the bundle's artifacts on the GPU, and compares each with what the CPU gave.

    python check.py [WORD...]          only the cases whose names have one of the words
    compute-sanitizer --error-exitcode 1 python check.py

It exits with 1 if a case fails, and with 77 if there is no GPU.
"""

import json
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from baton.errors import DeviceError
from baton.offload import find_backend
from baton.runtime import load
from baton.runtime.gpu.arrays import to_gpu
from baton.runtime.gpu.driver import open_gpu

HERE = Path(__file__).parent
NO_GPU = 77


def read_index(part: str) -> list[dict[str, Any]]:
    return json.loads((HERE / "index.json").read_text())[part]


def read_arrays(paths: dict[str, str]) -> dict[str, np.ndarray]:
    return {name: np.load(HERE / path) for name, path in paths.items()}


def require_gpu() -> None:
    try:
        device = open_gpu()
    except DeviceError as error:
        print(f"nothing was run: {error}")
        sys.exit(NO_GPU)
    print(f"{device.name}, sm_{device.capability}")


def runs(case: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each way has a model of its own, so that none finds another's results in its memory."""
    inputs = read_arrays(case["inputs"])
    model = load(HERE / case["artifact"])
    model.cuda_graph = False
    yield "without a graph", model.run(inputs)

    model = load(HERE / case["artifact"])
    # This leaves NaN in the memory that the next run must not read before it writes.
    model.run(
        {name: np.full_like(x, np.nan) if x.dtype.kind == "f" else x for name, x in inputs.items()}
    )
    yield "replaying a graph", model.run(inputs)
    yield "on arrays on the GPU", model.run({name: to_gpu(x) for name, x in inputs.items()})


def check(case: dict[str, Any]) -> None:
    expected = read_arrays(case["expected"])
    for way, outputs in runs(case):
        for name, wanted in expected.items():
            found, tolerance = np.asarray(outputs[name]), case["tolerances"][name]
            options: Any = {"err_msg": f"{name}, {way}", "strict": True}
            if not tolerance:
                np.testing.assert_array_equal(found, wanted, **options)
            elif case["is_elementwise"]:
                np.testing.assert_allclose(found, wanted, tolerance, tolerance, **options)
            else:
                largest = float(np.abs(wanted[np.isfinite(wanted)]).max(initial=0))
                np.testing.assert_allclose(found, wanted, 0, tolerance * largest, **options)


def main(words: list[str]) -> int:
    require_gpu()
    counts = {"passed": 0, "failed": 0, "skipped": 0}
    for case in read_index("cases"):
        name, outcome = case["name"], "passed"
        if words and not any(word in name for word in words):
            continue
        if name.startswith("cudnn") and not find_backend("cudnn").is_installed():
            outcome, name = "skipped", f"{name}: it needs cuDNN 9"
        else:
            try:
                check(case)
            except Exception:
                outcome = "failed"
                traceback.print_exc()
        counts[outcome] += 1
        print(outcome.upper(), name, flush=True)
    print(", ".join(f"{count} {outcome}" for outcome, count in counts.items()))
    return int(counts["failed"] > 0 or not counts["passed"])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
