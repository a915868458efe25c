"""Convolutions and pools.

Each is computed with its channels last, which is the order that vectorises. In any other layout,
stages before and after it rearrange the data.
"""

import functools
import math
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from baton.ir.dialect import Node
from baton.ir.dialect.types import value_range
from baton.ir.geometry import adaptive_windows
from baton.ir.index import is_open
from baton.ir.layout import Layout, spatial_axes
from baton.ir.window import WindowAxis, window_axes
from baton.passes.codegen.emit import (
    Idx,
    Number,
    Operand,
    all_of,
    ceil_div,
    greatest,
    least,
    less,
    number,
    select,
)
from baton.passes.linalg.arithmetic import divide
from baton.passes.linalg.axes import sum_dtype, sum_over
from baton.passes.linalg.checks import require, require_equal
from baton.passes.linalg.compute import compute, contract, elementwise, largest, pad, reshape, total
from baton.passes.linalg.registry import lowering
from baton.passes.linalg.shape import relayout
from baton.passes.linalg.tensor import IRTensor, Position, static_shape, table

type Reader = Callable[[Idx, Sequence[Idx], Sequence[Idx], Idx], Number]


def channels_last(rank: int) -> str:
    return f"N{spatial_axes(rank)}C"


def _window(data: IRTensor, sizes: Sequence[int], attrs: SimpleNamespace) -> list[WindowAxis]:
    """The window's geometry on each spatial axis."""
    extents: Any = data.shape[1:-1]
    window = window_axes(extents, sizes, attrs)
    for axis in (x for x in window if is_open(x.extent) or not x.ceil_mode):
        require(less(0, axis.positions), "the window does not fit the padded data")
    return window


def _most_overhang(axis: WindowAxis) -> int:
    if not axis.ceil_mode:
        return 0
    return axis.stride - 1 if is_open(axis.extent) else axis.overhang


def _slide(data: IRTensor, window: Sequence[WindowAxis], fill: float) -> Reader:
    """Pads channels-last data, and returns a reader by batch, output position, tap and channel."""
    widths = [(x.before, x.after + _most_overhang(x)) for x in window]
    padded = pad(data, [(0, 0), *widths, (0, 0)], fill)

    def read(batch: Idx, position: Sequence[Idx], tap: Sequence[Idx], channel: Idx) -> Number:
        parts = zip(position, tap, window, strict=True)
        return padded[
            batch, *(p * axis.stride + t * axis.dilation for p, t, axis in parts), channel
        ]

    return read


@lowering("nn.conv1d", "nn.conv2d", "nn.conv3d")
def convolution(node: Node, data: IRTensor, weight: IRTensor) -> IRTensor:
    attrs, rank = node.attrs, len(node.attrs.strides)
    space, kernel = spatial_axes(rank), Layout.parse(attrs.kernel_layout)
    data = relayout(data, attrs.data_layout, channels_last(rank))
    extents = kernel.extents(static_shape(*weight.shape))
    sizes = [extents[axis] for axis in space]
    window = _window(data, sizes, attrs)
    read = _slide(data, window, 0)

    # An axis for the group keeps every index affine, with no division.
    groups, inputs = attrs.groups, extents["I"]
    require_equal(data.shape[-1], groups * inputs, "the data's channels do not fit the weights")
    outputs = extents["O"] // groups
    split = (groups, outputs) if groups > 1 and outputs > 1 else (extents["O"],)

    def factors(i: Position, k: Position) -> tuple[Number, Number]:
        batch, position, (*tap, channel) = i[0], i[1 : 1 + rank], k
        group = i[1 + rank] if groups > 1 else 0
        output = group * outputs + i[-1] if len(split) == 2 else i[-1]
        coordinates = {"O": output, "I": channel, **dict(zip(space, tap, strict=True))}
        seen = read(batch, position, tap, group * inputs + channel)
        return seen, weight[kernel.index(coordinates)]

    leading = (data.shape[0], *(axis.positions for axis in window))
    result = contract((*leading, *split), node.spec.dtype, (*sizes, inputs), factors)
    result = reshape(result, (*leading, extents["O"]))
    return relayout(result, channels_last(rank), attrs.out_layout or attrs.data_layout)


def _pool(node: Node, data: IRTensor, rank: int, pool: Callable[[IRTensor], IRTensor]) -> IRTensor:
    result = pool(relayout(data, node.attrs.layout, channels_last(rank)))
    return relayout(result, channels_last(rank), node.attrs.out_layout or node.attrs.layout)


def _pool_window(node: Node, data: IRTensor) -> tuple[list[WindowAxis], tuple[Idx, ...]]:
    window = _window(data, node.attrs.pool_size, node.attrs)
    return window, (data.shape[0], *(axis.positions for axis in window), data.shape[-1])


def _mean(summed: Number, count: Operand) -> Number:
    return divide(summed, number(count, summed.dtype))


