"""Per-channel scales, and the weights that can take them in: what both scale folds share."""

from __future__ import annotations

import math
from dataclasses import dataclass

import ml_dtypes
import numpy as np
from mlir import ir

from baton.ir.dialect import DYNAMIC, Node, Shape, constant_value, dtype_of, ops, producer, shape_of
from baton.ir.dialect.types import accumulator_dtype, is_float
from baton.ir.layout import Layout
from baton.ir.window import has_multiplier_axis
from baton.passes.graph.magnitudes import magnitudes_of
from baton.passes.graph.matching import CONVOLUTIONS, align

type Axes = tuple[int, ...]
"""Where the channels are: on one axis, or on an outer and an inner one in a blocked layout."""

RECTIFIERS = ("nn.relu", "nn.leaky_relu")
SUMS = ("add", "subtract")

_LARGEST_SCALE = 2.0**24
_FEWEST_WINOGRAD_CHANNELS = 4

_REARRANGEMENTS = ("expand_dims", "reshape", "transpose", "squeeze", "repeat")


@dataclass(frozen=True)
class Route:
    """The ops between a tensor and the weights into which a scale on its `axes` could be folded."""

    axes: Axes
    rectified: bool = False  # it crosses a relu, which only commutes with a scale of 0 or more
    multiplied: frozenset[ir.Value] = frozenset()  # the weights and biases that take the scale in
    divided: frozenset[ir.Value] = frozenset()  # the biases that would be divided by it

    def joined(self, other: Route) -> Route:
        return Route(
            self.axes,
            self.rectified or other.rectified,
            self.multiplied | other.multiplied,
            self.divided | other.divided,
        )

    def accepts(self, tensor: ir.Value, scale: ir.Value, constants_only: bool) -> bool:
        """Whether moving `tensor * scale` along the route keeps the result."""
        dtype = dtype_of(tensor)
        # A half weight would be rounded a second time, and a sum that cancels would magnify that.
        if accumulator_dtype(dtype) != dtype or not self._commutes(tensor, scale, constants_only):
            return False
        return not is_float(dtype) or self._stays_in_range(scale, constants_only)

    def _stays_in_range(self, scale: ir.Value, constants_only: bool) -> bool:
        """Whether no new weight or bias overflows or underflows.

        Without `constants_only`, what is known only at run time is trusted, as in Relay.
        """
        if not (factors := magnitudes_of(scale)):
            return not constants_only
        # Terms that cancel could each overflow once they are scaled.
        if constants_only and factors.greatest > _LARGEST_SCALE:
            return False
        for values, by in ((self.multiplied, factors), (self.divided, factors.inverse())):
            for found in map(magnitudes_of, values):
                if not ((found * by).are_normal(dtype_of(scale)) if found else not constants_only):
                    return False
        return True

    def _commutes(self, tensor: ir.Value, scale: ir.Value, constants_only: bool) -> bool:
        shape, factors = shape_of(tensor), _possible_factors(scale)
        if any(shape[axis] == DYNAMIC for axis in self.axes):
            return False
        if shape_of(scale) and not is_per_channel(shape_of(scale), shape, self.axes):
            return False
        if factors is None and constants_only:
            return False
        if factors is None or not is_float(factors.dtype):
            return not self.rectified and not self.divided
        # An infinity in the weights would meet one of the other sign, and give NaN.
        if not np.isfinite(factors).all() or (self.rectified and (factors < 0).any()):
            return False
        # Relay lets a zero cross. But `relu(-inf) * 0` is 0, and `relu(-inf * 0)` is NaN.
        if constants_only and self.rectified and not factors.all():
            return False
        # A bias must not overflow in the division.
        least = math.sqrt(ml_dtypes.finfo(factors.dtype).smallest_normal)
        return not self.divided or bool((abs(factors) >= least).all())


def is_per_channel(shape: Shape, tensor: Shape, axes: Axes) -> bool:
    """Whether `shape`, broadcast against `tensor`, has one element for each channel."""
    padded = (1,) * (len(tensor) - len(shape)) + shape
    wanted = tuple(extent if axis in axes else 1 for axis, extent in enumerate(tensor))
    return padded == wanted and DYNAMIC not in wanted and len(tensor) - len(shape) <= axes[0]


def channel_vector(scale: ir.Value, tensor: ir.Value, axes: Axes) -> ir.Value:
    """`scale`, which broadcasts against `tensor`, with just the channel axes."""
    shape, rank = shape_of(tensor), len(shape_of(scale))
    if not rank:
        scale = ops.expand_dims(scale, axis=0, num_newaxis=len(axes))
        for position, axis in enumerate(axes):
            scale = ops.repeat(scale, repeats=shape[axis], axis=position)
        return scale
    others = [axis for axis in range(rank) if axis + len(shape) - rank not in axes]
    return ops.squeeze(scale, axis=others) if others else scale


