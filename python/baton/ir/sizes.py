"""A function's sizes: the open extents of its inputs, and the guards that its code relies on.

Every open axis has a name of its own, since exporters give one name to unequal axes. Where the
program needs two extents to be equal, a guard says so, and is solved: from then on both are one
formula. The function stores the names and the guards, and reading them solves the guards again.
An extent that depends on data can have a name too, but no guard, since those come before the run.
"""

from __future__ import annotations

import itertools
import keyword
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from mlir import ir
from mlir.dialects import func

from baton.errors import InputError, ModelError
from baton.ir.formulas import FUNCTIONS, read_formulas, write_formula
from baton.ir.index import (
    Idx,
    Operation,
    Size,
    Symbol,
    greatest,
    least,
    offset_of,
    proves,
    substitute,
    symbols_of,
    terms_of,
)
from baton.ir.module import describe_location

SIZES, GUARDS, HINTS = "relay.sizes", "relay.guards", "relay.hints"
"""On a function: each input's shape, with names for its open axes; the guards; typical values."""

type Extents = tuple[Idx, ...]

# Typical values where the user gives none.
_BATCH_HINT, _LENGTH_HINT, _SIDE_HINT = 1, 128, 224

_MOST_JOINT_PARTS = 4


@dataclass(frozen=True)
class Guard:
    """`condition` is two formulas with `==` or `<=` between them. `reason` says who needs it."""

    condition: str
    reason: str

    @property
    def parts(self) -> tuple[str, str, str]:
        if not (found := re.fullmatch(r"([^=<]+)(==|<=)([^=<]+)", self.condition)):
            raise ModelError(f"the guard {self.condition!r} must be like 'a == b' or 'a <= b'")
        return found[1], found[2], found[3]

    def sides(self, values: Mapping[str, Idx]) -> tuple[Idx, str, Idx]:
        left, relation, right = self.parts
        first, second = read_formulas(f"{left}, {right}", values)
        return first, relation, second


