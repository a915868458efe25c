"""Norms, and the loss on their results."""

import numpy as np

from baton.ir.composing import arrays
from baton.ir.composing.arrays import (
    cast,
    equal,
    normal_axis,
    reshape,
    take,
    unsqueeze,
    where,
    widen,
)
from baton.ir.composing.checks import checked_shape, non_negative
from baton.ir.composing.tensor import Tensor, apply, size_of
from baton.ir.decompositions.registry import Attrs, decomposition


@decomposition("nn.fast_softmax")
def fast_softmax(attrs: Attrs, x: Tensor) -> Tensor:
    return apply("nn.softmax", x, axis=attrs.axis)


def local_response_norm(
    x: Tensor, axis: int, size: int, bias: float, alpha: float, beta: float
) -> Tensor:
    extents, padding = x.extents, [(size - 1) // 2, 0, size // 2, 0]
    before, after = size_of(extents[:axis]), size_of(extents[axis + 1 :])
    squares = reshape(x * x, [before, 1, extents[axis], after])
    means = apply(
        "nn.avg_pool2d", squares, pool_size=[size, 1], padding=padding, count_include_pad=True
    )
    return x / apply("power", bias + alpha * reshape(means, extents), beta)


@decomposition("nn.lrn")
def _local_response_norm(attrs: Attrs, x: Tensor) -> Tensor:
    axis = normal_axis(attrs.axis, x.rank)
    return local_response_norm(widen(x), axis, attrs.size, attrs.bias, attrs.alpha, attrs.beta)


def nll_loss(
    x: Tensor, targets: Tensor, weights: Tensor | None, reduction: str, ignored: int | None
) -> Tensor:
    axis, targets = int(x.rank > 1), cast(targets, np.int64)

    def counted(values: Tensor) -> Tensor:
        return values if ignored is None else where(equal(targets, ignored), 0, values)

    def total(values: Tensor) -> Tensor:
        return arrays.reduce("sum", values, range(values.rank))

    classes = non_negative(counted(targets))
    losses = -arrays.squeeze(apply("gather", x, unsqueeze(classes, axis), axis=axis), axis)
    if weights is None:
        shares = arrays.full(targets.extents, 1, x.dtype)
    else:
        shares = take(weights, classes, 0)
        losses *= shares
    losses = counted(losses) if reduction == "none" else total(counted(losses))
    return losses / total(counted(shares)) if reduction == "mean" else losses


@decomposition("nn.nll_loss")
def _nll_loss(attrs: Attrs, x: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    extents = [*x.extents]
    weights = checked_shape(weights, [extents.pop(int(x.rank > 1))])
    targets = checked_shape(targets, extents)
    return nll_loss(widen(x), targets, widen(weights), attrs.reduction, attrs.ignore_index)
