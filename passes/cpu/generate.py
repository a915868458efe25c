"""Generates vector code for each kernel, and rearranges its constant operands to suit.

A kernel becomes a function for each phase, and a launcher that runs them on the pool. The
launcher takes the session, working memory, the call's operands and then its results, each tensor
as a pointer followed by its open extents. The kernel itself stays as a declaration, for the plan.
"""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any

from mlir import ir
from mlir.dialects import func

from baton.errors import OptionError
from baton.ir.dialect import make_elements, read_elements, users
from baton.ir.native import native
from baton.ir.target import HOST, Target
from baton.passes.cpu.machine import CpuMachine
from baton.passes.cpu.pointers import Pointer, pointer_type, stack_slots
from baton.passes.cpu.pool import Pool, run_in_parallel, task_inputs
from baton.passes.cpu.schedule import Task, Workspace
from baton.passes.cpu.services import copy, emit_services
from baton.passes.cpu.session import Fields, Header
from baton.passes.cpu.symbols import ModuleSymbols
from baton.passes.cpu.templates import schedule_kernel
from baton.passes.emit import Number, bounds, loop
from baton.passes.emit.addressing import index_value
from baton.passes.emit.index import Symbol, terms_of
from baton.passes.emit.numbers import INT64
from baton.passes.emit.scope import create, number_type
from baton.passes.host.registry import register_pass
from baton.passes.host.rewriter import Rewriter
from baton.passes.kernels.outline import defining_op, kernel_functions, require_module
from baton.passes.kernels.reader import read_kernel
from baton.passes.kernels.stages import Array, Generic, Procedure, Stage
from baton.passes.kernels.steps import Apply

DIALECTS = ("arith", "func", "llvm", "math", "scf", "vector")

SUMMARY = "baton.summary"
"""On a kernel's declaration, as JSON: its memory needs, and what a profile says of it."""

# Handing out jobs costs some hundred cycles, so they go out in lots of at least this many.
_CYCLES_PER_LOT = 6000


def launcher_name(kernel: str) -> str:
    return f"{kernel}_launch"


class _Generator:
    def __init__(self, symbols: ModuleSymbols, name: str, workspace: Workspace) -> None:
        self.symbols, self.name, self.workspace = symbols, name, workspace
        self.kernel = workspace.kernel
        self.nests, self.phases = schedule_kernel(workspace)

        # An argument that is read only through what was prepared from it need not be kept.
        reads = Counter(read.array for nest in self.nests for read in nest.reads)
        replaced = Counter(prepared.source for prepared in workspace.prepared.values())
        self.kept = [
            position
            for position, parameter in enumerate(self.kernel.parameters)
            if not (isinstance(parameter, Array) and 0 < replaced[parameter] == reads[parameter])
        ]
        self.slots: list[Any] = []
        for parameter in (self.kernel.parameters[position] for position in self.kept):
            self.slots.append(parameter)
            if isinstance(parameter, Array):
                self.slots += [atom for extent in parameter.shape for atom, _ in terms_of(extent)]
        self.slots += [*workspace.prepared, *self.kernel.results]

    def emit(self) -> None:
        for position, phase in enumerate(self.phases):
            with self.symbols.define(f"{self.name}_{position}", task_inputs()) as arguments:
                values, first, stop, scratch = arguments
                task = self._task(Fields(Pointer(values)), Pointer(scratch))
                last = bounds(phase.jobs)[1]
                with loop(
                    Number.of(stop).to_index(0, last), start=Number.of(first).to_index(0, last)
                ) as job:
                    phase.emit(task, (), job)

        types = [pointer_type(), pointer_type(), *map(_slot_type, self.slots)]
        with self.symbols.define(launcher_name(self.name), types) as arguments:
            values = Fields(stack_slots(len(arguments)))
            for slot, argument in enumerate(arguments):
                values[slot] = Pointer(argument)
            self._launch(Fields(Pointer(arguments[0])), values)

    def _launch(self, session: Fields, values: Fields) -> None:
        pointers = self._bind(values)
        for stage in (nest.root for nest in self.nests if isinstance(nest.root, Procedure)):
            for output, source in stage.copies.items():
                copy(
                    session, pointers[output], pointers[source], source.size * source.dtype.itemsize
                )
        for position, phase in enumerate(self.phases):
            grain = math.ceil(_CYCLES_PER_LOT / max(phase.work, 1))
            run_in_parallel(session, f"{self.name}_{position}", values.start, phase.jobs, grain)

    def _bind(self, values: Fields) -> dict[Array, Pointer]:
        """Load the arguments. Each symbol stands for its own until the next function binds it."""
        shared = values.pointer(1)
        pointers = {a: (shared + offset).of(a.dtype) for a, offset in self.workspace.shared.items()}
        for slot, parameter in enumerate(self.slots, start=2):
            if isinstance(parameter, Array):
                pointers[parameter] = values.pointer(slot).of(parameter.dtype)
            elif isinstance(parameter, Symbol):
                parameter.emit = partial(index_value, values[slot].to_index())
        return pointers

    def _task(self, values: Fields, scratch: Pointer) -> Task:
        pointers = self._bind(values)
        pointers |= {
            a: (scratch + offset).of(a.dtype) for a, offset in self.workspace.private.items()
        }

        def fail(code: int) -> None:
            Fields(values.pointer(0)).post(Header.ERROR, code)

        task = Task(CpuMachine(self.workspace.target, self.symbols, fail), pointers)
        for slot, parameter in enumerate(self.slots, start=2):
            if isinstance(parameter, tuple):
                register, dtype = parameter
                task.numbers[register] = values.start.slot(slot, dtype).load()
        return task

    def summary(self) -> dict[str, Any]:
        arrays = [each for each in self.slots if isinstance(each, Array)]
        return {
            "working_bytes": self.workspace.shared_bytes,
            "scratch_bytes": self.workspace.private_bytes,
            "schedule": ", ".join(phase.name for phase in self.phases),
            "operations": sum(map(_operations, self.kernel.stages)),
            "bytes": sum(a.size * a.dtype.itemsize for a in arrays if isinstance(a.size, int)),
        }


