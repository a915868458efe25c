"""Makes one batch_matmul of those with the same first operand, with the ops that follow them."""

from collections.abc import Hashable, Sequence

from mlir import ir

from baton.ir.dialect import Node, ops, shape_of
from baton.passes.graph.parallel import ChannelCombiner, combine_parallel, joined_weights
from baton.passes.host.registry import register_pass
from baton.passes.host.rewriter import Rewriter


def _column_axis(node: Node) -> int:
    return 1 if node.attrs.transpose_b else 2


class _BatchMatmuls(ChannelCombiner):
    name = "nn.batch_matmul"

    def key(self, node: Node) -> Hashable:
        shape = shape_of(node.operands[1])
        return shape[0], shape[3 - _column_axis(node)], *vars(node.attrs).values()

    def combine(self, anchors: Sequence[Node]) -> ir.Value:
        first = anchors[0]
        second = joined_weights(anchors, _column_axis(first))
        return ops.nn.batch_matmul(first.operands[0], second, **vars(first.attrs))

    def join(self, anchors: Sequence[Node], operands: Sequence[ir.Value]) -> ir.Value:
        return ops.concatenate(ops.tuple(*operands), axis=-1)


@register_pass("relay-combine-parallel-batch-matmul")
def combine_parallel_batch_matmul(rewriter: Rewriter, *, min_num_branches: int = 3) -> None:
    """Combine the batch_matmuls with one first operand, if there are `min-num-branches` of them."""
    combine_parallel(rewriter, _BatchMatmuls(), min_num_branches)
