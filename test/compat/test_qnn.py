"""`relay.qnn`, rule by rule: each result is exact, compiled and interpreted."""

import math
import re

import numpy as np
import pytest

import baton
from baton import relay
from baton.errors import ModelError, OptionError
from baton.ir.target import HOST
from baton.relay import const, qnn
from baton.relay.dataflow_pattern import is_constant, is_op, wildcard
from baton.relay.testing import run_infer_type
from baton.relay.testing.temp_op_attr import TempOpAttr
from support.expressions import assert_becomes, assert_stays, leaves
from support.programs import assert_close


def scale(value):
    return const(value, "float32")


def zero(value):
    return const(value, "int32")


def drawn(dtype, *shape, most=2**31):
    limits = np.iinfo(dtype)
    bounds = max(limits.min, -most), min(limits.max, most) + 1
    return np.random.default_rng(shape).integers(*bounds, shape).astype(dtype)


def saturated(values, dtype):
    return np.clip(values, np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)


class Program:
    """Many results in one function, each with the array that it must equal."""

    def __init__(self):
        self.inputs, self.results, self.wanted = {}, [], []

    def input(self, array, dtype=None):
        array = np.array(array, dtype)
        variable = relay.var(f"x{len(self.inputs)}", shape=array.shape, dtype=array.dtype.name)
        self.inputs[variable] = array
        return variable

    def expect(self, result, wanted, dtype=None):
        self.results.append(result)
        self.wanted.append(np.array(wanted, dtype))

    def module(self):
        return baton.IRModule.from_expr(relay.Function(self.inputs, relay.Tuple(self.results)))

    def check(self, kinds=("debug", "graph"), opt_level=3):
        for kind in kinds:
            with baton.transform.PassContext(opt_level=opt_level):
                run = relay.create_executor(kind, self.module()).evaluate()
            for found, wanted in zip(leaves(run(*self.inputs.values())), self.wanted, strict=True):
                assert_close(found, wanted, 0)


@np.vectorize(otypes=[np.int64], excluded={2})
def in_fixed_point(value, ratio, rounding):
    fraction, exponent = math.frexp(ratio)
    product = (int(value) << max(exponent, 0)) * math.floor(fraction * 2**31 + 0.5)
    shift = 31 + max(-exponent, 0)
    return (product + 2 ** (shift - 1) - (rounding == "TONEAREST" and product < 0)) >> shift


def requantized(data, old_scale, old_zero, new_scale, new_zero, rounding="UPWARD", compute="int64"):
    ratio = np.float32(old_scale).astype(float) / np.float32(new_scale).astype(float)
    values = data.astype(np.int64) - old_zero
    if compute == "int64":
        return in_fixed_point(values, ratio, rounding) + new_zero
    exact = (values.astype(compute) * ratio.astype(compute) + new_zero).astype(np.longdouble)
    nearest = np.sign(exact) * np.floor(abs(exact) + 0.5)
    return (np.floor(exact + 0.5) if rounding == "UPWARD" else nearest).astype(np.int64)


def test_quantize():
    p = Program()
    x = p.input([-1e9, -1.25, -0.75, -0.25, 0.24, 0.25, 0.75, 1.25, 1e30], "float32")
    p.expect(qnn.quantize(x, scale(0.5), zero(1)), [-128, -2, -1, 0, 1, 2, 3, 4, 127], "int8")
    for dtype in ("uint8", "int16", "uint16", "int32"):
        wanted = saturated([-2e9, -3, -2, -1, 0, 1, 2, 3, 2e30], dtype)
        p.expect(qnn.op.quantize(x, scale([0.5]), zero(0), out_dtype=dtype), wanted)
    rows, wanted = p.input([[1, 2, 3], [1, 2, 3]], "float32"), [[12, 14, 16], [1, 1, 2]]
    p.expect(qnn.quantize(rows, scale([0.5, 2]), zero([10, 0]), axis=0), wanted, "int8")
    computed = p.input([0.5, 2], "float32"), p.input([10, 0], "int32")
    p.expect(qnn.quantize(rows, *computed, axis=-2), wanted, "int8")
    p.expect(qnn.quantize(p.input(2.5, "float32"), scale([1]), zero([1])), 4, "int8")
    p.check()


