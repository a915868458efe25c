"""Convolutions and pools, one tap of the window at a time."""

import functools
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from baton.ir.dialect import Node
from baton.ir.dialect.types import value_range
from baton.ir.geometry import ADAPTIVE_POOLS, adaptive_windows
from baton.ir.layout import Layout, convert_layout, spatial_axes
from baton.ir.meaning.elementwise import divide
from baton.ir.meaning.matmul import factors
from baton.ir.meaning.reduction import average, summable
from baton.ir.meaning.registry import meaning, widened
from baton.ir.window import WindowAxis, has_multiplier_axis, window_axes


def taps(data: np.ndarray, window: Sequence[WindowAxis], fill: float) -> Iterator[np.ndarray]:
    """For each tap in row-major order, what it sees of the last axes of `data`."""
    widths = [(axis.before, axis.after + axis.overhang) for axis in window]
    widths = [(0, 0)] * (data.ndim - len(window)) + widths
    padded = np.pad(data, widths, constant_values=np.array(fill, data.dtype))
    for tap in np.ndindex(*(axis.size for axis in window)):
        starts = [offset * axis.dilation for offset, axis in zip(tap, window, strict=True)]
        parts = [
            slice(start, start + axis.positions * axis.stride, axis.stride)
            for start, axis in zip(starts, window, strict=True)
        ]
        yield padded[(slice(None),) * (data.ndim - len(window)) + tuple(parts)]


