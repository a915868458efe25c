import numpy as np
import pytest

from baton.errors import ModelError, OptionError
from baton.ir.dialect import build, build_if, ops
from baton.passes.graph.layout.call import Call
from baton.passes.host.callbacks import callback_name, register_callback
from support.graphs import after, counts, formula, nodes
from support.programs import random

IMAGE, KERNEL = random(2, 8, 5, 6), random(8, 8, 1, 1)
TO_NHWC = "relay-convert-layout{desired-layouts=nn.conv2d:NHWC:default}"
TO_BLOCKS = "relay-alter-layout{target=none hook=blocks-of-4}"
OWN = "relay-alter-layout"


@register_callback("blocks-of-4")
def blocks_of_4(node):
    is_convolution = node.name == "nn.conv2d"
    return Call.of(node, data_layout="NCHW4c", kernel_layout="OIHW4i4o") if is_convolution else None


def const(*shape):
    return ops.constant(random(*shape))


def item(value, index=0):
    return ops.tuple_get_item(value, index=index)


def pad(y, widths):
    return ops.nn.pad(y, const(), pad_width=widths)


def batch_norm(y):
    return item(ops.nn.batch_norm(y, const(8), const(8), const(8), ops.exp(const(8))))


def variance(y, **attrs):
    return ops.variance(y, ops.mean(y, keepdims=True, **attrs), **attrs)


# What follows a convolution; whether it can take NHWC; whether it can take NCHW4c.
FOLLOWERS = {
    "unary": (lambda y: ops.clip(y, a_min=0, a_max=1), True, True),
    "scalar": (lambda y: ops.subtract(const(), y), True, True),
    "channels": (lambda y: ops.add(const(8, 1, 1), y), True, True),
    "row": (lambda y: ops.add(y, const(6)), True, True),
    "one channel": (lambda y: ops.add(y, const(2, 1, 5, 6)), True, True),
    "where": (lambda y: ops.where(ops.less(y, const()), y, const(5, 1)), True, True),
    "left wins": (lambda y: ops.add(const(2, 8, 5, 6), y), False, False),
    "higher rank": (lambda y: ops.add(y, const(3, 1, 1, 1, 1)), False, False),
    "pool": (lambda y: ops.nn.avg_pool2d(y, pool_size=(2, 3)), True, True),
    "pinned pool": (lambda y: ops.nn.max_pool2d(y, out_layout="NCHW"), False, False),
    "renaming pool": (lambda y: ops.nn.max_pool2d(y, pool_size=(2, 1), layout="NHWC"), True, False),
    "global pool": (lambda y: ops.nn.global_avg_pool2d(y), True, True),
    "upsampling": (lambda y: ops.nn.upsampling(y, scale_h=2), True, True),
    "batch norm": (batch_norm, True, False),
    "dropout": (lambda y: item(ops.nn.dropout(y)), True, True),
    "concatenate": (lambda y: ops.concatenate(ops.tuple(y, y), axis=1), True, True),
    "mixed": (lambda y: ops.concatenate(ops.tuple(y, const(2, 3, 5, 6)), axis=1), False, False),
    "halves": (lambda y: item(ops.split(y, indices_or_sections=2, axis=1), 1), True, True),
    "quarters": (lambda y: item(ops.split(y, indices_or_sections=4, axis=1)), True, False),
    "cuts": (lambda y: ops.split(y, indices_or_sections=[4], axis=-3), True, True),
    "pad": (lambda y: pad(y, [[0, 0], [0, 0], [1, 2], [3, -1]]), True, True),
    "pad channels": (lambda y: pad(y, [[0, 0], [1, 0], [0, 0], [0, 0]]), True, False),
    "mean": (lambda y: ops.mean(y, axis=[2, -1]), True, True),
    "sum channels": (lambda y: ops.sum(y, axis=[1], keepdims=True), True, True),
    "max of all": (lambda y: ops.max(y), True, True),
    "variance": (lambda y: variance(y, axis=[1], exclude=True), True, True),
    "variance of channels": (lambda y: variance(y, axis=[1]), True, True),
    "argmax": (lambda y: ops.argmax(y, axis=[1]), True, False),
    "flat argmax": (lambda y: ops.argmax(y, axis=[1, 2]), False, False),
    "squeeze": (lambda y: ops.squeeze(ops.nn.global_max_pool2d(y)), True, True),
    "transpose": (lambda y: ops.transpose(y, axes=[0, 3, 1, 2]), True, False),
    "slice": (lambda y: ops.strided_slice(y, begin=[0, 4], end=[2, 99]), True, True),
    "odd slice": (lambda y: ops.strided_slice(y, begin=[0, 1], end=[2, 5]), True, False),
    "short slice": (
        lambda y: ops.strided_slice(y, begin=[1], end=[], strides=[1, 1, -2]),
        True,
        True,
    ),
    "slice by axes": (
        lambda y: ops.strided_slice(y, begin=[1, -4], end=[4], axes=[3, 1]),
        True,
        True,
    ),
    "slice by size": (
        lambda y: ops.strided_slice(y, begin=[0, 4, 1], end=[-1, 4, 2], slice_mode="size"),
        True,
        True,
    ),
    "softmax": (lambda y: ops.nn.softmax(y, axis=1), False, False),
    "bias": (lambda y: ops.nn.bias_add(y, const(8)), False, False),
    "reshape": (lambda y: ops.reshape(y, newshape=[2, -1]), False, False),
    "tile": (lambda y: ops.tile(y, reps=[1, 2]), False, False),
}


