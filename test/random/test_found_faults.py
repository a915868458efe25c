"""Faults that random graphs have found."""

import numpy as np
import pytest

import baton
from baton.ir.dialect import ops
from support.programs import assert_passes_keep_result, trace


def test_a_zero_scale_does_not_cross_a_relu():
    def body(x):
        weight, scale = ops.constant(np.ones((2, 2)), "float32"), ops.constant([0, 2], "float32")
        after = ops.multiply(ops.nn.relu(ops.nn.dense(x, weight)), scale)
        return after, ops.nn.dense(ops.nn.relu(ops.multiply(x, scale)), weight)

    assert_passes_keep_result("relay-optimize", *trace(body, np.float32([[-np.inf, 1], [1, 2]])))


@pytest.mark.parametrize("options", [{}, {"target": "cuda", "emulate": True}], ids=["cpu", "gpu"])
def test_a_guarded_row_of_attention_still_meets_the_values(options):
    query, mask = np.float32([[np.nan], [1], [1]]), np.float32([[0], [-np.inf], [0]])
    key, value = np.ones((70, 1), "f"), np.ones((70, 3), "f")
    value[0, 0], value[69, 1] = np.inf, np.nan
    operands = query[None, None], key[None, None], value[None, None], mask
    module, inputs = trace(lambda *xs: ops.nn.attention(*xs, zero_nans=True), *operands)
    wanted = [[np.nan, np.nan, 0], [np.nan, np.nan, 0], [np.inf, np.nan, 1]]
    np.testing.assert_allclose(
        baton.compile(module, **options).run(inputs)["y0"][0, 0], wanted, 1e-6
    )
