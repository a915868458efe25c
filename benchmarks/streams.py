"""Time streams of requests whose shapes differ. Run it on a machine that is otherwise idle.

Each engine gets the model with its axes open, once, and then serves the whole stream.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import suite
from engines import PEERS, Engine, Inputs, print_row, relative_error, speed_up, time_in_turns
from run import TOLERANCE

import baton
from baton.driver.cache import VARIABLE
from baton.runtime.machine import thread_count

type Draw = Callable[[np.random.Generator, Inputs], Inputs]


def texts(
    median: int, batches: Sequence[int], draws: np.random.Generator, sample: Inputs
) -> Inputs:
    """A batch of texts with log-normal lengths, padded to the longest of them."""
    lengths = draws.lognormal(np.log(median), 0.6, draws.choice(batches)).clip(4, 256).astype(int)
    mask = (np.arange(lengths.max()) < lengths[:, None]).astype(np.int64)
    words = np.resize(sample["input_ids"][sample["attention_mask"] == 1], mask.shape) * mask
    request = {"input_ids": words, "attention_mask": mask, "token_type_ids": 0 * mask}
    return {name: request[name] for name in sample}


def photos(draws: np.random.Generator, sample: Inputs) -> Inputs:
    """Images with a short side of 160 to 288, in the usual proportions, upright or not."""
    short = int(draws.integers(160, 289))
    sides = draws.permutation([short, int(short * draws.choice([1, 4 / 3, 3 / 2, 16 / 9]))])
    image = sample["pixel_values"][:1]
    more = [(0, 0), (0, 0), *((0, side) for side in sides)]
    image = np.pad(image, more, "reflect")[..., : sides[0], : sides[1]]
    return {"pixel_values": image.repeat(draws.choice([1, 1, 1, 2]), axis=0)}


def crops(draws: np.random.Generator, sample: Inputs) -> Inputs:
    """One to three images of the only size that the model takes."""
    return {"pixel_values": sample["pixel_values"][:1].repeat(draws.integers(1, 4), axis=0)}


STREAMS: dict[str, tuple[int, Draw]] = {
    "resnet18": (12, photos),
    "resnet50": (8, photos),
    "mobilenetv2": (24, photos),
    "minilm": (48, partial(texts, 20, (1, 1, 1, 2, 4, 8))),
    "distilgpt2": (8, partial(texts, 48, (1,))),
    "vit-base": (3, crops),
}
"""For each model, how many requests its stream has, and how one is drawn."""


def compiled(path: Path, threads: int) -> Engine:
    model = baton.compile(path, threads=threads)
    return lambda inputs: list(model.run(inputs).values())


def serve(engine: Engine, requests: Sequence[Inputs]) -> None:
    for request in requests:
        engine(request)


def compare(name: str, threads: int, seconds: float) -> tuple[float, float]:
    """Prints a row of the table, and gives the speed-up over the faster peer and the error."""
    path, (count, draw) = suite.exported(name, open_axes=True), STREAMS[name]
    sample, draws = dict(np.load(path.with_suffix(".npz"))), np.random.default_rng(0)
    requests = [draw(draws, sample) for _ in range(count)]

    engines, waits = {}, []
    for engine, start in ({"Baton": compiled} | PEERS).items():
        began = time.perf_counter()
        engines[engine] = start(path, threads)
        engines[engine](requests[0])
        waits.append(f"{time.perf_counter() - began:.1f}")

    error = max(relative_error(engines["Baton"](x), engines["ONNX Runtime"](x)) for x in requests)
    rounds = time_in_turns({k: partial(serve, x, requests) for k, x in engines.items()}, seconds)
    ratio = min(speed_up(rounds["Baton"], rounds[peer]) for peer in PEERS)
    times = [f"{1000 * statistics.median(each):.0f}" for each in rounds.values()]
    print_row(name, str(threads), *times, f"{ratio:.2f}", f"{error:.0e}", " / ".join(waits))
    return ratio, error


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", choices=STREAMS, metavar="MODEL", help="default: all")
    parser.add_argument("--threads", type=int, action="append", help="default: 1, and all cores")
    parser.add_argument("--seconds", type=float, default=15, help="for each row (default: 15)")
    arguments = parser.parse_args()
    counts = arguments.threads or sorted({1, thread_count(None)})
    names = arguments.models or list(STREAMS)
    for name in names:
        suite.exported(name, open_axes=True)

    times = [f"{engine} ms" for engine in ("Baton", *PEERS)]
    print_row("model", "threads", *times, "speed-up", "error", "first result s")
    print_row("---", *["---:"] * 7)
    # So a model's first row has the time of a whole compile, and its next that of a second start.
    with tempfile.TemporaryDirectory() as os.environ[VARIABLE]:
        results = [[compare(name, n, arguments.seconds) for n in counts] for name in names]
    for count, column in zip(counts, zip(*results, strict=True), strict=True):
        mean = statistics.geometric_mean(ratio for ratio, _ in column)
        print_row("geometric mean", str(count), "", "", "", f"{mean:.2f}", "", "")

    rows = zip(names, results, strict=True)
    if wrong := [name for name, row in rows if not all(e <= TOLERANCE for _, e in row)]:
        print(f"not within {TOLERANCE} of ONNX Runtime: {', '.join(wrong)}", file=sys.stderr)
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main())
