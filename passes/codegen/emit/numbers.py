"""Scalars and vectors of the IR, with Python's operators. A scalar broadcasts to meet a vector."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np
from mlir import ir
from numpy.typing import DTypeLike

from baton.ir.dialect.types import element_dtype, is_float, value_range
from baton.ir.index import Idx, Index, proves
from baton.passes.codegen.emit.addressing import as_index, index_value
from baton.passes.codegen.emit.scope import (
    create,
    integer_attribute,
    number_type,
    remembered,
    signless,
)

type Operand = Number | Index | float
type Condition = Number | bool

BOOL = np.dtype(bool)
INT32 = np.dtype(np.int32)
INT64 = np.dtype(np.int64)
FLOAT32 = np.dtype(np.float32)

# The numbers of arith's predicates for floats, for signed integers and for unsigned ones.
_PREDICATES = {
    "==": (1, 0, 0),
    "!=": (13, 1, 1),
    "<": (4, 2, 6),
    "<=": (5, 3, 7),
    ">": (2, 4, 8),
    ">=": (3, 5, 9),
}


def _by_kind[T](dtype: np.dtype, choices: Sequence[T]) -> T:
    return choices[0 if is_float(dtype) else 1 if dtype.kind == "i" else 2]


def _operator(*names: str, reflected: bool = False) -> Callable[[Number, Operand], Number]:
    def method(self: Number, other: Operand) -> Number:
        name = "arith." + _by_kind(self.dtype, names)
        return call(name, other, self) if reflected else call(name, self, other)

    return method


class Number:
    """A scalar or a vector in the IR, with its dtype.

    Integer `/`, `%` and shifts are the machine's own, so the caller keeps their operands in range.
    """

    __slots__ = ("dtype", "lanes", "value")

    def __init__(self, value: ir.Value, dtype: np.dtype, lanes: int = 1) -> None:
        self.value, self.dtype, self.lanes = value, dtype, lanes

    @staticmethod
    def of(value: ir.Value) -> Number:
        """A value of the IR. An integer counts as signed."""
        if isinstance(type_ := value.type, ir.VectorType):
            return Number(value, element_dtype(type_.element_type), type_.shape[0])
        return Number(value, element_dtype(type_))

    __add__ = __radd__ = _operator("addf", "addi", "addi")
    __mul__ = __rmul__ = _operator("mulf", "muli", "muli")
    __sub__ = _operator("subf", "subi", "subi")
    __rsub__ = _operator("subf", "subi", "subi", reflected=True)
    __truediv__ = _operator("divf", "divsi", "divui")
    __rtruediv__ = _operator("divf", "divsi", "divui", reflected=True)
    __mod__ = _operator("remf", "remsi", "remui")
    __and__ = __rand__ = _operator("", "andi", "andi")
    __or__ = __ror__ = _operator("", "ori", "ori")
    __xor__ = __rxor__ = _operator("", "xori", "xori")
    __lshift__ = _operator("", "shli", "shli")
    __rshift__ = _operator("", "shrsi", "shrui")

    def __neg__(self) -> Number:
        return call("arith.negf", self) if is_float(self.dtype) else 0 - self

    def __invert__(self) -> Number:
        return self ^ -1

    def __abs__(self) -> Number:
        if is_float(self.dtype):
            return call("math.absf", self)
        return maximum(self, -self) if self.dtype.kind == "i" else self

    def __lt__(self, other: Operand) -> Number:
        return compare("<", self, other)

    def __le__(self, other: Operand) -> Number:
        return compare("<=", self, other)

    def __gt__(self, other: Operand) -> Number:
        return compare(">", self, other)

    def __ge__(self, other: Operand) -> Number:
        return compare(">=", self, other)

    def __bool__(self) -> bool:
        raise TypeError("a number has no truth value until run time; use select or choose")

    def broadcast(self, lanes: int) -> Number:
        if lanes == self.lanes:
            return self
        type_ = number_type(self.dtype, lanes)
        key = ("broadcast", self.value, lanes)
        value = remembered(key, lambda: create("vector.broadcast", type_, self.value))
        return Number(value, self.dtype, lanes)

    def converted(self, name: str, dtype: np.dtype) -> Number:
        """The result of the conversion op `name`."""
        return Number(create(name, number_type(dtype, self.lanes), self.value), dtype, self.lanes)

    def bitcast(self, dtype: DTypeLike) -> Number:
        dtype = np.dtype(dtype)
        if signless(dtype) == signless(self.dtype):
            return Number(self.value, dtype, self.lanes)
        return self.converted("arith.bitcast", dtype)

    def astype(self, dtype: DTypeLike) -> Number:
        """Converts as `relay.cast` does: floats saturate, and integers wrap."""
        source, dtype = self.dtype, np.dtype(dtype)
        if dtype == source:
            return self
        if dtype == BOOL:
            return compare("!=", self, 0)
        if is_float(source) and is_float(dtype):
            if dtype.itemsize == source.itemsize:
                return self.astype(FLOAT32).astype(dtype)
            widens = dtype.itemsize > source.itemsize
            return self.converted("arith.extf" if widens else "arith.truncf", dtype)
        if is_float(source):
            return self._saturate(dtype)
        if is_float(dtype) and dtype.itemsize < 4:
            return self.astype(FLOAT32).astype(dtype)
        if is_float(dtype):
            return self.converted(_by_kind(source, ("", "arith.sitofp", "arith.uitofp")), dtype)
        if source == BOOL or dtype.itemsize > source.itemsize:
            return self.converted(_by_kind(source, ("", "arith.extsi", "arith.extui")), dtype)
        if dtype.itemsize < source.itemsize:
            return self.converted("arith.trunci", dtype)
        return self.bitcast(dtype)

    def _saturate(self, dtype: np.dtype) -> Number:
        x = self.astype(FLOAT32) if self.dtype.itemsize < 4 else self
        lowest, highest = value_range(dtype)
        # Both limits are zero or a power of two, which a float holds exactly.
        too_low, too_high = x <= float(lowest), x >= float(highest + 1)
        fits = (x > float(lowest)) & (x < float(highest + 1))
        name = _by_kind(dtype, ("", "arith.fptosi", "arith.fptoui"))
        result = select(fits, x, 0).converted(name, dtype)
        return select(too_high, highest, select(too_low, lowest, result))

    def to_index(self, low: float = -math.inf, high: float = math.inf) -> Index:
        """This integer as an index, which the caller knows to be in this range."""
        value = create("arith.index_cast", ir.IndexType.get(), self.astype(INT64).value)
        return as_index(value, low, high)


def constant(value: float, dtype: DTypeLike, lanes: int = 1) -> Number:
    dtype = np.dtype(dtype)

    def make() -> ir.Value:
        element, type_ = number_type(dtype), number_type(dtype, lanes)
        if is_float(dtype):
            attribute = ir.FloatAttr.get(element, float(value))
        else:
            half = 1 if dtype == BOOL else 1 << (8 * dtype.itemsize - 1)
            attribute = ir.IntegerAttr.get(element, (int(value) + half) % (2 * half) - half)
        if lanes > 1:
            attribute = ir.DenseElementsAttr.get_splat(type_, attribute)
        return create("arith.constant", type_, value=attribute)

    # `repr` tells 0.0 from -0.0, which are equal.
    return Number(remembered(("constant", repr(value), dtype, lanes), make), dtype, lanes)


def number(operand: Operand, dtype: DTypeLike = INT64, lanes: int = 1) -> Number:
    """An index, a Python number or a number of another dtype, as a number of `dtype`."""
    if isinstance(operand, Index):
        value = create("arith.index_cast", number_type(INT64), index_value(operand))
        operand = Number(value, INT64)
    if isinstance(operand, Number):
        return operand.astype(dtype).broadcast(max(lanes, operand.lanes))
    return constant(operand, dtype, lanes)


def unify(*operands: Operand) -> list[Number]:
    """Converts the operands to one dtype and lane count, which the `Number`s among them decide."""
    numbers = [operand for operand in operands if isinstance(operand, Number)]
    dtypes = {each.dtype for each in numbers} or {INT64}
    if len(dtypes) > 1:
        raise TypeError(f"operands of several dtypes: {sorted(map(str, dtypes))}")
    dtype, lanes = dtypes.pop(), max((each.lanes for each in numbers), default=1)
    return [number(operand, dtype, lanes) for operand in operands]


def call(name: str, *operands: Operand) -> Number:
    """An op, such as `math.exp`, whose operands and result have one type."""
    first, *rest = unify(*operands)
    value = create(name, first.value.type, first.value, *(each.value for each in rest))
    return Number(value, first.dtype, first.lanes)


def compare(relation: str, left: Operand, right: Operand) -> Number:
    """Compares two numbers. As in NumPy, `!=` is the only relation that holds for a NaN."""
    a, b = unify(left, right)
    name = "arith.cmpf" if is_float(a.dtype) else "arith.cmpi"
    predicate = integer_attribute(_by_kind(a.dtype, _PREDICATES[relation]))
    value = create(name, number_type(BOOL, a.lanes), a.value, b.value, predicate=predicate)
    return Number(value, BOOL, a.lanes)


def less(left: Idx, right: Idx) -> Condition:
    """`left < right` for indices: a plain bool if their ranges settle it."""
    if (holds := proves(left + 1, right)) or proves(right, left):
        return holds

    def make() -> Number:
        operands = index_value(left), index_value(right)
        predicate = integer_attribute(_PREDICATES["<"][1])
        return Number(create("arith.cmpi", number_type(BOOL), *operands, predicate=predicate), BOOL)

    return remembered(("less", left, right), make)


def within(index: Idx, extent: Idx) -> Condition:
    """`0 <= index < extent`."""
    return all_of(less(-1, index), less(index, extent))


def all_of(*conditions: Condition) -> Condition:
    """The conjunction of the conditions. It is a Python bool if they decide it already."""
    if any(condition is False for condition in conditions):
        return False
    joint: Condition = True
    for condition in conditions:
        if isinstance(condition, Number):
            joint = condition if joint is True else condition & joint
    return joint


def select(condition: Condition, if_true: Operand, if_false: Operand) -> Number:
    """Picks one of two values, which are both computed. To guard a load, use `choose`."""
    a, b = unify(if_true, if_false)
    if not isinstance(condition, Number):
        return a if condition else b
    lanes = max(condition.lanes, a.lanes)
    a, b = a.broadcast(lanes), b.broadcast(lanes)
    value = create("arith.select", a.value.type, condition.value, a.value, b.value)
    return Number(value, a.dtype, lanes)


def maximum(left: Operand, right: Operand) -> Number:
    """The larger operand, or NaN if either is NaN."""
    a, b = unify(left, right)
    return call(_by_kind(a.dtype, ("arith.maximumf", "arith.maxsi", "arith.maxui")), a, b)


def minimum(left: Operand, right: Operand) -> Number:
    """The smaller operand, or NaN if either is NaN."""
    a, b = unify(left, right)
    return call(_by_kind(a.dtype, ("arith.minimumf", "arith.minsi", "arith.minui")), a, b)


def fma(left: Operand, right: Operand, addend: Operand) -> Number:
    """`left * right + addend`. Templates recognise a matrix product only in this form."""
    a, b, c = unify(left, right, addend)
    return call("math.fma", a, b, c) if is_float(a.dtype) else a * b + c
