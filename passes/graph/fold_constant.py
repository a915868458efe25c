"""Evaluates, at compile time, the ops whose operands are all constants.

An item of a literal tuple becomes that field, constant or not. Ops without operands, stateful
ops and the bodies of fused groups are left alone. Nothing is reassociated: `(x + c1) + c2` stays.
"""

from mlir import ir

from baton.ir.dialect import Node, constant_value, ops, producer
from baton.ir.meaning import MEANINGS, Value, evaluate
from baton.passes.host.registry import register_pass
from baton.passes.host.rewriter import Rewriter


def known_value(value: ir.Value) -> Value | None:
    """The data of a constant, or of nested tuples of them."""
    if literal := producer(value, "tuple"):
        fields = [known_value(field) for field in literal.operands]
        known = tuple(field for field in fields if field is not None)
        return known if len(known) == len(fields) else None
    return constant_value(value)


def materialize(value: Value) -> ir.Value:
    if isinstance(value, tuple):
        return ops.tuple(*map(materialize, value))
    return ops.constant(value)


def fold(node: Node) -> ir.Value | None:
    if node.name == "tuple_get_item" and (literal := producer(node.operands[0], "tuple")):
        return literal.operands[node.attrs.index]
    if node.name == "tuple" or node.name not in MEANINGS or node.schema.stateful:
        return None
    operands = [known_value(operand) for operand in node.operands]
    known = [operand for operand in operands if operand is not None]
    if not operands or len(known) != len(operands):
        return None
    return materialize(evaluate(node, known))


@register_pass("relay-fold-constant")
def fold_constant(rewriter: Rewriter) -> None:
    """Evaluate the ops whose operands are all constants."""
    for node in rewriter.nodes():
        with rewriter.at(node):
            if (folded := fold(node)) is not None:
                rewriter.replace(node, folded)
