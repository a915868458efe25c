"""Turns a function on tensors into a plan: calls of its kernels on buffers in one arena."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from mlir import ir
from mlir.dialects import func

from baton.errors import UnsupportedError
from baton.ir.dialect import DYNAMIC, TensorSpec, dtype_of, shape_of, spec_of, users
from baton.ir.formulas import read_formulas, write_formula
from baton.ir.index import typical
from baton.ir.module import input_names, output_names
from baton.ir.native import native
from baton.ir.sizes import Sizes
from baton.passes.codegen.emit import Idx, Number, linearize, number
from baton.passes.codegen.emit.addressing import as_index, index_value
from baton.passes.codegen.emit.numbers import BOOL
from baton.passes.codegen.emit.scope import inside, perform, with_regions
from baton.passes.codegen.kernels.generated_module import GeneratedModule
from baton.passes.codegen.kernels.kernel_sizes import read_call_formula, size_name
from baton.passes.codegen.kernels.pointers import Pointer, pointer_type
from baton.passes.codegen.kernels.records import PLAN_INFO, Record, get_record, set_record
from baton.passes.codegen.kernels.shapes import (
    Shapes,
    defining_op,
    is_index,
    is_tensor,
    result_extents,
)
from baton.passes.codegen.plan.arena import aligned, base_of, byte_size, plan_arena
from baton.passes.codegen.plan.heap import Holders
from baton.passes.codegen.plan.hosts import MAKERS, find_hosts
from baton.passes.graph.cache import STATE
from baton.passes.graph.scopes import block_of
from baton.passes.host.rewriter import located
from baton.passes.linalg.signature import declared_specs

WEIGHTS = "baton.weights"
"""On a plan: the weights that it takes, in order."""

# Unlike a view, these are done with their operands once they have run.
_READERS = ("func.call", "tensor.dim", "tensor.extract")


def read_plan(function: ir.Operation) -> Record:
    """The fields of the manifest that planning decides, in the form that an artifact stores."""
    if not (plan := get_record(function, PLAN_INFO)):
        raise UnsupportedError(f"@{function.attributes['sym_name'].value} is not a plan")
    # Only a CPU has a session. A GPU's plan calls its regions by name, not by position.
    if "session_bytes" not in plan and isinstance(plan["regions"], list):
        plan["regions"] = {region.pop("function"): region for region in plan["regions"]}
    return plan


@dataclass(frozen=True)
class Buffer:
    pointer: Pointer
    shape: tuple[Idx, ...]

    @property
    def bytes(self) -> Idx:
        return math.prod(self.shape) * self.pointer.dtype.itemsize


def _has_open_type(value: ir.Value) -> bool:
    return is_tensor(value) and not value.type.has_static_shape


def _holds_extents(tensor: ir.Value) -> bool:
    """Whether it is a reshape's new shape, which `canonicalize` may have made a constant."""
    return isinstance(tensor.type.element_type, ir.IndexType)


def _open_extents(value: ir.Value, buffer: Buffer) -> list[Idx]:
    return [n for n, typed in zip(buffer.shape, shape_of(value), strict=True) if typed == DYNAMIC]


def _shape(value: ir.Value, extents: Iterator[ir.Value]) -> tuple[Idx, ...]:
    return tuple(as_index(next(extents), 0) if n == DYNAMIC else n for n in shape_of(value))


def _last(block: ir.Block) -> ir.Operation:
    return block.operations[len(block.operations) - 1].operation