def test_dequantize():
    p = Program()
    for dtype in ("int8", "uint8", "int16", "int32"):
        data = drawn(dtype, 3, 21, most=2**30)
        wanted = (data.astype(np.int32) - 127).astype(np.float32) * np.float32(0.1)
        p.expect(qnn.dequantize(p.input(data), scale(0.1), zero(127)), wanted)
    q = p.input([[0, 255], [0, 255]], "uint8")
    p.expect(qnn.dequantize(q, scale([1, 2]), zero([0, 5]), 0), [[0, 255], [-10, 500]], "float32")
    halves = qnn.dequantize(q, scale([1, 1000]), zero(100), out_dtype="float16")
    p.expect(halves, [[-100, 65504]] * 2, "float16")
    p.check()


def test_requantize_by_hand():
    p = Program()
    x = p.input([-1000, -6, -2, -1, 1, 2, 6, 1000], "int32")

    def quarter(output_zero_point, **attrs):
        return qnn.requantize(x, scale(1), zero(0), scale(4), zero(output_zero_point), **attrs)

    p.expect(quarter(0), [-128, -1, 0, 0, 0, 1, 2, 127], "int8")
    p.expect(quarter(0, rounding="TONEAREST"), [-128, -2, -1, 0, 0, 1, 2, 127], "int8")
    p.expect(quarter(0, out_dtype="int32"), [-250, -1, 0, 0, 0, 1, 2, 250], "int32")
    # In integers the zero point is added after the rounding, and in floats before it.
    away = {"rounding": "TONEAREST", "out_dtype": "uint8"}
    p.expect(quarter(10, **away), [0, 8, 9, 10, 10, 11, 12, 255], "uint8")
    p.expect(quarter(10, compute_dtype="float32", **away), [0, 9, 10, 10, 10, 11, 12, 255], "uint8")
    same = qnn.requantize(x, scale(0.3), zero(1), scale(0.3), zero(5), out_dtype="int16")
    p.expect(same, [-996, -2, 2, 3, 5, 6, 10, 1004], "int16")
    p.check()


@pytest.mark.sampled(every=3)
@pytest.mark.parametrize("compute", ["int64", "float32", "float64"])
def test_requantize_is_exact(compute):
    p = Program()
    # Ratios of every size, some of which give many ties and near ties.
    scales = np.float32([1e-12, 3e-9, 1e-5, 0.0123, 0.03, 0.05, 0.075, 0.15, 0.3, 0.45, 7, 3000])
    points = drawn("int32", len(scales), most=9)
    data = np.stack([drawn("int32", 999, 1, most=min(3e3 / s, 2**30))[:, 0] for s in scales])
    x, computed = p.input(data), (p.input(scales), p.input(points))
    for rounding, dtype in (("UPWARD", "int32"), ("TONEAREST", "int16")):
        attrs = {"rounding": rounding, "compute_dtype": compute, "out_dtype": dtype}
        wanted = requantized(data, scales[:, None], points[:, None], 0.3, -7, rounding, compute)
        for parameters in ((scale(scales), zero(points)), computed):
            result = qnn.requantize(x, *parameters, scale(0.3), zero(-7), axis=0, **attrs)
            p.expect(result, saturated(wanted, dtype))
    p.check()


def test_requantize_config_decides_what_a_call_leaves_open():
    p = Program()
    x, unit, half = p.input([-3, -1, 1], "int8"), (scale(1), zero(0)), (scale(2), zero(0))
    p.expect(qnn.requantize(x, *unit, *half), [-2, -1, 1], "int8")
    p.expect(qnn.requantize(x, *unit, *half, rounding="UPWARD"), [-1, 0, 1], "int8")
    p.expect(qnn.requantize(x, *unit, scale(2), zero(5)), [3, 4, 6], "int8")
    p.expect(qnn.add(x, x, *unit, *unit, *half), [-4, -2, 2], "int8")
    p.expect(qnn.mul(x, const(1, "int8"), *unit, *unit, *half), [-2, -1, 1], "int8")
    p.expect(qnn.concatenate([x], [unit[0]], [unit[1]], *half, axis=0), [-2, -1, 1], "int8")
    with qnn.op.requantize_config(rounding="TONEAREST"):
        with qnn.op.requantize_config(compute_dtype="float32") as inner:
            assert (inner.rounding, qnn.op.current_requantize_config()) == ("UPWARD", inner)
        p.check(("debug", "graph", "vm"))
        p.check(["graph"], opt_level=0)
    p.wanted[2] = np.int8([4, 5, 6])
    with qnn.op.requantize_config(rounding="TONEAREST", compute_dtype="float64"):
        p.check(["debug"])
    with pytest.raises(OptionError, match="rounding must be one of UPWARD, TONEAREST, not 'UP'"):
        qnn.op.requantize_config(rounding="UP")


