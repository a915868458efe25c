"""Changes what a function returns."""

from collections.abc import Sequence

from mlir import ir
from mlir.dialects import func

from baton.ir.module import update_signature
from baton.ir.native import native
from baton.passes.host.rewriter import Rewriter


def return_op(function: func.FuncOp) -> ir.Operation:
    return native.last_op(function.entry_block)


def return_values(rewriter: Rewriter, function: func.FuncOp, values: Sequence[ir.Value]) -> None:
    """The function's type follows, and what only the old results needed is erased."""
    terminator = return_op(function)
    old = list(terminator.operands)
    for position, value in enumerate(values):
        terminator.operands[position] = value
    for value in old:
        rewriter.erase_if_unused(value)
    update_signature(function)
