"""Vectors that run down narrow rows, or that are picked out of wider loads."""

import numpy as np
import pytest

import baton
from baton.ir.dialect import ops
from baton.ir.interpreter import interpret
from support.kernels import BASELINE, HASWELL
from support.programs import assert_same_outputs, random, trace


def uses(x, flags, wide):
    every_third = {"begin": [1], "end": [99], "strides": [3], "axes": [1]}
    return [
        ops.nn.softmax(x),
        ops.concatenate(ops.tuple(x, ops.exp(x)), axis=1),
        ops.logical_not(ops.reverse(flags, axis=1)),
        ops.reverse(wide, axis=1),
        ops.nn.pad(
            ops.strided_slice(wide, **every_third),
            ops.constant(np.int8(7)),
            pad_width=[[1, 0], [3, 20]],
        ),
    ]


@pytest.mark.parametrize(
    "target", ["llvm", *(pytest.param(x, marks=pytest.mark.full) for x in (HASWELL, BASELINE))]
)
def test_results(target):
    operands = random(8203, 2), random(2, 3, 3001, dtype="bool").transpose(0, 2, 1).copy()
    module, inputs = trace(uses, *operands, random(3, 100, dtype="int8"))
    assert_same_outputs(baton.compile(module, target=target).run(inputs), interpret(module, inputs))
