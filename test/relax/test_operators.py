"""Each operator of Relax in compiled code against NumPy, with fixed and with symbolic extents."""

import math

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import baton
from baton import relax, tir
from baton.expr.foreign import FOREIGN_OPERATORS
from baton.ir import assert_structural_equal
from baton.script import from_source
from baton.script import relax as R
from support.programs import random
from support.relax_programs import function_of, info_of, operators_in, run

n, m = tir.Var("n", "int64"), tir.Var("m", "int64")
erf = np.vectorize(math.erf)

ARRAYS = {
    "x": random(3, 4, seed=1),
    "y": random(3, 4, seed=2),
    "i": np.array([[3, -5, 2, 7], [1, 4, -6, 2], [9, 1, 1, 3]], "int32"),
    "image": random(3, 4, 5, 6, seed=3),
    "w": random(2, 4, 3, 3, seed=4),
    "v": np.abs(random(4, seed=5)),
}
BATCHED = ("x", "y", "i", "image")


def convolve(x, w, stride=1, pad=0):
    rank = x.ndim - 2
    padded = np.pad(x, [(0, 0)] * 2 + [(pad, pad)] * rank)
    windows = sliding_window_view(padded, w.shape[2:], range(2, x.ndim))
    windows = windows[:, :, *[slice(None, None, stride)] * rank]
    return np.moveaxis(np.tensordot(windows, w, ([1, *range(-rank, 0)], range(1, x.ndim))), -1, 1)


def spread(x, w, extra):
    """A transposed convolution of stride 2."""
    rank = x.ndim - 2
    sparse = np.zeros((*x.shape[:2], *(2 * k - 1 + extra for k in x.shape[2:])), x.dtype)
    sparse[:, :, *[slice(None, None, 2)] * rank][..., *map(slice, x.shape[2:])] = x
    return convolve(sparse, np.flip(w, range(2, x.ndim)).swapaxes(0, 1), pad=2)


def pooled(x, reduce, size=2):
    axes = tuple(range(2, x.ndim))
    return reduce(sliding_window_view(x, [size] * len(axes), axes), tuple(range(-len(axes), 0)))


def standard(x, axes):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + 1e-5)


def softmax(x, axis=-1):
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


