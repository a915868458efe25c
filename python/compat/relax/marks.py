"""How a module of the dialect remembers the Relax program that it came from.

Each binding is a `relay.var`. Its value is a call of a `relay.function` that holds the ops which
compute it, and that says in an attribute what they were in Relax. Passes may do as they like
inside, and `relay-to-first-order` removes it all.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from mlir import ir

from baton.expr.origins import encode
from baton.ir.dialect import make_elements, read_elements
from baton.ir.dialect.node import PREFIX
from baton.ir.native import native

FUNCTION = "relax.function"
"""On a function: its name, its parameters, its annotation, its purity and its attributes."""
VALUE = "relax.value"
"""On a `relay.function`: the expression that a call of it is. The operands are its leaves."""
BINDING = "relax.binding"
"""On a `relay.var`: the variable's class and struct info, the kind of block, and any match cast."""


@dataclass(frozen=True)
class Mark:
    """On a `relay.coerce`, which ends the ops of one expression while a module is being written."""

    value: Any = None  # as data; None for a branch or a function, which speak for themselves
    leaves: Sequence[ir.Value] = ()
    name: str = ""
    binding: Any = None


def set_mark(op: ir.Operation, key: str, data: Any) -> None:
    op.attributes[key] = _to_attribute(data)


def get_mark(op: ir.Operation, key: str) -> Any:
    return _from_attribute(op.attributes[key]) if key in op.attributes else None


def _to_attribute(data: Any) -> ir.Attribute:
    if isinstance(data, dict):
        return ir.DictAttr.get({key: _to_attribute(value) for key, value in data.items()})
    if isinstance(data, list):
        return ir.ArrayAttr.get([_to_attribute(each) for each in data])
    if isinstance(data, np.ndarray):
        return make_elements(data)
    return ir.UnitAttr.get() if data is None else encode(data)


def _from_attribute(attribute: ir.Attribute) -> Any:
    attribute = attribute.maybe_downcast()
    if isinstance(attribute, ir.DictAttr):
        entries = (attribute[position] for position in range(len(attribute)))
        return {each.name: _from_attribute(each.attr) for each in entries}
    if isinstance(attribute, ir.ArrayAttr):
        return [_from_attribute(each) for each in attribute]
    if isinstance(attribute, ir.BoolAttr | ir.IntegerAttr | ir.FloatAttr | ir.StringAttr):
        return attribute.value
    return None if isinstance(attribute, ir.UnitAttr) else read_elements(attribute)


def apply_marks(block: ir.Block, marks: Mapping[ir.Operation, Mark]) -> None:
    """Gives a block that was written flat, and those within it, the form described above."""
    *body, terminator = (op.operation for op in block)
    pending: list[ir.Operation] = []
    variables = []
    for op in body:
        if (mark := marks.get(op)) is None:
            pending.append(op)
            continue
        with ir.InsertionPoint(op), op.location:
            value = op.operands[0]
            if mark.value is not None:
                value = _wrap(pending, value, mark)
            for region in value.owner.regions if mark.value is None else ():
                apply_marks(region.blocks[0], marks)
            if mark.binding is not None:
                name = {"name_hint": ir.StringAttr.get(mark.name)}
                variable = ir.Operation.create(PREFIX + "var", [value.type], [value], name)
                set_mark(variable.operation, BINDING, mark.binding)
                variables.append(value := variable.result)
        op.operands[0], pending = value, []
    with ir.InsertionPoint(terminator):
        result = terminator.operands[0]
        for variable in reversed(variables):
            result = ir.Operation.create(PREFIX + "let", [result.type], [variable, result]).result
    terminator.operands[0] = result


def erase_marks(marks: Mapping[ir.Operation, Mark]) -> None:
    """Later marks may have had these as their leaves, so they go last."""
    for op in marks:
        op.result.replace_all_uses_with(op.operands[0])
        op.erase()


def _wrap(ops: Sequence[ir.Operation], result: ir.Value, mark: Mark) -> ir.Value:
    types = [leaf.type for leaf in mark.leaves]
    signature = ir.FunctionType.get(types, [result.type])
    function = ir.Operation.create(PREFIX + "function", [signature], regions=1).operation
    set_mark(function, VALUE, mark.value)
    block = function.regions[0].blocks.append(*types)
    for op in ops:
        if not any(each in mark.leaves for each in op.results):
            block.append(op)
    ir.Operation.create(PREFIX + "yield", [], [result], ip=ir.InsertionPoint(block))
    inside = dict(zip(mark.leaves, block.arguments, strict=True))
    for op in native.find_ops(function, "", []):
        native.set_operands(op, [inside.get(each, each) for each in op.operands])
    operands = [function.result, *mark.leaves]
    return ir.Operation.create(PREFIX + "call", [result.type], operands).result
