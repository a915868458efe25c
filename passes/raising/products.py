"""Raises sums of products to matrix products."""

import numpy as np
from mlir import ir

from baton.ir.dialect import constant_value, dtype_of, ops, producer
from baton.ir.dialect.types import is_float
from baton.passes.raising.arithmetic import cast
from baton.passes.raising.terms import Loops, Term

_INT16 = np.dtype(np.int16)
# A byte less a zero point up to this size is an int16.
_LARGEST_ZERO_POINT = 2**14


def narrow_factors(left: Term, right: Term) -> tuple[Term, Term, str]:
    """The factors as they were before they were widened, and the `out_dtype` that does that."""
    dtype, (a, b) = dtype_of(left.value), (_narrowed(each.value) for each in (left, right))
    kinds = dtype_of(a), dtype_of(b)
    are_bytes = not is_float(dtype) and all(each.itemsize == 1 for each in kinds)
    if kinds[0] != kinds[1] and not are_bytes:
        common = _INT16 if all(np.can_cast(x, _INT16) for x in kinds) else dtype
        a, b = cast(a, common), cast(b, common)
    return Term(a, left.axes), Term(b, right.axes), "" if dtype_of(a) == dtype else dtype.name


def _narrowed(value: ir.Value) -> ir.Value:
    dtype = dtype_of(value)
    if node := producer(value, "cast"):
        source = dtype_of(node.operands[0])
        is_wider = source.itemsize < dtype.itemsize and is_float(source) == is_float(dtype)
        return node.operands[0] if is_wider and source != np.bool else value
    if dtype == np.int32 and (node := producer(value, "subtract")):
        data, zero = _narrowed(node.operands[0]), constant_value(node.operands[1])
        is_small = zero is not None and not zero.ndim and abs(int(zero)) <= _LARGEST_ZERO_POINT
        if is_small and dtype_of(data).itemsize == 1:
            return ops.subtract(cast(data, _INT16), ops.constant(zero, _INT16)) if zero else data
    return value


def multiply_matrices(loops: Loops, left: Term, right: Term) -> Term | None:
    """The sum as a matrix product, or None if neither factor has a use in several results."""
    output = [axis for axis in loops.output if axis != 0]
    own = [axis for axis in output if (axis in left.axes) != (axis in right.axes)]
    if not own or not all(axis in left.axes and axis in right.axes for axis in loops.reduced):
        return None
    left, right, dtype = narrow_factors(*((right, left) if own[-1] in left.axes else (left, right)))
    batch = [axis for axis in output if axis in left.axes and axis in right.axes]
    rows, columns = ([axis for axis in own if axis in x.axes] for x in (left, right))
    depth = [axis for axis in left.axes if axis in loops.reduced]
    is_transposed = right.varying[-1] in depth
    matrix = [columns, depth] if is_transposed else [depth, columns]
    attrs = {"transpose_b": is_transposed, "out_dtype": dtype}
    if batch:
        a, b = loops.arrange(left, [batch, rows, depth]), loops.arrange(right, [batch, *matrix])
        return loops.separate(ops.nn.batch_matmul(a, b, **attrs), [batch, rows, columns])
    # With the result's own rank, no reshape comes between the product and what follows it.
    leading = [[axis] for axis in loops.output[:-1] if axis == 0 or axis in rows] or [rows]
    a, b = loops.arrange(left, [*leading, depth]), loops.arrange(right, matrix)
    return loops.separate(ops.nn.matmul(a, b, **attrs), [*leading, columns])
