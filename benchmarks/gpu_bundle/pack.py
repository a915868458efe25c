"""Packs the GPU's tests and benchmark into a zip file. It needs no GPU.

./dev run python benchmarks/gpu_bundle/pack.py gpu-bundle.zip --target "cuda -arch=sm_90"
"""

import argparse
import hashlib
import io
import json
import math
import sys
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

import baton
from baton import relax
from baton.ir.dialect import SCHEMAS, ops
from baton.relax.backend.contrib.cudnn import partition_for_cudnn
from baton.runtime import Model
from baton.support.files import write_atomically

HERE = Path(__file__).resolve().parent
sys.path += [str(HERE.parent), str(HERE.parents[1] / "test")]

import suite  # noqa: E402

from support import gpu_programs, operators, programs, relax_programs  # noqa: E402

FOLDER = "baton-gpu"

_RUNTIME = (
    "__init__.py",
    "errors.py",
    "support/*.py",
    "runtime/**/*.py",
    "offload/*.py",
    "offload/cudnn/*.py",
)
_SCRIPTS = ("check.py", "bench.py", "contents.py", "peers.py", "torch_runs.py", "workers.py")

_TIMED, _BATCHES = ("resnet50", "minilm"), (1, 32)
_TIMED_TOLERANCE = 1e-2

# A batch repeats this many samples. No tile's size is a multiple of it, so a misplaced tile shows.
_SAMPLES = 3

_CUDNN_TOLERANCES = {"float32": 1e-2, "float16": 1e-1}

type Arrays = dict[str, np.ndarray]


@dataclass
class Case:
    """An error may be `tolerance` times the largest expected magnitude. If `is_elementwise`, it
    may be `tolerance` times one more than the expected element's.

    `kind` picks the function of check.py that runs it. With a `batch`, the arrays hold a few
    samples, which are repeated up to that size.
    """

    name: str
    model: Model
    inputs: Arrays
    expected: Arrays
    tolerance: float | None = None
    is_elementwise: bool = False
    kind: str = "kernels"
    batch: int | None = None


def program_case(program: gpu_programs.Program, target: str = "cuda") -> Case:
    module, inputs = program.trace()
    model, expected = program.compile(target=target), baton.compile(module).run(inputs)
    return Case(program.name, model, inputs, expected, program.tolerance)


def packed_programs() -> list[gpu_programs.Program]:
    everything = gpu_programs.PROGRAMS | gpu_programs.TILE_PROGRAMS
    # NumPy alone has no bfloat16.
    return [program for name, program in everything.items() if name != "bfloat16"]


def _operator_cases(target: str) -> Iterator[Case]:
    for family in sorted({SCHEMAS[name].family for name in operators.OPERATORS}):
        names = [name for name in operators.OPERATORS if SCHEMAS[name].family == family]
        module, inputs = operators.program([operators.example_case(name) for name in names])
        model = baton.compile(module, target=target)
        yield Case(f"ops-{family}", model, inputs, baton.compile(module).run(inputs))


def _cudnn_case(name: str, model: Model, inputs: Arrays, expected: Arrays) -> Case:
    (result,) = expected.values()
    tolerance = _CUDNN_TOLERANCES[result.dtype.name]
    return Case(name, model, inputs, expected, tolerance, is_elementwise=True, kind="cudnn")


def _cudnn_cases(target: str) -> Iterator[Case]:
    expected: dict[gpu_programs.CudnnCase, Arrays] = {}
    for case in gpu_programs.CUDNN_CASES:
        module, inputs = case.trace()
        # Cases that differ only in spelling share their large result.
        if (plain := replace(case, bias=case.bias and "add", is_constant=False)) not in expected:
            expected[plain] = baton.compile(module).run(inputs)
        model = baton.compile(module, target=target, offload="cudnn")
        yield _cudnn_case(f"cudnn-{case}", model, inputs, expected[plain])
        if case == plain and case.bias:
            yield nan_case(case, target)


def nan_case(case: gpu_programs.CudnnCase, target: str = "cuda") -> Case:
    """cuDNN might accept the fused call, and still not let a NaN through its activation."""
    module, inputs = case.trace((2, 8, 8, 16))
    inputs["x0"][1, 2, 3, 4] = np.nan
    model = baton.compile(module, target=target, offload="cudnn")
    return _cudnn_case(f"cudnn-{case}-nan", model, inputs, baton.compile(module).run(inputs))


def packed_relax_programs() -> list[relax_programs.CudnnProgram]:
    """Every bias and activation in each layout and dtype. Every other one has the residual."""
    pairs = zip(*[iter(relax_programs.CUDNN_PROGRAMS)] * 2, strict=True)
    # The parity of the bits pairs each value of an option with both choices.
    return [pair[number.bit_count() % 2] for number, pair in enumerate(pairs)]


def relax_case(program: relax_programs.CudnnProgram, target: str = "cuda") -> Case:
    mod, arrays = program.module_and_inputs(sizes=(2, 12, 10, 16))
    offloaded = relax.transform.RunCodegen()(partition_for_cudnn(mod))
    model, on_cpu = relax.build(offloaded, target).model_of(), relax.build(mod, "llvm").model_of()
    inputs = dict(zip(model.inputs, arrays, strict=True))
    # The inputs are small integers, whose sums are exact, so the usual tolerance will do.
    return Case(f"cudnn-relax-{program}", model, inputs, on_cpu.run(inputs), kind="cudnn")


def torch_cases(target: str = "cuda") -> list[Case]:
    case = program_case(gpu_programs.PROGRAMS["dense-float16"], target)
    return [replace(case, name=name, kind="torch") for name in ("torch-tensors", "torch-capture")]


