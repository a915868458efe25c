"""The straight-line part of a plan: where each tensor lies, and the calls of its kernels."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from mlir import ir

from baton.errors import UnsupportedError
from baton.ir.dialect import DYNAMIC, dtype_of, shape_of, spec_of, users
from baton.ir.formulas import read_formulas, write_formula
from baton.ir.native import native
from baton.ir.sizes import Sizes
from baton.passes.codegen.emit import Idx, Number, linearize, number
from baton.passes.codegen.emit.addressing import as_index, index_value
from baton.passes.codegen.emit.numbers import BOOL
from baton.passes.codegen.kernels.generated_module import GeneratedModule
from baton.passes.codegen.kernels.kernel_sizes import read_call_formula, size_name
from baton.passes.codegen.kernels.pointers import Pointer
from baton.passes.codegen.kernels.shapes import (
    Shapes,
    defining_op,
    is_index,
    is_tensor,
    result_extents,
)
from baton.passes.codegen.plan.arena import base_of, plan_arena
from baton.passes.codegen.plan.heap import Holders
from baton.passes.codegen.plan.hosts import MAKERS, find_hosts
from baton.passes.graph.scopes import block_of


@dataclass(frozen=True)
class Buffer:
    """Where a tensor lies in a run, and its shape."""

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


def open_extents(value: ir.Value, buffer: Buffer) -> list[Idx]:
    """The buffer's extents on the axes that have a `?` in the value's type."""
    return [n for n, typed in zip(buffer.shape, shape_of(value), strict=True) if typed == DYNAMIC]


def shape_from(value: ir.Value, extents: Iterator[ir.Value]) -> tuple[Idx, ...]:
    """The value's shape, with the next of `extents` for each `?` in its type."""
    return tuple(as_index(next(extents), 0) if n == DYNAMIC else n for n in shape_of(value))


class StepPlanner(ABC):
    """Gives each tensor its buffer, and emits the ops that have no regions.

    `summaries` has the record of each kernel and region, by name. The abstract methods are what
    each device does in its own way.
    """

    memory: Pointer
    """The arena."""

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
        self.results = list(native.last_op(body).operands)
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
    def count_references(self, memory: Pointer, change: int) -> None:
        """Emits a change of a heap allocation's reference count. At 0 it is freed."""

    @abstractmethod
    def check(self, condition: Number, message: str) -> None:
        """Emits a run-time check, which fails the run with `message` unless `condition` holds."""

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
                    self._kept(operands[0], op.result), shape_from(op.result, extents)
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
        """The buffer of a tensor that is in the arena, or that is written straight to an output."""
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
        """Gives `result` the memory of `operand`, if that is a loop's state at its last read."""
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
        """A call's operands as a launcher takes them. `sizes` is the kernel's count of sizes.

        A kernel that has sizes works out all other extents from them, so those are not passed.
        """
        for position, operand in enumerate(operands):
            if is_tensor(operand):
                yield (buffer := self.buffers[operand]).pointer.value
                if not sizes:
                    yield from (number(n).value for n in open_extents(operand, buffer))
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
                shape, dtype = shape_from(result, extents), dtype_of(result)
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
