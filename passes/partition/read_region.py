"""Shows the body of a `Compiler` function to its back end, as plain data."""

from collections.abc import Sequence
from typing import Any

from mlir import ir

from baton.errors import UnsupportedError
from baton.ir.dialect import Node, Spec, read_elements
from baton.ir.dialect.types import flatten, from_type
from baton.offload import Operation, Region, Tensor

_COMPOSITE = "relay.Composite"


def read_region(name: str, block: ir.Block) -> tuple[Region, tuple[Any, ...]]:
    """The region, and the block's results as nested tuples of its tensors."""
    reader = _Reader(name)
    arguments = tuple(reader.new_tensors(from_type(each.type)) for each in block.arguments)
    operations: list[Operation] = []
    results = reader.read_block(block, arguments, operations)
    computed = {result for each in operations for result in each.results}
    outputs = [each for each in dict.fromkeys(flatten(results)) if each in computed]
    return Region(name, flatten(arguments), outputs, operations), results


def read_signature(name: str, block: ir.Block) -> tuple[Region, tuple[Any, ...]]:
    """The same without the operations, and with an output for every tensor of the results."""
    reader, terminator = _Reader(name), block.operations[len(block.operations) - 1]
    arguments, results = (
        tuple(reader.new_tensors(from_type(each.type)) for each in values)
        for values in (block.arguments, terminator.operands)
    )
    return Region(name, flatten(arguments), flatten(results), ()), results


class _Reader:
    def __init__(self, name: str) -> None:
        self._name = name
        self._values: dict[ir.Value, Any] = {}

    def new_tensors(self, spec: Spec) -> Any:
        if isinstance(spec, tuple):
            return tuple(map(self.new_tensors, spec))
        if not spec.is_static:
            raise UnsupportedError(f"{self._name} is offloaded, so it cannot hold a {spec}")
        return Tensor(spec.shape, spec.dtype)

    def read_block(
        self, block: ir.Block, arguments: Sequence[Any], operations: list[Operation]
    ) -> tuple[Any, ...]:
        self._values.update(zip(block.arguments, arguments, strict=False))
        *body, terminator = (op.operation for op in block)
        for op in body:
            operands = tuple(self._values[each] for each in op.operands)
            value = self._read_op(op, operands, operations)
            self._values[op.result] = value
        return tuple(self._values[each] for each in terminator.operands)

    def _read_op(
        self, op: ir.Operation, operands: tuple[Any, ...], operations: list[Operation]
    ) -> Any:
        node = Node.of(op)
        match node and node.name:
            case "constant":
                data = read_elements(op.attributes["value"])
                return Tensor(data.shape, data.dtype, data)
            case "tuple":
                return operands
            case "tuple_get_item":
                return operands[0][op.attributes["index"].value]
            case "var" | "let" | "coerce":
                return operands[-1]
            case "function" if not Node(op).attrs.recursive:
                return op
            case "call":
                return self._read_call(operands[0], operands[1:], operations)
            case "fused":
                return self._read_call(op, operands, operations)
        if not node or not node.schema.operator:
            raise UnsupportedError(f"{self._name} is offloaded, so it cannot hold a {op.name}")
        results = self.new_tensors(from_type(op.result.type))
        attrs = vars(node.attrs)
        operations.append(Operation(node.name, flatten(operands), flatten(results), attrs))
        return results

    def _read_call(
        self, callee: ir.Operation, arguments: tuple[Any, ...], operations: list[Operation]
    ) -> Any:
        body: list[Operation] = []
        (result,) = self.read_block(callee.regions[0].blocks[0], arguments, body)
        if _COMPOSITE not in callee.attributes or not body:
            operations += body
            return result
        computed = {each for inner in body for each in inner.results}
        results = [each for each in flatten(result) if each in computed]
        operators = [inner for each in body for inner in each.body or [each]]
        name = callee.attributes[_COMPOSITE].value
        operations.append(Operation(name, flatten(arguments), results, {}, operators))
        return result
