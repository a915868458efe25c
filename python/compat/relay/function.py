"""Relay's functions."""

from collections.abc import Iterable, Mapping
from typing import Any

from baton.expr.nodes import Expr, Function, Var
from baton.expr.types import Type, TypeVar
from baton.expr.values import Span

__all__ = ["Function", "FunctionWithFields"]


def FunctionWithFields(
    function: Function,
    params: Iterable[Var] | None = None,
    body: Expr | None = None,
    ret_type: Type | None = None,
    ty_params: Iterable[TypeVar] | None = None,
    attrs: Mapping[str, Any] | None = None,
    span: Span | None = None,
) -> Function:
    """A copy of `function` with the fields that are given."""
    return Function(
        function.params if params is None else params,
        function.body if body is None else body,
        ret_type or function.ret_type,
        function.type_params if ty_params is None else ty_params,
        function.attrs if attrs is None else attrs,
        span or function.span,
    )
