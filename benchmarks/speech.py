"""Time text-to-speech models, each compiled once, against ONNX Runtime."""

import argparse
import os
import statistics
import tempfile
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from engines import Engine, Inputs, onnx_runtime, print_row, time_in_turns
from voices import SENTENCES, VOICES

import baton
from baton.runtime import Model, load
from baton.runtime.machine import thread_count


def speak(model: Model, inputs: Inputs) -> list[np.ndarray]:
    return list(model.run(inputs).values())


def per_sample(engine: Engine, inputs: Inputs, seconds: list[float]) -> None:
    """Noise changes the length of the speech, so each run's time is divided by that."""
    start = time.perf_counter()
    [audio] = engine(inputs)
    seconds.append((time.perf_counter() - start) / audio.size)


def compare(name: str, counts: Sequence[int], seconds: float, folder: Path) -> None:
    voice = VOICES[name]()
    # In an empty cache, so that the whole compile is timed.
    os.environ["BATON_CACHE_DIR"] = str(folder / "cache")
    start = time.perf_counter()
    compiled = baton.compile(voice.path)
    compile_seconds = time.perf_counter() - start
    compiled.save(artifact := folder / f"{name}.baton")
    for threads in counts:
        engines: dict[str, Engine] = {
            "Baton": partial(speak, load(artifact, threads)),
            "ONNX Runtime": onnx_runtime(voice.path, threads),
        }
        ratios = []
        for inputs in map(voice.inputs, SENTENCES):
            times: dict[str, list[float]] = {key: [] for key in engines}
            time_in_turns(
                {k: partial(per_sample, engines[k], inputs, times[k]) for k in times}, seconds
            )
            own, other = map(statistics.median, times.values())
            ratios.append(f"{other / own:.2f}")
        print_row(name, f"{compile_seconds:.0f}", str(threads), *ratios)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("voices", nargs="*", choices=VOICES, help="default: all")
    parser.add_argument("--threads", type=int, action="append", help="default: 1, and all cores")
    parser.add_argument("--seconds", type=float, default=3, help="for each figure (default: 3)")
    arguments = parser.parse_args()
    counts = arguments.threads or sorted({1, thread_count(None)})
    print_row("voice", "compile s", "threads", *(f"{len(each)} phonemes" for each in SENTENCES))
    print_row("---", *["---:"] * (2 + len(SENTENCES)))
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.voices or VOICES:
            compare(name, counts, arguments.seconds, Path(folder))


if __name__ == "__main__":
    main()