@meaning("nn.conv1d", "nn.conv2d", "nn.conv3d")
def convolution(node: Node, data: np.ndarray, weight: np.ndarray) -> np.ndarray:
    attrs = node.attrs
    space = spatial_axes(len(attrs.strides))
    data, weight = factors(node, data, weight)
    data = convert_layout(data, attrs.data_layout, "NC" + space)
    stored, weight = weight.shape, convert_layout(weight, attrs.kernel_layout, space + "OI")
    *sizes, outputs, inputs = weight.shape
    if has_multiplier_axis(attrs, stored):
        outputs, inputs = attrs.channels, 1
    window = window_axes(data.shape[2:], sizes, attrs)
    batch, positions = len(data), [axis.positions for axis in window]

    matrices = weight.reshape(math.prod(sizes), attrs.groups, outputs // attrs.groups, inputs)
    result = sum(
        matrix @ seen.reshape(batch, attrs.groups, inputs, math.prod(positions))
        for matrix, seen in zip(matrices, taps(data, window, 0), strict=True)
    )
    result = np.reshape(result, (batch, outputs, *positions))
    return convert_layout(result, "NC" + space, attrs.out_layout or attrs.data_layout)


def _spatial(*columns: Iterable[int]) -> tuple[slice, ...]:
    """Slices of the axes after N and C, from their starts, their stops and perhaps their steps."""
    return slice(None), slice(None), *map(slice, *columns)


@meaning("nn.conv1d_transpose", "nn.conv2d_transpose", "nn.conv3d_transpose")
def transposed_convolution(node: Node, data: np.ndarray, weight: np.ndarray) -> np.ndarray:
    attrs, rank = node.attrs, len(node.attrs.strides)
    space = spatial_axes(rank)
    data, weight = factors(node, data, weight)
    data = convert_layout(data, attrs.data_layout, "NC" + space)
    weight = convert_layout(weight, attrs.kernel_layout, space + "IO")
    (batch, _, *extents), (*sizes, inputs, outputs) = data.shape, weight.shape
    groups = (attrs.groups, inputs // attrs.groups)
    columns = data.reshape(batch, *groups, math.prod(extents))

    spans = (np.array(extents) - 1) * attrs.strides + 1
    whole = spans + (np.array(sizes) - 1) * attrs.dilation + attrs.output_padding
    result = np.zeros((batch, attrs.groups * outputs, *whole), data.dtype)
    for tap in np.ndindex(*sizes) if data.size else ():
        starts = np.multiply(tap, attrs.dilation)
        reached = result[_spatial(starts, starts + spans, attrs.strides)]
        reached += (weight[tap].reshape(*groups, outputs).mT @ columns).reshape(reached.shape)
    result = result[_spatial(attrs.padding[:rank], whole - attrs.padding[rank:])]
    return convert_layout(result, "NC" + space, attrs.out_layout or attrs.data_layout)


@meaning("nn.col2im")
def columns_to_image(node: Node, data: np.ndarray) -> np.ndarray:
    attrs, rank = node.attrs, len(node.attrs.output_size)
    window = window_axes(attrs.output_size, attrs.kernel_size, attrs)
    positions, data = [axis.positions for axis in window], widened(data)
    whole = np.array([axis.before + axis.extent + axis.after for axis in window])
    result = np.zeros((*data.shape[:2], *whole), data.dtype)
    for number, tap in enumerate(np.ndindex(*attrs.kernel_size)):
        starts = np.multiply(tap, attrs.dilation)
        stops = starts + np.multiply(positions, attrs.strides)
        reached = result[_spatial(starts, stops, attrs.strides)]
        reached += data[:, :, number].reshape(reached.shape)
    return result[_spatial(attrs.padding[:rank], whole - attrs.padding[rank:])]


def _pool_input(node: Node, data: np.ndarray) -> tuple[np.ndarray, list[WindowAxis]]:
    space = spatial_axes(len(node.attrs.pool_size))
    data = convert_layout(widened(data), node.attrs.layout, "NC" + space)
    return data, window_axes(data.shape[2:], node.attrs.pool_size, node.attrs)


def _pool_output(node: Node, result: np.ndarray) -> np.ndarray:
    layout = node.attrs.out_layout or node.attrs.layout
    return convert_layout(result, "NC" + spatial_axes(result.ndim - 2), layout)


@meaning("nn.max_pool1d", "nn.max_pool2d", "nn.max_pool3d")
def max_pool(node: Node, data: np.ndarray) -> np.ndarray:
    data, window = _pool_input(node, data)
    lowest, _ = value_range(data.dtype)
    return _pool_output(node, functools.reduce(np.maximum, taps(data, window, lowest)))


@meaning("nn.avg_pool1d", "nn.avg_pool2d", "nn.avg_pool3d")
def avg_pool(node: Node, data: np.ndarray) -> np.ndarray:
    data, window = _pool_input(node, data)
    total = functools.reduce(np.add, taps(summable(data), window, 0))
    if node.attrs.count_include_pad:
        window = [
            replace(axis, extent=axis.before + axis.extent + axis.after, before=0, after=0)
            for axis in window
        ]
    counted = np.ones([axis.extent for axis in window], total.dtype)
    count = functools.reduce(np.add, taps(counted, window, 0))
    return _pool_output(node, divide(total, np.maximum(count, 1)))


@meaning("nn.global_max_pool2d")
def global_max_pool(node: Node, data: np.ndarray) -> np.ndarray:
    data = convert_layout(widened(data), node.attrs.layout, "NCHW")
    lowest, _ = value_range(data.dtype)
    return _pool_output(node, data.max((2, 3), keepdims=True, initial=lowest))


@meaning("nn.global_avg_pool2d")
def global_avg_pool(node: Node, data: np.ndarray) -> np.ndarray:
    data = convert_layout(data, node.attrs.layout, "NCHW")
    if not math.prod(data.shape[2:]):
        return np.zeros(node.spec.shape)
    return _pool_output(node, average(data, (2, 3)))


@meaning(*ADAPTIVE_POOLS)
def adaptive_pool(node: Node, data: np.ndarray) -> np.ndarray:
    space = spatial_axes(ADAPTIVE_POOLS[node.name])
    data = convert_layout(widened(data), node.attrs.layout, "NC" + space)
    extents = Layout.parse(node.attrs.out_layout or node.attrs.layout).extents(node.spec.shape)
    counts, axes = [extents[axis] for axis in space], tuple(range(2, data.ndim))

    def pool(window: Sequence[range]) -> np.ndarray:
        seen = data[(slice(None),) * 2 + tuple(slice(each.start, each.stop) for each in window)]
        return average(seen, axes) if "avg" in node.name else seen.max(axes, keepdims=True)

    windows = itertools.product(*map(adaptive_windows, data.shape[2:], counts))
    pooled = np.concatenate(list(map(pool, windows)), -1)
    return _pool_output(node, pooled.reshape(*data.shape[:2], *counts))
