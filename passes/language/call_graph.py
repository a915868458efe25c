"""Which global functions mention which."""

from baton.expr.nodes import Expr, GlobalVar
from baton.expr.traversal import post_order


def mentioned_globals(expr: Expr) -> set[str]:
    """The names of the global functions that `expr` calls or uses as values."""
    return {node.name_hint for node in post_order(expr) if isinstance(node, GlobalVar)}
