"""Each op's extents as formulas. The shape rules in C++ say the same of numbers.

A rule requires what its op needs, so that an importer can learn which sizes are equal.
"""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any

from baton.ir.dialect import SCHEMAS, Node
from baton.ir.extents.analysis import rule
from baton.ir.geometry import (
    axis_slices,
    last_two_swapped,
    reshaped,
    selected_axes,
    slice_bounds,
    take_axes,
    transposed_operands,
)
from baton.ir.index import Idx, greatest, least, offset_of, terms_of
from baton.ir.layout import Layout, spatial_axes
from baton.ir.sizes import Extents, Sizes
from baton.ir.window import has_multiplier_axis, window_axes

type Found = Sequence[Idx | None] | None


def _family(name: str) -> list[str]:
    return [each.name for each in SCHEMAS.values() if each.family == name]


BROADCASTING = [
    name
    for name in _family("Elementwise")
    if name == "where" or SCHEMAS[name].operands[0].name == "lhs"
]
"""The ops whose operands are all broadcast together."""

_LINEAR = ("quantize_linear", "dequantize_linear")


def _replaced(shape: Sequence[Any], axis: int, extent: Any) -> list[Any]:
    result = list(shape)
    result[axis] = extent
    return result


def _require_same(sizes: Sizes, a: Sequence[Idx], b: Sequence[Idx]) -> None:
    for pair in zip(a, b, strict=False):
        sizes.require_equal(*pair)


@rule(
    *(name for name in _family("Elementwise") if name not in BROADCASTING),
    *_family("Annotation"),
    *(name for name in _family("Quantization") if name not in _LINEAR),
    *(name for name in _family("Normalization") if name not in ("nn.batch_norm", "nn.dropout")),
    *("argsort", "reverse", "scatter_elements", "scatter_nd", "coerce"),
    *("full_like", "ones_like", "zeros_like"),
)
def like_first(sizes: Sizes, node: Node, data: Extents, *_: Any) -> Found:
    return data


@rule("broadcast_to_like", "collapse_sum_like", "reshape_like", "gather")
def like_second(sizes: Sizes, node: Node, _: Extents, like: Extents) -> Found:
    return like


@rule("vision.suppress_overlaps")
def suppress_overlaps(sizes: Sizes, node: Node, _: Extents, eligible: Extents, *__: Any) -> Found:
    return eligible


@rule("signal.fft")
def fourier_transform(sizes: Sizes, node: Node, data: Extents) -> Found:
    return *data[:-2], node.attrs.bins or data[-2], 2


@rule("nn.col2im")
def columns_to_image(sizes: Sizes, node: Node, data: Extents) -> Found:
    return *data[:2], *node.attrs.output_size


@rule(*BROADCASTING, *_LINEAR)
def broadcast(sizes: Sizes, node: Node, *shapes: Extents) -> Found:
    columns = itertools.zip_longest(*map(reversed, shapes), fillvalue=1)
    return [functools.reduce(sizes.broadcast, column) for column in columns][::-1]


@rule("nn.batch_norm")
def batch_norm(sizes: Sizes, node: Node, data: Extents, gamma: Extents, *_: Extents) -> Any:
    return [data, gamma, gamma]


@rule("nn.dropout")
def dropout(sizes: Sizes, node: Node, data: Extents) -> Any:
    return [data, data]


@rule("tuple")
def pack(sizes: Sizes, node: Node, *fields: Any) -> Any:
    return list(fields)


@rule("tuple_get_item")
def unpack(sizes: Sizes, node: Node, fields: list[Any]) -> Any:
    return fields[node.attrs.index]


@rule("sized.broadcast_to", "sized.slice", "sized.range")
def as_given(sizes: Sizes, node: Node, *_: Extents) -> Found:
    return sizes.read(node.attrs.shape)


@rule("sized.name")
def named(sizes: Sizes, node: Node, data: Extents) -> Found:
    return _replaced(data, node.attrs.axis, sizes.values[node.attrs.size])