def _slot_type(parameter: Any) -> ir.Type:
    if isinstance(parameter, Array):
        return pointer_type()
    return number_type(INT64 if isinstance(parameter, Symbol) else parameter[1])


def _operations(stage: Stage) -> int:
    """The arithmetic that a stage's definition calls for. A schedule may get by with less."""
    if not isinstance(stage, Generic) or not isinstance(
        count := math.prod((*stage.shape, *stage.extents)), int
    ):
        return 0
    return count * sum(
        1 + (step.name == "math.fma") for step in stage.body.walk() if isinstance(step, Apply)
    )


class _Constants:
    """Prepares each constant once, however many calls take it."""

    def __init__(self, generator: _Generator) -> None:
        self.generator = generator
        self.made: dict[tuple[Array, ir.Attribute | None], ir.Attribute] = {}

    def operands(self, call: ir.Operation) -> list[ir.Value]:
        operands, parameters = list(call.operands), self.generator.kernel.parameters
        prepared = []
        for array, recipe in self.generator.workspace.prepared.items():
            source = (
                operands[parameters.index(recipe.source)].owner.attributes["value"]
                if recipe.source
                else None
            )
            if (array, source) not in self.made:
                data = (
                    recipe.compute(read_elements(source))
                    if source is not None
                    else recipe.compute()
                )
                self.made[array, source] = make_elements(data)
            elements = self.made[array, source]
            prepared.append(create("arith.constant", elements.type, value=elements))
        return [*(operands[position] for position in self.generator.kept), *prepared]


@register_pass("relay-generate-cpu", dialects=DIALECTS)
def generate_cpu(rewriter: Rewriter, *, target: Target = HOST, strict_math: bool = False) -> None:
    """Generate vector code for each outlined kernel, and the thread pool that runs it."""
    require_module(rewriter)
    if target.kind != "llvm":
        raise OptionError(f"the CPU back end needs an llvm target, not {target}")
    calls = defaultdict(list)
    for call in native.find_ops(rewriter.root, "func.call", []):
        calls[call.attributes["callee"].value].append(call.operation)

    symbols = ModuleSymbols(rewriter.root)
    Pool(symbols, target).emit()
    emit_services(symbols)
    for name, function in kernel_functions(rewriter.root).items():
        sites = calls[name]
        constants = [
            all(defining_op(call.operands[i], "arith.constant") for call in sites)
            for i in range(len(function.type.inputs))
        ]
        with rewriter.at(function):
            generator = _Generator(
                symbols, name, Workspace(read_kernel(function, constants), target, strict_math)
            )
            generator.emit()
        _redirect(rewriter, generator, function, sites)


def _redirect(
    rewriter: Rewriter, generator: _Generator, function: func.FuncOp, calls: Sequence[ir.Operation]
) -> None:
    constants = _Constants(generator)
    for call in calls:
        old = list(call.operands)
        with rewriter.at(call):
            native.set_operands(call, constants.operands(call))
        for value in dict.fromkeys(old):
            if (op := defining_op(value, "arith.constant")) and not users(value):
                rewriter.erase(op)
    rewriter.take_body(function.body)
    if calls:
        signature = [operand.type for operand in calls[0].operands], function.type.results
        function.attributes["function_type"] = ir.TypeAttr.get(ir.FunctionType.get(*signature))
    function.attributes[SUMMARY] = ir.StringAttr.get(json.dumps(generator.summary()))
