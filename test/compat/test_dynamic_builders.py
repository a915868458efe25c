"""Shapes, counts and bounds that are computed at run time."""

import numpy as np
import pytest

import baton
from baton import relay
from baton.errors import InputError, UnsupportedError
from baton.expr.operators import operator_name
from baton.expr.traversal import post_order
from support import image_oracles as oracle
from support.builder_uses import WAYS, Use, assert_uses_give_their_values, module_of, type_of
from support.programs import random

f32, i32, i64 = np.float32, np.int32, np.int64
X, IMAGE, VOLUME = random(2, 3, 4), random(1, 2, 3, 4), random(1, 1, 2, 3, 2)


def computed(build, data, *values, gives):
    """`values` are what would be attributes, if they were known."""
    fixed = range(len(data), len(data) + len(values))
    return Use(build, *data, *values, gives=gives, fixed=fixed)


def fills():
    shape = i64([2, 3])
    yield computed(lambda s: relay.zeros(s, "int8"), [], shape, gives=np.zeros((2, 3), np.int8))
    yield computed(lambda n: relay.ones([n, 3], "float32"), [], i32(2), gives=np.ones((2, 3), f32))
    yield computed(
        lambda v, s: relay.full(v, s, "int32"), [f32(2.5)], shape, gives=i32([[2] * 3] * 2)
    )
    wide = np.broadcast_to(X, (2, *X.shape))
    yield computed(lambda x, s: relay.broadcast_to(x, s), [X], i32(wide.shape), gives=wide)
    yield computed(lambda x, r: relay.tile(x, r), [X], f32([2, 1]), gives=np.tile(X, (2, 1)))
    yield computed(lambda x, r: relay.tile(x, r), [X[0, 0]], shape, gives=np.tile(X[0, 0], (2, 3)))
    yield computed(
        lambda i, n: relay.one_hot(i, relay.const(5), relay.const(1), n, 0, "float32"),
        *([i32([2, 0, 7])], i32(3)),
        gives=f32([[1, 5, 1], [1, 1, 1], [5, 1, 1]]),
    )
    yield computed(
        lambda i, v, s: relay.sparse_to_dense(i, s, v, 1),
        *([i32([[0, 1], [1, 2]]), f32([5, 6])], shape),
        gives=f32([[1, 5, 1], [1, 1, 6]]),
    )


def reshapes():
    for entries, shape in [([4, 6], (4, 6)), ([0, -1], (2, 12)), ([-3, 0], (6, 4))]:
        yield computed(lambda x, s: relay.reshape(x, s), [X], i64(entries), gives=X.reshape(shape))
    yield computed(lambda x, a: relay.squeeze(x, a), [X[:1, :, :1]], i32([-1]), gives=X[:1, :, 0])
    yield computed(lambda x, a: relay.expand_dims(x, a, 2), [X], i32(1), gives=X[:, None, None])
    yield computed(lambda x, a: relay.expand_dims(x, a), [X], i64([-1]), gives=X[..., None])


def slices():
    bounds = i32([1, -1, 0]), i32([99, -99, 3]), i32([1, -2, 2])
    yield computed(lambda *x: relay.strided_slice(*x), [X], *bounds, gives=X[1:, ::-2, :3:2])
    yield computed(
        lambda x, n: relay.strided_slice(x, [1], n, axes=[2]), [X], i64([0]), gives=X[..., 1:0]
    )
    yield computed(
        lambda *x: relay.strided_slice(*x, slice_mode="size"),
        *([X], i64([0, 1, 1]), i64([1, -1, 2])),
        gives=X[:1, 1:, 1:3],
    )
    best = -np.sort(-X)[..., :2], i32(np.argsort(-X)[..., :2])
    yield computed(lambda x, k: relay.topk(x, k), [X], f32([2]), gives=best)
    yield computed(
        lambda x, k: relay.topk(x, k, 1, "values", True), [X], i32(0), gives=np.sort(X, 1)
    )
    widths, matrix = i64([[1, 0], [2, 3]]), X[0]
    padded = np.pad(matrix, widths, constant_values=7)
    yield computed(lambda x, w: relay.nn.pad(x, w, 7), [matrix], widths, gives=padded)
    padded = np.pad(matrix, widths, "reflect")
    yield computed(
        lambda x, w: relay.nn.pad(x, w, pad_mode="reflect"), [matrix], widths, gives=padded
    )


