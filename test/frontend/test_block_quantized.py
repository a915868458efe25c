"""Weights that are quantized in blocks mean what they do in ONNX Runtime, and stay narrow."""

import ml_dtypes
import numpy as np
import pytest

import baton
from baton.errors import ModelError
from support.graphs import nodes
from support.onnx_models import assert_like_onnxruntime, op_names, run_interpreted, run_onnxruntime
from support.open_models import import_open
from support.programs import random
from support.single_nodes import Fed, assert_imports_mean, node_model

UNITS = 7


def random_bytes(*shape):
    return np.random.default_rng(shape).integers(0, 256, shape, np.uint8)


def product(depth=96, block=32, bits=4, zeros=None, dtype="float32", **others):
    blocks = -(-depth // block)
    if isinstance(zeros, str):
        packed = random_bytes(UNITS, -(-blocks * bits // 8))
        zeros = packed if zeros == "packed" else random(UNITS, blocks, dtype=dtype, seed=1) + 2
    operands = {
        "x": Fed(random(2, 3, depth, dtype=dtype), "batch tokens"),
        "weight": random_bytes(UNITS, blocks, block * bits // 8),
        "scales": random(UNITS, blocks, dtype=dtype) / 16,
        "zeros": zeros,
        "groups": None,
        "bias": None,
    }
    operands |= {name: others.pop(name) for name in operands if name in others}
    attrs = {"K": depth, "N": UNITS, "block_size": block, "bits": bits}
    return node_model("com.microsoft.MatMulNBits", operands, **attrs, **others)


SHUFFLED = np.random.default_rng(0).permutation(96).astype(np.int32)
PRODUCTS = [
    *({"bits": bits, "zeros": zeros} for bits in (2, 4, 8) for zeros in (None, "packed")),
    *({"block": block, "depth": 256} for block in (16, 64, 256)),
    *({"depth": depth, "zeros": "packed"} for depth in (5, 70)),
    {"zeros": "float"},
    {"zeros": "float", "bits": 2},
    {"bias": random(UNITS)},
    {"accuracy_level": 1},
    {"dtype": "float16", "zeros": "packed"},
    {"dtype": "float16", "bias": random(UNITS, dtype="float16")},
    {"scales": random(UNITS * 3), "zeros": None},
    {"weight": Fed(random_bytes(UNITS, 3, 16)), "scales": Fed(random(UNITS, 3))},
    {"x": Fed(random(96))},
    {"groups": SHUFFLED // 32, "zeros": "float"},
    {"groups": SHUFFLED // 40},
    {"weight": random_bytes(0, 3, 16), "bias": random(UNITS)},
]


@pytest.mark.parametrize("options", PRODUCTS, ids=lambda options: "-".join(options))
def test_products(options):
    assert_imports_mean(*product(**options))


def test_groups_with_packed_zero_points():
    """ONNX Runtime gets these wrong, so it is given the same ones as floats."""
    packed = random_bytes(UNITS, 2)
    floats = np.stack([packed % 16, packed // 16], -1).reshape(UNITS, 4)[:, :3].astype(np.float32)
    wanted = run_onnxruntime(*product(groups=SHUFFLED // 32, zeros=floats))
    assert_imports_mean(*product(groups=SHUFFLED // 32, zeros=packed), wanted)


@pytest.mark.parametrize("bits", [4, 8])
def test_quantized_data_is_as_close_as_onnxruntimes(bits):
    [exact] = run_onnxruntime(*product(bits=bits))
    model, inputs = product(bits=bits, accuracy_level=4)
    found, peer = (
        np.linalg.norm(run(model, inputs)[0] - exact) for run in (run_interpreted, run_onnxruntime)
    )
    assert 0 < found <= 1.05 * peer


@pytest.mark.parametrize("level", range(5))
def test_the_weight_is_passed_as_it_is_and_data_is_quantized_only_if_allowed(level):
    module = import_open(product(accuracy_level=level)[0])
    assert op_names(module) == ["nn.block_dense"]
    [node] = nodes(module, "nn.block_dense")
    assert node.attrs.quantize_data == (level == 4)


def gather(shape=(9, 64), dtype=np.uint8, bits=4, has_zeros=False, indices=((0, 8, -2),), **attrs):
    """`shape` counts codes, which a table of bytes packs along its last axis."""
    blocks, axis = list(shape), attrs.get("quantize_axis", 1)
    blocks[axis] = -(-shape[axis] // 16)

    def codes(*extents):
        if dtype == np.uint8:
            return random_bytes(*extents[:-1], -(-extents[-1] * bits // 8))
        return (random_bytes(*extents) % 16).view(dtype)

    operands = {
        "table": codes(*shape),
        "indices": Fed(np.array(indices), "batch"),
        "scales": random(*blocks, dtype=attrs.pop("scales", "float32")),
        "zeros": codes(*blocks) if has_zeros else None,
    }
    op = "com.microsoft.GatherBlockQuantized"
    return node_model(op, operands, bits=bits, block_size=16, **attrs)


GATHERS = [
    *({"bits": bits, "has_zeros": zeros} for bits in (2, 4, 8) for zeros in (False, True)),
    *(
        {"dtype": dtype, "has_zeros": zeros, "shape": (9, 41)}
        for dtype in (ml_dtypes.int4, ml_dtypes.uint4)
        for zeros in (False, True)
    ),
    {"shape": (9, 40), "has_zeros": True},
    {"shape": (9, 3, 32), "quantize_axis": -1, "has_zeros": True},
    {"scales": "float16"},
    {"indices": np.int32([3, 9, -10, -9])},
    *(
        {"dtype": ml_dtypes.int4, "shape": (20, 9, 35), "has_zeros": True}
        | {"gather_axis": gathered, "quantize_axis": blocked}
        for gathered in range(3)
        for blocked in (0, 2)
    ),
]


@pytest.mark.parametrize("options", GATHERS, ids=lambda options: "-".join(options))
def test_gathers(options):
    assert_imports_mean(*gather(**options))


@pytest.mark.parametrize("dtype", [np.uint8, ml_dtypes.int4])
def test_only_the_gathered_rows_are_unpacked(dtype):
    module = import_open(gather((1000, 64), dtype)[0])
    specs = [node.spec for node in nodes(module, "constant") if node.spec.size > 1000]
    assert [(x.shape, x.dtype) for x in specs] == [((1000, 32), "uint8"), ((1000, 4), "float32")]


def dequantize(shape, dtype, axis):
    blocks = list(shape)
    blocks[axis] = -(-shape[axis] // 16)
    x, zeros = ((random_bytes(*each) % 16).view(dtype) for each in (shape, blocks))
    operands = {"x": x, "scales": Fed(random(*blocks)), "zeros": zeros}
    return node_model("DequantizeLinear", operands, axis=axis, block_size=16)


@pytest.mark.parametrize("dtype", [ml_dtypes.int4, ml_dtypes.uint4, np.int8])
@pytest.mark.parametrize(("shape", "axis"), [((32, 5), 0), ((3, 40), -1), ((3, 7, 2), 1)])
def test_dequantize_linear(shape, dtype, axis):
    assert_imports_mean(*dequantize(shape, dtype, axis))


def test_dequantize_linear_repeats_no_scale():
    module = import_open(dequantize((32, 5), ml_dtypes.int4, 0)[0])
    assert op_names(module) == ["reshape", "dequantize_linear", "reshape"]


def test_generated_code():
    assert_like_onnxruntime(*product(70, zeros="packed", bias=random(UNITS)))
    assert_like_onnxruntime(*gather(has_zeros=True, indices=[[1, 20], [-1, 4]]))


@pytest.mark.parametrize(
    ("case", "error", "message"),
    [
        (product(weight_prepacked=1), baton.UnsupportedError, "weight_prepacked = 1"),
        (product(bits=3), baton.UnsupportedError, "bits = 3"),
        (product(groups=Fed(SHUFFLED // 32)), baton.UnsupportedError, "g_idx"),
        (product(groups=SHUFFLED), ModelError, "g_idx must name one of 3 groups"),
        (product(block=24), ModelError, "power of two"),
        (product(x=Fed(random(2, 95))), ModelError, "95 and 96"),
        (gather(dtype=ml_dtypes.float8_e4m3fn), baton.UnsupportedError, "float8"),
        (gather(gather_axis=1), ModelError, "gathered along"),
    ],
)
def test_what_is_refused_is_named(case, error, message):
    with pytest.raises(error, match=message):
        import_open(case[0])
