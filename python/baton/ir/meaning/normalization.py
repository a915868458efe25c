"""Softmax, the norms and dropout."""

import numpy as np

from baton.ir.dialect import Node
from baton.ir.geometry import reduced_axes
from baton.ir.meaning.elementwise import along_axis
from baton.ir.meaning.reduction import average, summable
from baton.ir.meaning.registry import Value, meaning


@meaning("nn.softmax", "nn.log_softmax")
def softmax(node: Node, x: np.ndarray) -> np.ndarray:
    x = summable(x)
    shifted = x - x.max(node.attrs.axis, keepdims=True, initial=-np.inf)
    if node.name == "nn.softmax":
        return np.exp(shifted) / np.exp(shifted).sum(node.attrs.axis, keepdims=True)
    peaks = (shifted == 0).sum(node.attrs.axis, keepdims=True)
    rest = np.exp(shifted).sum(node.attrs.axis, keepdims=True, where=shifted != 0)
    return shifted - np.log1p(rest + (peaks - 1))


def _standardized(node: Node, x: np.ndarray, axes: tuple[int, ...]) -> np.ndarray:
    deviations = summable(x) - average(x, axes)
    return deviations / np.sqrt(average(np.square(deviations), axes) + node.attrs.epsilon)


def _affine(node: Node, x: np.ndarray, gamma: np.ndarray, beta: np.ndarray) -> np.ndarray:
    if node.attrs.scale:
        x = x * along_axis(node, gamma, x.ndim)
    return x + along_axis(node, beta, x.ndim) if node.attrs.center else x


@meaning("nn.batch_norm")
def batch_norm(node: Node, x: np.ndarray, *vectors: np.ndarray) -> Value:
    gamma, beta, *statistics = vectors
    mean, variance = (along_axis(node, summable(vector), x.ndim) for vector in statistics)
    normal = (summable(x) - mean) / np.sqrt(variance + node.attrs.epsilon)
    return _affine(node, normal, gamma, beta), *statistics


@meaning("nn.layer_norm", "nn.instance_norm")
def norm(node: Node, x: np.ndarray, gamma: np.ndarray, beta: np.ndarray) -> np.ndarray:
    axis = node.attrs.axis % x.ndim
    axes = [axis] if node.name == "nn.layer_norm" else [a for a in range(1, x.ndim) if a != axis]
    return _affine(node, _standardized(node, x, tuple(axes)), gamma, beta)


@meaning("nn.group_norm")
def group_norm(node: Node, x: np.ndarray, gamma: np.ndarray, beta: np.ndarray) -> np.ndarray:
    axis, count = node.attrs.axis % x.ndim, node.attrs.num_groups
    groups = x.reshape(*x.shape[:axis], count, x.shape[axis] // count, *x.shape[axis + 1 :])
    normal = _standardized(node, groups, tuple(range(axis + 1, groups.ndim)))
    return _affine(node, normal.reshape(x.shape), gamma, beta)


@meaning("nn.rms_norm")
def rms_norm(node: Node, x: np.ndarray, gamma: np.ndarray) -> np.ndarray:
    x = summable(x)
    mean_square = average(np.square(x), (node.attrs.axis,))
    return x / np.sqrt(mean_square + node.attrs.epsilon) * along_axis(node, gamma, x.ndim)


@meaning("nn.l2_normalize")
def l2_normalize(node: Node, x: np.ndarray) -> np.ndarray:
    x = summable(x)
    squares = np.square(x).sum(reduced_axes(node), keepdims=True)
    return x / np.sqrt(np.maximum(squares, node.attrs.eps))


@meaning("nn.dropout")
def dropout(node: Node, x: np.ndarray) -> Value:
    return x, np.ones_like(x)
