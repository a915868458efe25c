"""Operators that rearrange, join, cut or index tensors."""

import itertools
import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from baton import tir
from baton.errors import ModelError, UnsupportedError
from baton.ir.composing import arrays
from baton.ir.composing.checks import assume_same
from baton.ir.composing.tensor import Extent, Tensor, apply, to_extent, to_formulas
from baton.ir.geometry import FAR, fill_in
from baton.relax.block_builder import BlockBuilder
from baton.relax.expr import Call, Expr
from baton.relax.operators import Axes, Ints, Prims, Tensors, operator
from baton.relax.probing import Shape


@operator("reshape")
def reshape_exactly(x: Tensor, shape: Shape) -> Tensor:
    """As `reshape`, but a 0 is an extent like any other."""
    if any(isinstance(extent, int) and extent < 0 for extent in shape):
        raise ModelError("the shape has a negative extent")
    if sum(isinstance(extent, Tensor) for extent in shape) == 1 and not to_formulas(*shape):
        # `arrays.reshape` would trust the one open extent to be whatever is left.
        extents = arrays.static_extents(shape)
        return apply("dyn.reshape", x, arrays.to_vector(shape), extents=extents)
    return arrays.reshape(x, shape)


def reshape(x: Expr, shape: Any) -> Call:
    """A 0 in `shape` copies the extent of `x`, and one -1 takes whatever is left."""
    call = reshape_exactly(x, shape)
    given = [] if isinstance(shape, Expr) else list(call.args[1])
    if all(extent not in (0, -1) for extent in given):
        return call
    old = getattr(BlockBuilder().normalize(x).struct_info, "extents", None)
    if old is None:
        raise ModelError("reshape needs the shape of its operand to resolve a 0 or a -1")
    if given.count(-1) > 1 or 0 in given[len(old) :]:
        raise ModelError(f"cannot reshape {list(old)} to {given}")
    new: list[Any] = [
        tir.formula_of(old[i] if extent == 0 else extent) for i, extent in enumerate(given)
    ]
    if -1 in new:
        # What both shapes have cancels, which a division by a symbol that may be 0 would not do.
        left, right = Counter(map(tir.formula_of, old)), Counter(new)
        rest = [*(right - left).elements()]
        new[new.index(-1)] = fill_in(rest, math.prod((left - right).elements()))[rest.index(-1)]
    return reshape_exactly(x, [tir.extent_of(each) for each in new])


@operator("flatten")
def flatten(x: Tensor) -> Tensor:
    return arrays.merge_axes(x, 0)


@operator("expand_dims")
def expand_dims(x: Tensor, axis: Ints) -> Tensor:
    """`axis` lists positions in the result."""
    return arrays.unsqueeze(x, *axis)


@operator("squeeze")
def squeeze(x: Tensor, axis: Axes = None) -> Tensor:
    if axis is None and not x.spec.is_static:
        raise UnsupportedError("squeeze needs its axes to be named where an extent is a symbol")
    ones = [position for position, extent in enumerate(x.spec.shape) if extent == 1]
    return arrays.squeeze(x, *(ones if axis is None else axis))


@operator("permute_dims")
def permute_dims(x: Tensor, axes: Axes = None) -> Tensor:
    order = range(x.rank)[::-1] if axes is None else axes
    return arrays.transpose(x, arrays.normal_axes(order, x.rank))


@operator("flip")
def flip(data: Tensor, axis: int) -> Tensor:
    return arrays.flip(data, axis)


@operator("broadcast_to")
def broadcast_to(x: Tensor, shape: Shape) -> Tensor:
    return arrays.broadcast_to(x, shape)


@operator("tile")
def tile(data: Tensor, repeats: Ints) -> Tensor:
    return apply("tile", data, reps=repeats)


@operator("repeat")
def repeat(data: Tensor, repeats: int, axis: int | None = None) -> Tensor:
    data = arrays.merge_axes(data, 0) if axis is None else data
    return apply("repeat", data, repeats=repeats, axis=axis or 0)


@operator("concat")
def concat(tensors: Tensors, axis: int | None = 0) -> Tensor:
    """Without an axis, the tensors are flattened first."""
    if axis is None:
        tensors, axis = [arrays.merge_axes(each, 0) for each in tensors], 0
    first, joined = tensors[0].extents, arrays.normal_axis(axis, tensors[0].rank)
    for other in tensors[1:]:
        for position, pair in enumerate(zip(first, other.extents, strict=False)):
            if position != joined and any(isinstance(extent, Tensor) for extent in pair):
                assume_same(*pair)
    return apply("concatenate", tensors, axis=axis)


