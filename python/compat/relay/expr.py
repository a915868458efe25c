"""Relay's expressions."""
# ruff: noqa: F401

from baton.expr.nodes import (
    Call,
    Constant,
    Expr,
    Function,
    GlobalVar,
    Id,
    If,
    Let,
    RefCreate,
    RefRead,
    RefWrite,
    Tuple,
    TupleGetItem,
    TupleWrapper,
    Var,
    const,
    var,
)
from baton.expr.variables import bind

RelayExpr = ExprWithOp = Expr
