"""Operators by name, and the hooks that users attach to them."""

from typing import Any

from baton.expr.nodes import Op
from baton.expr.operators import register_op_attr
from baton.ir.dialect import Pattern as OpPattern

__all__ = [
    "Op",
    "OpPattern",
    "get",
    "register_alter_op_layout",
    "register_convert_op_layout",
    "register_gradient",
    "register_legalize",
    "register_pattern",
]


def get(op_name: str) -> Op:
    return Op.get(op_name)


def register_alter_op_layout(op_name: str, alter_layout: Any = None, level: int = 10) -> Any:
    """For AlterOpLayout: `f(attrs, inputs, tinfos, out_type)` gives a new call, or None."""
    return register_op_attr(op_name, "FTVMAlterOpLayout", alter_layout, level)


def register_convert_op_layout(op_name: str, convert_layout: Any = None, level: int = 10) -> Any:
    """For ConvertLayout: `f(attrs, inputs, tinfos, desired_layouts)` gives a new call, or None."""
    return register_op_attr(op_name, "FTVMConvertOpLayout", convert_layout, level)


def register_gradient(op_name: str, fgradient: Any = None, level: int = 10) -> Any:
    """For `gradient`: `f(call, g)` gives what `g` adds to each operand, or None for nothing."""
    return register_op_attr(op_name, "FPrimalGradient", fgradient, level)


def register_pattern(op_name: str, pattern: int, level: int = 10) -> Any:
    """For FuseOps: the `OpPattern` by which the operator fuses."""
    return register_op_attr(op_name, "TOpPattern", pattern, level)


def register_legalize(op_name: str, legal_op: Any = None, level: int = 10) -> Any:
    """For Legalize: `f(attrs, inputs, types)` gives a new expression, or None."""
    return register_op_attr(op_name, "FTVMLegalize", legal_op, level)
