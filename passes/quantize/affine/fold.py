"""Turns products of dequantized bytes into products of integers, and scales the sums instead.

That needs scales which do not vary along the sum: one for a tensor, a row or an output channel.
Any other product stays in floats. A dequantize first sinks below the reshapes, transposes and
maximum pools after it, and a quantize that only undoes one goes.

The sums are in int32 if no inputs can overflow that, and else in int64.
"""

import numpy as np
from mlir import ir

from baton.ir.dialect import Node, build, constant_value, dtype_of, ops, producer, shape_of, spec_of
from baton.ir.integer_sums import Quantized, sum_dtype
from baton.passes.graph.magnitudes import Magnitudes, computed_value, magnitudes_of
from baton.passes.graph.matching import BROADCASTS, RESHAPES, SLICES, same_extents, with_dtype
from baton.passes.host.registry import register_pass
from baton.passes.host.rewriter import Rewriter
from baton.passes.quantize.affine.products import (
    BYTES,
    PRODUCTS,
    Axes,
    centered,
    column_axes,
    depth_axes,
    has_plain_layouts,
    rebuilt,
    row_axes,
)

_MOVES = (*RESHAPES, "transpose", *SLICES, *BROADCASTS)
_MAXIMA = ("nn.max_pool1d", "nn.max_pool2d", "nn.max_pool3d")


def _dequantized(value: ir.Value) -> Node | None:
    node = producer(value, "dequantize_linear")
    return node if node and same_extents(node.operands[0], value) else None


def _is_positive(scale: ir.Value) -> bool:
    """Whether it is a constant by which any 16-bit integer can be scaled and recovered."""
    data = constant_value(scale)
    if data is None or data.dtype.itemsize < 4:
        return False
    return bool(((data > 1e-30) & (data < 1e30)).all())


def _sink(node: Node, source: Node) -> ir.Value | None:
    data, *parameters = source.operands
    if node.name in _MAXIMA and not _is_positive(parameters[0]):
        return None
    if node.name != "transpose" and any(map(shape_of, parameters)):
        return None

    def moved(value: ir.Value) -> ir.Value:
        if missing := source.spec.rank - len(shape_of(value)):
            value = ops.expand_dims(value, axis=0, num_newaxis=missing)
        return build(node.name, value, **vars(node.attrs))

    return ops.dequantize_linear(moved(data), *(moved(x) if shape_of(x) else x for x in parameters))


def _are_equal(a: ir.Value, b: ir.Value) -> bool:
    x, y = map(constant_value, (a, b))
    return x is not None and y is not None and x.dtype == y.dtype and np.array_equal(x, y)


def _cancel(node: Node, source: Node) -> ir.Value | None:
    data, *parameters = source.operands
    is_same = all(map(_are_equal, parameters, node.operands[1:]))
    return data if is_same and _is_positive(parameters[0]) else None


def _varies_only(scale: ir.Value, axes: Axes | None, with_leading: bool) -> bool:
    shape = shape_of(scale)
    long = {axis for axis in range(-len(shape), 0) if shape[axis] != 1}
    return all(axes and (axis == axes[0] or (with_leading and axis < -2)) for axis in long)


def _for_result(scale: ir.Value, axes: Axes | None, is_matrix: bool) -> ir.Value:
    """An operand's scale, shaped to broadcast against the product."""
    shape = shape_of(scale)
    if set(shape) <= {1} or not axes:
        return ops.squeeze(scale) if shape else scale
    if is_matrix and axes[0] == axes[1]:
        return scale
    if is_matrix and len(shape) > 2:
        return ops.transpose(scale, axes=(*range(len(shape) - 2), len(shape) - 1, len(shape) - 2))
    return ops.reshape(scale, newshape=(-1, *[1] * (-1 - axes[1])))


def _quantized(source: Node) -> Quantized:
    data, _, zero_point = source.operands
    return Quantized(spec_of(data), computed_value(data), computed_value(zero_point))


def _scaling_dtype(product: Node, sources: list[Node], integers: np.dtype) -> np.dtype:
    """The dtype in which to scale the sums: float64 if a step might leave float32's range."""
    dtype = np.promote_types(np.float32, f"f{product.spec.dtype.itemsize}")
    left, right = (magnitudes_of(source.operands[1]) or Magnitudes(1, 1) for source in sources)
    steps = left * right, right * Magnitudes(1, np.iinfo(integers).max)
    return dtype if all(step.are_normal(dtype) for step in steps) else np.dtype(np.float64)


def _fold_product(node: Node) -> ir.Value | None:
    sources = list(filter(None, map(_dequantized, node.operands)))
    if len(sources) != 2 or not has_plain_layouts(node) or node.spec.dtype.kind in "iu":
        return None
    is_matrix = "conv" not in node.name
    sides = list(zip(sources, (row_axes(node), column_axes(node)), strict=True))
    for source, axes in sides:
        stored, scale, _ = source.operands
        if dtype_of(stored) not in BYTES or not _varies_only(scale, axes, is_matrix):
            return None

    factors = (centered(source.operands[0], source.operands[2]) for source in sources)
    data, weight = map(_quantized, sources)
    integers = sum_dtype(data, weight, depth_axes(node))
    dtype = _scaling_dtype(node, sources, integers)
    sums = ops.cast(rebuilt(node, *factors, out_dtype=integers.name), dtype=dtype.name)
    left, right = (
        with_dtype(_for_result(source.operands[1], axes, is_matrix), dtype)
        for source, axes in sides
    )
    # The product of a scale for rows and one for columns would be as large as the result.
    scaled = ops.multiply(sums, right if shape_of(left) else ops.multiply(left, right))
    return with_dtype(ops.multiply(scaled, left) if shape_of(left) else scaled, node.spec.dtype)


def _rewritten(node: Node) -> ir.Value | None:
    if node.name in PRODUCTS:
        return _fold_product(node)
    if not (source := _dequantized(node.operands[0])):
        return None
    return _cancel(node, source) if node.name == "quantize_linear" else _sink(node, source)


@register_pass("relay-fold-dequantize")
def fold_dequantize(rewriter: Rewriter) -> None:
    """Turn convolutions and matrix products of dequantized bytes into integer ones."""
    for node in rewriter.nodes(*PRODUCTS, *_MOVES, *_MAXIMA, "quantize_linear"):
        with rewriter.at(node):
            if (value := _rewritten(node)) is not None:
                rewriter.replace(node, value)
