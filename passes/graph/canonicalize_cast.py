"""Gives each elementwise user of a widening cast its own copy of the cast.

Each copy then fuses with its user, and it is the narrow tensor that passes through memory.
The first such user keeps the original, as do all users of other kinds.
"""

import numpy as np
from mlir import ir

from baton.ir.dialect import Node, Pattern, dtype_of, producer
from baton.passes.graph.scopes import open_blocks, post_order
from baton.passes.host.registry import register_pass
from baton.passes.host.rewriter import Rewriter


def _bits(dtype: np.dtype) -> int:
    return 1 if dtype.kind == "b" else 8 * dtype.itemsize


def _widening_cast(value: ir.Value) -> Node | None:
    cast = producer(value, "cast")
    return cast if cast and _bits(cast.spec.dtype) > _bits(dtype_of(cast.operands[0])) else None


@register_pass("relay-canonicalize-cast")
def canonicalize_cast(rewriter: Rewriter) -> None:
    """Copy each widening cast for each of its elementwise users."""
    claimed: set[Node] = set()
    for node in (node for block in open_blocks(rewriter) for node in post_order(block)):
        if node.schema.pattern > Pattern.BROADCAST:
            continue
        for position, cast in enumerate(map(_widening_cast, node.operands)):
            if cast and cast in claimed:
                with rewriter.at(node):
                    copy = cast.op.clone().result
                rewriter.set_operand(node, position, copy)
            elif cast:
                claimed.add(cast)
