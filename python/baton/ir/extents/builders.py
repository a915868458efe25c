"""Builds the ops that take a shape, in the plain form if it has only numbers."""

from collections.abc import Sequence

from mlir import ir

from baton.ir.dialect import DYNAMIC, ops, shape_of
from baton.ir.index import Idx


def _is_plain(data: ir.Value, shape: Sequence[Idx]) -> bool:
    return DYNAMIC not in shape_of(data) and all(isinstance(extent, int) for extent in shape)


def reshape(data: ir.Value, shape: Sequence[Idx]) -> ir.Value:
    if _is_plain(data, shape):
        return ops.reshape(data, newshape=shape, allowzero=True if 0 in shape else None)
    return ops.sized.reshape(data, shape=shape)


def broadcast_to(data: ir.Value, shape: Sequence[Idx]) -> ir.Value:
    build = ops.broadcast_to if _is_plain(data, shape) else ops.sized.broadcast_to
    return build(data, shape=shape)
