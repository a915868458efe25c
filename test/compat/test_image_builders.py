"""Relay's operators on images and boxes, against oracles and values that are worked out by hand."""

import itertools

import numpy as np
import pytest

import baton
from baton import relay, te
from baton.errors import ModelError
from baton.relay.dataflow_pattern import is_op, wildcard
from baton.relay.testing import run_infer_type
from support import image_oracles as oracle
from support.builder_uses import WAYS, Use, assert_uses_give_their_values, module_of, type_of
from support.programs import random

f32, i32 = np.float32, np.int32
X, LINE, VOLUME = random(2, 4, 5, 6), random(2, 3, 7), random(1, 2, 3, 4, 5)
MODES = ["half_pixel", "pytorch_half_pixel", "asymmetric", "tf_half_pixel_for_nn", "align_corners"]
ROUNDINGS = ["", "round", "round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]


def last(x):
    return np.moveaxis(x, 1, -1)


def blocked(x):
    return np.moveaxis(x.reshape(len(x), -1, 2, *x.shape[2:]), 2, -1)


def resizes():
    image = relay.image
    yield Use(lambda x: image.resize2d(x, (8, 4)), X, gives=oracle.resize(X, (8, 4)))
    yield Use(
        lambda x: image.resize2d(x, (10, 12), None, "NHWC", "nearest_neighbor", "asymmetric"),
        last(X),
        gives=last(X.repeat(2, 2).repeat(2, 3)),
    )
    yield Use(
        lambda x: image.resize2d(
            x, (3, 6), layout="NCHW2c", method="cubic", cubic_alpha=-0.75, cubic_exclude=1
        ),
        blocked(X),
        gives=blocked(oracle.resize(X, (3, 6), "cubic", alpha=-0.75, exclude=1)),
    )
    roi, crop = [0.25, -0.25, 0.75, 1.25], "tf_crop_and_resize"
    yield Use(
        lambda x: image.resize2d(
            x, (3, 6), roi, coordinate_transformation_mode=crop, extrapolation_value=9
        ),
        X,
        gives=oracle.resize(X, (3, 6), mode=crop, roi=roi, fill=9),
    )
    pixels = random(1, 1, 3, 4, dtype="uint8")
    yield Use(
        lambda x: image.resize2d(x, (6, 8), out_dtype="float32"),
        pixels,
        gives=oracle.resize(pixels, (6, 8)),
    )
    yield Use(
        lambda x: image.resize(x, (7, 9), "NCHW", "BILINEAR", True),
        X,
        gives=oracle.resize(X, (7, 9), mode="align_corners"),
    )
    yield Use(
        lambda x: image.resize3d(x, (4, 2, 5)), VOLUME, gives=oracle.resize(VOLUME, (4, 2, 5))
    )
    yield Use(
        lambda x: relay.nn.upsampling3d(x, 1.5, 1, 2, method="trilinear"),
        VOLUME,
        gives=oracle.resize(VOLUME, (5, 4, 10)),
    )
    yield Use(
        lambda x: relay.nn.upsampling3d(
            x, 2, layout="NDHWC", coordinate_transformation_mode="asymmetric"
        ),
        last(VOLUME),
        gives=last(VOLUME.repeat(2, 2)),
    )


def line_resize(size, *choices):
    wanted = oracle.resize(LINE, [size], *choices)
    return Use(lambda x: relay.image.resize1d(x, [size], None, "NCW", *choices), LINE, gives=wanted)


def resize_modes():
    yield from (line_resize(size, "linear", mode) for mode in MODES for size in (1, 7))
    yield from (line_resize(10, "cubic", mode) for mode in MODES[::2])
    yield from (line_resize(14, "nearest_neighbor", "asymmetric", each) for each in ROUNDINGS)
    yield from (line_resize(5, "nearest_neighbor", mode) for mode in MODES)


def sampling():
    grid = random(2, 2, 3, 4) * f32(0.7)
    yield Use(
        lambda x, g: relay.image.grid_sample(x, g), X, grid, gives=oracle.grid_sample(X, grid)
    )
    yield Use(
        lambda x, g: relay.image.grid_sample(
            x, g, "nearest", padding_mode="border", align_corners=False
        ),
        *(X, grid),
        gives=oracle.grid_sample(X, grid, "nearest", "border", False),
    )
    matrices = random(2, 2, 3)
    points = np.stack([*np.meshgrid(np.linspace(-1, 1, 4), np.linspace(-1, 1, 3)), np.ones((3, 4))])
    moved = f32(np.tensordot(matrices, points, 1))
    yield Use(lambda x: relay.image.affine_grid(x, (3, 4)), matrices, gives=moved)
    boxes, indices = f32([[0, 0, 1, 1], [0.8, -0.2, 0.1, 0.7]]), i32([1, 0])
    for method, name in [("bilinear", "linear"), ("nearest_neighbor", "nearest_neighbor")]:
        crops = [
            oracle.resize(X[[i]], (3, 4), name, "tf_crop_and_resize", "round", roi=box, fill=5)
            for box, i in zip(boxes.tolist(), indices, strict=True)
        ]
        yield Use(
            lambda *x, m=method: relay.image.crop_and_resize(*x, (3, 4), "NHWC", m, 5),
            *(last(X), boxes, indices),
            gives=last(np.concatenate(crops)),
        )
    weight, offset = random(6, 2, 2, 2), random(2, 16, 3, 3)
    convolved = oracle.deformable_conv2d(X, offset, weight, 2, 1, 2, 2, 2)
    attrs = {
        "strides": (2, 2),
        "padding": 1,
        "dilation": (2, 2),
        "deformable_groups": 2,
        "groups": 2,
    }
    yield Use(
        lambda *x: relay.nn.deformable_conv2d(
            *x, **attrs, data_layout="NHWC", kernel_layout="HWIO"
        ),
        *(last(X), last(offset), weight.transpose(2, 3, 1, 0)),
        gives=last(convolved),
        fixed=[2],
    )


def regions():
    rois = f32([[1, 0, 0, 11, 9], [0, 3, 1, 3.5, 8], [1, 7, 5, 19, 15]])
    yield Use(
        lambda x, r: relay.vision.roi_align(x, r, (2, 3), 0.5),
        *(X, rois),
        gives=oracle.roi_align(X, rois, (2, 3), 0.5, -1, np.mean),
    )
    yield Use(
        lambda x, r: relay.vision.roi_align(x, r, (2, 3), 0.5, 2, "NHWC", "max"),
        *(last(X), rois),
        gives=last(oracle.roi_align(X, rois, (2, 3), 0.5, 2, np.max)),
    )
    pooled = oracle.roi_pool(X, rois, (2, 3), 0.5)
    yield Use(lambda x, r: relay.vision.roi_pool(x, r, (2, 3), 0.5), X, rois, gives=pooled)


# The third overlaps the first by a half, in its class. The fourth overlaps the second, in another.
BOXES = f32(
    [
        [0, 0.8, 0, 0, 10, 10],
        [1, 0.7, 30, 60, 50, 80],
        [0, 0.4, 0, 0, 10, 5],
        [2, 0.9, 31, 61, 51, 79],
        [-1, 0.95, 100, 60, 70, 110],
    ]
)


def rows(*numbers):
    return np.concatenate([BOXES, np.full((1, 6), -1, f32)])[None, numbers]


def suppression(*, gives, **options):
    operands = BOXES[None], i32([4]), i32([[10, 11, 12, 13, 14]])
    return Use(lambda *x: relay.vision.non_max_suppression(*x, **options), *operands, gives=gives)


def detection():
    yield Use(
        lambda x: relay.vision.get_valid_counts(x, 0.7),
        BOXES[None],
        gives=(i32([2]), rows(0, 3, -1, -1, -1), i32([[0, 3, -1, -1, -1]])),
    )
    yield Use(
        lambda x: relay.vision.get_valid_counts(x, 0.85, id_index=-1)[2],
        BOXES[None],
        gives=i32([[3, 4, -1, -1, -1]]),
    )
    yield suppression(gives=(i32([[13, 10, 11, -1, -1]]), i32([[3]])))
    yield suppression(max_output_size=1, gives=(i32([[13, -1, -1, -1, -1]]), i32([[1]])))
    forced = {"force_suppress": True, "iou_threshold": 0.6, "return_indices": False}
    yield suppression(**forced, gives=rows(3, 0, -1, 2, -1))
    yield suppression(**forced, invalid_to_bottom=True, gives=rows(3, 0, 2, -1, -1))
    yield suppression(top_k=2, return_indices=False, gives=rows(3, 0, -1, -1, -1))
    yield suppression(iou_threshold=0, return_indices=False, gives=rows(0, 1, 2, 3, -1))


def blocks():
    nn, deep = relay.nn, random(2, 8, 2, 3)
    spread = {mode: np.zeros((2, 2, 4, 6), f32) for mode in ("DCR", "CDR")}
    for c, i, j in itertools.product(range(2), repeat=3):
        spread["DCR"][:, c, i::2, j::2] = deep[:, (i * 2 + j) * 2 + c]
        spread["CDR"][:, c, i::2, j::2] = deep[:, c * 4 + i * 2 + j]
    yield Use(lambda x: nn.depth_to_space(x, 2), deep, gives=spread["DCR"])
    yield Use(
        lambda x: nn.depth_to_space(x, 2, "NHWC", "CDR"), last(deep), gives=last(spread["CDR"])
    )
    yield Use(lambda x: nn.space_to_depth(x, 2), spread["DCR"], gives=deep)
    yield Use(lambda x: nn.space_to_depth(x, 2, "NHWC"), last(spread["DCR"]), gives=last(deep))
    margins = [[0, 2], [1, 0]]
    padded = np.pad(X, [[0, 0], *margins, [0, 0]], constant_values=3)
    batched = np.concatenate([padded[:, i::3, j::2] for i in range(3) for j in range(2)])
    yield Use(lambda x: nn.space_to_batch_nd(x, [3, 2], margins, 3), X, gives=batched)
    yield Use(lambda x: nn.batch_to_space_nd(x, [3, 2], margins), batched, gives=X)


def pools():
    nn = relay.nn
    yield Use(lambda x: nn.lrn(x), 30 * X, gives=oracle.lrn(30 * X, 5, 2, 1e-5, 0.75))
    yield Use(
        lambda x: nn.lrn(x, 3, 3, 1, 0.5, 2), last(X), gives=last(oracle.lrn(X, 3, 1, 0.5, 2))
    )
    yield Use(
        lambda x: nn.adaptive_avg_pool1d(x, 3), LINE, gives=oracle.adaptive_pool(LINE, [3], np.mean)
    )
    yield Use(lambda x: nn.adaptive_max_pool1d(x), LINE, gives=LINE)
    for build, pool in [(nn.adaptive_avg_pool3d, np.mean), (nn.adaptive_max_pool3d, np.max)]:
        pooled = last(oracle.adaptive_pool(VOLUME, (2, 3, 2), pool))
        yield Use(lambda x, f=build: f(x, (2, 3, 2), "NDHWC"), last(VOLUME), gives=pooled)
    yield Use(lambda x: nn.global_avg_pool1d(x), LINE, gives=LINE.mean(2, keepdims=True))
    yield Use(lambda x: nn.global_max_pool1d(x, "NWC"), LINE, gives=LINE.max(1, keepdims=True))
    yield Use(
        lambda x: nn.global_avg_pool3d(x), VOLUME, gives=VOLUME.mean((2, 3, 4), keepdims=True)
    )
    yield Use(lambda x: nn.global_max_pool3d(x), VOLUME, gives=VOLUME.max((2, 3, 4), keepdims=True))


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(
    "uses", [resizes, resize_modes, sampling, regions, detection, blocks, pools]
)
def test_values(uses, way):
    assert_uses_give_their_values(uses(), way)


def test_compiled_resizes_and_pools():
    assert_uses_give_their_values([*resizes(), *pools()], "compiled")


def test_a_resize_is_one_call_with_relays_attributes():
    x = relay.var("x", shape=(relay.Any(), 3, 4, 5), dtype="int8")
    call = relay.op.image.resize2d(x, (8, 9), method="nearest_neighbor")
    assert (call.op.name, list(call.attrs.size), call.attrs.layout) == (
        "image.resize2d",
        [8, 9],
        "NCHW",
    )
    assert is_op("image.resize2d")(wildcard()).has_attr({"method": "nearest_neighbor"}).match(call)
    assert type_of(call) == relay.TensorType((relay.Any(), 3, 8, 9), "int8")


def test_a_resize_fuses_as_an_injective_op():
    use = Use(lambda x: relay.nn.relu(relay.image.resize2d(x, (8, 4))), X, gives=None)
    fused = relay.transform.FuseOps(2)(relay.transform.InferType()(module_of([use])))
    [group] = fused["main"].body.fields
    assert group.op.body.args[0].op.name == "image.resize2d"


def test_one_compiled_resize_serves_every_size():
    x = relay.var("x", shape=(relay.Any(), 4, relay.Any(), 6))
    model = baton.compile(baton.IRModule.from_expr(relay.image.resize2d(x, (7, 3))))
    for data in (X, X[:1, :, :2]):
        [found] = model.run({"x": data}).values()
        np.testing.assert_allclose(found, oracle.resize(data, (7, 3)), atol=1e-6)


def test_an_even_image_of_integers_stays_even():
    even, box = np.full((1, 1, 3, 5), 77, "uint8"), f32([[0, 0.1, 0.93, 1]])
    wanted = np.full((1, 1, 7, 11), 77, "uint8")
    uses = [
        Use(lambda x: relay.image.resize2d(x, (7, 11), method="cubic"), even, gives=wanted),
        Use(lambda x: relay.image.resize2d(x, (7, 11)), even, gives=wanted),
        Use(
            lambda *x: relay.image.crop_and_resize(*x, (7, 11), "NCHW", out_dtype="uint8"),
            *(even, box, i32([0])),
            gives=wanted,
        ),
    ]
    assert_uses_give_their_values(uses, "compiled")


@pytest.mark.full
def test_no_regions_of_an_open_image_keep_its_channels():
    none, wanted = np.zeros((0, 5), f32), np.zeros((0, 4, 2, 3), f32)
    use = Use(lambda x, r: relay.vision.roi_align(x, r, (2, 3), 1), X, none, gives=wanted)
    assert_uses_give_their_values([use], "open")


def test_a_resize_to_a_symbolic_size_has_a_type_but_cannot_run():
    height = te.var("height")
    call = relay.image.resize2d(relay.var("x", shape=X.shape), (height, 7))
    assert type_of(call) == relay.TensorType((2, 4, height, 7))
    with pytest.raises(ModelError, match="the size is symbolic"):
        relay.build(baton.IRModule.from_expr(call), "llvm")


def test_an_even_window_of_lrn_reaches_further_forward():
    squares = np.pad(X**2, [(0, 0), (0, 0), (0, 1), (0, 0)])
    wanted = X / (1 + (squares[:, :, :-1] + squares[:, :, 1:]) / 2)
    use = Use(lambda x: relay.nn.lrn(x, 2, 2, bias=1, alpha=1, beta=1), X, gives=wanted)
    assert_uses_give_their_values([use], "compiled")


def test_a_grouped_deformable_convolution_gives_its_operands_their_types():
    x, offset, weight = relay.var("x", shape=(1, 4, 6, 6)), relay.var("o"), relay.var("w")
    call = relay.nn.deformable_conv2d(x, offset, weight, groups=2, channels=6, kernel_size=(3, 3))
    params = run_infer_type(relay.Function([x, offset, weight], call)).params
    shapes = [each.checked_type.concrete_shape for each in params[1:]]
    assert shapes == [(1, 18, 4, 4), (6, 2, 3, 3)]


def test_the_parts_of_a_resize_are_fused_in_a_steered_build():
    mod = module_of([Use(lambda x: relay.nn.relu(relay.image.resize2d(x, (8, 9))), X, gives=None)])
    fused = relay.transform.FuseOps(2)(relay.transform.InferType()(mod))
    decomposed = baton.transform.Sequential(["relay-decompose{regroup=true}"])(fused)
    [group] = decomposed["main"].body.fields
    assert group.op.body.op.name == "nn.relu"
    assert list(group.args[:1]) == list(decomposed["main"].params)