class Sizes:
    """`inputs` has each input's shape, with a name for each open axis."""

    def __init__(
        self, inputs: Sequence[Sequence[int | str]], hints: Mapping[str, int] | None = None
    ) -> None:
        self.inputs = [tuple(shape) for shape in inputs]
        self.guards: list[Guard] = []
        self.may_guard = False
        """Whether what is not proved may be made a guard. It must not be inside a branch."""
        self.is_general = False
        """Whether a broadcast must let either side be 1, and never guard that they are equal."""
        self.symbols: dict[str, Size] = {}
        defaults: dict[str, int] = {}
        for shape in self.inputs:
            for axis, name in enumerate(shape):
                if isinstance(name, str) and name not in self.symbols:
                    usual = defaults.setdefault(_declared_name(name), _usual_hint(axis, shape))
                    self.symbols[name] = Size(name, hint=(hints or {}).get(name, usual))
        self.values: dict[str, Idx] = {name: each.index for name, each in self.symbols.items()}
        """The formula of each name, in the sizes that no guard has solved for."""
        self._from_data: set[Symbol] = set()
        self._zeros: set[Idx] = set()
        self._simplified: dict[Idx, Idx] = {}
        self._read: dict[int | str, Idx] = {}

    @staticmethod
    def of(function: func.FuncOp) -> Sizes | None:
        """The sizes that are stored on a function, or None if it names none."""
        attributes = function.attributes
        if SIZES not in attributes:
            return None
        try:
            inputs = [[each.value for each in shape] for shape in attributes[SIZES]]
            hints = {a: b.value for a, b in _pairs(attributes, HINTS)}
            guards = [Guard(a, b.value) for a, b in _pairs(attributes, GUARDS)]
        except (AttributeError, TypeError, ValueError):
            raise ModelError(f"@{function.name.value} has malformed {SIZES}") from None
        sizes = Sizes(inputs, hints)
        for guard in guards:
            sizes._add(guard)
        return sizes

    def store(self, function: func.FuncOp) -> None:
        def array(entries: Iterable[Iterable[int | str]]) -> ir.Attribute:
            return ir.ArrayAttr.get([ir.ArrayAttr.get([*map(_entry, row)]) for row in entries])

        function.attributes[SIZES] = array(self.inputs)
        function.attributes[HINTS] = array((name, x.hint) for name, x in self.symbols.items())
        function.attributes[GUARDS] = array((x.condition, x.reason) for x in self.guards)

    def read(self, entries: Iterable[int | str]) -> Extents:
        """Numbers and the text of formulas, as an attribute has them."""
        known = self._read
        return tuple(
            known[x] if x in known else known.setdefault(x, *read_entries([x], self.values))
            for x in entries
        )

    def declare(self, name: str) -> Idx:
        """Adds a size that depends on data."""
        if name in self.values:
            raise ModelError(f"two sizes have the name {name!r}")
        self._from_data.add(size := Size(name))
        self.values[name] = size.index
        return size.index

    def is_measured(self, formula: Idx) -> bool:
        """Whether it depends only on the inputs' extents, and not on their data."""
        return all(self.symbols.get(repr(each)) is each for each in symbols_of(formula))

    def is_named(self, formula: Idx) -> bool:
        """Whether all of its sizes have names, so that it can be written."""
        return all(self.is_measured(x.index) for x in symbols_of(formula) - self._from_data)

    def simplify(self, formula: Idx) -> Idx:
        """A formula that was made earlier, in the light of all the guards so far."""
        if formula not in self._simplified:
            measured = (each for each in symbols_of(formula) if self.is_measured(each.index))
            values = {each: self.values[repr(each)] for each in measured}
            self._simplified[formula] = substitute(formula, values)
        return self._simplified[formula]

    def are_equal(self, a: Idx, b: Idx) -> bool:
        difference = 0 if a == b else self.simplify(a - b)
        return difference == 0 or difference in self._zeros

    def require_equal(self, a: Idx, b: Idx) -> bool:
        """Whether the two are now known to be equal, by a guard if one is allowed."""
        return self.are_equal(a, b) or self._guard(a, "==", b)

    def require_at_most(self, a: Idx, b: Idx) -> bool:
        """Whether `a <= b` is now known, by a guard if one is allowed."""
        return proves(self.simplify(a), self.simplify(b)) or self._guard(a, "<=", b)

    def equate_namesakes(self, a: Idx, b: Idx) -> None:
        """Guards that a size in `a` equals one in `b` if the model calls both by one name.

        An exporter that divides one formula by the other has taken them to be equal.
        """
        only_a, only_b = symbols_of(a) - symbols_of(b), symbols_of(b) - symbols_of(a)
        for x, y in itertools.product(sorted(only_a, key=repr), sorted(only_b, key=repr)):
            if _declared_name(x) == _declared_name(y):
                self.require_equal(x.index, y.index)

    def broadcast(self, a: Idx, b: Idx) -> Idx:
        """The joint extent of two that are broadcast together."""
        a, b = self.simplify(a), self.simplify(b)
        # Where a model could well mean one of them to be 1, nothing is assumed.
        is_doubtful = any(isinstance(x, int) or _parts(x) for x in (a, b)) or _are_unrelated(a, b)
        is_assumed = not is_doubtful and not self.is_general
        if self.are_equal(a, b) or (is_assumed and self.require_equal(a, b)):
            return self.simplify(a)
        joint = joint_extent(a, b)
        return Size("?").index if is_unwieldy(joint) else joint

    def bind(self, shapes: Sequence[Sequence[int]]) -> dict[str, int]:
        """The value of each name, for inputs of these shapes. They must meet the guards."""
        values = self._measure(shapes)
        for guard in self.guards:
            left, relation, right = guard.sides(values)
            if not (left == right if relation == "==" else proves(left, right)):
                raise InputError(f"{guard.reason} needs {guard.condition}")
        return values

    def fixed(self, shapes: Sequence[Sequence[int]]) -> tuple[Sizes, dict[str, Idx]]:
        """The sizes that are left if axes are fixed, and the formula of each old name in them.

        An extent of -1 leaves its axis open. The others must meet the guards.
        """
        numbers = self._measure(shapes)
        inputs = [[numbers.get(str(n), n) for n in shape] for shape in self.inputs]
        rest = Sizes(inputs, {name: size.hint for name, size in self.symbols.items()})
        for guard in self.guards:
            a, relation, b = guard.sides({**rest.values, **numbers})
            if _is_false(a, relation, b):
                raise InputError(f"{guard.reason} needs {guard.condition}")
            if symbols_of(a - b):
                rest._add(Guard(f"{write_formula(a)} {relation} {write_formula(b)}", guard.reason))
        return rest, {**rest.values, **numbers}

    def _measure(self, shapes: Sequence[Sequence[int]]) -> dict[str, int]:
        """The value that inputs of these shapes give to each name. An extent of -1 gives none."""
        numbers: dict[str, int] = {}
        for declared, shape in zip(self.inputs, shapes, strict=True):
            for name, n in zip(declared, shape, strict=True):
                if isinstance(name, str) and n >= 0 and numbers.setdefault(name, n) != n:
                    raise InputError(f"{name} is both {numbers[name]} and {n}")
        return numbers

    def _guard(self, a: Idx, relation: str, b: Idx) -> bool:
        a, b = self.simplify(a), self.simplify(b)
        is_false = _is_false(a, relation, b)
        if not self.may_guard or is_false or not (self.is_measured(a) and self.is_measured(b)):
            return False
        guard = Guard(
            f"{write_formula(a)} {relation} {write_formula(b)}",
            describe_location(ir.Location.current) or "the model",
        )
        if all(guard.condition != each.condition for each in self.guards):
            self._add(guard)
        return True

    def _add(self, guard: Guard) -> None:
        left, relation, right = guard.sides(self.values)
        self.guards.append(guard)
        if relation == "<=":
            _narrow(right - left)
        elif not self._eliminate(right - left):
            for difference in (right - left, left - right):
                self._zeros.add(difference)
                _narrow(difference)
        self._simplified.clear()
        self._read.clear()
        self.values = {name: self.simplify(value) for name, value in self.values.items()}
        self._zeros = set(map(self.simplify, self._zeros))

    def _eliminate(self, zero: Idx) -> bool:
        """Solves `zero == 0` for a size that it has on its own. The last one named is preferred."""
        solutions = {
            atom: atom.index - zero * k
            for atom, k in reversed(terms_of(zero))
            if isinstance(atom, Size) and abs(k) == 1
            if atom not in symbols_of(atom.index - zero * k)
        }
        if not solutions:
            return False
        # A sum of sizes keeps what is known of its sign, and a difference does not.
        size = max(solutions, key=lambda each: proves(0, solutions[each]))
        self.values[size.name] = solution = solutions[size]
        _narrow(solution - int(size.low))
        if size.high < float("inf"):
            _narrow(int(size.high) - solution)
        return True


