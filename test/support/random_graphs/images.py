"""Motifs of convolutional networks."""

import math

from support.random_graphs.moves import divisor, weights, with_rank
from support.random_graphs.pointwise import (
    affine,
    along,
    bias,
    channel_axis,
    factors,
    rectify,
    scale,
)


def _channels(g, x):
    return x.shape[g.layout.index("C")]


def _window(g):
    size = g.pick((3, 3), (3, 3), (1, 1), (2, 2), (5, 5), (1, 3), (3, 2))
    same = [n // 2 for n in size] * 2
    return size, {
        "strides": g.pick((1, 1), (1, 1), (1, 1), (2, 2), (1, 2), (3, 1)),
        "dilation": g.pick(*[(1, 1)] * 6, (2, 2), (1, 2)),
        "padding": g.pick(same, same, [0] * 4, [g.between(0, n - 1) for n in size * 2]),
    }


def _convolve(g, x, outputs, size, groups=1, **attrs):
    extents = {"O": outputs, "I": _channels(g, x) // groups, "H": size[0], "W": size[1]}
    layout = "OIHW" if g.layout == "NCHW" else g.pick("HWIO", "OHWI")
    filters = weights(g, [extents[letter] for letter in layout], extents["I"] * math.prod(size))
    layouts = {"data_layout": g.layout, "kernel_layout": layout}
    return g.op("nn.conv2d", x, filters, groups=groups, **layouts, **attrs)


def _padded(g, x):
    """At times with explicit padding, which only some ops may take for their own."""
    x = with_rank(g, x, 4)
    if not g.one_in(4):
        return x
    axes = g.pick("HW", "HW", "HW", "W", "CH")
    widths = [(g.between(0, 2), g.between(0, 2)) if a in axes else (0, 0) for a in g.layout]
    mode = g.pick("constant", "constant", "constant", "edge")
    return g.op("nn.pad", x, g.pick(0.0, 0.0, -1.0), pad_width=widths, pad_mode=mode)


def convolution(g, x):
    x = _padded(g, x)
    channels = _channels(g, x)
    groups = g.pick(1, 1, 1, channels, divisor(g, channels))
    each = g.pick(1, 1, 2) if groups == channels > 1 else g.pick(channels // groups, 1, 5, 8, 17)
    size, attrs = _window(g)
    return _convolve(g, x, groups * each, size, groups, **attrs)


def scaled_convolution(g, x):
    x = with_rank(g, x, 4)
    return affine(g, convolution(g, affine(g, x) if g.one_in(2) else x))


def crossing(g, x):
    """A scale of either sign, with little but a relu between it and a convolution."""

    def channel_scale(g, x):
        shape = along(x, channel_axis(g, x))
        return g.either_way("multiply", x, g.constant(g.pick(g.normal(shape), factors(g, shape))))

    def relu(g, x):
        return g.op("nn.relu", x)

    x, steps = with_rank(g, x, 4), g.pick((relu,), (relu,), (rectify,), (bias, relu), (bias,))
    scaling, layer = g.pick(channel_scale, channel_scale, scale), g.pick(convolution, winograd)
    for step in g.pick((scaling, *steps, layer), (layer, *steps, scaling)):
        x = step(g, x)
    return x


def winograd(g, x):
    """A 3x3 convolution, which for enough channels is done by Winograd's method."""
    x = _padded(g, x)
    padding = g.pick([1] * 4, [1] * 4, [0] * 4, [2, 0, 1, 3])
    return _convolve(g, x, g.pick(_channels(g, x), _channels(g, x), 37), (3, 3), padding=padding)


def pointwise_convolution(g, x):
    return _convolve(g, with_rank(g, x, 4), g.pick(3, 8, 11, 24), (1, 1))


def separable(g, x):
    x = with_rank(g, x, 4)
    size, attrs = _window(g)
    x = _convolve(g, x, _channels(g, x), size, _channels(g, x), **attrs)
    return pointwise_convolution(g, affine(g, x))


def branches(g, x):
    """Convolutions of one tensor, nearly alike."""
    x, outputs, size = with_rank(g, x, 4), g.pick(4, 9), g.pick(1, 3)
    sizes = [g.pick(size, size, 1) for _ in range(g.between(2, 3))]
    parts = [_convolve(g, x, outputs, (n, n), padding=[n // 2] * 4) for n in sizes]
    parts = [affine(g, part) if g.one_in(2) else part for part in parts]
    if g.one_in(2):
        return affine(g, g.op(g.pick("add", "subtract"), *parts[:2]))
    return g.op("concatenate", g.op("tuple", *parts), axis=g.pick(g.layout.index("C"), 2))


def other_convolution(g, x):
    """Transposed, or along one axis or three."""
    axes, suffix = g.pick((1, ""), (3, ""), (1, "_transpose"), (2, "_transpose"))
    x = with_rank(g, x, axes + 2)
    groups, size = g.pick(1, divisor(g, x.shape[1])), [g.between(1, 3) for _ in range(axes)]
    each, depth = g.pick(1, 3, 8), x.shape[1] // groups
    shape = (x.shape[1], each) if suffix else (groups * each, depth)
    attrs = {
        "strides": [g.between(1, 2) for _ in size],
        "padding": [g.between(0, n - 1) for n in size * 2],
    }
    filters = weights(g, (*shape, *size), depth * math.prod(size))
    return affine(g, g.op(f"nn.conv{axes}d{suffix}", x, filters, groups=groups, **attrs))


def pool(g, x):
    x, kind = _padded(g, x), g.pick("max", "avg")
    if g.one_in(6):
        size = [g.between(1, 4), g.between(1, 4)]
        return g.op(f"nn.adaptive_{kind}_pool2d", x, output_size=size, layout=g.layout)
    size, attrs = _window(g)
    attrs |= {"count_include_pad": g.one_in(2)} if kind == "avg" else {}
    layout = g.pick(*[g.layout] * 5, "NHWC")
    return g.op(
        f"nn.{kind}_pool2d", x, pool_size=size, layout=layout, ceil_mode=g.one_in(3), **attrs
    )


def squeeze_and_excite(g, x):
    x = with_rank(g, x, 4)
    pooled = g.op(f"nn.global_{g.pick('avg', 'max')}_pool2d", x, layout=g.layout)
    gate = g.op("sigmoid", _convolve(g, pooled, _channels(g, x), (1, 1)))
    return g.either_way("multiply", x, gate)


def upsample(g, x):
    scales = {"scale_h": g.pick(2.0, 1.0, 1.5), "scale_w": g.pick(2.0, 3.0)}
    return g.op("nn.upsampling", with_rank(g, x, 4), layout=g.layout, **scales)
