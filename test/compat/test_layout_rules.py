"""How norms, QNN and the image ops take part in ConvertLayout and AlterOpLayout."""

import numpy as np
import pytest

import baton
from baton import relay
from baton.relay import const, nn, qnn, transform
from support.expressions import assert_becomes, tensors

x, w, gamma, beta = tensors(x=(2, 6, 5, 4), w=(1, 1, 4, 8), gamma=(8,), beta=(8,))
CONV = nn.conv2d(x, w, data_layout="NHWC", kernel_layout="HWIO")


def stored(value, layout, source="NHWC"):
    return relay.layout_transform(value, source, layout)


def back(value, layout="NCHW"):
    return relay.layout_transform(value, layout, "NHWC")


def conv_in(layout="NCHW", kernel="OIHW"):
    operands = stored(x, layout), stored(w, kernel, "HWIO")
    return nn.conv2d(*operands, data_layout=layout, kernel_layout=kernel)


def convert(layout="NCHW", kernel="OIHW"):
    return transform.ConvertLayout({"nn.conv2d": [layout, kernel]})


def test_norms_follow_with_their_axes_renamed():
    for norm in (nn.layer_norm, nn.instance_norm):
        expected = back(norm(conv_in(), gamma, beta, axis=1))
        assert_becomes(convert(), norm(CONV, gamma, beta, axis=-1), expected)
    expected = back(nn.l2_normalize(conv_in(), 1e-3, [1, 2]))
    assert_becomes(convert(), nn.l2_normalize(CONV, 1e-3, [3, 1]), expected)
    assert_becomes(convert(), nn.l2_normalize(CONV, 1e-3), back(nn.l2_normalize(conv_in(), 1e-3)))


def test_topk_follows_with_both_results():
    values, indices = relay.topk(conv_in(), k=2, axis=3)
    expected = relay.Tuple([back(values), back(indices)])
    assert_becomes(convert(), relay.topk(CONV, k=2, axis=2).astuple(), expected)
    expected = back(relay.topk(conv_in(), 3, 1, "indices"))
    assert_becomes(convert(), relay.topk(CONV, 3, -1, "indices"), expected)


def test_only_a_sum_of_squares_follows_into_blocks_along_its_axis():
    layouts = "NCHW4c", "OIHW4i4o"
    blocked = conv_in(*layouts)
    for step in (
        lambda y: nn.layer_norm(y, gamma, beta),
        lambda y: nn.instance_norm(y, gamma, beta, axis=3),
        lambda y: relay.topk(y, 3, ret_type="values"),
    ):
        assert_becomes(convert(*layouts), step(CONV), step(back(blocked, "NCHW4c")))
    expected = back(nn.l2_normalize(blocked, 1e-3, [1, 4]), "NCHW4c")
    assert_becomes(convert(*layouts), nn.l2_normalize(CONV, 1e-3, [3]), expected)


def test_an_instance_norm_needs_its_batch_first():
    expected = nn.instance_norm(back(conv_in("HWNC", "HWOI"), "HWNC"), gamma, beta, axis=3)
    assert_becomes(convert("HWNC", "HWOI"), nn.instance_norm(CONV, gamma, beta, axis=3), expected)


def test_a_target_keeps_the_rows_of_a_layer_norm_contiguous():
    image, kernel = tensors(image=(1, 4, 5, 8), kernel=(8, 4, 1, 1))
    conv = nn.conv2d(image, kernel)
    moved = stored(image, "NHWC", "NCHW"), stored(kernel, "HWIO", "OIHW")
    last = nn.conv2d(*moved, data_layout="NHWC", kernel_layout="HWIO")
    with baton.target.Target("llvm"):
        expected = stored(nn.layer_norm(last, gamma, beta, 3), "NCHW")
        assert_becomes(transform.AlterOpLayout(), nn.layer_norm(conv, gamma, beta, 1), expected)
        expected = nn.layer_norm(stored(last, "NCHW"), gamma, beta)
        assert_becomes(transform.AlterOpLayout(), nn.layer_norm(conv, gamma, beta), expected)


