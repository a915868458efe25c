"""Every rule against finite differences in float64, and its own gradient too."""

import numpy as np
import pytest

import baton
from baton import relay
from baton.expr.nodes import Op
from baton.expr.operators import call_operator
from baton.ir.dialect.types import flatten
from baton.passes.gradient.backward import leaf, leaves
from baton.passes.language.normal_forms import graph_normal_form
from baton.relay.testing import run_infer_type
from support.language import assert_all_close, run
from support.operators import Case, example_case, map_leaves

WITHOUT_RULE = {
    # These have no derivative.
    *("reinterpret", *(name for name in Op.list_op_names() if name.startswith("qnn."))),
    # Only Baton's own passes and importer make these.
    *("nn.attention", "nn.block_dense", "append", "annotation.simulated_quantize"),
    # These run loops, or choose among elements in ways that no rule follows yet.
    *("unique", "vision.roi_pool", "vision.get_valid_counts", "vision.non_max_suppression"),
    # Their shapes are known only at run time.
    *("dyn.full", "dyn.tile", "dyn.one_hot", "dyn.nn.pad", "dyn.strided_slice", "dyn.topk"),
    *("dyn.squeeze", "dyn.expand_dims", "dyn.sparse_to_dense", "dyn.image.resize2d"),
    *("dyn.nn.upsampling", "dyn.nn.upsampling3d"),
}
WITH_RULE = [name for name in Op.list_op_names() if name not in WITHOUT_RULE]
POSITIVE = {"log", "log2", "log10", "log1p", "sqrt", "rsqrt", "power", "nn.cross_entropy"}
DOMAINS = dict.fromkeys([*POSITIVE, "nn.batch_norm"], (0.5, 2)) | {"acosh": (1.5, 3)}
DOMAINS |= dict.fromkeys(["asin", "acos", "atanh", "tan"], (-0.9, 0.9))

RANDOM = np.random.default_rng(0)


def f(*shape):
    return RANDOM.normal(size=shape)


def ints(*values):
    return np.array(values, "int32")


def example(name):
    case = example_case(name)

    def redrawn(x):
        is_float = x.dtype.kind == "f"
        return np.asarray(RANDOM.uniform(*DOMAINS.get(name, (-2, 2)), x.shape)) if is_float else x

    attrs = {k: "float64" if k == "dtype" and "float" in v else v for k, v in case.attrs.items()}
    return Case(name, *map_leaves(redrawn, case.operands), **attrs)


SPECIAL = {
    "arange": Case("arange", np.array(0.3), np.array(4.0), np.array(0.8)),
    "cast_like": Case("cast_like", f(3), f(2)),
    "dyn.reshape": Case("dyn.reshape", f(2, 3), ints(3, 2), extents=[3, 2]),
    "dyn.broadcast_to": Case("dyn.broadcast_to", f(2, 1), ints(2, 3), extents=[2, 3]),
}
BINARY = ["add", "subtract", "multiply", "divide", "maximum", "minimum", "mod", "floor_mod"]
REDUCTIONS = ["sum", "mean", "max", "min", "prod"]
AXES = [{}, {"axis": [0, -1]}, {"axis": [1], "exclude": True, "keepdims": True}, {"axis": []}]
WINDOW = {"pool_size": [3, 2], "strides": [2, 1], "padding": [1, 0, 2, 1], "dilation": [1, 2]}
LAST = {"data_layout": "NHWC", "kernel_layout": "HWIO", "out_layout": "NCHW"}
BLOCKED = {"data_layout": "NCHW2c", "kernel_layout": "OIHW2i2o"}
FLIPS = [(a, b) for a in (False, True) for b in (False, True)]


def factor(batch, rows, columns, flip):
    return f(*batch, *((columns, rows) if flip else (rows, columns)))


