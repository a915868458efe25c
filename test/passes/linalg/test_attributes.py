"""Compiled ops with attributes and awkward sizes that are drawn at random."""

import itertools

import numpy as np
import pytest

from baton.ir.dialect import ops, shape_of
from baton.ir.layout import convert_layout, spatial_axes
from support.operators import Case, Known, assert_cases_compile_right
from support.programs import assert_compiles_right, random, trace

CASES_PER_SEED = 8
SEEDS = [0, *(pytest.param(seed, marks=pytest.mark.full) for seed in range(1, 8))]


class Draw:
    def __init__(self, seed):
        self.generator = np.random.default_rng(seed)

    def integer(self, low, high):
        return int(self.generator.integers(low, high + 1))

    def integers(self, count, low, high):
        return [self.integer(low, high) for _ in range(count)]

    def one_of(self, *choices):
        return choices[self.integer(0, len(choices) - 1)]

    def flag(self):
        return self.one_of(False, True)

    def shape(self):
        return [self.one_of(1, 2, 3, 7, 16, 19) for _ in range(self.integer(1, 3))]

    def axis(self, rank):
        return self.integer(-rank, rank - 1)

    def axes(self, rank):
        chosen = self.generator.permutation(rank)[: self.integer(0, rank)]
        return [int(axis) - rank * self.flag() for axis in chosen]

    def array(self, *shape):
        return random(*shape, seed=self.integer(0, 1000))

    def perhaps_known(self, array):
        return Known(array) if self.flag() else array

    def image(self, channels, extents):
        """Data in some layout, and that layout."""
        space = spatial_axes(len(extents))
        layout = self.one_of(
            f"NC{space}", f"N{space}C", f"NC{space}2c" if channels % 2 == 0 else f"C{space}N"
        )
        plain = self.array(self.integer(1, 2), channels, *extents)
        return convert_layout(plain, "NC" + space, layout), layout

    def window(self, rank):
        return {
            "strides": self.integers(rank, 1, 4),
            "dilation": [self.one_of(1, 1, 2, 3) for _ in range(rank)],
            "padding": self.integers(2 * rank, 0, 2),
        }


def convolution(draw, transposed=False):
    rank, groups = draw.one_of(1, 2, 2, 3), draw.one_of(1, 1, 2, 3)
    space, inputs, outputs = spatial_axes(rank), draw.one_of(1, 3, 4), draw.one_of(1, 5, 16)
    data, layout = draw.image(groups * inputs, draw.integers(rank, 1, 9))
    if transposed:
        name, channels = f"nn.conv{rank}d_transpose", (outputs, groups * inputs)
        attrs = {"output_padding": draw.integers(rank, 0, 2)}
    else:
        name, channels, attrs = f"nn.conv{rank}d", (groups * outputs, inputs), {}
    kernel = draw.one_of(f"OI{space}", f"IO{space}", f"{space}IO")
    weight = convert_layout(draw.array(*channels, *draw.integers(rank, 1, 4)), "OI" + space, kernel)
    attrs |= {"groups": groups, "data_layout": layout, "kernel_layout": kernel, **draw.window(rank)}
    return Case(name, data, draw.perhaps_known(weight), **attrs)


def transposed_convolution(draw):
    return convolution(draw, transposed=True)


def pool(draw):
    rank, kind = draw.integer(1, 3), draw.one_of("max", "avg")
    data, layout = draw.image(draw.one_of(1, 6, 17), draw.integers(rank, 1, 9))
    attrs = {"pool_size": draw.integers(rank, 1, 3), "ceil_mode": draw.flag(), **draw.window(rank)}
    if kind == "avg":
        attrs["count_include_pad"] = draw.flag()
    return Case(f"nn.{kind}_pool{rank}d", data, layout=layout, **attrs)


def resampling(draw):
    data, layout = draw.image(draw.one_of(1, 6, 17), draw.integers(2, 1, 9))
    if draw.flag():
        name = draw.one_of("nn.adaptive_avg_pool2d", "nn.adaptive_max_pool2d")
        return Case(name, data, layout=layout, output_size=draw.integers(2, 1, 7))
    attrs = {name: draw.one_of(0.5, 1, 1.7, 2, 3) for name in ("scale_h", "scale_w")}
    method = draw.one_of("nearest_neighbor", "bilinear", "bicubic")
    return Case(
        "nn.upsampling", data, layout=layout, method=method, align_corners=draw.flag(), **attrs
    )


def matmul(draw):
    m, n, k = (draw.one_of(1, 5, 17, 64) for _ in range(3))
    flips, name = (draw.flag(), draw.flag()), draw.one_of("nn.matmul", "nn.batch_matmul")
    batches = [[draw.one_of(1, 3)] * (name != "nn.matmul") for _ in range(2)]
    a = draw.array(*batches[0], *((k, m) if flips[0] else (m, k)))
    b = draw.array(*batches[1], *((n, k) if flips[1] else (k, n)))
    return Case(name, a, draw.perhaps_known(b), transpose_a=flips[0], transpose_b=flips[1])


def reduction(draw):
    name, x = (
        draw.one_of("sum", "mean", "max", "min", "argmax", "argmin"),
        draw.array(*draw.shape()),
    )
    return Case(name, x, axis=draw.axes(x.ndim), keepdims=draw.flag(), exclude=draw.flag())


