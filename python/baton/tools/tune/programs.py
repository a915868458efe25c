"""A candidate as a small program of its own, which any process can compile."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from mlir import ir
from mlir.dialects import func

from baton.driver.build import build_plan
from baton.driver.options import Options
from baton.ir.dialect import DYNAMIC, TensorSpec, read_elements, spec_of
from baton.ir.dialect.types import is_float
from baton.ir.index import Size
from baton.ir.module import ENTRY, finish_function, functions, parse_module, start_function
from baton.ir.target import Target
from baton.passes.codegen.emit.scope import inside
from baton.passes.codegen.kernels.calls import CalledKernel
from baton.passes.codegen.kernels.kernel_sizes import KernelSizes
from baton.passes.codegen.kernels.outline import KERNEL
from baton.passes.codegen.kernels.shapes import defining_op, is_index, is_tensor
from baton.passes.linalg.compute import compute, total
from baton.passes.linalg.tensor import IRTensor, table, tensor_type
from baton.runtime.manifest import Manifest
from baton.runtime.plan import Plan
from baton.runtime.weights import WeightStore
from baton.tools.tune.open_kernels import OpenCall
from baton.tuning.space import ConfigEntity, Workload

SET_UP = "set-up"
"""Names the steps that only bring the caches into the state that they have inside the model."""

FILLER = "filler"
"""The input that is read to push everything else out of the caches."""

MOST_COLD_BYTES = 64 << 20
"""Reading this much filler empties every cache that a core can count on."""
_FILLER_ROW = 1 << 14
_MOST_KEPT_ELEMENTS = 1 << 16


@dataclass(frozen=True)
class Program:
    """`text` is a function on tensors. `constants` has, by position, each constant operand's data,
    or None where random data will do. `cold_bytes` of other memory are read before each run."""

    text: str
    target: str
    flags: Mapping[str, bool] = field(default_factory=dict)
    constants: Mapping[int, np.ndarray | None] = field(default_factory=dict)
    configs: Mapping[Workload, ConfigEntity] = field(default_factory=dict)
    cold_bytes: int = 0


@dataclass(frozen=True)
class Compiled:
    """A plan in a form that can be pickled."""

    manifest: Manifest
    code: bytes
    weights: Sequence[np.ndarray]

    def plan(self) -> Plan:
        return Plan(self.manifest, self.code, WeightStore().add(self.weights))


def sample(shape: Sequence[Any], dtype: np.dtype, seed: int) -> np.ndarray:
    """Random data for a kernel. Floats are small, so that they saturate nothing.

    An integer may be a divisor, so none is 0. A wide one may be an index, so it is 1 or -1.
    """
    generator = np.random.default_rng(seed)
    if is_float(dtype):
        return np.asarray((generator.random(shape, np.float32) - 0.5) / 2).astype(dtype)
    wide = (1, -1) if dtype.kind == "i" else (1,)
    choices = (0, 1) if dtype.kind == "b" else range(1, 8) if dtype.itemsize < 4 else wide
    return np.asarray(generator.choice(choices, shape)).astype(dtype)


def program_of_kernel(called: CalledKernel, options: Options) -> Program | None:
    """The kernel as a program of its own, or None if only the data decides its sizes."""
    operands = list(called.calls[0].operands) if called.calls else []
    sizes = KernelSizes(called.function)
    if sizes.sizes and sizes.are_measured:
        can_call = all(is_tensor(x) or is_index(x) for x in operands)
    else:
        can_call = all(is_tensor(x) and spec_of(x).is_static for x in operands)
    if not operands or not can_call:
        return None
    constants = {}
    for position, operand in enumerate(operands):
        if is_tensor(operand) and (op := defining_op(operand, "arith.constant")):
            data = read_elements(op.attributes["value"])
            # A table of indices, or a variance, cannot be just anything.
            is_kept = data.size <= _MOST_KEPT_ELEMENTS and (
                data.ndim < 2 or not is_float(data.dtype)
            )
            constants[position] = data.copy() if is_kept else None
    flags = {name: getattr(options, name) for name in ("strict_math", "tf32", "emulate")}
    text = called.function.operation.get_asm(use_local_scope=True)
    return Program(text, str(options.target), flags, constants)


def compile_program(program: Program) -> Compiled:
    module = parse_module(program.text)
    with module.context, ir.Location.unknown(), ir.InsertionPoint(module.body):
        _add_entry(functions(module)[0], program)
    flags: Any = program.flags
    options = Options(
        Target.parse(program.target),
        opt_level=0,
        is_lowered=True,
        configs=program.configs.get,
        **flags,
    )
    plan = build_plan(module, {}, options, WeightStore())
    return Compiled(plan.manifest, plan.code, [weight.data for weight in plan.weights])


def _type_of(spec: TensorSpec) -> ir.Type:
    return tensor_type([Size("?").index if n == DYNAMIC else n for n in spec.shape], spec.dtype)


def _add_entry(kernel: func.FuncOp, program: Program) -> None:
    """Adds an entry that calls the kernel as a model would: inputs in the cache, weights not."""
    if KERNEL in kernel.attributes:
        del kernel.attributes[KERNEL]
    call = OpenCall(kernel)
    specs = {i: spec_of(x) for i, x in enumerate(kernel.arguments) if is_tensor(x)}
    varying = [(i, spec) for i, spec in specs.items() if i not in program.constants]
    inputs = call.inputs | {f"x{i}": spec for i, spec in varying}
    if rows := math.ceil(program.cold_bytes / 4 / _FILLER_ROW):
        inputs[FILLER] = TensorSpec((rows, _FILLER_ROW), np.dtype(np.float32))
        varying.append((-1, inputs[FILLER]))
    entry = start_function(ENTRY, [(name, _type_of(spec)) for name, spec in inputs.items()])
    call.name_sizes(entry, varying)
    arguments = dict(zip(inputs, entry.arguments, strict=True))
    given = {n: IRTensor.of(arguments[n], x.dtype) for n, x in inputs.items() if x.is_static}

    def operand(position: int) -> ir.Value:
        if not (spec := specs.get(position)):
            return call.index(position)
        if not spec.is_static:
            return arguments[f"x{position}"]
        if position not in program.constants:
            return compute(spec.shape, spec.dtype, given[f"x{position}"].stored).value
        data = program.constants[position]
        return table(sample(spec.shape, spec.dtype, position) if data is None else data).value

    outputs = []
    with inside(entry.entry_block, isolated=True):
        with ir.Location.name(SET_UP):
            if rows:
                sums = total([rows], np.float32, [_FILLER_ROW], lambda i, k: given[FILLER][*i, *k])
                outputs.append(("unused", sums.value))
            operands = list(map(operand, range(len(kernel.arguments))))
        outputs += [(f"y{i}", each) for i, each in enumerate(func.CallOp(kernel, operands).results)]
    finish_function(entry, outputs)