def convolved(data, kernel, padding=0, stride=1):
    data = np.pad(data, [(0, 0)] * 2 + [(padding, padding)] * 2)
    windows = np.lib.stride_tricks.sliding_window_view(data, kernel.shape[2:], (2, 3))
    return np.einsum("nchwij,ocij->nohw", windows[:, :, ::stride, ::stride], kernel)


def less(data, zero_point, trailing=0):
    return data.astype(np.int64) - np.reshape(zero_point, (-1, *[1] * trailing))


def test_conv2d():
    p, scales = Program(), (scale(0.5), scale(np.arange(1, 9)))
    for dtypes, points in [
        (("uint8", "uint8"), (131, 117)),
        (("int8", "int8"), (-5, 0)),
        (("int8", "uint8"), (300, np.arange(8))),
        (("int16", "int8"), (np.arange(4) * 999, 3)),
    ]:
        data, kernel = drawn(dtypes[0], 1, 4, 6, 6), drawn(dtypes[1], 8, 4, 3, 3)
        wanted = convolved(less(data, points[0], 2), less(kernel, points[1], 3), 1, 2)
        operands = p.input(data), const(kernel), *map(zero, points), *scales
        p.expect(qnn.conv2d(*operands, (3, 3), 8, strides=2, padding=1), wanted, "int32")

    data, kernel = drawn("uint8", 1, 4, 6, 6), drawn("uint8", 4, 1, 3, 3)
    planes = zip(less(data[0], 9), less(kernel, [1, 2, 3, 4], 3), strict=True)
    wanted = np.stack([convolved(a[None, None], b[None], 1)[:, 0] for a, b in planes], -1)
    depthwise = qnn.op.conv2d(
        p.input(data.transpose(0, 2, 3, 1)),
        p.input(kernel.transpose(2, 3, 0, 1)),
        input_zero_point=p.input(9, "int32"),
        kernel_zero_point=zero([1, 2, 3, 4]),
        input_scale=scale(1),
        kernel_scale=scale(1),
        kernel_size=(3, 3),
        channels=4,
        padding=(1, 1),
        groups=4,
        data_layout="NHWC",
        kernel_layout="HWOI",
    )
    p.expect(depthwise, wanted, "int32")
    p.check()


def test_the_other_products():
    p, scales = Program(), (scale(0.5), scale(0.25))
    data, weight, points = drawn("uint8", 5, 37), drawn("int8", 19, 37), np.arange(19)
    x, wanted = p.input(data), less(data, 200) @ less(weight, points, 1).T
    p.expect(qnn.dense(x, const(weight), zero(200), zero(points), *scales, 19), wanted, "int32")
    wanted = less(data, 0) @ less(weight, -3).T
    p.expect(qnn.dense(x, p.input(weight), zero(0), zero(-3), *scales, units=None), wanted, "int32")

    a, b = drawn("int8", 2, 3, 9), drawn("int8", 2, 5, 9)
    product = qnn.batch_matmul(p.input(a), p.input(b), zero(-123), zero(7), *scales)
    p.expect(product, less(a, -123) @ less(b, 7).mT, "int32")

    data, kernel = drawn("uint8", 1, 4, 3, 3), drawn("uint8", 4, 2, 2, 2)
    wanted = np.einsum("nchw,coij->nohiwj", less(data, 5), less(kernel, 99)).reshape(1, 2, 6, 6)
    operands = p.input(data), const(kernel), zero(5), zero(99), *scales
    p.expect(qnn.conv2d_transpose(*operands, strides=(2, 2)), wanted, "int32")
    p.check()


