"""Runs the bundle's artifacts on the GPU, and compares each with what the CPU gave.

    python check.py
    compute-sanitizer --target-processes all --report-api-errors no --error-exitcode 1 \\
        python check.py --limit 600

It exits with 1 if a case fails, and with 77 if there is no GPU.
"""

import argparse
import logging
import sys
from collections.abc import Iterator
from contextlib import suppress
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

import numpy as np
from contents import Case, compare, read_arrays, read_cases, read_model
from workers import SkipError, require_torch, run_cases

from baton.errors import BackendError, InputError
from baton.offload.cudnn import convolution, library
from baton.runtime.gpu.arrays import to_gpu


def _spoiled(array: np.ndarray) -> np.ndarray:
    return np.full_like(array, np.nan) if array.dtype.kind == "f" else np.roll(array, 1)


def _runs(case: Case) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each way has a model of its own, so that none finds another's results in its memory."""
    inputs, model = read_arrays(case, "inputs"), read_model(case)
    model.cuda_graph = False
    yield "without a graph", model.run(inputs)

    model = read_model(case)
    # This leaves wrong values in the memory that the next run must not read before it writes.
    with suppress(InputError):
        model.run({name: _spoiled(x) for name, x in inputs.items()})
    yield "replaying a graph", model.run(inputs)

    on_gpu = {name: to_gpu(x) for name, x in inputs.items()}
    yield "on arrays on the GPU", read_model(case).run(on_gpu)


def _check_kernels(case: Case) -> str:
    for way, outputs in _runs(case):
        compare(case, way, outputs)
    return ""


def _check_refusal(case: Case) -> str:
    """A kernel must report an index that is out of range, and the next run must forget that."""
    inputs, model = read_arrays(case, "inputs"), read_model(case)
    for way in ("as the graph is made", "replaying a graph"):
        try:
            model.run(inputs | {"x1": inputs["x1"] + len(inputs["x0"])})
        except InputError:
            compare(case, way, model.run(inputs))
        else:
            raise AssertionError(f"{way}, an index that is out of range gave no error")
    return ""


def _check_cudnn(case: Case) -> str:
    """Says which calls ran, whether they gave the right result or not."""
    try:
        library.load_library()
    except BackendError as error:
        if Path(library.find_library()).is_absolute():
            raise  # Its wheel is installed, so it should have loaded.
        raise SkipError(error) from None
    log = BufferingHandler(sys.maxsize)

    def paths() -> str:
        return "; ".join(dict.fromkeys(record.getMessage() for record in log.buffer))

    convolution.LOGGER.setLevel(logging.INFO)
    convolution.LOGGER.addHandler(log)
    try:
        _check_kernels(case)
    except AssertionError as error:
        raise AssertionError(f"{error} ({paths()})") from None
    finally:
        convolution.LOGGER.removeHandler(log)
    return paths()


def _check_torch(case: Case) -> str:
    require_torch()
    import torch_runs

    for way, outputs in torch_runs.RUNS[case["name"]](case):
        compare(case, way, outputs)
    return ""


def check(case: Case) -> str:
    checks = {
        "kernels": _check_kernels,
        "refusal": _check_refusal,
        "cudnn": _check_cudnn,
        "torch": _check_torch,
    }
    return checks[case["kind"]](case)


def main() -> int:
    parser = argparse.ArgumentParser(description="Compare the GPU's results with the CPU's.")
    parser.add_argument("words", nargs="*", help="run only the cases whose names have one")
    parser.add_argument("--limit", type=float, default=120, help="seconds for each case")
    arguments = parser.parse_args()
    return run_cases(check, read_cases("cases", arguments.words), arguments.limit)


if __name__ == "__main__":
    sys.exit(main())
