"""Op attributes as Python values, and back. ODS says which kind each is."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from mlir import ir

from baton.ir.formulas import write_formula
from baton.ir.index import Index


def _integer(value: Any) -> ir.Attribute:
    return ir.IntegerAttr.get(ir.IntegerType.get_signless(64), operator.index(value))


def _integers(values: Any) -> ir.Attribute:
    return ir.ArrayAttr.get([_integer(value) for value in values])


def _formula(value: Any) -> ir.Attribute:
    text = write_formula(value) if isinstance(value, Index) else value
    return ir.StringAttr.get(text) if isinstance(text, str) else _integer(text)


def _read_integers(attribute: ir.Attribute) -> Any:
    """An integer, or tuples of them that are nested as the attribute is."""
    if isinstance(attribute, ir.ArrayAttr):
        return tuple(map(_read_integers, attribute))
    return attribute.value


TO_ATTRIBUTE: dict[str, Callable[[Any], ir.Attribute]] = {
    "any": lambda attribute: attribute,
    "bool": lambda value: ir.BoolAttr.get(bool(value)),
    "float": lambda value: ir.FloatAttr.get_f64(float(value)),
    "formulas": lambda values: ir.ArrayAttr.get([_formula(value) for value in values]),
    "int": _integer,
    "ints": _integers,
    "int_lists": lambda lists: ir.ArrayAttr.get([_integers(values) for values in lists]),
    "int_or_ints": lambda value: _integers(value) if np.ndim(value) else _integer(value),
    "string": lambda value: ir.StringAttr.get(str(value)),
}

FROM_ATTRIBUTE: dict[str, Callable[[ir.Attribute], Any]] = {
    "any": lambda attribute: attribute,
    "bool": lambda attribute: bool(attribute.value),
    "float": lambda attribute: attribute.value,
    "formulas": lambda attribute: tuple(element.value for element in attribute),
    "int": lambda attribute: attribute.value,
    "ints": lambda attribute: tuple(element.value for element in attribute),
    "int_lists": _read_integers,
    "int_or_ints": _read_integers,
    "string": lambda attribute: attribute.value,
}
