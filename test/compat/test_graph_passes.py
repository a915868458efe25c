"""The dataflow passes through `relay.transform`: the exact forms that Relay gives."""

import numpy as np
import pytest

from baton import relay
from baton.relay import const, nn, transform
from support.expressions import apply, assert_becomes, assert_stays, primitive, tensors
from support.programs import random

x, y, image, kernel = tensors(x=(4, 6), y=(4, 6), image=(1, 4, 5, 5), kernel=(8, 4, 3, 3))
one, two = const(1.0), const(2.0)
v = relay.var("v")


def align(vector, count=2):
    return relay.expand_dims(vector, axis=1, num_newaxis=count)


def test_fold_constant():
    fold = transform.FoldConstant()
    assert_becomes(fold, x + (one + one), x + two)
    assert_becomes(fold, relay.Let(v, one + one, x * v), x * two)
    assert_becomes(fold, relay.If(one < two, -x, y), -x)
    assert_becomes(fold, relay.TupleGetItem(relay.Tuple([x, y]), 1), y)
    assert_becomes(fold, relay.shape_of(x), const([4, 6]))
    halves = relay.split(const([1, 2]), 2).astuple()
    assert_becomes(fold, halves, relay.Tuple([const([1]), const([2])]))
    assert_stays(fold, (x + one) + two)
    assert_stays(fold, relay.ones((2,), "float32"))
    assert_stays(fold, nn.dropout(one))
    assert_stays(fold, primitive(lambda p: p + (one + one), one))
    assert_stays(fold, relay.Let(v, -x, v + v))


def test_simplify_inference():
    simplify, eps = transform.SimplifyInference(), const(1e-5)
    gamma, beta, mean, var = tensors(gamma=(4,), beta=(4,), mean=(4,), var=(4,))
    normed = nn.batch_norm(image, gamma, beta, mean, var)
    scale = one / relay.sqrt(var + eps) * gamma
    assert_becomes(simplify, normed[0], image * align(scale) + align(-mean * scale + beta))
    assert_stays(simplify, normed[1])
    assert_becomes(simplify, nn.dropout(x), x)
    m = relay.mean(x, [0], keepdims=True)
    n = (x - m) / relay.sqrt(relay.variance(x, [0], keepdims=True, with_mean=m) + eps)
    assert_becomes(simplify, nn.layer_norm(x, gamma, beta, 0), n * align(gamma, 1) + align(beta, 1))
    length = relay.sqrt(relay.maximum(relay.sum(x * x, [1], keepdims=True), eps))
    assert_becomes(simplify, nn.l2_normalize(x, 1e-5, [1]), x / length)


def test_backward_fold_scale_axis():
    fold, [bias] = transform.BackwardFoldScaleAxis(), tensors(bias=(8, 1, 1))
    scale = const(np.abs(random(8, 1, 1)))
    s = relay.squeeze(scale, axis=[1, 2])
    conv = nn.conv2d(image, kernel)
    expected = nn.relu(nn.conv2d(image, kernel * align(s, 3)) + bias * align(s))
    assert_becomes(fold, nn.relu(conv + bias) * scale, expected)
    assert_stays(fold, nn.relu(conv) * const(-np.abs(random(8, 1, 1))))
    assert_stays(fold, relay.Tuple([conv * scale, conv]))


def test_forward_fold_scale_axis():
    fold, [scale] = transform.ForwardFoldScaleAxis(), tensors(scale=(4, 1, 1))
    folded = kernel * align(relay.squeeze(scale, axis=[1, 2]))
    scaled = image * scale
    assert_becomes(fold, nn.conv2d(scaled, kernel), nn.conv2d(image, folded))
    assert_stays(fold, nn.conv2d(nn.relu(scaled), kernel))
    assert_stays(fold, relay.Tuple([nn.conv2d(scaled, kernel), scaled]))


def test_eliminate_common_subexpr():
    shared = relay.exp(x) + one
    before = (relay.exp(x) + const(1.0)) * (relay.exp(x) + const(1.0))
    assert_becomes(transform.EliminateCommonSubexpr(), before, shared * shared)
    assert_stays(transform.EliminateCommonSubexpr(), (x + y) * (y + x))
    assert_stays(transform.EliminateCommonSubexpr(), (x + const([1.0])) * (x + const([1.0])))

    def fskip(expr):
        return (
            isinstance(expr, relay.Call) and expr.op.name == "add" and expr.args[0].op.name == "exp"
        )

    inner = relay.exp(x)
    assert_becomes(transform.EliminateCommonSubexpr(fskip), before, (inner + one) * (inner + one))


