"""Visitors for users to subclass. They recurse, as Relay's do, yet take graphs of any depth."""

from collections.abc import Sequence
from typing import Any

from baton.expr.match import Match
from baton.expr.nodes import Call, Expr, Let, Var
from baton.expr.traversal import written_children
from baton.relay.deep_calls import call_at_depth


class ExprFunctor:
    """`visit` calls the hook for the node's kind, once for each node."""

    _visit_depth = 0

    def __init__(self) -> None:
        self.memo_map: dict[Expr, Any] = {}

    def visit(self, expr: Expr) -> Any:
        if not isinstance(expr, Expr):
            raise TypeError(f"expected a Relay expression, but found {type(expr).__name__}")
        if expr in self.memo_map:
            return self.memo_map[expr]
        self._visit_depth += 1
        try:
            result = call_at_depth(self._visit_depth, getattr(self, f"visit_{expr.hook}"), expr)
        finally:
            self._visit_depth -= 1
        self.memo_map[expr] = result
        return result

    def _visit_default(self, expr: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} has no visit_{expr.hook}")

    def visit_function(self, fn: Any) -> Any:
        return self._visit_default(fn)

    def visit_call(self, call: Call) -> Any:
        return self._visit_default(call)

    def visit_let(self, let: Let) -> Any:
        return self._visit_default(let)

    def visit_var(self, var: Any) -> Any:
        return self._visit_default(var)

    def visit_global_var(self, gvar: Any) -> Any:
        return self._visit_default(gvar)

    def visit_if(self, ite: Any) -> Any:
        return self._visit_default(ite)

    def visit_tuple(self, tup: Any) -> Any:
        return self._visit_default(tup)

    def visit_tuple_getitem(self, item: Any) -> Any:
        return self._visit_default(item)

    def visit_constant(self, const: Any) -> Any:
        return self._visit_default(const)

    def visit_op(self, op: Any) -> Any:
        return self._visit_default(op)

    def visit_ref_create(self, ref: Any) -> Any:
        return self._visit_default(ref)

    def visit_ref_read(self, ref: Any) -> Any:
        return self._visit_default(ref)

    def visit_ref_write(self, ref: Any) -> Any:
        return self._visit_default(ref)

    def visit_constructor(self, constructor: Any) -> Any:
        return self._visit_default(constructor)

    def visit_match(self, match: Any) -> Any:
        return self._visit_default(match)


class ExprVisitor(ExprFunctor):
    """By default, a hook visits the node's children."""

    def _visit_default(self, expr: Any) -> Any:
        for child in (
            (expr.data, *expr.bodies) if isinstance(expr, Match) else written_children(expr)
        ):
            self.visit(child)


class ExprMutator(ExprFunctor):
    """By default, a hook gives the node with its children visited: the same one if they are."""

    def _visit_default(self, expr: Any) -> Any:
        if isinstance(expr, Match):
            data, bodies = self.visit(expr.data), [self.visit(each) for each in expr.bodies]
            # Patterns are not visited, but follow a variable that the bodies have replaced.
            mapped = ((each, self.memo_map.get(each)) for each in expr.variables)
            variables = [new if isinstance(new, Var) else old for old, new in mapped]
            return expr.with_children([data, *variables, *bodies])
        children: Sequence[Expr] = [self.visit(child) for child in written_children(expr)]
        if isinstance(expr, Let):
            variable, value, body = children
            children = value, variable, body
        return expr.with_children(children)
