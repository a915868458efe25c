"""A ResNet and a transformer block, each written once for any format that has a `Writer`."""

import math
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np


class Writer(Protocol):
    """Adds layers to a model. Images are in whichever layout the format prefers."""

    def image(self, x: Any) -> Any:
        """Takes an input whose channels come first."""

    def conv(self, x: Any, weight: np.ndarray, bias: np.ndarray, stride: int) -> Any: ...
    def max_pool(self, x: Any) -> Any: ...
    def mean_pool(self, x: Any) -> Any: ...
    def linear(self, x: Any, weight: np.ndarray, bias: np.ndarray) -> Any: ...
    def layer_norm(self, x: Any, scale: np.ndarray, bias: np.ndarray) -> Any: ...
    def matmul(self, a: Any, b: Any) -> Any: ...
    def add(self, a: Any, b: Any) -> Any: ...
    def scale(self, x: Any, factor: float) -> Any: ...
    def relu(self, x: Any) -> Any: ...
    def gelu(self, x: Any) -> Any: ...
    def softmax(self, x: Any) -> Any: ...
    def reshape(self, x: Any, shape: Sequence[int]) -> Any: ...
    def transpose(self, x: Any, axes: Sequence[int]) -> Any: ...


class _Weights:
    def __init__(self) -> None:
        self._generator = np.random.default_rng(0)

    def layer(self, *shape: int) -> tuple[np.ndarray, np.ndarray]:
        """A weight whose outputs come first, and a bias."""
        weight = self._generator.standard_normal(shape, np.float32)
        return weight / math.sqrt(math.prod(shape[1:])), self.vector(shape[0])

    def vector(self, length: int) -> np.ndarray:
        return self._generator.standard_normal(length, np.float32) / 10


def resnet(writer: Writer, x: Any, width: int = 64, classes: int = 1000) -> Any:
    """ResNet-18, with its batch norms folded in."""
    weights, channels = _Weights(), width
    x = writer.conv(writer.image(x), *weights.layer(width, 3, 7, 7), 2)
    x = writer.max_pool(writer.relu(x))
    for outputs in (width << stage for stage in range(4) for _ in range(2)):
        stride = outputs // channels
        y = writer.relu(writer.conv(x, *weights.layer(outputs, channels, 3, 3), stride))
        y = writer.conv(y, *weights.layer(outputs, outputs, 3, 3), 1)
        if stride > 1:
            x = writer.conv(x, *weights.layer(outputs, channels, 1, 1), stride)
        x, channels = writer.relu(writer.add(x, y)), outputs
    return writer.linear(writer.mean_pool(x), *weights.layer(classes, channels))


def transformer_block(
    writer: Writer, x: Any, tokens: int = 128, width: int = 768, heads: int = 12
) -> Any:
    """One of BERT's layers, on one text."""
    weights, depth = _Weights(), width // heads

    def project(axes: Sequence[int]) -> Any:
        projected = writer.linear(x, *weights.layer(width, width))
        return writer.transpose(writer.reshape(projected, [1, tokens, heads, depth]), axes)

    def add_and_norm(a: Any, b: Any) -> Any:
        return writer.layer_norm(writer.add(a, b), 1 + weights.vector(width), weights.vector(width))

    query, key, value = map(project, ([0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3]))
    scores = writer.scale(writer.matmul(query, key), depth**-0.5)
    mixed = writer.transpose(writer.matmul(writer.softmax(scores), value), [0, 2, 1, 3])
    mixed = writer.reshape(mixed, [1, tokens, width])
    x = add_and_norm(x, writer.linear(mixed, *weights.layer(width, width)))
    hidden = writer.gelu(writer.linear(x, *weights.layer(4 * width, width)))
    return add_and_norm(x, writer.linear(hidden, *weights.layer(width, 4 * width)))
