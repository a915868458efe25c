"""Pools and upsampling. Along each spatial axis, a table says what each result reads."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from baton.expr.nodes import Call, Expr
from baton.ir.geometry import adaptive_windows, upsampling_taps
from baton.ir.layout import Layout, spatial_axes
from baton.ir.window import window_axes
from baton.passes.gradient.rules.registry import gradient, number, op, positions, relayout, shape
from baton.passes.gradient.rules.sparse import pull_back, readers

type Table = tuple[np.ndarray, np.ndarray]
"""For each result and tap: the position that it reads, and its weight, which is 0 in padding."""


class _Images:
    """The data and the result of an op, with their channels last."""

    def __init__(self, z: Call) -> None:
        [x], self.layout = z.args, z.attrs.layout
        self.out_layout = z.attrs.get("out_layout") or self.layout
        space = spatial_axes(len(Layout.parse(self.layout).axes) - 2)
        self.channels_last = f"N{space}C"
        self.extents = [Layout.parse(self.layout).extents(shape(x))[axis] for axis in space]
        self.counts = [Layout.parse(self.out_layout).extents(shape(z))[axis] for axis in space]

    def data(self, x: Expr) -> Expr:
        return relayout(x, self.layout, self.channels_last)

    def result(self, z: Expr) -> Expr:
        return relayout(z, self.out_layout, self.channels_last)

    def restored(self, x: Expr) -> Expr:
        return relayout(x, self.channels_last, self.layout)


def _pool_tables(z: Call, images: _Images) -> list[Table]:
    """The weights are those of an average."""
    if "pool_size" not in z.attrs:
        return list(map(_adaptive_table, images.extents, images.counts))
    tables = []
    for axis in window_axes(images.extents, z.attrs.pool_size, z.attrs):
        starts = np.arange(axis.positions)[:, None] * axis.stride - axis.before
        reads = starts + np.arange(axis.size) * axis.dilation
        is_inside = (reads >= 0) & (reads < axis.extent)
        counted = (
            reads < axis.extent + axis.after if z.attrs.get("count_include_pad") else is_inside
        )
        tables.append((reads, is_inside / np.maximum(counted.sum(1, keepdims=True), 1)))
    return tables


def _adaptive_table(extent: int, count: int) -> Table:
    starts, stops = np.array([(x.start, x.stop) for x in adaptive_windows(extent, count)]).T[
        ..., None
    ]
    reads = starts + np.arange((stops - starts).max())
    return reads, (reads < stops) / (stops - starts)


def _linear(images: _Images, tables: Sequence[Table], g: Expr, x: Expr) -> Expr:
    g = images.result(g)
    for axis, (table, extent) in enumerate(zip(tables, images.extents, strict=True), start=1):
        g = pull_back(g, axis, *table, extent, len(tables) + 2, x)
    return images.restored(g)


@gradient("nn.avg_pool1d", "nn.avg_pool2d", "nn.avg_pool3d")
@gradient("nn.adaptive_avg_pool1d", "nn.adaptive_avg_pool2d", "nn.adaptive_avg_pool3d")
def average_pool(z: Call, g: Expr, x: Expr) -> Expr:
    images = _Images(z)
    return _linear(images, _pool_tables(z, images), g, x)


@gradient("nn.global_avg_pool2d")
def global_average_pool(z: Call, g: Expr, x: Expr) -> Expr:
    images = _Images(z)
    share = relayout(g, images.out_layout, images.layout) / number(np.prod(images.extents), x)
    return op.broadcast_to_like(share, x)


@gradient("nn.upsampling")
def upsampling(z: Call, g: Expr, x: Expr) -> Expr:
    images = _Images(z)
    pairs = zip(images.extents, images.counts, strict=True)
    return _linear(images, [upsampling_taps(*pair, z.attrs) for pair in pairs], g, x)


@gradient("nn.max_pool1d", "nn.max_pool2d", "nn.max_pool3d", "nn.global_max_pool2d")
@gradient("nn.adaptive_max_pool1d", "nn.adaptive_max_pool2d", "nn.adaptive_max_pool3d")
def max_pool(z: Call, g: Expr, x: Expr) -> Expr:
    """Of equal elements in a window, the first gets all the gradient."""
    images = _Images(z)
    tables, extents = _pool_tables(z, images), images.extents
    axes, taps = range(1, len(tables) + 1), range(2, 2 * len(tables) + 1, 2)
    nowhere = np.prod(extents)

    def numbered(places: Sequence[np.ndarray], weights: Sequence[np.ndarray], rest: int) -> Expr:
        """The row-major number of each element, laid out as `_spread` does."""
        numbers, is_real = np.zeros((), int), np.ones((), bool)
        for place, weight, extent in zip(places, weights, extents, strict=True):
            numbers = np.add.outer(numbers * extent, np.broadcast_to(place, weight.shape))
            is_real = np.logical_and.outer(is_real, weight != 0)
        return positions(np.where(is_real, numbers, rest)[..., None])

    reads, weights = zip(*tables, strict=True)
    best = images.result(z)
    for tap in taps:
        best = op.expand_dims(best, axis=tap)
    is_best = op.equal(_spread(images.data(x), axes, reads), best)
    candidates = op.where(is_best, numbered(reads, weights, nowhere), positions(nowhere))
    winners = op.min(candidates, axis=taps)

    windows, weights = zip(*map(readers, reads, weights, extents), strict=True)
    own = numbered([np.arange(extent)[:, None] for extent in extents], weights, -1)
    has_won = op.equal(_spread(winners, axes, windows), own)
    shares = op.where(has_won, _spread(images.result(g), axes, windows), number(0, x))
    is_single = all(each.shape[1] == 1 for each in windows)
    return images.restored((op.squeeze if is_single else op.sum)(shares, axis=taps))


@gradient("nn.col2im")
def columns_to_image(z: Call, g: Expr, x: Expr) -> Expr:
    window = window_axes(z.attrs.output_size, z.attrs.kernel_size, z.attrs)
    widths = [[0, 0], [0, 0], *([axis.before, axis.after] for axis in window)]
    tables = [
        np.add.outer(np.arange(axis.size) * axis.dilation, np.arange(axis.positions) * axis.stride)
        for axis in window
    ]
    taps = op.nn.pad(g, number(0, x), pad_width=widths)
    for axis, table in reversed(list(enumerate(tables, start=2))):
        taps = op.take(taps, positions(table), axis=axis)
    end = 2 + 2 * len(window)
    return op.reshape_like(op.transpose(taps, axes=[0, 1, *range(2, end, 2), *range(3, end, 2)]), x)


def _spread(tensor: Expr, axes: range, tables: Sequence[Any]) -> Expr:
    """Each spatial axis becomes two: those of its table."""
    for axis in reversed(axes):
        tensor = op.take(tensor, positions(tables[axis - 1]), axis=axis)
    return tensor
