"""Stages that work along some axes of a tensor."""

import math
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from numpy.typing import DTypeLike

from baton.ir.dialect.types import accumulator_dtype, is_float
from baton.passes.codegen.emit import Idx, Number, ceil_div, choose, least, less, select
from baton.passes.linalg.compute import total
from baton.passes.linalg.tensor import Extents, IRTensor, Position, static_shape

type Term = Callable[[Position], Number]

LONGEST_SUM = 4096
"""The most floats that one accumulator may add up, since its error grows with their number."""


def replaced(items: Sequence[Idx], axes: Iterable[int], values: Iterable[Idx]) -> tuple[Idx, ...]:
    """A shape or a position with `values` at `axes`, which may be negative."""
    result = list(items)
    for axis, value in zip(axes, values, strict=True):
        result[axis] = value
    return tuple(result)


def collapsed(shape: Sequence[Idx], axes: Sequence[int]) -> Extents:
    return replaced(shape, axes, [1] * len(axes))


def count(shape: Sequence[Idx], axes: Sequence[int]) -> Idx:
    return math.prod(shape[axis] for axis in axes)


def sum_dtype(dtype: np.dtype) -> np.dtype:
    """The dtype to sum in. Integers are summed in 64 bits, so that their mean does not wrap."""
    return np.dtype(f"{dtype.kind}8") if dtype.kind in "iu" else accumulator_dtype(dtype)


def reduce_over(
    reduction: Callable[..., IRTensor],
    shape: Extents,
    dtype: DTypeLike,
    axes: Sequence[int],
    term: Term,
) -> IRTensor:
    """Applies a reduction, such as `total`, over `axes` of `shape`, keeping them as extent 1."""
    extents = [shape[axis] for axis in axes]
    return reduction(
        collapsed(shape, axes), dtype, extents, lambda i, k: term(replaced(i, axes, k))
    )


def sum_over(shape: Extents, dtype: DTypeLike, axes: Sequence[int], term: Term) -> IRTensor:
    """The sum over `axes`, which must be in ascending order and are kept as extent 1."""
    terms = count(shape, axes)
    if not is_float(np.dtype(dtype)) or not isinstance(terms, int) or terms <= LONGEST_SUM:
        return reduce_over(total, shape, dtype, axes, term)
    blocks = _sum_blocks(shape, dtype, axes, term)
    return sum_over(blocks.shape, dtype, axes, blocks.__getitem__)


def _sum_blocks(shape: Extents, dtype: DTypeLike, axes: Sequence[int], term: Term) -> IRTensor:
    """Sums over as many inner axes as fit in a block, and over pieces of the next one."""
    room, outer, inner = LONGEST_SUM, list(axes), list[int]()
    while (extent := static_shape(shape[outer[-1]])[0]) <= room:
        room //= extent
        inner.insert(0, outer.pop())
    cut = outer[-1]
    piece = next((n for n in range(room, room // 8, -1) if extent % n == 0), room)

    def masked(i: Position, k: Position) -> Number:
        along = i[cut] * piece + k[0]
        value = term(replaced(i, [cut, *inner], [least(along, extent - 1), *k[1:]]))
        return select(less(along, extent), value, 0)

    blocks = replaced(collapsed(shape, inner), [cut], [ceil_div(extent, piece)])
    return total(blocks, dtype, [piece, *(shape[axis] for axis in inner)], masked)


def piecewise(index: Idx, starts: Sequence[Idx], piece: Callable[[int], Number]) -> Number:
    """`piece(n)` for the last `n` that starts at or before `index`. Only that one runs."""

    def search(low: int, high: int) -> Number:
        if high - low == 1:
            return piece(low)
        middle = (low + high) // 2
        is_before = less(index, starts[middle])
        return choose(is_before, lambda: search(low, middle), lambda: search(middle, high))

    return search(0, len(starts))
