"""Under Winograd's method too, an output depends only on its own window."""

import functools

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import baton
from baton.ir.dialect import ops
from support.kernels import HASWELL, require_machine_for, run_in_dirty_memory, schedules
from support.programs import random, trace
from support.templates import NHWC, SAME

# By name: the schedule, the image's shape, the outputs, the groups and the padding.
LAYERS = {
    "large tiles": ("transform, winograd F(4", (1, 14, 15, 35), 37, 1, SAME),
    "large tiles fused": ("winograd F(4", (2, 45, 47, 33), 24, 1, SAME),
    "windows of padding": ("winograd F(4", (1, 15, 13, 64), 64, 2, (3, 0, 0, 4)),
    "small tiles": ("transform, winograd F(2", (1, 5, 6, 96), 72, 1, SAME),
    "small tiles fused": ("winograd F(2", (1, 5, 6, 384), 256, 4, SAME),
}
ODD_VALUES = (40, 1e3, 1e6, 9.96921e36, -3e38, np.inf, -np.inf, np.nan)


def compile_layer(shape, filters, bias, groups=1, padding=SAME, **options):
    def layer(x):
        y = ops.nn.conv2d(x, ops.constant(filters), groups=groups, padding=padding, **NHWC)
        return ops.add(y, ops.constant(bias))

    require_machine_for(HASWELL)
    return baton.compile(trace(layer, random(*shape))[0], target=HASWELL, **options)