def images():
    resized = oracle.resize(IMAGE, (5, 3))
    yield computed(lambda x, s: relay.image.resize2d(x, s), [IMAGE], i64([5, 3]), gives=resized)
    resized = oracle.resize(IMAGE, (6, 6), "nearest_neighbor", "asymmetric")
    yield computed(lambda x, w: relay.nn.upsampling(x, 2, w), [IMAGE], f32(1.5), gives=resized)
    yield computed(
        lambda x, h, w: relay.nn.upsampling(x, h, w, method="bilinear", align_corners=True),
        *([IMAGE], f32([2]), f32([1])),
        gives=oracle.resize(IMAGE, (6, 4), mode="align_corners"),
    )
    yield computed(
        lambda x, d: relay.nn.upsampling3d(x, d, coordinate_transformation_mode="asymmetric"),
        *([VOLUME], f32(2)),
        gives=VOLUME.repeat(2, 2),
    )


GROUPS = [fills, reshapes, slices, images]


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("uses", GROUPS)
def test_values(uses, way):
    assert_uses_give_their_values(uses(), way)


def test_compiled_shapes():
    assert_uses_give_their_values([*fills(), *reshapes()], "compiled")


def operators_in(expr):
    return {name for name in map(operator_name, post_order(expr)) if name}


@pytest.mark.parametrize("uses", GROUPS)
def test_bound_parameters_make_the_calls_static(uses):
    for use in uses():
        main = module_of([use])["main"]
        assert any(name.startswith("dyn.") for name in operators_in(main))
        known = {f"x{position}": use.arrays[position] for position in use.fixed}
        bound = relay.build_module.bind_params_by_name(main, known)
        mod = relay.transform.DynamicToStatic()(baton.IRModule.from_expr(bound))
        assert not relay.ty.is_dynamic(mod["main"].ret_type)
        [found] = relay.create_executor("debug", mod).evaluate()(*use.arrays[: use.fixed.start])
        pairs = (
            zip(found, use.gives, strict=True)
            if isinstance(use.gives, tuple)
            else [(found, use.gives)]
        )
        for array, wanted in pairs:
            np.testing.assert_allclose(array.numpy(), wanted, atol=1e-6, strict=True)


def test_one_static_call_makes_the_next_one_static():
    x, shape = relay.var("x", shape=(6,)), relay.var("shape", shape=(2,), dtype="int64")
    ones = relay.ones(shape, "float32")
    function = relay.Function([x, shape], relay.reshape(x, relay.shape_of(ones)) + ones)
    bound = relay.build_module.bind_params_by_name(function, {"shape": i64([3, 2])})
    main = relay.transform.DynamicToStatic()(baton.IRModule.from_expr(bound))["main"]
    assert operators_in(main) == {"add", "ones", "reshape"}
    assert main.ret_type == relay.TensorType((3, 2))


def test_values_that_are_known_give_the_static_call():
    x = relay.var("x", shape=(2, 3))
    assert relay.zeros(relay.shape_of(x), "float32").op.name == "zeros"
    assert relay.topk(x, relay.const([1]) + relay.const(1)).astuple().attrs.k == 2


def test_what_has_no_dynamic_form_says_so():
    x, n = relay.var("x", shape=(2, 3)), relay.var("n", shape=(), dtype="int32")
    with pytest.raises(UnsupportedError, match="repeats of repeat must be known"):
        relay.repeat(x, n, 0)


def test_the_shape_of_an_open_tensor_compiles_once():
    x = relay.var("x", shape=(relay.Any(), 3))
    y = relay.reshape(relay.ones(relay.shape_of(x), "float32"), relay.shape_of(x)) + x
    assert type_of(y) == x.type_annotation
    model = baton.compile(baton.IRModule.from_expr(y))
    for rows in (0, 2, 5):
        np.testing.assert_array_equal(
            *model.run({"x": random(rows, 3)}).values(), random(rows, 3) + 1
        )


BAD = {
    "crops more than": computed(
        lambda x, w: relay.nn.pad(x, w), [X[0, 0]], i32([[-5, 0]]), gives=X
    ),
    "stride is 0": computed(
        lambda x, s: relay.strided_slice(x, [0], [2], s), [X], i32([0]), gives=X
    ),
    "size is negative": computed(
        lambda x, s: relay.image.resize2d(x, s), [IMAGE], i32([2, -1]), gives=X
    ),
    "axes are out of range": computed(lambda x, a: relay.squeeze(x, a), [X], i32([3]), gives=X),
}


@pytest.mark.parametrize("way", ["interpreted", pytest.param("compiled", marks=pytest.mark.full)])
@pytest.mark.parametrize("message", BAD)
def test_a_bad_value_is_an_error_of_the_run(message, way):
    with pytest.raises(InputError, match=message):
        assert_uses_give_their_values([BAD[message]], way)
