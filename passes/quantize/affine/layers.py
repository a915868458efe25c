"""Quantizes a float graph's layers to 8 bits, as quantize and dequantize ops round each.

Weights get a symmetric scale for each output channel, and an embedding table one for each row. A
convolution's data gets the calibrated scale and zero point that it is given. A matrix product's
data gets a scale for each row, which is found at run time.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from mlir import ir

from baton.errors import ModelError
from baton.ir.dialect import Node, build, constant_value, dtype_of, ops, users
from baton.ir.native import native
from baton.passes.graph.matching import PLAIN_CONVOLUTIONS
from baton.passes.graph.scopes import block_of, in_block_order
from baton.passes.host.rewriter import Rewriter
from baton.passes.quantize.affine.products import (
    column_axes,
    has_plain_layouts,
    rebuilt,
    row_axes,
)
from baton.passes.quantize.block_weights import weight_operand

_LARGEST = 127
_SMALLEST_SCALE = 1e-20

# A smaller table is more likely one of coefficients or positions, and saves next to nothing.
FEWEST_TABLE_ELEMENTS = 1 << 16


@dataclass(frozen=True)
class Range:
    """The floats that a uint8 tensor can stand for. They include zero."""

    low: float
    high: float

    @property
    def scale(self) -> float:
        return max((self.high - self.low) / 255, _SMALLEST_SCALE)

    @property
    def zero_point(self) -> int:
        return round(-self.low / self.scale)


@dataclass(frozen=True)
class Layer:
    node: Node
    names: tuple[str, ...]

    @property
    def is_calibrated(self) -> bool:
        return self.node.name in PLAIN_CONVOLUTIONS

    @property
    def data(self) -> ir.Value:
        return self.node.operands[0]


def _has_float_weight(node: Node) -> bool:
    is_table = node.name == "take"
    weight = constant_value(node.operands[0 if is_table else 1])
    if weight is None or not weight.size or not weight.dtype == node.spec.dtype == np.float32:
        return False
    if is_table:
        return weight_operand(node) is not None and weight.size >= FEWEST_TABLE_ELEMENTS
    return dtype_of(node.operands[0]) == np.float32 and has_plain_layouts(node)


def find_layers(rewriter: Rewriter) -> list[Layer]:
    """The float32 layers with constant weights. Those in a branch or a loop are left out."""
    layers: list[Layer] = []
    for node in rewriter.nodes(*PLAIN_CONVOLUTIONS, "nn.dense", "nn.matmul", "take"):
        if block_of(node.op).owner.operation.name == "func.func" and _has_float_weight(node):
            layers.append(Layer(node, layer_names(node, len(layers))))
    return layers


def layer_names(node: Node, position: int) -> tuple[str, ...]:
    """The names of the source nodes that a layer came from, or else one like `conv2d_3`."""
    names = tuple(dict.fromkeys(native.location_names(node.op.location)))
    return names or (f"{node.name.removeprefix('nn.')}_{position}",)


def _quantized_weight(layer: Layer, weight: ir.Value, axis: int) -> tuple[ir.Value, ir.Value]:
    """The integers, and a scale for each position along `axis`."""
    data = constant_value(weight)
    assert data is not None
    others = tuple(each for each in range(data.ndim) if each != axis % data.ndim)
    scale = np.maximum(np.abs(data).max(others, keepdims=True) / _LARGEST, _SMALLEST_SCALE)
    if not np.isfinite(scale).all():
        raise ModelError(f"the weights of {layer.names[0]!r} are not finite; keep it in float")
    return ops.constant(np.rint(data / scale), np.int8), ops.constant(scale)


def _rounded(data: ir.Value, scale: ir.Value, zero_point: ir.Value) -> ir.Value:
    return ops.dequantize_linear(ops.quantize_linear(data, scale, zero_point), scale, zero_point)


def _rounded_to(data: ir.Value, range_: Range) -> ir.Value:
    scale = ops.constant(range_.scale, np.float32)
    return _rounded(data, scale, ops.constant(range_.zero_point, np.uint8))


def _rounded_by_rows(product: Node) -> ir.Value:
    data, rows = product.operands[0], row_axes(product)
    depth = -2 if rows and rows[0] == -1 else -1
    peaks = ops.max(ops.abs(data), axis=[depth], keepdims=True)
    # A row of zeros gets a scale of zero, and so comes back as zeros whatever its integers are.
    scale = ops.multiply(peaks, ops.constant(1 / _LARGEST, np.float32))
    return _rounded(data, scale, ops.constant(0, np.int8))


def quantized_twin(layer: Layer, range_: Range | None) -> ir.Value:
    """Builds the layer again in 8 bits. `range_` is its data's, unless that is rounded already."""
    node, zero = layer.node, ops.constant(0, np.int8)
    if node.name == "take":
        tables = _quantized_weight(layer, node.operands[0], 0)
        rows = (build("take", table, node.operands[1], **vars(node.attrs)) for table in tables)
        return ops.dequantize_linear(*rows, zero)
    if layer.is_calibrated:
        data = _rounded_to(layer.data, range_) if range_ else layer.data
    else:
        data = _rounded_by_rows(node)
    weight = _quantized_weight(layer, node.operands[1], column_axes(node)[0])
    return rebuilt(node, data, ops.dequantize_linear(*weight, zero))


def quantize_layers(
    rewriter: Rewriter, layers: Sequence[Layer], ranges: Mapping[Layer, Range]
) -> None:
    """Replaces the layers by their 8-bit twins. `ranges` has each calibrated layer's data range."""
    chosen, rounded = {layer.node for layer in layers}, set()
    for layer in layers:
        if layer.is_calibrated and layer.data not in rounded:
            rounded.add(_round_for_readers(rewriter, layer, ranges[layer], chosen))
    for layer in layers:
        with rewriter.at(layer.node):
            rewriter.replace(layer.node, quantized_twin(layer, None))


def _round_for_readers(
    rewriter: Rewriter, layer: Layer, range_: Range, chosen: set[Node]
) -> ir.Value:
    """Rounds a layer's data. Residual adds read the result too, so no float copy is stored."""
    data, block = layer.data, block_of(layer.node.op)
    readers = [
        node
        for node in filter(None, map(Node.of, dict.fromkeys(users(data))))
        if block_of(node.op) == block
        and (node.name == "add" or (node in chosen and node.name in PLAIN_CONVOLUTIONS))
    ]
    with rewriter.at(in_block_order(readers)[0]):
        result = _rounded_to(data, range_)
    for node in readers:
        for position in (i for i, operand in enumerate(node.operands) if operand == data):
            rewriter.set_operand(node, position, result)
    return result
