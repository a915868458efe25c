"""Symbolic indices and extents: polynomials in loop variables and sizes, with floors and extremes.

They know their ranges, and simplify as they are built. With `0 <= lane < 8`, the index
`(8 * i + lane) % 32` becomes `8 * (i % 4) + lane`, which shows that a vector load is contiguous.
With `0 <= j < n` for a size `n` that is known only at run time, `(i * n + j) // n` becomes `i`.
An index without variables is a plain `int`.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any

type Idx = Index | int
type Terms = tuple[tuple[Atom, int], ...]

_serials = itertools.count()

_NO_SYMBOLS: frozenset[Symbol] = frozenset()

# A proof tries both sides of each minimum and maximum, so it must give up somewhere.
_MOST_PROOF_STEPS = 200

# Many axes at their hints would overflow the integers in which costs are recorded.
_LARGEST_TYPICAL = 2**52


class Atom:
    """What an index sums. `order` puts outer loops first, so that their terms can be hoisted."""

    low: float
    high: float
    order: tuple[Any, ...]
    symbols: frozenset[Symbol]
    is_open: bool  # whether it, or its range, depends on a size

    @functools.cached_property
    def index(self) -> Index:
        return Index(((self, 1),), 0)

    @property
    def factors(self) -> tuple[Atom, ...]:
        return (self,)


class Symbol(Atom):
    """A variable from `low` to `high` inclusive. `emit` gives its value in the IR."""

    def __init__(self, low: float, high: float, emit: Callable[[], Any] | None = None) -> None:
        self.low, self.high, self.emit = low, max(low, high), emit
        self.order = (next(_serials), "")
        self.symbols = frozenset([self])
        self.is_open = False
        self.memo: dict[Hashable, Any] = {}
        """What has been worked out for indices whose newest symbol this is."""

    def __repr__(self) -> str:
        return f"s{self.order[0]}"


class Counter(Symbol):
    """A loop's variable, which stays below `extent`."""

    def __init__(self, extent: Idx, emit: Callable[[], Any] | None = None, low: float = 0) -> None:
        super().__init__(low, bounds(extent)[1] - 1, emit)
        self.extent, self.is_open = extent, isinstance(extent, Index)


class Size(Symbol):
    """An extent that is known only at run time. `hint` is a typical value, for cost models."""

    def __init__(
        self,
        name: str,
        low: float = 0,
        high: float = math.inf,
        hint: int = 64,
        emit: Callable[[], Any] | None = None,
    ) -> None:
        super().__init__(low, high, emit)
        self.name, self.hint, self.is_open = name, hint, True

    def __repr__(self) -> str:
        return self.name


class Operation(Atom):
    """`kind` is one of `*`, `//`, `%`, `min` and `max`. A product's sides are single atoms."""

    def __init__(self, kind: str, left: Idx, right: Idx, low: float, high: float) -> None:
        self.kind, self.left, self.right, self.low, self.high = kind, left, right, low, high
        self.symbols = symbols_of(left) | symbols_of(right)
        innermost = max(symbol.order[0] for symbol in self.symbols)
        self.order = (innermost, kind, _order(left), _order(right))
        self._hash = hash(self.order)
        self.is_open = is_open(left) or is_open(right)

    @functools.cached_property
    def factors(self) -> tuple[Atom, ...]:
        if self.kind != "*":
            return (self,)
        return (*terms_of(self.left)[0][0].factors, terms_of(self.right)[0][0])

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Operation) and self.order == other.order)

    def __hash__(self) -> int:
        return self._hash

    def __repr__(self) -> str:
        return f"({self.left} {self.kind} {self.right})"