@lowering("nn.max_pool1d", "nn.max_pool2d", "nn.max_pool3d")
def max_pool(node: Node, data: IRTensor) -> IRTensor:
    def pool(data: IRTensor) -> IRTensor:
        window, shape = _pool_window(node, data)
        read = _slide(data, window, value_range(data.dtype)[0])
        sizes = node.attrs.pool_size
        return largest(shape, data.dtype, sizes, lambda i, k: read(i[0], i[1:-1], k, i[-1]))

    return _pool(node, data, len(node.attrs.pool_size), pool)


def _count(axis: WindowAxis, position: Idx, count_padding: bool) -> Idx:
    """How many taps count at a position."""
    low, high = axis.before, axis.before + axis.extent
    if count_padding:
        low, high = 0, high + axis.after
    first, stop = (ceil_div(end - position * axis.stride, axis.dilation) for end in (low, high))
    return greatest(least(stop, axis.size) - greatest(first, 0), 0)


@lowering("nn.avg_pool1d", "nn.avg_pool2d", "nn.avg_pool3d")
def avg_pool(node: Node, data: IRTensor) -> IRTensor:
    def pool(data: IRTensor) -> IRTensor:
        window, shape = _pool_window(node, data)
        read = _slide(data, window, 0)
        dtype, sizes = sum_dtype(data.dtype), node.attrs.pool_size
        sums = total(shape, dtype, sizes, lambda i, k: read(i[0], i[1:-1], k, i[-1]))
        count = functools.partial(_count, count_padding=node.attrs.count_include_pad)

        def mean(i: Position) -> Number:
            return _mean(sums[i], greatest(math.prod(map(count, window, i[1:-1])), 1))

        if any(is_open(axis.extent) for axis in window):
            return compute(shape, data.dtype, mean)
        along: Any = [np.array([count(x, p) for p in range(x.positions)], int) for x in window]
        counts = np.maximum(math.prod(np.ix_(*along)), 1)[..., None]
        is_uniform = counts.size and counts.min() == counts.max()
        return elementwise(
            data.dtype, _mean, sums, table(counts.max() if is_uniform else counts, dtype)
        )

    return _pool(node, data, len(node.attrs.pool_size), pool)


@lowering("nn.global_max_pool2d", "nn.global_avg_pool2d")
def global_pool(node: Node, data: IRTensor) -> IRTensor:
    def pool(data: IRTensor) -> IRTensor:
        batch, height, width, channels = data.shape
        shape, area = (batch, 1, 1, channels), (height, width)

        def term(i: Position, k: Position) -> Number:
            return data[i[0], *k, i[3]]

        if node.name == "nn.global_max_pool2d":
            return largest(shape, data.dtype, area, term)
        sums = sum_over(data.shape, sum_dtype(data.dtype), (1, 2), data.__getitem__)
        return compute(shape, data.dtype, lambda i: _mean(sums[i], greatest(height * width, 1)))

    return _pool(node, data, 2, pool)


def _widest_window(extent: Idx, count: int) -> Idx:
    if isinstance(extent, int):
        return max(map(len, adaptive_windows(extent, count)))
    require(less(0, extent), "an empty axis cannot be pooled")
    return least(ceil_div(extent, count) + (count > 1), extent)


@lowering("nn.adaptive_avg_pool2d", "nn.adaptive_max_pool2d")
def adaptive_pool(node: Node, data: IRTensor) -> IRTensor:
    result = Layout.parse(node.attrs.out_layout or node.attrs.layout).extents(node.spec.shape)

    def pool(data: IRTensor) -> IRTensor:
        axes = list(zip(data.shape[1:3], static_shape(result["H"], result["W"]), strict=True))
        shape = (data.shape[0], result["H"], result["W"], data.shape[3])
        widest = [_widest_window(*axis) for axis in axes]

        def windows(i: Position) -> list[tuple[Idx, Idx]]:
            """The start and the length along H and W."""
            bounds = [
                (p * e // n, ceil_div((p + 1) * e, n))
                for p, (e, n) in zip(i[1:], axes, strict=False)
            ]
            return [(start, stop - start) for start, stop in bounds]

        def seen(i: Position, k: Position) -> Number:
            """The element at tap `k`. A window narrower than the widest repeats its last one."""
            steps = zip(windows(i), k, strict=True)
            return data[i[0], *(start + least(t, length - 1) for (start, length), t in steps), i[3]]

        def counted(i: Position, k: Position) -> Number:
            return select(all_of(*map(less, k, (n for _, n in windows(i)))), seen(i, k), 0)

        if node.name == "nn.adaptive_max_pool2d":
            return largest(shape, data.dtype, widest, seen)
        sums = total(shape, sum_dtype(data.dtype), widest, counted)
        return compute(
            shape, data.dtype, lambda i: _mean(sums[i], math.prod(n for _, n in windows(i)))
        )

    return _pool(node, data, 2, pool)