def to_nchw(*names):
    return transform.ConvertLayout({name: ["NCHW", "default"] for name in names})


def test_image_ops_are_converted_by_name_and_follow_their_operand():
    for name, step in [
        ("image.resize2d", lambda y, layout: relay.image.resize2d(y, (7, 9), layout=layout)),
        ("nn.depth_to_space", lambda y, layout: nn.depth_to_space(y, 2, layout)),
    ]:
        assert_becomes(to_nchw(name), step(x, "NHWC"), back(step(stored(x, "NCHW"), "NCHW")))
        assert_becomes(convert(), step(CONV, "NHWC"), back(step(conv_in(), "NCHW")))
    layouts = "NCHW4c", "OIHW4i4o"
    expected = nn.depth_to_space(back(conv_in(*layouts), "NCHW4c"), 2, "NHWC")
    assert_becomes(convert(*layouts), nn.depth_to_space(CONV, 2, "NHWC"), expected)


@pytest.mark.parametrize(("rank", "old", "new"), [(1, "NWC", "NCW"), (3, "NDHWC", "NCDHW")])
def test_resizes_and_pools_of_other_ranks(rank, old, new):
    def steps(y, layout):
        y = getattr(relay.image, f"resize{rank}d")(y, [5] * rank, layout=layout)
        y = nn.upsampling3d(y, 2, 1, 2, layout) if rank == 3 else y
        y = getattr(nn, f"adaptive_max_pool{rank}d")(y, [3] * rank, layout)
        return getattr(nn, f"global_avg_pool{rank}d")(y, layout)

    data = relay.var("data", shape=(2, *[4] * rank, 3))
    expected = stored(steps(stored(data, new, old), new), old, new)
    conversion = transform.ConvertLayout({f"image.resize{rank}d": [new]})
    assert_becomes(conversion, steps(data, old), expected)


@pytest.mark.parametrize("name", ["roi_align", "roi_pool"])
def test_regions_of_interest_are_converted_only_by_name(name):
    def pooled(y, layout):
        rois = const([[0, 0, 1, 3, 4], [1, 1, 0, 4, 5]], "float32")
        return getattr(relay.vision, name)(y, rois, (2, 3), 1.0, layout=layout)

    both = to_nchw("nn.conv2d", f"vision.{name}")
    assert_becomes(both, pooled(CONV, "NHWC"), back(pooled(conv_in(), "NCHW")))
    assert_becomes(convert(), pooled(CONV, "NHWC"), pooled(back(conv_in()), "NHWC"))


def test_a_deformable_convolution_takes_its_offsets_along():
    [offset] = tensors(offset=(2, 6, 5, 2))
    before = nn.deformable_conv2d(x, offset, w, data_layout="NHWC", kernel_layout="HWIO")
    operands = stored(x, "NCHW"), stored(offset, "NCHW"), stored(w, "OIHW", "HWIO")
    assert_becomes(to_nchw("nn.deformable_conv2d"), before, back(nn.deformable_conv2d(*operands)))


def test_lrn_mirror_pad_and_slice_like_follow():
    assert_becomes(convert(), nn.lrn(CONV, 3, axis=3), back(nn.lrn(conv_in(), 3, axis=1)))
    n, h, wide, c = (0, 0), (1, 2), (0, 3), (1, 0)
    expected = back(nn.mirror_pad(conv_in(), [n, c, h, wide]))
    assert_becomes(convert(), nn.mirror_pad(CONV, [n, h, wide, c]), expected)
    like, short = tensors(like=(1, 3, 2, 7), short=(1, 3))
    expected = back(relay.slice_like(conv_in(), stored(like, "NCHW"), [2, 3]))
    assert_becomes(convert(), relay.slice_like(CONV, like, [1, 2]), expected)
    expected = relay.slice_like(back(conv_in()), short)
    assert_becomes(convert(), relay.slice_like(CONV, short), expected)


q = relay.var("q", shape=(2, 6, 5, 4), dtype="int8")
qw = relay.var("qw", shape=(1, 1, 4, 8), dtype="int8")
ONE, EACH = (const(0.5), const(1)), (const(np.linspace(0.1, 1, 8), "float32"), const(2))