def normalization(draw):
    x = draw.array(2, *draw.shape())
    axis = draw.axis(x.ndim)
    gamma, beta = (draw.array(x.shape[axis]) for _ in range(2))
    attrs = {"axis": axis, "center": draw.flag(), "scale": draw.flag(), "epsilon": 0.01}
    return draw.one_of(
        Case("nn.softmax", x, axis=axis),
        Case("nn.log_softmax", x, axis=axis),
        Case("nn.batch_norm", x, gamma, beta, -beta, abs(gamma), **attrs),
        Case("nn.layer_norm", x, gamma, beta, **attrs),
        Case("nn.instance_norm", x, gamma, beta, **attrs),
        Case("nn.group_norm", x, gamma, beta, num_groups=draw.integer(1, 4), **attrs),
        Case("nn.rms_norm", x, gamma, axis=axis),
        Case("nn.l2_normalize", x, eps=0.5, axis=draw.axes(x.ndim)),
    )


def strided_slice(draw):
    x = draw.array(*draw.shape())
    axes = draw.one_of(None, draw.axes(x.ndim))
    count = x.ndim if axes is None else len(axes)
    begin, end = (
        [draw.one_of(*draw.integers(4, -8, 8), 2**63 - 1, -(2**63)) for _ in range(count)]
        for _ in range(2)
    )
    strides = [draw.one_of(1, 1, 2, 5, -1, -3) for _ in range(draw.integer(0, count))]
    mode = draw.one_of("end", "end", "size")
    return Case(
        "strided_slice", x, begin=begin, end=end, strides=strides, axes=axes, slice_mode=mode
    )


def pad(draw):
    x, mode = draw.array(*draw.shape()), draw.one_of("constant", "edge", "reflect", "wrap")
    widths = [draw.integers(2, -2, 5) for _ in x.shape]
    return Case("nn.pad", x, draw.perhaps_known(np.int32(7)), pad_width=widths, pad_mode=mode)


def take(draw):
    x = draw.array(*draw.shape())
    axis, mode = draw.integer(0, x.ndim - 1), draw.one_of("clip", "wrap", "error")
    batch, reach = draw.integer(0, axis), x.shape[axis] + 3 * (mode != "error")
    shape = (*x.shape[:batch], *draw.shape()[1:])
    indices = draw.generator.integers(-reach * draw.flag(), reach, shape)
    return Case("take", x, draw.perhaps_known(indices), axis=axis, batch_dims=batch, mode=mode)


def rearrangement(draw):
    x = draw.array(*draw.shape())
    axis = draw.axis(x.ndim)
    cuts = sorted(draw.integers(3, 0, x.shape[axis]))
    return draw.one_of(
        Case("concatenate", tuple(np.split(x, cuts, axis)), axis=axis),
        Case("stack", (x, Known(-x), 2 * x), axis=draw.axis(x.ndim + 1)),
        Case("split", x, indices_or_sections=draw.one_of(cuts, 2), axis=axis),
        Case("repeat", x, repeats=draw.integer(0, 3), axis=axis),
        Case("tile", x, reps=draw.integers(draw.integer(0, 4), 1, 3)),
        Case("reverse", x, axis=axis),
        Case("transpose", x, axes=draw.generator.permutation(x.ndim)),
        Case("collapse_sum_to", x, shape=[draw.one_of(n, 1) for n in x.shape[axis:]]),
    )


@pytest.mark.sampled(every=3)
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    "make",
    [
        convolution,
        transposed_convolution,
        pool,
        resampling,
        matmul,
        reduction,
        normalization,
        strided_slice,
        pad,
        take,
        rearrangement,
    ],
)
def test_drawn_cases(make, seed):
    cases = filter(Case.is_valid, map(make, itertools.repeat(Draw(seed), 200)))
    assert_cases_compile_right(list(itertools.islice(cases, CASES_PER_SEED)))


def next_link(draw, x):
    """One more op after `x`, of a kind that fuses with its neighbours."""
    shape = shape_of(x)
    rank, axis = len(shape), draw.axis(len(shape))
    widths = [draw.integers(2, 0, 2) for _ in shape]
    mode = draw.one_of("constant", "edge", "reflect", "wrap")
    indices = draw.generator.integers(-shape[axis], shape[axis], draw.one_of(3, 17))
    start, step = draw.integer(0, shape[axis] - 1), draw.one_of(1, 2, -1, -2)
    return draw.one_of(
        lambda: ops.add(ops.tanh(x), ops.constant(draw.array(shape[-1]))),
        lambda: ops.concatenate(ops.tuple(x, ops.negative(x)), axis=axis),
        lambda: ops.nn.pad(x, ops.constant(np.float32(2)), pad_width=widths, pad_mode=mode),
        lambda: ops.strided_slice(x, begin=[start], end=[], strides=[step], axes=[axis]),
        lambda: ops.take(x, ops.constant(indices), axis=axis, mode="error"),
        lambda: ops.transpose(x, axes=draw.generator.permutation(rank)),
        lambda: ops.reshape(x, newshape=shape[::-1]),
        lambda: ops.repeat(x, repeats=2, axis=axis),
        lambda: ops.tile(x, reps=[2]),
        lambda: ops.subtract(x, ops.max(x, axis=[axis], keepdims=True)),
        lambda: ops.nn.softmax(x, axis=axis),
    )()


@pytest.mark.parametrize("seed", SEEDS)
def test_drawn_chains(seed):
    def chain(x):
        for _ in range(5):
            x = next_link(draw, x)
        return x

    draw = Draw(seed)
    arrays = [draw.array(*draw.shape()) for _ in range(CASES_PER_SEED)]
    assert_compiles_right(*trace(lambda *values: [*map(chain, values)], *arrays))
