"""Finds the expressions whose evaluation has an effect, or depends on one."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from baton.expr.match import Match
from baton.expr.nodes import (
    Call,
    Constant,
    Expr,
    Function,
    GlobalVar,
    Let,
    Op,
    RefRead,
    RefWrite,
    Tuple,
    Var,
)
from baton.expr.traversal import post_order
from baton.support.recursion import depth_first

# A fact says that evaluating a node is impure, or that calling its value is.
type Fact = tuple[str, Expr | None]
_EVALUATING, _CALLING = "evaluating", "calling"
_ALWAYS: Fact = "always", None


def impure_nodes(functions: Mapping[str, Expr]) -> set[Expr]:
    """The nodes that use a ref or a stateful operator, or call what does or is unknown."""
    nodes = post_order(Tuple(functions.values()))
    values = {node.var: node.value for node in nodes if isinstance(node, Let)}
    implied: dict[Fact, list[Fact]] = defaultdict(list)
    for node in nodes:
        for cause in _causes_in_evaluating(node):
            implied[cause].append((_EVALUATING, node))
        for cause in _causes_in_calling(node, values, functions):
            implied[cause].append((_CALLING, node))

    facts = depth_first([_ALWAYS], implied.__getitem__)
    return {node for kind, node in facts if kind == _EVALUATING and node is not None}


def _causes_in_evaluating(node: Expr) -> Iterator[Fact]:
    if isinstance(node, RefRead | RefWrite):
        yield _ALWAYS
    elif isinstance(node, Call):
        yield _CALLING, node.op
    if not isinstance(node, Function):
        yield from ((_EVALUATING, child) for child in node.children)


def _causes_in_calling(
    node: Expr, values: Mapping[Var, Expr], functions: Mapping[str, Expr]
) -> list[Fact]:
    match node:
        case Op():
            return [_ALWAYS] if node.get_attr("TOpIsStateful") else []
        case Function():
            return [(_EVALUATING, node.body)]
        case Var() if node in values:
            return [(_CALLING, values[node])]
        case GlobalVar() if node.name_hint in functions:
            return [(_CALLING, functions[node.name_hint])]
        case Let():
            return [(_CALLING, node.body)]
        case Match():
            return [(_CALLING, body) for body in node.bodies]
        case Constant() | Call(op=Op()):
            return []
        case Var() | GlobalVar() | Call() | RefRead():
            return [_ALWAYS]
    return [(_CALLING, child) for child in node.children]