def is_moved_back_at_once(module):
    (convolution,) = nodes(module, "nn.conv2d")
    users = {use.owner.name for use in convolution.result.uses}
    return users == {"relay.layout_transform"}


@pytest.mark.sampled(every=3)
@pytest.mark.parametrize("name", FOLLOWERS)
def test_what_follows_a_convolution(name):
    follower, *expected = FOLLOWERS[name]

    def body(x, w):
        return follower(ops.nn.conv2d(x, w))

    modules = [after(pipeline, body, IMAGE, KERNEL) for pipeline in (TO_NHWC, TO_BLOCKS, OWN)]
    assert [not is_moved_back_at_once(module) for module in modules[:2]] == expected
    # And from blocks back to a plain layout.
    after(f"{TO_BLOCKS},{OWN}", body, IMAGE, KERNEL)


@pytest.mark.parametrize("name", ["left wins", "mixed", "bias"])
def test_the_rule_for_a_target_follows_further(name):
    module = after(OWN, lambda x, w: FOLLOWERS[name][0](ops.nn.conv2d(x, w)), IMAGE, KERNEL)
    assert not is_moved_back_at_once(module)


def test_a_bias_gets_its_axes_and_then_the_layout():
    module = after(
        TO_BLOCKS, lambda x, w: ops.add(ops.nn.conv2d(x, w), const(8, 1, 1)), IMAGE, KERNEL
    )
    bias = (
        "layout_transform(expand_dims(const[8, 1, 1], axis=0), src_layout=NCHW, dst_layout=NCHW4c)"
    )
    assert formula(module).endswith(f"{bias}), src_layout=NCHW4c, dst_layout=NCHW)")


def test_a_network_is_transformed_only_at_its_input():
    def body(x):
        y = ops.nn.relu(ops.nn.bias_add(ops.nn.conv2d(x, const(8, 8, 1, 1)), const(8)))
        y = ops.nn.conv2d(y, const(8, 1, 3, 3), groups=8, padding=[1] * 4)
        gate = ops.nn.conv2d(ops.mean(y, axis=[2, 3], keepdims=True), const(8, 4, 1, 1), groups=2)
        y = ops.add(x, ops.multiply(ops.sigmoid(gate), batch_norm(y)))
        return ops.nn.dense(ops.mean(y, axis=[2, 3]), const(3, 8))

    assert counts(after(f"{OWN},relay-fold-constant", body, IMAGE))["layout_transform"] == 1


