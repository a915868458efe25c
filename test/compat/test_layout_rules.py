"""How norms, QNN and the image ops take part in ConvertLayout and AlterOpLayout."""

import baton
from baton import relay
from baton.relay import nn, transform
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
