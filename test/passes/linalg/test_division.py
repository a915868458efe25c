"""An integer that is divided by zero is an error of the run, and nothing else trips the check."""

import numpy as np
import pytest
from mlir import ir

import baton
from baton.errors import InputError
from baton.ir.dialect import build, build_if, ops
from baton.ir.interpreter import interpret
from baton.ir.meaning.elementwise import DIVISIONS
from baton.passes import run_pipeline
from support.programs import assert_compiles_right, assert_same_outputs, random, trace


def named(name, *operands):
    with ir.Location.name(f"my_{name}"):
        return build(name, *operands)


def odd(*shape, dtype="int32"):
    return random(*shape, dtype=dtype, seed=1) | np.dtype(dtype).type(1)


@pytest.mark.parametrize("dtype", ["int32", "uint8"])
def test_a_zero_divisor_names_its_node(dtype):
    def body(x, *divisors):
        return [ops.add(named(n, x, d), x) for n, d in zip(DIVISIONS, divisors, strict=True)]

    module, inputs = trace(body, random(37, dtype=dtype), *[odd(37, dtype=dtype)] * 4)
    model = baton.compile(module)
    for number, (name, spot) in enumerate(zip(DIVISIONS, (0, 17, 32, 36), strict=True), 1):
        divisor = inputs[f"x{number}"].copy()
        divisor[spot] = 0
        for run in (model.run, lambda given: interpret(module, given)):
            with pytest.raises(InputError, match=f"'my_{name}': an integer is divided by zero"):
                run(inputs | {f"x{number}": divisor})
    assert_same_outputs(model.run(inputs), interpret(module, inputs))


def test_zero_has_no_negative_power():
    module, inputs = trace(lambda *x: named("power", *x), np.int64([0, 0, 2]), np.int64([0, 3, -1]))
    for run in (baton.compile(module).run, lambda given: interpret(module, given)):
        assert run(inputs)["y0"].tolist() == [1, 0, 0]
        with pytest.raises(InputError, match="'my_power': an integer is divided by zero"):
            run(inputs | {"x1": np.int64([0, -1, 1])})


def test_idle_lanes_and_padding_pass_the_check():
    def body(x, d, w, a, b):
        quotient = ops.divide(x, d)
        rows = ops.cast(ops.divide(a, b), dtype="float32")
        return (
            ops.nn.pad(quotient, ops.constant(0, "int32"), pad_width=[(0, 0)] * 2 + [(1, 2)] * 2),
            ops.nn.max_pool2d(ops.mod(x, d), pool_size=(3, 3), padding=[1] * 4),
            ops.nn.conv2d(ops.floor_divide(x, d), w, padding=[1] * 4),
            ops.floor_mod(ops.nn.conv2d(d, w, padding=[1] * 4), d),
            ops.sum(ops.mod(a, b), axis=[1]),
            ops.transpose(ops.floor_mod(a, b)),
            ops.nn.softmax(rows),
        )

    image, rows = (1, 9, 5, 7), (11, 45)
    x, w, a = (random(*shape, dtype="int32") for shape in (image, (9, 9, 3, 3), rows))
    assert_compiles_right(*trace(body, x, odd(*image), w, a, odd(*rows)))


def test_nothing_to_divide_is_no_error():
    assert_compiles_right(*trace(ops.divide, np.zeros((0, 2), np.int32), np.int32([0, 0])))


def test_a_constant_division_by_zero_fails_only_if_it_runs():
    def body(flag, x):
        def failing():
            return named("divide", ops.constant(np.int32([1, 2])), ops.constant(0, "int32"))

        return build_if(flag, failing, lambda: x)

    module, inputs = trace(body, np.array(False), np.int32([5, 6]))
    model = baton.compile(module)
    assert model.run(inputs)["y0"].tolist() == [5, 6]
    with pytest.raises(InputError, match="my_divide"):
        model.run(inputs | {"x0": np.array(True)})


@pytest.mark.parametrize(("divisor", "is_checked"), [([3, -1], False), ([3, 0], True)])
def test_a_constant_divisor_is_checked_only_if_it_holds_a_zero(divisor, is_checked):
    module, _ = trace(lambda x: ops.divide(x, ops.constant(np.int32(divisor))), odd(2))
    run_pipeline(module, "relay-optimize,relay-to-linalg")
    assert ("cf.assert" in str(module)) == is_checked
