"""Time a model's open plan against plans for fixed shapes. Run it on an otherwise idle machine."""

import argparse
import os
import tempfile
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import suite
from engines import Inputs, print_row, speed_up, time_in_turns

import baton
from baton.driver.cache import VARIABLE
from baton.runtime import Model

_TEXTS = (1, 128), (1, 16), (3, 37)
_IMAGES = (1, 3, 224, 224), (2, 3, 131, 173)
SHAPES: dict[str, Sequence[tuple[int, ...]]] = {
    **dict.fromkeys(("resnet18", "resnet50", "mobilenetv2"), _IMAGES),
    **dict.fromkeys(("minilm", "distilgpt2"), _TEXTS),
    "vit-base": _IMAGES[:1],
}
"""The first of each is what the default hints give."""


def compiled(path: Path, threads: int, inputs: Inputs) -> tuple[Model, float]:
    """For the shapes of these inputs, from an empty cache, with the seconds that it took."""
    shapes, start = {name: x.shape for name, x in inputs.items()}, time.perf_counter()
    with tempfile.TemporaryDirectory() as os.environ[VARIABLE]:
        return baton.compile(path, shapes=shapes, threads=threads), time.perf_counter() - start


def compare(name: str, threads: int, seconds: float) -> None:
    path = suite.exported(name, open_axes=True)
    sample = dict(np.load(path.with_suffix(".npz")))
    open_model, open_seconds = compiled(path, threads, {})
    for shape in SHAPES[name]:
        inputs = {key: np.resize(x, shape) for key, x in sample.items()}
        fixed, fixed_seconds = compiled(path, threads, inputs)
        runs = {"open": partial(open_model.run, inputs), "fixed": partial(fixed.run, inputs)}
        speed = speed_up(*time_in_turns(runs, seconds).values())
        cells = f"{speed:.2f}", f"{open_seconds:.1f}", f"{open_seconds / fixed_seconds:.2f}"
        print_row(name, "x".join(map(str, shape)), *cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", choices=SHAPES, metavar="MODEL", help="default: all")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=5, help="for each row (default: 5)")
    arguments = parser.parse_args()
    print_row("model", "shape", "speed over fixed", "compile s", "compile time over fixed")
    print_row("---", "---", *["---:"] * 3)
    for name in arguments.models or SHAPES:
        compare(name, arguments.threads, arguments.seconds)


if __name__ == "__main__":
    main()
