"""Tensor expressions: what a template computes, as lambdas, and the schedule that runs them."""

from baton.te.expressions import (
    IterVar,
    abs,
    all,
    any,
    const,
    exp,
    if_then_else,
    log,
    max,
    min,
    reduce_axis,
    sqrt,
    sum,
)
from baton.te.schedule import Schedule, create_schedule
from baton.te.sizes import size_var, var
from baton.te.tensor import ComputeOp, PlaceholderOp, Tensor, compute, placeholder

__all__ = [
    "ComputeOp",
    "IterVar",
    "PlaceholderOp",
    "Schedule",
    "Tensor",
    "abs",
    "all",
    "any",
    "compute",
    "const",
    "create_schedule",
    "exp",
    "if_then_else",
    "log",
    "max",
    "min",
    "placeholder",
    "reduce_axis",
    "size_var",
    "sqrt",
    "sum",
    "var",
]
