"""How QNN's ops follow a change of layout. Their scales and zero points stay vectors."""

from collections.abc import Sequence

from mlir import ir

from baton.ir.dialect import Node, shape_of
from baton.passes.graph.layout.broadcasting import follow_pointwise
from baton.passes.graph.layout.change import Change, Plan

QNN_CONVERSIONS = ("qnn.quantize", "qnn.dequantize", "qnn.requantize")
QNN_BINARY_OPS = ("qnn.add", "qnn.subtract", "qnn.mul")


def follow_conversion(node: Node, change: Change) -> Plan | None:
    axis, rank = node.attrs.axis, node.spec.rank
    if -rank <= axis < rank and change.keeps_whole(axis):
        return Plan([change], [change], {"axis": change.position(axis)})
    return None if _have_axis(node.operands[1:3]) else Plan([change], [change])


def follow_binary(node: Node, change: Change, leader: int) -> Plan | None:
    operands = node.operands
    if not (plan := follow_pointwise(operands[:2], change, leader)):
        return None
    attrs = {}
    sides = zip(
        ("lhs_axis", "rhs_axis"), plan.operands, (operands[2:4], operands[4:6]), strict=True
    )
    for name, side, parameters in sides:
        if side and _have_axis(parameters):
            if not side.keeps_whole(axis := getattr(node.attrs, name)):
                return None
            attrs[name] = side.position(axis)
    return Plan(plan.operands, plan.results, attrs)


def _have_axis(parameters: Sequence[ir.Value]) -> bool:
    return any(shape_of(each) not in ((), (1,)) for each in parameters)
