"""Op attributes as Python values, and back. ODS says which kind each is."""

import operator
from collections.abc import Callable
from typing import Any

from mlir import ir


def _integer(value: Any) -> ir.Attribute:
    return ir.IntegerAttr.get(ir.IntegerType.get_signless(64), operator.index(value))


TO_ATTRIBUTE: dict[str, Callable[[Any], ir.Attribute]] = {
    "any": lambda attribute: attribute,
    "bool": lambda value: ir.BoolAttr.get(bool(value)),
    "float": lambda value: ir.FloatAttr.get_f64(float(value)),
    "int": _integer,
    "ints": lambda values: ir.ArrayAttr.get([_integer(value) for value in values]),
    "string": lambda value: ir.StringAttr.get(str(value)),
}

FROM_ATTRIBUTE: dict[str, Callable[[ir.Attribute], Any]] = {
    "any": lambda attribute: attribute,
    "bool": lambda attribute: bool(attribute.value),
    "float": lambda attribute: attribute.value,
    "int": lambda attribute: attribute.value,
    "ints": lambda attribute: tuple(element.value for element in attribute),
    "string": lambda attribute: attribute.value,
}
