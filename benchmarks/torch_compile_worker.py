"""One back end's side of torch_compile.py: MODEL BACK_END THREADS.

It answers the first line that it reads with the first call's seconds and error, and each later one
with a turn's seconds.
"""

import sys
import time

import torch
import torch._inductor.config
import transformers
from engines import relative_error, turn
from export_models import MODELS

_SPIN_SECONDS = 0.15


@torch.no_grad()
def main(name: str, back_end: str, threads: str) -> None:
    transformers.logging.disable_progress_bar()
    torch.set_num_threads(int(threads))
    case = MODELS[name]()
    inputs = tuple(case.inputs.values())
    wanted = case(*inputs).numpy()

    sys.stdin.readline()
    start = time.perf_counter()
    torch._inductor.config.freezing = back_end == "frozen"
    compiled = torch.compile(case, backend="inductor" if back_end == "frozen" else back_end)
    found = compiled(*inputs).numpy()
    print(f"{time.perf_counter() - start:.1f} {relative_error([found], [wanted]):.0e}", flush=True)
    for _ in sys.stdin:
        seconds = turn(lambda: compiled(*inputs))
        # LLVM's OpenMP spins for 0.2 s, which is longer than the pause before the next turn.
        time.sleep(_SPIN_SECONDS)
        print(seconds, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