@functools.cache
def compiled(name):
    schedule, shape, outputs, groups, padding = LAYERS[name]
    filters = random(3, 3, shape[-1] // groups, outputs, seed=1) / 32
    # A filter of one tap has no other errors to cancel its own, and 0 times infinity is NaN.
    filters[..., :3] = 0
    filters[0, 0, 1, 0], filters[2, 1, 3, 1] = 0.7, -0.3
    bias = random(outputs, seed=2) * (np.arange(outputs) % 2).astype("float32")
    model = compile_layer(shape, filters, bias, groups, padding)
    assert schedule in schedules(model)
    return model, filters, bias


def draw_image(generator, shape):
    image = generator.standard_normal(shape)
    if generator.random() < 0.5:
        image = np.abs(image)
    for _ in range(generator.integers(1, 5)):
        top, left = (generator.integers(extent) for extent in shape[1:3])
        height, width = generator.integers(1, 9, 2)
        patch = image[generator.integers(shape[0]), top : top + height, left : left + width]
        if generator.random() < 0.5:
            patch[...] = np.nan_to_num(patch) * generator.choice(
                [0, 0, 1e-30, 1e-3, 1 / 12, 1 / 40]
            )
        else:
            patch[0, 0, generator.integers(shape[-1])] = generator.choice(ODD_VALUES)
    with np.errstate(over="ignore"):
        return (image * generator.choice([1, 1, 1, 1e-20, 1e12])).astype("float32")


def assert_follows_the_rule(found, image, filters, bias, groups, padding):
    top, left, bottom, right = padding
    padded = np.pad(image.astype(float), [(0, 0), (top, bottom), (left, right), (0, 0)])
    windows = sliding_window_view(padded.reshape(*padded.shape[:3], groups, -1), (3, 3), (1, 2))
    filters = filters.astype(float).reshape(*filters.shape[:3], groups, -1)
    with np.errstate(invalid="ignore"):
        wanted = np.einsum("nhwgcij,ijcgo->nhwgo", windows, filters).reshape(found.shape) + bias
        scale = np.abs(windows).max((-3, -2, -1))[..., None] * np.abs(filters).sum((0, 1, 2))
    scale = scale.reshape(found.shape)

    is_finite = np.isfinite(wanted)
    np.testing.assert_array_equal(found[~is_finite], wanted[~is_finite])
    np.testing.assert_array_equal(found[scale == 0], wanted[scale == 0])
    fits = is_finite & (np.abs(wanted) < 1e38)
    # Adding the bias rounds once more.
    allowed = 1e-4 * scale[fits] + np.spacing(np.abs(wanted[fits]).astype("float32"))
    assert (np.abs(found[fits] - wanted[fits]) <= allowed).all()


@pytest.mark.parametrize("name", LAYERS)
def test_holes_outliers_and_special_values_stay_in_their_windows(name):
    (model, filters, bias), (_, shape, _, groups, padding) = compiled(name), LAYERS[name]
    for seed in range(25):
        image = draw_image(np.random.default_rng(seed), shape)
        found = run_in_dirty_memory(model, {"x0": image}, 1 + seed % 2 * 2)["y0"]
        assert_follows_the_rule(found, image, filters, bias, groups, padding)


def test_a_huge_image_does_not_overflow_in_the_transforms():
    (model, filters, bias), (_, shape, *_) = compiled("large tiles"), LAYERS["large tiles"]
    image = np.sign(random(*shape)) * np.float32(5e37)
    assert_follows_the_rule(model.run({"x0": image})["y0"], image, filters, bias, 1, SAME)


def with_filter(one):
    filters = random(3, 3, 32, 32)
    filters[..., 5] = one
    return filters


@pytest.mark.parametrize(
    "filters",
    [
        pytest.param(np.ones((3, 3, 32, 32), "float32"), id="box"),
        pytest.param(with_filter(random(3, 3, 32, dtype="int8")), id="one of whole numbers"),
        pytest.param(with_filter(1 / 288), id="mean"),
        pytest.param(with_filter(random(3, 3, 32) * 1e37), id="huge"),
        pytest.param(with_filter(np.where(random(3, 3, 32) > 2, np.inf, 0.5)), id="infinite"),
    ],
)
def test_filters_that_the_method_would_spoil_go_direct(filters):
    model = compile_layer((1, 12, 12, 32), filters, np.zeros(32, "float32"))
    assert "winograd" not in schedules(model)


def test_a_pruned_filter_keeps_the_method_and_strict_math_drops_it():
    arguments = (1, 12, 12, 32), with_filter(0), np.zeros(32, "float32")
    assert "winograd" in schedules(compile_layer(*arguments))
    assert "winograd" not in schedules(compile_layer(*arguments, strict_math=True))


def test_layers_that_share_a_kernel_are_each_checked():
    box, image = np.ones((3, 3, 32, 32), "float32"), random(1, 12, 12, 32, dtype="int8")

    def layers(x):
        return [ops.nn.conv2d(x, ops.constant(w), **NHWC) for w in (random(3, 3, 32, 32), box)]

    module, inputs = trace(layers, image.astype("float32"))
    sums = sliding_window_view(image.astype(int), (3, 3), (1, 2)).sum((-3, -2, -1))
    np.testing.assert_array_equal(baton.compile(module).run(inputs)["y1"][..., 0], sums)


def test_a_scale_before_the_layer_does_not_hide_an_outlier():
    filters, scale, image = random(3, 3, 32, 32), np.ones(32, "float32"), random(1, 12, 12, 32)
    scale[0], image[..., 0], image[0, 5, 6, 7] = 1e-6, 1e6, 1e6

    def layer(x):
        scaled = ops.multiply(x, ops.constant(scale))
        return ops.nn.conv2d(scaled, ops.constant(filters), padding=SAME, **NHWC)

    module, inputs = trace(layer, image)
    found = baton.compile(module).run(inputs)["y0"]
    assert_follows_the_rule(found, image * scale, filters, 0, 1, SAME)


def test_a_scale_after_whole_filters_keeps_them_exact():
    filters, image = (random(*x, dtype="int8") for x in ((3, 3, 32, 32), (1, 12, 12, 32)))

    def layer(x):
        y = ops.nn.conv2d(x, ops.constant(filters, "float32"), **NHWC)
        return ops.multiply(y, ops.constant(0.125, "float32"))

    module, inputs = trace(layer, image.astype("float32"))
    windows = sliding_window_view(image.astype(int), (3, 3), (1, 2))
    wanted = np.einsum("nhwcij,ijco->nhwo", windows, filters) / 8
    np.testing.assert_array_equal(baton.compile(module).run(inputs)["y0"], wanted)
