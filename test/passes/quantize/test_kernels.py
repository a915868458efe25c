"""Integer products are exact, and use the target's own instructions."""

import numpy as np
import pytest

import baton
from baton.driver.objects import generate_code, translate
from baton.driver.options import Options
from baton.ir.dialect import dtype_of, ops
from baton.ir.interpreter import interpret
from baton.ir.target import HOST, Target
from baton.passes import pipelines, run_pipeline
from baton.passes.codegen.cpu.dot_products import byte_operand
from baton.passes.quantize.affine.products import centered
from support.graphs import after, nodes
from support.programs import assert_same_outputs, trace

VNNI = "llvm -mtriple=x86_64-linux-gnu -mcpu=cascadelake"
SDOT = "llvm -mtriple=aarch64-linux-gnu -mcpu=neoverse-n1"
on_x86 = pytest.mark.skipif(HOST.architecture != "x86_64", reason="it needs an x86 processor")


def drawn(dtype, *shape):
    """Over the whole range of the dtype."""
    limits = np.iinfo(dtype)
    return np.random.default_rng(shape).integers(limits.min, limits.max + 1, shape).astype(dtype)


def conv(x, weight, zero=None, **attrs):
    x = x if zero is None else centered(x, ops.constant(zero))
    return ops.nn.conv2d(x, ops.constant(weight), out_dtype="int32", **attrs)


def exact_schedules(body, *arrays, **options):
    module, inputs = trace(body, *arrays)
    model = baton.compile(module, **options)
    assert_same_outputs(model.run(inputs), interpret(module, inputs))
    return " ".join(step.schedule for step in model._time_steps(inputs)[0])


def test_matrix_products_with_ragged_edges():
    def body(a, b, c, d):
        return (
            ops.nn.matmul(a, ops.constant(drawn("int8", 37, 17)), out_dtype="int32"),
            ops.nn.dense(b, ops.constant(drawn("uint8", 29, 6)), out_dtype="int32"),
            ops.nn.batch_matmul(c, d, out_dtype="int32", transpose_a=True),
        )

    shapes = ("uint8", 7, 37), ("int16", 1, 6), ("int8", 2, 5, 4), ("uint8", 2, 11, 5)
    exact_schedules(body, *(drawn(*each) for each in shapes))


def test_convolutions():
    def body(x, y):
        zero, padding = np.uint8(7), (1, 1, 1, 1)
        return (
            conv(x, drawn("int8", 8, 3, 5, 5), zero, strides=(2, 2), padding=(2, 1, 2, 1)),
            conv(y, drawn("int8", 8, 17, 3, 3), zero, strides=(2, 2), padding=padding),
            conv(y, drawn("int8", 17, 1, 3, 3), zero, groups=17, padding=padding),
        )

    exact_schedules(body, drawn("uint8", 1, 3, 8, 8), drawn("uint8", 1, 17, 4, 4))


@on_x86
@pytest.mark.skipif(byte_operand(HOST) is not None, reason="VNNI has no need of it")
def test_winograd_in_integers():
    def body(x):
        return conv(x, drawn("int8", 22, 18, 3, 3), np.int8(-5), padding=(1, 1, 1, 1), groups=2)

    assert "winograd" in exact_schedules(body, drawn("int8", 1, 36, 7, 5))


@pytest.mark.parametrize("channels", [1826, pytest.param(1828, marks=pytest.mark.full)])
def test_the_largest_sums_neither_saturate_nor_overflow(channels):
    weight = np.full((8, channels, 3, 3), -128, np.int8)
    weight[1] = 127
    exact_schedules(lambda x: conv(x, weight), np.full((1, channels, 8, 8), 255, np.uint8))


def layers(x):
    padded = conv(x, drawn("int8", 16, 16, 3, 3), np.int8(9), padding=(1, 0, 2, 1), strides=(2, 2))
    rows = centered(ops.reshape(x, newshape=(1, 16, 16)), ops.constant(np.int8(-3)))
    weight = ops.constant(drawn("int8", 1, 16, 16))
    return padded, ops.nn.batch_matmul(rows, weight, out_dtype="int32")


@pytest.mark.parametrize(
    ("target", "instruction"),
    [
        ("llvm -mtriple=x86_64-linux-gnu -mcpu=haswell", "vpmaddwd"),
        (VNNI, "vpdpbusd"),
        (SDOT, "sdot"),
        *(
            pytest.param(
                f"llvm -mtriple=x86_64-linux-gnu -mcpu={cpu}", name, marks=pytest.mark.full
            )
            for cpu, name in [
                ("x86-64", "pmaddwd"),
                ("alderlake", "vpdpbusd"),
                ("skylake-avx512", "vpmaddwd"),
            ]
        ),
    ],
)
def test_assembly(target, instruction):
    target, (module, _) = Target.parse(target), trace(layers, drawn("int8", 1, 16, 4, 4))
    run_pipeline(module, ",".join(pipelines.passes(Options(target))))
    units = [text for text in translate(module).values() if "llvm.x86" in text or "sdot" in text]
    texts = [generate_code(target, text, as_assembly=True).decode() for text in units]
    assert sum(instruction in text for text in texts) == 2
    assert not any("pmaddubsw" in text for text in texts)


@pytest.mark.parametrize(("target", "dtype"), [(VNNI, "uint8"), (SDOT, "int8")])
def test_zero_points_come_off_the_sums_of_bytes(target, dtype):
    def body(x, y, zero):
        weight = ops.constant(drawn("int8", 5, 8))
        varying = ops.nn.dense(centered(y, zero), weight, out_dtype="int32")
        return *layers(x), varying, ops.nn.dense(y, weight, out_dtype="int32")

    arrays = drawn("int8", 1, 16, 4, 4), drawn("uint8", 3, 8), np.uint8(200)
    module = after(f"relay-store-integers{{target='{target}'}}", body, *arrays)
    products = nodes(module, "nn.conv2d", "nn.batch_matmul", "nn.dense")
    assert [dtype_of(node.operands[0]) for node in products] == [dtype] * 4


@pytest.mark.full
@pytest.mark.parametrize("seed", range(24))
def test_drawn_convolutions(seed):
    generator = np.random.default_rng(seed)

    def pick(*choices):
        return choices[generator.integers(len(choices))]

    dtype, size, groups = pick("int8", "uint8"), pick(1, 2, 3, 3, 3), pick(1, 1, 2)
    inputs, outputs = pick(1, 3, 16, 19, 32, 70), pick(1, 5, 16, 41)
    weight = drawn(pick("int8", "int8", "uint8", "int16"), groups * outputs, inputs, size, size)
    attrs = {
        "groups": groups,
        "strides": pick((1, 1), (1, 1), (2, 1)),
        "dilation": pick((1, 1), (1, 1), (1, 2)),
        "padding": pick((0, 0, 0, 0), (1, 1, 1, 1), (0, 2, 1, 0)),
    }
    zero = pick(None, np.array(100, dtype))
    x = drawn(dtype, pick(1, 2), groups * inputs, pick(5, 9, 30), pick(6, 31))
    targets = ["llvm", "llvm -mcpu=x86-64"] if HOST.architecture == "x86_64" else ["llvm"]
    options = {"opt_level": pick(0, 2, 3, 3), "target": pick(*targets)}
    exact_schedules(lambda x: conv(x, weight, zero, **attrs), x, **options)
