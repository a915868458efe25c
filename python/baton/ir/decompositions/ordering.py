"""Ops that sort, or search what is sorted."""

import math
from collections.abc import Sequence

import numpy as np

from baton.ir.composing import arrays
from baton.ir.composing.arrays import arange, cast, equal, minimum, scalar, take, to_extents, where
from baton.ir.composing.loops import Iteration, loop
from baton.ir.composing.tensor import Tensor, apply, constant
from baton.ir.decompositions.registry import Attrs, decomposition
from baton.ir.dialect.types import is_float


def argsort(x: Tensor, axis: int = -1, ascending: bool = True) -> Tensor:
    return apply("argsort", x, axis=axis, is_ascend=ascending, dtype="int64")


@decomposition("sort")
def sort(attrs: Attrs, x: Tensor) -> Tensor:
    return apply("gather", x, argsort(x, attrs.axis, attrs.is_ascend), axis=attrs.axis)


@decomposition("dyn.topk")
def top_k(attrs: Attrs, x: Tensor, k: Tensor) -> Tensor | tuple[Tensor, Tensor]:
    k, extent = cast(scalar(k), np.int64), arrays.as_tensor(x.extent(attrs.axis))
    [count] = to_extents(where(k < 1, extent, minimum(k, extent)))
    indices = arrays.section(argsort(x, attrs.axis, attrs.is_ascend), attrs.axis, 0, count)
    values = apply("gather", x, indices, axis=attrs.axis)
    return {"values": values, "indices": indices}.get(attrs.ret_type, (values, indices))


def unique(x: Tensor, axis: int, is_sorted: bool) -> tuple[Tensor, ...]:
    """The distinct slices, where each first occurs, which one each slice is, and their counts."""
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
    if not is_sorted:
        by_appearance = argsort(firsts)
        firsts, counts = take(firsts, by_appearance, 0), take(counts, by_appearance, 0)
        groups = take(argsort(by_appearance), groups, 0)
    return take(x, firsts, axis), firsts, groups, counts


@decomposition("unique")
def _unique(attrs: Attrs, x: Tensor) -> tuple[Tensor, ...]:
    def filled_up(vector: Tensor) -> Tensor:
        return apply("take", vector, arange(x.extent(0)), axis=0, mode="clip")

    values, firsts, groups, counts = unique(x, 0, attrs.sorted)
    results = filled_up(values), filled_up(firsts), groups, arrays.to_vector(values.extents)
    return (*results, filled_up(counts)) if attrs.return_counts else results


def _precedes(a: Tensor, b: Tensor) -> Tensor:
    """As `<`, but NaN is the largest value."""
    return (a < b) | (equal(a, a) & ~equal(b, b)) if is_float(a.dtype) else a < b


@decomposition("searchsorted")
def search_sorted(attrs: Attrs, rows: Tensor, values: Tensor) -> Tensor:
    """A binary search, which settles one bit of each position at a time."""
    length, powers = arrays.as_tensor(rows.extent(-1)), constant(2 ** np.arange(63))
    [bits] = to_extents(arrays.reduce("sum", cast(length >= powers, np.int64), [0]))

    def step(number: Tensor, state: Sequence[Tensor]) -> Iteration:
        probe = state[0] + apply("take", powers, bits - 1 - number)
        last = apply("take", rows, probe - 1, axis=-1, batch_dims=rows.rank - 1)
        is_after = ~_precedes(values, last) if attrs.right else _precedes(last, values)
        return Iteration(constant(True), [where(is_after & (probe <= length), probe, *state)], [])

    start = arrays.full(values.extents, 0, np.int64)
    return loop(step, [start], bits, unroll=True)[0] if rows.spec.shape[-1] else start
