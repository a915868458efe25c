"""Ops that rearrange a tensor's elements and keep every one."""

import numpy as np

from baton.ir.dialect import Node
from baton.ir.layout import convert_layout
from baton.ir.meaning.registry import meaning


@meaning("reshape", "nn.batch_flatten", "squeeze", "expand_dims", "reshape_like")
def reshape(node: Node, data: np.ndarray, *_: np.ndarray) -> np.ndarray:
    return data.reshape(node.spec.shape)


@meaning("transpose")
def transpose(node: Node, data: np.ndarray) -> np.ndarray:
    return data.transpose(node.attrs.axes)


@meaning("layout_transform")
def layout_transform(node: Node, data: np.ndarray) -> np.ndarray:
    return convert_layout(data, node.attrs.src_layout, node.attrs.dst_layout)


@meaning("reverse")
def reverse(node: Node, data: np.ndarray) -> np.ndarray:
    return np.flip(data, node.attrs.axis)
