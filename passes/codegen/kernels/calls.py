"""A compiled kernel's signature, and the rewriting of its calls to match it."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from mlir import ir
from mlir.dialects import func

from baton.ir.dialect import frozen, make_elements, read_elements, users
from baton.ir.index import Idx, Symbol, typical
from baton.ir.native import native
from baton.passes.codegen.emit.numbers import INT64
from baton.passes.codegen.emit.scope import create, number_type
from baton.passes.codegen.kernels.listing import list_kernel
from baton.passes.codegen.kernels.outline import kernel_functions
from baton.passes.codegen.kernels.placement import Launch, Nest
from baton.passes.codegen.kernels.pointers import pointer_type
from baton.passes.codegen.kernels.reader import read_kernel
from baton.passes.codegen.kernels.records import KERNEL_INFO, Record, set_record
from baton.passes.codegen.kernels.shapes import defining_op
from baton.passes.codegen.kernels.stages import Array, Generic, Kernel, Procedure, Stage
from baton.passes.codegen.kernels.statements import Apply, Position
from baton.passes.host.rewriter import Rewriter
from baton.passes.host.weights import replace_weights
from baton.passes.linalg.kernels_to_scf import kernels_from_scf

# Weights are prepared in batches, so that each reuses the memory of those that the last replaced.
_BYTES_PREPARED_AT_ONCE = 16 << 20

# Finding what can be freed takes a look at the whole module.
_FEWEST_BYTES_FREED = 4 << 20


def launcher_name(kernel: str) -> str:
    return f"{kernel}_launch"


@dataclass(frozen=True)
class Prepared:
    """A constant computed at compile time from the argument `source`, such as packed weights.

    Constants with the same `reader` together replace one read of `source`. That happens when strips
    of different sizes each pack it in their own way. A spare one is read only for rare data.
    """

    source: Array | None
    compute: Callable[..., np.ndarray]
    reader: Stage | None
    is_spare: bool


@dataclass
class Preparations:
    """The constants that a kernel's templates ask to have computed at compile time."""

    kernel: Kernel
    prepared: dict[Array, Prepared] = field(default_factory=dict, kw_only=True)

    def prepare(
        self,
        shape: Position,
        dtype: np.dtype,
        source: Array | None,
        compute: Callable[..., np.ndarray],
        reader: Stage | None = None,
        is_spare: bool = False,
    ) -> Array:
        """A new constant array, whose data is `compute(source's data)`. See `Prepared`."""
        array = Array(shape, dtype, is_constant=True)
        self.prepared[array] = Prepared(source, compute, reader, is_spare)
        return array


class Signature:
    """A launcher's parameters. `slots` lists the sizes, the operands, the prepared constants and
    the results. A kernel without sizes takes each operand's open extents after it."""

    def __init__(self, preparations: Preparations, nests: Sequence[Nest]) -> None:
        self.kernel, self.prepared, self.nests = preparations.kernel, preparations.prepared, nests
        # An argument that is read only through what was prepared from it need not be kept.
        reads = Counter(read.array for nest in nests for read in nest.reads)
        readers = {(each.source, each.reader or array) for array, each in self.prepared.items()}
        replaced = Counter(source for source, _ in readers)
        self.kept = [
            position
            for position, parameter in enumerate(self.kernel.parameters)
            if not (isinstance(parameter, Array) and 0 < replaced[parameter] == reads[parameter])
        ]
        self.slots: list[Any] = list(self.kernel.sizes)
        for parameter in (self.kernel.parameters[position] for position in self.kept):
            if not self.kernel.sizes and isinstance(parameter, Array):
                self.slots += [parameter, *self.kernel.passed_extents[parameter]]
            elif not self.kernel.sizes or not isinstance(parameter, Symbol):
                self.slots.append(parameter)
        self.slots += [*self.prepared, *self.kernel.results]
        self._made: dict[tuple[Array, ir.Attribute | None], ir.Attribute] = {}

    def operands(self, call: ir.Operation) -> list[ir.Value]:
        """The new operands of `call`. A constant that several calls share is prepared once."""
        operands, prepared = list(call.operands), []
        for array, recipe in self.prepared.items():
            source = None
            if recipe.source:
                constant = operands[self.kernel.parameters.index(recipe.source)]
                source = constant.owner.attributes["value"]
            if (array, source) not in self._made:
                arguments = [] if source is None else [read_elements(source)]
                self._made[array, source] = make_elements(frozen(recipe.compute(*arguments)))
            elements = self._made[array, source]
            prepared.append(create("arith.constant", elements.type, value=elements))
        return [*(operands[position] for position in self.kept), *prepared]

    def overwritable(self) -> int | None:
        """The position of the operand that the kernel could update in place, if there is one."""
        stages, results = self.kernel.stages, self.kernel.results
        last = results[0].producer if len(results) == 1 else None
        source = last.copies.get(results[0]) if isinstance(last, Procedure) else None
        operands = [self.kernel.parameters[position] for position in self.kept]
        is_read = any(read.array is source for stage in stages for read in stage.reads)
        if source is None or is_read or source not in operands or source.size != results[0].size:
            return None
        return operands.index(source)

    def initial_copies(self) -> Iterator[tuple[Array, Array, Idx]]:
        """Each output that a procedure needs copied first, with its source and size in bytes."""
        for stage in (nest.root for nest in self.nests if isinstance(nest.root, Procedure)):
            for output, source in stage.copies.items():
                yield output, source, source.size * source.dtype.itemsize

    def costs(self) -> dict[str, int]:
        """The kernel's counts of operations and of bytes accessed, for a profile."""
        spares = {array for array, each in self.prepared.items() if each.is_spare}
        arrays = [each for each in self.slots if isinstance(each, Array) and each not in spares]
        touched = {each: self._elements_touched(each) * each.dtype.itemsize for each in arrays}
        return {
            "operations": sum(map(operations_of, self.kernel.stages)),
            "bytes": sum(touched.values()),
            "weight_bytes": sum(count for array, count in touched.items() if array.is_constant),
        }

    def _elements_touched(self, array: Array) -> int:
        """An estimate of the elements accessed. A gather or a slice reads only some."""
        size = typical(array.size)
        readers = [nest for nest in self.nests for read in nest.reads if read.array is array]
        counts = [_iterations_of(nest.anchor or nest.root) for nest in readers]
        return min(size, sum(counts)) if counts and all(counts) else size


