"""Softmax, the norms and dropout."""

from collections.abc import Callable, Sequence

from baton.ir.dialect import Node
from baton.ir.dialect.types import accumulator_dtype
from baton.ir.geometry import reduced_axes
from baton.passes.codegen.emit import Number, call, maximum, select
from baton.passes.linalg.axes import Term, count, reduce_over, replaced, sum_over
from baton.passes.linalg.checks import require_channels
from baton.passes.linalg.compute import compute, elementwise, largest, reshape
from baton.passes.linalg.registry import Lowered, lowering
from baton.passes.linalg.tensor import IRTensor, Position, static_shape


@lowering("nn.softmax", "nn.log_softmax")
def softmax(node: Node, x: IRTensor) -> IRTensor:
    axes = [node.attrs.axis % x.rank]
    peaks = reduce_over(largest, x.shape, x.dtype, axes, x.__getitem__)

    def shifted(i: Position) -> Number:
        return x[i] - peaks.broadcast_at(i)

    if node.name == "nn.softmax":
        powers = compute(x.shape, peaks.dtype, lambda i: call("math.exp", shifted(i)))
        sums = sum_over(x.shape, x.dtype, axes, powers.__getitem__)
        factor = _per_row(sums, lambda total: 1 / total)
        return compute(x.shape, x.dtype, lambda i: powers[i] * factor(i))

    # The peak's 1 stays out of the sum, or a log-probability near 0 would round to 0.
    def lesser_power(i: Position) -> Number:
        return select(shifted(i) >= 0, 0, call("math.exp", shifted(i)))

    rest = sum_over(x.shape, x.dtype, axes, lesser_power)
    ties = sum_over(x.shape, x.dtype, axes, lambda i: (shifted(i) >= 0).astype(peaks.dtype))
    logarithms = elementwise(rest.dtype, lambda r, n: call("math.log1p", r + (n - 1)), rest, ties)
    return compute(x.shape, x.dtype, lambda i: shifted(i) - logarithms.broadcast_at(i))


def _per_row(sums: IRTensor, function: Callable[[Number], Number]) -> Term:
    """Applies `function` to each sum in a separate stage, so that it runs once for each row."""
    return elementwise(sums.dtype, function, sums).broadcast_at


def _mean(x: IRTensor, axes: Sequence[int], term: Term) -> Term:
    sums = sum_over(x.shape, x.dtype, axes, term)
    return _per_row(sums, lambda total: total / count(x.shape, axes))


def _inverse_rms(x: IRTensor, axes: Sequence[int], term: Term, epsilon: float) -> Term:
    sums = sum_over(x.shape, x.dtype, axes, _squared(term))
    return _per_row(sums, lambda total: _rsqrt(total / count(x.shape, axes) + epsilon))


def _squared(term: Term) -> Term:
    def square(i: Position) -> Number:
        value = term(i)
        return value * value

    return square


def _rsqrt(x: Number) -> Number:
    return 1 / call("math.sqrt", x)


def _standardized(x: IRTensor, axes: Sequence[int], epsilon: float) -> Term:
    def shifted(i: Position) -> Number:
        # Measured from one of the values, a large mean loses nothing to rounding.
        return x[i] - x[replaced(i, axes, [0] * len(axes))]

    def deviation(i: Position) -> Number:
        return shifted(i) - mean(i)

    mean = _mean(x, axes, shifted)
    factor = _inverse_rms(x, axes, deviation, epsilon)
    return lambda i: deviation(i) * factor(i)


def _affine(node: Node, x: IRTensor, normal: Term, gamma: IRTensor, beta: IRTensor) -> IRTensor:
    require_channels(x.shape[node.attrs.axis], gamma.shape, beta.shape)

    def element(i: Position) -> Number:
        channel = i[node.attrs.axis]
        scaled = normal(i) * gamma[channel] if node.attrs.scale else normal(i)
        return scaled + beta[channel] if node.attrs.center else scaled

    return compute(x.shape, x.dtype, element)


@lowering("nn.batch_norm")
def batch_norm(
    node: Node, x: IRTensor, gamma: IRTensor, beta: IRTensor, mean: IRTensor, variance: IRTensor
) -> Lowered:
    require_channels(x.shape[node.attrs.axis], mean.shape, variance.shape)
    factors = elementwise(
        accumulator_dtype(x.dtype), lambda v: _rsqrt(v + node.attrs.epsilon), variance
    )

    def normal(i: Position) -> Number:
        channel = i[node.attrs.axis]
        return (x[i] - mean[channel]) * factors[channel]

    return _affine(node, x, normal, gamma, beta), mean, variance


@lowering("nn.layer_norm", "nn.instance_norm")
def norm(node: Node, x: IRTensor, gamma: IRTensor, beta: IRTensor) -> IRTensor:
    axis = node.attrs.axis % x.rank
    axes = [axis] if node.name == "nn.layer_norm" else [a for a in range(1, x.rank) if a != axis]
    return _affine(node, x, _standardized(x, axes, node.attrs.epsilon), gamma, beta)


@lowering("nn.group_norm")
def group_norm(node: Node, x: IRTensor, gamma: IRTensor, beta: IRTensor) -> IRTensor:
    axis, groups = node.attrs.axis % x.rank, node.attrs.num_groups
    size = static_shape(x.shape[axis])[0] // groups
    grouped = reshape(x, (*x.shape[:axis], groups, size, *x.shape[axis + 1 :]))
    term = _standardized(grouped, range(axis + 1, grouped.rank), node.attrs.epsilon)
    normal = reshape(compute(grouped.shape, accumulator_dtype(x.dtype), term), x.shape)
    return _affine(node, x, normal.__getitem__, gamma, beta)


@lowering("nn.rms_norm")
def rms_norm(node: Node, x: IRTensor, gamma: IRTensor) -> IRTensor:
    axis = node.attrs.axis % x.rank
    require_channels(x.shape[axis], gamma.shape)
    factor = _inverse_rms(x, [axis], x.__getitem__, node.attrs.epsilon)
    return compute(x.shape, x.dtype, lambda i: x[i] * factor(i) * gamma[i[axis]])


@lowering("nn.l2_normalize")
def l2_normalize(node: Node, x: IRTensor) -> IRTensor:
    squares = sum_over(x.shape, x.dtype, reduced_axes(node), _squared(x.__getitem__))
    factor = _per_row(squares, lambda total: _rsqrt(maximum(total, node.attrs.eps)))
    return compute(x.shape, x.dtype, lambda i: x[i] * factor(i))


@lowering("nn.dropout")
def dropout(node: Node, x: IRTensor) -> Lowered:
    return x, compute(x.shape, x.dtype, lambda _: 1)
