"""Finds the matches of a pattern in an expression that can each be cut out as a function."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from baton.expr.nodes import Call, Constant, Constructor, Expr, Function, GlobalVar, Op, Var
from baton.expr.patterns.expressions import ExprGraph
from baton.expr.traversal import post_order
from baton.expr.variables import binders
from baton.ir.patterns import language as p
from baton.ir.patterns.matcher import Matches, find_match, flows_into
from baton.support.recursion import depth_first

PARTITIONED = "PartitionedFromPattern"


@dataclass(frozen=True)
class Group:
    number: int  # among all matches, those that were dropped included
    matches: Matches
    inputs: list[Expr]
    nodes: list[Expr]  # all but the inputs, in post-order


def find_groups(pattern: p.DFPattern, expr: Expr) -> dict[Expr, Group]:
    """The matches by their roots. They are collected from the output backwards."""
    graph = ExprGraph(expr)
    parts = depth_first([pattern], lambda part: part.parts)
    searched = set(post_order(expr, lambda node: () if _is_partitioned(node) else node.children))
    groups: dict[Expr, Group] = {}
    claimed: set[Expr] = set()
    number = 0
    for root in reversed(graph.positions):
        if root in claimed or root not in searched or _is_partitioned(root):
            continue
        if (matches := find_match(graph, pattern, root)) is None:
            continue
        group = _cut(number, root, parts, matches)
        number += 1
        own = [node for node in group.nodes if not _may_be_shared(node)]
        if claimed.isdisjoint(own) and _has_one_output(graph, root, own, set(group.nodes)):
            groups[root] = group
            claimed.update(own)
    return groups


def _is_partitioned(node: Expr) -> bool:
    return isinstance(node, Function) and PARTITIONED in node.attrs


def _may_be_shared(node: Expr) -> bool:
    return isinstance(node, Op | Function | Constant | GlobalVar | Constructor)


def _has_one_output(graph: ExprGraph, root: Expr, own: Sequence[Expr], inside: set[Expr]) -> bool:
    users = (user for node in own if node is not root for user in graph.users[node])
    return all(user in inside or flows_into(graph, user, root) for user in users)


def _cut(number: int, root: Expr, parts: Sequence[p.DFPattern], matches: Matches) -> Group:
    inner = set(_covered(parts, matches))
    leaves = (node for part in parts for node in _leaves(part, matches.get(part, ())))
    inputs = dict.fromkeys(
        node for node in leaves if node not in inner and not isinstance(node, Op | Function)
    )
    reached = post_order(root, lambda node: () if node in inputs else node.children)
    # The path of a dominator may use variables that no leaf of the pattern meets.
    bound = {each for node in reached for each in binders(node)}
    inputs |= dict.fromkeys(node for node in reached if isinstance(node, Var))
    inputs = {node: None for node in inputs if node not in bound}
    return Group(number, matches, list(inputs), [node for node in reached if node not in inputs])


def _covered(parts: Sequence[p.DFPattern], matches: Matches) -> Iterator[Expr]:
    """Nodes that belong to the match even if a leaf of the pattern meets them."""
    for part in parts:
        if isinstance(part, p.DominatorPattern) and part in matches:
            yield from (*matches.get(part.parent, ()), *matches.get(part.path, ()))
        elif isinstance(part, p.FunctionPattern):
            for function in matches.get(part, ()):
                yield from post_order(function)


def _leaves(part: p.DFPattern, nodes: Sequence[Expr]) -> Iterator[Expr]:
    """The nodes at which `part` ends the match, less the constants that stay in it."""
    for node in nodes:
        if isinstance(part, p.CallPattern) and part.args is None and isinstance(node, Call):
            yield from node.args
        elif isinstance(part, p.TuplePattern):
            yield from node.children if part.fields is None else ()
        elif not part.parts and not isinstance(node, GlobalVar | Constructor):
            stays = isinstance(part, p.ConstantPattern | p.ExprPattern)
            yield from () if stays and isinstance(node, Constant) else (node,)
