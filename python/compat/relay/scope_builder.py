"""Builds nested lets and ifs from statements."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from baton.errors import ModelError
from baton.expr.nodes import Expr, If, Var, var
from baton.passes.language.lets import Bindings, chain


@dataclass
class _Scope:
    bindings: Bindings = field(default_factory=list)
    result: Expr | None = None
    open_if: tuple[Expr, Expr] | None = None  # a condition and a branch that await their else

    def close(self) -> Expr:
        if self.open_if:
            raise ModelError("an if_scope needs an else_scope")
        if self.result is None:
            raise ModelError("a scope needs a result; call ret")
        return chain(self.bindings, self.result)


class ScopeBuilder:
    def __init__(self) -> None:
        self._scopes = [_Scope()]

    def let(self, name_or_var: Any, value: Expr) -> Var:
        """Bind a variable, given as such, as a name, or as a name and a type."""
        if not isinstance(variable := name_or_var, Var):
            variable = var(variable) if isinstance(variable, str) else var(*variable)
        self._scopes[-1].bindings.append((variable, value))
        return variable

    def ret(self, value: Expr) -> None:
        if self._scopes[-1].result is not None:
            raise ModelError("the scope has a result already")
        self._scopes[-1].result = value

    @contextmanager
    def if_scope(self, cond: Expr) -> Iterator[None]:
        self._scopes.append(_Scope())
        yield
        branch = self._scopes.pop().close()
        self._scopes[-1].open_if = cond, branch

    @contextmanager
    def else_scope(self) -> Iterator[None]:
        outer = self._scopes[-1]
        if not (first := outer.open_if):
            raise ModelError("an else_scope must follow an if_scope")
        self._scopes.append(_Scope())
        yield
        outer.open_if = None
        self.ret(If(*first, self._scopes.pop().close()))

    def get(self) -> Expr:
        if len(self._scopes) != 1:
            raise ModelError("a scope is still open")
        return self._scopes[0].close()
