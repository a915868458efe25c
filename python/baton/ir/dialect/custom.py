"""Reads and writes the attributes of a `relay.custom`, for which there is no schema."""

from collections.abc import Mapping
from typing import Any

from mlir import ir

from baton.errors import UnsupportedError
from baton.ir.dialect.attributes import TO_ATTRIBUTE
from baton.ir.dialect.node import Node

_KINDS = {bool: "bool", int: "int", float: "float", str: "string"}


def write_call_attrs(op_name: str, attrs: Mapping[str, Any]) -> ir.Attribute:
    def write(key: str, value: Any) -> ir.Attribute:
        if value is None:
            return ir.UnitAttr.get()
        if isinstance(value, list | tuple):
            return ir.ArrayAttr.get([write(key, each) for each in value])
        kind = next((name for each, name in _KINDS.items() if isinstance(value, each)), None)
        if kind is None or (kind == "int" and not -(2**63) <= value < 2**63):
            wanted = "a number of 64 bits, a string, None or a list of them"
            raise UnsupportedError(f"{key} of {op_name} must be {wanted}, not {value!r}")
        return TO_ATTRIBUTE[kind](value)

    if "" in attrs:
        raise UnsupportedError(f"an attribute of {op_name} has no name")
    return ir.DictAttr.get({key: write(key, value) for key, value in attrs.items()})


def read_call_attrs(node: Node) -> dict[str, Any] | None:
    if node.attrs.op_attrs is None:
        return None
    stored = ir.DictAttr(node.attrs.op_attrs)
    return {stored[i].name: _read(stored[i].attr) for i in range(len(stored))}


def _read(attribute: ir.Attribute) -> Any:
    attribute = attribute.maybe_downcast()
    if isinstance(attribute, ir.ArrayAttr):
        return [_read(each) for each in attribute]
    if isinstance(attribute, ir.BoolAttr | ir.IntegerAttr | ir.FloatAttr | ir.StringAttr):
        return attribute.value
    if isinstance(attribute, ir.UnitAttr):
        return None
    raise UnsupportedError(f"relay.custom cannot have the attribute {attribute}")
