"""What is known of a function's upstream values: tensors as relay's, and integers as formulas."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from mlir import ir

from baton.ir.dialect import DYNAMIC, dtype_of, ops, producer, shape_of
from baton.ir.dialect.types import is_float, port_spec, to_type
from baton.ir.extents import are_equal, broadcast_to, extents_of, has_formulas, reshape
from baton.ir.index import Idx
from baton.ir.native import native
from baton.ir.sizes import Extents, Sizes
from baton.passes.codegen.emit.scope import create
from baton.passes.graph.matching import GENERAL_RESHAPES
from baton.passes.graph.shape_values import ShapeValues
from baton.passes.linalg.signature import relay_spec
from baton.passes.linalg.upstream.constants import constant_of
from baton.passes.linalg.upstream.scope import scalar_dtype


class NoRelayFormError(Exception):
    """Raised where no relay op means the same as an op, which then stays as it is."""


def insist(condition: object) -> None:
    """Gives up raising the current op unless `condition` holds."""
    if not condition:
        raise NoRelayFormError


def reshaped(data: ir.Value, shape: Sequence[Idx]) -> ir.Value:
    """`data` in this shape, with at most one reshape between it and its source."""
    if inner := producer(data, *GENERAL_RESHAPES):
        data = inner.operands[0] if has_formulas(inner.operands[0]) else data
    is_open = DYNAMIC in shape_of(data) and all(isinstance(extent, int) for extent in shape)
    is_same = are_equal(data, extents_of(data), shape) and not is_open
    return data if is_same else reshape(data, shape)


def repeated(data: ir.Value, shape: Sequence[Idx]) -> ir.Value:
    """`data`, broadcast to this shape."""
    return data if are_equal(data, extents_of(data), shape) else broadcast_to(data, shape)


def filled(shape: Sequence[Idx], dtype: np.dtype, value: float) -> ir.Value:
    element = np.asarray(value).astype(dtype)
    if len(fixed := [extent for extent in shape if isinstance(extent, int)]) == len(shape):
        return ops.constant(np.broadcast_to(element, fixed))
    return broadcast_to(ops.constant(element), shape)


class Values:
    """Answers queries about upstream values, building ops where it needs to.

    A query that has no answer raises `NoRelayFormError`.
    """

    def __init__(self, sizes: Sizes) -> None:
        self.sizes, self._shape_values = sizes, ShapeValues(sizes)
        self.formulas: dict[ir.Value, Idx] = {}
        self.stand_ins: dict[ir.Value, ir.Value] = {}
        """For the results of ops that stay, where a relay value is equal to them."""
        self.shapes: dict[ir.Value, Extents] = {}
        """For the results of ops that stay, where their extents have formulas."""

    def shape(self, value: ir.Value) -> Extents:
        value = self.stand_ins.get(value, value)
        if value in self.shapes:
            return tuple(map(self.sizes.simplify, self.shapes[value]))
        insist(isinstance(value.type, ir.RankedTensorType) and has_formulas(value))
        return extents_of(value)

    def tensor(self, value: ir.Value) -> ir.Value:
        """A value that relay ops can take, and whose extents have formulas."""
        shape, value = self.shape(value), self.stand_ins.get(value, value)
        insist(relay_spec(value.type))
        return value if has_formulas(value) else reshape(value, shape)

    def formula(self, value: ir.Value) -> Idx | None:
        """An integer's formula, or None."""
        if value in self.formulas:
            return self.sizes.simplify(self.formulas[value])
        known = None if is_float(scalar_dtype(value)) else constant_of(value)
        return None if known is None else int(known)

    def index(self, value: ir.Value) -> Idx:
        if (formula := self.formula(value)) is None:
            raise NoRelayFormError
        return formula

    def indices(self, values: Iterable[ir.Value]) -> Iterator[Idx]:
        return map(self.index, values)

    def element(self, tensor: ir.Value, position: int) -> Idx:
        """An element of a small tensor of integers, such as a shape."""
        data = self.tensor(tensor)
        insist(dtype_of(data).kind == "i")
        elements = self._shape_values.traced(data) or []
        if position not in range(len(elements)) or (formula := elements[position]) is None:
            raise NoRelayFormError
        return formula

    def scalar(self, value: ir.Value) -> ir.Value:
        """A scalar as a tensor of rank 0."""
        dtype = scalar_dtype(value)
        known = self.formulas.get(value, constant_of(value))
        if isinstance(known, int | float):
            return filled((), dtype, known)
        if known is not None and dtype == np.int64:
            return ops.sized.values(values=[self.index(value)], shape=[])
        if (read := native.defining_op(value, "tensor.extract")) and len(read.operands) == 1:
            return self.tensor(read.operands[0])
        if isinstance(value.type, ir.IndexType):
            value = create("arith.index_cast", ir.IntegerType.get_signless(64), value)
        return create("tensor.from_elements", to_type(port_spec(value.type)), value)

    def equate(self, a: Idx, b: Idx) -> None:
        """Requires two extents to be equal, by a proof or else by a guard."""
        insist(self.sizes.require_equal(a, b))
