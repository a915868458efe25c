"""Pools. Each is computed in the layout that it has, so that vectors run along the last axis."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from baton.ir.dialect import Node
from baton.ir.dialect.types import value_range
from baton.ir.geometry import ADAPTIVE_POOLS, adaptive_windows
from baton.ir.index import is_open
from baton.ir.layout import Layout, spatial_axes
from baton.ir.window import WindowAxis
from baton.passes.codegen.emit import (
    Idx,
    Number,
    Operand,
    all_of,
    ceil_div,
    greatest,
    least,
    less,
    maximum,
    number,
    select,
)
from baton.passes.linalg.arithmetic import divide
from baton.passes.linalg.axes import reduce_over, replaced, sum_dtype, sum_over
from baton.passes.linalg.checks import require
from baton.passes.linalg.compute import compute, elementwise, largest, pad, total
from baton.passes.linalg.registry import lowering
from baton.passes.linalg.shape import relayout
from baton.passes.linalg.tensor import IRTensor, Position, static_shape, table
from baton.passes.linalg.windows import channels_last, checked_window, padding_of

type Pool = Callable[[IRTensor, Sequence[int]], IRTensor]
"""Takes the data, and where its spatial axes are."""
type Window = dict[int, WindowAxis]

# Storing an element between two stages, and loading it again, costs about as much as these taps.
_TAPS_FOR_A_STAGE = 4


def _pool(node: Node, data: IRTensor, rank: int, pool: Pool, *, is_last: bool = False) -> IRTensor:
    """A layout with blocks, or any with `is_last`, first becomes one with the channels last."""
    given = node.attrs.layout
    layout = channels_last(rank) if is_last or Layout.parse(given).blocks else given
    result = pool(relayout(data, given, layout), list(map(layout.index, spatial_axes(rank))))
    return relayout(result, layout, node.attrs.out_layout or given)


def _window(node: Node, data: IRTensor, axes: Sequence[int]) -> Window:
    window = checked_window([data.shape[axis] for axis in axes], node.attrs.pool_size, node.attrs)
    return dict(sorted(zip(axes, window, strict=True)))


def _is_faster_by_axis(window: Sequence[WindowAxis]) -> bool:
    """An earlier stage also works on the positions that the later strides skip."""
    stages = [
        (axis.size + _TAPS_FOR_A_STAGE) * math.prod(x.stride for x in window[i + 1 :])
        for i, axis in enumerate(window)
    ]
    return sum(stages) < math.prod(axis.size for axis in window) + _TAPS_FOR_A_STAGE


def _slid(
    reduction: Callable[..., IRTensor], data: IRTensor, dtype: np.dtype, window: Window, fill: float
) -> IRTensor:
    """A wide window is taken an axis at a time, so that its sizes add up instead of multiplying."""
    if _is_faster_by_axis(list(window.values())):
        for axis, along in window.items():
            data = _slid(reduction, data, dtype, {axis: along}, fill)
        return data
    widths = [padding_of(window[a]) if a in window else (0, 0) for a in range(data.rank)]
    padded = pad(data, widths, fill)

    def term(i: Position, k: Position) -> Number:
        pairs = zip(window.items(), k, strict=True)
        return padded[
            replaced(i, window, [i[a] * x.stride + t * x.dilation for (a, x), t in pairs])
        ]

    shape = replaced(data.shape, window, [axis.positions for axis in window.values()])
    return reduction(shape, dtype, [axis.size for axis in window.values()], term)


def _mean(summed: Number, count: Operand) -> Number:
    return divide(summed, number(count, summed.dtype))


@lowering("nn.max_pool1d", "nn.max_pool2d", "nn.max_pool3d")
def max_pool(node: Node, data: IRTensor) -> IRTensor:
    def pool(data: IRTensor, axes: Sequence[int]) -> IRTensor:
        lowest, _ = value_range(data.dtype)
        return _slid(largest, data, data.dtype, _window(node, data, axes), lowest)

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
    def pool(data: IRTensor, axes: Sequence[int]) -> IRTensor:
        window, dtype = _window(node, data, axes), sum_dtype(data.dtype)
        sums = _slid(total, data, dtype, window, 0)
        count = functools.partial(_count, count_padding=node.attrs.count_include_pad)

        def counts_along(axis: int) -> IRTensor:
            along = window[axis]
            shape = replaced([1] * data.rank, [axis], [along.positions])
            if is_open(along.extent):
                return compute(shape, dtype, lambda i: count(along, i[axis]))
            counts: Any = np.array([count(along, p) for p in range(along.positions)], int)
            is_uniform = counts.size and counts.min() == counts.max()
            return table(counts.max() if is_uniform else counts.reshape(shape), dtype)

        def mean(summed: Number, first: Number, *others: Number) -> Number:
            return _mean(summed, maximum(math.prod(others, start=first), 1))

        return elementwise(data.dtype, mean, sums, *map(counts_along, window))

    return _pool(node, data, len(node.attrs.pool_size), pool)


@lowering("nn.global_max_pool2d", "nn.global_avg_pool2d")
def global_pool(node: Node, data: IRTensor) -> IRTensor:
    def pool(data: IRTensor, axes: Sequence[int]) -> IRTensor:
        if node.name == "nn.global_max_pool2d":
            return reduce_over(largest, data.shape, data.dtype, sorted(axes), data.__getitem__)
        sums = sum_over(data.shape, sum_dtype(data.dtype), sorted(axes), data.__getitem__)
        area = greatest(math.prod(data.shape[axis] for axis in axes), 1)
        return compute(sums.shape, data.dtype, lambda i: _mean(sums[i], area))

    return _pool(node, data, 2, pool)


def _widest_window(extent: Idx, count: int) -> Idx:
    if isinstance(extent, int):
        return max(map(len, adaptive_windows(extent, count)))
    require(less(0, extent), "an empty axis cannot be pooled")
    return least(ceil_div(extent, count) + (count > 1), extent)


@lowering(*ADAPTIVE_POOLS)
def adaptive_pool(node: Node, data: IRTensor) -> IRTensor:
    rank, attrs = ADAPTIVE_POOLS[node.name], node.attrs
    if attrs.output_size is None:
        return relayout(data, attrs.layout, attrs.out_layout or attrs.layout)
    result = Layout.parse(attrs.out_layout or attrs.layout).extents(node.spec.shape)
    counts = static_shape(*(result[axis] for axis in spatial_axes(rank)))

    def pool(data: IRTensor, _: Sequence[int]) -> IRTensor:
        axes = list(zip(data.shape[1:-1], counts, strict=True))
        shape = (data.shape[0], *counts, data.shape[-1])
        widest = [_widest_window(*axis) for axis in axes]

        def windows(i: Position) -> list[tuple[Idx, Idx]]:
            """The start and the length along each spatial axis."""
            bounds = [
                (p * e // n, ceil_div((p + 1) * e, n))
                for p, (e, n) in zip(i[1:], axes, strict=False)
            ]
            return [(start, stop - start) for start, stop in bounds]

        def seen(i: Position, k: Position) -> Number:
            """The element at tap `k`. A window narrower than the widest repeats its last one."""
            steps = zip(windows(i), k, strict=True)
            return data[
                i[0], *(start + least(t, length - 1) for (start, length), t in steps), i[-1]
            ]

        def counted(i: Position, k: Position) -> Number:
            return select(all_of(*map(less, k, (n for _, n in windows(i)))), seen(i, k), 0)

        if "max" in node.name:
            return largest(shape, data.dtype, widest, seen)
        sums = total(shape, sum_dtype(data.dtype), widest, counted)
        return compute(
            shape, data.dtype, lambda i: _mean(sums[i], math.prod(n for _, n in windows(i)))
        )

    return _pool(node, data, rank, pool, is_last=True)
