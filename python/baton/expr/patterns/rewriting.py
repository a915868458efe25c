"""Replaces a pattern's matches in an expression: by functions, or by what a callback builds."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from baton.errors import ModelError
from baton.expr.equality import structural_equal
from baton.expr.inference import infer_expression
from baton.expr.module import IRModule
from baton.expr.nodes import Call, Expr, Function, TupleGetItem, Var
from baton.expr.operators import operator_name
from baton.expr.patterns.grouping import PARTITIONED, Group, find_groups
from baton.expr.traversal import post_order
from baton.ir.patterns.language import DFPattern

_MOST_APPLICATIONS = 100
_NAMES = {
    "call": "Call_",
    "tuple": "Tuple_",
    "let": "Let_",
    "if": "If_",
    "function": "Function",
    "match": "Match_",
}

type _Replace = Callable[[Expr, Group, Mapping[Expr, Expr]], Expr]


def _replace_matches(pattern: DFPattern, expr: Expr, replace: _Replace) -> Expr:
    """`replace` gets a root, its group, and the new form of that and of each earlier node."""
    groups = find_groups(pattern, expr)
    if not groups:
        return expr
    new: dict[Expr, Expr] = {}
    for node in post_order(expr):
        new[node] = node.with_children([new[child] for child in node.children])
        if node in groups:
            new[node] = replace(node, groups[node], new)
    return new[expr]


def partition(
    pattern: DFPattern,
    expr: Expr,
    attrs: Mapping[str, Any] | None = None,
    check: Callable[[Expr], object] = lambda _: True,
) -> Expr:
    """Replace each match whose root passes `check` by a call of an inline function."""

    def outline(root: Expr, group: Group, new: Mapping[Expr, Expr]) -> Expr:
        if not check(root):
            return new[root]
        params = [Var(f"FunctionVar_{group.number}_{i}") for i in range(len(group.inputs))]
        copies: dict[Expr, Expr] = dict(zip(group.inputs, params, strict=True))
        for node in group.nodes:
            copies[node] = node.with_children([copies[child] for child in node.children])
        marks = {PARTITIONED: "".join(map(_name, group.nodes)), **(attrs or {})}
        function = Function(params, copies[root], attrs=marks)
        return Call(function, [new[each] for each in group.inputs], span=root.span)

    return _replace_matches(pattern, expr, outline)


def _name(node: Expr) -> str:
    if isinstance(node, TupleGetItem):
        return f"TupleGetItem{node.index}_"
    return f"{name}_" if (name := operator_name(node)) else _NAMES.get(node.hook, "")


class DFPatternCallback:
    """A rewrite rule. A subclass sets `self.pattern`, and defines `callback`."""

    pattern: DFPattern
    # For subclasses that do not call this __init__.
    require_type = False
    rewrite_once = False

    def __init__(self, require_type: bool = False, rewrite_once: bool = False) -> None:
        self.require_type = require_type
        self.rewrite_once = rewrite_once

    def callback(self, pre: Any, post: Any, node_map: Mapping[DFPattern, list[Any]]) -> Expr:
        """What replaces the match at `pre`. In `post` and `node_map`, operands are rewritten."""
        raise NotImplementedError(f"{type(self).__name__} must define callback")

    def rewrite(self, expr: Expr) -> Expr:
        return rewrite(self, expr)


def rewrite(
    callbacks: DFPatternCallback | Iterable[DFPatternCallback],
    expr: Expr,
    mod: IRModule | None = None,
) -> Expr:
    """Apply the callbacks in order, again and again, until nothing changes."""
    active = [callbacks] if isinstance(callbacks, DFPatternCallback) else list(callbacks)
    functions = {key.name_hint: f for key, f in mod.functions.items()} if mod else {}
    applications = 0
    while True:
        start = expr
        for callback in list(active):
            before = expr
            if callback.require_type:
                expr = infer_expression(expr, functions)
            expr = _apply(callback, expr)
            applications += 1
            if callback.rewrite_once and not _is_unchanged(before, expr):
                active.remove(callback)
        if _is_unchanged(start, expr):
            return expr
        if applications >= _MOST_APPLICATIONS:
            raise ModelError(
                f"the expression still changes after {_MOST_APPLICATIONS} applications of the "
                "callbacks; does one undo another, or match its own result?"
            )


def _is_unchanged(before: Expr, after: Expr) -> bool:
    return before is after or structural_equal(before, after, map_free_vars=True)


def _apply(callback: DFPatternCallback, expr: Expr) -> Expr:
    name = type(callback).__name__
    if not isinstance(getattr(callback, "pattern", None), DFPattern):
        raise TypeError(f"{name} must set self.pattern to a pattern")

    def replace(root: Expr, group: Group, new: Mapping[Expr, Expr]) -> Expr:
        node_map = {part: [new[x] for x in nodes] for part, nodes in group.matches.items()}
        result = callback.callback(root, new[root], node_map)
        if not isinstance(result, Expr):
            raise TypeError(f"{name}.callback must return an expression, not {result!r}")
        return result

    return _replace_matches(callback.pattern, expr, replace)
