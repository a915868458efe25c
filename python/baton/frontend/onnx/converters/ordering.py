"""Ops that sort, or accumulate in order."""

import math

import numpy as np

from baton.errors import ModelError
from baton.frontend.onnx import arrays
from baton.frontend.onnx.arrays import arange, cast, normal_axis, take, where
from baton.frontend.onnx.importer import Call
from baton.frontend.onnx.table import converter
from baton.frontend.onnx.tensor import Tensor, apply, size_of
from baton.ir.dialect import DYNAMIC


def argsort(x: Tensor, axis: int = -1, ascending: bool = True) -> Tensor:
    return apply("argsort", x, axis=axis, is_ascend=ascending, dtype="int64")


@converter("TopK", static=("k",))
def top_k(call: Call, x: Tensor, k: Tensor) -> tuple[Tensor, Tensor]:
    axis = normal_axis(call.attrs["axis"], x.rank)
    [count], extent = arrays.to_extents(k), x.spec.shape[axis]
    if isinstance(count, int) and (count < 0 or DYNAMIC != extent < count):
        raise ModelError(f"k is {count}, but the axis has {extent} elements")
    ascending = not call.attrs.get("largest", 1)
    if isinstance(count, int) and count:
        attrs = {"k": count, "axis": axis, "is_ascend": ascending, "dtype": "int64"}
        indices = apply("topk", x, ret_type="indices", **attrs)
        # An open axis may turn out too short, which is an error.
        indices = take(indices, arange(count), axis) if extent == DYNAMIC else indices
    else:
        indices = take(argsort(x, axis, ascending), arange(count), axis)
    return apply("gather", x, indices, axis=axis), indices


@converter("CumSum", "CumProd", static=("axis",))
def accumulate(call: Call, x: Tensor, axis: Tensor) -> Tensor:
    [index], attrs = axis.ints("an axis"), {k: call.attrs[k] for k in ("exclusive", "reverse")}
    return apply(call.op.lower(), x, axis=index, **attrs)


@converter("Unique")
def unique(call: Call, x: Tensor) -> tuple[Tensor, ...]:
    if "axis" not in call.attrs:
        x = arrays.reshape(x, [size_of(x.extents)])
    axis = normal_axis(call.attrs.get("axis", 0), x.rank)
    count = x.extent(axis)
    width = math.prod(x.known_extent(other) for other in range(x.rank) if other != axis)
    rows = arrays.reshape(arrays.move_axis(x, axis, 0), [count, width])

    # Stable sorts, from the last column to the first, order the rows.
    order = positions = arange(count)
    for column in reversed(arrays.unstack(rows, 1)):
        order = take(order, argsort(take(column, order, 0)), 0)
    rows = take(rows, order, 0)
    differs = apply("not_equal", rows, take(rows, positions - 1, 0))
    opens_group = arrays.reduce("any", differs, [1]) | arrays.equal(positions, 0)

    starts = arrays.nonzero(opens_group)
    firsts = take(order, starts, 0)
    groups = take(apply("cumsum", cast(opens_group, np.int64), axis=0) - 1, argsort(order), 0)
    following = take(starts, (arange(starts.extent(0)) + 1) % starts.extent(0), 0)
    counts = where(following > starts, following, count) - starts
    if not call.attrs["sorted"]:
        by_appearance = argsort(firsts)
        firsts, counts = take(firsts, by_appearance, 0), take(counts, by_appearance, 0)
        groups = take(argsort(by_appearance), groups, 0)
    return take(x, firsts, axis), firsts, groups, counts
