"""Narrow weights stay narrow in a plan, and tied ones are stored once."""

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

import baton
from baton.ir.dialect import ops
from baton.ir.interpreter import interpret
from baton.passes.quantize.block_weights import BlockWeights
from support.kernels import schedules
from support.programs import assert_close, random, trace

TOKENS = np.array([[3, 1202, -1, 0]])


def stored_bytes(body, *inputs):
    """Those of the compiled weights, and the schedules. The result must be the NumPy meaning's."""
    module, feeds = trace(body, *inputs)
    model = baton.compile(module)
    assert_close(model.run(feeds)["y0"], interpret(module, feeds)["y0"])
    return sum(weight.size for weight in set(model._plans[0].weights)), schedules(model)


def dequantized(shape, low, high, dtype, zero_shape):
    """Blocks along the middle axis of `shape`."""
    generator, by_block = np.random.default_rng(0), (shape[0], 1, shape[2])
    codes, zeros = (generator.integers(low, high, x).astype(dtype) for x in (shape, zero_shape))
    parts = map(ops.constant, (codes, random(*by_block), zeros))
    return ops.reshape(ops.dequantize_linear(*parts), newshape=(-1, shape[2]))


@pytest.mark.parametrize("zero_shape", [(), (4, 1, 64)])
@pytest.mark.parametrize(
    ("low", "high", "dtype", "bits"),
    [(-8, 8, "int8", 4), (0, 16, "uint8", 4), (-128, 128, "int8", 8), (0, 256, "uint8", 8)],
)
def test_a_product_of_dequantized_blocks(low, high, dtype, bits, zero_shape):
    def body(x):
        return ops.nn.matmul(x, dequantized((4, 32, 64), low, high, dtype, zero_shape))

    size, names = stored_bytes(body, random(3, 128))
    assert size <= 128 * 64 * bits // 8 + 4 * 64 * 5 + 1 and f"{bits}-bit matmul" in names


def test_blocks_with_scales_of_half_floats_that_are_then_widened():
    def body(x):
        codes = np.random.default_rng(0).integers(-8, 8, (4, 32, 64), "int8")
        parts = codes, np.full((4, 1, 64), 0.25, "float16") * np.float16(range(64)), np.int8(0)
        weight = ops.reshape(ops.dequantize_linear(*map(ops.constant, parts)), newshape=(128, 64))
        return ops.nn.matmul(x, ops.cast(weight, dtype="float32"))

    assert stored_bytes(body, random(3, 128))[0] <= 128 * 32 + 4 * 64 * 2 + 1


def test_a_last_block_that_is_cut_short():
    def body(x):
        weight = dequantized((3, 16, 24), -8, 8, "int8", ())
        return ops.nn.matmul(x, ops.strided_slice(weight, begin=[0], end=[41]))

    assert "4-bit matmul" in stored_bytes(body, random(2, 41))[1]


def test_blocks_across_the_units_are_left_alone():
    def body(x):
        return ops.nn.dense(x, dequantized((2, 16, 24), -8, 8, "int8", ()))

    assert "bit" not in stored_bytes(body, random(2, 24))[1]


def test_a_table_of_dequantized_blocks():
    def body(tokens):
        table = ops.transpose(dequantized((2, 32, 1203), -8, 8, "int8", (2, 1, 1203)))
        return ops.take(table, tokens, axis=0)

    assert stored_bytes(body, TOKENS)[0] <= 1203 * (32 + 2 * 5) + 2


@pytest.mark.parametrize("dtype", [TensorProto.FLOAT16, TensorProto.BFLOAT16])
def test_half_floats_that_a_model_casts(dtype):
    halves = random(96, 64).astype(helper.tensor_dtype_to_np_dtype(dtype))
    nodes = [
        helper.make_node("Cast", ["halves"], ["weight"], to=TensorProto.FLOAT),
        helper.make_node("Gather", ["weight", "tokens"], ["rows"]),
        helper.make_node("Transpose", ["weight"], ["turned"]),
        helper.make_node("MatMul", ["rows", "turned"], ["y"]),
    ]
    tokens = helper.make_tensor_value_info("tokens", TensorProto.INT64, ["count"])
    result = helper.make_tensor_value_info("y", TensorProto.FLOAT, None)
    weights = [numpy_helper.from_array(halves, "halves")]
    model = baton.compile(
        helper.make_model(helper.make_graph(nodes, "", [tokens], [result], weights))
    )
    wide = halves.astype("float32")
    assert_close(model.run({"tokens": np.array([5, 90])})["y"], wide[[5, 90]] @ wide.T)
    assert [weight.size for weight in model._plans[0].weights] == [halves.nbytes] * 2


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("is_turned", [False, True])
def test_tied_embeddings_are_stored_once(dtype, is_turned):
    table = random(1203, 128, dtype=dtype)

    def body(tokens):
        rows = ops.take(ops.constant(table), tokens, axis=0)
        if is_turned:
            return ops.nn.matmul(rows, ops.constant(table.T.copy()))
        return ops.nn.dense(rows, ops.constant(table))

    assert stored_bytes(body, TOKENS)[0] < 1.02 * table.nbytes


def test_a_table_that_differs_in_one_place_is_not_tied():
    table = random(1203, 128)
    other = table.copy()
    other[1202, 77] += 9

    def body(tokens):
        return ops.nn.dense(ops.take(ops.constant(table), tokens, axis=0), ops.constant(other))

    assert stored_bytes(body, TOKENS)[0] >= 2 * table.nbytes


def test_parallel_products_of_blocks_become_one():
    def body(x):
        parts = (BlockWeights.nearest(random(n, 64, seed=n), 4) for n in (24, 8, 9))
        return ops.concatenate(ops.tuple(*(each.multiply(x) for each in parts)), axis=1)

    assert stored_bytes(body, random(3, 64))[1].count("4-bit matmul") == 1


@pytest.mark.parametrize(("bits", "most"), [(4, 0.085), (8, 0.005)])
@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_the_nearest_blocks_are_close_at_any_scale(bits, most, scale):
    matrix = np.random.default_rng(0).standard_normal((70, 90), "float32")
    matrix[3] = 0
    found = BlockWeights.nearest(matrix * np.float32(scale), bits).values() / np.float32(scale)
    assert np.linalg.norm(found - matrix) < most * np.linalg.norm(matrix) and not found[3].any()
