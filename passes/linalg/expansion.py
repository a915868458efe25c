"""Ops that make a tensor larger: by repeating, padding or interpolating."""

import functools
import operator
from collections.abc import Sequence

from baton.errors import UnsupportedError
from baton.ir.dialect import Node
from baton.ir.dialect.types import accumulator_dtype, is_float
from baton.ir.geometry import interpolation_weights, upsampling_taps
from baton.ir.index import is_open, proves
from baton.ir.layout import Layout
from baton.ir.meaning.elementwise import convert as convert_array
from baton.passes.codegen.emit import (
    Idx,
    Number,
    all_of,
    choose,
    clamp,
    compare,
    greatest,
    least,
    less,
    number,
    select,
    within,
)
from baton.passes.linalg.axes import replaced
from baton.passes.linalg.checks import require, require_broadcast
from baton.passes.linalg.compute import compute, pad, reshape
from baton.passes.linalg.registry import lowering
from baton.passes.linalg.slicing import section
from baton.passes.linalg.tensor import IRTensor, Position, table


@lowering("repeat")
def repeat(node: Node, data: IRTensor) -> IRTensor:
    axis, repeats = node.attrs.axis, node.attrs.repeats
    shape = replaced(data.shape, [axis], [data.shape[axis] * repeats])
    return compute(
        shape, data.dtype, lambda i: data[replaced(i, [axis], [i[axis] // max(repeats, 1)])]
    )


@lowering("tile")
def tile(node: Node, data: IRTensor) -> IRTensor:
    rank = node.spec.rank
    reps = (1,) * (rank - len(node.attrs.reps)) + node.attrs.reps
    data = reshape(data, (1,) * (rank - data.rank) + data.shape)
    shape = [extent * count for extent, count in zip(data.shape, reps, strict=True)]
    periods = [greatest(extent, 1) for extent in data.shape]
    return compute(shape, data.dtype, lambda i: data[*map(operator.mod, i, periods)])


@lowering("broadcast_to", "broadcast_to_like")
def broadcast(node: Node, data: IRTensor, like: IRTensor | None = None) -> IRTensor:
    return broadcast_to(data, like.shape if like else node.spec.shape)


def broadcast_to(data: IRTensor, shape: Sequence[Idx]) -> IRTensor:
    require_broadcast(data.shape, shape)
    return compute(shape, data.dtype, data.broadcast_at)


def _pad_source(along: Idx, extent: Idx, widths: tuple[int, int], mode: str, is_near: bool) -> Idx:
    """`is_near` says that no padding is as wide as its axis, so that nothing repeats twice."""
    position = along - widths[0]
    if not any(widths):
        return position
    if mode == "reflect":
        period = greatest(2 * (extent - 1), 1)
        folded = greatest(position, -position) if is_near else position % period
        return least(folded, period - folded)
    return position % greatest(extent, 1) if mode == "wrap" else clamp(position, 0, extent - 1)


def _repeated(data: IRTensor, widths: Sequence[tuple[int, int]], mode: str, i: Position) -> Number:
    def read(is_near: bool) -> Number:
        source = functools.partial(_pad_source, mode=mode, is_near=is_near)
        return data[*map(source, i, data.shape, widths)]

    pairs = zip(widths, data.shape, strict=True)
    is_near = mode == "reflect" and all_of(*(less(max(w), n) for w, n in pairs if any(w)))
    return choose(is_near, lambda: read(True), lambda: read(False))


@lowering("nn.pad")
def lower_pad(node: Node, data: IRTensor, value: IRTensor) -> IRTensor:
    for axis, (before, after) in enumerate(node.attrs.pad_width):
        kept = data.shape[axis] + min(before, 0) + min(after, 0)
        require(less(-1, kept), "an axis is cropped by more than its extent")
        data = section(data, axis, max(-before, 0), greatest(kept, 0))
    widths = [(max(before, 0), max(after, 0)) for before, after in node.attrs.pad_width]
    shape = [extent + sum(pair) for extent, pair in zip(data.shape, widths, strict=True)]
    mode = node.attrs.pad_mode
    if mode != "constant":
        for extent, pair in zip(data.shape, widths, strict=True):
            require(not any(pair) or less(0, extent), "an empty axis has nothing to repeat")
        return compute(shape, data.dtype, functools.partial(_repeated, data, widths, mode))
    if value.data is not None:
        return pad(data, widths, convert_array(value.data, data.dtype).item())

    def element(i: Position) -> Number:
        inner = tuple(along - before for along, (before, _) in zip(i, widths, strict=True))
        filler = value[(0,) * value.rank].astype(data.dtype).astype(accumulator_dtype(data.dtype))
        return choose(all_of(*map(within, inner, data.shape)), lambda: data[inner], lambda: filler)

    return compute(shape, data.dtype, element)


def _upsampled(node: Node, data: IRTensor, axis: str) -> IRTensor:
    """`data` scaled along H or W."""
    layout, attrs = Layout.parse(node.attrs.layout), node.attrs
    extents = layout.extents(data.shape)
    old, new = extents[axis], layout.extents(node.spec.shape)[axis]
    scale = attrs.scale_h if axis == "H" else attrs.scale_w
    if is_open(old):
        if scale % 1:
            raise UnsupportedError(
                f"an open axis can only be scaled by a whole number, not {scale}"
            )
        new = old * int(scale)
    shape = layout.shape(extents | {axis: new})

    def read(i: Position, position: Idx) -> Number:
        return data[layout.index(layout.coordinates(i) | {axis: position})]

    def nearest(i: Position) -> Number:
        p = layout.coordinates(i)[axis]
        if attrs.align_corners and not proves(new, 1):
            parts = greatest(new - 1, 1)
            return read(i, (p * 2 * (old - 1) + parts) // (2 * parts))
        return read(i, p // int(scale) if is_open(old) else p * old // max(new, 1))

    if attrs.method == "nearest_neighbor":
        return compute(shape, data.dtype, nearest)

    dtype = accumulator_dtype(data.dtype)

    def computed(i: Position) -> Number:
        """An open axis has no table of taps, so they are worked out at each position."""
        step, parts = (old - 1, greatest(new - 1, 1)) if attrs.align_corners else (1, int(scale))
        whole, rest = divmod(layout.coordinates(i)[axis] * step, parts)
        fraction = number(rest, dtype) / number(parts, dtype)
        terms = (
            read(i, clamp(whole + offset, 0, old - 1)) * weight
            for offset, weight in interpolation_weights(attrs.method, fraction).items()
        )
        return functools.reduce(operator.add, terms)

    if not isinstance(old, int):
        return compute(shape, dtype, computed)
    taps, shares = upsampling_taps(old, new, attrs)
    positions, weights = table(taps.T), table(shares.T, dtype)

    def interpolated(i: Position) -> Number:
        p = layout.coordinates(i)[axis]
        terms = (
            read(i, positions[tap, p].to_index(0, old - 1)) * weights[tap, p]
            for tap in range(taps.shape[1])
        )
        return functools.reduce(operator.add, terms)

    return compute(shape, dtype, interpolated)


@lowering("nn.upsampling")
def upsampling(node: Node, data: IRTensor) -> IRTensor:
    return _upsampled(node, _upsampled(node, data, "W"), "H")


@lowering("one_hot")
def one_hot(node: Node, indices: IRTensor, on: IRTensor, off: IRTensor) -> IRTensor:
    axis, dtype = node.attrs.axis % (indices.rank + 1), node.spec.dtype

    def element(i: Position) -> Number:
        index = indices[*i[:axis], *i[axis + 1 :]]
        index = index if is_float(index.dtype) else index.astype("int64")
        is_on = compare("==", index, number(i[axis], index.dtype))
        return select(is_on, on[()].astype(dtype), off[()].astype(dtype))

    return compute((*indices.shape[:axis], node.attrs.depth, *indices.shape[axis:]), dtype, element)
