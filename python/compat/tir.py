"""The scalars that programs take from TVM's `tir`: boxed numbers, and Relax's symbolic extents.

An extent is a formula in Baton's own algebra, so `n * 2` and `n + n` are the same one.
"""

from __future__ import annotations

import functools
import operator
import re
import typing
from collections.abc import Callable, Mapping

from baton.errors import ModelError
from baton.expr.foreign import Foreign, Numbering
from baton.expr.values import Any, FloatImm, IntImm, StringImm
from baton.ir import index
from baton.ir.formulas import FUNCTIONS, read_formulas, write_formula
from baton.ir.index import Idx, Index, Size

__all__ = [
    "Any",
    "FloatImm",
    "IntImm",
    "PrimExpr",
    "SizeVar",
    "StringImm",
    "Var",
    "const",
    "floordiv",
    "floormod",
    "max",
    "min",
]

type Extent = IntImm | PrimExpr


def const(value: float, dtype: str | None = None) -> IntImm | FloatImm:
    """A boxed number. Without `dtype` it is a bool, an int32 or a float32."""
    dtype = dtype or {bool: "bool", int: "int32"}.get(type(value), "float32")
    return FloatImm(dtype, value) if "float" in dtype else IntImm(dtype, int(value))


def formula_of(extent: typing.Any) -> Idx:
    if isinstance(extent, PrimExpr):
        return extent.formula
    try:
        return int(operator.index(extent))
    except TypeError:
        raise TypeError(f"an extent is an integer or a tir.Var, not {extent!r}") from None


def extent_of(formula: Idx) -> Extent:
    """The inverse of `formula_of`."""
    if isinstance(formula, int):
        return IntImm("int64", formula)
    extent = PrimExpr(formula)
    return next((each for each in extent.symbols if each.formula == formula), extent)


def _lifted(function: Callable[[Idx, Idx], Idx]) -> Callable[..., Extent]:
    return lambda a, b: extent_of(function(formula_of(a), formula_of(b)))


def _reflected(function: Callable[..., Extent]) -> Callable[..., Extent]:
    return lambda a, b: function(b, a)


def _divisor(formula: Idx) -> Idx:
    if isinstance(formula, int) and formula < 1:
        raise ModelError(f"an extent cannot be divided by {formula}")
    return index.greatest(formula, 1)


floordiv = _lifted(lambda a, b: a // _divisor(b))
floormod = _lifted(lambda a, b: a % _divisor(b))
min, max = _lifted(index.least), _lifted(index.greatest)


class PrimExpr(Foreign):
    """An integer that is a formula of symbols. `==` compares the formulas."""

    dtype = "int64"

    def __init__(self, formula: Index) -> None:
        self.formula = formula

    @property
    def symbols(self) -> list[Var]:
        """The symbols in the formula, from the oldest to the newest."""
        ordered = sorted(self.formula.symbols, key=lambda size: size.order)
        return [size.variable for size in ordered if isinstance(size, _Symbol)]

    def substitute(self, values: Mapping[Var, typing.Any]) -> Extent:
        known = {x.size: formula_of(values[x]) for x in self.symbols if x in values}
        return extent_of(index.substitute(self.formula, typing.cast(dict, known)))

    def text(self, name_of: Callable[[Var], str]) -> str:
        """The formula in Python's syntax, with these names for its symbols."""
        renamed = self.substitute({each: symbol(name_of(each)) for each in self.symbols})
        return write_formula(formula_of(renamed))

    def text_and_symbols(self) -> tuple[str, dict[str, Var]]:
        """The arguments from which `parse` builds this formula again."""
        names = {each: f"s{position}" for position, each in enumerate(self.symbols)}
        return self.text(names.__getitem__), {name: each for each, name in names.items()}

    def structure(self, number: Numbering) -> tuple[typing.Any, ...]:
        tokens = {each: number(each) for each in self.symbols}
        numbered = {each: symbol(f"#{n}") for each, n in tokens.items() if n is not each}
        return (("formula", formula_of(self.substitute(numbered))),)

    __add__ = __radd__ = _lifted(operator.add)
    __mul__ = __rmul__ = _lifted(operator.mul)
    __sub__ = _lifted(operator.sub)
    __floordiv__, __mod__ = floordiv, floormod
    __rsub__, __rfloordiv__, __rmod__ = map(_reflected, (__sub__, floordiv, floormod))

    def __neg__(self) -> Extent:
        return extent_of(-self.formula)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, PrimExpr) and self.formula == other.formula

    def __hash__(self) -> int:
        return hash(self.formula)

    def __reduce__(self) -> typing.Any:
        # The algebra orders symbols by their age in one process, so a copy is built anew.
        return parse, self.text_and_symbols()

    def __repr__(self) -> str:
        return write_formula(self.formula)


class Var(PrimExpr):
    """A symbol. It is never negative."""

    def __init__(self, name: str, dtype: str = "int64", span: object = None) -> None:
        self.name, self.dtype, self.size = str(name), dtype, _Symbol(str(name))
        self.size.variable = self
        super().__init__(self.size.index)

    def __reduce__(self) -> typing.Any:
        return Var, (self.name, self.dtype)


SizeVar = Var


class _Symbol(Size):
    variable: Var


@functools.cache
def symbol(name: str) -> Var:
    """The one symbol that a name stands for in text."""
    return Var(name)


def parse(text: str, symbols: Mapping[str, Var] | None = None) -> Extent:
    """The extent that a formula such as `"n * 2"` stands for."""
    text = re.sub(r"\bT\.(?=min|max)", "", text)
    names = set(re.findall(r"[^\W\d]\w*", text)) - set(FUNCTIONS)
    values = {name: ((symbols or {}).get(name) or symbol(name)).formula for name in names}
    match read_formulas(text, values):
        case [formula]:
            return extent_of(formula)
    raise ModelError(f"{text!r} is not one extent")