def refusal_case(target: str = "cuda") -> Case:
    arrays = programs.random(5), np.array([1])
    module, inputs = programs.trace(lambda x, i: ops.take(x, i, mode="error"), *arrays)
    model, expected = baton.compile(module, target=target), baton.compile(module).run(inputs)
    return Case("bad-index", model, inputs, expected, kind="refusal")


def all_cases(target: str = "cuda") -> Iterator[Case]:
    yield from (program_case(program, target) for program in packed_programs())
    yield from _operator_cases(target)
    yield refusal_case(target)
    yield from _cudnn_cases(target)
    yield from (relax_case(program, target) for program in packed_relax_programs())
    yield from torch_cases(target)


def _redraw_weights(model: onnx.ModelProto) -> None:
    """Gives each weight random signs and one magnitude, so that it compresses to under two bits.

    The magnitudes keep a layer's results as large as its inputs, and dependent on them.
    """
    generator = np.random.default_rng(0)
    uses = {
        name: (node.op_type, i) for node in model.graph.node for i, name in enumerate(node.input)
    }
    for tensor in model.graph.initializer:
        if tensor.data_type != onnx.TensorProto.FLOAT or math.prod(shape := tensor.dims) == 1:
            continue
        middle = 0
        match uses[tensor.name]:
            case ("Conv" | "Gemm", 1):
                magnitude = math.prod(shape[1:]) ** -0.5
            case ("MatMul", 1):
                magnitude = 0.7 * shape[0] ** -0.5
            case ("Gather", 0):
                magnitude = 1
            case ("LayerNormalization", 1):
                middle, magnitude = 1, 0.1
            case _:
                magnitude = 0.02
        values = np.array([middle - magnitude, middle + magnitude], np.float32)
        drawn = values[generator.integers(0, 2, shape, np.uint8)]
        tensor.CopyFrom(numpy_helper.from_array(drawn, tensor.name))


def _samples(sample: np.ndarray) -> np.ndarray:
    """Shifted copies of an input of one sample. An image's also differ in contrast."""
    scales = [(-1.5) ** i if sample.dtype.kind == "f" else 1 for i in range(_SAMPLES)]
    return np.concatenate([np.roll(sample, 17 * i, -1) * x for i, x in enumerate(scales)])


def timed_cases(target: str = "cuda") -> Iterator[Case]:
    for name in _TIMED:
        path = suite.exported(name, open_axes=True)
        _redraw_weights(source := onnx.load(path))
        inputs = {key: _samples(x) for key, x in np.load(path.with_suffix(".npz")).items()}
        shapes = {key: x.shape for key, x in inputs.items()}
        expected = baton.compile(source, shapes=shapes).run(inputs)
        for batch in _BATCHES:
            shapes = {key: (batch, *x.shape[1:]) for key, x in inputs.items()}
            model = baton.compile(source, target=target, shapes=shapes, mixed_precision=True)
            yield Case(
                f"{name}-batch{batch}", model, inputs, expected, _TIMED_TOLERANCE, batch=batch
            )


class _Writer:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.archive = archive

    def add(self, name: str, data: bytes) -> str:
        if f"{FOLDER}/{name}" not in self.archive.NameToInfo:
            self.archive.writestr(f"{FOLDER}/{name}", data)
        return name

    def arrays(self, arrays: Arrays) -> dict[str, str]:
        """Equal arrays are stored once."""
        paths = {}
        for name, array in arrays.items():
            np.save(buffer := io.BytesIO(), array)
            digest = hashlib.sha256(buffer.getvalue()).hexdigest()[:16]
            paths[name] = self.add(f"arrays/{digest}.npy", buffer.getvalue())
        return paths

    def case(self, case: Case) -> dict[str, Any]:
        with tempfile.TemporaryDirectory() as folder:
            case.model.save(path := Path(folder, "model.baton"))
            artifact = self.add(f"artifacts/{case.name}.baton", path.read_bytes())
        return {
            "name": case.name,
            "kind": case.kind,
            "artifact": artifact,
            "inputs": self.arrays(case.inputs),
            "expected": self.arrays(case.expected),
            "batch": case.batch,
            "tolerances": {
                name: case.tolerance or programs.TOLERANCES.get(array.dtype.name, 0)
                for name, array in case.expected.items()
            },
            "is_elementwise": case.is_elementwise,
        }


def write_bundle(path: Path, cases: Iterable[Case], timed: Iterable[Case]) -> None:
    package = Path(baton.__file__).parent
    with (
        write_atomically(path) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        writer = _Writer(archive)
        for source in sorted(found for pattern in _RUNTIME for found in package.glob(pattern)):
            writer.add(f"baton/{source.relative_to(package)}", source.read_bytes())
        for script in _SCRIPTS:
            writer.add(script, (HERE / script).read_bytes())
        index = {
            "cases": [writer.case(case) for case in cases],
            "timed": [writer.case(case) for case in timed],
        }
        writer.add("index.json", json.dumps(index, indent=1).encode())


def main() -> None:
    parser = argparse.ArgumentParser(description="Pack the GPU's tests and benchmark.")
    parser.add_argument("output", type=Path, metavar="OUT.zip")
    parser.add_argument("--no-benchmark", action="store_true", help="export no models")
    parser.add_argument("--target", default="cuda", help='such as "cuda -arch=sm_90"')
    arguments = parser.parse_args()
    timed = [] if arguments.no_benchmark else timed_cases(arguments.target)
    write_bundle(arguments.output, all_cases(arguments.target), timed)
    print(f"{arguments.output}: {arguments.output.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