class Index:
    """`==` compares expressions. To compare values, use `emit.less` and its kin."""

    __slots__ = ("_hash", "_symbols", "offset", "terms")

    def __init__(self, terms: Terms, offset: int) -> None:
        self.terms, self.offset = terms, offset
        self._hash: int | None = None
        self._symbols: frozenset[Symbol] | None = None

    @property
    def symbols(self) -> frozenset[Symbol]:
        if self._symbols is None:
            self._symbols = _NO_SYMBOLS.union(*[atom.symbols for atom, _ in self.terms])
        return self._symbols

    def __add__(self, other: Idx) -> Idx:
        if isinstance(other, int):
            return Index(self.terms, self.offset + other) if other else self
        if not isinstance(other, Index):
            return NotImplemented
        return _sum((*self.terms, *other.terms), self.offset + other.offset)

    def __mul__(self, other: Idx) -> Idx:
        if isinstance(other, Index):
            pairs = itertools.product(self.terms, other.terms)
            terms = [(_product((*a.factors, *b.factors)), j * k) for (a, j), (b, k) in pairs]
            terms += [(a, j * other.offset) for a, j in self.terms]
            terms += [(b, k * self.offset) for b, k in other.terms]
            return _sum(terms, self.offset * other.offset)
        if not isinstance(other, int):
            return NotImplemented
        if other in (0, 1):
            return self if other else 0
        return Index(tuple([(atom, k * other) for atom, k in self.terms]), self.offset * other)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Idx:
        return self * -1

    def __sub__(self, other: Idx) -> Idx:
        return self + -other

    def __rsub__(self, other: int) -> Idx:
        return -self + other

    def __divmod__(self, divisor: Idx) -> tuple[Idx, Idx]:
        return _divide(self, divisor)

    def __rdivmod__(self, dividend: int) -> tuple[Idx, Idx]:
        return _divide(dividend, self)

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
        if self._hash is None:
            self._hash = hash((self.terms, self.offset))
        return self._hash

    def __bool__(self) -> bool:
        raise TypeError("an index has no truth value until run time")

    def __repr__(self) -> str:
        return " + ".join([*(f"{k} * {atom}" for atom, k in self.terms), str(self.offset)])


def terms_of(index: Idx) -> Terms:
    return index.terms if isinstance(index, Index) else ()


def offset_of(index: Idx) -> int:
    return index.offset if isinstance(index, Index) else index


def symbols_of(*indices: Idx) -> frozenset[Symbol]:
    found = _NO_SYMBOLS
    for index in indices:
        if isinstance(index, Index):
            found = found | index.symbols if found else index.symbols
    return found


def is_open(index: Idx) -> bool:
    """Whether `index`, or the range of a variable in it, depends on a size."""
    return any(atom.is_open for atom, _ in terms_of(index))


def _memoized[T](function: Callable[..., T]) -> Callable[..., T]:
    """Caches a slow function of indices. Results are kept on a symbol, and so freed with it."""

    @functools.wraps(function)
    def lookup(*indices: Idx) -> T:
        symbols = symbols_of(*indices)
        memo = max(symbols, key=lambda each: each.order).memo
        # A guard may narrow a range, and then more can be proved.
        key = function, indices, frozenset((each, each.low, each.high) for each in symbols)
        if key not in memo:
            memo[key] = function(*indices)
        return memo[key]

    return lookup


def typical(extent: Idx, at_least: int = 0) -> int:
    """The value of `extent` when each size is at its hint. Only a cost model may rely on it.

    It is never negative, though the hints may be too small for some window or slice.
    """
    values: dict[Symbol, Idx] = {
        size: int(min(max(getattr(size, "hint", 1), size.low, at_least), size.high))
        for size in symbols_of(extent)
    }
    return min(max(offset_of(substitute(extent, values)), 0), _LARGEST_TYPICAL)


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


def open_stride_along(index: Idx, symbol: Symbol) -> Idx | None:
    """As `stride_along`, for a stride that may depend on sizes."""
    stride = _coefficient(index, symbol)
    return None if stride is None or symbol in symbols_of(index - stride * symbol.index) else stride


def substitute(index: Idx, values: Mapping[Symbol, Idx]) -> Idx:
    if isinstance(index, int) or index.symbols.isdisjoint(values):
        return index
    total: Idx = index.offset
    for atom, k in index.terms:
        part: Idx = atom.index
        if isinstance(atom, Symbol):
            part = values.get(atom, part)
        elif isinstance(atom, Operation) and not atom.symbols.isdisjoint(values):
            part = apply(atom.kind, substitute(atom.left, values), substitute(atom.right, values))
        total += part * k
    return total


def apply(kind: str, left: Idx, right: Idx) -> Idx:
    if kind in ("//", "%"):
        # A divisor is 0 only where a tensor is empty, so any result will do.
        return _divide(left, 1 if right == 0 else right)[kind == "%"]
    return left * right if kind == "*" else {"min": least, "max": greatest}[kind](left, right)


