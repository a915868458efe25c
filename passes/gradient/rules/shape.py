"""Ops that rearrange, repeat, join, cut or create tensors."""

import itertools
from typing import Any

import numpy as np

from baton.expr.nodes import Call, Expr, Tuple, TupleGetItem, const, typed
from baton.ir.geometry import slice_ranges
from baton.passes.gradient.rules.registry import (
    converted,
    gradient,
    number,
    op,
    rank,
    relayout,
    reshape,
    shape,
)
from baton.passes.gradient.rules.sparse import pull_back_copies


@gradient("reshape", "reshape_like", "dyn.reshape", "sized.reshape", "sized.name")
@gradient("nn.batch_flatten", "squeeze", "expand_dims")
def reshaping(z: Call, g: Expr, x: Expr, *_: Expr) -> Expr:
    return op.reshape_like(g, x)


@gradient("transpose")
def transpose(z: Call, g: Expr, x: Expr) -> Expr:
    axes = z.attrs.axes and np.argsort([axis % rank(x) for axis in z.attrs.axes]).tolist()
    return op.transpose(g, axes=axes)


@gradient("layout_transform")
def layout_transform(z: Call, g: Expr, x: Expr) -> Expr:
    return relayout(g, z.attrs.dst_layout, z.attrs.src_layout)


@gradient("reverse")
def reverse(z: Call, g: Expr, x: Expr) -> Expr:
    return op.reverse(g, axis=z.attrs.axis)


@gradient("broadcast_to", "broadcast_to_like", "dyn.broadcast_to", "sized.broadcast_to")
def broadcast(z: Call, g: Expr, x: Expr, *_: Expr) -> Expr:
    return op.collapse_sum_like(g, x)


@gradient("repeat")
def repeat(z: Call, g: Expr, x: Expr) -> Expr:
    after, extents = z.attrs.axis % rank(x) + 1, shape(x)
    return op.sum(reshape(g, [*extents[:after], z.attrs.repeats, *extents[after:]]), axis=after)


@gradient("tile")
def tile(z: Call, g: Expr, x: Expr) -> Expr:
    reps, extents = ([1] * (rank(z) - len(each)) + list(each) for each in (z.attrs.reps, shape(x)))
    tiles = reshape(g, [n for pair in zip(reps, extents, strict=True) for n in pair])
    return op.reshape_like(op.sum(tiles, axis=range(0, 2 * rank(z), 2)), x)


@gradient("concatenate", "stack")
def join(z: Call, g: Expr, whole: Expr) -> Expr:
    types, axis = whole.checked_type.fields, z.attrs.axis % rank(z)
    fields = [typed(TupleGetItem(whole, index), type_) for index, type_ in enumerate(types)]
    is_stack = z.op.name == "stack"
    cuts = itertools.accumulate((1 if is_stack else shape(x)[axis] for x in fields), initial=0)
    parts = (op.strided_slice(g, begin=a, end=b, axes=axis) for a, b in itertools.pairwise(cuts))
    return Tuple(op.squeeze(each, axis=axis) if is_stack else each for each in parts)


@gradient("split")
def split(z: Call, g: Expr, x: Expr) -> Expr:
    return op.concatenate(g, axis=z.attrs.axis)


@gradient("strided_slice")
def strided_slice(z: Call, g: Expr, x: Expr) -> Expr:
    if 0 in shape(z):
        return op.zeros_like(x)
    widths = []
    for axis, kept in enumerate(slice_ranges(shape(x), z.attrs)):
        if kept.step != 1:
            g = pull_back_copies(g, axis, np.array(kept), shape(x)[axis], x)
        widths.append((kept.start, shape(x)[axis] - kept.stop) if kept.step == 1 else (0, 0))
    return _padded(g, widths, x)


@gradient("sized.slice")
def sized_slice(z: Call, g: Expr, x: Expr) -> Expr:
    """Slices the elements' positions in the same way, to learn where each gradient belongs."""
    flat = op.reshape(x, newshape=[-1])
    places = op.cumsum(op.ones_like(flat).astype("int64"), axis=0, exclusive=True)
    read = op.reshape(op.sized.slice(op.reshape_like(places, x), **z.attrs), newshape=[1, -1])
    sums = op.scatter_nd(op.zeros_like(flat), read, op.reshape(g, newshape=[-1]), mode="add")
    return op.reshape_like(sums, x)


@gradient("sized.range", "sized.values")
def from_sizes(z: Call, g: Expr) -> list[Expr | None]:
    return []


def _padded(tensor: Expr, widths: Any, like: Expr) -> Expr:
    return op.nn.pad(tensor, number(0, like), pad_width=widths) if np.any(widths) else tensor


@gradient("nn.pad")
def pad(z: Call, g: Expr, x: Expr, value: Expr) -> list[Expr | None]:
    widths = np.array(z.attrs.pad_width, int).reshape(-1, 2)
    added, cropped = np.maximum(widths, 0), np.maximum(-widths, 0)
    if z.attrs.pad_mode == "constant":
        is_data = _padded(_padded(op.ones_like(x), -cropped, x), added, x).astype("bool")
        of_value = converted(op.sum(op.where(is_data, number(0, x), g)), z, value)
        return [_padded(g, -widths, x), reshape(of_value, [1]) if rank(value) else of_value]
    for axis, extent in enumerate(shape(x)):
        if widths[axis].any():
            kept = np.arange(cropped[axis, 0], extent - cropped[axis, 1])
            g = pull_back_copies(g, axis, np.pad(kept, added[axis], z.attrs.pad_mode), extent, x)
    return [g, None]


@gradient("full", "full_like")
def full(z: Call, g: Expr, *operands: Expr) -> list[Expr | None]:
    return [*(None for _ in operands[1:]), converted(op.sum(g), z, operands[-1])]


@gradient("one_hot")
def one_hot(z: Call, g: Expr, indices: Expr, on: Expr, off: Expr) -> list[Expr | None]:
    is_on = op.one_hot(indices, const(True), const(False), **{**z.attrs, "dtype": "bool"})
    zero = number(0, z)
    of_on, of_off = op.sum(op.where(is_on, g, zero)), op.sum(op.where(is_on, zero, g))
    return [None, converted(of_on, z, on), converted(of_off, z, off)]


@gradient("arange")
def arange(z: Call, g: Expr, *_: Expr) -> list[Expr | None]:
    return [op.sum(g), None, op.sum(g * op.cumsum(op.ones_like(g), axis=0, exclusive=True))]
