"""Time networks that come from TOSA, through upstream's linalg, against the same ones from ONNX.

Beside them stand the loops that upstream alone makes of that linalg, which use one thread.
"""

import argparse
import ctypes
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import networks
import numpy as np
import onnx
from engines import Run, onnx_runtime, print_row, relative_error, speed_up, time_in_turns
from mlir import runtime
from mlir.execution_engine import ExecutionEngine
from mlir.passmanager import PassManager
from onnx_writer import write_onnx
from run import TOLERANCE
from tosa_writer import write_tosa

import baton
from baton.frontend.mlir_files import read_module
from baton.ir.module import write_module
from baton.runtime.machine import thread_count
from baton.support.toolchain import find_tool

NETWORKS: dict[str, tuple[Callable[..., Any], Sequence[int]]] = {
    "resnet18": (networks.resnet, (1, 3, 224, 224)),
    "bert-block": (networks.transformer_block, (1, 128, 768)),
}

TO_LINALG = (
    "builtin.module(func.func(tosa-to-linalg-named,tosa-to-linalg,tosa-to-arith,tosa-to-tensor))"
)
_TO_LOOPS = (
    "builtin.module(canonicalize,linalg-fuse-elementwise-ops,func.func(llvm-request-c-wrappers),"
    "one-shot-bufferize{bufferize-function-boundaries "
    "function-boundary-type-conversion=identity-layout-map},buffer-deallocation-pipeline,"
    "convert-bufferization-to-memref,convert-linalg-to-loops,convert-scf-to-cf,"
    "expand-strided-metadata,lower-affine,convert-math-to-llvm,convert-math-to-libm,"
    "convert-to-llvm,reconcile-unrealized-casts)"
)


def write_files(
    network: Callable[..., Any], shape: Sequence[int], folder: Path
) -> tuple[Path, Path]:
    """The network as ONNX, and as the linalg that a stock `mlir-opt` makes of its TOSA."""
    onnx.save(write_onnx(network, shape), model := folder / "model.onnx")
    write_module(write_tosa(network, shape), tosa := folder / "tosa.mlirbc")
    flags = f"--pass-pipeline={TO_LINALG}", "--emit-bytecode", "-o", folder / "linalg.mlirbc"
    subprocess.run([find_tool("mlir-opt"), tosa, *flags], check=True)
    return model, folder / "linalg.mlirbc"


def upstream_loops(path: Path, x: np.ndarray, rank: int) -> Run:
    module = read_module(path)
    PassManager.parse(_TO_LOOPS, module.context).run(module.operation)
    utilities = find_tool("mlir-opt").parents[1] / "lib/libmlir_c_runner_utils.so"
    engine = ExecutionEngine(module, opt_level=3, shared_libs=[str(utilities)])

    def run() -> list[np.ndarray]:
        result = ctypes.pointer(runtime.make_nd_memref_descriptor(rank, ctypes.c_float)())
        argument = ctypes.pointer(runtime.get_ranked_memref_descriptor(x))
        engine.invoke("main", ctypes.pointer(result), ctypes.pointer(argument))
        return [runtime.ranked_memref_to_numpy(result)]

    return run


def compare(name: str, counts: Sequence[int], seconds: float, folder: Path) -> float:
    """Prints the network's rows of the table, and gives the largest error."""
    network, shape = NETWORKS[name]
    model, linalg = write_files(network, shape, folder)
    inputs = {"input0": np.random.default_rng(1).standard_normal(shape, np.float32)}
    expected, errors = onnx_runtime(model, 1)(inputs), []
    for threads in counts:
        runs: dict[str, Run] = {
            source: partial(
                lambda x: list(x.run(inputs).values()), baton.compile(path, threads=threads)
            )
            for source, path in (("TOSA", linalg), ("ONNX", model))
        }
        if threads == 1:
            runs["loops"] = upstream_loops(linalg, inputs["input0"], expected[0].ndim)
        errors.append(max(relative_error(run(), expected) for run in runs.values()))
        rounds = time_in_turns(runs, seconds)
        times = [f"{1000 * statistics.median(each):.1f}" for each in rounds.values()]
        ratio = speed_up(rounds["TOSA"], rounds["ONNX"])
        print_row(name, str(threads), *[*times, ""][:3], f"{ratio:.2f}", f"{errors[-1]:.0e}")
    return max(errors)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, action="append", help="default: 1, and all cores")
    parser.add_argument("--seconds", type=float, default=15, help="for each row (default: 15)")
    arguments = parser.parse_args()
    counts = arguments.threads or sorted({1, thread_count(None)})
    heads = "from TOSA ms", "from ONNX ms", "upstream's loops ms", "of ONNX's speed", "error"
    print_row("network", "threads", *heads)
    print_row("---", *["---:"] * (len(heads) + 1))
    with tempfile.TemporaryDirectory() as folder:
        errors = [compare(name, counts, arguments.seconds, Path(folder)) for name in NETWORKS]
    if is_wrong := not all(error <= TOLERANCE for error in errors):
        print(f"not within {TOLERANCE} of ONNX Runtime", file=sys.stderr)
    return is_wrong


if __name__ == "__main__":
    sys.exit(main())
