"""Replaces calls of operators that were registered from Python by what their legalize hooks give.

What a hook gives is legalized in turn, except for calls of an operator that led to it. A fused
group that holds such a call is taken apart first, since the replacement may need several kernels.
A function that belongs to another compiler stays as it is.
"""

from typing import Any

from mlir import ir

from baton.expr.custom import read_custom
from baton.expr.view import ExprView
from baton.ir.dialect import Node
from baton.ir.module import COMPILER_ATTRIBUTE, functions
from baton.ir.native import native
from baton.passes.graph.matching import checked_replacement
from baton.passes.graph.scopes import inline_group
from baton.passes.host.registry import register_pass
from baton.passes.host.rewriter import Rewriter

_CUSTOM, _FUSED = "relay.custom", "relay.fused"


def _hook(op: ir.Operation) -> Any:
    return read_custom(Node(op))[0].get_attr("FTVMLegalize")


def _calls(function: ir.Operation) -> list[ir.Operation]:
    return [op for op in native.find_ops(function, _CUSTOM, [_FUSED]) if _hook(op)]


def _legalize_function(rewriter: Rewriter, function: ir.Operation) -> None:
    for group in native.find_ops(function, _FUSED, [_FUSED]):
        calls = native.find_ops(group, _CUSTOM, [])
        if COMPILER_ATTRIBUTE not in group.attributes and any(map(_hook, calls)):
            inline_group(rewriter, Node(group))
    view = ExprView()
    # For each call, the operators whose hooks led to it.
    origins: dict[ir.Operation, set[str]] = {op: set() for op in _calls(function)}
    pending = list(reversed(origins))
    while pending:
        node = Node(op := pending.pop())
        if not rewriter.is_live(node) or node.op_name in origins[op]:
            continue
        with rewriter.at(node):
            value = view.legalize(_hook(op), node)
            if value is not None and value != node.result:
                rewriter.replace(node, checked_replacement(node, value))
        added = [each for each in _calls(function) if each not in origins]
        origins |= dict.fromkeys(added, origins[op] | {node.op_name})
        pending += reversed(added)


@register_pass("relay-legalize-custom")
def legalize_custom(rewriter: Rewriter) -> None:
    """Replace each `relay.custom` by what its operator's legalize hook gives, if it has one."""
    for function in (each.operation for each in functions(rewriter.root)):
        if COMPILER_ATTRIBUTE not in function.attributes and native.find_ops(function, _CUSTOM, []):
            _legalize_function(rewriter, function)
