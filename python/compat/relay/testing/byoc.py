"""An example of marking a region for another compiler by hand."""

from typing import Any

from baton.expr.nodes import Call, Expr, Op
from baton.expr.operators import operator_name
from baton.relay.expr_functor import ExprMutator

__all__ = ["CcompilerAnnotator"]


class CcompilerAnnotator(ExprMutator):
    """Gives `ccompiler` each product that has a sum or a difference as an operand, with those."""

    def visit_call(self, call: Any) -> Expr:
        if operator_name(call) == "multiply" and any(map(_is_additive, call.args)):
            return _marked("end", self._member(call))
        return super().visit_call(call)

    def _member(self, call: Call) -> Expr:
        operands = (
            self._member(each) if _is_additive(each) else _marked("begin", self.visit(each))
            for each in call.args
        )
        return Call(call.op, operands, call.attrs)


def _is_additive(expr: Expr) -> bool:
    return operator_name(expr) in ("add", "subtract")


def _marked(edge: str, expr: Expr) -> Expr:
    return Call(Op.get(f"annotation.compiler_{edge}"), [expr], {"compiler": "ccompiler"})
