"""What an op's attributes say about its data's axes. Meanings, lowerings and gradients share it."""

import math
from collections.abc import Sequence
from itertools import accumulate, pairwise
from types import SimpleNamespace
from typing import Any

import numpy as np

from baton.ir.dialect import DYNAMIC, Node, shape_of, spec_of
from baton.ir.dialect.types import flatten, from_type
from baton.ir.index import Idx, ceil_div, clamp, greatest, least

_CUBIC_COEFFICIENT = -0.5

ADAPTIVE_POOLS = {
    f"nn.adaptive_{kind}_pool{rank}d": rank for kind in ("avg", "max") for rank in (1, 2, 3)
}
"""Each with its number of spatial axes."""

FAR = 2**60
"""A bound of a slice that is beyond any extent, yet safe to add to one."""


def reduced_axes(node: Node) -> tuple[int, ...]:
    """The axes over which a reduction or `nn.l2_normalize` works, in rising order."""
    data = spec_of(node.operands[0])
    if node.name.startswith("collapse_sum"):
        new = data.rank - node.spec.rank
        kept = (None,) * new + node.spec.shape
        return tuple(axis for axis, extent in enumerate(data.shape) if extent != kept[axis])
    return selected_axes(data.rank, node.attrs)


def selected_axes(rank: int, attrs: SimpleNamespace) -> tuple[int, ...]:
    """The axes that the attributes `axis` and `exclude` stand for, in rising order."""
    if attrs.axis is None:
        return tuple(range(rank))
    named = {axis % rank for axis in attrs.axis}
    exclude = getattr(attrs, "exclude", False)
    return tuple(axis for axis in range(rank) if (axis in named) != exclude)


def axis_slices(rank: int, attrs: SimpleNamespace) -> list[tuple[slice, int | None]]:
    """What `strided_slice` does to each axis: a slice, and perhaps a limit on its length."""
    slices: list[tuple[slice, int | None]] = [(slice(None), None)] * rank
    begins, ends, strides = (dict(enumerate(x)) for x in (attrs.begin, attrs.end, attrs.strides))
    for i, axis in enumerate(range(rank) if attrs.axes is None else attrs.axes):
        if attrs.slice_mode == "size":
            slices[axis] = slice(begins.get(i), None), ends[i] if ends.get(i, -1) >= 0 else None
        else:
            slices[axis] = slice(begins.get(i), ends.get(i), strides.get(i)), None
    return slices


def slice_ranges(shape: Sequence[int], attrs: SimpleNamespace) -> list[range]:
    """The positions that `strided_slice` keeps of each axis."""
    slices = zip(shape, axis_slices(len(shape), attrs), strict=True)
    return [range(extent)[part][:limit] for extent, (part, limit) in slices]


def slice_bounds(extent: Idx, part: slice, limit: int | None) -> tuple[Idx, Idx, int]:
    """The start, the length and the step of a slice by Python's rules, on any extent."""
    step = max(-FAR, min(part.step or 1, FAR))
    direction, lowest = (1, 0) if step > 0 else (-1, -1)

    def place(bound: int | None, default: int) -> Idx:
        near = default if bound is None else max(-FAR, min(bound, FAR))
        if abs(near) == FAR:
            return lowest if near < 0 else extent + lowest
        return clamp(near + extent if near < 0 else near, lowest, extent + lowest)

    start, stop = place(part.start, -direction * FAR), place(part.stop, direction * FAR)
    length = ceil_div(greatest((stop - start) * direction, 0), abs(step))
    return start, length if limit is None else least(length, limit), step


def reshaped(data: Sequence[Idx], newshape: Sequence[int], allowzero: bool) -> list[Idx]:
    """The shape that `reshape` gives, with each of its special entries worked out."""
    old, entries, shape = list(data), list(newshape), list[Idx]()
    while entries:
        if (entry := entries.pop(0)) == -2:
            shape, old = shape + old, []
            continue
        first = old.pop(0) if old else 1
        if entry == -3:
            shape.append(first * old.pop(0))
        elif entry == -4:
            shape += fill_in([entries.pop(0), entries.pop(0)], first)
        else:
            shape.append(first if entry == 0 and not allowzero else entry)
    return fill_in(shape, math.prod(data))


def fill_in(shape: Sequence[Idx], size: Idx) -> list[Idx]:
    """`shape`, with what is left of `size` in place of a -1."""
    if -1 not in shape:
        return list(shape)
    others = math.prod(extent for extent in shape if extent != -1)
    return [size // greatest(others, 1) if extent == -1 else extent for extent in shape]


def split_ranges(node: Node) -> list[range]:
    """The positions along its axis that each result of `split` holds."""
    extents = [part.shape[node.attrs.axis] for part in flatten(from_type(node.result.type))]
    return [range(*bounds) for bounds in pairwise(accumulate(extents, initial=0))]


def take_axes(node: Node) -> tuple[int, int]:
    """The number of batch axes of `take`, and its axis. Flattened data has the axis 0."""
    data, indices = map(shape_of, node.operands)
    batch, axis = node.attrs.batch_dims, node.attrs.axis
    return batch + len(indices) * (batch < 0), 0 if axis is None else axis % len(data)


def transposed_operands(product: Node) -> tuple[bool, bool]:
    """Whether a matrix product transposes each operand. A dense layer does so with its weight."""
    attrs = vars(product.attrs)
    return attrs.get("transpose_a", False), attrs.get("transpose_b", True)


def last_two_swapped[T](items: tuple[T, ...], is_swapped: bool) -> tuple[T, ...]:
    """A shape or a position in a batch of matrices that may be transposed."""
    return (*items[:-2], items[-1], items[-2]) if is_swapped else items


def stated_extents(node: Node) -> Sequence[int]:
    """What `dyn.reshape` or `dyn.broadcast_to` states of its shape, with -1 for the rest."""
    return [DYNAMIC] * node.spec.rank if node.attrs.extents is None else node.attrs.extents


def adaptive_windows(extent: int, count: int) -> list[range]:
    """What each of the `count` windows of an adaptive pool covers."""
    return [range(p * extent // count, -(-(p + 1) * extent // count)) for p in range(count)]


def upsampling_taps(
    extent: int, count: int, attrs: SimpleNamespace
) -> tuple[np.ndarray, np.ndarray]:
    """For `count` positions along an axis, what `nn.upsampling` reads, and with what weights.

    Both arrays have the shape `(count, taps)`.
    """
    step, parts = (extent - 1, count - 1) if attrs.align_corners else (extent, count)
    parts = max(parts, 1)
    whole, remainder = np.divmod(np.arange(count)[:, None] * step, parts)
    if attrs.method == "nearest_neighbor":
        return whole + (attrs.align_corners & (2 * remainder >= parts)), np.ones(whole.shape)
    weights = interpolation_weights(attrs.method, remainder / parts)
    return np.clip(whole + list(weights), 0, extent - 1), np.hstack(list(weights.values()))


def interpolation_weights(method: str, fraction: Any) -> dict[int, Any]:
    """The weight of the element at each offset, for a point that lies `fraction` past offset 0."""
    if method == "bilinear":
        return {0: 1 - fraction, 1: 1 - (1 - fraction)}
    a = _CUBIC_COEFFICIENT

    def near(x: Any) -> Any:
        return ((a + 2) * x - (a + 3)) * x * x + 1

    def far(x: Any) -> Any:
        return a * (((x - 5) * x + 8) * x - 4)

    return {-1: far(1 + fraction), 0: near(fraction), 1: near(1 - fraction), 2: far(2 - fraction)}
