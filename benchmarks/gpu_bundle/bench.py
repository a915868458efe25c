"""Times the bundle's models in float16, against PyTorch where that is installed.

Both replay a CUDA graph on inputs that are already on the GPU, and they take turns. The weights
are drawn from a seed, since their values do not change the time.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from check import HERE, read_arrays, read_index, require_gpu

from baton.runtime.artifact import read_artifact
from baton.runtime.gpu.arrays import to_gpu
from baton.runtime.gpu.runner import GpuRunner
from baton.runtime.weights import WeightStore

type Repeat = Callable[[int], None]
"""Queues that many runs, and waits for them."""


def own(entry: dict[str, Any], inputs: dict[str, np.ndarray]) -> Repeat:
    (plan,), generator = read_artifact(HERE / entry["artifact"]), np.random.default_rng(0)
    arrays = [weight.data for weight in plan.weights]
    for position, (size, name) in entry["drawn"].items():
        dtype = np.dtype(name)
        drawn = generator.standard_normal(size // dtype.itemsize, np.float32)
        arrays[int(position)] = (0.02 * drawn).astype(dtype)
    plan.weights = WeightStore().add(arrays)

    runner = GpuRunner(plan)
    ports = [to_gpu(inputs[info.name]) for info in plan.inputs]
    ports += runner.run(ports)

    def repeat(count: int) -> None:
        with runner.device.use():
            for _ in range(count):
                runner.enqueue([array.address for array in ports])
            runner.device.wait()

    return repeat


def has_torch_for_gpus() -> bool:
    try:
        import torch
    except ImportError:
        return False
    return bool(torch.cuda.is_available())


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the bundle's models.")
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--runs", type=int, default=50, help="in each round")
    arguments = parser.parse_args()
    require_gpu()
    if not (has_torch := has_torch_for_gpus()):
        print("no PyTorch for CUDA is installed, so there is nothing to compare with")

    for entry in read_index("timed"):
        name, inputs = entry["name"].removeprefix("timed-"), read_arrays(entry["inputs"])
        engines = {"Baton": own(entry, inputs)}
        if has_torch:
            import peers

            engines["PyTorch"] = peers.captured(name, inputs)
        times: dict[str, list[float]] = {engine: [] for engine in engines}
        # The first round only warms up.
        for _ in range(1 + arguments.rounds):
            for engine, repeat in engines.items():
                start = time.perf_counter()
                repeat(arguments.runs)
                times[engine].append(1000 * (time.perf_counter() - start) / arguments.runs)
        medians = (f"{engine} {statistics.median(ms[1:]):.3f} ms" for engine, ms in times.items())
        print(f"{name} {next(iter(inputs.values())).shape}: {', '.join(medians)}")


if __name__ == "__main__":
    main()
