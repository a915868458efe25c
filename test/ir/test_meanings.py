"""The NumPy meanings against values that are worked out here, one element at a time."""

import math
import operator
from math import inf, nan

import numpy as np
import pytest

from baton.errors import InputError
from baton.ir.dialect.types import flatten
from baton.ir.interpreter import interpret
from baton.ir.module import parse_module
from support.operators import INTEGERS, Case, defined_pairs, special_values
from support.programs import assert_close

f16, f32, i8, u8, i32, i64 = np.float16, np.float32, np.int8, np.uint8, np.int32, np.int64
M = f32([[1, 2, 3], [4, 5, 6]])
V = f32([1, 2, 3])
LOWEST = -(2**63)


def truncated(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def integer_power(a, b):
    return pow(a, b, 2**64) if b >= 0 else a ** (b % 2) if abs(a) == 1 else 0


INTEGER_RULES = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": truncated,
    "mod": lambda a, b: a - b * truncated(a, b),
    "floor_divide": operator.floordiv,
    "floor_mod": operator.mod,
    "power": integer_power,
    "left_shift": lambda a, b: a << (b if 0 <= b < 64 else 64),
    "right_shift": lambda a, b: a >> (b if 0 <= b < 64 else 64),
    "bitwise_and": operator.and_,
    "bitwise_or": operator.or_,
    "bitwise_xor": operator.xor,
    "maximum": max,
    "minimum": min,
    "equal": operator.eq,
    "not_equal": operator.ne,
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
}


@pytest.mark.parametrize("name", INTEGER_RULES)
def test_integers_are_exact_and_wrap(name):
    for values in map(special_values, INTEGERS):
        left, right = defined_pairs(name, values)
        found = Case(name, left, right).evaluate()
        exact = [x % 2**64 for x in map(INTEGER_RULES[name], left.tolist(), right.tolist())]
        assert_close(found, np.array(exact, np.uint64).astype(found.dtype))


MATH_FUNCTIONS = (
    "acos acosh asin asinh atan atanh ceil cos cosh erf exp expm1 floor log log10 log1p log2 sin "
    "sinh sqrt tan tanh trunc"
)


@pytest.mark.parametrize("name", MATH_FUNCTIONS.split())
def test_function_agrees_with_the_math_module(name):
    points = [1.25, 3.5] if name == "acosh" else [1e-9, 0.3, 0.75]
    found = Case(name, np.array(points)).evaluate()
    assert found.tolist() == pytest.approx(list(map(getattr(math, name), points)), rel=1e-14)


def padded(mode, *widths):
    return Case("nn.pad", V, i32(9), pad_width=[widths], pad_mode=mode)


def upsampled(**attrs):
    return Case("nn.upsampling", f32([[[[0, 4, 8]]]]), **attrs)


ELEMENTWISE = [
    (Case("abs", i8([-128, -3])), i8([-128, 3])),
    (Case("negative", u8([0, 1])), u8([0, 255])),
    (Case("sign", f32([-2, 0, inf, nan])), f32([-1, 0, 1, nan])),
    (Case("round", f32([0.5, -2.5, 0.49999997])), f32([1, -3, 0])),
    (Case("round_even", f32([0.5, 1.5, -2.5])), f32([0, 2, -2])),
    (Case("rsqrt", f32([4, 0, -1])), f32([0.5, inf, nan])),
    (Case("sigmoid", f32([-inf, 0, inf])), f32([0, 0.5, 1])),
    (Case("isnan", f16([1, inf, nan])), [False, False, True]),
    (Case("isinf", f16([1, -inf, nan])), [False, True, False]),
    (Case("isfinite", f16([1, inf, nan])), [True, False, False]),
    (Case("bitwise_not", u8([0, 5])), u8([255, 250])),
    (Case("logical_not", np.array([True, False])), [False, True]),
    (Case("logical_and", np.array([True, False]), np.True_), [True, False]),
    (Case("logical_or", np.array([True, False]), np.True_), [True, True]),
    (Case("logical_xor", np.array([True, False]), np.True_), [False, True]),
    (Case("mod", f32([-7, 7, 1]), f32([3, -3, 0])), f32([-1, 1, nan])),
    (Case("floor_mod", f32([-7, 7]), f32([3, -3])), f32([2, -2])),
    (Case("floor_divide", f32([-7, 7]), f32(2)), f32([-4, 3])),
    (Case("maximum", f32([nan, 1, 1]), f32([1, nan, 2])), f32([nan, nan, 2])),
    (Case("nn.relu", f32([-1, 2, nan])), f32([0, 2, nan])),
    (Case("nn.leaky_relu", f32([-2, 2]), alpha=0.25), f32([-0.5, 2])),
    (Case("nn.prelu", -M, f32([2, 0]), axis=0), f32([[-2, -4, -6], [0, 0, 0]])),
    (Case("nn.bias_add", M, f32([10, 20]), axis=-2), f32([[11, 12, 13], [24, 25, 26]])),
    (Case("clip", u8([0, 9, 200]), a_min=-5, a_max=9.9), u8([0, 9, 9])),
    (Case("where", i32([2, 0, -1]), V, f32(0)), f32([1, 0, 3])),
    (Case("cast", f32([-1.9, 300, -inf, nan]), dtype="int8"), i8([-1, 127, -128, 0])),
    (Case("cast", f32([1e19, -1e19]), dtype="int64"), i64([2**63 - 1, LOWEST])),
    (Case("cast_like", i32([-1, 257]), u8(0)), u8([255, 1])),
    (Case("reinterpret", f32([1]), dtype="int32"), i32([0x3F800000])),
]

