"""Stores the operands of integer products as the target's instructions take them.

Constant weights become int8 if they fit. Where four bytes go to a lane (VNNI, `sdot`), the data
stays in bytes of the sign that the instruction wants, and its zero point comes off the sums.
Elsewhere the data is stored as int16, less its zero point, so that no tile has to widen it; its
other readers then use that copy too. Winograd's method widens as it transforms, and so gets bytes.
All of this is exact.
"""

import numpy as np
from mlir import ir

from baton.ir.dialect import Node, constant_value, dtype_of, ops, producer, shape_of, users
from baton.ir.extents import extents_of, has_formulas
from baton.ir.index import typical
from baton.ir.layout import Layout, spatial_axes
from baton.ir.target import HOST, Target
from baton.passes.codegen.cpu.dot_products import byte_operand
from baton.passes.codegen.cpu.integer_winograd import suits_integer_winograd
from baton.passes.graph.matching import PLAIN_CONVOLUTIONS, scalar_of
from baton.passes.host.registry import register_pass
from baton.passes.host.rewriter import Rewriter
from baton.passes.quantize.affine.products import (
    BYTES,
    PRODUCTS,
    centered,
    column_axes,
    has_plain_layouts,
    rebuilt,
    uncentered,
)

_BYTES_TO_A_LANE = 4


def _narrowed(weight: ir.Value) -> ir.Value:
    data = constant_value(weight)
    if data is None:
        found = uncentered(weight)
        return found[0] if found and found[1] is None else weight
    fits = data.size and data.min() >= -128 and data.max() <= 127
    return ops.constant(data, np.int8) if fits and data.dtype != np.int8 else weight


def _wanted_byte(product: Node, dtype: np.dtype, target: Target) -> np.dtype | None:
    """The 8-bit dtype in which the product should get its data, if not as int16."""
    weight, attrs = product.operands[1], product.attrs
    if dtype_of(weight) != np.int8 or not has_plain_layouts(product):
        return None
    if product.name not in PLAIN_CONVOLUTIONS:
        return byte_operand(target)
    kernel = Layout.parse(attrs.kernel_layout).extents(shape_of(weight))
    usual = list(map(typical, extents_of(product.result)))
    result = Layout.parse(attrs.out_layout or attrs.data_layout).extents(usual)
    is_3x3 = product.name == "nn.conv2d" and kernel["H"] == kernel["W"] == 3
    if is_3x3 and {*attrs.strides, *attrs.dilation} == {1} and producer(weight, "constant"):
        grid = result["N"], result["H"], result["W"]
        if has_formulas(product.result) and suits_integer_winograd(target, kernel["I"], grid):
            return dtype
    return byte_operand(target) if attrs.groups == 1 or kernel["I"] >= _BYTES_TO_A_LANE else None


def _weight_sums(product: Node) -> ir.Value:
    """For each column or output channel, shaped to broadcast against the result."""
    weight, (axis, in_result) = ops.cast(product.operands[1], dtype="int32"), column_axes(product)
    if product.name in PLAIN_CONVOLUTIONS:
        sums, trailing = ops.sum(weight, axis=[axis], exclude=True), -1 - in_result
        return ops.expand_dims(sums, axis=1, num_newaxis=trailing) if trailing else sums
    sums = ops.sum(weight, axis=[-3 - axis])
    return ops.expand_dims(sums, axis=1) if product.name == "nn.batch_matmul" else sums


def _on_bytes(product: Node, data: ir.Value, offset: ir.Value | None, dtype: np.dtype) -> ir.Value:
    if dtype_of(data) != dtype:
        # Flipping the top bit moves every value, and so the zero point, by 128.
        data = ops.bitwise_xor(ops.cast(data, dtype=dtype.name), _top_bit(dtype))
        shift = ops.constant(128 if dtype.kind == "u" else -128, np.int16)
        offset = shift if offset is None else ops.add(offset, shift)
    if offset is None:
        return rebuilt(product, data, product.operands[1])

    changed = {}
    if product.name in PLAIN_CONVOLUTIONS and any(padding := product.attrs.padding):
        rank, layout = len(padding) // 2, product.attrs.data_layout
        widths = {axis: padding[i::rank] for i, axis in enumerate(spatial_axes(rank))}
        data = ops.nn.pad(data, offset, pad_width=[widths.get(axis, (0, 0)) for axis in layout])
        changed["padding"] = [0] * len(padding)
    sums = rebuilt(product, data, product.operands[1], **changed)
    return ops.subtract(sums, ops.multiply(ops.cast(offset, dtype="int32"), _weight_sums(product)))


def _top_bit(dtype: np.dtype) -> ir.Value:
    return ops.constant(np.uint8(128).view(dtype))


def _is_byte(offset: ir.Value | None, dtype: np.dtype) -> bool:
    """Whether the offset is a value of `dtype`, as it must be to serve as padding."""
    if offset is None:
        return True
    if (number := scalar_of(offset)) is not None:
        return np.iinfo(dtype).min <= number <= np.iinfo(dtype).max
    found = uncentered(offset)
    return found is not None and found[1] is None and dtype_of(found[0]) == dtype


def _share_wide_copy(rewriter: Rewriter, data: ir.Value, offset: ir.Value | None) -> None:
    """Each dequantize gets its own copy of the ops that widen `data`, for `relay-cse` to merge."""
    number = 0 if offset is None else scalar_of(offset)
    for user in filter(None, map(Node.of, dict.fromkeys(users(data)))):
        if user.name != "dequantize_linear" or user.operands[0] != data:
            continue
        _, scale, zero_point = user.operands
        if number is not None and not shape_of(zero_point) and scalar_of(zero_point) == number:
            with rewriter.at(user):
                wide, zero = centered(data, zero_point), ops.constant(0, np.int16)
                rewriter.replace(user, ops.dequantize_linear(wide, scale, zero))


@register_pass("relay-store-integers")
def store_integers(rewriter: Rewriter, *, target: Target = HOST) -> None:
    """Store the operands of integer products as the target's instructions take them."""
    for product in rewriter.nodes(*PRODUCTS):
        left, right = product.operands
        has_narrow_weight = dtype_of(right) in (*BYTES, np.int16)
        if not has_narrow_weight or product.spec.dtype not in (np.int32, np.int64):
            continue
        with rewriter.at(product):
            rewriter.set_operand(product, 1, _narrowed(right))
            # The instructions sum in int32.
            has_instructions = target.kind == "llvm" and product.spec.dtype == np.int32
            if not has_instructions or not (found := uncentered(left)):
                continue
            data, offset = found
            byte = _wanted_byte(product, dtype_of(data), target)
            if byte is not None and _is_byte(offset, dtype_of(data)):
                rewriter.replace(product, _on_bytes(product, data, offset, byte))
                continue
            if left == data:
                rewriter.set_operand(product, 0, ops.cast(data, dtype="int16"))
        _share_wide_copy(rewriter, data, offset)