def spread(vector: ir.Value, tensor: ir.Value, axes: Axes) -> ir.Value:
    """The inverse of `channel_vector`."""
    shape = shape_of(tensor)
    if len(axes) == 1:
        return align(vector, len(shape), axes[0])
    return ops.reshape(vector, newshape=[x if axis in axes else 1 for axis, x in enumerate(shape)])


@dataclass(frozen=True)
class Anchor:
    """An op whose weight can take in a scale: where the channels are in a tensor, and in it."""

    tensor_axes: Axes
    weight_axes: Axes

    def scaled_weight(self, node: Node, vector: ir.Value) -> ir.Value:
        weight = node.operands[1]
        return ops.multiply(weight, spread(vector, weight, self.weight_axes))


def input_anchor(node: Node) -> Anchor | None:
    """How the weight of `node` would take in a scale on its data."""
    if not _is_linear_layer(node, all_convolutions=False):
        return None
    if node.name == "nn.dense":
        return Anchor((node.spec.rank - 1,), (1,))
    return _convolution_anchor(node, node.attrs.data_layout, "O" if is_depthwise(node) else "I")


def output_anchor(node: Node, all_convolutions: bool) -> Anchor | None:
    """How the weight of `node` would take in a scale on its result."""
    if not _is_linear_layer(node, all_convolutions):
        return None
    if node.name == "nn.dense":
        return Anchor((node.spec.rank - 1,), (0,))
    return _convolution_anchor(node, node.attrs.out_layout or node.attrs.data_layout, "O")


def may_use_winograd(node: Node) -> bool:
    """Whether a layer has 3x3 filters and stride 1. Such a kernel judges its data and its weights
    as it gets them, so a scale that is moved into them could hide what it must not compute."""
    if node.name != "nn.conv2d" or is_depthwise(node) or max(node.attrs.strides) > 1:
        return False
    kernel = Layout.parse(node.attrs.kernel_layout).extents(shape_of(node.operands[1]))
    return kernel["H"] == kernel["W"] == 3 and kernel["I"] >= _FEWEST_WINOGRAD_CHANNELS


def is_depthwise(convolution: Node) -> bool:
    layout = Layout.parse(convolution.attrs.kernel_layout)
    kernel = layout.extents(shape_of(convolution.operands[1]))
    return kernel["O"] == convolution.attrs.groups and kernel["I"] == 1


def _is_linear_layer(node: Node, all_convolutions: bool) -> bool:
    if node.name in ("nn.conv2d", "nn.conv3d") and not all_convolutions:
        is_known = node.attrs.groups == 1 or is_depthwise(node)
    elif node.name in CONVOLUTIONS and all_convolutions:
        is_known = node.attrs.groups == 1 or not (
            node.name.endswith("_transpose")
            or has_multiplier_axis(node.attrs, shape_of(node.operands[1]))
        )
    else:
        is_known = node.name == "nn.dense"
    # With mixed dtypes, the scale would be rounded, or wrap, in another type than before.
    return (
        is_known
        and len({dtype_of(value) for value in (*node.operands, node.result)}) == 1
        and DYNAMIC not in shape_of(node.operands[1])
    )


def _convolution_anchor(node: Node, layout: str, kernel_axis: str) -> Anchor | None:
    tensor, kernel = Layout.parse(layout), Layout.parse(node.attrs.kernel_layout)
    is_blocked = "C" in tensor.blocks
    if any((axis in kernel.blocks) != is_blocked for axis in "OI"):
        return None
    if tensor.blocks.get("C") != kernel.blocks.get(kernel_axis):
        return None
    tensor_axes, weight_axes = _stored_axes(tensor, "C"), _stored_axes(kernel, kernel_axis)
    is_outer_first = all(axes[0] <= axes[-1] for axes in (tensor_axes, weight_axes))
    return Anchor(tensor_axes, weight_axes) if is_outer_first else None


def _stored_axes(layout: Layout, axis: str) -> Axes:
    return tuple(layout.letters.index(x) for x in (axis, axis.lower()) if x in layout.letters)


def _possible_factors(scale: ir.Value) -> np.ndarray | None:
    """The elements of `scale` in some order, if they come from a constant."""
    while source := producer(scale, *_REARRANGEMENTS):
        scale = source.operands[0]
    return constant_value(scale)
