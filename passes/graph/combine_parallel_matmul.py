"""Makes one wider product of those that share their left operand, as Q, K and V do.

Only constant weights are joined, since others would be copied on every run.
"""

from collections.abc import Hashable, Sequence

import numpy as np
from mlir import ir

from baton.ir.dialect import Node, constant_value, dtype_of, ops, producer, shape_of
from baton.passes.graph.parallel import ChannelCombiner, combine_parallel, joined_weights
from baton.passes.host.registry import register_pass
from baton.passes.host.rewriter import Rewriter


class _OfConstants(ChannelCombiner):
    # More are those of several layers, as for an encoder's output. Each layer would then read its
    # own slice, and so need kernels of its own, and the result would outlast the cache.
    most_branches = 4

    # Keys often lack a bias, and queries alone have a scale.
    optional_steps = ("add", -0.0), ("multiply", 1)

    def can_join(self, anchors: Sequence[Node], operands: Sequence[ir.Value]) -> bool:
        are_constant = all(producer(operand, "constant") for operand in operands)
        return are_constant and super().can_join(anchors, operands)


class _ToWider(_OfConstants):
    name = "nn.matmul"

    def key(self, node: Node) -> Hashable | None:
        if not producer(node.operands[1], "constant"):
            return None
        return node.attrs.transpose_a, node.attrs.transpose_b, node.attrs.out_dtype

    def combine(self, anchors: Sequence[Node]) -> ir.Value:
        first = anchors[0]
        weights = joined_weights(anchors, 0 if first.attrs.transpose_b else 1)
        return ops.nn.matmul(first.operands[0], weights, **vars(first.attrs) | {"units": None})


class _ToWiderBlocks(_OfConstants):
    name = "nn.block_dense"

    def key(self, node: Node) -> Hashable | None:
        _, weight, *others = node.operands
        if not all(producer(operand, "constant") for operand in (weight, *others)):
            return None
        return repr(node.attrs), shape_of(weight)[1:], *map(dtype_of, others)

    def combine(self, anchors: Sequence[Node]) -> ir.Value:
        weights, scales, zeros = ([_data(x.operands[i]) for x in anchors] for i in (1, 2, 3))
        zero = zeros[0]
        if any(each.ndim or each != zero for each in zeros):
            pairs = zip(zeros, scales, strict=True)
            zero = np.concatenate([np.broadcast_to(each, like.shape) for each, like in pairs])
        operands = map(ops.constant, (np.concatenate(weights), np.concatenate(scales), zero))
        return ops.nn.block_dense(anchors[0].operands[0], *operands, **vars(anchors[0].attrs))


def _data(constant: ir.Value) -> np.ndarray:
    data = constant_value(constant)
    assert data is not None
    return data


@register_pass("relay-combine-parallel-matmul")
def combine_parallel_matmul(rewriter: Rewriter, *, min_num_branches: int = 3) -> None:
    """Combine the products of one operand with several constant weights."""
    for combiner in (_ToWider(), _ToWiderBlocks()):
        combine_parallel(rewriter, combiner, min_num_branches)
