"""Relay's expressions as the matcher sees them."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from baton.errors import BatonError
from baton.expr.equality import structural_equal
from baton.expr.inference import infer_expression
from baton.expr.nodes import Call, Expr, Function, Op, TupleGetItem, TupleWrapper
from baton.expr.traversal import post_order, written_children
from baton.expr.types import TensorType, Type
from baton.expr.values import dtype_name
from baton.ir.patterns import language as p
from baton.ir.patterns.matcher import MISSING, find_match


def match(pattern: p.DFPattern, expr: Expr) -> bool:
    """Whether the root of `expr` matches."""
    return find_match(ExprGraph(expr), pattern, expr) is not None


class ExprGraph:
    def __init__(self, root: Expr) -> None:
        if not isinstance(root, Expr):
            hint = "; use its astuple()" if isinstance(root, TupleWrapper) else ""
            raise TypeError(f"expected a Relay expression, but found {type(root).__name__}{hint}")
        self._root = root
        self._types: dict[Expr, Type | None] = {}

    @cached_property
    def positions(self) -> dict[Expr, int]:
        """Every node, in post-order."""
        return {node: position for position, node in enumerate(post_order(self._root))}

    @cached_property
    def users(self) -> dict[Expr, list[Expr]]:
        found: dict[Expr, list[Expr]] = {node: [] for node in self.positions}
        for node in self.positions:
            for child in node.children:
                found[child].append(node)
        return found

    def kind(self, node: Expr) -> str:
        return node.hook

    def parts(self, node: Expr) -> Sequence[Expr]:
        return written_children(node)

    def label(self, node: Any) -> Any:
        if isinstance(node, TupleGetItem):
            return node.index
        return node.name if isinstance(node, Op) else node.name_hint

    def attribute(self, node: Expr, key: str) -> Any:
        if isinstance(node, Op):
            return node.get_attr(key) if node.has_attr(key) else MISSING
        has_attrs = isinstance(node, Call | Function) and node.attrs
        return node.attrs.get(key, MISSING) if has_attrs else MISSING  # type: ignore[attr-defined]

    def fits(self, node: Expr, pattern: p.DFPattern) -> bool:
        if isinstance(pattern, p.ExprPattern):
            return structural_equal(pattern.expr, node)
        type_ = self._type(node)
        if isinstance(pattern, p.TypePattern):
            return bool(type_ == pattern.type)
        if not isinstance(type_, TensorType):
            return False
        if isinstance(pattern, p.DataTypePattern):
            return type_.dtype == dtype_name(pattern.dtype)
        assert isinstance(pattern, p.ShapePattern)
        return list(type_.shape) == list(pattern.shape)

    def use_count(self, node: Expr) -> int:
        return len(self.users[node])

    def users_before(self, node: Expr, root: Expr) -> Sequence[Expr] | None:
        last = self.positions[root]
        found = self.users[node]
        return found if all(self.positions[user] <= last for user in found) else None

    def _type(self, node: Expr) -> Type | None:
        """None for a node that has no type even by itself."""
        if node._checked_type_ is not None or isinstance(node, Op):
            return node._checked_type_
        # One inference serves the whole graph, unless some part of it has no type.
        for root in (self._root, node):
            if root not in self._types and node not in self._types:
                self._infer(root)
        return self._types[node]

    def _infer(self, root: Expr) -> None:
        try:
            copies = post_order(infer_expression(root))
        except BatonError:
            self._types[root] = None
            return
        pairs = zip(post_order(root), copies, strict=True)
        self._types.update((node, copy._checked_type_) for node, copy in pairs)
