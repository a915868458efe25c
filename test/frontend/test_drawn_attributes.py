"""Ops with many attributes, on seeded draws of attributes, shapes and awkward values."""

import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator

from support.onnx_models import (
    assert_all_close,
    one_node,
    run_compiled,
    run_interpreted,
    run_onnxruntime,
)

INT64 = np.iinfo(np.int64)


class Draw:
    def __init__(self, seed):
        self.generator = np.random.default_rng(seed)

    def pick(self, *choices):
        return choices[self.generator.integers(len(choices))]

    def ints(self, low, high, count=None):
        """From `low` to `high`, both included."""
        return self.generator.integers(low, np.add(high, 1), count)

    def floats(self, *shape):
        return self.generator.standard_normal(shape).astype(np.float32)

    def awkward(self, *shape, specials=(np.inf, -np.inf, np.nan)):
        """Values with ties, and now and then one of `specials`."""
        values = self.ints(-2, 2, shape).astype(np.float32)
        is_special = self.generator.random(shape) < self.pick(0, 0.1)
        return np.where(is_special, self.generator.choice(specials, shape), values).astype("f")

    def axes(self, rank, least=1):
        axes = self.generator.permutation(rank)[: self.ints(least, rank)]
        return axes - rank * self.ints(0, 1, len(axes))

    def window(self, pads_below_kernel=False):
        """Attributes of a window, and spatial extents that it fits."""
        rank = self.ints(1, 3)
        kernel, dilations = self.ints(1, 3, rank), self.ints(1, 2, rank)
        attrs = {"kernel_shape": kernel, "strides": self.ints(1, 3, rank)}
        if auto_pad := self.pick(None, None, None, "VALID", "SAME_UPPER", "SAME_LOWER"):
            # With auto_pad, ONNX Runtime takes no dilation, and no stride beyond the kernel.
            attrs |= {"auto_pad": auto_pad, "strides": np.minimum(attrs["strides"], kernel)}
        else:
            most = np.tile(kernel - 1 if pads_below_kernel else kernel, 2)
            attrs |= {"dilations": dilations, "pads": self.ints(0, most)}
        return attrs, (kernel - 1) * dilations + self.ints(2, 6, rank)


def conv(draw):
    attrs, space = draw.window()
    groups, inputs, outputs = draw.pick(1, 1, 2, 5), draw.ints(1, 3), draw.pick(1, 3, 8)
    weight = draw.floats(groups * outputs, inputs, *attrs["kernel_shape"])
    bias = draw.pick(None, draw.floats(len(weight)))
    x = draw.floats(draw.ints(1, 2), groups * inputs, *space)
    return one_node("Conv", [x], [weight, bias], group=groups, **attrs)


def conv_transpose(draw):
    attrs, space = draw.window(pads_below_kernel=True)
    space += 2
    if "pads" in attrs:
        attrs["output_padding"] = draw.ints(0, attrs["strides"] - 1)
        if draw.pick(False, False, True):
            del attrs["pads"]
            reach = (attrs["kernel_shape"] - 1) * attrs["dilations"] + 1
            full = (space - 1) * attrs["strides"] + reach + attrs["output_padding"]
            attrs["output_shape"] = full - draw.ints(0, 2, len(space))
    groups, inputs, outputs = draw.pick(1, 1, 2), draw.ints(1, 3), draw.ints(1, 3)
    weight = draw.floats(groups * inputs, outputs, *attrs["kernel_shape"])
    x, bias = draw.floats(1, len(weight), *space), draw.floats(groups * outputs)
    return one_node("ConvTranspose", [x], [weight, bias], group=groups, **attrs)


def _pool(draw):
    attrs, space = draw.window(pads_below_kernel=True)
    return attrs | {"ceil_mode": draw.ints(0, 1)}, (draw.ints(1, 2), draw.pick(1, 3), *space)


def max_pool(draw):
    attrs, shape = _pool(draw)
    x = draw.awkward(*shape, specials=[np.inf])
    return one_node("MaxPool", [x], opset=22, outputs=2, storage_order=draw.ints(0, 1), **attrs)


def average_pool(draw):
    attrs, shape = _pool(draw)
    x = draw.awkward(*shape)
    return one_node("AveragePool", [x], opset=22, count_include_pad=draw.ints(0, 1), **attrs)


def lp_pool(draw):
    attrs, shape = _pool(draw)
    return one_node("LpPool", [draw.floats(*shape)], opset=22, p=draw.ints(1, 3), **attrs)


