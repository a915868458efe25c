"""Motifs that work element by element: scales, biases, activations and the formulas of GELU."""

import math

import numpy as np

from support.random_graphs.graph import Refused

UNARY = ["abs", "negative", "tanh", "sigmoid", "erf", "exp", "sin", "copy", "nn.gelu"]


def along(x, axis):
    """The shape of a vector that broadcasts along `axis` of `x`."""
    return (x.shape[axis], *[1] * (x.rank - 1 - axis % x.rank))


def channel_axis(g, x):
    return g.layout.index("C") if x.rank == 4 else x.rank - 1


def broadcast_shape(g, x):
    """Mostly one number for each channel, and else something that looks like it."""
    if not x.rank:
        return ()
    channels = along(x, channel_axis(g, x))
    return g.pick(
        *[channels] * 5,
        (1,) * (x.rank - len(channels)) + channels,
        (1,) * (x.rank + 1 - len(channels)) + channels,
        along(x, g.axis(x)),
        x.shape[-1:],
        tuple(g.pick(1, n) for n in x.shape),
        (),
        (1,),
    )


def factors(g, shape):
    """Mostly positive, which is what may cross a relu."""
    data = np.asarray(np.abs(g.normal(shape)) + 0.3)
    spot = g.numbers.integers(data.size)
    match g.pick("positive", "positive", "positive", "mixed", "one negative", "zero", "uniform"):
        case "mixed":
            return data * np.sign(g.normal(shape))
        case "one negative":
            data.flat[spot] *= -1
        case "zero":
            data.flat[spot] = 0
        case "uniform":
            data[...] = g.pick(1, -1, 0, 2)
    return data


def scale(g, x):
    data = factors(g, broadcast_shape(g, x))
    if g.one_in(6) and data.all():
        return g.op("divide", x, g.parameter(data))
    return g.either_way("multiply", x, g.parameter(data))


def bias(g, x):
    if x.rank and g.one_in(3):
        axis = g.pick(channel_axis(g, x), g.axis(x))
        return g.op("nn.bias_add", x, g.parameter(g.normal(x.shape[axis])), axis=axis)
    data = g.normal(broadcast_shape(g, x)) * (not g.one_in(10))
    return g.either_way(g.pick("add", "add", "subtract"), x, g.parameter(data))


def rectify(g, x):
    match g.pick("relu", "relu", "relu", "leaky", "clip", "bound", "prelu"):
        case "relu":
            return g.op("nn.relu", x)
        case "leaky":
            return g.op("nn.leaky_relu", x, alpha=g.pick(0.1, -0.5, 2.0))
        case "clip":
            return g.op("clip", x, a_min=g.pick(0.0, -1.0), a_max=g.pick(6.0, 0.5, math.inf))
        case "bound":
            return g.either_way(g.pick("maximum", "minimum"), x, g.pick(0.0, 0.5))
    axis = g.axis(x)
    return g.op("nn.prelu", x, g.parameter(g.normal(x.shape[axis])), axis=axis)


def unary(g, x):
    if g.one_in(4):
        return g.op(g.pick("sqrt", "rsqrt", "log"), g.op("add", g.op("abs", x), 0.5))
    return g.op(g.pick(*UNARY), x)


def batch_norm(g, x):
    axis = g.pick(*[channel_axis(g, x)] * 3, g.axis(x))
    count = x.shape[axis]
    vectors = factors(g, count), g.normal(count), g.normal(count), np.abs(g.normal(count)) + 0.2
    flags = {"center": not g.one_in(6), "scale": not g.one_in(6)}
    result = g.op("nn.batch_norm", x, *map(g.parameter, vectors), axis=axis, **flags)
    return g.op("tuple_get_item", result, index=0)


def join(g, x):
    """Gives an earlier tensor a second user, or brings in another input."""
    earlier = [
        each
        for each in g.tensors
        if each.data.dtype == g.dtype
        and all(
            a == b or 1 in (a, b) for a, b in zip(each.shape[::-1], x.shape[::-1], strict=False)
        )
    ]
    if earlier and not g.one_in(4):
        other = g.pick(*earlier)
    else:
        other = g.activations(g.pick(x.shape, broadcast_shape(g, x)))
    return g.either_way(g.pick("add", "add", "multiply", "subtract", "maximum"), x, other)


def near(g, number):
    """`number`, or at times one that a pattern must not take for it."""
    return number * (g.pick(1.01, -1, 2) if g.one_in(8) else 1)


def gelu(g, x):
    def times(*terms):
        first, *rest = g.shuffled(terms)
        for term in rest:
            first = g.either_way("multiply", first, term)
        return first

    inner = g.op("negative", x) if g.one_in(10) else x
    if g.one_in(2):
        cube = g.op("power", inner, 3) if g.one_in(2) else times(inner, x, x)
        cubic = g.either_way("add", x, times(cube, near(g, 0.044715)))
        odd = g.op("tanh", times(cubic, near(g, math.sqrt(2 / math.pi))))
    elif g.one_in(2):
        odd = g.op("erf", g.op("divide", inner, near(g, math.sqrt(2))))
    else:
        odd = g.op("erf", times(inner, near(g, math.sqrt(0.5))))
    half = g.constant(np.full((1,) * g.pick(0, 0, 1, x.rank + 1), near(g, 0.5)))
    return times(x, g.either_way("add", odd, near(g, 1)), half)


def gate(g, x):
    return g.either_way("multiply", x, g.op("sigmoid", x))


def choose(g, x):
    probe = x if x.is_exact else g.activations(broadcast_shape(g, x))
    condition = g.op(g.pick("less", "greater_equal", "not_equal"), probe, g.pick(0.0, 0.3))
    return g.op("where", condition, *g.shuffled([x, g.parameter(g.normal(broadcast_shape(g, x)))]))


def round_trip(g, x):
    """Through narrower types and back, which is no identity. Integers wrap on the way."""
    if not x.is_exact:
        raise Refused
    for _ in range(g.between(1, 2)):
        x = g.op("cast", x, dtype=g.pick("float16", "float64", "int8", "uint8", "int32", "bool"))
        if x.data.dtype.kind in "iu" and g.one_in(2):
            name = g.pick("multiply", "add", "floor_divide", "floor_mod", "bitwise_xor")
            number = g.constant(g.pick(3, 77), x.data.dtype)
            if name.startswith("floor") and x.data.size % 2:
                # A divisor that is checked at run time. It is odd, so the check must never fail.
                x = g.op(name, number, g.op("bitwise_or", x, g.constant(1, x.data.dtype)))
            else:
                x = g.op(name, x, number)
    x = g.op("cast", x, dtype=g.dtype.name)
    if np.abs(x.data[np.isfinite(x.data)]).max(initial=0) > 1e3:
        raise Refused
    return x


def maybe(g, x):
    condition = g.op("less", g.parameter(g.normal(())), 0.5)
    return g.branch(condition, x, g.pick(affine, join, gelu))


def affine(g, x):
    """What scale folding must see through, or stop at."""
    for _ in range(g.between(1, 3)):
        x = g.pick(scale, scale, bias, rectify, rectify, batch_norm)(g, x)
    return x
