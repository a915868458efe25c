"""Removes each let whose variable is unused and whose value is pure.

Uses in dead values do not count, so chains and unused recursive functions go in one run.
A cell that is never read, and never escapes, goes with its writes. Parameters and global
functions stay.
"""

from collections import Counter
from collections.abc import Container, Sequence

from baton.expr.module import IRModule
from baton.expr.nodes import Expr, Function, Let
from baton.expr.traversal import post_order
from baton.expr.variables import bind_once
from baton.passes.host.expr_pass import register_expr_pass
from baton.passes.language.dead_writes import without_dead_writes
from baton.passes.language.effects import impure_nodes


@register_expr_pass("relay-dead-code-elimination")
def eliminate_dead_code(
    module: IRModule, *, inline_once: bool = False, ignore_impurity: bool = False
) -> IRModule:
    """Remove unused lets and, with `inline-once`, substitute those that are used once."""
    functions = {key.name_hint: bind_once(each) for key, each in module.functions.items()}
    impure: set[Expr] = set()
    # A call that loses its last write turns pure, and may take the last read of a cell with it.
    while not ignore_impurity:
        impure, before = impure_nodes(functions), functions
        functions = {name: without_dead_writes(each, impure) for name, each in before.items()}
        if functions == before:
            break
    result = module.clone()
    for name, function in functions.items():
        result[name] = _eliminate(function, impure, inline_once)
    return result


def _eliminate(function: Expr, impure: Container[Expr], inline_once: bool) -> Expr:
    lets: dict[Expr, Let] = {x.var: x for x in post_order(function) if isinstance(x, Let)}

    def needs(node: Expr) -> Sequence[Expr]:
        if isinstance(node, Let):
            return (node.var, node.body) if node.value in impure else (node.body,)
        return (lets[node].value,) if node in lets else node.children

    live = set(post_order(function, needs))

    def kept_children(node: Expr) -> Sequence[Expr]:
        return (node.body,) if isinstance(node, Let) and node.var not in live else node.children

    order = post_order(function, kept_children)
    uses = _count_uses(order, live) if inline_once else Counter()
    inlined = {x for x, let in lets.items() if uses[x] == 1 and let.value not in impure}
    new: dict[Expr, Expr] = {}
    for node in order:
        if node in inlined:
            new[node] = new[lets[node].value]
        elif isinstance(node, Let) and (node.var not in live or node.var in inlined):
            new[node] = new[node.body]
        else:
            new[node] = node.with_children([new[child] for child in node.children])
    return new[function]


def _count_uses(order: Sequence[Expr], live: Container[Expr]) -> Counter[Expr]:
    """How often each node may be evaluated: once, or more."""
    uses = Counter(order[-1:])
    function_of: dict[Expr, Expr] = {order[-1]: order[-1]}
    for node in reversed(order):
        function = node if isinstance(node, Function) else function_of[node]
        children = node.children
        if isinstance(node, Let):
            function_of[node.var] = function
            children = (node.value, node.body) if node.var in live else (node.body,)
        for child in children:
            is_captured = function_of.setdefault(child, function) is not function
            uses[child] = min(uses[child] + uses[node] + is_captured, 2)
    return uses
