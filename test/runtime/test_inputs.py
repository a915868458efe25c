"""What a run takes, what it refuses, and what it checks as it goes."""

import numpy as np
import pytest

import baton
from baton.errors import InputError
from baton.ir.dialect import ops
from baton.runtime import load
from support.programs import assert_close, random, trace
from support.small_models import layer_result

X = random(300, 64)


def test_either_byte_order(artifact):
    assert_close(load(artifact).run({"x": X.astype(">f4")})["y"], layer_result(X))


def test_wide_floats_are_converted_with_a_notice(artifact):
    with pytest.warns(UserWarning, match="'x' from float64 to float32"):
        assert_close(load(artifact).run({"x": X.tolist()})["y"], layer_result(X))


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({}, "no value is given for the input 'x'"),
        ({"x": X, "z": X}, "no input 'z'; its inputs are 'x'"),
        ({"x": X.T}, "must have the shape 300x64, but has 64x300"),
        ({"x": X.astype("u1")}, "must be float32, but is uint8"),
        ({"x": X.astype("f8") * 1e300}, "values that float32 cannot hold"),
        ({"x": [[1], [1, 2]]}, "is not an array"),
        ([X], "dict from name to array, not a list"),
    ],
)
def test_wrong_inputs(artifact, inputs, message):
    with pytest.raises(InputError, match=message):
        load(artifact).run(inputs)


def test_a_failed_check_ends_only_that_run():
    def body(table, indices):
        taken = ops.take(table, indices, axis=0, mode="error")
        return taken, ops.argwhere(taken), table, taken

    table, indices = np.eye(5, 40, dtype="f4"), np.arange(900, dtype="i4") % 5
    model = baton.compile(trace(body, table, indices)[0], threads=3)
    with pytest.raises(InputError, match="index"):
        model.run({"x0": table, "x1": np.where(np.arange(900) == 777, 2**30, indices)})
    with pytest.raises(InputError, match="int32 cannot hold"):
        model.run({"x0": table, "x1": indices.astype("i8") + 2**32})

    taken, places, same, again = model.run({"x0": table, "x1": indices}).values()
    assert_close(again, table[indices])
    np.testing.assert_array_equal(places, np.argwhere(table[indices]))
    assert_close(same, table)
    assert not np.shares_memory(same, table) and not np.shares_memory(taken, again)
