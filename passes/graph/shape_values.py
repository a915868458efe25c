"""The elements of small tensors that are computed from extents, as formulas."""

import math

import numpy as np
from mlir import ir

from baton.errors import InputError, ModelError
from baton.ir.dialect import Node, constant_value, dtype_of, producer, spec_of
from baton.ir.dialect.types import flatten
from baton.ir.extents import extents_of
from baton.ir.index import Idx, Index
from baton.ir.shape_arithmetic import MOST_FORMULAS, fold_formulas, is_foldable
from baton.ir.sizes import Sizes
from baton.passes.graph.matching import SHAPE_QUERIES, is_tensor
from baton.support.recursion import depth_first


def _is_small(value: ir.Value) -> bool:
    return is_tensor(value) and (spec := spec_of(value)).is_static and spec.size <= MOST_FORMULAS


class ShapeValues:
    """Records the elements of each small tensor. Producers must be visited before their users."""

    def __init__(self, sizes: Sizes) -> None:
        self._sizes = sizes
        self._known: dict[ir.Value, np.ndarray] = {}

    def of(self, value: ir.Value) -> list[Idx | None]:
        """The elements of a small integer tensor, with None for each that has no formula."""
        return [x if isinstance(x, int | Index) else None for x in self._array(value).flat]

    def traced(self, value: ir.Value) -> list[Idx | None] | None:
        """As `of`, after visiting the ops that lead to `value`. None if it is not small."""

        def sources(each: ir.Value) -> list[ir.Value]:
            node = producer(each) if each not in self._known else None
            is_wanted = node and (node.name == "tuple" or _is_small(each))
            return node.operands if node and is_wanted else []

        for node in filter(None, map(producer, depth_first([value], sources))):
            if node.result not in self._known:
                self.visit(node)
        return self.of(value) if _is_small(value) else None

    def visit(self, node: Node) -> None:
        if _is_small(node.result) and (found := self._elements(node)) is not None:
            self._known[node.result] = np.array(found, object).reshape(node.spec.shape)

    def _array(self, value: ir.Value) -> np.ndarray:
        shape = spec_of(value).shape
        if value not in self._known:
            data = constant_value(value)
            return np.full(shape, None) if data is None else data.astype(object)
        simplify = self._sizes.simplify
        elements = [simplify(x) if isinstance(x, Index) else x for x in self._known[value].flat]
        return np.array(elements, object).reshape(shape)

    def _elements(self, node: Node) -> object:
        if node.name == "sized.values":
            return self._sizes.read(node.attrs.values)
        if node.name in SHAPE_QUERIES:
            extents = extents_of(node.operands[0])
            found = extents if node.name == "shape_of" else [math.prod(extents)]
            return [each if self._sizes.is_named(each) else None for each in found]
        if not is_foldable(node.name):
            return None
        groups = [tuple(x.operands) if (x := producer(y, "tuple")) else y for y in node.operands]
        if not all(map(_is_small, leaves := flatten(tuple(groups)))):
            return None
        arrays = [
            tuple(map(self._array, x)) if isinstance(x, tuple) else self._array(x) for x in groups
        ]
        dtypes = list(map(dtype_of, leaves))
        try:
            folded = fold_formulas(self._sizes, node.name, vars(node.attrs), arrays, dtypes)
        except (InputError, ModelError):
            return None  # That stays an error of the run.
        return None if folded is None else folded[0]
