"""A number that remembers its formula, so that a motif written for numbers can draw open axes."""

import operator
from collections.abc import Callable, Mapping
from typing import Any

from baton.ir.formulas import read_formulas, write_formula
from baton.ir.index import Idx, Index


def formula_of(number: int) -> Idx:
    return number.formula if isinstance(number, Extent) else number


def with_formula(number: int, formula: Idx | None) -> int:
    return Extent(number, formula) if isinstance(formula, Index) else int(number)


def value_of(number: int, values: Mapping[str, int]) -> int:
    """What `number` becomes if the sizes have these values."""
    if not isinstance(number, Extent):
        return number
    return read_formulas(write_formula(number.formula), values)[0]


def _lifted(operation: Callable[[Any, Any], Any]) -> tuple[Callable[..., Any], Callable[..., Any]]:
    def forward(a: Any, b: Any) -> Any:
        if not (isinstance(a, int) and isinstance(b, int)):
            return NotImplemented
        return with_formula(operation(int(a), int(b)), operation(formula_of(a), formula_of(b)))

    return forward, lambda a, b: forward(b, a)


class Extent(int):
    """It compares as its number, which is its value at the size that the graph is drawn at."""

    formula: Index

    def __new__(cls, number: int, formula: Index) -> "Extent":
        extent = super().__new__(cls, number)
        extent.formula = formula
        return extent

    __add__, __radd__ = _lifted(operator.add)
    __sub__, __rsub__ = _lifted(operator.sub)
    __mul__, __rmul__ = _lifted(operator.mul)
    __floordiv__, __rfloordiv__ = _lifted(operator.floordiv)
