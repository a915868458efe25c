"""Removes the writes to cells that nothing reads, and that escape to nowhere."""

from collections import defaultdict
from collections.abc import Container, Mapping, Sequence

from baton.expr.nodes import Expr, Let, RefCreate, RefWrite, Tuple, Var
from baton.expr.traversal import post_order, rewrite


def without_dead_writes(function: Expr, impure: Container[Expr]) -> Expr:
    """`function` itself, if it has none."""
    nodes = post_order(function)
    values: dict[Expr, Expr] = {node.var: node.value for node in nodes if isinstance(node, Let)}
    cells: dict[Expr, Expr] = {}
    for node in nodes:
        if isinstance(node, RefCreate):
            cells[node] = node
        elif values.get(node) in cells:
            cells[node] = cells[values[node]]
    if not cells or not (dead := _dead_writes(function, values, cells, impure)):
        return function

    def drop(old: Expr, new: Expr) -> Expr:
        if old not in dead:
            return new
        has_effect = old.children[1] in impure
        return Let(Var("_"), new.children[1], Tuple(())) if has_effect else Tuple(())

    return rewrite(function, drop)


def _dead_writes(
    function: Expr, values: Mapping[Expr, Expr], cells: Mapping[Expr, Expr], impure: Container[Expr]
) -> set[Expr]:
    """A write does not make its cell live. It waits, with its value, until something else does."""
    live: set[Expr] = set()
    waiting: dict[Expr, list[RefWrite]] = defaultdict(list)

    def needs(node: Expr) -> Sequence[Expr]:
        if isinstance(node, Let):
            value = node.value.value if isinstance(node.value, RefCreate) else node.value
            return (value, node.body) if value in impure else (node.body,)
        if isinstance(node, RefWrite) and node.ref in cells and cells[node.ref] not in live:
            if isinstance(node.ref, RefCreate) and node.ref.value in impure:
                # The cell is made in place, so its initial value's effect would go with the write.
                return node.children
            waiting[cells[node.ref]].append(node)
            return (node.value,) if node.value in impure else ()
        if isinstance(node, RefCreate):
            return (node.value, *(write.value for write in waiting.pop(node, ())))
        return (values[node],) if node in values else node.children

    pending = [function]
    while pending:
        if (node := pending.pop()) not in live:
            live.add(node)
            pending += needs(node)
    # An impure initial value keeps its cell, but not the writes to it.
    return {write for writes in waiting.values() for write in writes}
