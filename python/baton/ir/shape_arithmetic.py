"""Folds ops on small tensors whose elements are formulas of a function's sizes.

That is how the ops that an exporter writes to compute a shape leave no trace in the program.
In an array of formulas, None stands for an element that depends on data.
"""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from baton.ir.dialect.types import flatten, is_float, map_leaves
from baton.ir.folding import fold_by_name
from baton.ir.index import Idx, Index, ceil_div, greatest, least, proves
from baton.ir.sizes import Sizes

MOST_FORMULAS = 64
"""A larger tensor holds data rather than extents."""

# A scale with a larger numerator, such as 0.7's, is rounded even at small extents.
_MOST_EXACT_FACTOR = 256

# Each element of their result is one of the first operand's.
_MOVES = (
    *("broadcast_to", "concatenate", "expand_dims", "reshape", "reverse", "squeeze", "stack"),
    *("strided_slice", "take", "transpose"),
)


@dataclass(frozen=True)
class Quotient:
    """A float that may not be whole, such as `height / 2`. Rounding it gives a formula again."""

    dividend: Idx
    divisor: int

    def rounded(self, name: str, dtype: np.dtype) -> Idx | None:
        if name == "cast" and dtype.kind in "iu":
            return _truncating(_floor_divide)(self.dividend, self.divisor)
        if name == "ceil":
            return ceil_div(self.dividend, self.divisor)
        return self.dividend // self.divisor if name == "floor" else None


def _decided(holds: bool, fails: bool) -> int | None:
    return 1 if holds else 0 if fails else None


def _less(a: Idx, b: Idx) -> int | None:
    return _decided(proves(a + 1, b), proves(b, a))


def _equal(a: Idx, b: Idx) -> int | None:
    return _decided(a == b, proves(a + 1, b) or proves(b + 1, a))


def _not(flag: Any) -> int | None:
    return None if flag is None else 1 - flag


def _floor_divide(a: Idx, b: Idx) -> Idx | None:
    return a // b if proves(1, b) else None


def _floor_mod(a: Idx, b: Idx) -> Idx | None:
    return a % b if proves(1, b) else None


def _truncating(divide: Callable[[Idx, Idx], Idx | None]) -> Callable[[Idx, Idx], Idx | None]:
    def apply(a: Idx, b: Idx) -> Idx | None:
        # One of the two is 0, though it may take a later guard to show which.
        above, below = divide(greatest(a, 0), b), divide(greatest(-a, 0), b)
        return None if above is None or below is None else above - below

    return apply


_POINTWISE: dict[str, Callable[..., Idx | None]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "negative": operator.neg,
    "abs": lambda a: greatest(a, -a),
    "maximum": greatest,
    "minimum": least,
    "divide": _truncating(_floor_divide),
    "mod": _truncating(_floor_mod),
    "floor_divide": _floor_divide,
    "floor_mod": _floor_mod,
    "less": _less,
    "greater": lambda a, b: _less(b, a),
    "less_equal": lambda a, b: _less(a, b + 1),
    "greater_equal": lambda a, b: _less(b, a + 1),
    "equal": _equal,
    "not_equal": lambda a, b: _not(_equal(a, b)),
    **dict.fromkeys(("cast", "ceil", "copy", "floor", "round", "round_even"), lambda a: a),
}
_REDUCTIONS = {"sum": operator.add, "prod": operator.mul, "max": greatest, "min": least}


def fold_formulas(
    sizes: Sizes,
    name: str,
    attrs: dict[str, Any],
    operands: Sequence[Any],
    dtypes: Sequence[np.dtype],
) -> tuple[np.ndarray, np.dtype] | None:
    """The op's result and its dtype, for arrays of formulas that are nested as its operands are."""
    leaves = flatten(tuple(operands))
    if name == "take" and not all(map(is_number, leaves[1].flat)):
        return None
    # The meaning gives the dtype, and every element that depends only on numbers.
    numbers = [_with_ones(leaf, dtype) for leaf, dtype in zip(leaves, dtypes, strict=True)]
    plain = fold_by_name(name, attrs, _regrouped(operands, numbers))
    if not isinstance(plain, np.ndarray) or plain.size > MOST_FORMULAS:
        return None
    if name in _MOVES:
        return _moved(name, attrs, operands, numbers), plain.dtype
    if name in _REDUCTIONS and plain.size == 1:
        whole = [x for x in map(_as_formula, leaves[0].flat) if x is not None]
        is_whole = 0 < len(whole) == leaves[0].size
        total = functools.reduce(_REDUCTIONS[name], whole) if is_whole else None
        return np.full(plain.shape, _within(sizes, total, plain.dtype), object), plain.dtype
    if name not in (*_POINTWISE, "where") and plain.shape != np.broadcast(*leaves).shape:
        return None
    result = np.empty(plain.shape, object)
    spread = [np.broadcast_to(leaf, plain.shape) for leaf in leaves]
    for index in np.ndindex(plain.shape):
        elements = [each[index] for each in spread]
        result[index] = _element(sizes, name, elements, dtypes[0], plain[index])
    return result, plain.dtype


def is_foldable(name: str) -> bool:
    return name in (*_MOVES, *_REDUCTIONS, *_POINTWISE, "where")


def is_number(element: object) -> bool:
    return element is not None and not isinstance(element, Index | Quotient)


