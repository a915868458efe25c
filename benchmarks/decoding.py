"""Time SmolLM2-135M's prompt and its decoding against ONNX Runtime and llama.cpp."""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import get_args

from decoder_models import Weights, from_pytorch
from decoding_engines import PEERS, Step, with_state
from engines import print_row, speed_up, take_turns

import baton
from baton.runtime import Model, load
from baton.runtime.machine import thread_count
from baton.tools.peak import measure_peak

PROMPT, PASTS, TOKENS = 128, (128, 1024), 16

# An engine's idle threads spin for a while, which would slow the next engine.
_PAUSE_SECONDS = 0.1

_CACHE_BYTES_PER_TOKEN = 30 * 2 * 3 * 64 * 4
# The 4-bit file keeps its embeddings in float32, and a step reads only one row of them.
_UNREAD_BYTES = {"float32": 0, "int4": 49152 * 576 * 4}

_GENERATE = """
import sys
sys.path.insert(0, sys.argv[1])
import decoding_engines as engines
if sys.argv[2].endswith(".baton"):
    from baton.runtime import load
    step = engines.with_state(load(sys.argv[2]))
else:
    step = engines.PEERS[sys.argv[2]]("int4", 0)
step(0, 128)
for past in range(128, 192):
    step(past, 1)
print(next(x for x in open("/proc/self/status") if x.startswith("VmHWM")).split()[1])
"""


def prompt(step: Step) -> float:
    time.sleep(_PAUSE_SECONDS)
    return step(0, PROMPT)


def decode(step: Step, past: int) -> float:
    time.sleep(_PAUSE_SECONDS)
    return statistics.median([step(past + i, 1) for i in range(TOKENS)])


def compare(model: Model, weights: Weights, seconds: float) -> None:
    threads = model.threads
    steps = {"Baton": with_state(model)} | {
        k: start(weights, threads) for k, start in PEERS.items()
    }
    read = sum(each.size for each in set(model._plans[0].weights)) - _UNREAD_BYTES[weights]
    for past in (0, *PASTS):
        for step in steps.values():
            step(0, past or PROMPT)
        turn = partial(decode, past=past) if past else prompt
        rounds = take_turns({name: partial(turn, step) for name, step in steps.items()}, seconds)
        ratios = [speed_up(rounds["Baton"], rounds[peer]) for peer in PEERS]
        times = [1000 * statistics.median(each) for each in rounds.values()]
        speed = (read + past * _CACHE_BYTES_PER_TOKEN) / times[0] / 1e6
        share = f"{speed / measure_peak(threads).gbytes_per_second:.0%}" if past else ""
        job = f"a token after {past}" if past else f"a prompt of {PROMPT}"
        figures = *(f"{x:.1f}" for x in times), f"{ratios[0]:.2f}", f"{min(ratios):.2f}", share
        print_row(weights, str(threads), job, *figures)


def peak_megabytes(engine: str) -> float:
    """Of a process that runs a prompt and 64 tokens, on an artifact or on one of `PEERS`."""
    command = sys.executable, "-c", _GENERATE, Path(__file__).parent, engine
    return int(subprocess.check_output(command)) * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    kinds = get_args(Weights.__value__)
    parser.add_argument("--weights", choices=kinds, action="append", help="default: both")
    parser.add_argument("--threads", type=int, action="append", help="default: 1, and all cores")
    parser.add_argument("--seconds", type=float, default=8, help="for each row (default: 8)")
    arguments = parser.parse_args()
    times = [f"{engine} ms" for engine in ("Baton", *PEERS)]
    print_row("weights", "threads", "job", *times, "over the loop", "over the best", "of bandwidth")
    print_row("---", "---:", "---", *["---:"] * 7)
    with tempfile.TemporaryDirectory() as folder:
        for weights in arguments.weights or kinds:
            artifact = Path(folder) / f"{weights}.baton"
            baton.compile(from_pytorch(weights), stateful=True, last_position=True).save(artifact)
            for threads in arguments.threads or sorted({1, thread_count(None)}):
                compare(load(artifact, threads), weights, arguments.seconds)
        if (artifact := Path(folder) / "int4.baton").exists():
            engines = {"Baton": str(artifact)} | {x: x for x in ("usual loop", "shared buffers")}
            peaks = (f"{name} {peak_megabytes(x):.0f}" for name, x in engines.items())
            print(f"\nPeak MB with 4 bits: {', '.join(peaks)}")


if __name__ == "__main__":
    main()
