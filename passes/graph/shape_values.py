"""The elements of small integer tensors that are computed from `shape_of`, as formulas."""

import math
from typing import Any

import numpy as np
from mlir import ir

from baton.errors import InputError
from baton.ir.dialect import Node, constant_value, producer
from baton.ir.extents import extents_of, has_formulas
from baton.ir.index import greatest, least, proves
from baton.ir.meaning import evaluate
from baton.passes.graph.matching import RESHAPES, is_tensor

# A larger tensor holds data rather than extents.
_MOST_ELEMENTS = 64

_JOINS = ("concatenate", "stack")
_MOVES = (*_JOINS, "strided_slice", "take", "reverse")
_DIVISIONS = ("divide", "floor_divide")
_POINTWISE = {
    "add": np.add,
    "subtract": np.subtract,
    "multiply": np.multiply,
    "maximum": np.frompyfunc(greatest, 2, 1),
    "minimum": np.frompyfunc(least, 2, 1),
    **dict.fromkeys(_DIVISIONS, np.floor_divide),
}


class ShapeValues:
    """It must visit producers before their users."""

    def __init__(self) -> None:
        self._known: dict[ir.Value, np.ndarray] = {}

    def of(self, value: ir.Value) -> np.ndarray | None:
        """An array of numbers and formulas, or None if the elements are not all known."""
        return self._known.get(value)

    def visit(self, node: Node) -> None:
        if not is_tensor(node.result):
            return
        spec = node.spec
        # Narrower integers could wrap at sizes that occur.
        is_small = spec.is_static and spec.size <= _MOST_ELEMENTS
        if is_small and spec.dtype in (np.int32, np.int64):
            found = self._elements(node)
            if found is not None:
                self._known[node.result] = np.array(found, object).reshape(spec.shape)

    def _elements(self, node: Node) -> Any:
        if (data := constant_value(node.result)) is not None:
            return data.tolist()
        if node.name in ("shape_of", "ndarray_size") and has_formulas(node.operands[0]):
            extents = extents_of(node.operands[0])
            return extents if node.name == "shape_of" else math.prod(extents)
        if node.name in _MOVES:
            return self._moved(node)
        operands = [x for x in map(self.of, node.operands) if x is not None]
        if not operands or len(operands) < len(node.operands):
            return None
        if node.name in (*RESHAPES, "cast", "copy"):
            return operands[0]
        if node.name in _DIVISIONS:
            dividends, divisors = (each.flat for each in operands)
            if not all(proves(0, x) for x in dividends) or not all(proves(1, x) for x in divisors):
                return None
        return _POINTWISE[node.name](*operands) if node.name in _POINTWISE else None

    def _moved(self, node: Node) -> list[Any] | None:
        """Applies the op to the elements' positions, and then looks those up."""
        literal = producer(node.operands[0], "tuple")
        pool: list[Any] = []
        positions = []
        for field in literal.operands if literal else node.operands[:1]:
            if (elements := self.of(field)) is None:
                return None
            numbers = np.arange(len(pool), len(pool) + elements.size, dtype=node.spec.dtype)
            positions.append(numbers.reshape(elements.shape))
            pool += elements.flat
        indices = [x for x in map(constant_value, node.operands[1:]) if x is not None]
        if len(indices) < len(node.operands) - 1:
            return None
        try:
            moved = evaluate(node, [tuple(positions) if literal else positions[0], *indices])
        except InputError:
            return None
        return [pool[position] for position in np.asarray(moved).flat]
