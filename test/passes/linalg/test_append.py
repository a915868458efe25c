"""`relay.append`: its meaning by a worked example, and generated code against that meaning."""

import numpy as np
import pytest

import baton
from baton.errors import InputError, ModelError
from baton.ir.dialect import DYNAMIC, TensorSpec, ops
from support.operators import Case, assert_cases_compile_right, program
from support.programs import random, trace_specs


def test_each_entry_has_its_own_start():
    data, rows = np.int32([[1, 2, 3], [4, 5, 6]]), np.int32([[7, 8], [9, 10]])
    found = Case("append", data, rows, np.int32([[3], [0]]), axis=1).evaluate()
    np.testing.assert_array_equal(found, [[1, 2, 3, 7, 8], [9, 10, 6, 0, 0]])


def test_any_axis_with_and_without_starts():
    starts = np.int32([5, 0, 4])
    cases = [
        Case("append", random(5, 3, dtype="float16"), random(2, 3, dtype="float16")),
        Case("append", random(0), random(4)),
        Case("append", random(3, 5), random(3, 0), starts[:, None] - 9, axis=1),
        Case("append", random(3, 5, 2), random(3, 1, 2), axis=-2),
        Case("append", random(5, 3, 9), random(2, 3, 9), starts[:, None]),
        Case("append", random(5, 3, dtype="bool"), random(7, 3, dtype="bool"), starts),
        Case("append", random(5, 2), random(2, 2), np.uint8(4)),
        Case("append", random(3, 2, 5, 9), random(3, 2, 2, 9), starts.reshape(3, 1, 1, 1), axis=2),
        Case("append", random(3, 5), random(3, 20), starts[:, None], axis=1),
    ]
    assert_cases_compile_right(cases)


@pytest.mark.parametrize("axis", [0, 1])
def test_open_extents(axis):
    tensor = TensorSpec((DYNAMIC, DYNAMIC, 8), np.dtype("float32"))
    starts = TensorSpec((1, DYNAMIC, 1) if axis == 0 else (DYNAMIC, 1, 1), np.dtype("int64"))
    module = trace_specs(lambda *operands: ops.append(*operands, axis=axis), tensor, tensor, starts)
    model = baton.compile(module)
    for past, count in [(0, 3), (4, 1), (4, 0), (9, 5)]:
        arrays = random(past, 2, 8), random(count, 2, 8), np.int64([[[past], [past // 2]]])
        arrays = [x.swapaxes(0, axis) for x in arrays]
        (found,) = model.run({f"x{i}": x for i, x in enumerate(arrays)}).values()
        np.testing.assert_array_equal(found, Case("append", *arrays, axis=axis).evaluate())


@pytest.mark.parametrize(("axis", "start"), [(0, -1), (0, 4), (1, 4)])
def test_a_start_out_of_range_fails_the_run(axis, start):
    case = Case("append", random(3, 3), random(3, 3), np.int64(start), axis=axis)
    with pytest.raises(InputError, match="a start is out of range"):
        case.evaluate()
    module, inputs = program([case])
    with pytest.raises(InputError, match="a start is out of range"):
        baton.compile(module).run(inputs)


def test_starts_cannot_differ_along_the_axis():
    with pytest.raises(ModelError, match=r"needs \[2\] to broadcast to \[1\]"):
        program([Case("append", random(3), random(2), np.int64([0, 1]))])