@pytest.mark.parametrize("kind", ["", "_transpose"])
@pytest.mark.parametrize("space", ["W", "HW", "DHW"])
def test_every_convolution_goes_to_channels_last(kind, space):
    name, rank = f"nn.conv{len(space)}d{kind}", len(space)
    arrays = random(1, 4, *[3] * rank), random(4, 2, *[2] * rank)
    module = after(f"{OWN},{OWN}", lambda x, w: build(name, x, w, groups=2), *arrays)
    (convolution,) = nodes(module, name)
    assert convolution.attrs.data_layout == f"N{space}C"
    assert convolution.attrs.kernel_layout == f"{space}IO"
    assert counts(module)["layout_transform"] == 3


def test_branches_share_a_transform():
    def body(x, w, c):
        return build_if(c, lambda: ops.nn.conv2d(x, w), lambda: ops.exp(ops.nn.conv2d(x, w)))

    assert counts(after(OWN, body, IMAGE, KERNEL, np.array(False)))["layout_transform"] == 4


def twice(x, w):
    return ops.nn.max_pool2d(ops.nn.conv2d(ops.nn.conv2d(x, w), w))


def test_skipped_layers_and_named_pools():
    options = "desired-layouts=nn.conv2d:NHWC:OHWI,nn.max_pool2d:NHWC skip-layers=1"
    module = after(f"relay-convert-layout{{{options}}}", twice, IMAGE, KERNEL)
    assert [x.attrs.kernel_layout for x in nodes(module, "nn.conv2d")] == ["OHWI", "OIHW"]
    assert [x.attrs.out_layout for x in nodes(module, "nn.max_pool2d")] == ["NHWC"]


def test_the_default_kernel_layout_of_a_depthwise_convolution():
    module = after(TO_NHWC, lambda x, w: ops.nn.conv2d(x, w, groups=8), IMAGE, random(8, 1, 1, 1))
    assert nodes(module, "nn.conv2d")[0].attrs.kernel_layout == "HWOI"


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ("desired-layouts=nn.conv2d:default:default", OptionError, "cannot be 'default'"),
        ("desired-layouts=nn.conv2d:NHWC", OptionError, "needs 2 layout"),
        ("desired-layouts=nn.conv2d:CHWN:default", OptionError, "no default kernel layout"),
        ("desired-layouts=nn.conv2d:nhwc:HWIO", OptionError, "not a layout"),
        ("desired-layouts=nn.conv2d:NCHW3c:OIHW", ModelError, "does not divide"),
        ("desired-layouts=nn.conv2d:NDHWC:OIHW", ModelError, "layout"),
        ("skip-layers=first", OptionError, "must list numbers"),
        ("hook=missing", OptionError, "no callback is registered as 'missing'"),
    ],
)
def test_wrong_options(options, error, message):
    with pytest.raises(error, match=message):
        after(f"relay-convert-layout{{{options}}}", twice, IMAGE, KERNEL)


def test_a_hook_may_build_operands_and_leave_scraps():
    def hook(node):
        ops.exp(node.operands[0])
        data, weight = node.operands
        return Call(node.name, [data, ops.copy(weight)], {"data_layout": "NHWC"})

    module = after(f"{OWN}{{hook={callback_name(hook)}}}", ops.nn.conv2d, IMAGE, KERNEL)
    assert counts(module) == {"layout_transform": 2, "copy": 1, "nn.conv2d": 1}


def test_a_hook_must_keep_the_type():
    def hook(node):
        return Call.of(node, strides=(2, 2))

    with pytest.raises(ModelError, match="but its replacement gives"):
        after(f"{OWN}{{hook={callback_name(hook)}}}", ops.nn.conv2d, IMAGE, KERNEL)
