"""Compiled ops on the values at which arithmetic goes wrong."""

import itertools

import numpy as np
import pytest

import baton
from baton.errors import InputError
from baton.ir.dialect import SCHEMAS
from support.operators import (
    DTYPES,
    OPERATORS,
    Case,
    Known,
    assert_cases_compile_right,
    defined_pairs,
    program,
    special_values,
)
from support.programs import random


def dtypes(*quick):
    return [x if x in quick else pytest.param(x, marks=pytest.mark.full) for x in DTYPES]


def elementwise(operands):
    """The elementwise ops with this many operands that need no attribute."""
    schemas = (SCHEMAS[name] for name in OPERATORS)
    return [
        op.name
        for op in schemas
        if (op.family, len(op.operands)) == ("Elementwise", operands)
        and not any(attribute.required for attribute in op.attributes.values())
    ]


@pytest.mark.sampled(every=2)
@pytest.mark.parametrize("dtype", dtypes("float32", "int64", "uint8"))
def test_elementwise_ops(dtype):
    x = special_values(dtype)
    cases = [Case(name, x) for name in elementwise(1)]
    cases += [Case(name, *defined_pairs(name, x)) for name in elementwise(2)]
    cases += [Case("power", x, Known(np.array(n, dtype))) for n in (2, 3)]
    cases += [Case("clip", x, a_min=-1.5, a_max=1e30), Case("nn.gelu", x, approximate="tanh")]
    assert_cases_compile_right([case for case in cases if case.is_valid()])


@pytest.mark.parametrize("dtype", dtypes("float32", "uint64"))
def test_casts(dtype):
    x = special_values(dtype)
    if dtype.startswith("float"):
        with np.errstate(over="ignore"):
            x = np.append(x, np.array([127.5, -129, 256, 2**31, 2**63, -1e20]).astype(dtype))
    assert_cases_compile_right([Case("cast", x, dtype=other) for other in DTYPES])


@pytest.mark.parametrize("dtype", dtypes("float32", "int8"))
def test_reductions(dtype):
    rows = np.array(list(itertools.product(special_values(dtype), repeat=2)), dtype).repeat(2, 1)
    names = ["sum", "prod", "mean", "max", "min", "argmax", "argmin"]
    cases = [Case(name, rows, axis=[1]) for name in names]
    cases += [Case(name, rows, axis=[1], select_last_index=True) for name in names[-2:]]
    cases += [Case(name, rows[:, :0], axis=[1]) for name in names]
    cases += [Case("nn.softmax", rows), Case("nn.log_softmax", rows)]
    cases += [Case("nn.max_pool1d", rows[None], pool_size=[3], padding=[1, 1])]
    assert_cases_compile_right([case for case in cases if case.is_valid()])


def test_a_large_mean_with_a_small_variance():
    x, gamma, beta = 1e4 + 0.05 * random(2, 6, 90, 6), random(6, seed=1), random(6, seed=2)
    assert_cases_compile_right(
        [
            Case("nn.layer_norm", x, gamma, beta),
            Case("nn.instance_norm", x, gamma, beta),
            Case("nn.group_norm", x, gamma, beta, num_groups=2),
            Case("variance", x, x.mean(2, keepdims=True), axis=[2]),
        ]
    )


def test_a_long_sum_does_not_drift():
    tenths = np.full(1_000_003, 0.1, np.float32)
    image = tenths[: 3 * 500 * 600].reshape(1, 3, 500, 600)
    assert_cases_compile_right(
        [
            Case("sum", tenths),
            Case("mean", image, axis=[1], exclude=True),
            Case("sum", image.reshape(-1, 3), axis=[0]),
            Case("nn.global_avg_pool2d", image),
        ]
    )


def test_an_infinity_reaches_only_its_own_part_of_a_transposed_convolution():
    x = random(1, 2, 6)
    x[0, 0, 2] = np.inf
    assert_cases_compile_right([Case("nn.conv1d_transpose", x, random(2, 3, 3), strides=[2])])


def test_reinterpret_keeps_every_bit():
    bits = np.arange(2**16, dtype=np.uint16)
    assert_cases_compile_right([Case("reinterpret", bits.view(np.float16), dtype="uint16")])


def test_indices_at_the_ends_of_their_type():
    indices = map(special_values, ["int8", "int64", "uint64"])
    uses = itertools.product(indices, ["clip", "wrap", "fast"])
    assert_cases_compile_right([Case("take", random(300), x, mode=mode) for x, mode in uses])


def test_an_index_out_of_range_is_an_error():
    module, inputs = program([Case("take", random(5, 3), np.int64([-5, 4]), axis=0, mode="error")])
    model = baton.compile(module)
    for index in (5, -6, 2**62):
        with pytest.raises(InputError, match="out of range for an extent of 5"):
            model.run(inputs | {"x1": np.int64([0, index])})
    np.testing.assert_array_equal(model.run(inputs)["y0"], inputs["x0"][[0, 4]])