def qnn_conv(layout=None, kernel="OIHW"):
    """In NHWC as the program has it, or else as it is after the conversion to `layout`."""
    operands = (stored(q, layout), stored(qw, kernel, "HWIO")) if layout else (q, qw)
    layouts = {"data_layout": layout or "NHWC", "kernel_layout": kernel if layout else "HWIO"}
    points = const(1), const(np.arange(8), "int32")
    return qnn.conv2d(*operands, *points, ONE[0], EACH[0], (1, 1), 8, **layouts)


def test_qnn_conversions_follow_with_their_axes_renamed():
    def steps(y, axis):
        y = qnn.requantize(y, *EACH, *ONE, axis=axis)
        return qnn.quantize(qnn.dequantize(y, *ONE, axis=axis), *EACH, axis=axis)

    assert_becomes(to_nchw("qnn.conv2d"), steps(qnn_conv(), -1), back(steps(qnn_conv("NCHW"), 1)))


def test_only_scalar_parameters_follow_into_blocks():
    layouts = "NCHW4c", "OIHW4i4o"
    conversion, blocked = transform.ConvertLayout({"qnn.conv2d": layouts}), qnn_conv(*layouts)
    expected = back(qnn.dequantize(blocked, *ONE), "NCHW4c")
    assert_becomes(conversion, qnn.dequantize(qnn_conv(), *ONE), expected)
    expected = qnn.dequantize(back(blocked, "NCHW4c"), *EACH)
    assert_becomes(conversion, qnn.dequantize(qnn_conv(), *EACH), expected)


def test_qnn_sums_products_and_concatenations_follow():
    conversion, old, new = to_nchw("qnn.conv2d"), qnn_conv(), qnn_conv("NCHW")
    bias = relay.var("bias", shape=(8,), dtype="int32")
    moved = stored(relay.expand_dims(bias, 0, 3), "NCHW")
    for op in (qnn.add, qnn.subtract, qnn.mul):
        assert_becomes(conversion, op(old, old, *ONE * 3), back(op(new, new, *ONE * 3)))
        expected = back(op(moved, new, *EACH * 2, *ONE, 1, 1))
        assert_becomes(conversion, op(bias, old, *EACH * 2, *ONE, 0, 3), expected)

    def joined(y, axis):
        return qnn.concatenate((y, y), (ONE[0], const(2.0)), (ONE[1], const(0)), *ONE, axis)

    assert_becomes(conversion, joined(old, 3), back(joined(new, 1)))


def test_a_depthwise_qnn_convolution_gets_its_own_default_kernel_layout():
    def conv(data, kernel, **layouts):
        return qnn.conv2d(
            data, kernel, *[ONE[1]] * 2, *[ONE[0]] * 2, (2, 2), 6, groups=6, **layouts
        )

    kernel = relay.var("kernel", shape=(6, 1, 2, 2), dtype="int8")
    operands = stored(q, "NHWC", "NCHW"), stored(kernel, "HWOI", "OIHW")
    expected = stored(conv(*operands, data_layout="NHWC", kernel_layout="HWOI"), "NCHW")
    conversion = transform.ConvertLayout({"qnn.conv2d": ["NHWC", "default"]})
    assert_becomes(conversion, conv(q, kernel), expected)


def test_mixed_precision_narrows_resizes_and_keeps_coordinates_and_scales():
    y = relay.image.resize2d(nn.depth_to_space(CONV, 2, "NHWC"), (4, 4), layout="NHWC")
    rois = relay.var("rois", shape=(3, 5))
    results = relay.vision.roi_align(y, rois, (2, 2), 1.0, layout="NHWC"), qnn.quantize(y, *ONE)
    mod = transform.ToMixedPrecision()(baton.IRModule.from_expr(relay.Tuple(results)))
    for call in mod["main"].body.fields:
        assert [each.checked_type.dtype for each in call.args[:2]] == ["float32"] * 2
        resize = call.args[0].args[0]
        assert (resize.op.name, resize.checked_type.dtype) == ("image.resize2d", "float16")
