"""Motifs that only move elements."""

import math

import numpy as np

from support.random_graphs.graph import Refused


def divisor(g, number):
    return g.pick(*g.divisors(number))


def with_rank(g, x, rank):
    """`x`, with axes merged or split until it has `rank` of them."""
    shape = list(x.shape) or [1]
    while len(shape) > rank:
        axis = g.between(0, len(shape) - 2)
        shape[axis : axis + 2] = [shape[axis] * shape[axis + 1]]
    while len(shape) < rank:
        axis = g.between(0, len(shape) - 1)
        part = divisor(g, shape[axis])
        shape[axis : axis + 1] = [part, shape[axis] // part]
    return x if x.rank == rank else g.op("reshape", x, newshape=shape)


def reshape(g, x):
    match g.pick("rank", "rank", "shuffle", "expand", "squeeze"):
        case "rank":
            return with_rank(g, x, g.between(1, 5))
        case "shuffle":
            return g.op("reshape", x, newshape=g.shuffled(x.shape))
        case "expand":
            return g.op("expand_dims", x, axis=g.between(0, x.rank))
    return g.op("squeeze", x)


def transpose(g, x):
    usual = [(0, 2, 3, 1), (0, 3, 1, 2), (0, 2, 1, 3)] if x.rank == 4 else []
    return g.op("transpose", x, axes=g.pick(g.shuffled(range(x.rank)), *usual) or None)


def shuffle(g, x):
    """Chains of reshapes and transposes, some of which cancel."""
    shape = x.shape
    for _ in range(g.between(2, 4)):
        x = g.pick(reshape, transpose)(g, x)
    return g.op("reshape", x, newshape=shape) if g.one_in(2) else x


def block(g, x):
    x = with_rank(g, x, 4)
    blocked = f"NCHW{divisor(g, x.shape[1])}c"
    x = g.op("layout_transform", x, src_layout="NCHW", dst_layout=blocked)
    x = g.op("nn.relu", x) if g.one_in(2) else x
    return g.op("layout_transform", x, src_layout=blocked, dst_layout=g.pick("NCHW", "NHWC"))


def cut(g, x):
    axis = g.axis(x)
    extent = x.shape[axis]
    if g.one_in(3):
        indices = g.numbers.integers(-extent, extent + 1, g.pick((), (), (1,), (3,), (2, 2)))
        mode = g.pick("clip", "wrap")
        return g.op("take", x, g.parameter(indices, "int64"), axis=axis, mode=mode)
    first = g.between(0, extent - 1)
    step = g.pick(1, 1, 1, 2, -1, -3)
    end = g.pick(first + 1, extent, 1 << 40) if step > 0 else -extent - 1
    begin = g.pick(first, first - extent)
    return g.op("strided_slice", x, begin=[begin], end=[end], strides=[step], axes=[axis])


def pad(g, x):
    widths = [(g.pick(0, 0, 1, 2), g.pick(0, 0, 1, 3)) for _ in x.shape]
    mode = g.pick("constant", "constant", "edge", "reflect")
    return g.op("nn.pad", x, g.pick(0.0, 1.5), pad_width=widths, pad_mode=mode)


def concatenate(g, x):
    axis = g.axis(x)
    shape = list(x.shape)
    shape[axis] = g.pick(1, 3, 8, shape[axis])
    others = [g.pick(g.activations, lambda s: g.constant(g.normal(s)))(shape)]
    others += [g.op("nn.relu", x)] if g.one_in(2) else []
    return g.op("concatenate", g.op("tuple", *g.shuffled([x, *others])), axis=axis)


def split(g, x):
    axis = g.axis(x)
    if (extent := x.shape[axis]) < 2:
        raise Refused
    parts = g.op("split", x, indices_or_sections=[g.pick(extent // 2, 1)], axis=axis)
    first, second = (g.op("tuple_get_item", parts, index=i) for i in (0, 1))
    if first.shape == second.shape and g.one_in(2):
        return g.op("multiply", first, g.op("sigmoid", second))
    return g.op("concatenate", g.op("tuple", second, g.op("abs", first)), axis=axis)


def spread(g, x):
    match g.pick("reverse", "repeat", "tile", "broadcast", "stack"):
        case "reverse":
            return g.op("reverse", x, axis=g.axis(x))
        case "repeat":
            return g.op("repeat", x, repeats=g.pick(2, 3), axis=g.axis(x))
        case "tile":
            return g.op("tile", x, reps=[g.pick(1, 1, 2) for _ in range(g.between(1, x.rank + 1))])
        case "broadcast":
            return g.op("broadcast_to", x, shape=[g.pick(1, 5) if n == 1 else n for n in x.shape])
    return g.op("stack", g.op("tuple", x, g.op("negative", x)), axis=g.between(0, x.rank))


def weights(g, shape, depth):
    """Weights that keep a sum of `depth` products near 1."""
    data = np.full(g.asking(shape), 0.5) if g.one_in(25) else g.normal(shape)
    return g.parameter(data / math.sqrt(depth))
