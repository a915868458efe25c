"""Runs relay IR by each op's NumPy meaning."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from mlir import ir

from baton.errors import InputError, UnsupportedError
from baton.ir.data_values import DataConstructor, DataValue, choose_clause
from baton.ir.dialect import Node, captured_values
from baton.ir.dialect.data import constructor_of, read_patterns
from baton.ir.dialect.types import flatten
from baton.ir.meaning import Value, evaluate
from baton.ir.meaning.registry import evaluate_by_name
from baton.ir.meaning.sized import formula_attributes, with_numbers
from baton.ir.module import entry_function, functions, input_names, output_names
from baton.ir.sizes import Sizes
from baton.support.recursion import Recursive, run_recursive

type Scope = dict[ir.Value, Any]
type Run = Recursive[list[Any]]
type Evaluate = Callable[[Node, Sequence[Value]], Value]


@dataclass(frozen=True)
class Closure:
    """A function as a value."""

    block: ir.Block
    captured: Scope
    is_recursive: bool = False


type Function = Closure | DataConstructor


@dataclass(eq=False)
class Cell:
    """What a ref points to."""

    value: Any


@dataclass(frozen=True)
class _Step:
    op: ir.Operation
    node: Node | None
    operands: list[ir.Value]
    captured: list[ir.Value]
    expiring: list[ir.Value]  # the values that no later op needs
    detail: Any  # the op's constructor or patterns, which are slow to read


class Interpreter:
    """`meaning` works out each operator. A tool gives its own, to watch or change the results."""

    def __init__(self, module: ir.Module | ir.Operation, meaning: Evaluate = evaluate) -> None:
        self._module = module
        self._functions = {
            each.name.value: Closure(each.entry_block, {}) for each in functions(module)
        }
        self._meaning = meaning
        self._sizes: dict[str, int] = {}
        self._steps: dict[ir.Block, list[_Step]] = {}

    def call(self, function: str | Function, arguments: Sequence[Value]) -> list[Value]:
        if isinstance(function, str):
            function = self._global(function)
            if sizes := Sizes.of(function.block.owner.opview):
                self._sizes = sizes.bind([np.shape(leaf) for leaf in flatten(tuple(arguments))])
        return run_recursive(self._apply(function, arguments))

    def _global(self, name: str) -> Closure:
        if name not in self._functions:
            raise UnsupportedError(f"@{name} has no body, so it cannot be interpreted")
        return self._functions[name]

    def _apply(self, function: Function, arguments: Sequence[Any]) -> Run:
        if isinstance(function, DataConstructor):
            return [DataValue(function, tuple(arguments))]
        arguments = [*arguments, function] if function.is_recursive else arguments
        return (yield from self._run_block(function.block, arguments, function.captured))

    def _run_block(self, block: ir.Block, arguments: Sequence[Any], captured: Scope) -> Run:
        if block not in self._steps:
            self._steps[block] = _plan(block)
        *body, terminator = self._steps[block]
        values = captured | dict(zip(block.arguments, arguments, strict=True))
        for step in body:
            operands = [values[operand] for operand in step.operands]
            inner = {value: values[value] for value in step.captured}
            results = yield from self._run_op(step, operands, inner)
            values.update(zip(step.op.results, results, strict=True))
            for value in step.expiring:
                del values[value]
        return [values[operand] for operand in terminator.operands]

    def _run_op(self, step: _Step, operands: list[Any], captured: Scope) -> Run:
        op, node = step.op, step.node
        blocks = [region.blocks[0] for region in op.regions]
        match op.name:
            case "func.call":
                return (yield self._apply(self._global(op.attributes["callee"].value), operands))
            case "func.constant":
                return [self._global(op.attributes["value"].value)]
            case "relay.call":
                return (yield self._apply(operands[0], operands[1:]))
            case "relay.fused":
                return (yield self._run_block(blocks[0], operands, {}))
            case "relay.if":
                return (yield self._run_block(blocks[0 if operands[0] else 1], [], captured))
            case "relay.match":
                position, bound = choose_clause(step.detail, operands[0])
                return (yield self._run_block(blocks[position], bound, captured))
            case "relay.construct":
                return [DataValue(step.detail, tuple(operands))]
            case "relay.constructor":
                return [step.detail]
            case "relay.while":
                while (yield self._run_block(blocks[0], operands, captured))[0]:
                    operands = yield self._run_block(blocks[1], operands, captured)
                return operands
            case "relay.function":
                return [Closure(blocks[0], captured, bool(Node(op).attrs.recursive))]
            case "relay.var" | "relay.let" | "relay.coerce":
                return operands[-1:]
            case "relay.instantiate" | "relay.generalize":
                return operands
            case "relay.ref_create":
                return [Cell(operands[0])]
            case "relay.ref_read":
                return [operands[0].value]
            case "relay.ref_write":
                operands[0].value = operands[1]
                return [()]
        if not node:
            raise UnsupportedError(f"{op.name} cannot be interpreted; only relay ops can")
        if node.name == "sized.name":
            self._sizes[node.attrs.size] = np.shape(operands[0])[node.attrs.axis]
        # Tuples may hold functions, which have no place in an operator's meaning.
        if node.name == "tuple":
            result: Any = tuple(operands)
        elif node.name == "tuple_get_item":
            result = operands[0][node.attrs.index]
        elif formula_attributes(node):
            with op.context, op.location:
                result = evaluate_by_name(node.name, with_numbers(node, self._sizes), operands)
        else:
            result = self._meaning(node, operands)
        return [result]


def _plan(block: ir.Block) -> list[_Step]:
    steps = []
    needed_later: set[ir.Value] = set()
    for op in reversed([each.operation for each in block]):
        operands = list(op.operands)
        captured = captured_values(op) if len(op.regions) else []
        expiring = {*operands, *captured} - needed_later
        needed_later |= expiring
        steps.append(_Step(op, Node.of(op), operands, captured, list(expiring), _detail(op)))
    return steps[::-1]


def _detail(op: ir.Operation) -> Any:
    if op.name in ("relay.construct", "relay.constructor"):
        return DataConstructor(*constructor_of(op))
    return read_patterns(op) if op.name == "relay.match" else None


def interpret(
    module: ir.Module | ir.Operation, inputs: Mapping[str, Value], meaning: Evaluate = evaluate
) -> dict[str, Value]:
    """The entry function's outputs by name. They share no memory with the module."""
    entry = entry_function(module)
    if missing := [name for name in input_names(entry) if name not in inputs]:
        raise InputError(f"no value is given for {', '.join(map(repr, missing))}")
    arguments = [inputs[name] for name in input_names(entry)]
    results = Interpreter(module, meaning).call(entry.name.value, arguments)
    return dict(zip(output_names(entry), map(_copy, results), strict=True))


def _copy(value: Value) -> Value:
    return tuple(map(_copy, value)) if isinstance(value, tuple) else np.array(value, order="C")
