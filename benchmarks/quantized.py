"""Times int8 models against Baton's own float32, and against ONNX Runtime's int8."""

import argparse
import statistics
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from engines import Run, onnx_runtime, speed_up, time_in_turns
from quantized_models import by_baton, by_onnx_runtime
from suite import CHOICES, expand, exported

import baton
from baton.runtime import Model, load

_COLUMNS = ("Model", "Engine", "ms", "Baton's int8 is faster by", "File, MB", "Correlation")


def _outputs(model: Model, inputs: dict[str, np.ndarray]) -> list[np.ndarray]:
    return list(model.run(inputs).values())


def measure(name: str, folder: Path, threads: int, seconds: float) -> None:
    path, own, theirs = exported(name), by_baton(name, folder), by_onnx_runtime(name)
    inputs = dict(np.load(path.with_suffix(".npz")))
    engines = {
        "Baton, int8": (own, load(own, threads)),
        "Baton, float32": (path, baton.compile(path, threads=threads)),
        "Baton, ONNX Runtime's int8 file": (theirs, baton.compile(theirs, threads=threads)),
    }
    files = {label: file for label, (file, _) in engines.items()} | {"ONNX Runtime, int8": theirs}
    runs = {label: partial(_outputs, model, inputs) for label, (_, model) in engines.items()}
    every: dict[str, Run] = {
        **runs,
        "ONNX Runtime, int8": partial(onnx_runtime(theirs, threads), inputs),
    }
    rounds, exact = time_in_turns(every, seconds), runs["Baton, float32"]()[0].ravel()
    for label, times in rounds.items():
        cells = (
            f"{statistics.median(times) * 1e3:.1f}",
            f"{speed_up(rounds['Baton, int8'], times):.2f}",
            f"{files[label].stat().st_size / 1e6:.1f}",
            f"{np.corrcoef(every[label]()[0].ravel(), exact)[0, 1]:.4f}",
        )
        print(f"| {name} | {label} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", choices=CHOICES, metavar="MODEL")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=10, help="for timing each model")
    arguments = parser.parse_args()
    print(f"| {' | '.join(_COLUMNS)} |\n{'|---' * len(_COLUMNS)}|")
    with tempfile.TemporaryDirectory() as folder:
        for name in expand(arguments.models or ["resnet50", "minilm"]):
            measure(name, Path(folder), arguments.threads, arguments.seconds)


if __name__ == "__main__":
    main()
