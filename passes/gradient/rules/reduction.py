"""Ops that reduce over some axes, or accumulate along one."""

import math

from baton.expr.nodes import Call, Expr
from baton.ir.geometry import selected_axes
from baton.passes.gradient.rules.registry import converted, dtype, gradient, number, op, rank, shape


def _axes(z: Call) -> list[int]:
    return list(selected_axes(rank(z.args[0]), z.attrs))


def _with_axes(z: Call, reduced: Expr) -> Expr:
    """What has the result's shape, with the reduced axes back as 1."""
    for axis in () if z.attrs.keepdims else _axes(z):
        reduced = op.expand_dims(reduced, axis=axis)
    return reduced


def _count(x: Expr, axes: list[int], less: int = 0) -> Expr:
    """How many elements the axes hold, `less` some."""
    if x.checked_type.spec.is_static:
        return number(math.prod(shape(x)[axis] for axis in axes) - less, x)
    return op.sum(op.ones_like(x), axis=axes, keepdims=True) - number(less, x)


@gradient("sum")
def total(z: Call, g: Expr, x: Expr) -> Expr:
    return op.broadcast_to_like(_with_axes(z, g), x)


@gradient("collapse_sum_to", "collapse_sum_like")
def collapse_sum(z: Call, g: Expr, x: Expr, *_: Expr) -> Expr:
    return op.broadcast_to_like(g, x)


@gradient("mean")
def mean(z: Call, g: Expr, x: Expr) -> Expr:
    return op.broadcast_to_like(_with_axes(z, g) / _count(x, _axes(z)), x)


@gradient("max", "min")
def extremum(z: Call, g: Expr, x: Expr) -> Expr:
    return shared_by_ties(_with_axes(z, z), _with_axes(z, g), x, _axes(z))


def shared_by_ties(best: Expr, g: Expr, x: Expr, axes: list[int]) -> Expr:
    """`g` in equal parts for the elements of `x` that equal `best`."""
    is_best = op.equal(x, best)
    ties = op.sum(is_best.astype(dtype(x)), axis=axes, keepdims=True)
    return op.where(is_best, g / ties, number(0, x))


@gradient("prod")
def product(z: Call, g: Expr, x: Expr) -> Expr:
    # The product of the other elements: those before each, times those after, axis by axis.
    others, rest = _with_axes(z, g), x
    for axis in _axes(z):
        before = op.cumprod(rest, axis=axis, exclusive=True)
        others = others * before * op.cumprod(rest, axis=axis, exclusive=True, reverse=True)
        rest = op.prod(rest, axis=axis, keepdims=True)
    return others


@gradient("variance")
def variance(z: Call, g: Expr, x: Expr, center: Expr) -> list[Expr]:
    weight = number(2, x) * _with_axes(z, g) / _count(x, _axes(z), int(z.attrs.unbiased))
    of_data = weight * (x - center)
    return [of_data, -op.collapse_sum_like(of_data, center)]


@gradient("nn.cross_entropy", "nn.cross_entropy_with_logits")
def cross_entropy(z: Call, g: Expr, x: Expr, y: Expr) -> list[Expr]:
    weight = -g / _count(x, [0])
    if z.op.name == "nn.cross_entropy":
        return [weight * y / x, weight * op.log(x)]
    return [weight * y, weight * x]


def _sums_from_end(z: Call, terms: Expr) -> Expr:
    axis, reverse = z.attrs.axis or 0, not z.attrs.reverse
    return op.cumsum(terms, axis=axis, exclusive=z.attrs.exclusive, reverse=reverse)


@gradient("cumsum")
def cumulative_sum(z: Call, g: Expr, x: Expr) -> Expr:
    return op.reshape_like(converted(_sums_from_end(z, g), z, x), x)


@gradient("cumprod")
def cumulative_product(z: Call, g: Expr, x: Expr) -> Expr:
    # A zero cannot be divided out. The first gets the products with 1 in its place; later ones, 0.
    data, axis = op.reshape_like(converted(x, x, z), z), z.attrs.axis or 0
    zero, one = number(0, z), number(1, z)
    is_zero = op.equal(data, zero)
    along = {"axis": axis, "reverse": z.attrs.reverse}
    is_first = op.logical_and(is_zero, op.equal(op.cumsum(is_zero.astype(dtype(z)), **along), one))
    skipping = op.cumprod(op.where(is_first, one, data), exclusive=z.attrs.exclusive, **along)
    divided = _sums_from_end(z, g * z) / op.where(is_zero, one, data)
    found = op.where(is_first, _sums_from_end(z, g * skipping), divided)
    return op.reshape_like(converted(found, z, x), x)
