"""Shows ops to code that speaks of expressions, in the middle of a pass on the dialect."""

from collections import ChainMap
from collections.abc import Callable, Sequence
from typing import Any

from mlir import ir

from baton.expr.from_dialect import ExprReader
from baton.expr.inference import infer_new_nodes
from baton.expr.nodes import Expr, TupleWrapper, Var, typed
from baton.expr.to_dialect import ExprWriter
from baton.expr.type_conversion import type_from_dialect
from baton.ir.dialect import Node, producer
from baton.ir.module import input_names


class ExprView:
    """Good for one run of one pass. What is not plain dataflow appears as a variable."""

    def __init__(self) -> None:
        self._reader = ExprReader({})
        self._variables: dict[Expr, ir.Value] = {}

    def read(self, node: Node) -> Any:
        """The typed expression that `node` computes."""
        exprs = self._reader.exprs
        pending = [value for value in node.operands if value not in exprs]
        while pending:
            source = producer(value := pending[-1])
            if value in exprs:
                pending.pop()
            elif not source or not (source.is_operator or source.name == "constant"):
                type_ = type_from_dialect(value.type)
                exprs[value] = typed(Var(_name(value), type_), type_)
                self._variables[exprs[value]] = value
            elif missing := [each for each in source.operands if each not in exprs]:
                pending += missing
            else:
                self._reader.read_op(source.op)
        self._reader.read_op(node.op)
        return exprs[node.result]

    def write(self, exprs: Sequence[Expr], node: Node) -> list[ir.Value]:
        """Create the ops of expressions that were built from what `read(node)` gave."""
        writer = ExprWriter({})
        operands = {self._reader.exprs[value]: value for value in node.operands}
        writer.values = ChainMap(operands, self._variables)
        return [writer.write(infer_new_nodes(expr)) for expr in exprs]

    def legalize(self, hook: Callable[..., Any], node: Node) -> ir.Value | None:
        """Create the ops of what `hook(attrs, inputs, types)` gives for `node`, unless None."""
        call = self.read(node)
        new = hook(call.attrs, call.args, [*call.type_args, call.checked_type])
        return None if new is None else self.write([hooks_answer(new)], node)[0]


def hooks_answer(answer: Any) -> Any:
    if not isinstance(answer, Expr | TupleWrapper):
        raise TypeError(f"a hook must give an expression or None, not {type(answer).__name__}")
    return answer.astuple() if isinstance(answer, TupleWrapper) else answer


def _name(value: ir.Value) -> str:
    block = value.owner
    if isinstance(block, ir.Block) and block.owner.operation.name == "func.func":
        return input_names(block.owner)[ir.BlockArgument(value).arg_number]
    return "value"
