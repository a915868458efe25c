"""Time a compiled step of SGD against PyTorch's eager mode: the digits' CNN, and an MLP."""

import argparse
import runpy
import statistics
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from engines import relative_error, speed_up, take_turns, turn
from suite import ROOT

import baton
from baton import relay
from baton.runtime.machine import thread_count

DIGITS = runpy.run_path(str(ROOT / "examples" / "train_digits.py"))
RATE = 1e-3


def perceptron(x: Any, weights: list[Any]) -> Any:
    for layer, (matrix, bias) in enumerate(zip(weights[::2], weights[1::2], strict=True)):
        x = relay.nn.bias_add(relay.nn.dense(relay.nn.relu(x) if layer else x, matrix), bias)
    return x


LAYERS = [(512, 784), (512,), (256, 512), (256,), (10, 256), (10,)]
MODELS: dict[str, tuple[Any, ...]] = {
    "cnn": (DIGITS["network"], (DIGITS["BATCH"], 1, 8, 8), DIGITS["SHAPES"]),
    "mlp": (perceptron, (128, 784), {f"w{i}": shape for i, shape in enumerate(LAYERS)}),
}


@contextmanager
def start(
    name: str, threads: int, rate: float
) -> Iterator[tuple[float, dict[str, Callable[[], float]]]]:
    """How far the engines' first steps differ, and a function for each that times a turn."""
    network, data_shape, shapes = MODELS[name]
    random = np.random.default_rng(0)
    inputs: dict[str, Any] = {
        "images": random.random(data_shape, "float32"),
        "labels": np.eye(10, dtype="float32")[random.integers(10, size=data_shape[0])],
        **DIGITS["initial_weights"](shapes, random),
    }
    model = baton.compile(
        DIGITS["training_step"](network, data_shape, shapes, rate), threads=threads
    )

    def step() -> list[np.ndarray]:
        results = list(model.run(inputs).values())
        inputs.update(zip(shapes, results[1:], strict=True))
        return results

    def ask(peer: Any) -> float:
        print(file=peer.stdin, flush=True)
        return float(peer.stdout.readline())

    with tempfile.TemporaryDirectory() as folder:
        np.savez(Path(folder, "start.npz"), **inputs)
        script = Path(__file__).with_name("training_in_torch.py")
        command = map(str, [ROOT / "dev", "peers", "python", script, name, threads, rate, folder])
        pipe = subprocess.PIPE
        with subprocess.Popen(list(command), stdin=pipe, stdout=pipe, text=True) as peer:
            if not (peer.stdout and peer.stdout.readline()):
                raise RuntimeError("PyTorch's step failed")
            error = relative_error(step(), list(np.load(Path(folder, "results.npz")).values()))
            yield error, {"Baton": lambda: turn(step), "PyTorch": lambda: ask(peer)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, action="append", help="default: 1, and all cores")
    parser.add_argument("--seconds", type=float, default=10, help="for each row (default: 10)")
    arguments = parser.parse_args()
    print("| model | threads | Baton ms | PyTorch ms | speed-up | error |")
    print("|---" + "|---:" * 5 + "|")
    for name in MODELS:
        for threads in arguments.threads or sorted({1, thread_count(None)}):
            with start(name, threads, RATE) as (error, turns):
                rounds = take_turns(turns, arguments.seconds)
            times = " | ".join(f"{1000 * statistics.median(x):.2f}" for x in rounds.values())
            ratio = speed_up(*rounds.values())
            print(f"| {name} | {threads} | {times} | {ratio:.2f} | {error:.0e} |", flush=True)


if __name__ == "__main__":
    main()
