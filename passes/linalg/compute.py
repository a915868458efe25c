"""The building blocks of lowerings. Each function adds one stage, and returns its tensor.

A matrix product is `contract((m, n), dtype, (k,), lambda i, r: (a[i[0], *r], b[*r, i[1]]))`. Stages
are cheap: a back end computes an elementwise one inside its user where it can.
"""

import functools
import math
from collections.abc import Callable, Sequence

import numpy as np
from mlir import ir
from mlir.dialects import tensor as tensor_dialect
from numpy.typing import DTypeLike

from baton.ir.dialect.types import accumulator_dtype, value_range
from baton.ir.sizes import is_unwieldy, joint_extent
from baton.passes.codegen.emit import (
    Idx,
    Index,
    Number,
    Operand,
    compare,
    fma,
    maximum,
    number,
)
from baton.passes.codegen.emit.addressing import as_size, index_value
from baton.passes.codegen.emit.scope import create, inside, perform
from baton.passes.linalg.checks import require, require_equal
from baton.passes.linalg.generic import build_generic, empty, filled
from baton.passes.linalg.tensor import Extents, IRTensor, Position, tensor_type


def compute(
    shape: Sequence[Idx], dtype: DTypeLike, body: Callable[[Position], Operand]
) -> IRTensor:
    """The tensor whose element at `i` is `body(i)`, converted to `dtype`."""
    output = empty(shape, np.dtype(dtype))
    return build_generic([output], (), lambda i, _k, _current: [body(i)])[0]


def elementwise(dtype: DTypeLike, body: Callable[..., Operand], *tensors: IRTensor) -> IRTensor:
    """Applies `body` to the tensors' elements, with NumPy's broadcasting."""
    shape = broadcast_shape(*tensors)
    return compute(shape, dtype, lambda i: body(*(tensor.broadcast_at(i) for tensor in tensors)))


def convert(tensor: IRTensor, dtype: DTypeLike) -> IRTensor:
    return tensor if tensor.dtype == dtype else compute(tensor.shape, dtype, tensor.__getitem__)


def reduce_many(
    shape: Sequence[Idx],
    starts: Sequence[tuple[DTypeLike, float]],
    extents: Sequence[Idx],
    step: Callable[[Position, Position, list[Number]], Sequence[Operand]],
) -> list[IRTensor]:
    """For each `i`: from each (dtype, start), `state = step(i, k, state)` for `k` in `extents`.

    The steps run in order, except that a back end may reorder a plain sum, product, maximum or
    minimum that has one accumulator.
    """
    outputs = [filled(shape, np.dtype(dtype), start) for dtype, start in starts]
    # The op needs a reduction loop, or it would look as if its start did not matter.
    loops = tuple(extents) or (1,)
    return build_generic(outputs, loops, lambda i, k, state: step(i, k[: len(extents)], state))


def reduce(
    shape: Sequence[Idx],
    dtype: DTypeLike,
    extents: Sequence[Idx],
    start: float,
    step: Callable[[Position, Position, Number], Operand],
) -> IRTensor:
    """`reduce_many` with one accumulator. For a half float, it and the result are float32."""
    starts = [(accumulator_dtype(np.dtype(dtype)), start)]
    return reduce_many(shape, starts, extents, lambda i, k, state: [step(i, k, *state)])[0]


def total(
    shape: Sequence[Idx],
    dtype: DTypeLike,
    extents: Sequence[Idx],
    term: Callable[[Position, Position], Number],
) -> IRTensor:
    """The sum of `term(i, k)` over `k`."""
    return reduce(shape, dtype, extents, 0, lambda i, k, s: s + term(i, k).astype(s.dtype))


def largest(
    shape: Sequence[Idx],
    dtype: DTypeLike,
    extents: Sequence[Idx],
    term: Callable[[Position, Position], Number],
) -> IRTensor:
    """The maximum of `term(i, k)` over `k`."""
    lowest, _ = value_range(np.dtype(dtype))
    return reduce(shape, dtype, extents, lowest, lambda i, k, best: maximum(best, term(i, k)))


def contract(
    shape: Sequence[Idx],
    dtype: DTypeLike,
    extents: Sequence[Idx],
    factors: Callable[[Position, Position], tuple[Number, Number]],
) -> IRTensor:
    """The sum over `k` of the product of `factors(i, k)`, each first converted to `dtype`."""

    def step(i: Position, k: Position, partial: Number) -> Number:
        a, b = (
            factor if factor.dtype == partial.dtype else factor.astype(dtype).astype(partial.dtype)
            for factor in factors(i, k)
        )
        return fma(a, b, partial)

    return convert(reduce(shape, dtype, extents, 0, step), dtype)


def reshape(tensor: IRTensor, shape: Sequence[Idx]) -> IRTensor:
    """The same elements in the same order. It costs nothing."""
    if tuple(shape) == tensor.shape:
        return tensor
    result_type = tensor_type(shape, tensor.dtype)
    require_equal(math.prod(shape), math.prod(tensor.shape), "the number of elements would change")
    shape_type = ir.RankedTensorType.get([len(shape)], ir.IndexType.get())
    extents = create("tensor.from_elements", shape_type, *map(index_value, shape))
    value = create("tensor.reshape", result_type, tensor.value, extents)
    return tensor.viewed(value, tuple(shape))


def pad(tensor: IRTensor, widths: Sequence[tuple[int, int]], value: float) -> IRTensor:
    """`value` before and after each axis, by amounts that are not negative."""
    if not any(map(any, widths)):
        return tensor
    shape = tuple(low + n + high for n, (low, high) in zip(tensor.shape, widths, strict=True))
    lows, highs = map(list, zip(*widths, strict=True))
    op = tensor_dialect.PadOp(tensor_type(shape, tensor.dtype), tensor.value, [], [], lows, highs)
    with inside(op.region.blocks.append(*[ir.IndexType.get()] * tensor.rank), isolated=True):
        perform("tensor.yield", number(value, tensor.dtype).value)
    return IRTensor(op.result, shape, tensor.dtype)


def computed_size(scalar: IRTensor) -> Idx:
    """The integer in a tensor, as a size of its own. It must not be negative."""
    return as_size(index_value(scalar[()].to_index()))


def broadcast_shape(*tensors: IRTensor) -> Extents:
    rank = max(tensor.rank for tensor in tensors)
    padded = [(1,) * (rank - tensor.rank) + tensor.shape for tensor in tensors]
    return tuple(map(broadcast_extent, zip(*padded, strict=True)))


def broadcast_extent(extents: Sequence[Idx]) -> Idx:
    distinct = list(dict.fromkeys(extent for extent in extents if extent != 1))
    if len(distinct) < 2:
        return distinct[0] if distinct else 1
    joint = functools.reduce(joint_extent, distinct)
    if is_unwieldy(formula := joint):
        joint = computed_size(compute((), np.int64, lambda _: number(formula)))
    for extent in distinct:
        if isinstance(extent, Index):
            fits = compare("==", extent, 1) | compare("==", extent, joint)
            require(fits, "shapes do not broadcast")
    return joint
