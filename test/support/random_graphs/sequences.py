"""Motifs of transformers: products, reductions, norms and attention."""

import numpy as np

from support.random_graphs.graph import Refused
from support.random_graphs.moves import cut, divisor, weights, with_rank
from support.random_graphs.pointwise import affine, along, bias, factors, gelu, near

_PRODUCTS = "nn.dense", "nn.matmul"


def dense(g, x, columns=None, name=None):
    x = x if x.rank >= 2 else with_rank(g, x, 2)
    depth = x.shape[-1]
    columns = columns or g.pick(depth, depth, 1, 3, 8, 17, 35)
    if (name or g.pick(*_PRODUCTS)) == "nn.dense":
        return g.op("nn.dense", x, weights(g, (columns, depth), depth))
    return g.op("nn.matmul", x, weights(g, (depth, columns), depth))


def scaled_dense(g, x):
    return affine(g, dense(g, affine(g, x) if g.one_in(2) else x))


def _product(g, left, right):
    """`left @ right` in batches, with either at times stored the other way round."""
    flips = g.one_in(5), g.one_in(2)
    operands = [
        g.op("transpose", x, axes=(0, 2, 1)) if flip else x
        for x, flip in zip((left, right), flips, strict=True)
    ]
    return g.op("nn.batch_matmul", *operands, transpose_a=flips[0], transpose_b=flips[1])


def batch_product(g, x):
    x = with_rank(g, x, 3)
    batch, _, depth = x.shape
    if g.one_in(4):
        return _product(g, x, g.op("transpose", x, axes=(0, 2, 1)))
    other = weights(g, (g.pick(batch, batch, 1), depth, g.pick(1, 5, 18)), depth)
    if g.one_in(3):
        return _product(g, *(g.op("transpose", each, axes=(0, 2, 1)) for each in (other, x)))
    return _product(g, x, other)


def parallel_products(g, x):
    columns, name = g.pick(4, 9), g.pick(*_PRODUCTS, None)
    parts = [dense(g, x, g.pick(columns, columns, 1), name) for _ in range(g.pick(2, 3, 3, 4))]
    first, *rest = (g.pick(bias, bias, affine, lambda _, x: x)(g, part) for part in parts)
    for part in rest:
        first = g.op(g.pick("add", "multiply"), first, part)
    return first


def reduce(g, x):
    axes = sorted({g.axis(x) % x.rank for _ in range(g.between(1, 2))})
    if x.is_exact and g.one_in(3):
        found = g.op(g.pick("argmax", "argmin"), x, axis=axes[:1], keepdims=g.one_in(2))
        return g.op("cast", found, dtype=g.dtype.name)
    attrs = {"axis": axes, "keepdims": g.one_in(2), "exclude": g.one_in(6)}
    reduced = g.op(g.pick("sum", "mean", "max", "min"), x, **attrs)
    return g.op("subtract", x, reduced) if g.one_in(3) else reduced


def softmax(g, x):
    return g.op(g.pick("nn.softmax", "nn.softmax", "nn.log_softmax"), x, axis=g.pick(-1, g.axis(x)))


def norm(g, x):
    name, axis = g.pick("layer", "layer", "rms", "instance", "group"), g.pick(-1, 1, g.axis(x))
    if axis >= x.rank:
        raise Refused
    count = x.shape[axis]
    vectors = [factors(g, count), g.normal(count)][: 1 if name == "rms" else 2]
    attrs = {"num_groups": divisor(g, count)} if name == "group" else {}
    return g.op(f"nn.{name}_norm", x, *map(g.parameter, vectors), axis=axis, **attrs)


