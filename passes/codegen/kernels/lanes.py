"""Vectors as indices: an index that mentions a `Lane` stands for one position in each lane."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
from mlir import ir

from baton.ir.index import Counter, Symbol, least, proves, stride_along, substitute, symbols_of
from baton.passes.codegen.emit import Condition, Idx, Number, clamp, less, number
from baton.passes.codegen.emit.numbers import INT32, INT64, compare
from baton.passes.codegen.emit.scope import create, number_type, remembered


class Lane(Counter):
    """A vector's lanes. With a `limit`, which is at least 1, those from there on are idle.

    An idle lane touches no memory and fails no check. Where it needs an index, it has the last
    active lane's.
    """

    def __init__(self, count: int, limit: Idx | None = None) -> None:
        super().__init__(count if limit is None else limit)
        self.count, self.limit, self.high = count, limit, count - 1

    def active(self, position: Idx) -> Idx:
        return position if self.limit is None or position == 0 else least(position, self.limit - 1)

    @cached_property
    def whole(self) -> "Lane":
        """The same lanes, with none idle."""
        return Lane(self.count)

    @property
    def mask(self) -> Number:
        """True in the active lanes."""
        limit = self.limit
        assert limit is not None

        def make() -> Number:
            # With no more bits than the data has, this is one comparison.
            return index_number(self.whole.index).astype(INT32) < number(limit, INT32)

        return remembered(("mask", self.count, self.limit), make)


class Scattered(Symbol):
    """An index that comes from data, and so has a value of its own in each lane."""

    def __init__(self, vector: Number, lane: Lane) -> None:
        super().__init__(-math.inf, math.inf)
        self.vector = vector
        self.symbols = frozenset([self, lane])


def lane_of(*indices: Idx) -> Lane | None:
    return next((symbol for symbol in symbols_of(*indices) if isinstance(symbol, Lane)), None)


def in_lane(index: Idx, position: Idx) -> Idx:
    """The scalar index that a vector index has in the lane `position`."""
    values: dict[Symbol, Idx] = {}
    for symbol in sorted(symbols_of(index), key=lambda symbol: symbol.order):
        if isinstance(symbol, Lane):
            values[symbol] = position = symbol.active(position)
        elif isinstance(symbol, Scattered):
            values[symbol] = extract(symbol.vector, position).to_index()
    return substitute(index, values)


def extract(vector: Number, position: Idx) -> Number:
    if vector.lanes == 1:
        return vector
    type_ = number_type(vector.dtype)
    value = create("vector.extractelement", type_, vector.value, number(position).value)
    return Number(value, vector.dtype)


def insert(vector: Number, position: Idx, element: Number) -> Number:
    if vector.lanes == 1:
        return element
    operands = element.value, vector.value, number(position).value
    value = create("vector.insertelement", vector.value.type, *operands)
    return Number(value, vector.dtype, vector.lanes)


def assemble(count: int, element: Callable[[int], Number]) -> Number:
    vector = element(0).broadcast(count)
    for position in range(1, count):
        vector = insert(vector, position, element(position))
    return vector


def shuffle(first: Number, second: Number, picks: Sequence[int]) -> Number:
    """The lanes at `picks` of the two vectors joined end to end."""
    mask = ir.ArrayAttr.get([ir.IntegerAttr.get(number_type(INT64), pick) for pick in picks])
    type_ = number_type(first.dtype, len(picks))
    value = create("vector.shuffle", type_, first.value, second.value, mask=mask)
    return Number(value, first.dtype, len(picks))


def first_lanes(vector: Number, count: int) -> Number:
    if count == vector.lanes:
        return vector
    return extract(vector, 0) if count == 1 else shuffle(vector, vector, range(count))


def across_lanes(combine: Callable[[Number, Number], Number], vector: Number) -> Number:
    """Combines the two halves of a vector until a scalar is left. Its lanes are a power of two."""
    while vector.lanes > 2:
        half = vector.lanes // 2
        vector = combine(*(shuffle(vector, vector, range(i, i + half)) for i in (0, half)))
    return combine(extract(vector, 0), extract(vector, 1)) if vector.lanes > 1 else vector


def reduce_lanes(kind: str, vector: Number) -> Number:
    """Reduces a vector to a scalar. `kind` is one of the vector dialect's, such as "and"."""
    attribute = ir.Attribute.parse(f"#vector.kind<{kind}>")
    value = create("vector.reduction", number_type(vector.dtype), vector.value, kind=attribute)
    return Number(value, vector.dtype)


def index_number(index: Idx) -> Number:
    """An index as an int64, or as a vector of them."""
    if not (lane := lane_of(index)):
        return number(index)
    if (stride := stride_along(index, lane)) is None:
        return assemble(lane.count, lambda position: number(in_lane(index, position)))

    def make() -> ir.Value:
        type_ = number_type(INT64, lane.count)
        offsets = ir.DenseElementsAttr.get(np.arange(lane.count, dtype=INT64) * stride, type=type_)
        return create("arith.constant", type_, value=offsets)

    offsets = Number(remembered(("offsets", lane.count, stride), make), INT64, lane.count)
    return offsets + in_lane(index, 0)


def lanes_less(left: Idx, right: Idx) -> Condition:
    """Compares indices. The result is a Python bool if their ranges decide it, a scalar if it is
    the same in all lanes, and otherwise a vector."""
    if not (lane := lane_of(left - right)):
        return less(left - right, 0) if lane_of(left) else less(left, right)
    blocks = (left - right) // lane.count
    if not lane_of(blocks):
        return less(blocks, 0)
    if (holds := proves(left + 1, right)) or proves(right, left):
        return holds
    stride = stride_along(left - right, lane)
    if stride is None or abs(stride) * lane.count >= 2**31:
        return compare("<", index_number(left - right), 0)
    # With no more bits than the data has, this is one comparison.
    reach = abs(stride) * lane.count
    limit = number(clamp(in_lane(right - left, 0), -reach, reach), INT32)
    return index_number(stride * lane.whole.index).astype(INT32) < limit