def _is_false(a: Idx, relation: str, b: Idx) -> bool:
    """Whether `a == b`, or `a <= b`, provably fails for all values of the sizes."""
    return proves(b + 1, a) or (relation == "==" and proves(a + 1, b))


def joint_extent(a: Idx, b: Idx) -> Idx:
    """What two extents broadcast to, provided that they do, whichever of them is 1."""
    if a == b or b == 1 or (isinstance(a, int) and a != 1):
        return a
    if a == 1 or isinstance(b, int) or a in _parts(b):
        return b
    # Broadcasting an extent a second time would only grow the formula.
    return a if b in _parts(a) else _either(a, b)


def is_unwieldy(joint: Idx) -> bool:
    """Whether a joint extent should become a size of its own. Each broadcast doubles its text."""
    return len(_parts(joint)) > _MOST_JOINT_PARTS


def _either(a: Idx, b: Idx) -> Idx:
    return greatest(a, b) * least(least(a, b), 1)


def _parts(joint: Idx) -> list[Idx]:
    """The extents that were broadcast to give `joint`, if it has that form."""
    for x in (factor for atom, _ in terms_of(joint) for factor in atom.factors):
        if isinstance(x, Operation) and x.kind == "max" and joint == _either(x.left, x.right):
            sides = x.left, x.right
            if not any(isinstance(side, int) for side in sides):
                return [part for side in sides for part in (side, *_parts(side))]
    return []


