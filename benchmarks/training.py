"""Time a compiled step of SGD against PyTorch's eager mode: the digits' CNN, and an MLP."""

import argparse
import runpy
import statistics
from collections.abc import Callable
from typing import Any

import numpy as np
from engines import import_from_peers, relative_error, speed_up, time_in_turns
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


def torch_perceptron(nn: Any, x: Any, weights: list[Any]) -> Any:
    for layer, (matrix, bias) in enumerate(zip(weights[::2], weights[1::2], strict=True)):
        x = nn.linear(nn.relu(x) if layer else x, matrix, bias)
    return x


def torch_digits(nn: Any, x: Any, weights: list[Any]) -> Any:
    for kernel, bias in (weights[0:2], weights[2:4]):
        x = nn.max_pool2d(nn.relu(nn.conv2d(x, kernel, bias, padding=1)), 2)
    return nn.linear(x.flatten(1), *weights[4:])


LAYERS = [(512, 784), (512,), (256, 512), (256,), (10, 256), (10,)]
MODELS: dict[str, tuple[Any, ...]] = {
    "cnn": (DIGITS["network"], torch_digits, (DIGITS["BATCH"], 1, 8, 8), DIGITS["SHAPES"]),
    "mlp": (perceptron, torch_perceptron, (128, 784), {f"w{i}": x for i, x in enumerate(LAYERS)}),
}


def steps(name: str, threads: int, rate: float) -> dict[str, Callable[[], list[np.ndarray]]]:
    """Each engine's step from the same start. It gives the loss, and how the weights now stand."""
    network, torch_network, data_shape, shapes = MODELS[name]
    random = np.random.default_rng(0)
    images = random.random(data_shape, "float32")
    classes = random.integers(10, size=len(images))
    start = DIGITS["initial_weights"](shapes, random)

    model = baton.compile(
        DIGITS["training_step"](network, data_shape, shapes, rate), threads=threads
    )
    inputs = {"images": images, "labels": np.eye(10, dtype="float32")[classes], **start}

    def baton_step() -> list[np.ndarray]:
        results = list(model.run(inputs).values())
        inputs.update(zip(shapes, results[1:], strict=True))
        return results

    torch = import_from_peers("torch")
    torch.set_num_threads(threads)
    nn, x, y = torch.nn.functional, torch.tensor(images), torch.tensor(classes)
    weights = [torch.tensor(each, requires_grad=True) for each in start.values()]
    optimizer, views = torch.optim.SGD(weights, rate), [each.detach().numpy() for each in weights]

    def torch_step() -> list[np.ndarray]:
        optimizer.zero_grad()
        loss = nn.cross_entropy(torch_network(nn, x, weights), y)
        loss.backward()
        optimizer.step()
        return [loss.detach().numpy(), *views]

    return {"Baton": baton_step, "PyTorch": torch_step}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, action="append", help="default: 1, and all cores")
    parser.add_argument("--seconds", type=float, default=10, help="for each row (default: 10)")
    arguments = parser.parse_args()
    print(
        "| model | threads | Baton ms | PyTorch ms | speed-up | error |\n|---" + "|---:" * 5 + "|"
    )
    for name in MODELS:
        for threads in arguments.threads or sorted({1, thread_count(None)}):
            runs = steps(name, threads, RATE)
            error = relative_error(*(run() for run in runs.values()))
            rounds = time_in_turns(runs, arguments.seconds)
            times = " | ".join(f"{1000 * statistics.median(x):.2f}" for x in rounds.values())
            ratio = speed_up(*rounds.values())
            print(f"| {name} | {threads} | {times} | {ratio:.2f} | {error:.0e} |", flush=True)


if __name__ == "__main__":
    main()
