"""What the passes on quantized graphs know of convolutions and matrix products."""

import numpy as np
from mlir import ir

from baton.ir.dialect import Node, build, constant_value, dtype_of, ops, producer, shape_of
from baton.ir.geometry import transposed_operands
from baton.ir.layout import Layout
from baton.passes.graph.matching import PLAIN_CONVOLUTIONS

PRODUCTS = (*PLAIN_CONVOLUTIONS, "nn.dense", "nn.matmul", "nn.batch_matmul")

BYTES = (np.dtype(np.int8), np.dtype(np.uint8))

type Axes = tuple[int, int]  # in an operand and in the result, each counted from the end


def has_plain_layouts(product: Node) -> bool:
    names = ("data_layout", "kernel_layout", "out_layout")
    return not any(Layout.parse(x).blocks for n in names if (x := vars(product.attrs).get(n)))


def row_axes(product: Node) -> Axes | None:
    """The left operand's axis that passes whole into the result: rows, or a convolution's batch."""
    if product.name in PLAIN_CONVOLUTIONS:
        return _in_layouts(product, product.attrs.data_layout, "N", "N")
    if len(shape_of(product.operands[0])) < 2:
        return None
    return -1 if transposed_operands(product)[0] else -2, -2


def column_axes(product: Node) -> Axes:
    """The right operand's axis that passes whole into the result: columns, or output channels."""
    if product.name in PLAIN_CONVOLUTIONS:
        return _in_layouts(product, product.attrs.kernel_layout, "O", "C")
    return -2 if transposed_operands(product)[1] else -1, -1


def depth_axes(product: Node) -> list[int]:
    """The right operand's axes that each sum runs over, counted from the end."""
    rank = len(shape_of(product.operands[1])) if product.name in PLAIN_CONVOLUTIONS else 2
    return [axis for axis in range(-rank, 0) if axis != column_axes(product)[0]]


def _in_layouts(product: Node, layout: str, letter: str, in_result: str) -> Axes:
    result = product.attrs.out_layout or product.attrs.data_layout
    return layout.index(letter) - len(layout), result.index(in_result) - len(result)


def rebuilt(product: Node, left: ir.Value, right: ir.Value, **changed: object) -> ir.Value:
    return build(product.name, left, right, **vars(product.attrs) | changed)


def is_zero(value: ir.Value) -> bool:
    data = constant_value(value)
    return data is not None and not data.any()


def centered(integers: ir.Value, zero_point: ir.Value) -> ir.Value:
    """Bytes less their zero point. That takes int16, and makes zero the right padding."""
    wide = ops.cast(integers, dtype="int16")
    if is_zero(zero_point):
        return wide
    data = constant_value(zero_point)
    offset = ops.cast(zero_point, dtype="int16") if data is None else ops.constant(data, np.int16)
    return ops.subtract(wide, offset)


def uncentered(value: ir.Value) -> tuple[ir.Value, ir.Value | None] | None:
    """The bytes that `value` is made from, and the int16 scalar that it takes from them, if any."""
    offset = None
    if (difference := producer(value, "subtract")) and dtype_of(value) == np.int16:
        value, offset = difference.operands
        if shape_of(offset):
            return None
    if (cast := producer(value, "cast")) and dtype_of(value) == np.int16:
        value = cast.operands[0]
    return (value, offset) if dtype_of(value) in BYTES else None