def read_entries(entries: Iterable[int | str], values: Mapping[str, Idx]) -> Extents:
    texts = [str(entry) for entry in entries]
    if len(formulas := read_formulas(", ".join(texts), values)) != len(texts):
        raise ModelError(f"each of {texts} must be one formula")
    return formulas


def name_axes(shapes: Iterable[Sequence[int | str | None]], inputs: Iterable[str]) -> Sizes:
    """Sizes for inputs that are declared so. An axis whose name is taken gets a number after it."""
    taken = set(FUNCTIONS)

    def name(declared: str) -> str:
        stem = re.sub(r"[^0-9A-Za-z]+", "_", declared).strip("_")
        stem = stem if stem.isidentifier() and not keyword.iskeyword(stem) else f"size_{stem}"
        found, count = stem, 1
        while found in taken:
            count += 1
            found = f"{stem}__{count}"
        taken.add(found)
        return found

    return Sizes(
        [
            [n if isinstance(n, int) else name(n or f"{owner}_{i}") for i, n in enumerate(shape)]
            for shape, owner in zip(shapes, inputs, strict=True)
        ]
    )


def _usual_hint(axis: int, shape: Sequence[int | str]) -> int:
    if axis == 0 and len(shape) > 1:
        return _BATCH_HINT
    is_image = len(shape) == 4 and sum(isinstance(n, str) for n in shape[1:]) == 2
    return _SIDE_HINT if is_image else _LENGTH_HINT


def _are_unrelated(a: Idx, b: Idx) -> bool:
    """Whether they are two inputs' axes that the model does not call by the same name."""
    axes = [each for side in (a, b) for each in symbols_of(side) if each.index == side]
    return len(set(map(_declared_name, axes))) == 2


def _declared_name(size: Symbol | str) -> str:
    return str(size).partition("__")[0]


def _narrow(nonnegative: Idx) -> None:
    """Tightens the ranges of sizes, given that this formula is at least 0."""
    match terms_of(nonnegative):
        case ((atom, k),) if k > 0:
            _at_least(atom, -(offset_of(nonnegative) // k))
        case ((atom, k),):
            _at_most(atom, offset_of(nonnegative) // -k)
        case terms:
            # `min(a, b) >= c` holds of both sides, and so does `max(a, b) <= c`.
            for atom, k in terms:
                if isinstance(atom, Operation) and atom.kind == ("min" if k > 0 else "max"):
                    for side in (atom.left, atom.right):
                        _narrow(nonnegative + (side - atom.index) * k)


def _at_least(atom: object, bound: int) -> None:
    match atom:
        case Symbol():
            atom.low = min(max(atom.low, bound), atom.high)
        case Operation(kind="//", left=left, right=int(divisor)):
            _narrow(left - bound * divisor)
        case Operation(kind="min", left=left, right=right):
            _narrow(left - bound)
            _narrow(right - bound)
        case Operation(kind="*") if bound > 0 and all(each.low >= 0 for each in atom.factors):
            for factor in atom.factors:
                _at_least(factor, 1)


def _at_most(atom: object, bound: int) -> None:
    match atom:
        case Symbol():
            atom.high = max(min(atom.high, bound), atom.low)
        case Operation(kind="//", left=left, right=int(divisor)):
            _narrow((bound + 1) * divisor - 1 - left)
        case Operation(kind="max", left=left, right=right):
            _narrow(bound - left)
            _narrow(bound - right)


def _entry(entry: int | str) -> ir.Attribute:
    if isinstance(entry, str):
        return ir.StringAttr.get(entry)
    return ir.IntegerAttr.get(ir.IntegerType.get_signless(64), entry)


def _pairs(attributes: ir.OpAttributeMap, key: str) -> list[tuple[str, ir.Attribute]]:
    if key not in attributes:
        return []
    return [(first.value, second) for first, second in attributes[key]]
