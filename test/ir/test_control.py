"""Branches and loops, built from Python and interpreted."""

import numpy as np
import pytest

from baton.errors import ModelError
from baton.ir.dialect import build_if, build_while, ops
from baton.ir.interpreter import interpret
from support.programs import random, trace


def item(state, index):
    return ops.tuple_get_item(state, index=index)


@pytest.mark.parametrize("flag", [True, False])
def test_if_uses_outer_values_and_forgets_extents_that_differ(flag):
    def body(c, x, y):
        doubled = ops.add(x, x)
        return build_if(c, lambda: ops.negative(doubled), lambda: y)

    x, y = random(2, 3), random(2, 5)
    module, inputs = trace(body, flag, x, y)
    assert module.operation.verify()
    assert "-> tensor<2x?xf32>" in str(module)
    np.testing.assert_array_equal(interpret(module, inputs)["y0"], -2 * x if flag else y)


def test_while_runs_more_steps_than_python_has_frames():
    def body(limit):
        zero, one = ops.constant(0, "int32"), ops.constant(1, "int32")
        return build_while(
            ops.tuple(zero, zero),
            lambda s: ops.less(item(s, 0), limit),
            lambda s: ops.tuple(ops.add(item(s, 0), one), ops.add(item(s, 1), item(s, 0))),
        )

    module, inputs = trace(body, np.int32(1200))
    assert module.operation.verify()
    assert interpret(module, inputs)["y0"] == (1200, sum(range(1200)))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (lambda c, x: build_if(x, lambda: x, lambda: x), "bool of rank 0"),
        (lambda c, x: build_if(c, lambda: ops.exp(x), lambda: c), "the branches"),
        (lambda c, x: build_while(x, lambda s: s, lambda s: s), "bool of rank 0"),
        (lambda c, x: build_while(x, lambda s: c, lambda s: c), "the state"),
    ],
)
def test_ill_typed_control_flow_is_refused(body, message):
    with pytest.raises(ModelError, match=message):
        trace(body, True, random(3))
