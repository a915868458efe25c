"""What partial evaluation knows of a value, and its rule for unfolding recursion."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import cast

import numpy as np

from baton.expr.match import Pattern, PatternConstructor
from baton.expr.nodes import Constructor, Expr, Function
from baton.expr.types import Type
from baton.expr.unifier import replace_type_vars

type Unfolding = Mapping[Function, Sequence[float]]
"""For each function whose call is being unfolded, the least sizes that its arguments have had."""


@dataclass(eq=False)
class Value:
    atom: Expr  # its name in the program that is emitted
    known: np.ndarray | tuple[Value, ...] | Closure | Cell | Constructed | None = None
    time: float = math.inf  # when it was created
    has_escaped: bool = False  # whether the emitted program really needs it

    def data(self) -> np.ndarray | tuple | None:
        """Its tensors, if all are known."""
        if isinstance(self.known, tuple):
            fields = tuple(each.data() for each in self.known)
            return None if any(each is None for each in fields) else fields
        return self.known if isinstance(self.known, np.ndarray) else None

    @cached_property
    def count(self) -> float:
        """Its value as a non-negative integer scalar, or the sum of those in a tuple."""
        if isinstance(known := self.known, tuple):
            counts = [each.count for each in known if each.count < math.inf]
            return sum(counts) if counts else math.inf
        is_integer = isinstance(known, np.ndarray) and not known.ndim and known.dtype.kind in "iu"
        number = int(cast(int, known)) if is_integer else -1
        return number if number >= 0 else math.inf

    def sizes(self) -> tuple[float, float]:
        """Two ways in which an argument can shrink: as a count, and by being older."""
        is_count = self.count < math.inf and not isinstance(self.known, tuple)
        return self.count, math.inf if is_count else self.time


@dataclass(eq=False)
class Frame:
    """One call of a function."""

    parent: Frame | None = None
    unfolding: Unfolding = field(default_factory=dict)
    types: dict[Type, Type] = field(default_factory=dict)
    values: dict[Expr, Value] = field(default_factory=dict)

    def find(self, variable: Expr) -> Value | None:
        frame: Frame | None = self
        while frame and variable not in frame.values:
            frame = frame.parent
        return frame.values[variable] if frame else None

    def concrete(self, type_: Type) -> Type:
        return replace_type_vars(type_, self.types) if self.types else type_


@dataclass(eq=False)
class Closure:
    function: Function
    frame: Frame
    hole: Expr | None = None  # stands for its emitted form, until that is made


@dataclass(eq=False)
class Cell:
    ever_held: list[Value]
    has_escaped: bool = False


@dataclass(eq=False)
class Constructed:
    """A value of a data type. Its fields may be unknown."""

    constructor: Constructor
    fields: tuple[Value, ...]


def fits(pattern: Pattern, value: Value | None) -> bool | None:
    """Whether `pattern` takes `value`, or None if that depends on what is unknown."""
    known = value.known if value else None
    fields: Sequence[Value | None] = [None] * len(pattern.patterns)
    if isinstance(pattern, PatternConstructor):
        if not isinstance(known, Constructed):
            return None
        if known.constructor.name_hint != pattern.constructor.name_hint:
            return False
        fields = known.fields
    elif isinstance(known, tuple):
        fields = known
    answers = set(map(fits, pattern.patterns, fields))
    return False if False in answers else None if None in answers else True


def unfold(unfolding: Unfolding, function: Function, values: Sequence[Value]) -> Unfolding | None:
    """The state inside a call, or None if it is recursive and none of `values` has shrunk."""
    sizes = [size for each in values for size in each.sizes()]
    if function in unfolding:
        sizes = list(map(min, sizes, unfolding[function]))
        if sizes == unfolding[function]:
            return None
    return {**unfolding, function: sizes}