MOVEMENT = [
    (Case("zeros", shape=[2], dtype="bool"), [False, False]),
    (Case("ones_like", i8([5, 6])), i8([1, 1])),
    (Case("full", f32(2.5), shape=[2], dtype="int8"), i8([2, 2])),
    (Case("full_like", V, i32(7)), f32([7, 7, 7])),
    (Case("shape_of", M, dtype="int64"), i64([2, 3])),
    (Case("ndarray_size", M), i32(6)),
    (Case("annotation.checkpoint", (V, M)), (V, M)),
    (Case("reshape", M, newshape=[-3]), f32([1, 2, 3, 4, 5, 6])),
    (Case("reshape", M, newshape=[-4, 1, -1, -2]), M[None]),
    (Case("reshape_like", M, np.zeros((3, 2))), f32([[1, 2], [3, 4], [5, 6]])),
    (Case("transpose", M), f32([[1, 4], [2, 5], [3, 6]])),
    (Case("reverse", M, axis=-2), f32([[4, 5, 6], [1, 2, 3]])),
    (Case("repeat", V, repeats=2, axis=0), f32([1, 1, 2, 2, 3, 3])),
    (Case("tile", V, reps=[1, 2]), f32([[1, 2, 3, 1, 2, 3]])),
    (Case("broadcast_to_like", V, M), f32([[1, 2, 3], [1, 2, 3]])),
    (padded("constant", 1, -1), f32([9, 1, 2])),
    (padded("edge", -1, 2), f32([2, 3, 3, 3])),
    (padded("reflect", 5, 1), f32([2, 1, 2, 3, 2, 1, 2, 3, 2])),
    (padded("wrap", 4, -1), f32([1, 2, 1, 2, 1, 2])),
    (upsampled(scale_w=1.5), f32([[[[0, 0, 4, 4, 8]]]])),
    (upsampled(scale_w=1.5, align_corners=True), f32([[[[0, 4, 4, 8, 8]]]])),
    (upsampled(scale_w=2, method="bilinear"), f32([[[[0, 2, 4, 6, 8, 8]]]])),
    (upsampled(scale_w=1.5, method="bilinear", align_corners=True), f32([[[[0, 2, 4, 6, 8]]]])),
    (upsampled(scale_w=2, method="bicubic"), f32([[[[0, 1.75, 4, 6.25, 8, 8.25]]]])),
    (Case("concatenate", (V, V[:0], V[:1]), axis=-1), f32([1, 2, 3, 1])),
    (Case("stack", (V, V + 3), axis=-2), M),
    (Case("split", M, indices_or_sections=2), (M[:1], M[1:])),
    (Case("split", V, indices_or_sections=[0, 2]), (f32([]), f32([1, 2]), f32([3]))),
    (Case("strided_slice", V, begin=[9], end=[LOWEST], strides=[-2]), f32([3, 1])),
    (Case("strided_slice", M, begin=[-2], end=[9], axes=[1]), f32([[2, 3], [5, 6]])),
    (Case("strided_slice", M, begin=[1, -2], end=[-1, 1], slice_mode="size"), f32([[5]])),
    (Case("take", M, i32([-1, 4, 9])), f32([1, 5, 6])),
    (Case("take", V, i8([-1, 4]), mode="wrap"), f32([3, 2])),
    (Case("take", V, i64(-3), mode="error"), f32(1)),
    (Case("take", M, u8([2, 0]), axis=1, batch_dims=1), f32([3, 4])),
]