@rule("sized.reshape")
def sized_reshape(sizes: Sizes, node: Node, data: Extents) -> Found:
    shape = sizes.read(node.attrs.shape)
    if not sizes.may_guard:
        return shape
    # Without the extents that both have, what is left can often be solved for a size.
    old, new = list(data), []
    for extent in shape:
        if extent in old and not isinstance(extent, int):
            old.remove(extent)
        else:
            new.append(extent)
    if not sizes.are_equal(before := math.prod(old), after := math.prod(new)):
        common = math.gcd(*(n for each in (before, after) for n in _coefficients(each)))
        sizes.require_equal(before // common, after // common)
    return shape


def _coefficients(formula: Idx) -> list[int]:
    return [offset_of(formula), *(k for _, k in terms_of(formula))]


@rule("reshape")
def reshape(sizes: Sizes, node: Node, data: Extents) -> Found:
    return reshaped(data, node.attrs.newshape, node.attrs.allowzero)


@rule("nn.batch_flatten")
def batch_flatten(sizes: Sizes, node: Node, data: Extents) -> Found:
    return data[0], math.prod(data[1:])


@rule("squeeze")
def squeeze(sizes: Sizes, node: Node, data: Extents) -> Found:
    if node.attrs.axis is None:
        return None
    dropped = {axis % len(data) for axis in node.attrs.axis}
    _require_same(sizes, [data[axis] for axis in dropped], [1] * len(dropped))
    return [extent for axis, extent in enumerate(data) if axis not in dropped]


@rule("expand_dims")
def expand_dims(sizes: Sizes, node: Node, data: Extents) -> Found:
    axis = node.attrs.axis % (len(data) + 1)
    return *data[:axis], *[1] * node.attrs.num_newaxis, *data[axis:]


@rule("transpose")
def transpose(sizes: Sizes, node: Node, data: Extents) -> Found:
    return data[::-1] if node.attrs.axes is None else [data[axis] for axis in node.attrs.axes]


@rule("layout_transform")
def layout_transform(sizes: Sizes, node: Node, data: Extents) -> Found:
    extents = Layout.parse(node.attrs.src_layout).extents(data)
    return Layout.parse(node.attrs.dst_layout).shape(extents)


@rule("concatenate")
def concatenate(sizes: Sizes, node: Node, fields: list[Extents]) -> Found:
    first, axis = fields[0], node.attrs.axis
    for field in fields[1:]:
        _require_same(sizes, _replaced(first, axis, 0), _replaced(field, axis, 0))
    return _replaced(first, axis, sum(field[axis] for field in fields))


@rule("append")
def append(sizes: Sizes, node: Node, data: Extents, rows: Extents, *_: Extents) -> Found:
    return concatenate(sizes, node, [data, rows])


@rule("stack")
def stack(sizes: Sizes, node: Node, fields: list[Extents]) -> Found:
    first, axis = fields[0], node.attrs.axis % (len(fields[0]) + 1)
    for field in fields[1:]:
        _require_same(sizes, first, field)
    return *first[:axis], len(fields), *first[axis:]


@rule("split")
def split(sizes: Sizes, node: Node, data: Extents) -> Any:
    axis, how = node.attrs.axis, node.attrs.indices_or_sections
    if isinstance(how, int):
        return [_replaced(data, axis, data[axis] // how)] * how
    cuts = itertools.pairwise([0, *how, data[axis]])
    return [_replaced(data, axis, greatest(stop - start, 0)) for start, stop in cuts]


@rule("strided_slice")
def strided_slice(sizes: Sizes, node: Node, data: Extents) -> Found:
    slices = zip(data, axis_slices(len(data), node.attrs), strict=True)
    return [slice_bounds(extent, *part)[1] for extent, part in slices]


@rule("take")
def take(sizes: Sizes, node: Node, data: Extents, indices: Extents) -> Found:
    if node.attrs.axis is None:
        return indices
    batch, axis = take_axes(node)
    _require_same(sizes, data[:batch], indices)
    return *data[:axis], *indices[batch:], *data[axis + 1 :]


@rule("gather_nd")
def gather_nd(sizes: Sizes, node: Node, data: Extents, indices: Extents) -> Found:
    depth, *outer = indices
    return (*outer, *data[node.attrs.batch_dims + depth :]) if isinstance(depth, int) else None


@rule("cumsum", "cumprod")
def accumulate(sizes: Sizes, node: Node, data: Extents) -> Found:
    return [math.prod(data)] if node.attrs.axis is None else data


@rule("topk")
def topk(sizes: Sizes, node: Node, data: Extents) -> Any:
    axis, k = node.attrs.axis, node.attrs.k
    shape = data if k < 1 else _replaced(data, axis, least(data[axis], k))
    return [shape, shape] if node.attrs.ret_type == "both" else shape


@rule("all", "any", "argmax", "argmin", "max", "mean", "min", "prod", "sum", "variance")
def reduce(sizes: Sizes, node: Node, data: Extents, *_: Extents) -> Found:
    axes = selected_axes(len(data), node.attrs)
    kept = [1 if axis in axes else extent for axis, extent in enumerate(data)]
    return kept if node.attrs.keepdims else [n for a, n in enumerate(data) if a not in axes]


@rule("repeat")
def repeat(sizes: Sizes, node: Node, data: Extents) -> Found:
    return _replaced(data, node.attrs.axis, data[node.attrs.axis] * node.attrs.repeats)


@rule("tile")
def tile(sizes: Sizes, node: Node, data: Extents) -> Found:
    pairs = itertools.zip_longest(data[::-1], node.attrs.reps[::-1], fillvalue=1)
    return [extent * count for extent, count in pairs][::-1]


@rule("nn.pad")
def pad(sizes: Sizes, node: Node, data: Extents, _: Extents) -> Found:
    widths = zip(data, node.attrs.pad_width, strict=True)
    shape = [extent + before + after for extent, (before, after) in widths]
    return [n if sizes.require_at_most(0, n) else greatest(n, 0) for n in shape]


@rule("one_hot")
def one_hot(sizes: Sizes, node: Node, indices: Extents, *_: Extents) -> Found:
    axis = node.attrs.axis % (len(indices) + 1)
    return *indices[:axis], node.attrs.depth, *indices[axis:]


@rule("nn.dense", "nn.matmul", "nn.batch_matmul")
def product(sizes: Sizes, node: Node, a: Extents, b: Extents) -> Found:
    transpose_a, transpose_b = transposed_operands(node)
    *rows, depth = last_two_swapped(a, transpose_a)
    *batches, other_depth, columns = last_two_swapped(b, transpose_b)
    sizes.require_equal(depth, other_depth)
    if batches:
        rows[0] = sizes.broadcast(rows[0], batches[0])
    return *rows, columns


@rule("nn.block_dense")
def block_dense(sizes: Sizes, node: Node, data: Extents, weight: Extents, *_: Extents) -> Found:
    sizes.require_equal(data[-1], weight[1] * weight[2] * 8 // node.attrs.bits)
    return *data[:-1], weight[0]


@rule("nn.attention")
def attention(
    sizes: Sizes, node: Node, query: Extents, _: Extents, value: Extents, *__: Any
) -> Found:
    return *query[:-1], value[-1]


def _slid(sizes: Sizes, node: Node, data: dict[str, Idx], window: Sequence[Any]) -> dict[str, Idx]:
    """The extents of `data`, with a position for each place of the window."""
    space = spatial_axes(len(window))
    extents: Any = [data[axis] for axis in space]
    positions = [axis.positions for axis in window_axes(extents, window, node.attrs)]
    counts = [n if sizes.require_at_most(1, n) else greatest(n, 0) for n in positions]
    return data | dict(zip(space, counts, strict=True))


@rule("nn.conv1d", "nn.conv2d", "nn.conv3d")
def convolution(sizes: Sizes, node: Node, data: Extents, weight: Extents) -> Found:
    attrs, kernel = node.attrs, Layout.parse(node.attrs.kernel_layout).extents(weight)
    extents = Layout.parse(attrs.data_layout).extents(data)
    if has_multiplier_axis(attrs, weight):
        kernel |= {"O": attrs.channels, "I": 1}
    sizes.require_equal(extents["C"], kernel["I"] * attrs.groups)
    result = _slid(sizes, node, extents, [kernel[x] for x in spatial_axes(len(attrs.strides))])
    return Layout.parse(attrs.out_layout or attrs.data_layout).shape(result | {"C": kernel["O"]})


@rule("nn.conv1d_transpose", "nn.conv2d_transpose", "nn.conv3d_transpose")
def transposed_convolution(sizes: Sizes, node: Node, data: Extents, weight: Extents) -> Found:
    attrs, kernel = node.attrs, Layout.parse(node.attrs.kernel_layout).extents(weight)
    extents, rank = Layout.parse(attrs.data_layout).extents(data), len(attrs.strides)
    sizes.require_equal(extents["C"], kernel["I"])
    for i, axis in enumerate(spatial_axes(rank)):
        cropped = attrs.padding[i] + attrs.padding[rank + i] - attrs.output_padding[i]
        reach = attrs.dilation[i] * (kernel[axis] - 1) + 1
        length = (extents[axis] - 1) * attrs.strides[i] + reach - cropped
        sizes.require_at_most(1, extents[axis])
        extents[axis] = length if sizes.require_at_most(0, length) else greatest(length, 0)
    extents["C"] = kernel["O"] * attrs.groups
    return Layout.parse(attrs.out_layout or attrs.data_layout).shape(extents)


@rule(*_family("Pooling"), "nn.upsampling")
def pool(sizes: Sizes, node: Node, data: Extents) -> Found:
    attrs, extents = node.attrs, Layout.parse(node.attrs.layout).extents(data)
    if hasattr(attrs, "pool_size"):
        extents = _slid(sizes, node, extents, attrs.pool_size)
    elif node.name == "nn.upsampling":
        for axis, scale in (("H", attrs.scale_h), ("W", attrs.scale_w)):
            extents[axis] = extents[axis] * int(scale) if scale % 1 == 0 else None
    elif node.name.startswith("nn.global_"):
        extents |= {"H": 1, "W": 1}
    elif hasattr(attrs, "output_size") and attrs.output_size:
        extents |= dict.fromkeys(extents.keys() - {"N", "C"})
    layout = Layout.parse(getattr(attrs, "out_layout", "") or attrs.layout)
    return None if layout.blocks else [extents[axis] for axis in layout.letters]