def resize(draw):
    x = draw.floats(draw.ints(1, 2), 2, *draw.ints(2, 9, 2))
    transformations = "half_pixel half_pixel_symmetric pytorch_half_pixel align_corners asymmetric"
    attrs = {
        "mode": draw.pick("nearest", "linear", "cubic"),
        "coordinate_transformation_mode": draw.pick(*transformations.split(), "tf_crop_and_resize"),
        "nearest_mode": draw.pick("round_prefer_floor", "round_prefer_ceil", "floor", "ceil"),
        "cubic_coeff_a": draw.pick(-0.75, -0.5),
        "extrapolation_value": 7.0,
        "axes": [2, 3],
    }
    if attrs["mode"] != "nearest":
        attrs |= {"antialias": draw.ints(0, 1), "exclude_outside": draw.ints(0, 1)}
    roi = np.float32([*draw.ints(-1, 3, 2), *draw.ints(5, 9, 2)]) / 8
    if draw.pick(True, False):
        scales = np.float32([draw.pick(0.5, 0.75, 1, 1.25, 2, 3) for _ in "hw"])
        return one_node("Resize", [x], [roi, scales], **attrs)
    attrs["keep_aspect_ratio_policy"] = draw.pick("stretch", "stretch", "not_smaller")
    # Powers of two apart, sizes put no position within rounding error of a tie.
    sizes = np.array(x.shape[2:]) * draw.pick(1, 2, 4) if attrs["mode"] == "nearest" else None
    return one_node(
        "Resize", [x], [roi, None, draw.ints(1, 13, 2) if sizes is None else sizes], **attrs
    )


def slice_(draw):
    x = draw.floats(*draw.ints(1, 6, draw.ints(1, 4)))
    axes = draw.axes(x.ndim)
    starts = [draw.pick(*draw.ints(-8, 8, 4), INT64.min, INT64.max) for _ in axes]
    ends = [draw.pick(*draw.ints(-8, 8, 4), INT64.min, INT64.max - 1) for _ in axes]
    return one_node(
        "Slice", [x], [starts, ends, axes, [draw.pick(1, 1, 2, 5, -1, -3) for _ in axes]]
    )


def pad(draw):
    x = draw.awkward(*draw.ints(3, 5, draw.ints(1, 4)))
    axes, mode = draw.axes(x.ndim), draw.pick("constant", "edge", "reflect", "wrap")
    pads = draw.ints(-1 if mode in ("constant", "edge") else 0, 2, 2 * len(axes))
    return one_node("Pad", [x], [pads, np.float32(draw.pick(0, 1.5, -np.inf)), axes], mode=mode)


def gemm(draw):
    m, k, n = (draw.pick(1, 2, 7, 17, 33) for _ in "mkn")
    a, b, flips = draw.floats(m, k), draw.floats(k, n), draw.ints(0, 1, 2)
    c = draw.pick(None, *(draw.floats(*shape) for shape in ((), (n,), (m, 1), (1, n), (m, n))))
    attrs = {"alpha": draw.pick(1.0, -0.5), "beta": draw.pick(1.0, 0.0, 2.0)}
    operands = [a.T.copy() if flips[0] else a], [b.T if flips[1] else b, c]
    return one_node("Gemm", *operands, transA=flips[0], transB=flips[1], **attrs)


def matmul(draw):
    batch, (m, k, n) = draw.ints(2, 3, 3), draw.ints(1, 5, 3)

    def operand(*matrix):
        outer = [draw.pick(1, extent) for extent in batch[draw.ints(0, 3) :]]
        return draw.floats(*draw.pick((k,), *[(*outer, *matrix)] * 4))

    return one_node("MatMul", [operand(m, k), operand(k, n)])


def reduction(draw):
    op = "Reduce" + draw.pick("Sum", "Mean", "Max", "Min", "Prod", "L1", "L2", "SumSquare")
    x = draw.awkward(*draw.ints(1, 5, draw.ints(1, 4)))
    attrs = {"keepdims": draw.ints(0, 1), "noop_with_empty_axes": draw.ints(0, 1)}
    return one_node(op, [x], [draw.axes(x.ndim, least=0)], **attrs)


def search(draw):
    x = draw.awkward(*draw.ints(1, 9, draw.ints(1, 3)), specials=[np.inf, -np.inf])
    attrs = {"keepdims": draw.ints(0, 1), "select_last_index": draw.ints(0, 1)}
    return one_node(draw.pick("ArgMax", "ArgMin"), [x], axis=draw.axes(x.ndim)[0], **attrs)


def top_k(draw):
    x = draw.awkward(*draw.ints(1, 19, draw.ints(1, 2)), specials=[np.inf, -np.inf])
    axis = draw.axes(x.ndim)[0]
    k = [draw.ints(1, x.shape[axis])]
    return one_node("TopK", [x], [k], outputs=2, axis=axis, largest=draw.ints(0, 1))


