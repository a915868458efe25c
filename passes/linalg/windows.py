"""Convolutions, and the windows that they share with pools.

A convolution is computed with its channels last, which is the order that vectorises. In any other
layout, stages before and after it rearrange the data.
"""

import math
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

from baton.ir.dialect import Node
from baton.ir.index import is_open
from baton.ir.layout import Layout, spatial_axes
from baton.ir.window import WindowAxis, window_axes
from baton.passes.codegen.emit import (
    Idx,
    Number,
    all_of,
    ceil_div,
    less,
    select,
)
from baton.passes.linalg.checks import require, require_equal
from baton.passes.linalg.compute import contract, pad, reshape, total
from baton.passes.linalg.registry import lowering
from baton.passes.linalg.shape import relayout
from baton.passes.linalg.tensor import IRTensor, Position, static_shape

type Reader = Callable[[Idx, Sequence[Idx], Sequence[Idx], Idx], Number]


def channels_last(rank: int) -> str:
    return f"N{spatial_axes(rank)}C"


def checked_window(
    space: Sequence[Any], sizes: Sequence[int], attrs: SimpleNamespace
) -> list[WindowAxis]:
    """The window's geometry on axes of these extents."""
    window = window_axes(space, sizes, attrs)
    for axis in (x for x in window if is_open(x.extent) or not x.ceil_mode):
        require(less(0, axis.positions), "the window does not fit the padded data")
    return window


def padding_of(axis: WindowAxis) -> tuple[int, int]:
    """The padding, with room for a last window that reaches past it."""
    if not axis.ceil_mode:
        return axis.before, axis.after
    return axis.before, axis.after + (axis.stride - 1 if is_open(axis.extent) else axis.overhang)


def _slide(data: IRTensor, window: Sequence[WindowAxis]) -> Reader:
    """Pads channels-last data, and returns a reader by batch, output position, tap and channel."""
    padded = pad(data, [(0, 0), *map(padding_of, window), (0, 0)], 0)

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
    window = checked_window(data.shape[1:-1], sizes, attrs)
    read = _slide(data, window)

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


@lowering("nn.col2im")
def columns_to_image(node: Node, data: IRTensor) -> IRTensor:
    """Each pixel adds up the taps that fall on it."""
    attrs = node.attrs
    window = window_axes(attrs.output_size, attrs.kernel_size, attrs)
    positions = [axis.positions for axis in window]
    for pair in zip(data.shape[2:], map(math.prod, (attrs.kernel_size, positions)), strict=True):
        require_equal(*pair, "the columns do not fit the window")
    # Without dilation, a pixel meets only every so many taps, and the loops skip the others.
    steps = [axis.stride if axis.dilation == 1 else 1 for axis in window]
    counts = [ceil_div(axis.size, step) for axis, step in zip(window, steps, strict=True)]
    margins = [axis.reach // axis.stride + 1 for axis in window]
    widths = [(0, 0), (0, 0), *((0, step - 1) for step in steps), *((n, n + 1) for n in margins)]
    padded = pad(reshape(data, (*data.shape[:2], *attrs.kernel_size, *positions)), widths, 0)

    def term(i: Position, k: Position) -> Number:
        taps, places, tests = [], [], []
        for axis, step, margin, pixel, j in zip(window, steps, margins, i[2:], k, strict=True):
            taps.append((pixel + axis.before) % step + step * j)
            place, rest = divmod(pixel + axis.before - taps[-1] * axis.dilation, axis.stride)
            if axis.dilation == 1:
                place, rest = (pixel + axis.before) // axis.stride - j, 0
            places.append(place + margin)
            tests.append(less(rest, 1))
        return select(all_of(*tests), padded[*i[:2], *taps, *places], 0)

    return total((*data.shape[:2], *attrs.output_size), data.dtype, counts, term)