VARIANTS = [
    *(Case(name, f(2, 1, 3), f(4, 1)) for name in BINARY),
    Case("power", abs(f(3, 1)) + 0.5, f(4)),
    Case("where", f(2, 1) > 0, f(3), f()),
    Case("nn.gelu", f(7), approximate="tanh"),
    Case("nn.bias_add", f(2, 3, 4), f(4), axis=-1),
    *(Case(name, f(2, 3, 4), **axes) for name in REDUCTIONS for axes in AXES),
    Case("prod", np.array([[0.0, 2, 3], [0, 0, 4]]), axis=[1]),
    Case("variance", f(3, 4), f(1, 4), axis=[0], unbiased=True),
    Case("cumsum", f(2, 3), exclusive=True),
    Case("cumprod", f(2, 3), axis=0, exclusive=True),
    *(Case(name, f(2, 3), axis=1, reverse=True) for name in ("cumsum", "cumprod")),
    Case("signal.fft", f(2, 6, 1), inverse=True, bins=4),
    Case("nn.layer_norm", f(2, 3, 4), f(3), f(3), axis=1, center=False, scale=False),
    Case("nn.l2_normalize", f(2, 3) / 100, eps=1.0, axis=[1]),
    Case("nn.dense", f(2, 3, 4), f(5, 4)),
    Case("nn.dense", f(4), f(5, 4)),
    *(
        Case(name, factor(left, 2, 3, a), factor(right, 3, 4, b), transpose_a=a, transpose_b=b)
        for name, left, right in [
            ("nn.matmul", (), ()),
            ("nn.matmul", (2,), ()),
            ("nn.batch_matmul", (2,), (1,)),
        ]
        for a, b in FLIPS
    ),
    Case(
        "nn.conv2d", f(2, 4, 7, 6), f(6, 2, 3, 2), groups=2, padding=[1, 0, 2, 1], dilation=[2, 1]
    ),
    Case("nn.conv2d", f(2, 4, 8, 7), f(4, 1, 3, 3), groups=4, strides=[2, 3], padding=[0, 1, 0, 0]),
    Case("nn.conv2d", f(1, 2, 4, 4), f(3, 2, 1, 1), padding=[2, 2, 2, 2]),
    Case("nn.conv2d", f(2, 5, 5, 3), f(2, 2, 3, 4), strides=[2, 2], dilation=[2, 2], **LAST),
    Case("nn.conv2d", f(1, 2, 4, 4, 2), f(1, 2, 2, 2, 2, 2), **BLOCKED),
    Case(
        "nn.conv2d_transpose",
        f(2, 4, 3, 3),
        f(4, 3, 3, 2),
        groups=2,
        strides=[2, 3],
        padding=[1, 0, 0, 1],
        output_padding=[1, 2],
    ),
    Case("nn.conv1d_transpose", f(1, 2, 4), f(2, 3, 2), dilation=[3], output_padding=[0]),
    Case("nn.max_pool2d", f(2, 2, 6, 5), ceil_mode=True, **WINDOW),
    Case("nn.max_pool2d", f(1, 5, 5, 2), pool_size=[2, 2], strides=[2, 2], layout="NHWC"),
    Case("nn.avg_pool2d", f(2, 2, 7, 5), ceil_mode=True, **WINDOW),
    Case("nn.avg_pool2d", f(2, 2, 7, 5), ceil_mode=True, count_include_pad=True, **WINDOW),
    Case("nn.upsampling", f(1, 2, 3, 4), scale_h=2, scale_w=1.5, method="bilinear"),
    Case("nn.upsampling", f(1, 2, 3, 4), scale_h=2, method="bicubic", align_corners=True),
    *(
        Case("nn.pad", f(3, 4), f(), pad_width=[[2, -1], [0, 3]], pad_mode=mode)
        for mode in ("constant", "edge", "reflect", "wrap")
    ),
    Case("nn.pad", f(3), f(1), pad_width=[[2, 1]]),
    Case("image.resize2d", f(1, 3, 4, 2), size=[5, 3], layout="NHWC", method="cubic"),
    Case("image.resize2d", f(1, 2, 3, 4), size=[6, 8], method="nearest_neighbor"),
    Case("einsum", (f(3, 3), f(3, 2), f(2)), equation="ii,ij,j->j"),
    Case("strided_slice", f(5, 6), begin=[4, 1], end=[0, 9], strides=[-2, 1]),
    Case("strided_slice", f(5, 6), begin=[2], end=[3], axes=[-1], slice_mode="size"),
    Case("strided_slice", f(5, 6), begin=[2], end=[2]),
    Case("transpose", f(2, 3, 4), axes=[-1, 0, 1]),
    Case("split", f(2, 5), indices_or_sections=[1, 4], axis=-1),
    Case("stack", (f(2, 3), f(2, 3)), axis=-1),
    Case("take", f(2, 3), ints(5, 0, 5, 9)),
    Case("take", f(2, 3, 4), ints([-1, 0], [7, 2]), axis=1, mode="wrap"),
    Case("take", f(2, 3, 4, 2), ints([-1, 3], [0, 2]), axis=2, batch_dims=1, mode="error"),
    Case("gather_nd", f(2, 3, 4), ints([[2, 2], [0, 1]]), batch_dims=1),
    Case("scatter_elements", f(4), ints(1, 3, 1), f(3)),
    Case("scatter_nd", f(4, 2), ints([1, 3, 1]), f(3, 2), mode="add"),
    Case("topk", f(3, 4), k=2, axis=0, ret_type="values"),
]


