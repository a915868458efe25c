"""Compiled ops on a tensor whose first extent depends on the data."""

import numpy as np
import pytest

import baton
from baton.errors import InputError
from baton.ir.dialect import DYNAMIC, build_if, ops, shape_of
from baton.ir.interpreter import interpret
from support.programs import assert_same_outputs, random, trace

ROWS = 5


def rows_or_none(x, keeps_rows):
    """`x`, or none of its rows."""
    rows = build_if(keeps_rows, lambda: x, lambda: ops.strided_slice(x, begin=[0], end=[0]))
    assert shape_of(rows)[0] == DYNAMIC
    return rows


def uses(x, keeps_rows):
    rows, one = rows_or_none(x, keeps_rows), ops.constant(np.float32(1))
    vector = ops.constant(random(3))
    return [
        ops.add(ops.exp(rows), vector),
        ops.shape_of(rows),
        ops.ndarray_size(rows),
        ops.full_like(rows, one),
        ops.broadcast_to_like(vector, rows),
        ops.concatenate(ops.tuple(rows, x, rows), axis=0),
        ops.stack(ops.tuple(rows, rows), axis=1),
        ops.split(rows, indices_or_sections=3, axis=1),
        ops.strided_slice(rows, begin=[1], end=[-1]),
        ops.strided_slice(rows, begin=[9], end=[-(2**63)], strides=[-2]),
        ops.take(x, ops.cast(rows, dtype="int32"), axis=0, mode="wrap"),
        ops.tile(rows, reps=[2, 2]),
        ops.repeat(rows, repeats=2, axis=0),
        ops.reverse(rows, axis=0),
        ops.reshape(ops.transpose(rows), newshape=[-1]),
        ops.nn.pad(rows, one, pad_width=[[1, 2], [0, -1]]),
        ops.sum(rows),
        ops.mean(rows, axis=[0]),
        ops.max(rows, axis=[0]),
        ops.argmin(rows, axis=[1]),
        ops.nn.softmax(rows, axis=0),
        ops.nn.layer_norm(rows, vector, vector),
        ops.nn.dense(rows, x),
    ]


def test_ops_follow_the_extent():
    module, inputs = trace(uses, random(ROWS, 3), True)
    model = baton.compile(module)
    for keeps_rows in (True, False):
        inputs["x1"] = np.array(keeps_rows)
        assert_same_outputs(model.run(inputs), interpret(module, inputs))


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda rows, x: ops.take(rows, ops.constant(0), axis=0), "empty axis"),
        (lambda rows, x: ops.concatenate(ops.tuple(x, rows), axis=1), "differ"),
        (lambda rows, x: ops.split(rows, indices_or_sections=[2]), "too short"),
        (lambda rows, x: ops.broadcast_to(rows, shape=[ROWS, 3]), "do not broadcast"),
    ],
)
def test_an_extent_that_does_not_fit_is_an_error(use, message):
    module, inputs = trace(lambda x, keeps: use(rows_or_none(x, keeps), x), random(ROWS, 3), False)
    with pytest.raises(InputError, match=message):
        baton.compile(module).run(inputs)
