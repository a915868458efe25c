"""Turns `space_to_batch_nd`, a convolution and `batch_to_space_nd` into one dilated convolution.

That is how TensorFlow spells dilation. The convolution must have stride 1, the blocks must lie
along its spatial axes, and the first op must pad with what stands for zero, by no less than the
last one crops.
"""

from typing import Any

import numpy as np
from mlir import ir

from baton.ir.dialect import Node, build, producer
from baton.ir.layout import spatial_axes
from baton.passes.graph.matching import PLAIN_CONVOLUTIONS, scalar_of, with_type
from baton.passes.host.registry import register_pass
from baton.passes.host.rewriter import Rewriter


def _dilated_attributes(spread: Node, convolution: Node, gather: Node) -> dict[str, Any] | None:
    attrs, blocks = convolution.attrs, spread.attrs.block_shape
    space, layout = spatial_axes(len(attrs.strides)), attrs.data_layout
    blocked = layout[1 : 1 + len(blocks)]
    if layout[0] != "N" or sorted(blocked) != sorted(space) or attrs.out_layout not in ("", layout):
        return None
    if gather.attrs.block_shape != blocks or set(attrs.strides) != {1} or not layout.isalpha():
        return None
    order = [blocked.index(axis) for axis in space]
    steps = np.array(blocks)[order]
    margins = np.subtract(spread.attrs.paddings, gather.attrs.crops)[order]
    padding = (np.reshape(attrs.padding, (2, -1)) * steps + margins.T).ravel()
    if padding.min() < 0:
        return None
    return vars(attrs) | {"dilation": steps * attrs.dilation, "padding": padding}


def _flattened(gather: Node) -> ir.Value | None:
    convolution = producer(gather.operands[0], *PLAIN_CONVOLUTIONS, "qnn.conv2d")
    spread = producer(convolution.operands[0], "nn.space_to_batch_nd") if convolution else None
    if not convolution or not spread:
        return None
    _, *others = convolution.operands
    zero = scalar_of(others[1]) if convolution.name == "qnn.conv2d" else 0
    if spread.attrs.pad_value != zero and np.any(spread.attrs.paddings):
        return None
    attrs = _dilated_attributes(spread, convolution, gather)
    return build(convolution.name, spread.operands[0], *others, **attrs) if attrs else None


@register_pass("relay-flatten-atrous-conv")
def flatten_atrous_conv(rewriter: Rewriter) -> None:
    """Turn a convolution between `space_to_batch_nd` and `batch_to_space_nd` into a dilated one."""
    for node in rewriter.nodes("nn.batch_to_space_nd"):
        with rewriter.at(node):
            if (value := _flattened(node)) is not None:
                rewriter.replace(node, with_type(value, node.result.type))
