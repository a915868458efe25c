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
from baton.ir.dialect.types import flatten, map_leaves
from baton.ir.meaning import Value, evaluate
from baton.ir.meaning.registry import evaluate_by_name
from baton.ir.meaning.sized import formula_attributes, with_numbers
from baton.ir.module import (
    entry_function,
    functions,
    input_names,
    output_names,
    referenced_function,
)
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


type External = Callable[[Sequence[Any]], list[Any]]
"""Stands for a function without a body: from its arguments to its results."""

type Function = Closure | DataConstructor | External
type _Frame = tuple[ir.Block, Sequence[Any], Scope]  # a block, its arguments and its captures


@dataclass(eq=False)
class Cell:
    """What a ref points to."""

    value: Any


@dataclass(frozen=True)
class _Step:
    """An op, with all that is slow to read from it."""

    name: str
    node: Node | None
    operands: list[ir.Value]
    results: list[ir.Value]
    blocks: list[ir.Block]
    captured: list[ir.Value]
    expiring: list[ir.Value]  # the values that no later op needs
    detail: Any  # its symbol, its constructor or its patterns
    is_tail: bool  # whether its results are those of its block


class Interpreter:
    """`meaning` works out each operator. A tool gives its own, to watch or change the results."""

    def __init__(
        self,
        module: ir.Module | ir.Operation,
        meaning: Evaluate = evaluate,
        externals: Mapping[str, External] = {},
    ) -> None:
        self._module = module
        self._functions: dict[str, Function] = {
            **{each.name.value: Closure(each.entry_block, {}) for each in functions(module)},
            **externals,
        }
        self._meaning = meaning
        self._sizes: dict[str, int] = {}
        self._plans: dict[ir.Block, tuple[list[ir.Value], list[_Step]]] = {}

    def call(self, function: str | Function, arguments: Sequence[Value]) -> list[Value]:
        if isinstance(function, str):
            function = self._global(function)
            if isinstance(function, Closure) and (sizes := Sizes.of(function.block.owner.opview)):
                self._sizes = sizes.bind([np.shape(leaf) for leaf in flatten(tuple(arguments))])
        started = _start(function, arguments)
        return started if isinstance(started, list) else run_recursive(self._run_block(*started))

    def result_of(self, function: str | Function, arguments: Sequence[Value]) -> Value:
        """As `call`, but it gives the one result, or a tuple of several."""
        results = self.call(function, arguments)
        return results[0] if len(results) == 1 else tuple(results)

    def _global(self, name: str) -> Function:
        if name not in self._functions:
            raise UnsupportedError(f"@{name} has no body, so it cannot be interpreted")
        return self._functions[name]

    def _run_block(self, block: ir.Block, arguments: Sequence[Any], captured: Scope) -> Run:
        """A block in tail position takes this one's place, so a loop needs no more memory."""
        while True:
            if block not in self._plans:
                self._plans[block] = list(block.arguments), _plan(block)
            params, (*body, terminator) = self._plans[block]
            values = captured | dict(zip(params, arguments, strict=True))
            for step in body:
                operands = [values[operand] for operand in step.operands]
                inner = {value: values[value] for value in step.captured}
                for value in step.expiring:
                    del values[value]
                if step.name == "relay.while":
                    outcome: list[Any] | _Frame = yield from self._loop(step, operands, inner)
                else:
                    outcome = self._run_op(step, operands, inner)
                if isinstance(outcome, tuple) and step.is_tail:
                    block, arguments, captured = outcome
                    break
                results = (
                    (yield self._run_block(*outcome)) if isinstance(outcome, tuple) else outcome
                )
                values.update(zip(step.results, results, strict=True))
            else:
                return [values[operand] for operand in terminator.operands]

    def _loop(self, step: _Step, state: list[Any], captured: Scope) -> Run:
        while (yield self._run_block(step.blocks[0], state, captured))[0]:
            state = yield self._run_block(step.blocks[1], state, captured)
        return state

    def _run_op(self, step: _Step, operands: list[Any], captured: Scope) -> list[Any] | _Frame:
        """The op's results, or else the block that gives them."""
        node, blocks = step.node, step.blocks
        match step.name:
            case "func.call":
                return _start(self._global(step.detail), operands)
            case "func.constant":
                return [self._global(step.detail)]
            case "relay.call":
                return _start(operands[0], operands[1:])
            case "relay.fused":
                return blocks[0], operands, {}
            case "relay.if":
                return blocks[0 if operands[0] else 1], [], captured
            case "relay.match":
                position, bound = choose_clause(step.detail, operands[0])
                return blocks[position], bound, captured
            case "relay.construct":
                return [DataValue(step.detail, tuple(operands))]
            case "relay.constructor":
                return [step.detail]
            case "relay.function":
                return [Closure(blocks[0], captured, step.detail)]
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
            raise UnsupportedError(f"{step.name} cannot be interpreted; only relay ops can")
        if node.name == "sized.name":
            self._sizes[node.attrs.size] = np.shape(operands[0])[node.attrs.axis]
        # Tuples may hold functions, which have no place in an operator's meaning.
        if node.name == "tuple":
            result: Any = tuple(operands)
        elif node.name == "tuple_get_item":
            result = operands[0][node.attrs.index]
        elif formula_attributes(node):
            with node.op.context, node.op.location:
                result = evaluate_by_name(node.name, with_numbers(node, self._sizes), operands)
        else:
            result = self._meaning(node, operands)
        return [result]


def _start(function: Function, arguments: Sequence[Any]) -> list[Any] | _Frame:
    if isinstance(function, DataConstructor):
        return [DataValue(function, tuple(arguments))]
    if not isinstance(function, Closure):
        return function(arguments)
    arguments = [*arguments, function] if function.is_recursive else arguments
    return function.block, arguments, function.captured


def _plan(block: ir.Block) -> list[_Step]:
    steps: list[_Step] = []
    needed_later: set[ir.Value] = set()
    for op in reversed([each.operation for each in block]):
        operands, results = list(op.operands), list(op.results)
        blocks = [region.blocks[0] for region in op.regions]
        captured = captured_values(op) if blocks else []
        expiring = list({*operands, *captured} - needed_later)
        needed_later.update(expiring)
        is_tail = len(steps) == 1 and results == steps[0].operands
        parts = operands, results, blocks, captured, expiring
        steps.append(_Step(op.name, Node.of(op), *parts, _detail(op), is_tail))
    return steps[::-1]


def _detail(op: ir.Operation) -> Any:
    match op.name:
        case "func.call" | "func.constant":
            return referenced_function(op)
        case "relay.function":
            return bool(Node(op).attrs.recursive)
        case "relay.construct" | "relay.constructor":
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
    copies = map_leaves(lambda array: np.array(array, order="C"), tuple(results))
    return dict(zip(output_names(entry), copies, strict=True))
