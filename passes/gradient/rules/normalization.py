"""Softmax, the norms and dropout."""

from typing import Any

from baton.expr.nodes import Call, Expr, Tuple
from baton.ir.geometry import selected_axes
from baton.passes.gradient.rules.registry import (
    along,
    gradient,
    number,
    op,
    rank,
    reshape,
    shape,
    sum_to_axis,
)


@gradient("nn.softmax")
def softmax(z: Call, g: Expr, x: Expr) -> Expr:
    return (g - op.sum(g * z, axis=z.attrs.axis, keepdims=True)) * z


@gradient("nn.log_softmax")
def log_softmax(z: Call, g: Expr, x: Expr) -> Expr:
    return g - op.sum(g, axis=z.attrs.axis, keepdims=True) * op.exp(z)


@gradient("nn.dropout")
def dropout(z: Call, g: Tuple, x: Expr) -> Expr:
    return g[0]


def _scaled(z: Call, g: Expr) -> Expr:
    """The gradient of the data as it is just before gamma and beta apply."""
    x, gamma, *_ = z.args
    return g * along(gamma, z.attrs.axis, x) if z.attrs.get("scale", True) else g


def _of_gamma_and_beta(z: Call, g: Expr, normal: Expr) -> list[Expr | None]:
    return [
        sum_to_axis(g * normal, z.attrs.axis) if z.attrs.scale else None,
        sum_to_axis(g, z.attrs.axis) if z.attrs.center else None,
    ]


def _standardizing(z: Call, g: Expr, x: Expr, axes: list[int]) -> tuple[Expr, Expr]:
    """`x` standardized over `axes`, and the gradient of `x` if `g` is that of the former."""

    def mean(tensor: Expr) -> Expr:
        return op.mean(tensor, axis=axes, keepdims=True)

    centered = x - mean(x)
    scale = op.rsqrt(mean(centered * centered) + number(z.attrs.epsilon, z))
    normal = centered * scale
    return normal, scale * (g - mean(g) - normal * mean(g * normal))


@gradient("nn.layer_norm", "nn.instance_norm")
def norm(z: Call, g: Expr, x: Expr, *_: Expr) -> list[Expr | None]:
    axis = z.attrs.axis % rank(x)
    others = [each for each in range(1, rank(x)) if each != axis]
    axes = [axis] if z.op.name == "nn.layer_norm" else others
    normal, of_data = _standardizing(z, _scaled(z, g), x, axes)
    return [of_data, *_of_gamma_and_beta(z, g, normal)]


@gradient("nn.group_norm")
def group_norm(z: Call, g: Expr, x: Expr, *_: Expr) -> list[Expr | None]:
    axis, count, extents = z.attrs.axis % rank(x), z.attrs.num_groups, shape(x)
    grouped = [*extents[:axis], count, extents[axis] // count, *extents[axis + 1 :]]
    axes = list(range(axis + 1, len(grouped)))
    found = _standardizing(z, reshape(_scaled(z, g), grouped), reshape(x, grouped), axes)
    normal, of_data = (reshape(each, extents) for each in found)
    return [of_data, *_of_gamma_and_beta(z, g, normal)]


@gradient("nn.batch_norm")
def batch_norm(z: Call, g: Tuple, x: Expr, *vectors: Expr) -> list[Any]:
    """The op takes its statistics as operands, so they do not vary with the data."""
    gamma, _, mean, variance = vectors
    axis, scale = z.attrs.axis, op.rsqrt(variance + number(z.attrs.epsilon, x))
    normal = (x - along(mean, axis, x)) * along(scale, axis, x)
    factor = scale * gamma if z.attrs.scale else scale
    return [
        g[0] * along(factor, axis, x),
        *_of_gamma_and_beta(z, g[0], normal),
        g[1] - factor * sum_to_axis(g[0], axis),
        g[2] - number(0.5, x) * factor * scale * sum_to_axis(g[0] * normal, axis),
    ]


@gradient("nn.rms_norm")
def rms_norm(z: Call, g: Expr, x: Expr, gamma: Expr) -> list[Expr]:
    axis, inner = z.attrs.axis, _scaled(z, g)
    scale = op.rsqrt(op.mean(x * x, axis=axis, keepdims=True) + number(z.attrs.epsilon, x))
    normal = x * scale
    of_data = scale * (inner - normal * op.mean(inner * normal, axis=axis, keepdims=True))
    return [of_data, sum_to_axis(g * normal, axis)]


@gradient("nn.l2_normalize")
def l2_normalize(z: Call, g: Expr, x: Expr) -> Expr:
    axes, floor = list(selected_axes(rank(x), z.attrs)), number(z.attrs.eps, x)
    squares = op.sum(x * x, axis=axes, keepdims=True)
    parallel = op.where(squares < floor, number(0, x), op.sum(g * z, axis=axes, keepdims=True))
    return (g - z * parallel) * op.rsqrt(op.maximum(squares, floor))