def slot_type(parameter: Any) -> ir.Type:
    if isinstance(parameter, Array):
        return pointer_type()
    return number_type(INT64 if isinstance(parameter, Symbol) else parameter[1])


def _iterations_of(stage: Stage) -> int:
    """How often a stage's body runs, with any open extent at its hint."""
    count = math.prod((*stage.shape, *stage.extents)) if isinstance(stage, Generic) else 0
    return typical(count)


def operations_of(stage: Stage) -> int:
    """The stage's count of arithmetic operations, by its definition. Winograd does fewer."""
    if not isinstance(stage, Generic):
        return 0
    return _iterations_of(stage) * sum(
        1 + (each.name == "math.fma") for each in stage.body.walk() if isinstance(each, Apply)
    )


@dataclass(frozen=True)
class CalledKernel:
    """An outlined kernel's function, and all the calls of it."""

    name: str
    function: func.FuncOp
    calls: Sequence[ir.Operation]

    def read(self) -> Kernel:
        constants = [
            all(defining_op(call.operands[i], "arith.constant") for call in self.calls)
            for i in range(len(self.function.type.inputs))
        ]
        kernel = read_kernel(self.function, constants)
        for position, array in enumerate(kernel.parameters):
            if isinstance(array, Array) and array.is_constant:
                values = (call.operands[position].owner.attributes["value"] for call in self.calls)
                kernel.constants[array] = list(map(read_elements, values))
        return kernel

    def declare(
        self, rewriter: Rewriter, signature: Signature, launches: Sequence[Launch], memory: Record
    ) -> None:
        """Reduces the kernel's function to a declaration with a record, and updates its calls."""
        function = self.function
        call_bytes = sum(array.typical_bytes for array in signature.prepared)
        count = max(_BYTES_PREPARED_AT_ONCE // max(call_bytes, 1), 1)
        for calls in (self.calls[i : i + count] for i in range(0, len(self.calls), count)):
            update = partial(_update_calls, rewriter, signature, calls)
            if len(calls) * call_bytes >= _FEWEST_BYTES_FREED:
                replace_weights(rewriter.root, update)
            else:
                update()
        rewriter.take_body(function.body)
        if self.calls:
            types = [operand.type for operand in self.calls[0].operands], function.type.results
            function.attributes["function_type"] = ir.TypeAttr.get(ir.FunctionType.get(*types))
        record = memory | signature.costs()
        record["products_per_lane"] = max((x.products_per_lane for x in launches), default=1)
        record["overwritable"] = signature.overwritable()
        record["sizes"] = len(signature.kernel.sizes) or None
        record["schedule"] = ", ".join(launch.name for launch in launches)
        record["listing"] = list_kernel(signature.kernel, signature.nests, launches)
        set_record(function, KERNEL_INFO, record)


def _update_calls(rewriter: Rewriter, signature: Signature, calls: Sequence[ir.Operation]) -> None:
    for call in calls:
        old = list(call.operands)
        with rewriter.at(call):
            native.set_operands(call, signature.operands(call))
        for value in dict.fromkeys(old):
            if (op := defining_op(value, "arith.constant")) and not users(value):
                rewriter.erase(op)


def called_kernels(rewriter: Rewriter) -> Iterator[CalledKernel]:
    kernels_from_scf(rewriter)
    calls = defaultdict(list)
    for call in native.find_ops(rewriter.root, "func.", [], ["func.call"]):
        calls[call.attributes["callee"].value].append(call.operation)
    for name, function in kernel_functions(rewriter.root).items():
        yield CalledKernel(name, function, calls[name])