def are_known(formulas: np.ndarray) -> bool:
    """Whether each element is a number or a formula, so that no op has to compute it."""
    return all(is_number(each) or isinstance(each, Index) for each in formulas.flat)


def _with_ones(formulas: np.ndarray, dtype: np.dtype) -> np.ndarray:
    return np.array([x if is_number(x) else 1 for x in formulas.flat], dtype).reshape(
        formulas.shape
    )


def _regrouped(operands: Sequence[Any], leaves: Sequence[np.ndarray]) -> list[Any]:
    remaining = iter(leaves)
    return list(map_leaves(lambda _: next(remaining), tuple(operands)))


def _moved(
    name: str, attrs: dict[str, Any], operands: Sequence[Any], numbers: Sequence[np.ndarray]
) -> np.ndarray:
    """Applies the op to the elements' positions, and then looks those up."""
    sources, pool, positions = flatten(operands[0]), list[Any](), []
    for source in sources:
        positions.append(len(pool) + np.arange(source.size).reshape(source.shape))
        pool += list(source.flat)
    moved = fold_by_name(name, attrs, _regrouped(operands, [*positions, *numbers[len(sources) :]]))
    assert isinstance(moved, np.ndarray)
    return np.array([pool[i] for i in moved.flat], object).reshape(moved.shape)


def _element(sizes: Sizes, name: str, operands: Sequence[Any], source: np.dtype, plain: Any) -> Any:
    """`source` is the first operand's dtype, and `plain` the result if formulas are taken as 1."""
    if all(map(is_number, operands)):
        return plain.item()
    if name == "where":
        flag, first, second = operands
        return (
            (first if flag else second) if is_number(flag) else first if first == second else None
        )
    if isinstance(first := operands[0], Quotient):
        rounded = first.rounded(name, plain.dtype)
        is_exact = rounded is not None and _fits(sizes, first.dividend, source)
        return _within(sizes, rounded, plain.dtype) if is_exact else None
    if is_float(plain.dtype) and (quotient := _quotient(name, operands)):
        return quotient
    # A float that stays a float may be rounded. One that becomes an extent again must be exact.
    is_converted = is_float(source) and plain.dtype.kind in "iu"
    if is_converted and not (isinstance(first, Index) and _fits(sizes, first, source)):
        return None
    formulas = [x for x in map(_as_formula, operands) if x is not None]
    if name not in _POINTWISE or len(formulas) < len(operands):
        return None
    if name == "cast" and plain.dtype == bool:
        return _not(_equal(formulas[0], 0))
    if name == "divide" and is_float(plain.dtype):
        return None
    if name in ("divide", "floor_divide"):
        sizes.equate_namesakes(*formulas)
        formulas = [sizes.simplify(each) for each in formulas]
        # An integer division by 0 is an error, so this refuses no legal input.
        if not is_float(plain.dtype) and proves(0, formulas[1]):
            sizes.require_at_most(1, formulas[1])
            formulas = [sizes.simplify(each) for each in formulas]
    return _within(sizes, _POINTWISE[name](*formulas), plain.dtype)


def _quotient(name: str, operands: Sequence[Any]) -> Quotient | None:
    """A float's own rounding never carries such a quotient past a whole number."""
    if name not in ("divide", "multiply"):
        return None
    formula, number = operands[::-1] if name == "multiply" and is_number(operands[0]) else operands
    if not isinstance(formula, Index) or not is_number(number) or not 0 < number < math.inf:
        return None
    if name == "divide" and number % 1 == 0:
        return Quotient(formula, int(number))
    ratio = exact_ratio(float(number)) if name == "multiply" and number % 1 else None
    return Quotient(formula * ratio[0], ratio[1]) if ratio else None


def exact_ratio(scale: float) -> tuple[int, int] | None:
    """The scale as a fraction, if floats can multiply extents by it without rounding."""
    times, parts = scale.as_integer_ratio()
    return (times, parts) if times <= _MOST_EXACT_FACTOR else None


def _as_formula(element: Any) -> Idx | None:
    if not is_number(element):
        return element if isinstance(element, Index) else None
    return int(element) if math.isfinite(element) and element % 1 == 0 else None


def _within(sizes: Sizes, formula: Idx | None, dtype: np.dtype) -> Idx | None:
    """`formula`, unless it might wrap in this dtype. A float is at worst rounded."""
    if formula is None or dtype.kind == "b":
        return formula
    if dtype.itemsize < 4:
        return None
    is_open_float = is_float(dtype) and isinstance(formula, Index)
    return formula if is_open_float or _fits(sizes, formula, dtype) else None


def _fits(sizes: Sizes, formula: Idx, dtype: np.dtype) -> bool:
    """Whether this dtype holds it exactly, by a guard if real extents might not fit."""
    most = 2 ** (np.finfo(dtype).nmant + 1) if is_float(dtype) else int(np.iinfo(dtype).max)
    lowest = 0 if dtype.kind == "u" else -most
    if not isinstance(formula, Index):
        return lowest <= formula <= most
    if abs(formula.offset) > most // 2 or (dtype.kind == "u" and not proves(0, formula)):
        return False
    return dtype.itemsize == 8 or (
        sizes.require_at_most(formula, most) and sizes.require_at_most(lowest, formula)
    )
