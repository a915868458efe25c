"""Rounding that a program magnifies is let pass, and nothing more."""

import numpy as np
import pytest

from baton.ir.dialect import ops
from baton.tools.check.cases import Case
from baton.tools.check.rounding import Judge
from support.programs import trace

# Doubled, the second is just under 3, and the last two nearly tie.
X = np.float32([0.2, 1.4999999, 0.7, 1.2, 2.3, 2.3000002])


def doubled(x):
    return ops.add(x, x)


def is_wrong(body, found, x=X, tolerance=None):
    case = Case(*trace(body, x))
    return Judge(case, tolerance)({"y0": np.asarray(found, case.expected["y0"].dtype)}).is_wrong


@pytest.mark.parametrize("step", [ops.floor, lambda x: ops.cast(x, dtype="int32")])
def test_only_a_value_at_a_threshold_may_cross_it(step):
    def body(x):
        return step(doubled(x))

    assert not is_wrong(body, [0, 3, 1, 2, 4, 4])
    assert is_wrong(body, [0, 3, 1, 2, 4, 4], tolerance=0)
    assert is_wrong(body, [0, 5, 1, 2, 4, 4]), "too far"
    assert is_wrong(body, [1, 3, 2, 2, 4, 4]), "too many"
    assert is_wrong(step, [0, 3, 1, 2, 4, 4], 2 * X), "an input is exact"
    assert is_wrong(body, [1, 4], np.float32([1, 2])), "and so are whole numbers"


def test_only_a_near_tie_may_go_either_way():
    def body(x):
        return ops.argmax(doubled(x))

    assert not is_wrong(body, 4)
    assert is_wrong(body, 3, X[:5])


def test_a_cast_keeps_the_tolerance_of_the_narrower_float():
    def body(x):
        return ops.cast(doubled(ops.cast(x, dtype="float16")), dtype="float32")

    assert not is_wrong(body, 2.004 * X)
    assert is_wrong(body, 2.1 * X)
    assert is_wrong(doubled, 2.004 * X)
