"""Reads upstream's arithmetic on indices, its affine maps and its lists of offsets as formulas."""

import functools
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from mlir import ir

from baton.errors import UnsupportedError
from baton.ir.dialect import shape_of
from baton.ir.index import (
    Idx,
    Size,
    ceil_div,
    greatest,
    least,
    offset_of,
    proves,
    symbols_of,
    terms_of,
)
from baton.ir.native import native

type Reader = Callable[[ir.Value], Idx | None]
"""Gives an integer's formula, if it has one."""

CASTS = ("arith.index_cast", "arith.index_castui")

_AFFINE_KINDS: dict[Any, Callable[..., Idx]] = {
    ir.AffineAddExpr: operator.add,
    ir.AffineMulExpr: operator.mul,
    ir.AffineFloorDivExpr: operator.floordiv,
    ir.AffineCeilDivExpr: ceil_div,
    ir.AffineModExpr: operator.mod,
}
_AFFINE_OPS = {"affine.apply": least, "affine.min": least, "affine.max": greatest}

_ON_ANY: dict[str, Callable[..., Idx]] = {
    "arith.addi": operator.add,
    "arith.subi": operator.sub,
    "arith.muli": operator.mul,
    "arith.minsi": least,
    "arith.maxsi": greatest,
}
_ON_NATURALS: dict[str, Callable[..., Idx]] = {"arith.minui": least, "arith.maxui": greatest}
_DIVISIONS: dict[str, Callable[..., Idx]] = {
    **dict.fromkeys(("arith.divsi", "arith.divui", "arith.floordivsi"), operator.floordiv),
    **dict.fromkeys(("arith.remsi", "arith.remui"), operator.mod),
    **dict.fromkeys(("arith.ceildivsi", "arith.ceildivui"), ceil_div),
}
_SIGNED_ROUNDING = ("arith.floordivsi", "arith.ceildivsi")
_WRAPPING = ("arith.addi", "arith.subi", "arith.muli")

# By the number of arith's predicate. The last four are unsigned.
_RELATIONS = ("==", "!=", "<", "<=", ">", ">=", "<", "<=", ">", ">=")
FIRST_UNSIGNED = 6

# With larger factors a formula may overflow, and then it would not wrap as the op does.
_LARGEST_FACTOR = 2**40


def is_wide(value: ir.Value) -> bool:
    """Whether it is an integer of 64 bits, on which a formula means what the ops do."""
    type_ = value.type
    return isinstance(type_, ir.IndexType) or type_ == ir.IntegerType.get_signless(64)


def apply_map(map_: ir.AffineMap, operands: Sequence[Idx]) -> tuple[Idx, ...]:
    """`operands` are the map's dimensions, and then its symbols."""

    def apply(expression: ir.AffineExpr) -> Idx:
        if ir.AffineDimExpr.isinstance(expression):
            return operands[ir.AffineDimExpr(expression).position]
        if ir.AffineSymbolExpr.isinstance(expression):
            return operands[map_.n_dims + ir.AffineSymbolExpr(expression).position]
        if ir.AffineConstantExpr.isinstance(expression):
            return ir.AffineConstantExpr(expression).value
        kind = next(each for each in _AFFINE_KINDS if each.isinstance(expression))
        left, right = apply((binary := kind(expression)).lhs), apply(binary.rhs)
        if kind not in (ir.AffineAddExpr, ir.AffineMulExpr) and not proves(1, right):
            raise UnsupportedError(f"the divisor in {expression} must be known to be positive")
        return _AFFINE_KINDS[kind](left, right)

    return tuple(map(apply, map_.results))


def formula_of(op: ir.Operation, read: Reader) -> Idx | None:
    """The result of an op on integers, if a formula gives it. A truth value is 0 or 1."""
    name = op.name
    if name == "arith.select":
        return _select(op, read)
    if (operands := _formulas(op.operands, read)) is None:
        return None
    if name in _AFFINE_OPS:
        return functools.reduce(_AFFINE_OPS[name], apply_map(op.attributes["map"].value, operands))
    if not all(map(is_wide, op.operands)):
        return None
    if name == "arith.cmpi":
        return _compare(op, read, *operands)
    if name in CASTS:
        return operands[0] if is_wide(op.result) else None
    found = _calculate(name, operands)
    if found is None:
        return None
    # An index is taken to stay in range, but a hash in an `i64` is meant to wrap.
    is_data = any(symbol.low == -math.inf for each in operands for symbol in symbols_of(each))
    if name in _WRAPPING and is_data and not isinstance(op.result.type, ir.IndexType):
        return None
    factors = offset_of(found), *(factor for _, factor in terms_of(found))
    return found if max(map(abs, factors)) < _LARGEST_FACTOR else None


