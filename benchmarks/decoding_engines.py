"""Each way to run SmolLM2 that is timed, as a function `step(past, new)` that gives its seconds.

A step cuts the cache back to `past` tokens, which it must have held, and runs `new` more.
"""

import functools
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from decoder_models import SMOLLM2, Weights, from_model_builder, from_pytorch
from suite import ROOT, downloaded

from baton.runtime import Model

type Step = Callable[[int, int], float]

_LONGEST = 2048
_HEAD_WIDTH = 64


def _tokens(past: int, new: int) -> dict[str, np.ndarray]:
    positions = np.arange(past, past + new)[None]
    mask = np.ones((1, past + new), np.int64)
    return {"input_ids": positions, "position_ids": positions, "attention_mask": mask}


def _seconds(run: Callable[[], object]) -> float:
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def with_state(model: Model) -> Step:
    state = model.new_state()

    def step(past: int, new: int) -> float:
        state.truncate(past)
        return _seconds(functools.partial(model.run, _tokens(past, new), state=state))

    return step


def _session(path: Path, threads: int) -> Any:
    import onnxruntime  # Not sooner, so that it does not count as the memory of another engine.

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def _zero_cache(session: Any, length: int) -> dict[str, np.ndarray]:
    cache = (each for each in session.get_inputs() if each.name.startswith("past_key_values"))
    return {x.name: np.zeros((1, x.shape[1], length, _HEAD_WIDTH), np.float32) for x in cache}


def usual_loop(weights: Weights, threads: int) -> Step:
    """ONNX Runtime on PyTorch's export, with each step's cache fed to the next."""
    session = _session(from_pytorch(weights), threads)
    caches = {0: _zero_cache(session, 0)}

    def step(past: int, new: int) -> float:
        start = time.perf_counter()
        _, *cache = session.run(None, _tokens(past, new) | caches[past])
        seconds = time.perf_counter() - start
        caches[past + new] = dict(zip(caches[0], cache, strict=True))
        if new == 1 and past - 1 in caches:
            del caches[past]
        return seconds

    return step


def shared_buffers(weights: Weights, threads: int) -> Step:
    """ONNX Runtime on its builder's file, with the cache in place, as `onnxruntime-genai` does."""
    from onnxruntime import OrtValue

    session = _session(from_model_builder(weights), threads)
    names, binding = {each.name for each in session.get_inputs()}, session.io_binding()
    binding.bind_output("logits")
    for name, array in _zero_cache(session, _LONGEST).items():
        buffer = OrtValue.ortvalue_from_numpy(array)
        binding.bind_ortvalue_input(name, buffer)
        binding.bind_ortvalue_output(name.replace("past_key_values", "present"), buffer)

    def run(inputs: dict[str, np.ndarray]) -> None:
        for name in names & inputs.keys():
            binding.bind_cpu_input(name, inputs[name])
        binding.bind_output("logits")
        session.run_with_iobinding(binding)

    return lambda past, new: _seconds(functools.partial(run, _tokens(past, new)))


def llama_cpp(weights: Weights, threads: int) -> Step:
    """With 4 bits, on Q4_0. Its process ends when the function is dropped."""
    folder, scripts = downloaded(SMOLLM2, "config.json", "model.safetensors"), ROOT / "benchmarks"
    command = ROOT / "dev", "in", scripts / "llama.yml", "python", scripts / "llama_server.py"
    arguments = *command, folder, weights, str(threads)
    server = subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def step(past: int, new: int) -> float:
        assert server.stdin and server.stdout
        print(past, new, file=server.stdin, flush=True)
        return float(server.stdout.readline())

    return step


PEERS = {"usual loop": usual_loop, "shared buffers": shared_buffers, "llama.cpp": llama_cpp}
