"""Changes what a function returns."""

from collections.abc import Sequence

from mlir import ir
from mlir.dialects import func

from baton.passes.host.rewriter import Rewriter


def return_op(function: func.FuncOp) -> ir.Operation:
    operations = function.entry_block.operations
    return operations[len(operations) - 1].operation


def return_values(rewriter: Rewriter, function: func.FuncOp, values: Sequence[ir.Value]) -> None:
    """The function's type follows, and what only the old results needed is erased."""
    terminator = return_op(function)
    old = list(terminator.operands)
    for position, value in enumerate(values):
        terminator.operands[position] = value
    for value in old:
        rewriter.erase_if_unused(value)
    types = [[value.type for value in side] for side in (function.arguments, values)]
    function.attributes["function_type"] = ir.TypeAttr.get(ir.FunctionType.get(*types))
