"""Relay's smaller rewrites: padding, dilation, division, long concatenations and the batch size."""

import functools

import numpy as np
import pytest

import baton
from baton import relay
from baton.errors import OptionError
from baton.relay import const, nn, transform
from support.expressions import assert_becomes, assert_stays, function, tensors
from support.programs import assert_close, random

image, kernel = tensors(image=(1, 4, 6, 6), kernel=(8, 4, 3, 3))
WIDTHS = [(0, 0), (0, 0), (1, 0), (2, 1)]
FOLD = transform.FoldExplicitPadding()


def test_a_pad_of_zeros_joins_a_convolutions_padding():
    before = nn.conv2d(nn.pad(image, WIDTHS), kernel, padding=(1, 0))
    assert_becomes(FOLD, before, nn.conv2d(image, kernel, padding=(2, 2, 1, 1)))
    twice = nn.conv2d(nn.pad(nn.pad(image, WIDTHS), WIDTHS), kernel)
    assert_becomes(FOLD, twice, nn.conv2d(image, kernel, padding=(2, 4, 0, 2)))
    line, taps = tensors(line=(1, 6, 4), taps=(3, 4, 2))
    layouts = {"data_layout": "NWC", "kernel_layout": "WIO"}
    before = nn.conv1d(nn.pad(line, [(0, 0), (1, 2), (0, 0)]), taps, **layouts)
    assert_becomes(FOLD, before, nn.conv1d(line, taps, padding=(1, 2), **layouts))


def test_other_pads_stay_before_a_convolution():
    for padded in (
        nn.pad(image, WIDTHS, 1),
        nn.pad(image, WIDTHS, relay.var("fill", shape=())),
        nn.pad(image, WIDTHS, pad_mode="edge"),
        nn.pad(image, [(1, 0), *WIDTHS[1:]]),
        nn.pad(image, [*WIDTHS[:3], (-1, 1)]),
    ):
        assert_stays(FOLD, nn.conv2d(padded, kernel))


def test_a_pad_of_zeros_joins_a_mean_that_can_count_it():
    def mean(x, **attrs):
        return nn.avg_pool2d(x, pool_size=3, **attrs)

    padded, counting = nn.pad(image, WIDTHS), {"count_include_pad": True}
    assert_becomes(FOLD, mean(padded), mean(image, padding=(1, 2, 0, 1), **counting))
    before = mean(padded, padding=1, **counting)
    assert_becomes(FOLD, before, mean(image, padding=(2, 3, 1, 2), **counting))
    assert_stays(FOLD, mean(padded, padding=1))


@pytest.mark.parametrize(
    ("dtype", "lowest"), [("float32", np.finfo("f4").min), ("float32", -np.inf), ("int8", -128)]
)
def test_a_pad_of_the_lowest_value_joins_a_maximum(dtype, lowest):
    x = relay.var("x", shape=(1, 4, 6, 6), dtype=dtype)
    before = nn.max_pool2d(nn.pad(x, WIDTHS, const(lowest, dtype)), pool_size=3)
    assert_becomes(FOLD, before, nn.max_pool2d(x, pool_size=3, padding=(1, 2, 0, 1)))
    assert_stays(FOLD, nn.max_pool2d(nn.pad(x, WIDTHS), pool_size=3))


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_div_to_mul(dtype):
    x, rewrite = relay.var("x", shape=(3,), dtype=dtype), transform.DivToMul()
    assert_becomes(rewrite, x / const(4, dtype), x * const(0.25, dtype))
    assert_becomes(rewrite, x / const([2, -8, 0.5], dtype), x * const([0.5, -0.125, 2], dtype))
    limits = np.finfo(dtype)
    for awkward in (0, np.inf, np.nan, limits.max, limits.smallest_subnormal):
        mod = baton.IRModule.from_expr(x / const([2, awkward, 1], dtype))
        assert rewrite(mod)["main"].body.op.name == "divide"


def test_div_to_mul_leaves_integers_and_variables():
    n = relay.var("n", shape=(3,), dtype="int32")
    assert_stays(transform.DivToMul(), relay.Tuple([n / const(2), const(2.0) / image]))