def weighted_sum(function):
    """A function of the same parameters, which gives a random combination of the results."""
    result, total = relay.Var("result"), relay.const(0, "float64")
    for path, type_ in leaves(function.ret_type):
        weights = f(*type_.shape) if type_.spec.is_static else f()
        total += relay.sum(leaf(result, path).astype("float64") * relay.const(weights, "float64"))
    return run_infer_type(relay.Function(function.params, relay.Let(result, function.body, total)))


def function_of(case):
    """The op as a function of its operands of floats, and those."""
    params, arrays = [], []

    def operand(x):
        if isinstance(x, tuple):
            return relay.Tuple([operand(each) for each in x])
        if (x := np.asarray(x)).dtype.kind != "f":
            return relay.const(x, x.dtype)
        arrays.append(x)
        params.append(relay.var(f"x{len(params)}", shape=x.shape, dtype=x.dtype))
        return params[-1]

    call = call_operator(case.name, [operand(each) for each in case.operands], case.attrs)
    return run_infer_type(relay.Function(params, call)), arrays


def differentiated(function, arrays):
    """The gradient of a random combination of the results, checked along each parameter."""
    loss = weighted_sum(function)
    gradient = run_infer_type(relay.transform.gradient(loss, mode="first_order"))
    evaluate = relay.create_executor("debug").evaluate(graph_normal_form(gradient))
    _, found = evaluate(*arrays)
    for i, array in enumerate(arrays):
        step = f(*array.shape) * 1e-6
        high, low = (evaluate(*arrays[:i], array + x, *arrays[i + 1 :])[0] for x in (step, -step))
        wanted = (high.numpy() - low.numpy()) / 2
        assert found[i].shape == array.shape
        np.testing.assert_allclose(np.sum(found[i].numpy() * step), wanted, rtol=1e-5, atol=1e-11)
    return gradient


def cases():
    return [*(SPECIAL.get(name) or example(name) for name in WITH_RULE), *VARIANTS]


def test_every_operator_has_a_rule():
    assert [name for name in WITH_RULE if not Op.get(name).has_attr("FPrimalGradient")] == []


@pytest.mark.parametrize("case", cases(), ids=repr)
def test_first_derivative(case):
    differentiated(*function_of(case))


@pytest.mark.sampled(every=25)
@pytest.mark.parametrize(
    "case",
    cases(),
    ids=repr,
)
def test_second_derivative(case):
    function, arrays = function_of(case)
    differentiated(differentiated(function, arrays), arrays)


def test_product_has_a_gradient_at_zeros():
    function, arrays = function_of(
        Case("cumprod", np.array([[2.0, 0, 3, 4], [0, 5, 0, 2]]), axis=1)
    )
    differentiated(function, arrays)


def test_max_pool_gives_a_tie_to_the_first():
    function, arrays = function_of(Case("nn.max_pool1d", np.ones((1, 1, 4)), pool_size=[3]))
    _, found = run(baton.IRModule.from_expr(relay.transform.gradient(function)), *arrays)
    assert found.ravel().tolist() == [1, 1, 0, 0]


@pytest.mark.full
@pytest.mark.parametrize("case", [x for x in cases() if flatten(x.operands)], ids=repr)
def test_compiled_gradient_agrees_with_the_interpreter(case):
    function, arrays = function_of(case)
    mod = baton.IRModule.from_expr(relay.transform.gradient(weighted_sum(function)))
    model = baton.compile(mod)
    found = model.run(dict(zip(model.inputs, arrays, strict=True)))
    assert_all_close(list(found.values()), run(mod, *arrays))