def _formulas(values: Sequence[ir.Value], read: Reader) -> list[Idx] | None:
    found = [formula for formula in map(read, values) if formula is not None]
    return found if len(found) == len(values) else None


def _select(op: ir.Operation, read: Reader) -> Idx | None:
    """For a choice that is known, or that is of the lesser or the greater of the two."""
    condition, *choices = op.operands
    if isinstance(holds := read(condition), int):
        return read(choices[0 if holds else 1])
    test, both = native.defining_op(condition, "arith.cmpi"), _formulas(choices, read)
    if not test or not both or not is_wide(op.result) or not (sides := as_less(test, read)):
        return None
    (a, b), margin = both, sides[1] - sides[0]
    if margin - (b - a) in (0, 1):
        return least(a, b)
    return greatest(a, b) if margin - (a - b) in (0, 1) else None


def _calculate(name: str, operands: Sequence[Idx]) -> Idx | None:
    if name in _ON_ANY:
        return _ON_ANY[name](*operands)
    if name in _ON_NATURALS and all(proves(0, each) for each in operands):
        return _ON_NATURALS[name](*operands)
    if name not in _DIVISIONS:
        return None
    dividend, divisor = operands
    # An extent that is 0 divides only in the indices of an empty tensor, which are never used.
    symbols = symbols_of(divisor)
    is_extent = symbols and all(isinstance(each, Size) and each.low >= 0 for each in symbols)
    is_negative = dividend < 0 if isinstance(dividend, int) else False
    if not proves(0 if is_extent else 1, divisor) or is_negative:
        return None
    if name not in _SIGNED_ROUNDING and not proves(0, dividend):
        return None
    return _DIVISIONS[name](dividend, divisor)


def as_less(test: ir.Operation, read: Reader) -> tuple[Idx, Idx] | None:
    """Two formulas of which the first is less just where an `arith.cmpi` holds."""
    if not is_wide(test.operands[0]) or not (operands := _formulas(test.operands, read)):
        return None
    (a, b), predicate = operands, test.attributes["predicate"].value
    if predicate >= FIRST_UNSIGNED and not (proves(0, a) and proves(0, b)):
        return None
    sides = {"<": (a, b), "<=": (a, b + 1), ">": (b, a), ">=": (b, a + 1)}
    return sides.get(_RELATIONS[predicate])


def _compare(test: ir.Operation, read: Reader, a: Idx, b: Idx) -> int | None:
    if sides := as_less(test, read):
        return 1 if proves(sides[0] + 1, sides[1]) else 0 if proves(sides[1], sides[0]) else None
    is_settled = a == b or proves(a + 1, b) or proves(b + 1, a)
    relation = _RELATIONS[test.attributes["predicate"].value]
    return int((a == b) == (relation == "==")) if is_settled and relation in ("==", "!=") else None


def mixed_list(op: ir.Operation, name: str, given: Iterator[Idx]) -> list[Idx]:
    """The entries of an attribute such as `static_offsets`. `given` has those that are dynamic."""
    dynamic = ir.ShapedType.get_dynamic_size()
    return [next(given) if entry == dynamic else entry for entry in op.attributes[name]]


def filled_shape(tensor: ir.Value, given: Iterator[Idx]) -> list[Idx]:
    """The shape in the tensor's type, with an extent from `given` for each `?`."""
    return [next(given) if extent < 0 else extent for extent in shape_of(tensor)]


def slice_of(op: ir.Operation, given: Iterator[Idx]) -> tuple[list[Idx], list[Idx], list[Idx]]:
    """The offsets, the sizes and the strides of an op that extracts or inserts a slice."""
    offsets, sizes = (mixed_list(op, name, given) for name in ("static_offsets", "static_sizes"))
    return offsets, sizes, mixed_list(op, "static_strides", given)


def reduced_shape(op: ir.Operation, sizes: Sequence[Idx]) -> list[Idx]:
    """The shape of a `tensor.extract_slice`, which may leave out axes of its `sizes` that are 1."""
    wanted, shape = shape_of(op.result), list[Idx]()
    for size, typed in zip(sizes, op.attributes["static_sizes"], strict=True):
        if len(shape) < len(wanted) and (typed != 1 or wanted[len(shape)] == 1):
            shape.append(size)
    return shape


def collapsed_shape(op: ir.Operation, shape: Sequence[Idx]) -> list[Idx]:
    """What a `tensor.collapse_shape` makes of this shape."""
    groups = ([shape[axis.value] for axis in group] for group in op.attributes["reassociation"])
    return [functools.reduce(operator.mul, group) for group in groups]