class Planner(ABC):
    def __init__(
        self,
        generated: GeneratedModule,
        summaries: dict[str, Any],
        body: ir.Block,
        sizes: Sizes | None = None,
    ) -> None:
        """With `sizes`, the inputs are followed by one more port, for their open extents."""
        self.generated, self.summaries, self.body = generated, summaries, body
        self.shapes = Shapes(body, sizes)
        self._is_on_heap = self.shapes.depends_on_data
        self.holders = Holders(self._is_on_heap)
        self.buffers: dict[ir.Value, Buffer] = {}
        self.weights: dict[ir.Attribute, int] = {}
        self.steps: list[dict[str, Any]] = []
        self.results = list(_last(body).operands)
        self.first_output = len(body.arguments) + (sizes is not None)
        # Without sizes nothing is measured, so the caller has no place for an output with a `?`.
        self.placed = [
            x for x in self.results if not self._is_on_heap(x) and (sizes or not _has_open_type(x))
        ]
        # An op writes straight into an output, unless something else must go there.
        self.outputs: dict[ir.Value, int] = {}
        for position, result in enumerate(self.results):
            base = base_of(result)
            if defining_op(base, *MAKERS) and not self._is_on_heap(base) and result in self.placed:
                self.outputs.setdefault(base, self.first_output + position)
        self.hosts = find_hosts(body, self.shapes, lambda op: self._summary(op).get("overwritable"))
        self._places: dict[ir.Value, Pointer] = {}
        self._state_blocks: dict[ir.Value, ir.Block] = {}
        """For each value that lies in the memory of a loop's state, the block that defines it."""
        self._finished_readers: set[ir.Operation] = set()
        self.arena = plan_arena(
            body, self.shapes, set(self.outputs), self.hosts, self._arena_working_bytes
        )
        every = [x.operation for op in body for x in (op, *native.find_ops(op, "", []))]
        calls = (op for op in every if op.name == "func.call")
        self._working = {call: self.bytes_of(call, "working") for call in calls}
        self.scratch_bytes = {self.bytes_of(call, "scratch"): None for call in self._working}
        # Emitting moves and replaces the ops from which shapes are read, so all are read first.
        for op in every:
            for value in (*op.operands, *op.results):
                self._is_on_heap(value)

    def bytes_of(self, call: ir.Operation, kind: str) -> Idx:
        """How much "working" or "scratch" memory a call needs."""
        summary = self._summary(call)
        formula = summary.get(f"{kind}_formula")
        more = read_call_formula(formula, call, self.shapes) if formula else 0
        return summary.get(f"{kind}_bytes", 0) + more

    def _arena_working_bytes(self, op: ir.Operation) -> Idx:
        size = self.bytes_of(op, "working")
        return size if self.shapes.sizes.is_measured(size) else 0

    def output_shapes(self) -> list[list[int | str | None]]:
        """For the manifest: a formula for a measured extent, and None for one that data decides."""
        return [
            [
                typed if typed != DYNAMIC else write_formula(n) if x in self.placed else None
                for typed, n in zip(shape_of(x), self.shapes.of(x), strict=True)
            ]
            for x in self.results
        ]

    def _summary(self, op: ir.Operation) -> dict[str, Any]:
        if op.name != "func.call":
            return {}
        if (name := op.attributes["callee"].value) not in self.summaries:
            raise UnsupportedError(f"the call of @{name} cannot be compiled; is it recursive?")
        return self.summaries[name]

    @abstractmethod
    def port(self, slot: int) -> Pointer:
        """The address of an input, an output or a weight. They are numbered in that order."""

    @abstractmethod
    def give_open(self, slot: int, buffer: Buffer) -> None:
        """Emits the return of an output whose shape depends on data."""

    @abstractmethod
    def launch(self, kernel: str, arguments: Sequence[ir.Value]) -> None:
        """Emits a call of a kernel, given its working memory and then its signature's slots."""

    @abstractmethod
    def copy(self, destination: Pointer, source: Pointer, size: Idx) -> None: ...

    @abstractmethod
    def allocate(self, size: Idx) -> Pointer:
        """Emits a heap allocation with one reference. The end of the run frees it at the latest."""

    @abstractmethod
    def reuse(self, old: Pointer, size: Idx) -> Pointer:
        """Emits code that shares `old` if it has only one reference, and otherwise allocates."""

    @abstractmethod
    def count_references(self, memory: Pointer, change: int) -> None: ...

    @abstractmethod
    def check(self, condition: Number, message: str) -> None: ...

    @abstractmethod
    def goes_on(self, holds: Number) -> Number:
        """A loop's condition, given its own test `holds`. It must be false after a failed check."""

    def emit_body(self, arena: Pointer) -> None:
        self.memory = arena
        for slot, argument in enumerate(self.body.arguments):
            pointer = self.port(slot).of(dtype_of(argument))
            self.buffers[argument] = Buffer(pointer, self.shapes.of(argument))
        # The outputs keep their references, since the caller has yet to collect them.
        self._emit_block(self.body)
        for slot, result in enumerate(self.results, start=self.first_output):
            buffer = self.buffers[result]
            if result not in self.placed:
                self.give_open(slot, buffer)
            elif self.outputs.get(base_of(result)) != slot:
                self.copy(self.port(slot), buffer.pointer, buffer.bytes)

    def describe(self, function: func.FuncOp, manifest: dict[str, Any]) -> None:
        """Attaches the plan's record and its weights to the emitted function."""
        known = {
            "arena_bytes": typical(self.arena.size),
            "errors": self.generated.errors,
            "steps": self.steps,
        }
        set_record(function, PLAN_INFO, manifest | known)
        function.attributes[WEIGHTS] = ir.ArrayAttr.get(list(self.weights))

    def _emit_block(
        self, block: ir.Block, inherited: Sequence[ir.Value] = ()
    ) -> tuple[list[ir.Value], list[ir.Value]]:
        """Emits a block. Returns its terminator's operands, and the holders still alive there."""
        *ops, terminator = (op.operation for op in block)
        ending = self.holders.last_uses(block, inherited)
        self._drop(ending[None])
        for op in ops:
            with located(op.location):
                if op.name == "scf.while":
                    self._loop(op, ending[op])
                elif op.name == "scf.if":
                    self._branch(op, ending[op])
                else:
                    self._emit_op(op, ending[op])
                    self._drop(ending[op])
            if op.name in _READERS:
                self._finished_readers.add(op)
        return list(terminator.operands), ending[terminator]

    def _drop(self, holders: Iterable[ir.Value]) -> None:
        for holder in holders:
            self.count_references(self.buffers[holder].pointer, -1)

    def _emit_op(self, op: ir.Operation, dying: Sequence[ir.Value]) -> None:
        operands = list(op.operands)
        match op.name:
            case "func.call":
                self._call(op, dying)
            case "arith.constant" if is_tensor(op.result) and _holds_extents(op.result):
                pass
            case "arith.constant" if is_tensor(op.result):
                weight = self.weights.setdefault(op.attributes["value"], len(self.weights))
                pointer = self.port(self.first_output + len(self.results) + weight)
                self.buffers[op.result] = Buffer(
                    pointer.of(dtype_of(op.result)), shape_of(op.result)
                )
            case "tensor.reshape":
                # A constant has no operands, but then no extent is open.
                typed = zip(shape_of(op.result), operands[1].owner.operands, strict=False)
                extents = iter([value for extent, value in typed if extent == DYNAMIC])
                self.buffers[op.result] = Buffer(
                    self._kept(operands[0], op.result), _shape(op.result, extents)
                )
            case "tensor.cast":
                pairs = zip(shape_of(op.result), self.buffers[operands[0]].shape, strict=True)
                shape = tuple(known if typed == DYNAMIC else typed for typed, known in pairs)
                self.buffers[op.result] = Buffer(self._kept(operands[0], op.result), shape)
            case "tensor.dim":
                axis = operands[1].owner.attributes["value"].value
                op.result.replace_all_uses_with(index_value(self.buffers[operands[0]].shape[axis]))
            case "tensor.extract":
                buffer = self.buffers[operands[0]]
                element = buffer.pointer.load(
                    linearize([*map(as_index, operands[1:])], buffer.shape)
                )
                op.result.replace_all_uses_with(element.bitcast(buffer.pointer.dtype).value)
            case "cf.assert":
                self.check(Number(operands[0], BOOL), op.attributes["msg"].value)
            case "tensor.from_elements":
                pass
            case _ if len(op.regions) or any(map(is_tensor, (*operands, *op.results))):
                raise UnsupportedError(f"{op.name} cannot be compiled")
            case _:
                ir.InsertionPoint.current.insert(op.detach_from_parent())

    def _kept(self, source: ir.Value, view: ir.Value) -> Pointer:
        """The memory for a view of `source`. A dynamic view of a static tensor is copied to the
        heap, since it may outlive the source's part of the arena."""
        buffer = self.buffers[source]
        if self._is_on_heap(source) or not self._is_on_heap(view):
            return buffer.pointer
        pointer = self.allocate(buffer.bytes).of(buffer.pointer.dtype)
        self.copy(pointer, buffer.pointer, buffer.bytes)
        return pointer

    def _place(self, value: ir.Value) -> Buffer:
        if (host := self.hosts.get(value, value)) not in self._places:
            is_output = host in self.outputs
            self._places[host] = (
                self.port(self.outputs[host])
                if is_output
                else self.memory + self.arena.offsets[host]
            )
        return Buffer(self._places[host].of(dtype_of(value)), self.shapes.of(value))

    def _is_dying_state(self, value: ir.Value, op: ir.Operation) -> bool:
        """Whether `op` may update a loop's state in place, since it is the last to read `value`.

        A loop that fills a buffer row by row would otherwise copy all of it in every iteration.
        """
        if value not in self._state_blocks or self._state_blocks[value] != block_of(op):
            return False
        return [user for user in users(value) if user not in self._finished_readers] == [op]

    def _take_state(self, result: ir.Value, operand: ir.Value, op: ir.Operation) -> bool:
        """Gives `result` the memory of `operand`, if that is such a state."""
        if is_taken := self._is_dying_state(operand, op) and result.type == operand.type:
            self.buffers[result], self._state_blocks[result] = self.buffers[operand], block_of(op)
        return is_taken

    def _allocate_result(self, call: ir.Operation, size: Idx, dying: Sequence[ir.Value]) -> Pointer:
        """Memory for a dynamic result: that of an operand at its last use, if the kernel can update
        it in place, or else a new allocation."""
        if (position := self._summary(call).get("overwritable")) is not None:
            holders = list(map(self.holders.of, call.operands))
            if (holder := holders[position]) in dying and holders.count(holder) == 1:
                return self.reuse(self.buffers[holder].pointer, size)
        return self.allocate(size)

    def _arguments(self, operands: Sequence[ir.Value], sizes: int | None) -> Iterator[ir.Value]:
        """A kernel that takes some sizes works out all other extents from them."""
        for position, operand in enumerate(operands):
            if is_tensor(operand):
                yield (buffer := self.buffers[operand]).pointer.value
                if not sizes:
                    yield from (number(n).value for n in _open_extents(operand, buffer))
            elif not is_index(operand):
                yield operand
            elif not sizes or position < sizes:
                yield number(as_index(operand)).value

    def _call(self, op: ir.Operation, dying: Sequence[ir.Value]) -> None:
        name, operands = op.attributes["callee"].value, list(op.operands)
        working = None
        if not self.shapes.sizes.is_measured(self._working[op]):
            sizes = {size_name(i): as_index(x) for i, x in enumerate(takewhile(is_index, operands))}
            working = self.allocate(*read_formulas(self.summaries[name]["working_formula"], sizes))
        arguments = [(working or self.memory + self.arena.offsets[op]).value]
        arguments += self._arguments(operands, self.summaries[name].get("sizes"))

        extents, position = iter(result_extents(op)), self._summary(op).get("overwritable")
        for result in op.results:
            if self._is_on_heap(result):
                shape, dtype = _shape(result, extents), dtype_of(result)
                pointer = self._allocate_result(op, math.prod(shape) * dtype.itemsize, dying)
                self.buffers[result] = Buffer(pointer.of(dtype), shape)
            elif position is None or not self._take_state(result, operands[position], op):
                self.buffers[result] = self._place(result)
            arguments.append(self.buffers[result].pointer.value)
        self.launch(name, arguments)
        if working:
            self.count_references(working, -1)

        nodes = list(dict.fromkeys(native.location_names(op.location)))
        keys = "schedule", "operations", "bytes", "weight_bytes", "products_per_lane"
        described = {key: value for key, value in self.summaries[name].items() if key in keys}
        self.steps.append(
            {"kernel": name, "nodes": nodes, "result": str(spec_of(op.results[0])), **described}
        )

    # A branch's or a loop's results with static shapes have fixed places, and are copied there.
    # Any other is carried as values: a tensor's are its address and its open extents, and it
    # takes a reference with it.

    def _carried_types(self, values: Sequence[ir.Value]) -> list[ir.Type]:
        types = []
        for value in values:
            if self._is_on_heap(value):
                types += [pointer_type(), *[ir.IndexType.get()] * shape_of(value).count(DYNAMIC)]
            elif not is_tensor(value):
                types.append(value.type)
        return types

    def _send(
        self, values: Sequence[ir.Value], results: Sequence[ir.Value], spare: Pointer | None = None
    ) -> list[ir.Value]:
        """Passes `values` on to a branch's or a loop's `results`, and returns the values to yield.

        A value that would be overwritten before it is copied is first moved to `spare`.
        """
        carried, copies = [], []
        places = {self.buffers[r].pointer.value for r in results if r in self.buffers}
        for value, result in zip(values, results, strict=True):
            if self._is_on_heap(result):
                buffer = self.buffers[value]
                if self._is_on_heap(value):
                    self.count_references(buffer.pointer, 1)
                carried += [
                    self._kept(value, result).value,
                    *map(index_value, _open_extents(value, buffer)),
                ]
            elif not is_tensor(value):
                carried.append(value)
            elif self.buffers[value].pointer.value != self.buffers[result].pointer.value:
                source = self.buffers[value].pointer
                if spare and source.value in places:
                    self.copy(spare, source, byte_size(value))
                    source, spare = spare, spare + aligned(byte_size(value))
                copies.append((self.buffers[result].pointer, source, byte_size(value)))
        for destination, source, size in copies:
            self.copy(destination, source, size)
        return carried

    def _emit_and_yield(
        self,
        block: ir.Block,
        results: Sequence[ir.Value],
        spare: Pointer | None = None,
        inherited: Sequence[ir.Value] = (),
    ) -> None:
        yielded, holders = self._emit_block(block, inherited)
        carried = self._send(yielded, results, spare)
        self._drop(holders)
        perform("scf.yield", *carried)

    def _receive(
        self, values: Sequence[ir.Value], results: Sequence[ir.Value], carried: Sequence[ir.Value]
    ) -> None:
        remaining = iter(carried)
        for value, result in zip(values, results, strict=True):
            if self._is_on_heap(value):
                self.buffers[value] = Buffer(
                    Pointer(next(remaining), dtype_of(value)), _shape(value, remaining)
                )
            elif is_tensor(value):
                self.buffers[value] = self.buffers[result]
            else:
                value.replace_all_uses_with(next(remaining))

    def _place_results(self, op: ir.Operation) -> list[ir.Value]:
        results = list(op.results)
        self.buffers.update(
            {r: self._place(r) for r in results if is_tensor(r) and not self._is_on_heap(r)}
        )
        return results

    def _branch(self, op: ir.Operation, dying: Sequence[ir.Value]) -> None:
        results = self._place_results(op)
        inherited = [each for each in dying if each not in results]
        branch, blocks = with_regions(
            "scf.if", self._carried_types(results), [op.operands[0]], [], []
        )
        for region, block in zip(op.regions, blocks, strict=True):
            with inside(block):
                if len(region.blocks):
                    self._emit_and_yield(region.blocks[0], results, inherited=inherited)
                else:
                    self._drop(inherited)
                    perform("scf.yield")
        self._receive(results, results, branch.results)
        self._drop(each for each in dying if each in results)

    def _loop(self, op: ir.Operation, dying: Sequence[ir.Value]) -> None:
        results, (test, step) = self._place_results(op), (region.blocks[0] for region in op.regions)
        fixed = [i for i, x in enumerate(results) if is_tensor(x) and not self._is_on_heap(x)]
        for position in fixed:
            self._take_state(results[position], op.operands[position], op)
            self._state_blocks[step.arguments[position]] = step
        if list(_last(test).operands)[1:] != list(test.arguments):
            raise UnsupportedError("a loop's test must pass its state on unchanged")
        types, initial = self._carried_types(results), self._send(list(op.operands), results)
        # A first value that the loop does not otherwise read need not outlast the first iteration.
        kept = {*self.holders.inside(op), *results} if dying else set()
        self._drop(each for each in dying if each not in kept)
        loop, (before, after) = with_regions("scf.while", types, initial, types, types)
        with inside(before):
            self._receive(list(test.arguments), results, before.arguments)
            (condition, *_), _ = self._emit_block(test)
            holds = self.goes_on(Number(condition, BOOL))
            perform("scf.condition", holds.value, *before.arguments)
        with inside(after):
            self._receive(list(step.arguments), results, after.arguments)
            self._emit_and_yield(step, results, self.memory + self.arena.offsets[op])
        self._receive(results, results, loop.results)
        self._drop(each for each in dying if each in kept)


def interface_of(function: func.FuncOp) -> dict[str, Any]:
    """The inputs and outputs, for the manifest. An input's open axes have their sizes' names."""
    inputs = declared_specs(function, "arg_attrs", list(function.arguments))
    outputs = declared_specs(function, "res_attrs", list(_last(function.entry_block).operands))
    names, sizes = input_names(function), Sizes.of(function)
    unfixed = [name for name, spec in zip(names, inputs, strict=True) if not spec.is_static]
    if unfixed and not sizes:
        raise UnsupportedError(f"these inputs need fixed shapes: {', '.join(unfixed)}")
    interface = {
        "inputs": list(map(_describe_tensor, names, inputs)),
        "outputs": list(map(_describe_tensor, output_names(function), outputs)),
    }
    for described, shape in zip(interface["inputs"], sizes.inputs if sizes else (), strict=False):
        described["shape"] = list(shape)
    if state := get_record(function, STATE):
        return interface | {"state": state}
    return interface


def _describe_tensor(name: str, spec: TensorSpec) -> dict[str, Any]:
    shape = [None if extent == DYNAMIC else extent for extent in spec.shape]
    return {"name": name, "dtype": spec.dtype.name, "shape": shape}