def test_canonicalize():
    [bias] = tensors(bias=(4,))
    assert_becomes(transform.CanonicalizeOps(), nn.bias_add(image, bias), image + align(bias))
    wide = x.astype("float64")
    expected = relay.exp(x.astype("float64")) + -x.astype("float64")
    assert_becomes(transform.CanonicalizeCast(), relay.exp(wide) + -wide, expected)


def test_simplify_expr():
    simplify = transform.SimplifyExpr()
    assert_becomes(
        simplify, relay.reshape(relay.reshape(x, [24]), [2, -1]), relay.reshape(x, [2, 12])
    )
    assert_becomes(simplify, -relay.transpose(relay.transpose(x)), -x)
    assert_becomes(simplify, -(x * one + const(0.0)), -x)


def test_legalize():
    def by_multiplying(attrs, inputs, types):
        assert [each.concrete_shape for each in types] == [(4, 6), (4, 6)]
        return relay.maximum(inputs[0], inputs[0] * const(attrs.alpha))

    before = nn.leaky_relu(negated := -x, 0.25)
    with relay.testing.temp_op_attr.TempOpAttr("nn.leaky_relu", "FTVMLegalize", by_multiplying):
        assert_becomes(transform.Legalize(), before, relay.maximum(negated, negated * const(0.25)))
        assert_stays(transform.Legalize("FTVMQnnLegalize"), before)


def test_alter_op_layout():
    def blocked(attrs, inputs, tinfos, out_type):
        assert (tinfos[1].shape, out_type.dtype) == ([8, 4, 3, 3], "float32")
        changed = {**attrs, "data_layout": "NCHW4c", "kernel_layout": "OIHW4i4o"}
        return nn.conv2d(inputs[0], relay.copy(inputs[1]), **changed)

    [bias], move = tensors(bias=(8, 1, 1)), relay.layout_transform
    before = nn.batch_flatten(nn.max_pool2d(nn.relu(nn.conv2d(image, kernel) + bias), 2))
    operands = move(image, "NCHW", "NCHW4c"), move(relay.copy(kernel), "OIHW", "OIHW4i4o")
    conv = nn.conv2d(*operands, data_layout="NCHW4c", kernel_layout="OIHW4i4o")
    active = nn.relu(conv + move(relay.expand_dims(bias, 0, 1), "NCHW", "NCHW4c"))
    expected = nn.batch_flatten(move(nn.max_pool2d(active, 2, layout="NCHW4c"), "NCHW4c", "NCHW"))
    assert_stays(transform.AlterOpLayout(), before)
    with relay.testing.temp_op_attr.TempOpAttr("nn.conv2d", "FTVMAlterOpLayout", blocked):
        assert_becomes(transform.AlterOpLayout(), before, expected)


def test_convert_layout():
    move, convert = (
        relay.layout_transform,
        transform.ConvertLayout({"nn.conv2d": ["NHWC", "default"]}),
    )
    operands = move(image, "NCHW", "NHWC"), move(kernel, "OIHW", "HWIO")
    conv = nn.conv2d(*operands, data_layout="NHWC", kernel_layout="HWIO")
    before = nn.relu(nn.conv2d(image, kernel))
    assert_becomes(convert, before, move(nn.relu(conv), "NHWC", "NCHW"))
    with transform.LayoutConfig(skip_layers=[0]):
        assert_stays(convert, before)
    with relay.testing.temp_op_attr.TempOpAttr("nn.conv2d", "FTVMConvertOpLayout", lambda *_: None):
        assert_stays(convert, before)


def test_fuse_ops():
    [other] = tensors(other=(1, 8, 3, 3))
    before = nn.relu(other + nn.conv2d(image + one, kernel))
    first = primitive(lambda p: p + one, image)
    fused = primitive(lambda d, w, o: nn.relu(o + nn.conv2d(d, w)), first, kernel, other)
    assert_becomes(transform.FuseOps(), before, fused)
    assert_stays(transform.FuseOps(), fused)
    assert_becomes(transform.DefuseOps(), fused, before)
    flat = primitive(nn.batch_flatten, image, **{"relay.reshape_only": 1})
    assert_becomes(transform.FuseOps(), nn.batch_flatten(image), flat)


def test_fuse_ops_options():
    apart = primitive(relay.negative, primitive(relay.exp, x))
    assert_becomes(transform.FuseOps(), -relay.exp(x), apart, opt_level=0)
    assert_becomes(transform.FuseOps(), -relay.exp(x), apart, config={"relay.FuseOps.max_depth": 1})
    assert_becomes(transform.FuseOps(), -relay.annotation.stop_fusion(relay.exp(x)), apart)
    assert_becomes(transform.FuseOps(0), x + one, primitive(relay.add, x, one))
    table, config = const(random(6)), {"relay.FuseOps.link_params": True}
    assert_becomes(transform.FuseOps(), x + table, primitive(lambda p: p + table, x), config=config)