def proves(low: Idx, high: Idx) -> bool:
    """Whether `low <= high` for all values of the variables. False means only "not proved"."""
    least_gap, greatest_gap = bounds(gap := high - low)
    return least_gap >= 0 or (greatest_gap >= 0 and is_open(gap) and _proves_nonnegative(gap))


@_memoized
def _proves_nonnegative(index: Idx) -> bool:
    return _is_nonnegative(index, iter(range(_MOST_PROOF_STEPS, 0, -1)))


def least(a: Idx, b: Idx) -> Idx:
    if proves(a, b):
        return a
    return b if proves(b, a) else _extreme("min", a, b)


def greatest(a: Idx, b: Idx) -> Idx:
    if proves(a, b):
        return b
    return a if proves(b, a) else _extreme("max", a, b)


def _extreme(kind: str, a: Idx, b: Idx) -> Idx:
    if is_open(a) or is_open(b):
        # Extents are compared as formulas, so each must have just one.
        a, b = sorted((a, b), key=lambda side: (isinstance(side, int), _order(side)))
    return _operation(kind, a, b, *map(min if kind == "min" else max, bounds(a), bounds(b)))


def clamp(index: Idx, low: Idx, high: Idx) -> Idx:
    return greatest(least(index, high), low)


def ceil_div(dividend: Any, divisor: int) -> Any:
    return (dividend + (divisor - 1)) // divisor


def linearize(index: Sequence[Idx], shape: Sequence[Idx]) -> Idx:
    """The position of `index` in row-major order."""
    if not any(map(is_open, (*index, *shape))):
        return _recombine(_row_major(index, shape))
    # A tile's reads mostly differ only along the last axis, so the rest is worked out once.
    *outer, last = index
    if symbols_of(*outer, *shape) and all(isinstance(x, Symbol) for x, _ in terms_of(last)):
        return _open_position(*outer, 0, *shape) + last
    return _open_position(*index, *shape)


def _row_major(index: Sequence[Idx], shape: Sequence[Idx]) -> Idx:
    position: Idx = 0
    for along, extent in zip(index, shape, strict=True):
        position = position * extent + along
    return position


@_memoized
def _open_position(*index_and_shape: Idx) -> Idx:
    rank = len(index_and_shape) // 2
    return _recombine(_row_major(index_and_shape[:rank], index_and_shape[rank:]))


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
    kept = [term for term in merged.items() if term[1]]
    kept.sort(key=lambda term: term[0].order)
    return Index(tuple(kept), offset) if kept else offset


def _operation(kind: str, left: Idx, right: Idx, low: float, high: float) -> Idx:
    return Index(((Operation(kind, left, right, low, high), 1),), 0)


def _product(factors: Iterable[Atom]) -> Atom:
    """Sorted, so that equal products are equal atoms."""
    first, *others = sorted(factors, key=lambda atom: atom.order)
    for other in others:
        memo = next(iter(other.symbols)).memo
        key = first, other, first.low, first.high, other.low, other.high
        if key not in memo:
            ends = itertools.product(key[2:4], key[4:])
            corners = [a * b if a and b else 0 for a, b in ends]
            memo[key] = Operation("*", first.index, other.index, min(corners), max(corners))
        first = memo[key]
    return first


def _without(atom: Atom, divisor: Atom) -> Idx | None:
    """`atom / divisor`, if all the divisor's factors are among the atom's."""
    rest = list(atom.factors)
    for factor in divisor.factors:
        if factor not in rest:
            return None
        rest.remove(factor)
    return _product(rest).index if rest else 1


def _coefficient(index: Idx, factor: Atom) -> Idx | None:
    """What multiplies `factor` in `index`. None if its square occurs."""
    total: Idx = 0
    for atom, k in terms_of(index):
        if atom.factors.count(factor) > 1:
            return None
        if (rest := _without(atom, factor)) is not None:
            total += rest * k
    return total


