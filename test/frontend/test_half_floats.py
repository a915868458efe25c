"""An ONNX op on half floats rounds once, however many steps its converter takes."""

import numpy as np
import pytest

from support.onnx_models import one_node, run_compiled, run_interpreted


def half(*shape, value):
    return np.full(shape, value, np.float16)


EIGHTS, LARGE = half(1, 1024, value=8), half(2, value=60000)

# Each has the op, its operands, its attributes, and the value of every element of its result.
CASES = {
    "alpha": ("Gemm", [EIGHTS, EIGHTS.T], {"alpha": 2.0**-6}, 1024),
    "tiny alpha": ("Gemm", [EIGHTS, EIGHTS], {"alpha": 2.0**-26, "transB": 1}, 2.0**-10),
    "beta": ("Gemm", [EIGHTS, EIGHTS.T, half(1, value=-32752)], {"beta": 2.0}, 32),
    "bias": ("Conv", [EIGHTS[None], EIGHTS[None], half(1, value=-65504)], {}, 32),
    "transposed": (
        "ConvTranspose",
        [EIGHTS[..., None], EIGHTS.T[..., None], half(1, value=-65504)],
        {},
        32,
    ),
    "sum": ("Sum", [LARGE, LARGE, -LARGE], {}, 60000),
    "mean": ("Mean", [LARGE, LARGE], {}, 60000),
    "length": ("ReduceL2", [half(4, value=300)], {}, 600),
    "einsum": ("Einsum", [LARGE, LARGE, half(2, value=2.0**-20)], {"equation": "i,i,i->i"}, 3434),
    "rows of a norm": (
        "LayerNormalization",
        [np.float16([[-1, 1]] * 2), np.float16([[-1, 1]] * 2) * 2048, half(2, 2, value=-2048)],
        {"epsilon": 2.0**-12},
        -0.25,
    ),
    "loss": (
        "NegativeLogLikelihoodLoss",
        [half(1024, 2, value=-100), np.zeros(1024, np.int64), half(2, value=1)],
        {},
        100,
    ),
}


@pytest.mark.parametrize("run", [run_interpreted, run_compiled])
@pytest.mark.parametrize("name", CASES)
def test_no_step_overflows_or_rounds(name, run):
    op, operands, attrs, wanted = CASES[name]
    (found,) = run(*one_node(op, operands[:1], operands[1:], **attrs))
    assert found.dtype == np.float16
    np.testing.assert_array_equal(found, wanted)


def test_overlapping_columns_add_up():
    image, block = np.int64([1, 1]), np.int64([1, 3])
    columns = np.broadcast_to(np.float16([[2048], [1], [1]]), (1, 3, 3))
    (found,) = run_interpreted(*one_node("Col2Im", [columns], [image, block], pads=[0, 2] * 2))
    assert found.item() == 2050


def test_a_scale_need_not_fit_the_dequantized_type():
    operands = [np.int16([16384])], [np.float32(2.0**-26)]
    (found,) = run_interpreted(*one_node("DequantizeLinear", *operands, opset=23, output_dtype=10))
    assert (found.dtype, found.item()) == (np.float16, 2.0**-12)


def test_a_norm_of_bfloat16_with_a_scale_of_float16():
    x = np.full((1, 4), 1e6, "bfloat16")
    (found,) = run_interpreted(*one_node("RMSNormalization", [x], [half(4, value=3)], opset=23))
    np.testing.assert_array_equal(found, 3)