def old_softmax(draw):
    x = 30 * draw.floats(*draw.ints(1, 4, draw.ints(1, 4)))
    op = draw.pick("Softmax", "LogSoftmax", "Hardmax")
    return one_node(op, [x], opset=draw.pick(11, 13), axis=draw.axes(x.ndim)[0])


def einsum(draw):
    extents = dict(zip("abcde", draw.ints(2, 4, 5), strict=True))
    terms = [
        "".join(draw.generator.permutation(list(extents))[: draw.ints(1, 4)])
        for _ in range(draw.ints(1, 3))
    ]
    used = draw.generator.permutation(sorted(set("".join(terms))))
    equation = ",".join(terms) + draw.pick("", "->" + "".join(used[: draw.ints(0, len(used))]))
    return one_node("Einsum", [draw.floats(*map(extents.get, t)) for t in terms], equation=equation)


def recurrent(draw):
    op, gates = draw.pick(("RNN", 1), ("GRU", 3), ("LSTM", 4))
    direction, count = draw.pick(("forward", 1), ("reverse", 1), ("bidirectional", 2))
    steps, batch, width, hidden = draw.ints(1, 5, 4)
    attrs = {"direction": direction, "hidden_size": hidden} | draw.pick({}, {"clip": 0.7})
    constants = [draw.floats(count, gates * hidden, size) for size in (width, hidden)]
    constants.append(draw.pick(None, draw.floats(count, 2 * gates * hidden)))
    constants.append(draw.pick(None, draw.ints(1, steps, batch).astype(np.int32)))
    constants.append(draw.pick(None, draw.floats(count, batch, hidden)))
    if op == "GRU":
        attrs["linear_before_reset"] = draw.ints(0, 1)
    if op == "LSTM":
        constants += [
            draw.floats(count, batch, hidden),
            draw.pick(None, draw.floats(count, 3 * hidden)),
        ]
        attrs["input_forget"] = draw.ints(0, 1)
    x = draw.floats(steps, batch, width)
    return one_node(op, [x], constants, outputs=3 if op == "LSTM" else 2, **attrs)


def grid_sample(draw):
    x, grid = draw.floats(2, 3, *draw.ints(2, 6, 2)), draw.floats(2, 3, 4, 2)
    attrs = {"mode": draw.pick("linear", "nearest", "cubic"), "align_corners": draw.ints(0, 1)}
    padding = draw.pick("zeros", "border", "reflection")
    return one_node("GridSample", [x, grid], padding_mode=padding, **attrs)


def run_reference(model, inputs):
    with np.errstate(all="ignore"):
        return ReferenceEvaluator(model).run(None, inputs)


# ONNX Runtime drops NaN from maxima, and lacks some combinations of Resize's attributes.
ORACLES = dict.fromkeys([resize, reduction], run_reference) | dict.fromkeys(
    [
        *(conv, conv_transpose, max_pool, average_pool, lp_pool, slice_, pad, gemm, matmul),
        *(search, top_k, old_softmax, einsum, recurrent, grid_sample),
    ],
    run_onnxruntime,
)


def check(make, run, seeds):
    for seed in seeds:
        model, inputs = make(Draw(seed))
        try:
            assert_all_close(run(model, inputs), ORACLES[make](model, inputs), tolerance=1e-4)
        except Exception as error:
            error.add_note(f"seed {seed}, {[x.shape for x in inputs.values()]}: {model.graph.node}")
            raise


@pytest.mark.sampled(every=3)
@pytest.mark.parametrize("make", ORACLES)
@pytest.mark.parametrize("seeds", [range(15), pytest.param(range(15, 40), marks=pytest.mark.full)])
def test_imported_program(make, seeds):
    check(make, run_interpreted, seeds)


@pytest.mark.sampled(every=2)
@pytest.mark.parametrize("make", ORACLES)
def test_generated_code(make):
    check(make, run_compiled, range(1))


@pytest.mark.full
@pytest.mark.parametrize("make", ORACLES)
def test_generated_code_at_length(make):
    check(make, run_compiled, range(1, 25))


@pytest.mark.parametrize(
    "op", ["LayerNormalization", "InstanceNormalization", "GroupNormalization"]
)
def test_a_large_mean_with_a_small_variance(op):
    x = 1000 + Draw(0).floats(2, 4, 64)
    size = 64 if op == "LayerNormalization" else 4
    attrs = {"num_groups": 4} if op == "GroupNormalization" else {}
    model, inputs = one_node(op, [x], [np.ones(size, "f"), np.zeros(size, "f")], **attrs)
    exact = x.astype(np.float64)
    exact = (exact - exact.mean(-1, keepdims=True)) / np.sqrt(exact.var(-1, keepdims=True) + 1e-5)
    assert_all_close(run_compiled(model, inputs), [exact.astype("f")], tolerance=2e-4)
