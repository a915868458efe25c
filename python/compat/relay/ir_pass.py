"""The older name of `relay.analysis`, which also inferred types."""

from typing import Any

from baton.expr.inference import infer_expression
from baton.expr.module import IRModule
from baton.expr.nodes import Expr
from baton.relay.analysis import *  # noqa: F403


def infer_type(expr: Expr, mod: IRModule | None = None) -> Any:
    functions = {} if mod is None else mod.functions
    return infer_expression(expr, {key.name_hint: each for key, each in functions.items()})
