"""Finds what each `annotation.checkpoint` is to compute twice, in a function in A-normal form."""

from collections import Counter
from collections.abc import Container

from baton.expr.nodes import Expr, Function, Let, Var
from baton.expr.operators import operator_name
from baton.expr.traversal import post_order
from baton.passes.language.lets import Bindings


def is_checkpoint(node: Expr) -> bool:
    return operator_name(node) == "annotation.checkpoint"


def named_outside_checkpoints(function: Expr) -> set[object]:
    """The `vid`s of the lets that the user wrote outside any checkpoint. Their values are kept."""
    outside = post_order(function, lambda node: () if is_checkpoint(node) else node.children)
    return {node.var.vid for node in outside if isinstance(node, Let)}


def count_uses(expr: Expr) -> Counter[Expr]:
    uses = Counter([expr])
    for node in post_order(expr):
        if isinstance(node, Let | Function):
            uses.update([node.value, node.body] if isinstance(node, Let) else [node.body])
        else:
            uses.update(node.children)
    return uses


def regions(
    bindings: Bindings, uses: Counter[Expr], impure: Container[Expr], kept: Container[object]
) -> dict[Var, Bindings]:
    """For each checkpoint, the pure lets that serve it alone. They stop at other checkpoints."""
    places: dict[Expr, int] = {
        variable: place
        for place, (variable, value) in enumerate(bindings)
        if value not in impure and variable.vid not in kept and not is_checkpoint(value)
    }
    found = {}
    for variable, value in (each for each in bindings if is_checkpoint(each[1])):
        inside, region, pending = Counter[Expr](), [], [value]
        while pending:
            for used, count in count_uses(pending.pop()).items():
                inside[used] += count
                if used in places and inside[used] == uses[used]:
                    region.append(places[used])
                    pending.append(bindings[places[used]][1])
        found[variable] = [bindings[place] for place in sorted(region)]
    return found