def attend(q, k, v, bias=0, scale=None, seen=True):
    k, v = (np.repeat(each, q.shape[2] // k.shape[2], 2) for each in (k, v))
    scores = np.einsum("bqhf,bkhf->bhqk", q, k) * (scale or q.shape[3] ** -0.5) + bias
    return np.einsum("bhqk,bkhf->bqhf", softmax(np.where(seen, scores, -np.inf)), v)


def unary(name, function, change=lambda x, R: x):
    return lambda a: getattr(R, name)(change(a.x, R)), lambda a: function(change(a.x, np))


def binary(name, function, first="x", second="y"):
    return (
        lambda a: getattr(R, name)(a[first], a[second]),
        lambda a: function(a[first], a[second]),
    )


def positive(x, library):
    return library.exp(library.abs(x))


def small(x, library):
    return library.tanh(x)


def cut(x, *bounds):
    return R.strided_slice(x, range(1, 1 + len(bounds)), [0] * len(bounds), bounds)


SAME = (
    "abs ceil cos cosh exp floor isfinite isinf isnan negative sign sin sinh tan tanh trunc square"
)
COMPARING = "equal not_equal less less_equal greater greater_equal"
ELEMENTWISE = [
    *(unary(name, getattr(np, name)) for name in [*SAME.split(), "atan", "asinh", "round"]),
    *(unary(name, getattr(np, name), positive) for name in ("log", "sqrt", "acosh")),
    *(unary(name, getattr(np, name), small) for name in ("asin", "acos", "atanh")),
    unary("rsqrt", lambda x: x**-0.5, positive),
    unary("erf", erf),
    unary("sigmoid", lambda x: 1 / (1 + np.exp(-x))),
    *(
        binary(x, getattr(np, x))
        for x in ("add", "subtract", "multiply", "divide", "maximum", "minimum")
    ),
    *(binary(name, getattr(np, name)) for name in [*COMPARING.split(), "floor_divide"]),
    binary("mod", np.fmod),
    binary("floor_mod", np.mod),
    binary("power", np.power, "v", "x"),
    *(
        (
            lambda a, f=f"bitwise_{x}": getattr(R, f)(a.i, -a.i),
            lambda a, f=f"bitwise_{x}": getattr(np, f)(a.i, -a.i),
        )
        for x in ("and", "or", "xor")
    ),
    *(
        (
            lambda a, f=f"logical_{x}": getattr(R, f)(a.x < a.y, a.x < a.v),
            lambda a, f=f"logical_{x}": getattr(np, f)(a.x < a.y, a.x < a.v),
        )
        for x in ("and", "or", "xor")
    ),
    (lambda a: R.logical_not(a.x < a.y), lambda a: a.x >= a.y),
    (lambda a: R.floor(a.i), lambda a: a.i),
    (lambda a: R.bitwise_not(a.i), lambda a: ~a.i),
    (lambda a: R.left_shift(a.i, R.const(2)), lambda a: a.i << 2),
    (lambda a: R.right_shift(a.i, R.const(1)), lambda a: a.i >> 1),
    (lambda a: R.astype(a.i, "float32"), lambda a: a.i.astype("float32")),
    (lambda a: R.clip(a.x, -0.5, 1), lambda a: a.x.clip(-0.5, 1)),
    (lambda a: R.where(a.x < a.y, a.x, a.v), lambda a: np.where(a.x < a.y, a.x, a.v)),
    (lambda a: R.nn.relu(a.x), lambda a: np.maximum(a.x, 0)),
    (lambda a: R.nn.leakyrelu(a.x, 0.2), lambda a: np.maximum(a.x, 0.2 * a.x)),
    (lambda a: R.nn.gelu(a.x), lambda a: a.x * (1 + erf(a.x / 2**0.5)) / 2),
    (
        lambda a: R.nn.gelu_tanh(a.x),
        lambda a: a.x * (1 + np.tanh((2 / np.pi) ** 0.5 * (a.x + 0.044715 * a.x**3))) / 2,
    ),
    (lambda a: R.nn.silu(a.x), lambda a: a.x / (1 + np.exp(-a.x))),
]
MOVES = [
    (lambda a: R.reshape(a.image, (0, -1, 2)), lambda a: a.image.reshape(3, -1, 2)),
    (lambda a: R.reshape(a.y, R.shape_of(R.permute_dims(a.x))), lambda a: a.y.reshape(4, 3)),
    (lambda a: R.flatten(a.image), lambda a: a.image.ravel()),
    (lambda a: R.expand_dims(a.x, [0, -1]), lambda a: a.x[None, ..., None]),
    (lambda a: R.squeeze(R.expand_dims(a.v, 0)), lambda a: a.v),
    (lambda a: R.squeeze(cut(a.x, 1), 1), lambda a: a.x[:, 0]),
    (lambda a: R.permute_dims(a.image, [1, -1, 0, 2]), lambda a: a.image.transpose(1, 3, 0, 2)),
    (lambda a: R.flip(a.x, 0), lambda a: a.x[::-1]),
    (lambda a: R.broadcast_to(a.v, (a.rows, 2, 4)), lambda a: np.broadcast_to(a.v, (3, 2, 4))),
    (lambda a: R.tile(a.x, [2, 1, 2]), lambda a: np.tile(a.x, (2, 1, 2))),
    (lambda a: R.repeat(a.x, 2), lambda a: np.repeat(a.x, 2)),
    (lambda a: R.concat([a.x, a.y], 1), lambda a: np.hstack([a.x, a.y])),
    (lambda a: R.concat((a.x, a.v), None), lambda a: np.concatenate([a.x, a.v], None)),
    (lambda a: R.split(a.x, 2)[1], lambda a: a.x[2:]),
    (lambda a: R.split(a.image, [1, 4], -1)[1], lambda a: a.image[..., 1:4]),
    (lambda a: R.strided_slice(a.x, [0, 1], [1, -1], [99, -9], [1, -2]), lambda a: a.x[1:, ::-2]),
    (lambda a: R.strided_slice(a.x, [0], [1], [a.rows], assume_inbound=True), lambda a: a.x[1:]),
    (lambda a: R.take(a.x, R.const([3, 0]), 1), lambda a: a.x[:, [3, 0]]),
    (lambda a: R.take(a.v, R.const([[1]])), lambda a: a.v[[[1]]]),
    (
        lambda a: R.nn.pad(a.x, [1, 0, 0, 2], 0.5),
        lambda a: np.pad(a.x, [(1, 0), (0, 2)], constant_values=0.5),
    ),
    (
        lambda a: R.nn.pad(a.x, [0, 0, 2, 1], pad_mode="reflect"),
        lambda a: np.pad(a.x, [(0, 0), (2, 1)], "reflect"),
    ),
    (
        lambda a: R.shape_to_tensor(R.tensor_to_shape(R.const([4, 2], "int64"))),
        lambda a: np.array([4, 2]),
    ),
    (lambda a: R.full((a.rows, 2), R.const(7), "float32"), lambda a: np.full((3, 2), 7.0)),
    (lambda a: R.full_like(a.i, R.const(2.0)), lambda a: np.full_like(a.i, 2)),
    (lambda a: R.zeros((a.rows,), "int8"), lambda a: np.zeros(3, "int8")),
    (lambda a: R.ones(2, "float32"), lambda a: np.ones(2)),
    (lambda a: R.zeros_like(a.x, "int32"), lambda a: np.zeros_like(a.i)),
    (lambda a: R.ones_like(a.i), lambda a: np.ones_like(a.i)),
    (lambda a: R.arange(a.rows), lambda a: np.arange(3)),
    (lambda a: R.arange(2 * a.rows, 1, -2, "int32"), lambda a: np.array([6, 4, 2], "int32")),
    (lambda a: R.arange(0.5, 2), lambda a: np.array([0.5, 1.5])),
    (lambda a: R.tril(a.x, -1), lambda a: np.tril(a.x, -1)),
    (lambda a: R.triu(a.x, a.rows - 2), lambda a: np.triu(a.x, 1)),
]
SUMS = [
    *(
        (
            lambda a, f=name: getattr(R, f)(a.image, [0, -1], True),
            lambda a, f=name: getattr(np, f.removesuffix("iance"))(a.image, (0, -1), keepdims=True),
        )
        for name in ("sum", "mean", "max", "min", "prod", "variance", "std")
    ),
    (lambda a: R.sum(a.x), lambda a: a.x.sum()),
    (lambda a: R.argmax(a.x, 1), lambda a: a.x.argmax(1)),
    (lambda a: R.argmin(a.x, keepdims=True), lambda a: a.x.argmin(keepdims=True)),
    (lambda a: R.cumsum(a.x, 0), lambda a: a.x.cumsum(0)),
    (lambda a: R.cumprod(a.v), lambda a: a.v.cumprod()),
    (lambda a: R.matmul(a.x, a.v), lambda a: a.x @ a.v),
    (lambda a: R.matmul(a.v, a.v), lambda a: a.v @ a.v),
    (
        lambda a: R.matmul(cut(a.image, 1, 2, 3), R.sum(a.w, 0)),
        lambda a: a.image[:, :1, :2, :3] @ a.w.sum(0),
    ),
    (lambda a: R.linear(a.x, a.y, R.sum(a.x, 1)), lambda a: a.x @ a.y.T + a.x.sum(1)),
    (lambda a: R.nn.softmax(a.x, 0), lambda a: softmax(a.x, 0)),
    (lambda a: R.nn.log_softmax(a.x), lambda a: np.log(softmax(a.x))),
]
LAYERS = [
    (lambda a: R.nn.conv2d(a.image, a.w, 2, 1), lambda a: convolve(a.image, a.w, 2, 1)),
    (
        lambda a: R.nn.conv2d(
            *(R.permute_dims(each, [0, 2, 3, 1]) for each in (a.image, a.w)),
            data_layout="NHWC",
            kernel_layout="OHWI",
            out_layout="NCHW",
        ),
        lambda a: convolve(a.image, a.w),
    ),
    (
        lambda a: R.nn.conv1d(R.sum(a.image, 2), R.sum(a.w, 2)),
        lambda a: convolve(a.image.sum(2), a.w.sum(2)),
    ),
    (
        lambda a: R.nn.conv3d(R.expand_dims(a.image, 1), R.expand_dims(a.w, 1)),
        lambda a: convolve(a.image[:, None], a.w[:, None]),
    ),
    (
        lambda a: R.nn.conv2d_transpose(cut(a.image, 2), a.w, 2, 0, 1),
        lambda a: spread(a.image[:, :2], a.w, 1),
    ),
    (
        lambda a: R.nn.conv1d_transpose(R.sum(cut(a.image, 2), 2), R.sum(a.w, 2), 2),
        lambda a: spread(a.image[:, :2].sum(2), a.w.sum(2), 0),
    ),
    *(
        (
            lambda a, f=f"{kind}_pool{rank}d", i=i: getattr(R.nn, f)(i(a.image, R), 2),
            lambda a, f=f, i=i: pooled(i(a.image, np), f),
        )
        for kind, f in (("max", np.max), ("avg", np.mean))
        for rank, i in enumerate(
            (lambda x, L: L.sum(x, 2), lambda x, L: x, lambda x, L: L.expand_dims(x, 1)), 1
        )
    ),
    (
        lambda a: R.nn.avg_pool2d(a.image, 2, 1, 1, 1, False, True),
        lambda a: pooled(np.pad(a.image, [(0, 0)] * 2 + [(1, 1)] * 2), np.mean),
    ),
    (lambda a: R.nn.adaptive_avg_pool2d(a.image, 1), lambda a: a.image.mean((2, 3), keepdims=True)),
    (
        lambda a: R.nn.adaptive_avg_pool2d(a.image, (5, 2)),
        lambda a: a.image.reshape(3, 4, 5, 2, 3).mean(-1),
    ),
    (
        lambda a: R.image.resize2d(a.image, (5, a.rows), method="nearest_neighbor"),
        lambda a: a.image[..., [1, 3, 5]],
    ),
]
NORMS = [
    (lambda a: R.nn.layer_norm(a.x, a.v, -a.v, -1), lambda a: standard(a.x, 1) * a.v - a.v),
    (
        lambda a: R.nn.layer_norm(a.image, a.x, a.y, [0, 1]),
        lambda a: standard(a.image, (0, 1)) * a.x[..., None, None] + a.y[..., None, None],
    ),
    (
        lambda a: R.nn.rms_norm(a.x, a.v),
        lambda a: a.x / np.sqrt((a.x**2).mean(1, keepdims=True) + 1e-5) * a.v,
    ),
    *(
        (
            lambda a, axes=axes: R.nn.group_norm(a.image, a.v, a.v, 2, 1, axes, center=False),
            lambda a, axes=axes: (
                standard(a.image.reshape(3, 2, 2, 5, 6), (2, *(x + 1 for x in axes))).reshape(
                    3, 4, 5, 6
                )
                * a.v[:, None, None]
            ),
        )
        for axes in ([2, 3], [3])
    ),
    (
        lambda a: R.nn.batch_norm(a.x, a.v, -a.v, a.v, a.v, 1)[0],
        lambda a: standard(a.x, 0) * a.v - a.v,
    ),
    (
        lambda a: R.nn.batch_norm(a.x, a.v, a.v, a.v, a.v, 1)[1],
        lambda a: 0.9 * a.v + 0.1 * a.x.mean(0),
    ),
    (
        lambda a: R.nn.batch_norm(a.x, a.v, a.v, a.v, a.v, -1, momentum=0.5)[2],
        lambda a: (a.v + a.x.var(0)) / 2,
    ),
    (
        lambda a: R.nn.attention(a.image, a.image, -a.image),
        lambda a: attend(a.image, a.image, -a.image),
    ),
    (
        lambda a: R.nn.attention(
            a.image, *[cut(a.image, 4, 1)] * 2, R.reshape(a.v, (1, 1, 1, 4)), 0.3
        ),
        lambda a: attend(a.image, *[a.image[:, :, :1]] * 2, a.v, 0.3),
    ),
    *(
        (
            lambda a, o=options: R.nn.attention(cut(a.image, 3), a.image, a.image, None, None, *o),
            lambda a, seen=seen: attend(a.image[:, :3], a.image, a.image, seen=seen),
        )
        for options, seen in (
            (["TopLeft"], np.tri(3, 4)),
            (["BottomRight"], np.tri(3, 4, 1)),
            (["BottomRight", 2], np.tri(3, 4, 1) - np.tri(3, 4, -1)),
        )
    ),
]
FAMILIES = {
    "elementwise": ELEMENTWISE,
    "moves": MOVES,
    "sums": SUMS,
    "layers": LAYERS,
    "norms": NORMS,
}


class Named(dict):
    __getattr__ = dict.__getitem__


def module_of(cases, rows):
    def body(*params):
        named = Named(zip(ARRAYS, params, strict=True), rows=rows)
        return [build(named) for build, _ in cases]

    shapes = {k: (rows, *x.shape[1:]) if k in BATCHED else x.shape for k, x in ARRAYS.items()}
    return function_of(body, *(R.Tensor(shapes[k], x.dtype.name) for k, x in ARRAYS.items()))


def default_only(*names):
    return [x if x in names else pytest.param(x, marks=pytest.mark.full) for x in FAMILIES]


EXTENTS = [pytest.param(3, marks=pytest.mark.full), n]


@pytest.mark.parametrize("rows", EXTENTS, ids=str)
@pytest.mark.parametrize("family", default_only("moves"))
def test_values_and_struct_info(family, rows):
    mod = module_of(FAMILIES[family], rows)
    results = zip(run(mod, *ARRAYS.values()), mod["main"].ret_struct_info.fields, strict=True)
    for position, (found, info) in enumerate(results):
        expected = np.asarray(FAMILIES[family][position][1](Named(ARRAYS)))
        expected = expected.astype("float32") if expected.dtype.kind == "f" else expected
        np.testing.assert_allclose(
            found, expected, 1e-4, 1e-5, strict=True, err_msg=f"case {position}"
        )
        stated = [
            x if isinstance(x, int) else x.substitute({n: 3}) for x in info.shape or found.shape
        ]
        assert R.Tensor(stated, info.dtype) == info_of(found), position


@pytest.mark.parametrize("rows", EXTENTS, ids=str)
@pytest.mark.parametrize("family", FAMILIES)
def test_text_and_dialect_give_each_operator_back(family, rows):
    mod = module_of(FAMILIES[family], rows)
    assert_structural_equal(from_source(mod.script()), mod)
    assert_structural_equal(relax.from_mlir(str(mod.to_mlir())), mod)


def test_every_operator_has_a_case():
    used = {name for x in FAMILIES.values() for name in operators_in(module_of(x, 3)["main"])}
    assert {name for name in FOREIGN_OPERATORS if name.startswith("relax.")} - used == {
        "relax.call_dps_packed"
    }


def f32(*shape, ndim=-1):
    return R.Tensor(shape or None, "float32", ndim=ndim)


def infer(build, *infos):
    return relax.BlockBuilder().normalize(build(*(relax.Var("x", x) for x in infos))).struct_info


@pytest.mark.parametrize(
    ("build", "operands", "expected"),
    [
        (R.add, [f32(n, 1), f32(m)], f32(n, m)),
        (R.add, [f32(n, 4), f32(m, 4)], f32(ndim=2)),
        (R.add, [f32(n), f32(4)], f32(ndim=1)),
        (R.add, [f32(ndim=3), f32(4)], f32(ndim=3)),
        (R.add, [f32(), f32(4)], f32()),
        (R.less, [R.Tensor(), R.Tensor()], R.Tensor(dtype="bool")),
        (R.nn.relu, [R.Tensor((n, 2))], R.Tensor((n, 2))),
        (R.sum, [f32()], R.Tensor((), "float32")),
        (R.flatten, [f32()], f32(ndim=1)),
        (R.flatten, [f32(n, m, 2)], f32(n * m * 2)),
        (R.matmul, [f32(5, 1, n, 4), f32(3, 4, m)], f32(5, 3, n, m)),
        (R.nn.conv2d, [f32(n, 3, m, 8), f32(4, 3, 3, 3)], f32(n, 4, m - 2, 6)),
        (R.nn.conv2d, [f32(), f32(4, 3, 3, 3)], f32(ndim=4)),
        (R.shape_of, [f32(n, 2)], R.Shape([n, 2])),
        (R.shape_of, [f32(ndim=2)], R.Shape(ndim=2)),
        (R.squeeze, [f32(n, 1)], R.Tensor()),
        (lambda x: R.reshape(x, (n, 2)), [f32()], f32(n, 2)),
        (lambda x: R.reshape(x, (-1, 2)), [f32(n, 4)], f32(n * 2, 2)),
        (lambda x: R.reshape(x, (n, -1)), [f32(n, m, 2)], f32(n, m * 2)),
        (lambda x: R.image.resize2d(x, (m, 3)), [f32(n, 1, 2, 2)], f32(n, 1, m, 3)),
        (R.add, [R.Tensor((2,)), R.Tensor((2,), "int8")], R.Tensor((2,), "int8")),
        (lambda: R.arange(0, 2.0**-40, 2.0**-42), [], f32(4)),
        (lambda: R.arange(0, 2.0**-41, 2.0**-42), [], f32(2)),
        (lambda *x: R.concat(x), [f32(n, 4), f32(m, 4)], f32(n + m, 4)),
        (lambda *x: R.concat(x, 1), [f32(n, 4), f32(m, 4)], f32(ndim=2)),
        (lambda x: R.split(x, 3), [f32(10)], R.Tuple(f32(4), f32(4), f32(2))),
        (lambda x: R.split(x, 2), [f32(n * 2)], R.Tuple(f32(n), f32(n))),
        (
            lambda x, y: R.matmul(x, y, "int32"),
            [R.Tensor((2, 2), "int8")] * 2,
            R.Tensor((2, 2), "int32"),
        ),
    ],
)
def test_inference(build, operands, expected):
    assert infer(build, *operands) == expected


@pytest.mark.parametrize(
    ("build", "operands"),
    [
        (R.add, [f32(2), f32(3)]),
        (R.add, [f32(2), R.Tensor((2,), "int32")]),
        (R.add, [f32(2), R.Shape([2])]),
        (R.matmul, [f32(2, n), f32(n + 1, 2)]),
        (R.take, [f32(2, 2), R.Tensor((1,), "int32")]),
        (R.nn.conv2d, [f32(1, 3, 8, 8), f32(4, 2, 3, 3)]),
        (lambda x: R.reshape(x, (5,)), [f32(2, 2)]),
        (lambda x: R.reshape(x, (-1,)), [f32(ndim=2)]),
        (lambda x: R.permute_dims(x, [0, 0]), [f32(2, 2)]),
        (lambda x: R.sum(x, 2), [f32(2, 2)]),
        (R.tril, [f32(2)]),
    ],
)
def test_operands_that_do_not_fit(build, operands):
    with pytest.raises(baton.TVMError):
        infer(build, *operands)


def test_attributes_and_operands_are_stored_as_in_tvm():
    x = relax.Var("x", f32(1, 1, 4, 4))
    attrs = R.nn.conv2d(x, x, padding=(1, 2), strides=2).attrs
    assert (attrs.padding, attrs.strides, attrs.out_layout) == ([1, 2, 1, 2], [2, 2], "NCHW")
    assert R.reshape(x, (0, -1)).args[1].values == [1, 16]
    assert [each.value for each in R.clip(x, 0, 6).args[1:]] == [0, 6]
    assert R.image.resize2d(x, 8).attrs.rounding_method == "round"
    assert operators_in(R.linear(x, x, x)) == ["relax.add", "relax.matmul", "relax.permute_dims"]
    assert not hasattr(R.nn, "dense")
