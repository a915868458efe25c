"""Walks and rewrites expressions of any depth. A shared node is handled once."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from baton.expr.match import Match
from baton.expr.nodes import Expr, Let, is_primitive
from baton.support.recursion import depth_first

type Children = Callable[[Expr], Iterable[Expr]]


def all_children(node: Expr) -> Sequence[Expr]:
    return node.children


def children_outside_primitives(node: Expr) -> Sequence[Expr]:
    return () if is_primitive(node) else node.children


def written_children(node: Expr) -> Sequence[Expr]:
    """The children in the order of the program's text."""
    if isinstance(node, Match):
        return (node.data, *(x for each in node.clauses for x in (*each.variables, each.rhs)))
    return (node.var, node.value, node.body) if isinstance(node, Let) else node.children


def post_order(root: Expr, children: Children = all_children) -> list[Expr]:
    """Each distinct node, after its children."""
    return depth_first([root], children)


def pre_order(root: Expr) -> Iterator[Expr]:
    """Each distinct node, in order of first appearance in the program's text."""
    seen = set()
    stack = [root]
    while stack:
        if (node := stack.pop()) not in seen:
            seen.add(node)
            yield node
            stack += reversed(written_children(node))


def rewrite(
    root: Expr, rule: Callable[[Expr, Expr], Expr], children: Children = all_children
) -> Any:
    """Bottom up, replace each node by `rule(node, node with its children replaced)`."""
    new: dict[Expr, Expr] = {}
    for node in post_order(root, children):
        replaced = [new[child] for child in node.children] if children(node) else node.children
        new[node] = rule(node, node.with_children(replaced))
    return new[root]
