"""Runs relay IR by each op's NumPy meaning."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from mlir import ir

from baton.errors import InputError, UnsupportedError
from baton.ir.dialect import Node
from baton.ir.meaning import Value, evaluate
from baton.ir.module import entry_function, functions, input_names, output_names


class Interpreter:
    """`observe`, if given, is called with each relay op that runs, and its result."""

    def __init__(
        self, module: ir.Module | ir.Operation, observe: Callable[[Node, Value], None] | None = None
    ) -> None:
        self._functions = {each.name.value: each for each in functions(module)}
        self._observe = observe

    def call(self, name: str, arguments: Sequence[Value]) -> list[Value]:
        return self._run_block(self._functions[name].entry_block, arguments)

    def _run_block(self, block: ir.Block, arguments: Sequence[Value]) -> list[Value]:
        values = dict(zip(block.arguments, arguments, strict=True))
        *body, terminator = (op.operation for op in block)
        remaining = Counter(operand for op in (*body, terminator) for operand in op.operands)
        for op in body:
            results = self._run_op(op, [values[operand] for operand in op.operands])
            values.update(zip(op.results, results, strict=True))
            for operand in op.operands:
                remaining[operand] -= 1
                if not remaining[operand]:
                    del values[operand]
        return [values[operand] for operand in terminator.operands]

    def _run_op(self, op: ir.Operation, operands: list[Value]) -> list[Value]:
        if op.name == "func.call":
            return self.call(op.attributes["callee"].value, operands)
        if op.name == "relay.fused":
            return self._run_block(op.regions[0].blocks[0], operands)
        if not (node := Node.of(op)):
            raise UnsupportedError(f"{op.name} cannot be interpreted")
        result = evaluate(node, operands)
        if self._observe:
            self._observe(node, result)
        return [result]


def interpret(module: ir.Module | ir.Operation, inputs: Mapping[str, Value]) -> dict[str, Value]:
    """The entry function's outputs by name. They share no memory with the module."""
    entry = entry_function(module)
    if missing := [name for name in input_names(entry) if name not in inputs]:
        raise InputError(f"no value is given for {', '.join(map(repr, missing))}")
    arguments = [inputs[name] for name in input_names(entry)]
    results = Interpreter(module).call(entry.name.value, arguments)
    return dict(zip(output_names(entry), map(_copy, results), strict=True))


def _copy(value: Value) -> Value:
    return tuple(map(_copy, value)) if isinstance(value, tuple) else np.array(value, order="C")