REDUCTIONS = [
    (Case("sum", M), f32(21)),
    (Case("sum", M, axis=[]), M),
    (Case("sum", M, axis=[0], exclude=True, keepdims=True), f32([[6], [15]])),
    (Case("sum", i64([2**62, 1])), i64(2**62 + 1)),
    (Case("sum", np.ones(4096, f16)), f16(4096)),
    (Case("prod", M, axis=[0]), f32([4, 10, 18])),
    (Case("mean", i8([-128, -128, -127])), i8(-127)),
    (Case("mean", f32([])), f32(nan)),
    (Case("max", f32([[1, nan], [1, 2]]), axis=[1]), f32([nan, 2])),
    (Case("max", f32([])), f32(-inf)),
    (Case("min", u8([])), u8(255)),
    (Case("all", M > 1, axis=[1]), [False, True]),
    (Case("any", M > 5, axis=[1]), [False, True]),
    (Case("argmax", f32([3, 1, 3])), i32(0)),
    (Case("argmax", f32([3, 1, 3]), select_last_index=True), i32(2)),
    (Case("argmin", f32([[0, 1], [nan, -inf]])), i32(2)),
    (Case("variance", V + 1e6, f32([1e6 + 2]), unbiased=True), f32(1)),
    (Case("collapse_sum_to", M, shape=[2, 1]), f32([[6], [15]])),
    (Case("collapse_sum_like", M, V), f32([5, 7, 9])),
    (Case("nn.softmax", f32([1e4, -inf, 1e4])), f32([0.5, 0, 0.5])),
    (Case("nn.layer_norm", f32([1e7, 1e7 + 1]), V[:2], V[:2], epsilon=0), f32([0, 4])),
    (
        Case("nn.layer_norm", V[:2], V[:2], V[:2], epsilon=0, scale=False, center=False),
        f32([-1, 1]),
    ),
    (Case("nn.rms_norm", f32([1, 7]), V[:2], epsilon=0), f32([0.2, 2.8])),
    (Case("nn.l2_normalize", f32([[3, 4], [0, 0]]), eps=1, axis=[1]), f32([[0.6, 0.8], [0, 0]])),
    (Case("nn.dropout", V), (V, f32([1, 1, 1]))),
    (Case("nn.dense", i8([100, 100]), i8([[2, 3]]), out_dtype="int32"), i32([500])),
    (Case("nn.matmul", M, M, transpose_b=True), f32([[14, 32], [32, 77]])),
    (Case("nn.batch_matmul", M[:, None], V[None, None]), f32([[[14]], [[32]]])),
    (Case("nn.global_avg_pool2d", M[None, None]), f32([[[[3.5]]]])),
    (Case("nn.global_max_pool2d", M[None, None]), f32([[[[6]]]])),
    (Case("nn.adaptive_avg_pool2d", M[None, None], output_size=[1, 2]), f32([[[[3, 4]]]])),
    (Case("nn.adaptive_max_pool2d", M[None, None], output_size=[2]), f32([[[[2, 3], [5, 6]]]])),
]

WORKED = ELEMENTWISE + MOVEMENT + REDUCTIONS


@pytest.mark.parametrize(("case", "expected"), WORKED, ids=[case.name for case, _ in WORKED])
def test_worked_example(case, expected):
    for found, wanted in zip(flatten(case.evaluate()), flatten(expected), strict=True):
        assert_close(found, wanted, tolerance=1e-7)


@pytest.mark.parametrize("index", [i8(3), i64(-4), np.uint64(2**64 - 1)])
def test_an_index_out_of_range_is_an_error(index):
    with pytest.raises(InputError, match=f"index {index} is out of range for an extent of 3"):
        Case("take", V, index, mode="error").evaluate()


def test_unknown_extents_are_checked_when_they_are_known():
    module = parse_module("""
        func.func @main(%x: tensor<?xf32>) -> tensor<?x2xf32> {
          %0 = relay.reshape %x {newshape = [-1, 2]} : (tensor<?xf32>) -> tensor<?x2xf32>
          return %0 : tensor<?x2xf32>
        }""")
    assert interpret(module, {"input0": f32([1, 2])})["output0"].tolist() == [[1, 2]]
    with pytest.raises(InputError, match=r"cannot reshape \[3\]"):
        interpret(module, {"input0": V})
