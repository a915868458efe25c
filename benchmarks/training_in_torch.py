"""PyTorch's side of training.py, in the peers' environment: MODEL THREADS RATE FOLDER.

It takes one step from FOLDER/start.npz and saves the results. Then it times a turn for each line
that it reads.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import torch
from engines import turn
from torch.nn import functional


def mlp(x: Any, weights: list[Any]) -> Any:
    for layer, (matrix, bias) in enumerate(zip(weights[::2], weights[1::2], strict=True)):
        x = functional.linear(x.relu() if layer else x, matrix, bias)
    return x


def cnn(x: Any, weights: list[Any]) -> Any:
    for kernel, bias in (weights[0:2], weights[2:4]):
        x = functional.max_pool2d(functional.conv2d(x, kernel, bias, padding=1).relu(), 2)
    return functional.linear(x.flatten(1), *weights[4:])


def main(name: str, threads: str, rate: str, folder: str) -> None:
    torch.set_num_threads(int(threads))
    images, labels, *weights = map(torch.tensor, np.load(Path(folder, "start.npz")).values())
    network, classes = {"cnn": cnn, "mlp": mlp}[name], labels.argmax(1)
    optimizer = torch.optim.SGD([each.requires_grad_() for each in weights], float(rate))

    def step() -> Any:
        optimizer.zero_grad()
        loss = functional.cross_entropy(network(images, weights), classes)
        loss.backward()
        optimizer.step()
        return loss

    np.savez(Path(folder, "results.npz"), *(each.detach().numpy() for each in (step(), *weights)))
    print("ready", flush=True)
    for _ in sys.stdin:
        print(turn(step), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
