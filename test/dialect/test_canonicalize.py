"""Upstream's canonicalize changes no bit of a result, and hides no failure, whatever a `?` is."""

import itertools
import math

import numpy as np
import pytest

import baton
from baton.errors import InputError, ModelError
from baton.ir.dialect import DYNAMIC, TensorSpec, build, build_if, ops
from baton.ir.dialect.node import PREFIX
from baton.ir.interpreter import interpret
from baton.ir.module import clone_module
from baton.ir.native import native
from baton.passes import run_pipeline
from support.operators import DTYPES, special_values
from support.programs import assert_same_outputs, random, trace, trace_specs

SHAPES = [(2, 2), (1, 2), (DYNAMIC, 2), (2, DYNAMIC), (DYNAMIC, DYNAMIC), (DYNAMIC, 0)]
FAR = np.iinfo(np.int64).max


def outcome(module, data):
    try:
        (result,) = interpret(module, {"x0": data}).values()
    except InputError:
        return "fails"
    # A NaN's payload is no part of its meaning.
    plain = np.where(result != result, np.array(np.nan).astype(result.dtype), result)
    return result.shape, plain.tobytes()


def count_ops(module):
    return len(native.find_ops(module.operation, PREFIX, []))


def simplifies(body, spec, arrays):
    """Checks the outcome for each array, and says whether any op went."""
    try:
        module = trace_specs(body, spec)
    except ModelError:
        return False
    changed = clone_module(module)
    run_pipeline(changed, "sccp,canonicalize")
    for data in arrays:
        assert outcome(changed, data) == outcome(module, data), f"{module}on {data.shape}"
    return count_ops(changed) < count_ops(module)


def instances(shape):
    choices = [range(4) if extent == DYNAMIC else [extent] for extent in shape]
    return [np.arange(math.prod(x), dtype="f").reshape(x) for x in itertools.product(*choices)]


def pairs(*values):
    return list(itertools.product(values, repeat=2))


REARRANGEMENTS = {
    "reshape": (
        lambda x, entries, zero: ops.reshape(x, newshape=entries, allowzero=zero),
        pairs(-1, 0, 1, 2),
        [False, True],
    ),
    "reshapes": (
        lambda x, first, second: ops.reshape(ops.reshape(x, newshape=first), newshape=second),
        [[-1], [-1, 4], [0, 1, -1]],
        [[-1, 2], [0, -1], [2, 2]],
    ),
    "transposes": (
        lambda x, first, second: ops.transpose(
            ops.transpose(ops.expand_dims(x, axis=0), axes=first), axes=second
        ),
        [None, (1, 2, 0), (0, -1, 1)],
        [None, (2, 0, 1), (1, 0, 2)],
    ),
    "slice": (
        lambda x, begin, end, stride, mode: ops.strided_slice(
            x, begin=begin, end=end, strides=[stride], slice_mode=mode
        ),
        [[], [0], [-2], [1]],
        [[], [-1], [2], [FAR]],
        [1, -1, 2],
        ["end", "size"],
    ),
    "broadcast": (lambda x, shape: ops.broadcast_to(x, shape=shape), pairs(1, 2)),
    "ones": (lambda x, shape: ops.multiply(x, ops.constant(np.ones(shape, "f"))), pairs(1, 2)),
    "where": (
        lambda x, shape, flag: ops.where(
            ops.constant(flag, "f"), x, ops.constant(np.ones(shape, "f"))
        ),
        pairs(1, 2),
        [0.0, -0.0, 2.0, np.nan],
    ),
}


@pytest.mark.sampled(every=2)
@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("name", REARRANGEMENTS)
@pytest.mark.parametrize("step", [5, pytest.param(1, marks=pytest.mark.full)])
def test_shapes(name, step):
    body, *choices = REARRANGEMENTS[name]
    cases = list(itertools.product(SHAPES, itertools.product(*choices)))
    simplified = [
        simplifies(lambda x, c=chosen: body(x, *c), TensorSpec(s, np.dtype("f")), instances(s))
        for s, chosen in cases[::step]
    ]
    assert any(simplified)


@pytest.mark.sampled(every=5)
@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("dtype", [each for each in DTYPES if each != "bool"])
def test_arithmetic(dtype):
    values = special_values(dtype)
    spec = TensorSpec(values.shape, values.dtype)
    names = "add", "subtract", "multiply", "divide"
    simplified = [
        simplifies(
            lambda x, n=name, c=number, o=order: build(n, *[x, ops.constant(c, dtype)][::o]),
            spec,
            [values],
        )
        for name, number, order in itertools.product(names, (0.0, -0.0, 1.0, 2.0), (1, -1))
    ]
    # Both sides for add and multiply, and the right for the others. An integer has one zero.
    assert sum(simplified) == (9 if values.dtype.kind in "iu" else 6)


def test_what_is_left_of_fused_groups_compiles():
    def body(x, flag):
        same = ops.negative(ops.negative(ops.multiply(x, ops.constant(1, "f"))))
        ones = ops.transpose(ops.broadcast_to(ops.constant(1, "f"), shape=(3, 2)))
        either = build_if(flag, lambda: ops.copy(x), lambda: ops.add(ops.exp(x), ones))
        return same, ones, either

    module, inputs = trace(body, random(2, 3), np.array(False))
    wanted = interpret(module, inputs)
    run_pipeline(module, "relay-fuse{link-params},canonicalize,cse")
    assert_same_outputs(baton.compile(module).run(inputs), wanted)
