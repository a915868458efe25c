"""Packs the GPU's tests and benchmark into a zip file. It needs no GPU.

./dev run python benchmarks/gpu_bundle/pack.py gpu-bundle.zip
"""

import argparse
import hashlib
import io
import json
import sys
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

import baton
from baton.ir.dialect import SCHEMAS
from baton.runtime import Model
from baton.runtime.manifest import GpuManifest
from baton.runtime.plan import Plan
from baton.runtime.weights import WeightStore
from baton.support.files import write_atomically

HERE = Path(__file__).resolve().parent
sys.path += [str(HERE.parent), str(HERE.parents[1] / "test")]

import suite  # noqa: E402

from support import gpu_programs, operators, programs  # noqa: E402

FOLDER = "baton-gpu"

_RUNTIME = (
    "__init__.py",
    "errors.py",
    "support/*.py",
    "runtime/**/*.py",
    "offload/*.py",
    "offload/cudnn/*.py",
)
_SCRIPTS = ("check.py", "bench.py", "peers.py")
_TIMED = ("resnet50", "minilm")

# Weights of floats that are larger than this are left out, and drawn again from a seed.
_MOST_KEPT_BYTES = 4096

type Arrays = dict[str, np.ndarray]


@dataclass
class Case:
    """An error may be `tolerance` times the largest expected magnitude. If `is_elementwise`, it
    may be `tolerance` times one more than the expected element's."""

    name: str
    model: Model
    inputs: Arrays
    expected: Arrays
    tolerance: float | None = None
    is_elementwise: bool = False


@dataclass
class Timed:
    name: str
    model: Model
    inputs: Arrays


def program_case(program: gpu_programs.Program) -> Case:
    module, inputs = program.trace()
    model = baton.compile(module, target="cuda", **program.options)
    return Case(program.name, model, inputs, baton.compile(module).run(inputs), program.tolerance)


def _operator_cases() -> Iterator[Case]:
    for family in sorted({SCHEMAS[name].family for name in operators.OPERATORS}):
        names = [name for name in operators.OPERATORS if SCHEMAS[name].family == family]
        module, inputs = operators.program([operators.example_case(name) for name in names])
        model = baton.compile(module, target="cuda")
        yield Case(f"ops-{family}", model, inputs, baton.compile(module).run(inputs))


def _cudnn_cases() -> Iterator[Case]:
    expected: dict[gpu_programs.CudnnCase, Arrays] = {}
    for case in gpu_programs.CUDNN_CASES:
        module, inputs = case.trace()
        # Cases that differ only in spelling share their large result.
        if (plain := replace(case, bias=case.bias and "add", is_constant=False)) not in expected:
            expected[plain] = baton.compile(module).run(inputs)
        model = baton.compile(module, target="cuda", offload="cudnn")
        tolerance = 1e-2 if case.dtype == "float32" else 1e-1
        yield Case(f"cudnn-{case}", model, inputs, expected[plain], tolerance, is_elementwise=True)


def all_cases() -> Iterator[Case]:
    # NumPy alone has no bfloat16.
    yield from (program_case(p) for p in gpu_programs.PROGRAMS.values() if p.name != "bfloat16")
    yield from _operator_cases()
    yield from _cudnn_cases()


def timed_models() -> Iterator[Timed]:
    for name in _TIMED:
        path = suite.exported(name)
        inputs = dict(np.load(path.with_suffix(".npz")))
        options: Any = {"target": "cuda", "shapes": {key: x.shape for key, x in inputs.items()}}
        yield Timed(name, baton.compile(path, mixed_precision=True, **options), inputs)


def _without_weights(model: Model) -> tuple[Model, dict[str, tuple[int, str]]]:
    """Also gives the size and the dtype of each weight that it leaves out, by position."""
    (plan,) = model._plans
    assert isinstance(plan.manifest, GpuManifest)
    pairs = enumerate(zip(plan.weights, plan.manifest.weight_dtypes, strict=True))
    drawn = {
        str(i): (w.size, dtype)
        for i, (w, dtype) in pairs
        if w.size > _MOST_KEPT_BYTES and dtype.startswith("float")
    }
    arrays = [w.data[: 0 if str(i) in drawn else None] for i, w in enumerate(plan.weights)]
    return Model([Plan(plan.manifest, plan.code, WeightStore().add(arrays))]), drawn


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

    def entry(self, name: str, model: Model, inputs: Arrays) -> dict[str, Any]:
        with tempfile.TemporaryDirectory() as folder:
            model.save(path := Path(folder, "model.baton"))
            artifact = self.add(f"artifacts/{name}.baton", path.read_bytes())
        return {"name": name, "artifact": artifact, "inputs": self.arrays(inputs)}

    def timed(self, timed: Timed) -> dict[str, Any]:
        model, drawn = _without_weights(timed.model)
        return self.entry(f"timed-{timed.name}", model, timed.inputs) | {"drawn": drawn}

    def case(self, case: Case) -> dict[str, Any]:
        tolerances = {
            name: case.tolerance or programs.TOLERANCES.get(array.dtype.name, 0)
            for name, array in case.expected.items()
        }
        return self.entry(case.name, case.model, case.inputs) | {
            "expected": self.arrays(case.expected),
            "tolerances": tolerances,
            "is_elementwise": case.is_elementwise,
        }


def write_bundle(path: Path, cases: Iterable[Case], models: Iterable[Timed]) -> None:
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
            "timed": [writer.timed(each) for each in models],
        }
        writer.add("index.json", json.dumps(index, indent=1).encode())


def main() -> None:
    parser = argparse.ArgumentParser(description="Pack the GPU's tests and benchmark.")
    parser.add_argument("output", type=Path, metavar="OUT.zip")
    parser.add_argument("--no-benchmark", action="store_true", help="export no models")
    arguments = parser.parse_args()
    write_bundle(arguments.output, all_cases(), [] if arguments.no_benchmark else timed_models())
    print(f"{arguments.output}: {arguments.output.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
