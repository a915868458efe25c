"""Reads the ops of algebraic data types, and writes their patterns."""

from mlir import ir

from baton.ir.dialect.types import take_apart
from baton.ir.native import native

type MatchPattern = str | list[MatchPattern] | dict[str, list[MatchPattern]] | None
"""As in `relay.match`: a variable's name, a tuple, a constructor with its fields, or a wildcard."""

DEFINITION = "relay.data_type"
VALUE_OPS = ("relay.construct", "relay.constructor", "relay.match")


def definitions(root: ir.Module | ir.Operation) -> list[ir.Operation]:
    """The `relay.data_type` ops of a module."""
    return [op.operation for op in native.find_ops(root.operation, DEFINITION, ["func.func"])]


def constructor_of(op: ir.Operation) -> tuple[str, str]:
    """For `relay.construct` and `relay.constructor`: the type's name, and the constructor's."""
    type_ = op.result.type
    if op.name == "relay.constructor":
        is_generic = not ir.FunctionType.isinstance(type_)
        type_ = ir.FunctionType(take_apart(type_)[1][0] if is_generic else type_).results[0]
    return take_apart(type_)[1][0], op.attributes["constructor"].value


def read_patterns(match: ir.Operation) -> list[MatchPattern]:
    return [_read_pattern(each) for each in match.attributes["patterns"]]


def _read_pattern(attribute: ir.Attribute) -> MatchPattern:
    attribute = attribute.maybe_downcast()
    if isinstance(attribute, ir.DictAttr):
        return {attribute[0].name: [_read_pattern(x) for x in ir.ArrayAttr(attribute[0].attr)]}
    if isinstance(attribute, ir.ArrayAttr):
        return [_read_pattern(each) for each in attribute]
    return attribute.value if isinstance(attribute, ir.StringAttr) else None


def write_pattern(pattern: MatchPattern) -> ir.Attribute:
    if isinstance(pattern, dict):
        return ir.DictAttr.get({name: write_pattern(parts) for name, parts in pattern.items()})
    if isinstance(pattern, list):
        return ir.ArrayAttr.get([write_pattern(each) for each in pattern])
    return ir.UnitAttr.get() if pattern is None else ir.StringAttr.get(pattern)
