"""Cuts a `concatenate` of too many tensors into a chain, to limit a kernel's arguments.

Each link takes the result so far, and then as many further tensors as fit. Its tuple is behind a
`stop_fusion`, so that fusion does not join the links again.
"""

from collections.abc import Sequence

from mlir import ir

from baton.errors import OptionError
from baton.ir.dialect import ops, producer
from baton.passes.graph.matching import with_type
from baton.passes.host.registry import register_pass
from baton.passes.host.rewriter import Rewriter


def _chain(fields: Sequence[ir.Value], axis: int, most_inputs: int) -> ir.Value:
    joined, step = fields[0], most_inputs - 1
    for start in range(1, len(fields), step):
        link = ops.tuple(joined, *fields[start : start + step])
        joined = ops.concatenate(ops.annotation.stop_fusion(link), axis=axis)
    return joined


@register_pass("relay-split-args")
def split_args(rewriter: Rewriter, *, max_function_args: int = 0) -> None:
    """Cut each concatenation whose inputs and output are more than `max-function-args`.

    0 means no limit.
    """
    most_inputs = max_function_args - 1
    for node in rewriter.nodes("concatenate") if max_function_args > 0 else ():
        literal = producer(node.operands[0], "tuple")
        if not literal or len(literal.operands) <= most_inputs:
            continue
        if most_inputs < 2:
            raise OptionError(
                f"joining two tensors takes 3 arguments, but the limit is {max_function_args}"
            )
        with rewriter.at(node):
            chain = _chain(literal.operands, node.attrs.axis, most_inputs)
            rewriter.replace(node, with_type(chain, node.result.type))
