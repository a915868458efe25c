"""Chains of lets: building one, and taking one apart."""

from baton.expr.nodes import Expr, Let, Var, typed
from baton.expr.types import Type

type Bindings = list[tuple[Var, Expr]]


def chain(bindings: Bindings, body: Expr) -> Expr:
    for variable, value in reversed(bindings):
        body = Let(variable, value, body)
    return body


def unchain(expr: Expr) -> tuple[Bindings, Expr]:
    bindings = []
    while isinstance(expr, Let):
        bindings.append((expr.var, expr.value))
        expr = expr.body
    return bindings, expr


class Lets:
    """Collects lets in the order in which they are to run."""

    def __init__(self) -> None:
        self.bindings: Bindings = []

    def bind(self, value: Expr, name: str = "x", type_: Type | None = None) -> Var:
        variable = Var(name) if type_ is None else typed(Var(name, type_), type_)
        self.bindings.append((variable, value))
        return variable

    def ending_in(self, result: Expr) -> Expr:
        return chain(self.bindings, result)
