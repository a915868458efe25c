"""Matrix products."""

import math
from collections.abc import Callable

from baton.expr.nodes import Call, Expr
from baton.ir.dialect import DYNAMIC
from baton.passes.gradient.rules.registry import converted, gradient, op, rank, reshape, shape


def _as_matrix(tensor: Expr, like: Expr) -> Expr:
    """`tensor`, which has the shape of `like`, with one axis in place of all but the last."""
    if rank(like) == 2:
        return tensor
    *rows, columns = shape(like)
    return reshape(tensor, [math.prod(rows), columns])


def _fitted(z: Call, *contributions: Expr) -> list[Expr]:
    pairs = zip(contributions, z.args, strict=True)
    return [op.collapse_sum_like(converted(each, z, arg), arg) for each, arg in pairs]


@gradient("nn.dense")
def dense(z: Call, g: Expr, x: Expr, w: Expr) -> list[Expr]:
    depth = w.checked_type.spec.shape[1]
    units = None if depth == DYNAMIC else depth
    of_data = op.nn.dense(g, op.transpose(w), units=units)
    columns = op.transpose(_as_matrix(g, z)), op.transpose(_as_matrix(x, x))
    return _fitted(z, of_data, op.nn.dense(*columns, units=units))


def _of_factors(
    product: Callable[..., Expr], g: Expr, a: Expr, b: Expr, flips: tuple[bool, bool], dtype: str
) -> list[Expr]:
    def times(left: Expr, flip_left: bool, right: Expr, flip_right: bool) -> Expr:
        return product(left, right, transpose_a=flip_left, transpose_b=flip_right, out_dtype=dtype)

    flip_a, flip_b = flips
    return [
        times(b, flip_b, g, True) if flip_a else times(g, False, b, not flip_b),
        times(g, True, a, flip_a) if flip_b else times(a, not flip_a, g, False),
    ]


@gradient("nn.batch_matmul")
def batch_matmul(z: Call, g: Expr, a: Expr, b: Expr) -> list[Expr]:
    flips = z.attrs.transpose_a, z.attrs.transpose_b
    return _fitted(z, *_of_factors(op.nn.batch_matmul, g, a, b, flips, z.checked_type.dtype))


@gradient("nn.matmul")
def matmul(z: Call, g: Expr, a: Expr, b: Expr) -> list[Expr]:
    flips, dtype = (z.attrs.transpose_a, z.attrs.transpose_b), z.checked_type.dtype
    if rank(a) == 2:
        return _fitted(z, *_of_factors(op.nn.matmul, g, a, b, flips, dtype))
    swap = [*range(rank(a) - 2), rank(a) - 1, rank(a) - 2]
    plain = op.transpose(a, axes=swap) if flips[0] else a
    rows = _as_matrix(g, z), reshape(plain, [math.prod(shape(z)[:-1]), shape(b)[flips[1]]])
    of_a, of_b = _of_factors(op.nn.matmul, *rows, b, (False, flips[1]), dtype)
    of_a = op.reshape_like(of_a, plain)
    return _fitted(z, op.transpose(of_a, axes=swap) if flips[0] else of_a, of_b)
