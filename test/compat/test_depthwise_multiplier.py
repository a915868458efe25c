"""A depthwise convolution whose kernel has the shape `(channels, multiplier, h, w)`."""

import numpy as np
import pytest

import baton
from baton import relay
from baton.errors import ModelError
from baton.relay import const, nn, qnn, transform
from baton.relay.testing import check_grad, run_infer_type
from support.builder_uses import WAYS, Use, assert_uses_give_their_values, type_of
from support.expressions import assert_becomes, tensors

DEPTHWISE = {"groups": 4, "channels": 12, "kernel_size": (3, 2)}
NHWC = {"data_layout": "NHWC", "kernel_layout": "HWOI"}

DATA = np.random.default_rng(0).integers(0, 256, (2, 4, 6, 5)).astype("uint8")
KERNEL = np.random.default_rng(1).integers(-128, 128, (4, 3, 3, 2)).astype("int8")


def convolved(data, kernel, padding=0):
    padded = np.pad(data, [(0, 0)] * 2 + [(padding, padding)] * 2)
    windows = np.lib.stride_tricks.sliding_window_view(padded, kernel.shape[2:], (2, 3))
    result = np.einsum("ncyxhw,cmhw->ncmyx", windows, kernel)
    return result.reshape(len(data), -1, *result.shape[3:])


def uses():
    data, kernel = DATA.astype("float32"), KERNEL.astype("float32")
    wanted, scales = convolved(data, kernel), np.arange(12, dtype="float32").reshape(12, 1, 1)
    yield Use(lambda x, w: nn.conv2d(x, w, **DEPTHWISE), data, kernel, gives=wanted, fixed=[1])
    yield Use(
        lambda x: nn.conv2d(x, const(kernel), **DEPTHWISE) * const(scales),
        data,
        gives=wanted * scales,
    )
    points = np.arange(12, dtype="int32")
    parameters = const(100), const(points), const(0.5), const(np.ones(12, "float32"))
    wanted = convolved(DATA.astype("int32") - 100, KERNEL - points.reshape(4, 3, 1, 1), 1)
    yield Use(
        lambda x: qnn.conv2d(
            x, const(KERNEL.transpose(2, 3, 0, 1)), *parameters, padding=1, **DEPTHWISE, **NHWC
        ),
        DATA.transpose(0, 2, 3, 1),
        gives=wanted.transpose(0, 2, 3, 1),
    )


@pytest.mark.parametrize("way", WAYS)
def test_values(way):
    assert_uses_give_their_values(uses(), way)


def test_compiled_values():
    assert_uses_give_their_values(uses(), "level 3")


def test_channels_must_say_that_there_is_a_multiplier():
    x, w = tensors(x=DATA.shape, w=KERNEL.shape)
    with pytest.raises(ModelError, match="data has 4 channels, but the weight takes 12"):
        type_of(nn.conv2d(x, w, groups=4))


def test_the_default_kernel_layout_is_that_of_any_depthwise_convolution():
    x, w = tensors(x=DATA.shape, w=KERNEL.shape)
    moved = relay.layout_transform(x, "NCHW", "NHWC"), relay.layout_transform(w, "OIHW", "HWOI")
    assert_becomes(
        transform.ConvertLayout({"nn.conv2d": ["NHWC", "default"]}),
        nn.conv2d(x, w, **DEPTHWISE),
        relay.layout_transform(nn.conv2d(*moved, **DEPTHWISE, **NHWC), "NHWC", "NCHW"),
    )


def test_gradient():
    x, w = (
        relay.var(n, shape=s, dtype="float64")
        for n, s in [("x", (1, 4, 3, 3)), ("w", (4, 3, 3, 2))]
    )
    check_grad(run_infer_type(relay.Function([x, w], nn.conv2d(x, w, **DEPTHWISE))))


@pytest.mark.parametrize("backend", ["dnnl", "cudnn"])
def test_no_back_end_is_given_such_a_kernel(backend):
    data, kernel = (relay.var("x", shape=each.shape) for each in (DATA, KERNEL))
    mod = baton.IRModule.from_expr(nn.conv2d(data, kernel, **DEPTHWISE))
    partition = getattr(getattr(relay.op.contrib, backend), f"partition_for_{backend}")
    assert len(partition(mod).functions) == 1
