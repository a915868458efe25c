"""Ops that move blocks or windows of the spatial axes to other axes."""

import math
from collections.abc import Sequence

import numpy as np

from baton.ir.composing import arrays
from baton.ir.composing.arrays import arange, merge_axes, normal_axis, reshape, unsqueeze
from baton.ir.composing.tensor import Tensor, apply
from baton.ir.decompositions.registry import Attrs, decomposition, number, relayout


def depth_to_space(x: Tensor, block: int, is_depth_slow: bool = False) -> Tensor:
    batch, channels, height, width = x.extents
    depth = channels // block**2
    if is_depth_slow:
        parts, order = [depth, block, block], [0, 1, 4, 2, 5, 3]
    else:
        parts, order = [block, block, depth], [0, 3, 4, 1, 5, 2]
    moved = arrays.transpose(reshape(x, [batch, *parts, height, width]), order)
    return reshape(moved, [batch, depth, height * block, width * block])


def space_to_depth(x: Tensor, block: int, is_depth_slow: bool = False) -> Tensor:
    batch, channels, height, width = x.extents
    blocks = reshape(x, [batch, channels, height // block, block, width // block, block])
    order = [0, 1, 3, 5, 2, 4] if is_depth_slow else [0, 3, 5, 1, 2, 4]
    return arrays.merge_axes(arrays.transpose(blocks, order), 1, 4)


@decomposition("nn.depth_to_space")
def _depth_to_space(attrs: Attrs, x: Tensor) -> Tensor:
    x = depth_to_space(relayout(x, attrs.layout, "NCHW"), attrs.block_size, attrs.mode != "DCR")
    return relayout(x, "NCHW", attrs.layout)


@decomposition("nn.space_to_depth")
def _space_to_depth(attrs: Attrs, x: Tensor) -> Tensor:
    x = space_to_depth(relayout(x, attrs.layout, "NCHW"), attrs.block_size)
    return relayout(x, "NCHW", attrs.layout)


def _on_blocked_axes(x: Tensor, pairs: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
    return [(0, 0), *pairs, *[(0, 0)] * (x.rank - 1 - len(pairs))]


def _offsets_first(count: int, rank: int) -> list[int]:
    """From `[batch, position, offset, position, offset, ...]` to `[*offsets, batch, ...]`."""
    last = 2 * count + 1
    return [*range(2, last, 2), 0, *range(1, last, 2), *range(last, rank)]


@decomposition("nn.space_to_batch_nd")
def space_to_batch(attrs: Attrs, x: Tensor) -> Tensor:
    blocks, count = attrs.block_shape, len(attrs.block_shape)
    x = arrays.pad(x, _on_blocked_axes(x, attrs.paddings), number(attrs.pad_value, x.dtype))
    batch, *rest = x.extents
    pairs = [part for n, block in zip(rest, blocks, strict=False) for part in (n // block, block)]
    x = reshape(x, [batch, *pairs, *rest[count:]])
    return merge_axes(arrays.transpose(x, _offsets_first(count, x.rank)), 0, count + 1)


@decomposition("nn.batch_to_space_nd")
def batch_to_space(attrs: Attrs, x: Tensor) -> Tensor:
    blocks, count = attrs.block_shape, len(attrs.block_shape)
    batch, rest = x.extent(0) // math.prod(blocks), x.extents[1:]
    x = reshape(x, [*blocks, batch, *rest])
    x = arrays.transpose(x, np.argsort(_offsets_first(count, x.rank)).tolist())
    x = reshape(x, [batch, *(n * b for n, b in zip(rest, blocks, strict=False)), *rest[count:]])
    return arrays.pad(x, _on_blocked_axes(x, [(-before, -after) for before, after in attrs.crops]))


@decomposition("sliding_window")
def sliding_window(attrs: Attrs, x: Tensor) -> Tensor:
    first = normal_axis(attrs.axis, x.rank)
    for i, (size, stride) in enumerate(zip(attrs.window_shape, attrs.strides, strict=True)):
        axis = first + 2 * i
        starts = arange((x.extent(axis) - size) // stride + 1) * stride
        x = apply("take", x, unsqueeze(starts, 1) + arange(size), axis=axis)
    order = [*range(first), *range(first, x.rank, 2), *range(first + 1, x.rank, 2)]
    return arrays.transpose(x, order)
