"""Builds the ops that take a shape, in the plain form if it has only numbers."""

from collections.abc import Sequence

from mlir import ir

from baton.errors import ModelError
from baton.ir.dialect import DYNAMIC, ops, shape_of
from baton.ir.index import Idx, offset_of


def _is_plain(data: ir.Value, shape: Sequence[Idx]) -> bool:
    return DYNAMIC not in shape_of(data) and all(isinstance(extent, int) for extent in shape)


def reshape(data: ir.Value, shape: Sequence[Idx]) -> ir.Value:
    if _is_plain(data, shape):
        return ops.reshape(data, newshape=shape, allowzero=True if 0 in shape else None)
    return ops.sized.reshape(data, shape=shape)


def broadcast_to(data: ir.Value, shape: Sequence[Idx]) -> ir.Value:
    build = ops.broadcast_to if _is_plain(data, shape) else ops.sized.broadcast_to
    return build(data, shape=shape)


def take_slice(
    data: ir.Value, begin: Sequence[Idx], shape: Sequence[Idx], strides: Sequence[int]
) -> ir.Value:
    """On each axis, as many positions as `shape` says, from `begin` on."""
    if not _is_plain(data, (*begin, *shape)) or 0 in strides or not shape:
        return ops.sized.slice(data, begin=begin, shape=shape, strides=strides)
    bounds = map(_bounds, map(offset_of, begin), map(offset_of, shape), strides, shape_of(data))
    first, end = zip(*bounds, strict=True)
    return ops.strided_slice(data, begin=first, end=end, strides=strides)


def _bounds(begin: int, length: int, stride: int, extent: int) -> tuple[int, int]:
    """The begin and the end that `strided_slice` needs for these positions."""
    if not length:
        return 0, 0
    last = begin + (length - 1) * stride
    if not (0 <= begin < extent and 0 <= last < extent):
        raise ModelError(f"a slice from {begin} to {last} is outside an axis of {extent}")
    # An end of -1 would count from the other end.
    return begin, last + 1 if stride > 0 else last - 1 if last else -extent - 1
