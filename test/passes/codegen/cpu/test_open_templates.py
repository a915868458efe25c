"""Each kernel template, compiled once with open axes, is right at every size."""

import re
from functools import partial

import pytest

from baton.ir.dialect import ops
from support.kernels import Program, weight
from support.open_kernels import assert_open_programs_compile_right
from support.templates import GROUPS, SAME, convolving, integers

nn = ops.nn
IMAGE = (2, 9, 6, 7)


def integer_convolution(x):
    filters = weight(3, 3, 16, 19, dtype="int8")
    layouts = {"data_layout": "NHWC", "kernel_layout": "HWIO"}
    return nn.conv2d(x, filters, padding=SAME, out_dtype="int32", **layouts)


def upsampling(method, **attrs):
    return Program("", partial(nn.upsampling, scale_h=2, scale_w=3, method=method, **attrs), IMAGE)


def average(**attrs):
    pool = partial(nn.avg_pool2d, pool_size=(3, 2), strides=(2, 3), padding=(1, 0, 1, 1), **attrs)
    return Program("", pool, IMAGE)


OPEN_GROUPS = GROUPS | {
    "integers": {
        "constant": Program(
            "matmul",
            lambda x: nn.dense(x, weight(21, 35, dtype="int8"), out_dtype="int32"),
            integers(7, 35, dtype="uint8"),
        ),
        "open columns": Program(
            "matmul",
            lambda x: nn.dense(weight(5, 18, dtype="int8"), x, out_dtype="int32"),
            integers(19, 18),
        ),
        "convolution": Program("", integer_convolution, integers(2, 9, 7, 16)),
    },
    "images": {
        "average": average(),
        "average with the padding": average(count_include_pad=True, ceil_mode=True),
        "dilated average": average(dilation=(2, 1), ceil_mode=True),
        "adaptive average": Program("", partial(nn.adaptive_avg_pool2d, output_size=(3, 1)), IMAGE),
        "adaptive maximum": Program("", partial(nn.adaptive_max_pool2d, output_size=(4, 5)), IMAGE),
        "nearest": upsampling("nearest_neighbor"),
        "nearest corners": upsampling("nearest_neighbor", align_corners=True),
        "bilinear": upsampling("bilinear"),
        "bicubic corners": upsampling("bicubic", align_corners=True),
    },
}


# A batch that turns out to be broadcast, and an open filter size, get a plan for each shape.
FOR_EACH_SHAPE = ("one left", "variable filters")

QUICK = ("strips", "decoding")


@pytest.mark.parametrize(
    "group", [pytest.param(x, marks=() if x in QUICK else pytest.mark.full) for x in OPEN_GROUPS]
)
def test_templates(group):
    programs = OPEN_GROUPS[group].items()
    assert_open_programs_compile_right({k: x for k, x in programs if k not in FOR_EACH_SHAPE})


def test_a_layer_has_a_launch_for_a_single_row():
    def layer(x):
        return nn.relu(ops.add(nn.dense(x, weight(203, 35)), weight(203)))

    assert "single row" in assert_open_programs_compile_right(
        {"layer": Program("", layer, (7, 35))}
    )


def test_winograd_serves_an_open_image():
    program = convolving("", (2, 13, 10, 32), 32, padding=SAME)
    assert re.search("winograd", assert_open_programs_compile_right({"image": program}))
