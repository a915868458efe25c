"""A program with its inputs, and the cutting of a smaller one out of it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from mlir import ir

from baton.ir.comparison import Arrays
from baton.ir.dialect import TensorSpec, captured_values, ops
from baton.ir.dialect.types import to_type
from baton.ir.interpreter import interpret
from baton.ir.module import (
    building,
    clone_module,
    entry_function,
    finish_function,
    functions,
    input_names,
    name_inputs,
    start_function,
)
from baton.ir.native import native
from baton.ir.sizes import Sizes
from baton.passes import run_pipeline
from baton.passes.graph.matching import is_tensor, with_type
from baton.runtime.inputs import flatten_named
from baton.support.files import make_folder, write_atomically
from baton.tools.arrays import write_arrays
from baton.tools.check.open_cuts import CutSizes
from baton.tools.check.values import meaning_of, nested_inputs

_CONSTANT = "relay.constant"
_NAMING = "relay.sized.name"
_NOT_WORK = ("constant", "fused", "yield", "tuple", "tuple_get_item", "coerce", "sized.name")


def _reads(op: ir.Operation) -> list[ir.Value]:
    return [*op.operands, *(captured_values(op) if len(op.regions) else ())]


def _is_data(type_: ir.Type) -> bool:
    if isinstance(type_, ir.TupleType):
        return all(_is_data(type_.get_type(i)) for i in range(type_.num_types))
    return isinstance(type_, ir.RankedTensorType)


class Case:
    """A program with its inputs. No pass may run on `module`, since the case holds its ops."""

    def __init__(self, module: ir.Module, inputs: Arrays) -> None:
        self.module, self.inputs = module, inputs
        self._entry = entry_function(module)
        *self._body, self._end = (op.operation for op in self._entry.entry_block)
        self.steps = [op for op in self._body if op.name != _CONSTANT]
        """The ops that can be cut away. A fused group, a branch or a loop is one."""

    @cached_property
    def expected(self) -> Arrays:
        return meaning_of(self.module, self.inputs)

    @property
    def operators(self) -> list[ir.Operation]:
        """The ops that compute something, at any depth."""
        found = (op.operation for op in native.find_ops(self.module.operation, "relay.", []))
        return [op for op in found if op.name.removeprefix("relay.") not in _NOT_WORK]

    @property
    def source_nodes(self) -> list[str]:
        return list(
            dict.fromkeys(n for op in self.operators for n in native.location_names(op.location))
        )

    def after(self, pipeline: str) -> Case:
        run_pipeline(module := clone_module(self.module), pipeline)
        return Case(module, self.inputs)

    def save(self, stem: Path, comment: str) -> tuple[Path, Path]:
        """Writes the program, headed by `comment`, and its inputs."""
        paths = stem.with_name(f"{stem.name}.mlir"), stem.with_name(f"{stem.name}.npz")
        make_folder(stem.parent)
        with write_atomically(paths[0]) as file:
            heading = "".join(f"// {line}\n" for line in comment.splitlines())
            file.write(heading.encode(errors="replace"))
            self.module.operation.print(file=file, binary=True, enable_debug_info=True)
        write_arrays(self.inputs, paths[1])
        return paths

    @cached_property
    def exposed(self) -> Case:
        """The same program, but that it returns what each step gives. Step 3 gives "3.0"."""
        outputs = [
            (f"{position}.{index}", result)
            for position, op in enumerate(self.steps)
            for index, result in enumerate(op.results)
            if _is_data(result.type)
        ]
        return self._copy(self._body, outputs)

    @cached_property
    def _values(self) -> dict[ir.Value, Any]:
        inputs = nested_inputs(self.exposed.module, self.exposed.inputs)
        values = {}
        for name, value in interpret(self.exposed.module, inputs).items():
            position, index = map(int, name.split("."))
            values[self.steps[position].results[index]] = value
        return values

    @cached_property
    def _varying(self) -> set[ir.Value]:
        varying = set(self._entry.arguments)
        for op in self._body:
            if not varying.isdisjoint(_reads(op)):
                varying.update(op.results)
        return varying

    def cut(self, positions: Iterable[int]) -> Case:
        """A case of only these steps. What they read from others becomes an input or a constant."""
        chosen = {self.steps[position] for position in positions}
        kept = set(chosen)
        read_inside: set[ir.Value] = set()
        read_outside, is_before_kept = set(self._end.operands), False
        for op in reversed(self._body):
            is_needed = (x for x in op.results if x in read_inside)
            # A later op's formula may use the name.
            is_naming = op.name == _NAMING and is_before_kept
            if is_naming or any(op.name == _CONSTANT or not is_tensor(x) for x in is_needed):
                kept.add(op)
            is_before_kept |= op in kept
            (read_inside if op in kept else read_outside).update(_reads(op))
        body = [op for op in self._body if op in kept]
        results = [
            x
            for op in body
            for x in op.results
            if op in chosen and x in read_outside and _is_data(x.type)
        ]
        return self._copy(body, [(f"y{i}", x) for i, x in enumerate(results)])

    def _copy(self, body: Sequence[ir.Operation], outputs: Sequence[tuple[str, ir.Value]]) -> Case:
        arguments = nested_inputs(self.module, self.inputs)
        given = dict(
            zip(self._entry.arguments, map(arguments.get, input_names(self._entry)), strict=True)
        )
        copies: dict[ir.Value, ir.Value] = {}
        inputs: dict[str, Any] = {}
        sizes = CutSizes(self._entry) if Sizes.of(self._entry) else None

        def stand_in(value: ir.Value) -> ir.Value:
            data = given[value] if value in given else self._values[value]
            if value not in self._varying:
                return with_type(ops.constant(data), value.type)
            inputs[f"x{len(inputs)}"] = data
            if sizes:
                sizes.add(value)
            is_array = isinstance(data, np.ndarray) and not sizes
            type_ = to_type(TensorSpec(data.shape, data.dtype)) if is_array else value.type
            return with_type(block.add_argument(type_, ir.Location.unknown()), value.type)

        with building(self.module.context) as module:
            for other in functions(self.module):
                if other.operation is not self._entry.operation:
                    callee = other.operation.clone()
                    callee.attributes["sym_visibility"] = ir.StringAttr.get("private")
            function = start_function(self._entry.name.value, [])
            with ir.InsertionPoint(block := function.entry_block):
                copies.update({x: stand_in(x) for x in (sizes.sources if sizes else ())})
                for op in body:
                    reads = dict.fromkeys(_reads(op))
                    copies.update({x: stand_in(x) for x in reads if x not in copies})
                    copy = op.clone().operation
                    for value in reads:
                        native.replace_uses_in(value, copies[value], function.operation)
                    copies.update(zip(op.results, copy.results, strict=True))
            name_inputs(function, list(inputs))
            if sizes:
                sizes.store(function)
            finish_function(function, [(name, copies[value]) for name, value in outputs])
        run_pipeline(module := clone_module(module), "symbol-dce")
        return Case(module, flatten_named(inputs))
