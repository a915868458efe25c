"""Runs a case beside PyTorch: on its tensors and streams, and while it captures a graph."""

import gc
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from contents import Case, read_arrays, read_model

from baton.runtime.gpu.arrays import to_gpu

# A tenth of a second or so, which is long enough for a missing wait to show.
_DELAY_CYCLES = 200_000_000

type Runs = Iterator[tuple[str, dict[str, np.ndarray]]]


def _on_tensors(case: Case) -> Runs:
    """PyTorch is late both in writing the inputs and in reading the outputs."""
    model, arrays = read_model(case), read_arrays(case, "inputs")
    tensors = {name: torch.from_numpy(x).cuda() for name, x in arrays.items()}
    zeros = {name: to_gpu(np.zeros_like(x)) for name, x in arrays.items()}
    model.run(zeros)
    streams = {"the default stream": torch.cuda.default_stream(), "a stream": torch.cuda.Stream()}
    for way, stream in streams.items():
        inputs = {name: torch.zeros_like(x) for name, x in tensors.items()}
        torch.cuda.synchronize()
        with torch.cuda.stream(stream):
            torch.cuda._sleep(_DELAY_CYCLES)
            for name, x in tensors.items():
                inputs[name].copy_(x)
            outputs = {name: torch.from_dlpack(y) for name, y in model.run(inputs).items()}
            torch.cuda._sleep(_DELAY_CYCLES)
            copies = {name: y.clone() for name, y in outputs.items()}
        # The next run may take over the outputs' memory.
        del outputs
        model.run(zeros)
        torch.cuda.synchronize()
        yield f"on {way} of PyTorch's", {name: y.cpu().numpy() for name, y in copies.items()}


def _during_a_capture(case: Case) -> Runs:
    def load_and_run() -> dict[str, np.ndarray]:
        inputs = {name: to_gpu(x) for name, x in read_arrays(case, "inputs").items()}
        return {name: np.asarray(y) for name, y in read_model(case).run(inputs).items()}

    source = torch.from_numpy(values := np.arange(8)).cuda()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()), ThreadPoolExecutor(1) as thread:
        copy = source.clone()
        outputs = thread.submit(load_and_run).result()
        thread.submit(gc.collect).result()
    graph.replay()
    assert np.array_equal(copy.cpu().numpy(), values), "PyTorch's graph gave a wrong result"
    yield "while PyTorch captures a graph", outputs


RUNS = {"torch-tensors": _on_tensors, "torch-capture": _during_a_capture}
