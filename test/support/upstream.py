"""Lowers a module with the commands of docs/upstream.md, and runs it in MLIR's execution engine."""

import ctypes
import subprocess

import numpy as np
from mlir import ir, runtime
from mlir.execution_engine import ExecutionEngine

from baton.ir.dialect import TensorSpec
from baton.ir.dialect.types import flatten, from_type, to_type
from baton.ir.module import building, finish_function, functions, start_function
from baton.support.toolchain import find_tool
from support.doc_examples import blocks
from support.operators import assert_cases_match

RUNNER_UTILS = find_tool("mlir-opt").parents[1] / "lib/libmlir_c_runner_utils.so"


def lower(module, folder):
    """The text of the module in the LLVM dialect."""
    (folder / "model.mlir").write_text(str(module))
    commands = "".join(blocks("upstream", "sh"))
    done = subprocess.run(["bash", "-ec", commands], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[:4000]
    return (folder / "llvm.mlir").read_text()


def _bits(dtype):
    """Upstream's helpers do not know bfloat16, so every array travels as unsigned integers."""
    return np.dtype(f"u{dtype.itemsize}")


def _descriptor_type(spec):
    element, rank = runtime.as_ctype(_bits(spec.dtype)), len(spec.shape)
    if rank:
        return runtime.make_nd_memref_descriptor(rank, element)
    return runtime.make_zero_d_memref_descriptor(element)


def _to_array(descriptor, spec):
    if not spec.shape:
        return np.array(descriptor.aligned[descriptor.offset], _bits(spec.dtype)).view(spec.dtype)
    if 0 in descriptor.shape:
        return np.empty(descriptor.shape, spec.dtype)
    return runtime.ranked_memref_to_numpy([descriptor]).copy().view(spec.dtype)


class Compiled:
    """A module's functions as machine code."""

    def __init__(self, module, folder):
        self.results = {
            function.name.value: flatten(tuple(map(from_type, function.type.results)))
            for function in functions(module.operation)
        }
        with ir.Context():
            lowered = ir.Module.parse(lower(module, folder))
            self.engine = ExecutionEngine(lowered, shared_libs=[str(RUNNER_UTILS)])

    def run(self, name, inputs):
        """The function's results, flattened. It must leave its inputs as they were."""
        specs = {f"result{i}": spec for i, spec in enumerate(self.results[name])}

        class Results(ctypes.Structure):
            _fields_ = [(field, _descriptor_type(spec)) for field, spec in specs.items()]

        arrays, results = [x.copy().view(_bits(x.dtype)) for x in inputs], Results()
        descriptors = [results, *map(runtime.get_ranked_memref_descriptor, arrays)]
        self.engine.invoke(name, *(ctypes.pointer(ctypes.pointer(x)) for x in descriptors))
        assert [x.tobytes() for x in arrays] == [x.tobytes() for x in inputs]
        return tuple(_to_array(getattr(results, field), spec) for field, spec in specs.items())


def assert_upstream_runs_cases_right(cases, folder):
    """Each case is a function of one module, since LLVM is slow on one large function."""
    assert cases
    with building() as module:
        for number, case in enumerate(cases):
            types = [to_type(TensorSpec(x.shape, x.dtype)) for x in case.inputs]
            function = start_function(f"case{number}", [(f"x{i}", x) for i, x in enumerate(types)])
            with ir.InsertionPoint(function.entry_block):
                result = case.build(iter(function.arguments))
            finish_function(function, [("y", result)])
    compiled = Compiled(module, folder)
    results = [compiled.run(f"case{number}", case.inputs) for number, case in enumerate(cases)]
    assert_cases_match(cases, results, [case.evaluate() for case in cases])
