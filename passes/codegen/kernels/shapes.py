"""Reads the indices and shapes of a function of linalg as formulas of sizes.

A size is an open extent of an input, or else a value that cannot be seen through, such as a count
that a kernel has made, or an extent of a loop's state.
"""

import math
import operator
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

from mlir import ir

from baton.ir.dialect import DYNAMIC, shape_of
from baton.ir.index import Idx, Size, greatest, least, symbols_of
from baton.ir.native import native
from baton.ir.sizes import Extents, Sizes
from baton.passes.codegen.emit.addressing import extent_value
from baton.passes.linalg.kernels import KERNEL
from baton.passes.linalg.procedure import PROCEDURE

INDEX_ARITHMETIC: dict[str, Callable[[Any, Any], Idx]] = {
    "arith.addi": operator.add,
    "arith.subi": operator.sub,
    "arith.muli": operator.mul,
    "arith.divui": operator.floordiv,
    "arith.remui": operator.mod,
    "arith.minsi": least,
    "arith.maxsi": greatest,
}


def is_tensor(value: ir.Value) -> bool:
    return native.read_type_of(value) is not None


def is_index(value: ir.Value) -> bool:
    return isinstance(value.type, ir.IndexType)


def defining_op(value: ir.Value, *names: str) -> ir.Operation | None:
    op = native.defining_op(value, "")
    return None if op is None or (names and op.name not in names) else op


def result_extents(call: ir.Operation, first: int = 0) -> list[ir.Value]:
    """The open extents of a kernel's results from `first` on, which are its last index operands."""
    count = sum(shape_of(each).count(DYNAMIC) for each in list(call.results)[first:])
    indices = list(filter(is_index, call.operands))
    return indices[len(indices) - count :] if count <= len(indices) else []


class Shapes:
    """The formulas of a function's shapes and indices. `body` is its entry block."""

    def __init__(self, body: ir.Block, sizes: Sizes | None) -> None:
        self.sizes = sizes or Sizes([])
        self._indices: dict[ir.Value, Idx] = {}
        self._shapes: dict[ir.Value, Extents] = {}
        # Each call's sizes are worked out by ops of their own, which mostly repeat.
        self._calculate = cache(lambda name, a, b: INDEX_ARITHMETIC[name](a, b))
        for argument, declared in zip(body.arguments, self.sizes.inputs, strict=False):
            self._shapes[argument] = self.sizes.read(declared)
            for axis, name in enumerate(declared):
                if isinstance(name, str) and not self.sizes.symbols[name].emit:
                    self.sizes.symbols[name].emit = partial(extent_value, argument, axis)
        # In order, so that no query has to recurse along a long chain of ops.
        for op in body:
            for result in filter(is_tensor, op.results):
                self.of(result)

    def of(self, tensor: ir.Value) -> Extents:
        if tensor in self._shapes:
            return self._shapes[tensor]
        typed = shape_of(tensor)
        if DYNAMIC not in typed:
            return typed
        found: Sequence[Idx | None] = self._derive(tensor) or [None] * len(typed)
        self._shapes[tensor] = tuple(
            n if n != DYNAMIC else _extent(formula, tensor, axis)
            for axis, (n, formula) in enumerate(zip(typed, found, strict=True))
        )
        return self._shapes[tensor]

    def index(self, value: ir.Value) -> Idx:
        if value not in self._indices:
            self._indices[value] = self._read_index(value)
        return self._indices[value]

    def depends_on_data(self, value: ir.Value) -> bool:
        """Whether `value` is a tensor whose shape does not follow from the inputs' shapes."""
        return is_tensor(value) and not all(map(self.sizes.is_measured, self.of(value)))

    def _read_index(self, value: ir.Value) -> Idx:
        match op := defining_op(value):
            case ir.Operation(name="arith.constant"):
                return op.attributes["value"].value
            case ir.Operation(name="tensor.dim") if isinstance(
                n := self.index(op.operands[1]), int
            ):
                return self.of(op.operands[0])[n]
            case ir.Operation(name=name) if name in INDEX_ARITHMETIC:
                return self._calculate(name, *map(self.index, op.operands))
        return Size("?", -math.inf, emit=lambda: value).index

    def _derive(self, tensor: ir.Value) -> list[Idx] | Extents | None:
        if not (op := defining_op(tensor)):
            return None
        position, operands = list(op.results).index(tensor), list(op.operands)
        match op.name:
            case "tensor.empty":
                return self._with_extents(tensor, operands)
            case "linalg.fill" | "linalg.generic":
                return self.of(operands[position - len(op.results)])
            case "tensor.cast":
                return self.of(operands[0])
            case "tensor.reshape" if elements := defining_op(operands[1], "tensor.from_elements"):
                return list(map(self.index, elements.operands))
            case "tensor.pad":
                widths = self.of(operands[0]), op.opview.static_low, op.opview.static_high
                return list(map(sum, zip(*widths, strict=True)))
            case "func.call":
                extents = result_extents(op, position)
                return self._with_extents(tensor, extents) if extents else None
        if op.name not in (KERNEL, PROCEDURE):
            return None
        *inner, terminator = op.regions[0].blocks[0]
        if op.name == PROCEDURE:
            buffer = terminator.operands[position].owner.operands[0]
            return self._with_extents(tensor, list(buffer.owner.operands))
        for result in (result for each in inner for result in each.results if is_tensor(result)):
            self.of(result)
        return self.of(terminator.operands[position])

    def _with_extents(self, tensor: ir.Value, extents: list[ir.Value]) -> list[Idx]:
        remaining = iter(extents)
        return [self.index(next(remaining)) if n == DYNAMIC else n for n in shape_of(tensor)]


def _extent(formula: Idx | None, tensor: ir.Value, axis: int) -> Idx:
    if formula is None:
        return Size("?", emit=partial(extent_value, tensor, axis)).index
    # A value that is used as an extent is not negative.
    for size in symbols_of(formula):
        if size.index == formula:
            size.low = max(size.low, 0)
    return formula
