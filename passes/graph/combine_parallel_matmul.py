"""Makes one wider product of those that share their left operand, as Q, K and V do.

Only constant weights are joined, since others would be copied on every run.
"""

from collections.abc import Hashable, Sequence

from mlir import ir

from baton.ir.dialect import Node, ops, producer
from baton.passes.graph.parallel import ChannelCombiner, combine_parallel, joined_weights
from baton.passes.host.registry import register_pass
from baton.passes.host.rewriter import Rewriter


class _ToWider(ChannelCombiner):
    name = "nn.matmul"

    def key(self, node: Node) -> Hashable | None:
        if not producer(node.operands[1], "constant"):
            return None
        return node.attrs.transpose_a, node.attrs.transpose_b, node.attrs.out_dtype

    def combine(self, anchors: Sequence[Node]) -> ir.Value:
        first = anchors[0]
        weights = joined_weights(anchors, 0 if first.attrs.transpose_b else 1)
        return ops.nn.matmul(first.operands[0], weights, **vars(first.attrs) | {"units": None})

    def can_join(self, anchors: Sequence[Node], operands: Sequence[ir.Value]) -> bool:
        are_constant = all(producer(operand, "constant") for operand in operands)
        return are_constant and super().can_join(anchors, operands)


@register_pass("relay-combine-parallel-matmul")
def combine_parallel_matmul(rewriter: Rewriter, *, min_num_branches: int = 3) -> None:
    """Combine the products of one operand with several constant weights."""
    combine_parallel(rewriter, _ToWider(), min_num_branches)
