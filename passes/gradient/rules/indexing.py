"""Gathers and scatters, each of which is the other's gradient."""

import math

import numpy as np

from baton.errors import UnsupportedError
from baton.expr.nodes import Call, Expr, Tuple, const
from baton.passes.gradient.rules.registry import (
    dtype,
    gradient,
    op,
    positions,
    rank,
    reshape,
    shape,
    transpose,
)


@gradient("take")
def take(z: Call, g: Expr, x: Expr, indices: Expr) -> Expr:
    extents = [math.prod(shape(x))] if z.attrs.axis is None else list(shape(x))
    axis, batch = (z.attrs.axis or 0) % len(extents), z.attrs.batch_dims
    batch += rank(indices) * (batch < 0)
    parts = extents[:batch], extents[batch:axis], extents[axis + 1 :], shape(indices)[batch:]
    samples, before, after, taken = map(math.prod, parts)
    # Taking from the rows' own numbers applies the op's mode, and its batches, to the indices.
    count = samples * extents[axis]
    numbers = positions(np.arange(count).reshape(*extents[:batch], extents[axis]))
    rows = op.take(numbers, indices, axis=batch, batch_dims=batch, mode=z.attrs.mode)
    updates = transpose(reshape(g, [samples, before, taken, after]), [0, 2, 1, 3])
    sums = op.scatter_nd(
        op.zeros(shape=[count, before * after], dtype=dtype(x)),
        reshape(rows, [1, samples * taken]),
        reshape(updates, [samples * taken, before * after]),
        mode="add",
    )
    sums = reshape(sums, [samples, extents[axis], before, after])
    return op.reshape_like(transpose(sums, [0, 2, 1, 3]), x)


@gradient("gather")
def gather(z: Call, g: Expr, x: Expr, indices: Expr) -> Expr:
    return op.scatter_elements(op.zeros_like(x), indices, g, axis=z.attrs.axis, reduction="add")


@gradient("gather_nd")
def gather_nd(z: Call, g: Expr, x: Expr, indices: Expr) -> Expr:
    if batch := z.attrs.batch_dims:
        samples = const(np.indices(shape(indices)[1:])[:batch], "int64")
        indices = op.concatenate([samples, indices.astype("int64")], axis=0)
    return op.scatter_nd(op.zeros_like(x), indices, g, mode="add")


@gradient("topk")
def top_k(z: Call, g: Expr, x: Expr) -> Expr | None:
    if z.attrs.ret_type == "indices":
        return None
    indices = op.topk(x, **{**z.attrs, "ret_type": "indices", "dtype": "int64"})
    values = g[0] if isinstance(g, Tuple) else g
    return op.scatter_elements(op.zeros_like(x), indices, values, axis=z.attrs.axis)


@gradient("scatter_elements", "scatter_nd")
def scatter(z: Call, g: Expr, x: Expr, indices: Expr, updates: Expr) -> list[Expr | None]:
    is_sliced = z.op.name == "scatter_nd"
    how = z.attrs.mode if is_sliced else z.attrs.reduction
    if how not in ("update", "add"):
        raise UnsupportedError(f"it has none for the reduction {how!r}")

    def read(tensor: Expr) -> Expr:
        if is_sliced:
            return op.gather_nd(tensor, indices)
        return op.gather(tensor, indices, axis=z.attrs.axis)

    def write(tensor: Expr, values: Expr) -> Expr:
        return z.rebuild([z.op, tensor, indices, values])

    if how == "add":
        return [g, None, read(g)]
    # Of several updates for one position, only the one that stays there counts.
    numbers = const(np.arange(math.prod(shape(updates))).reshape(shape(updates)), "int64")
    stays = op.equal(read(write(op.zeros_like(x).astype("int64"), numbers)), numbers)
    zeros = op.zeros_like(updates)
    return [write(g, zeros), None, op.where(stays, read(g), zeros)]
