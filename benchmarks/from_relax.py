"""Time a transformer block with a symbolic length, from Relax, against the same block from ONNX.

Each is compiled once, and then run at every length.
"""

import argparse
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import networks
import numpy as np
import onnx
from engines import onnx_runtime, print_row, relative_error, speed_up, time_in_turns
from onnx_writer import write_onnx
from run import TOLERANCE

import baton
from baton import relax
from baton.script import relax as R

LENGTHS = (16, 77, 128, 384)
_WIDTH = 768


class RelaxWriter:
    """The part of `networks.Writer` that a transformer needs."""

    matmul, add, reshape = map(staticmethod, (R.matmul, R.add, R.reshape))
    gelu, softmax, transpose = map(staticmethod, (R.nn.gelu, R.nn.softmax, R.permute_dims))

    def linear(self, x: Any, weight: np.ndarray, bias: np.ndarray) -> Any:
        return R.linear(x, R.const(weight), R.const(bias))

    def layer_norm(self, x: Any, scale: np.ndarray, bias: np.ndarray) -> Any:
        return R.nn.layer_norm(x, R.const(scale), R.const(bias), axes=-1)

    def scale(self, x: Any, factor: float) -> Any:
        return x * R.const(factor)


def write_relax(network: Callable[..., Any]) -> baton.IRModule:
    tokens, builder = baton.tir.Var("tokens", "int64"), relax.BlockBuilder()
    x = relax.Var("x", R.Tensor((1, tokens, _WIDTH), "float32"))
    with builder.function("main", [x]):
        with builder.dataflow():
            result = builder.emit_output(network(RelaxWriter(), x, tokens))
        builder.emit_func_output(result)
    return builder.get()


def timed[T](label: str, build: Callable[[], T]) -> T:
    start = time.perf_counter()
    built = build()
    print(f"compiling from {label}: {time.perf_counter() - start:.1f} s")
    return built


def compare(lengths: Sequence[int], seconds: float, path: Path) -> float:
    """Prints the table, and gives the largest error."""
    block = networks.transformer_block
    onnx.save(write_onnx(partial(block, tokens=-1), (1, "tokens", _WIDTH)), path)
    model = timed("ONNX", lambda: baton.compile(path))
    executable = timed("Relax", lambda: relax.build(write_relax(block), "llvm"))
    main, peer = relax.VirtualMachine(executable, baton.cpu())["main"], onnx_runtime(path, 1)
    print_row("tokens", "from Relax ms", "from ONNX ms", "of ONNX's speed", "error")
    print_row(*["---:"] * 5)
    errors = []
    for length in lengths:
        x = np.random.default_rng(length).standard_normal((1, length, _WIDTH), np.float32)
        runs: Any = {"Relax": partial(main, baton.nd.array(x))}
        runs["ONNX"] = partial(model.run, {"input0": x})
        errors.append(relative_error([runs["Relax"]().numpy()], peer({"input0": x})))
        rounds = time_in_turns(runs, seconds)
        times = (f"{1000 * statistics.median(each):.2f}" for each in rounds.values())
        ratio = speed_up(rounds["Relax"], rounds["ONNX"])
        print_row(str(length), *times, f"{ratio:.2f}", f"{errors[-1]:.0e}")
    return max(errors)


def print_call_cost(seconds: float) -> None:
    """Prints what the virtual machine adds to a call that does next to no work."""
    x = np.ones((1, 1, _WIDTH), np.float32)
    executable = relax.build(write_relax(lambda _writer, x, _tokens: R.nn.relu(x)), "llvm")
    model = baton.compile(write_onnx(lambda writer, x: writer.relu(x), (1, "tokens", _WIDTH)))
    main = relax.VirtualMachine(executable, baton.cpu())["main"]
    runs: Any = {"Relax": partial(main, baton.nd.array(x))}
    runs["ONNX"] = partial(model.run, {"input0": x})
    own, other = (1e6 * statistics.median(each) for each in time_in_turns(runs, seconds).values())
    print(f"a lone ReLU: {own:.1f} us from Relax, {other:.1f} us from ONNX")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=5, help="for each row (default: 5)")
    seconds = parser.parse_args().seconds
    with tempfile.TemporaryDirectory() as folder:
        error = compare(LENGTHS, seconds, Path(folder, "block.onnx"))
    print_call_cost(seconds)
    if is_wrong := not error <= TOLERANCE:
        print(f"not within {TOLERANCE} of ONNX Runtime", file=sys.stderr)
    return is_wrong


if __name__ == "__main__":
    sys.exit(main())