def spelt_out_norm(g, x):
    axis = g.pick(-1, -1, g.axis(x))

    def usual_axis():
        return g.axis(x) if g.one_in(8) else axis

    def mean(of):
        return g.op("mean", of, axis=[usual_axis()], keepdims=not g.one_in(10))

    centred = g.op("subtract", x, mean(x)) if g.one_in(2) else x
    squared = x if g.one_in(10) else centred
    square = g.op("power", squared, 2) if g.one_in(2) else g.op("multiply", squared, squared)
    total = g.either_way("add", mean(square), g.pick(1e-5, 0.1))
    match g.pick("divide", "rsqrt", "reciprocal"):
        case "divide":
            y = g.op("divide", centred, g.op("sqrt", total))
        case "rsqrt":
            y = g.either_way("multiply", centred, g.op("rsqrt", total))
        case _:
            y = g.either_way("multiply", centred, g.op("divide", near(g, 1), g.op("sqrt", total)))
    for name in g.pick(("multiply", "add"), ("multiply", "add"), ("add", "multiply"), ("add",), ()):
        y = g.either_way(name, y, g.parameter(g.normal(along(x, usual_axis()))))
    return y


def _mask(g, scores):
    shape = [g.pick(1, n) for n in scores.shape[g.between(0, scores.rank - 1) :]]
    hidden = g.normal(shape) > g.pick(0.5, 1.5)
    fill = g.pick(-np.inf, -30.0) if g.has_special_values else -30.0
    if g.one_in(2):
        return g.either_way("add", scores, g.parameter(np.where(hidden, fill, 0)))
    if g.one_in(2):
        return g.op("where", g.parameter(hidden, "bool"), fill, scores)
    return g.op("where", g.parameter(~hidden, "bool"), scores, fill)


def _rescale(g, scores):
    if g.one_in(3):
        return g.op("divide", scores, g.pick(2.0, 3.0))
    return g.either_way("multiply", scores, g.pick(0.35, 0.35, -0.5))


def attention(g, x):
    x = with_rank(g, x, 3)
    batch, length, width = x.shape
    heads, product = divisor(g, width), g.pick(*_PRODUCTS, None, None)

    def in_heads(source):
        source = bias(g, dense(g, source, width, product)) if product else source
        source = g.op("reshape", source, newshape=(batch, -1, heads, width // heads))
        source = g.op("transpose", source, axes=(0, 2, 1, 3))
        source = _rescale(g, source) if g.one_in(5) else source
        return g.op("reshape", source, newshape=(batch * heads, -1, width // heads))

    memory = g.activations((batch, g.pick(1, 5, 17), width)) if g.one_in(2) else x
    queries, keys, values = map(in_heads, (x, memory, memory))
    scores = _product(g, queries, g.op("transpose", keys, axes=(0, 2, 1)))
    flat = scores.shape
    if g.one_in(2):
        scores = g.op("reshape", scores, newshape=(batch, heads, *flat[1:]))
    for step in g.pick((_rescale,), (_rescale, _mask), (_mask, _rescale), (_mask, _mask), ()):
        scores = step(g, scores)
    shares = g.op("nn.softmax", scores, axis=g.pick(*[-1] * 7, -2))
    if g.one_in(4):
        shares = g.op("where", g.op("isnan", shares), g.pick(0.0, 0.0, 1.0), shares)
    mixed = _product(g, g.op("reshape", shares, newshape=flat), values)
    mixed = g.op("reshape", mixed, newshape=(batch, heads, length, -1))
    return g.op("reshape", g.op("transpose", mixed, axes=(0, 2, 1, 3)), newshape=x.shape)


def integer_product(g, x):
    """As in a quantised model. The sums are exact."""
    if not x.is_exact:
        raise Refused
    x = g.op("cast", with_rank(g, x, 2), dtype=g.pick("int8", "int16"))
    weight = g.numbers.integers(-128, 128, (g.pick(1, 7, 19), x.shape[1]))
    sums = g.op("nn.dense", x, g.parameter(weight, x.data.dtype), out_dtype="int32")
    return g.op("cast", g.op("right_shift", sums, g.constant(6, "int32")), dtype=g.dtype.name)


def scan(g, x):
    if x.is_exact and g.one_in(2):
        order = g.op("argsort", x, axis=(axis := g.axis(x)), is_ascend=g.one_in(2))
        return g.op("gather", x, order, axis=axis)
    return g.op("cumsum", x, axis=g.axis(x), exclusive=g.one_in(3))


def one_token(g, x):
    """Ops on rows, of which only some are then used."""
    for _ in range(g.between(1, 3)):
        x = g.pick(dense, bias, norm, softmax, gelu)(g, x)
    return cut(g, x)
