"""Time `torch.compile` on Baton against Inductor: the first call from empty caches, and later ones.

Each back end has a process of its own, which runs torch_compile_worker.py.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from engines import print_row, speed_up, take_turns
from suite import ROOT
from with_torch import variables_with_torch

from baton.driver.cache import VARIABLE
from baton.runtime.machine import thread_count

MODELS = ("resnet50", "minilm")
BACK_ENDS = {"Baton": "baton", "Inductor": "inductor", "Inductor, frozen": "frozen"}


@contextmanager
def start(name: str, back_end: str, threads: int) -> Iterator[tuple[str, str, Callable[[], float]]]:
    """The seconds of the first call, its error against eager mode, and what times a turn."""
    script = Path(__file__).with_name("torch_compile_worker.py")
    # Inductor finds its headers only under the interpreter that PyTorch is installed in.
    python = [sys.executable] if back_end == "baton" else [str(ROOT / "dev"), "peers", "python"]
    command = [*python, str(script), name, back_end, str(threads)]
    with tempfile.TemporaryDirectory() as folder:
        # Inductor keeps its precompiled headers in the temporary folder.
        caches = dict.fromkeys((VARIABLE, "TORCHINDUCTOR_CACHE_DIR", "TMPDIR"), folder)
        env, pipe = variables_with_torch() | caches, subprocess.PIPE
        with subprocess.Popen(command, env=env, stdin=pipe, stdout=pipe, text=True) as worker:

            def ask() -> str:
                print(file=worker.stdin, flush=True)
                if not (worker.stdout and (line := worker.stdout.readline())):
                    raise RuntimeError(f"{name} has failed on {back_end}")
                return line

            seconds, error = ask().split()
            yield seconds, error, lambda: float(ask())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=MODELS, help=f"default: {' '.join(MODELS)}")
    parser.add_argument("--threads", type=int, default=thread_count(None), help="default: all")
    parser.add_argument("--seconds", type=float, default=10, help="for each model (default: 10)")
    parser.add_argument("--frozen", action="store_true", help="add Inductor with frozen weights")
    arguments = parser.parse_args()
    labels = [x for x, back_end in BACK_ENDS.items() if back_end != "frozen" or arguments.frozen]
    print_row("model", "back end", "first call, s", "later calls, ms", "Baton's speed-up", "error")
    print("|---" * 2 + "|---:" * 4 + "|")
    for name in arguments.models:
        with ExitStack() as stack:
            workers = {
                label: stack.enter_context(start(name, BACK_ENDS[label], arguments.threads))
                for label in labels
            }
            rounds = take_turns({label: x[2] for label, x in workers.items()}, arguments.seconds)
        for label, (seconds, error, _) in workers.items():
            later = f"{1000 * statistics.median(rounds[label]):.2f}"
            ratio = "" if label == "Baton" else f"{speed_up(rounds['Baton'], rounds[label]):.2f}"
            print_row(name, label, seconds, later, ratio, error)


if __name__ == "__main__":
    main()