def test_split_args():
    parts = tensors(**{f"x{i}": (2, i + 1) for i in range(6)})
    whole = relay.concatenate(parts, axis=1)

    def link(*fields):
        return relay.concatenate(relay.annotation.stop_fusion(relay.Tuple(fields)), axis=1)

    chain = link(link(link(*parts[:3]), *parts[3:5]), parts[5])
    assert_becomes(transform.SplitArgs(4), whole, chain)
    assert_stays(transform.SplitArgs(7), whole)
    assert_stays(transform.SplitArgs(0), whole)
    with pytest.raises(OptionError, match="takes 3 arguments, but the limit is 2"):
        transform.SplitArgs(2)(baton.IRModule.from_expr(whole))

    mod, target = baton.IRModule.from_expr(whole), "llvm -max_function_args=4"
    assert str(relay.optimize(mod, target)[0]).count("concatenate") == 3
    arrays = [random(2, i + 1) for i in range(6)]
    found = relay.create_executor("graph", mod, target=target).evaluate()(*arrays)
    assert_close(found.numpy(), np.concatenate(arrays, 1), 0)


def test_change_batch():
    x, w = tensors(x=(4, 1), w=(3, 4))
    rows = relay.var("rows")
    body = relay.Let(rows, relay.transpose(x), nn.dense(rows, w))
    mod = transform.InferType()(baton.IRModule.from_expr(function(body)))
    for param in (x, mod["main"].params[0]):
        changed = transform.ChangeBatch({param: 1}, batch_size=5)(mod)
        assert changed["main"].checked_type.ret_type == relay.TensorType((5, 3))
    assert mod["main"].checked_type.ret_type == relay.TensorType((1, 3))
    found = relay.create_executor("graph", changed).evaluate()(random(4, 5), random(3, 4))
    assert_close(found.numpy(), random(4, 5).T @ random(3, 4).T)
    with pytest.raises(OptionError, match=r"%x has the type .* no axis 2"):
        transform.ChangeBatch({x: 2})(mod)
    with pytest.raises(OptionError, match="'y:0' is not NAME:AXIS, with a name among x, w"):
        baton.transform.Sequential(["relay-change-batch{data=y:0}"])(mod)


def atrous(convolve, data, paddings=((2, 3), (3, 4)), crops=((0, 1), (0, 1)), fill=0):
    spread = nn.space_to_batch_nd(data, [2, 3], paddings, fill)
    return nn.batch_to_space_nd(convolve(spread), [2, 3], crops)


def test_flatten_atrous_conv():
    flatten, layouts = (
        transform.FlattenAtrousConv(),
        {"data_layout": "NHWC", "kernel_layout": "HWIO"},
    )
    x, w = tensors(x=(2, 7, 8, 4), w=(3, 3, 4, 5))
    conv = functools.partial(nn.conv2d, weight=w, **layouts)
    assert_becomes(flatten, atrous(conv, x), conv(x, padding=(2, 3, 2, 3), dilation=(2, 3)))
    before = atrous(functools.partial(conv, padding=(1, 0), dilation=(2, 1)), x)
    assert_becomes(flatten, before, conv(x, padding=(4, 3, 4, 3), dilation=(4, 3)))
    assert_stays(flatten, atrous(functools.partial(conv, strides=2), x))
    assert_stays(flatten, atrous(conv, x, fill=1))
    assert_stays(flatten, atrous(conv, x, crops=((3, 0), (0, 0))))
    assert "space" not in str(relay.optimize(baton.IRModule.from_expr(atrous(conv, x)), "llvm")[0])

    def quantized(data, **attrs):
        operands = data, const(random(3, 3, 4, 5, dtype="int8")), const(3), const(1)
        return relay.qnn.conv2d(*operands, const(1.0), const(1.0), (3, 3), 5, **layouts, **attrs)

    q = relay.var("q", shape=(2, 7, 8, 4), dtype="int8")
    expected = quantized(q, padding=(2, 3, 2, 3), dilation=(2, 3))
    assert_becomes(flatten, atrous(quantized, q, fill=3), expected)
    assert_stays(flatten, atrous(quantized, q))


def test_dynamic_to_static():
    k, rewrite = relay.var("k", shape=(), dtype="int32"), transform.DynamicToStatic()
    dynamic = relay.topk(image, k, ret_type="values")
    assert_stays(rewrite, relay.topk(image, relay.abs(k), ret_type="values"))
    bound = relay.bind(dynamic, {k: const(1) + const(2)})
    assert_becomes(rewrite, bound, relay.topk(image, 3, ret_type="values"))
