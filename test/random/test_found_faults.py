"""Faults that random graphs have found."""

import numpy as np

from baton.ir.dialect import ops
from support.programs import assert_passes_keep_result, trace


def test_a_zero_scale_does_not_cross_a_relu():
    def body(x):
        weight, scale = ops.constant(np.ones((2, 2)), "float32"), ops.constant([0, 2], "float32")
        after = ops.multiply(ops.nn.relu(ops.nn.dense(x, weight)), scale)
        return after, ops.nn.dense(ops.nn.relu(ops.multiply(x, scale)), weight)

    assert_passes_keep_result("relay-optimize", *trace(body, np.float32([[-np.inf, 1], [1, 2]])))