def _is_nonnegative(index: Idx, steps: Iterator[int]) -> bool:
    """Replaces the innermost factor by its worst case, and goes on with what is left."""
    low, high = bounds(index)
    if low >= 0 or high < 0 or not is_open(index) or not next(steps, 0):
        return low >= 0
    factors = (factor for atom, _ in terms_of(index) for factor in atom.factors)
    factor = max(factors, key=lambda each: (each.order[0], _nesting(each), each.order))
    if (weight := _coefficient(index, factor)) is None:
        return False
    rest = index - weight * factor.index
    if not (rises := _is_nonnegative(weight, steps)) and not _is_nonnegative(-weight, steps):
        return False

    def holds_at(value: Idx) -> bool:
        return _is_nonnegative(rest + weight * value, steps)

    limit = factor.low if rises else factor.high
    match factor:
        case Counter(extent=extent) if not rises:
            return holds_at(extent - 1)
        case Operation(kind="min" | "max", left=left, right=right):
            return (all if rises == (factor.kind == "min") else any)(map(holds_at, (left, right)))
        case Operation(kind="%", left=left, right=divisor):
            if not rises and holds_at(divisor - 1):
                return True
            if isinstance(divisor, int) and holds_at(left - left // divisor * divisor):
                return True
        case Operation(kind="//", left=left, right=int(divisor)):
            # The whole is an integer, so it is enough that it stays above -1.
            scaled = rest * divisor + weight * (left - (divisor - 1) * rises) + (divisor - 1)
            if _is_nonnegative(scaled, steps):
                return True
    return math.isfinite(limit) and holds_at(int(limit))


def _nesting(atom: Atom) -> int:
    """Higher for an operation than for any in its operands, and for `%` than for its `//`."""
    if not isinstance(atom, Operation):
        return 0
    inner = (_nesting(each) for side in (atom.left, atom.right) for each, _ in terms_of(side))
    return max(inner) + 2 + (atom.kind == "%")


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
        return _divide_by_formula(dividend, divisor)
    if divisor == 1 or isinstance(dividend, int):
        return (dividend, 0) if divisor == 1 else divmod(offset_of(dividend), divisor)

    whole, rest = _split(dividend, divisor)
    low, high = (_floor(bound, divisor) for bound in bounds(rest))
    if low == high:
        return whole + int(low), rest - int(low) * divisor

    if is_open(rest) and proves(0, rest) and proves(rest, divisor - 1):
        return whole, rest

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
        case ((Operation(kind="//", left=inner, right=int(first)), 1),), more if is_open(inner):
            quotient = (inner + more * first) // (first * divisor)
        case ((Operation(kind="%", left=inner, right=int(first)), 1),), 0 if first % divisor == 0:
            quotient, remainder = inner // divisor % (first // divisor), inner % divisor
    return whole + quotient, remainder


@_memoized
def _divide_by_formula(dividend: Idx, divisor: Index) -> tuple[Idx, Idx]:
    """Long division, which is kept if what remains is provably a remainder."""
    leading, scale = max(divisor.terms, key=lambda term: (len(term[0].factors), term[0].order))
    quotient: Idx = 0
    rest = dividend
    while True:
        parts = ((_without(atom, leading), k) for atom, k in terms_of(rest) if k % scale == 0)
        step = sum(part * (k // scale) for part, k in parts if part is not None)
        if step == 0:
            break
        quotient, rest = quotient + step, rest - step * divisor
    for whole, part in ((quotient, rest), (quotient - 1, rest + divisor)):
        if part == 0 or (proves(0, part) and proves(part + 1, divisor)):
            return whole, part

    if (common := math.gcd(divisor.offset, *(k for _, k in divisor.terms))) > 1:
        coarse, fine = _divide(dividend, common)
        quotient, remainder = _divide(coarse, divisor // common)
        return quotient, remainder * common + fine
    if not proves(0, rest):
        quotient, rest = 0, dividend
    low, high = bounds(rest)
    quotient += _operation("//", rest, divisor, min(low, 0), max(high, 0))
    return quotient, _operation("%", rest, divisor, 0, max(bounds(divisor)[1] - 1, 0))


def _recombine(index: Idx) -> Idx:
    """Undoes a division whose quotient and remainder are both there: `4 * (i // 4) + i % 4`."""

    def operations(candidate: Idx) -> int:
        factors = {factor for atom, _ in terms_of(candidate) for factor in atom.factors}
        return sum(isinstance(factor, Operation) for factor in factors)

    for atom in dict.fromkeys(factor for term, _ in terms_of(index) for factor in term.factors):
        if isinstance(atom, Operation) and atom.kind == "%":
            whole, divisor, weight = atom.left, atom.right, _coefficient(index, atom)
            if weight is not None:
                expanded = index + (whole - whole // divisor * divisor - atom.index) * weight
                if operations(expanded) < operations(index):
                    return _recombine(expanded)
    return index
