"""Ops that reduce over some axes."""

import math

import numpy as np

from baton.ir.dialect import Node
from baton.ir.dialect.types import is_float, value_range
from baton.ir.geometry import reduced_axes
from baton.ir.meaning.elementwise import divide
from baton.ir.meaning.registry import meaning, widened


def summable(data: np.ndarray) -> np.ndarray:
    """`data` in 64 bits, so that the order of a sum hardly matters and a mean does not wrap."""
    return data.astype(np.float64 if is_float(data.dtype) else f"{data.dtype.kind}8", copy=False)


def average(data: np.ndarray, axes: tuple[int, ...]) -> np.ndarray:
    """The mean in 64 bits, with the reduced axes kept."""
    total = summable(data).sum(axes, keepdims=True)
    return divide(total, np.array(math.prod(data.shape[axis] for axis in axes), total.dtype))


def _rows(node: Node, data: np.ndarray) -> np.ndarray:
    """`data` in the result's shape, with one more axis for what is reduced."""
    axes = reduced_axes(node)
    moved = np.moveaxis(data, axes, range(-len(axes), 0))
    return moved.reshape(*node.spec.shape, math.prod(data.shape[axis] for axis in axes))


@meaning("sum", "collapse_sum_to", "collapse_sum_like")
def total(node: Node, data: np.ndarray, *_: np.ndarray) -> np.ndarray:
    rows = _rows(node, data)
    return rows.any(-1) if data.dtype == bool else summable(rows).sum(-1)


@meaning("prod")
def product(node: Node, data: np.ndarray) -> np.ndarray:
    return widened(_rows(node, data)).prod(-1)


@meaning("mean")
def mean(node: Node, data: np.ndarray) -> np.ndarray:
    return average(data, reduced_axes(node)).reshape(node.spec.shape)


@meaning("max", "any")
def maximum(node: Node, data: np.ndarray) -> np.ndarray:
    return widened(_rows(node, data)).max(-1, initial=value_range(data.dtype)[0])


@meaning("min", "all")
def minimum(node: Node, data: np.ndarray) -> np.ndarray:
    return widened(_rows(node, data)).min(-1, initial=value_range(data.dtype)[1])


@meaning("argmax", "argmin")
def search(node: Node, data: np.ndarray) -> np.ndarray:
    rows = widened(_rows(node, data))
    find = np.argmax if node.name == "argmax" else np.argmin
    if node.attrs.select_last_index:
        return rows.shape[-1] - 1 - find(rows[..., ::-1], -1)
    return find(rows, -1)


@meaning("variance")
def variance(node: Node, data: np.ndarray, center: np.ndarray) -> np.ndarray:
    deviations = _rows(node, summable(data) - summable(center))
    return np.square(deviations).sum(-1) / max(deviations.shape[-1] - node.attrs.unbiased, 0)


@meaning("nn.cross_entropy", "nn.cross_entropy_with_logits")
def cross_entropy(node: Node, predictions: np.ndarray, targets: np.ndarray) -> np.ndarray:
    logs = summable(predictions)
    logs = np.log(logs) if node.name == "nn.cross_entropy" else logs
    return -(logs * summable(targets)).sum() / np.float64(len(logs))