def test_add_subtract_and_mul():
    p = Program()
    one = p.input([1], "uint8")
    # Each half rounds up on its own.
    p.expect(qnn.add(one, one, *[scale(1), zero(0)] * 2, scale(2), zero(0)), [2], "uint8")
    for dtype in ("uint8", "int8", "int32"):
        a, b = drawn(dtype, 3, 50, most=999), drawn(dtype, 50, most=999)
        scales, points = np.float32([0.02, 0.03, 0.5]), np.array([1, 2, 3])
        operands = p.input(a), p.input(b), scale(scales), zero(points), scale(0.07), zero(12)
        left = requantized(a, scales[:, None], points[:, None], 0.1, 9)
        right = requantized(b, 0.07, 12, 0.1, 9)
        product = less(a, points, 1) * less(b, 12)
        for op, wanted in [
            (qnn.add, left + right - 9),
            (qnn.subtract, left - right + 9),
            (qnn.mul, requantized(product, scales[:, None] * np.float32(0.07), 0, 0.1, 9)),
        ]:
            p.expect(op(*operands, scale(0.1), zero(9), lhs_axis=0), saturated(wanted, dtype))
    p.check()


def test_concatenate():
    p = Program()
    a, b = p.input([[1, 200]], "uint8"), p.input([[3, 200, 0]], "uint8")
    scales, points = (scale(1), scale(2)), (zero(4), zero(1))
    joined = qnn.concatenate((a, b), scales, points, scale(1), zero(4), axis=-1)
    p.expect(joined, [[1, 200, 8, 255, 2]], "uint8")
    halves = relay.split(a, 2, axis=1)
    p.expect(qnn.concatenate(halves, scales, points, scale(2), zero(1), 0), [[0], [200]], "uint8")
    p.check()


def test_functions_of_one_tensor():
    p, data = Program(), np.arange(0, 256, 15, dtype=np.uint8)
    x, real = p.input(data), (data - 100.0) / 16
    for op, values in [
        (qnn.tanh, np.tanh(real)),
        (qnn.abs, abs(real)),
        (qnn.hardswish, real * np.clip(real + 3, 0, 6) / 6),
    ]:
        wanted = saturated(np.round(values * 16) + 30, "uint8")
        p.expect(op(x, scale(1 / 16), zero(100), scale(1 / 16), zero(30)), wanted)
    p.check()


X = relay.var("x", shape=(1, 16, 8, 8), dtype="uint8")
UNIT = scale(1), zero(0)


def layer(data=X, size=1):
    kernel = const(drawn("int8", 32, 16, size, size))
    sums = qnn.conv2d(data, kernel, zero(3), zero(0), scale(0.5), scale(0.1), (size, size), 32)
    biased = relay.nn.bias_add(sums, const(drawn("int32", 32, most=999)))
    scales = scale(np.linspace(0.001, 0.002, 32))
    return qnn.requantize(biased, scales, zero(0), scale(0.7), zero(5), axis=1, out_dtype="uint8")


@pytest.mark.skipif(HOST.architecture != "x86_64", reason="it names the instructions of x86")
def test_products_run_in_the_integer_kernels_and_requantize_in_their_epilogues():
    image = relay.var("x", shape=(1, 4, 4, 64), dtype="uint8")
    parameters = zero(3), zero(128), scale(1), scale(1)
    kernel, layouts = drawn("uint8", 1, 1, 64, 96), {"data_layout": "NHWC", "kernel_layout": "HWIO"}
    conv = qnn.conv2d(image, const(kernel), *parameters, (1, 1), 96, **layouts)
    dense = qnn.dense(image, const(kernel[0, 0].T), *parameters, 96)
    data, scales = drawn("uint8", 1, 4, 4, 64), np.linspace(1, 2, 96)
    sums = less(data, 3) @ less(kernel[0, 0], 128)
    for product, rounding in ((conv, "UPWARD"), (dense, "TONEAREST")):
        body = qnn.requantize(product, scale(scales), zero(0), scale(999), zero(1), -1, rounding)
        model = baton.compile(baton.IRModule.from_expr(body))
        [found] = model.run({"x": data}).values()
        assert_close(found, saturated(requantized(sums, scales, 0, 999, 1, rounding), "int8"))
        last = model._time_steps({"x": data})[0][-1]
        assert re.search(r"matmul \w+ v?p(dpbusd|maddwd)$", last.schedule)
        assert last.result.startswith("int8")


