"""Ops that make a tensor larger: by repeating, padding or interpolating."""

import numpy as np

from baton.ir.dialect import Node
from baton.ir.geometry import upsampling_taps
from baton.ir.layout import Layout, convert_layout
from baton.ir.meaning.elementwise import convert
from baton.ir.meaning.registry import meaning, widened


@meaning("repeat")
def repeat(node: Node, data: np.ndarray) -> np.ndarray:
    return np.repeat(data, node.attrs.repeats, node.attrs.axis)


@meaning("tile")
def tile(node: Node, data: np.ndarray) -> np.ndarray:
    return np.tile(data, node.attrs.reps)


@meaning("broadcast_to", "broadcast_to_like")
def broadcast(node: Node, data: np.ndarray, *_: np.ndarray) -> np.ndarray:
    return np.broadcast_to(data, node.spec.shape)


@meaning("nn.pad")
def pad(node: Node, data: np.ndarray, value: np.ndarray) -> np.ndarray:
    if not data.ndim:
        return data
    widths = np.array(node.attrs.pad_width)
    cropped = zip(data.shape, np.maximum(-widths, 0), strict=True)
    data = data[tuple(slice(before, extent - after) for extent, (before, after) in cropped)]
    if node.attrs.pad_mode == "constant":
        fill = convert(value.reshape(()), data.dtype)
        return np.pad(data, np.maximum(widths, 0), constant_values=fill)
    return np.pad(data, np.maximum(widths, 0), node.attrs.pad_mode)


@meaning("nn.upsampling")
def upsampling(node: Node, data: np.ndarray) -> np.ndarray:
    extents = Layout.parse(node.attrs.layout).extents(node.spec.shape)
    image = convert_layout(widened(data), node.attrs.layout, "NCHW")
    for axis in "WH":
        positions, weights = upsampling_taps(image.shape[-1], extents[axis], node.attrs)
        seen = image[..., positions]
        is_nearest = node.attrs.method == "nearest_neighbor"
        image = (seen[..., 0] if is_nearest else (seen * weights).sum(-1)).mT
    return convert_layout(image, "NCHW", node.attrs.layout)


@meaning("one_hot")
def one_hot(node: Node, indices: np.ndarray, *values: np.ndarray) -> np.ndarray:
    is_on = widened(indices)[..., None] == np.arange(node.attrs.depth)
    on, off = (convert(value, node.spec.dtype) for value in values)
    return np.moveaxis(np.where(is_on, on, off), -1, node.attrs.axis)
