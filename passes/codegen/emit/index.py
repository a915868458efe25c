"""Symbolic indices: sums of multiples of loop variables, and of their quotients and remainders.

They know their ranges, and simplify as they are built. With `0 <= lane < 8`, the index
`(8 * i + lane) % 32` becomes `8 * (i % 4) + lane`, which shows that a vector load is contiguous.
An index without variables is a plain `int`.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

type Idx = Index | int
type Terms = tuple[tuple[Atom, int], ...]

_serials = itertools.count()


class Atom:
    """What an index sums. `order` puts outer loops first, so that their terms can be hoisted."""

    low: float
    high: float
    order: tuple[Any, ...]
    symbols: frozenset[Symbol]


class Symbol(Atom):
    """A variable from `low` to `high` inclusive. `emit` gives its value in the IR."""

    def __init__(self, low: float, high: float, emit: Callable[[], Any] | None = None) -> None:
        self.low, self.high, self.emit = low, max(low, high), emit
        self.order = (next(_serials), "")
        self.symbols = frozenset([self])

    @property
    def index(self) -> Index:
        return Index(((self, 1),), 0)

    def __repr__(self) -> str:
        return f"s{self.order[0]}"


class Operation(Atom):
    """`kind` is one of `*`, `//`, `%`, `min` and `max`."""

    def __init__(self, kind: str, left: Idx, right: Idx, low: float, high: float) -> None:
        self.kind, self.left, self.right, self.low, self.high = kind, left, right, low, high
        self.symbols = symbols_of(left) | symbols_of(right)
        innermost = max(symbol.order[0] for symbol in self.symbols)
        self.order = (innermost, kind, _order(left), _order(right))
        self._hash = hash(self.order)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Operation) and self.order == other.order

    def __hash__(self) -> int:
        return self._hash

    def __repr__(self) -> str:
        return f"({self.left} {self.kind} {self.right})"


class Index:
    """`==` compares expressions. To compare values, use `emit.less` and its kin."""

    __slots__ = ("offset", "terms")

    def __init__(self, terms: Terms, offset: int) -> None:
        self.terms, self.offset = terms, offset

    def __add__(self, other: Idx) -> Idx:
        if isinstance(other, int):
            return Index(self.terms, self.offset + other)
        if not isinstance(other, Index):
            return NotImplemented
        return _sum((*self.terms, *other.terms), self.offset + other.offset)

    def __mul__(self, other: Idx) -> Idx:
        if isinstance(other, Index):
            corners = [a * b if a and b else 0 for a in bounds(self) for b in bounds(other)]
            left, right = sorted((self, other), key=_order)
            return _operation("*", left, right, min(corners), max(corners))
        if not isinstance(other, int):
            return NotImplemented
        if other == 0:
            return 0
        return Index(tuple((atom, k * other) for atom, k in self.terms), self.offset * other)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Idx:
        return self * -1

    def __sub__(self, other: Idx) -> Idx:
        return self + -other

    def __rsub__(self, other: int) -> Idx:
        return -self + other

    def __divmod__(self, divisor: Idx) -> tuple[Idx, Idx]:
        return _divide(self, divisor)

    def __floordiv__(self, divisor: Idx) -> Idx:
        return _divide(self, divisor)[0]

    def __mod__(self, divisor: Idx) -> Idx:
        return _divide(self, divisor)[1]

    def __rfloordiv__(self, dividend: int) -> Idx:
        return _divide(dividend, self)[0]

    def __rmod__(self, dividend: int) -> Idx:
        return _divide(dividend, self)[1]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Index) and (self.terms, self.offset) == (other.terms, other.offset)

    def __hash__(self) -> int:
        return hash((self.terms, self.offset))

    def __bool__(self) -> bool:
        raise TypeError("an index has no truth value until run time")

    def __repr__(self) -> str:
        return " + ".join([*(f"{k} * {atom}" for atom, k in self.terms), str(self.offset)])


def terms_of(index: Idx) -> Terms:
    return index.terms if isinstance(index, Index) else ()


def offset_of(index: Idx) -> int:
    return index.offset if isinstance(index, Index) else index


def symbols_of(*indices: Idx) -> frozenset[Symbol]:
    return frozenset().union(*(atom.symbols for index in indices for atom, _ in terms_of(index)))


def bounds(index: Idx) -> tuple[float, float]:
    """The lowest and the highest value that `index` may have."""
    low: float = offset_of(index)
    high = low
    for atom, k in terms_of(index):
        low += k * (atom.low if k > 0 else atom.high)
        high += k * (atom.high if k > 0 else atom.low)
    return low, high


def stride_along(index: Idx, symbol: Symbol) -> int | None:
    """How much `index` grows with each step of `symbol`; None if the steps are uneven."""
    stride = 0
    for atom, k in terms_of(index):
        if atom is symbol:
            stride = k
        elif symbol in atom.symbols:
            return None
    return stride


def substitute(index: Idx, values: Mapping[Symbol, Idx]) -> Idx:
    total: Idx = offset_of(index)
    for atom, k in terms_of(index):
        part: Idx = Index(((atom, 1),), 0)
        if isinstance(atom, Symbol):
            part = values.get(atom, part)
        elif isinstance(atom, Operation) and not atom.symbols.isdisjoint(values):
            part = apply(atom.kind, substitute(atom.left, values), substitute(atom.right, values))
        total += part * k
    return total


def apply(kind: str, left: Idx, right: Idx) -> Idx:
    if kind in ("//", "%"):
        return _divide(left, right)[kind == "%"]
    return left * right if kind == "*" else {"min": least, "max": greatest}[kind](left, right)


def least(a: Idx, b: Idx) -> Idx:
    low, high = bounds(a - b)
    if high <= 0 or low >= 0:
        return a if high <= 0 else b
    return _operation("min", a, b, *map(min, bounds(a), bounds(b)))


def greatest(a: Idx, b: Idx) -> Idx:
    low, high = bounds(a - b)
    if high <= 0 or low >= 0:
        return b if high <= 0 else a
    return _operation("max", a, b, *map(max, bounds(a), bounds(b)))


def clamp(index: Idx, low: Idx, high: Idx) -> Idx:
    return greatest(least(index, high), low)


def ceil_div(dividend: Any, divisor: int) -> Any:
    return (dividend + (divisor - 1)) // divisor


def linearize(index: Sequence[Idx], shape: Sequence[Idx]) -> Idx:
    """The position of `index` in row-major order."""
    position: Idx = 0
    for along, extent in zip(index, shape, strict=True):
        position = position * extent + along
    return _recombine(position)


def delinearize(position: Idx, shape: Sequence[Idx]) -> tuple[Idx, ...]:
    """The inverse of `linearize`."""
    index = []
    for extent in reversed(shape[1:]):
        position, along = _divide(position, extent) if extent != 0 else (0, 0)
        index.append(along)
    return (position, *reversed(index)) if shape else ()


def _order(index: Idx) -> tuple[Any, ...]:
    return (offset_of(index), *((atom.order, k) for atom, k in terms_of(index)))


def _sum(terms: Iterable[tuple[Atom, int]], offset: int) -> Idx:
    merged: dict[Atom, int] = {}
    for atom, k in terms:
        merged[atom] = merged.get(atom, 0) + k
    kept = sorted(((atom, k) for atom, k in merged.items() if k), key=lambda term: term[0].order)
    return Index(tuple(kept), offset) if kept else offset


def _operation(kind: str, left: Idx, right: Idx, low: float, high: float) -> Idx:
    return Index(((Operation(kind, left, right, low, high), 1),), 0)


def _split(index: Idx, factor: int) -> tuple[Idx, Idx]:
    """`a` and `b` such that `index` is `factor * a + b`, and `b` has no multiple of `factor`."""
    whole, part = divmod(offset_of(index), factor)
    terms = terms_of(index)
    multiples = _sum(((atom, k // factor) for atom, k in terms if k % factor == 0), whole)
    return multiples, _sum(((atom, k) for atom, k in terms if k % factor), part)


def _floor(value: float, divisor: int) -> float:
    return value if math.isinf(value) else value // divisor


def _divide(dividend: Idx, divisor: Idx) -> tuple[Idx, Idx]:
    """The floored quotient and the remainder. The divisor must be positive."""
    if isinstance(divisor, Index):
        low, high = bounds(dividend)
        quotient = _operation("//", dividend, divisor, min(low, 0), max(high, 0))
        return quotient, _operation("%", dividend, divisor, 0, bounds(divisor)[1] - 1)

    whole, rest = _split(dividend, divisor)
    low, high = (_floor(bound, divisor) for bound in bounds(rest))
    if low == high:
        return whole + int(low), rest - int(low) * divisor

    factors = {math.gcd(k, divisor) for _, k in terms_of(rest)} - {1}
    for factor in sorted(factors, reverse=True):
        coarse, fine = _split(rest, factor)
        smallest, largest = bounds(fine)
        if smallest >= 0 and largest < factor:
            quotient, remainder = _divide(coarse, divisor // factor)
            return whole + quotient, remainder * factor + fine

    quotient = _operation("//", rest, divisor, low, high)
    remainder = _operation("%", rest, divisor, 0, divisor - 1)
    match terms_of(rest), offset_of(rest):
        case ((Operation(kind="//", left=inner, right=int(first)), 1),), 0:
            quotient = inner // (first * divisor)
        case ((Operation(kind="%", left=inner, right=int(first)), 1),), 0 if first % divisor == 0:
            quotient, remainder = inner // divisor % (first // divisor), inner % divisor
    return whole + quotient, remainder


def _recombine(index: Idx) -> Idx:
    """Undoes a division whose quotient and remainder are both there: `4 * (i // 4) + i % 4`."""

    def operations(candidate: Idx) -> int:
        return sum(isinstance(atom, Operation) for atom, _ in terms_of(candidate))

    for atom, k in terms_of(index):
        if isinstance(atom, Operation) and atom.kind == "%" and isinstance(atom.right, int):
            whole, divisor = atom.left, atom.right
            expanded = index + (whole - whole // divisor * divisor - Index(((atom, 1),), 0)) * k
            if operations(expanded) < operations(index):
                return _recombine(expanded)
    return index