def _settle_cuts(attrs: dict[str, Any]) -> None:
    attrs["indices_or_sections"] = np.asarray(attrs["indices_or_sections"], int).tolist()


@operator("split", _settle_cuts)
def split(x: Tensor, indices_or_sections: Any, axis: int = 0) -> list[Tensor]:
    """The sizes of sections round up, and the last takes the rest."""
    extent = x.extent(arrays.normal_axis(axis, x.rank))
    if isinstance(indices_or_sections, Sequence):
        cuts = [_clamped(cut, 0, extent) for cut in indices_or_sections]
    elif indices_or_sections < 1:
        raise ModelError("the number of sections must be positive")
    else:
        size = (extent + (indices_or_sections - 1)) // indices_or_sections
        cuts = [_clamped(size * part, 0, extent) for part in range(1, indices_or_sections)]
    return [_between(x, axis, *bounds, 1) for bounds in itertools.pairwise([0, *cuts, extent])]


@operator("strided_slice")
def strided_slice(
    x: Tensor,
    axes: Prims,
    begin: Prims,
    end: Prims,
    strides: Prims | None = None,
    assume_inbound: bool = False,
) -> Tensor:
    """A slice by Python's rules. With `assume_inbound`, symbolic bounds are taken as they are."""
    strides = [1] * len(axes) if strides is None else strides
    if not len(axes) == len(begin) == len(end) == len(strides):
        raise ModelError("axes, begin, end and strides must have the same length")
    if not all(isinstance(each, int) for each in (*axes, *strides)):
        raise UnsupportedError("the axes and the strides of a slice must be numbers")
    if 0 in strides:
        raise ModelError("a stride is 0")
    for axis, *bounds, step in zip(
        arrays.normal_axes(axes, x.rank), begin, end, strides, strict=True
    ):
        start, stop = (_position(n, x.extent(axis), step, assume_inbound) for n in bounds)
        x = _between(x, axis, start, stop, step)
    return x


def _position(bound: Extent, extent: Extent, step: int, is_inbound: bool) -> Extent:
    """Where a bound of a slice lies: counted from the end if negative, and then clamped."""
    lowest = 0 if step > 0 else -1
    if isinstance(bound, Tensor):
        bound = arrays.cast(bound, np.int64)
        bound = bound if is_inbound else arrays.where(bound < 0, bound + extent, bound)
    elif abs(bound) >= FAR:
        return lowest if bound < 0 else extent + lowest
    elif bound < 0:
        bound = extent + bound
    is_trusted = is_inbound and Tensor in (type(bound), type(extent))
    return bound if is_trusted else _clamped(bound, lowest, extent + lowest)


def _clamped(value: Extent, low: int, high: Extent) -> Extent:
    return arrays.to_extents(arrays.clip(arrays.as_tensor(value), low, high))[0]


def _between(x: Tensor, axis: int, start: Extent, stop: Extent, step: int) -> Tensor:
    """The elements at `range(start, stop, step)`, all of which exist."""
    if known := to_formulas(start, stop):
        length = to_extent(arrays.count_steps(known[0], known[1], step))
        return arrays.section(x, axis, to_extent(known[0]), length, step)
    return arrays.take(x, apply("arange", *map(arrays.as_tensor, (start, stop, step))), axis)


@operator("take")
def take(x: Tensor, indices: Tensor, axis: int | None = None) -> Tensor:
    """An index that is out of range is an error of the run."""
    if axis is None and x.rank != 1:
        raise ModelError("it needs an axis, unless the data has rank 1")
    return arrays.take(x, indices, axis or 0)


@operator("shape_of")
def shape_of(expr: Tensor) -> Shape:
    return Shape(expr.extents)


@operator("shape_to_tensor")
def shape_to_tensor(expr: Shape) -> Tensor:
    return arrays.to_vector(expr)


@operator("tensor_to_shape")
def tensor_to_shape(expr: Tensor) -> Shape:
    if expr.rank != 1 or expr.dtype.kind not in "iu":
        raise ModelError("a shape is a vector of integers")
    return Shape(arrays.to_extents(expr))