@pytest.mark.parametrize("to_batch", [True, False])
def test_combine_parallel_dense(to_batch):
    w1, w2, b1, b2 = tensors(w1=(5, 6), w2=(5, 6), b1=(5,), b2=(5,))
    before = relay.Tuple([nn.dense(x, w1) + b1, nn.dense(x, w2) + b2])
    if to_batch:
        biases = relay.stack([relay.expand_dims(each, 0) for each in (b1, b2)], 0)
        whole = nn.batch_matmul(relay.stack([x, x], 0), relay.stack([w1, w2], 0)) + biases
        parts = [relay.squeeze(part, [0]) for part in relay.split(whole, 2)]
    else:
        whole = nn.dense(x, relay.concatenate([w1, w2], 0), 10) + relay.concatenate([b1, b2], 0)
        parts = [relay.strided_slice(whole, [0, i], [-1, 5], [1, 1], None, "size") for i in (0, 5)]
    assert_becomes(transform.CombineParallelDense(2, to_batch), before, relay.Tuple(parts))
    assert_stays(transform.CombineParallelDense(3, to_batch), before)


def test_combine_parallel_conv2d():
    [small] = tensors(small=(2, 4, 3, 3))
    before = relay.Tuple([nn.relu(nn.conv2d(image, each)) for each in (kernel, small)])
    whole = nn.relu(nn.conv2d(image, relay.concatenate([kernel, small], 0), channels=10))
    cuts = [([0, 0], [-1, 8]), ([0, 8], [-1, 2])]
    parts = [relay.strided_slice(whole, *cut, [1, 1], slice_mode="size") for cut in cuts]
    assert_becomes(transform.CombineParallelConv2D(2), before, relay.Tuple(parts))


def test_combine_parallel_batch_matmul():
    a, b, c = tensors(a=(2, 3, 4), b=(2, 5, 4), c=(2, 6, 4))
    before = relay.Tuple([nn.batch_matmul(a, b), nn.batch_matmul(a, c)])
    whole = nn.batch_matmul(a, relay.concatenate([b, c], 1))
    cuts = [([0, 0, 0], [-1, -1, 5]), ([0, 0, 5], [-1, -1, 6])]
    parts = [relay.strided_slice(whole, *cut, [1, 1, 1], slice_mode="size") for cut in cuts]
    assert_becomes(transform.CombineParallelBatchMatmul(2), before, relay.Tuple(parts))


def test_simplify_expr_merges_clips_whose_ranges_meet():
    (data,) = tensors(data=(64,))
    inner = relay.clip(data, -1, 0.5)
    assert_becomes(transform.SimplifyExpr(), relay.clip(inner, 0, 6), relay.clip(data, 0, 0.5))
    assert_stays(transform.SimplifyExpr(), relay.clip(inner, 1, 6))


def test_a_wider_dense_layer_is_sliced_where_expand_dims_puts_its_units():
    combine = transform.CombineParallelDense(2, to_batch=False)
    w1, w2, b1, b2 = tensors(w1=(5, 6), w2=(3, 6), b1=(5, 1), b2=(3, 1))
    wide = nn.dense(x, relay.concatenate((w1, w2), axis=0), units=8)

    def branches(axis):
        return [relay.expand_dims(nn.dense(x, w), axis) for w in (w1, w2)]

    def cut(value, *bounds):
        parts = [relay.strided_slice(value, *each, [1, 1, 1], slice_mode="size") for each in bounds]
        return relay.Tuple(parts)

    middle = ([0, 0, 0], [-1, 5, -1]), ([0, 5, 0], [-1, 3, -1])
    assert_becomes(combine, relay.Tuple(branches(2)), cut(relay.expand_dims(wide, 2), *middle))
    last = ([0, 0, 0], [-1, -1, 5]), ([0, 0, 5], [-1, -1, 3])
    assert_becomes(combine, relay.Tuple(branches(-2)), cut(relay.expand_dims(wide, -2), *last))
    first, second = branches(-1)
    biased = relay.expand_dims(wide, -1) + relay.concatenate((b1, b2), axis=0)
    assert_becomes(combine, relay.Tuple([first + b1, second + b2]), cut(biased, *middle))
    # These lie along the new axis, and not along the units.
    c1, c2 = const(random(5)), const(random(5, seed=1))
    assert str(apply(combine, relay.Tuple([first * c1, second * c2]))).count("multiply") == 1
    apply(combine, relay.Tuple([nn.bias_add(each, const([1.5]), -1) for each in (first, second)]))
    apply(transform.CombineParallelDense(2), relay.Tuple(branches(0) + branches(0)))
