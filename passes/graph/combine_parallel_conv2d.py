"""Makes one convolution of those that read the same data, with the ops that follow them.

They must differ in nothing but their output channels. Grouped ones, and those whose output channels
are stored in blocks, stay.
"""

from collections.abc import Hashable, Sequence

from mlir import ir

from baton.ir.dialect import Node, ops, shape_of
from baton.ir.layout import Layout
from baton.passes.graph.parallel import ChannelCombiner, combine_parallel, joined_weights
from baton.passes.host.registry import register_pass
from baton.passes.host.rewriter import Rewriter


def _result_layout(node: Node) -> Layout:
    return Layout.parse(node.attrs.out_layout or node.attrs.data_layout)


class _Convolutions(ChannelCombiner):
    name = "nn.conv2d"

    def key(self, node: Node) -> Hashable | None:
        kernel = Layout.parse(node.attrs.kernel_layout)
        if node.attrs.groups != 1 or "O" in kernel.blocks or "C" in _result_layout(node).blocks:
            return None
        extents = kernel.extents(shape_of(node.operands[1])) | {"O": None}
        attrs = vars(node.attrs) | {"channels": None, "kernel_size": None}
        return *extents.values(), *attrs.values()

    def channel_axis(self, anchor: Node) -> int:
        letters = _result_layout(anchor).letters
        return letters.index("C") - len(letters)

    def combine(self, anchors: Sequence[Node]) -> ir.Value:
        first = anchors[0]
        weight = joined_weights(anchors, Layout.parse(first.attrs.kernel_layout).letters.index("O"))
        attrs = vars(first.attrs) | {"channels": sum(self.widths(anchors))}
        return ops.nn.conv2d(first.operands[0], weight, **attrs)


@register_pass("relay-combine-parallel-conv2d")
def combine_parallel_conv2d(rewriter: Rewriter, *, min_num_branches: int = 3) -> None:
    """Combine the convolutions that read the same data, if there are `min-num-branches` of them."""
    combine_parallel(rewriter, _Convolutions(), min_num_branches)
