"""Keeps the failures of nodes whose values nothing reads.

ONNX runs a node even if only its shape is wanted, so a bad index there is an error. Relay's ops are
pure, and one that goes unread is erased with its checks. So a block that has such an op passes one
of its results through a branch, whose condition reads that op and whose sides are the same.
"""

import functools
import math
import operator
from collections.abc import Sequence
from enum import IntEnum

from mlir import ir

from baton.ir.composing.arrays import cast, reduce
from baton.ir.composing.tensor import Tensor, unpack
from baton.ir.dialect import Node, build_if, constant_value, producer, spec_of
from baton.ir.dialect.node import PREFIX
from baton.ir.dialect.types import is_float
from baton.ir.extents import extents_of, has_formulas
from baton.ir.native import native

_MUST_RUN = "baton.must_run"

_INDEXING = ("gather", "gather_nd", "scatter_elements", "scatter_nd")
_DIVIDING = ("divide", "floor_divide", "mod", "floor_mod")
# From this operand on, it is values that decide the result's shape.
_SIZED_BY_VALUES = {
    **dict.fromkeys(("arange", "argwhere", "vision.select_boxes"), 0),
    **dict.fromkeys(("dyn.reshape", "dyn.broadcast_to"), 1),
}
_NEVER_FAILING = ("shape_of", "tuple", "tuple_get_item", "yield", "if", "while")


class _Need(IntEnum):
    NONE = 0
    RUN = 1  # ONNX would compute it
    SHAPE = 2
    VALUES = 3


def must_run(value: object) -> None:
    """Marks a node's result, as against what a converter builds and then leaves unused."""
    if isinstance(value, Tensor) and not value.is_folded and (node := producer(value.value)):
        node.op.attributes[_MUST_RUN] = ir.UnitAttr.get()


def keep_failures(outputs: Sequence[Tensor]) -> list[Tensor]:
    """The outputs of the block that is being built. This removes the marks."""
    values = [each.value for each in outputs]
    kept = _Liveness().keep(ir.InsertionPoint.current.block, values)
    return [
        x if new == old else Tensor(new) for x, old, new in zip(outputs, values, kept, strict=True)
    ]


class _Liveness:
    def __init__(self) -> None:
        self._needs: dict[ir.Value, _Need] = {}

    def keep(self, block: ir.Block, results: list[ir.Value]) -> list[ir.Value]:
        self._needs.update(dict.fromkeys(results, _Need.VALUES))
        nodes = [Node(op) for op in block if len(op.results)]
        unread = [node.result for node in reversed(nodes) if self._visit(node)]
        if not unread or not results:
            return results
        condition = functools.reduce(operator.or_, map(_read_all, reversed(unread)))
        smallest = min(results, key=_size)
        tied = build_if(condition.value, lambda: smallest, lambda: smallest)
        return [tied if each == smallest else each for each in results]

    def _visit(self, node: Node) -> bool:
        """Whether a failure of this op would be lost. Its users have been visited."""
        need = self._needs.get(node.result, _Need.NONE)
        if _MUST_RUN in node.op.attributes:
            del node.op.attributes[_MUST_RUN]
            need = max(need, _Need.RUN)
        if need == _Need.NONE:
            return False
        is_lost = need < _Need.VALUES and (
            _checks_values(node) or (need == _Need.RUN and _may_fail(node))
        )
        if is_lost or (need == _Need.SHAPE and len(node.op.regions)):
            need = _Need.VALUES
        for region in node.op.regions if need == _Need.VALUES else ():
            self._keep_in_region(region.blocks[0])
        for position, operand in enumerate(node.operands):
            wanted = _need_of_operand(node, position, need)
            self._needs[operand] = max(self._needs.get(operand, _Need.NONE), wanted)
        return is_lost

    def _keep_in_region(self, block: ir.Block) -> None:
        terminator = block.operations[len(block.operations) - 1].operation
        packing = producer(terminator.operands[0], "tuple")
        last = packing.op if packing else terminator
        with ir.InsertionPoint(last):
            native.set_operands(last, self.keep(block, list(last.operands)))


def _need_of_operand(node: Node, position: int, need: _Need) -> _Need:
    if need >= _Need.SHAPE and position >= _SIZED_BY_VALUES.get(node.name, math.inf):
        return _Need.VALUES
    if node.name == "shape_of":
        return min(need, _Need.SHAPE)
    is_empty = isinstance(node.result.type, ir.RankedTensorType) and 0 in extents_of(node.result)
    return _Need.RUN if is_empty else need


def _checks_values(node: Node) -> bool:
    """Whether it has a check that is made only as its elements are computed."""
    if node.name in (*_DIVIDING, "power") and not is_float(node.spec.dtype):
        known = constant_value(node.operands[1])
        return known is None or bool((known < 0 if node.name == "power" else known == 0).any())
    return node.name in _INDEXING or (node.name == "take" and node.attrs.mode == "error")


def _may_fail(node: Node) -> bool:
    """Extents that depend on data may turn out not to fit."""
    if len(node.op.regions):
        return any(_may_fail(Node(op)) for op in native.find_ops(node.op, PREFIX, []))
    if node.name in _NEVER_FAILING:
        return False
    # Where extents are formulas, guards have been checked before the run.
    is_open = node.name.startswith("dyn.") or not all(map(has_formulas, node.operands))
    return is_open or _checks_values(node)


def _read_all(value: ir.Value) -> Tensor:
    """A branch or a loop computes all of its results, so its first stands for them."""
    x = unpack(value)[0]
    return reduce("any", cast(x, bool), range(x.rank))


def _size(value: ir.Value) -> float:
    spec = spec_of(value)
    return spec.size if spec.is_static else math.inf
