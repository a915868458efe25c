"""Turns a function on tensors into a plan: calls of its kernels on buffers in one arena."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

from mlir import ir
from mlir.dialects import func

from baton.errors import UnsupportedError
from baton.ir.dialect import DYNAMIC, TensorSpec, dtype_of, shape_of
from baton.ir.index import typical
from baton.ir.module import input_names, output_names
from baton.ir.native import native
from baton.ir.sizes import Sizes
from baton.passes.codegen.emit import Number
from baton.passes.codegen.emit.addressing import index_value
from baton.passes.codegen.emit.numbers import BOOL
from baton.passes.codegen.emit.scope import inside, perform, with_regions
from baton.passes.codegen.kernels.pointers import Pointer, pointer_type
from baton.passes.codegen.kernels.records import PLAN_INFO, Record, get_record, set_record
from baton.passes.codegen.kernels.shapes import is_tensor
from baton.passes.codegen.plan.arena import aligned, base_of, byte_size
from baton.passes.codegen.plan.steps import Buffer, StepPlanner, open_extents, shape_from
from baton.passes.graph.cache import STATE
from baton.passes.host.rewriter import located
from baton.passes.linalg.signature import declared_specs

WEIGHTS = "baton.weights"
"""On a plan: the weights that it takes, in order."""

# Unlike a view, these ops are done with their operands once they have run.
_READERS = ("func.call", "tensor.dim", "tensor.extract")


def read_plan(function: ir.Operation) -> Record:
    """The fields of the manifest that planning decides, in the form that an artifact stores."""
    if not (plan := get_record(function, PLAN_INFO)):
        raise UnsupportedError(f"@{function.attributes['sym_name'].value} is not a plan")
    # Only a CPU has a session. A GPU's plan calls its regions by name, not by position.
    if "session_bytes" not in plan and isinstance(plan["regions"], list):
        plan["regions"] = {region.pop("function"): region for region in plan["regions"]}
    return plan


class Planner(StepPlanner):
    """Emits a whole function: its blocks, with their branches and loops, and its outputs."""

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
        *ops, terminator = native.ops_of(block)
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
                    *map(index_value, open_extents(value, buffer)),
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
        """Binds `values` to what `_send` has passed on to a branch's or a loop's `results`."""
        remaining = iter(carried)
        for value, result in zip(values, results, strict=True):
            if self._is_on_heap(value):
                self.buffers[value] = Buffer(
                    Pointer(next(remaining), dtype_of(value)), shape_from(value, remaining)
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
        if list(native.last_op(test).operands)[1:] != list(test.arguments):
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
    outputs = declared_specs(
        function, "res_attrs", list(native.last_op(function.entry_block).operands)
    )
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
