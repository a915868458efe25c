"""Time a model's open plan against plans for fixed shapes. Run it on an otherwise idle machine."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import suite
from engines import Inputs, print_row, speed_up, time_in_turns

from baton.driver.cache import VARIABLE
from baton.runtime import Model, load

_BATON = Path(sys.executable).with_name("baton")
_TEXTS = (1, 128), (1, 16), (3, 37)
_IMAGES = (1, 3, 224, 224), (2, 3, 131, 173)
SHAPES: dict[str, Sequence[tuple[int, ...]]] = {
    **dict.fromkeys(("resnet18", "resnet50", "mobilenetv2"), _IMAGES),
    **dict.fromkeys(("minilm", "distilgpt2"), _TEXTS),
    **dict.fromkeys(("vit-base", "segformer-b0", "detr"), _IMAGES[:1]),
    "whisper-decoder": _TEXTS[:1],
}
"""The first of each is what the default hints give."""


def compiled(path: Path, threads: int, inputs: Inputs) -> tuple[Model, float]:
    """What `baton compile` makes for the shapes of these inputs, and its seconds with no cache."""
    shapes = [f"--shape={name}={'x'.join(map(str, x.shape))}" for name, x in inputs.items()]
    with tempfile.TemporaryDirectory() as folder:
        artifact, start = Path(folder) / "model.baton", time.perf_counter()
        command: list[str | Path] = [_BATON, "compile", path, "-o", artifact, *shapes]
        subprocess.run(command, check=True, env=os.environ | {VARIABLE: f"{folder}/cache"})
        seconds = time.perf_counter() - start
        return load(artifact, threads), seconds


def compare(name: str, threads: int, seconds: float) -> None:
    path = suite.exported(name, open_axes=True)
    sample = dict(np.load(path.with_suffix(".npz")))
    open_model, open_seconds = compiled(path, threads, {})
    for shape in SHAPES[name]:
        inputs = {k: np.resize(x, shape) if x.ndim == len(shape) else x for k, x in sample.items()}
        fixed, fixed_seconds = compiled(path, threads, inputs)
        runs = {"open": partial(open_model.run, inputs), "fixed": partial(fixed.run, inputs)}
        speed = speed_up(*time_in_turns(runs, seconds).values())
        cells = f"{speed:.2f}", f"{open_seconds:.1f}", f"{open_seconds / fixed_seconds:.2f}"
        print_row(name, "x".join(map(str, shape)), *cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", choices=SHAPES, metavar="MODEL", help="default: all")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=10, help="for each row (default: 10)")
    arguments = parser.parse_args()
    print_row("model", "shape", "speed over fixed", "compile s", "compile time over fixed")
    print_row("---", "---", *["---:"] * 3)
    for name in arguments.models or SHAPES:
        compare(name, arguments.threads, arguments.seconds)


if __name__ == "__main__":
    main()
