"""Python values as op attributes. ODS says which kind each is."""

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


TO_ATTRIBUTE: dict[str, Callable[[Any], ir.Attribute]] = {
    "any": lambda attribute: attribute,
    "bool": lambda value: ir.BoolAttr.get(bool(value)),
    "float": lambda value: ir.FloatAttr.get_f64(float(value)),
    "floats": lambda values: ir.ArrayAttr.get([ir.FloatAttr.get_f64(float(x)) for x in values]),
    "formulas": lambda values: ir.ArrayAttr.get([_formula(value) for value in values]),
    "int": _integer,
    "ints": _integers,
    "int_lists": lambda lists: ir.ArrayAttr.get([_integers(values) for values in lists]),
    "int_or_ints": lambda value: _integers(value) if np.ndim(value) else _integer(value),
    "string": lambda value: ir.StringAttr.get(str(value)),
}
