"""Operators by name, and the hooks that users attach to them."""

from typing import Any

from baton.errors import UnsupportedError
from baton.expr.custom import CustomOp
from baton.expr.nodes import Op
from baton.expr.operators import register_op_attr
from baton.ir.dialect import Pattern as OpPattern
from baton.relay.op.computing import COMPUTE, SCHEDULE

__all__ = [
    "Op",
    "OpPattern",
    "get",
    "register",
    "register_alter_op_layout",
    "register_broadcast_schedule",
    "register_compute",
    "register_convert_op_layout",
    "register_gradient",
    "register_injective_schedule",
    "register_legalize",
    "register_pattern",
    "register_reduce_schedule",
    "register_schedule",
    "register_stateful",
]


def get(op_name: str) -> Op:
    return Op.get(op_name)


def register(op_name: str, describe: str = "") -> None:
    """Create an operator. `get(op_name)` then takes its arguments and its type relation."""
    CustomOp.register(op_name, describe)


def register_stateful(op_name: str, stateful: bool, level: int = 10) -> Any:
    """The calls of a stateful operator are neither merged nor folded."""
    return register_op_attr(op_name, "TOpIsStateful", stateful, level)


def register_compute(op_name: str, compute: Any = None, level: int = 10) -> Any:
    """`f(attrs, inputs, out_type)` gives a list of `te` tensors, which are compiled."""
    return register_op_attr(_of_a_user(op_name), COMPUTE, compute, level)


def register_schedule(op_name: str, schedule: Any = None, level: int = 10) -> Any:
    """`f(attrs, outs, target)` gives the `te.Schedule` for a CPU, or None for Baton's own."""
    return register_op_attr(_of_a_user(op_name), SCHEDULE, schedule, level)


def register_injective_schedule(op_name: str, level: int = 10) -> Any:
    """Leave the loops to Baton's templates, which tell the kinds of compute apart themselves."""
    return register_schedule(op_name, lambda attrs, outs, target: None, level)


register_broadcast_schedule = register_reduce_schedule = register_injective_schedule


def _of_a_user(op_name: str) -> str:
    if not isinstance(Op.get(op_name), CustomOp):
        advice = "to offer another implementation, use autotvm.register_implementation"
        raise UnsupportedError(f"{op_name} is built in; {advice}")
    return op_name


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