def test_a_call_has_relays_structure():
    call = layer()
    assert (call.op.name, len(call.args)) == ("qnn.requantize", 5)
    assert (call.attrs.axis, call.attrs.rounding, call.attrs.compute_dtype) == (1, "None", "None")
    conv = is_op("qnn.conv2d")(wildcard(), *(is_constant() for _ in range(5)))
    assert conv.has_attr({"channels": 32, "out_dtype": "int32"}).match(call.args[0].args[0])
    assert run_infer_type(call).checked_type == relay.TensorType((1, 32, 8, 8), "uint8")


def test_legalize_and_canonicalize():
    assert_stays(qnn.transform.Legalize(), layer())
    mod = baton.IRModule.from_expr(layer())
    for changed in (qnn.transform.CanonicalizeOps()(mod), relay.optimize(mod, "llvm")[0]):
        assert "qnn." not in str(changed) and "nn.conv2d" in str(changed)

    p = Program()
    p.expect(qnn.dequantize(p.input([1, 2], "int8"), *UNIT), [-1, -2], "float32")
    for attribute in ("FTVMQnnLegalize", "FTVMQnnCanonicalize"):
        with TempOpAttr("qnn.dequantize", attribute, lambda _, xs, __: -xs[0].astype("float32")):
            p.check()


def test_fused_calls_compile():
    halved = qnn.requantize(relay.var("x", shape=(), dtype="int8"), *UNIT, scale(2), zero(0))
    mod = relay.transform.FuseOps()(baton.IRModule.from_expr(halved))
    with qnn.op.requantize_config(rounding="TONEAREST"):
        assert relay.create_executor("graph", mod).evaluate()(np.int8(-3)).numpy() == -2
    mod = relay.transform.FuseOps()(baton.IRModule.from_expr(layer()))
    runs = (relay.create_executor(kind, mod).evaluate() for kind in ("graph", "debug"))
    assert_close(*(run(drawn("uint8", 1, 16, 8, 8)).numpy() for run in runs))


def test_fold_constant_leaves_qnn_unless_it_is_asked():
    folded = qnn.requantize(-const([3], "int8"), *UNIT, scale(2), zero(0))
    body = relay.Tuple([folded, qnn.dequantize(X, *UNIT)])
    fold = relay.transform.FoldConstant(fold_qnn=True)
    assert_stays(relay.transform.FoldConstant(), qnn.quantize(const(1.0), *UNIT))
    assert_becomes(fold, body, relay.Tuple([const([-1], "int8"), body[1]]))
    with qnn.op.requantize_config(rounding="TONEAREST"):
        assert_becomes(fold, folded, const([-2], "int8"))
    assert relay.transform.FoldConstantExpr(folded, fold_qnn=True).data.numpy() == -1


def test_a_pad_of_the_zero_point_joins_a_convolution():
    def conv(data, **attrs):
        kernel, scales = const(drawn("int8", 2, 16, 3, 3)), [scale(1)] * 2
        return qnn.conv2d(data, kernel, zero(3), zero(1), *scales, (3, 3), 2, **attrs)

    fold, widths = relay.transform.FoldExplicitPadding(), [(0, 0), (0, 0), (1, 2), (0, 1)]
    assert_becomes(fold, conv(relay.nn.pad(X, widths, 3)), conv(X, padding=(1, 0, 2, 1)))
    assert_stays(fold, conv(relay.nn.pad(X, widths)))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: qnn.quantize(X, *UNIT), "must be ranked tensor of float32"),
        (lambda: qnn.dequantize(X, scale([1, 2]), zero(0), 1), r"shape \[16\], but has \[2\]"),
        (lambda: qnn.requantize(X, *UNIT, *UNIT, rounding="UP"), "rounding must be one of"),
        (lambda: qnn.requantize(X, *UNIT, *UNIT, 1, "None", "None", "int64"), "out_dtype must be"),
        (lambda: layer(X, 9), "qnn.conv2d.*window"),
    ],
)
def test_ill_typed_calls(call, message):
    with pytest.raises(ModelError, match=message):
        run_infer_type(call())


def test_an_output_scale_of_zero_is_an_error():
    mod = baton.IRModule.from_expr(qnn.requantize(X, *UNIT, scale(0), zero(0)))
    with pytest.raises(ModelError, match="must be finite, and the output's not 0"):
        relay.build(mod, "llvm")
