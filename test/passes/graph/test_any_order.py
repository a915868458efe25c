"""Random programs keep their results through the graph passes in a random order."""

from random import Random

import numpy as np
import pytest
from mlir import ir

from baton.ir.dialect import DYNAMIC, TensorSpec, build_if, build_while, ops
from baton.ir.dialect.types import to_type
from baton.ir.module import building, finish_function, start_function
from support.programs import assert_passes_keep_result, random

PASSES = [
    "canonicalize",
    "sccp,cse",
    "relay-alter-layout",
    "relay-canonicalize-cast",
    "relay-canonicalize-ops",
    "relay-combine-parallel-batch-matmul{min-num-branches=2}",
    "relay-combine-parallel-conv2d{min-num-branches=2}",
    "relay-combine-parallel-dense{min-num-branches=2 to-batch=false}",
    "relay-convert-layout{desired-layouts=nn.conv2d:NCHW2c:OIHW2i2o}",
    "relay-convert-layout{desired-layouts=nn.conv2d:HWNC:default,nn.avg_pool2d:NHWC}",
    "relay-cse",
    "relay-fold-constant",
    "relay-fold-scale-axis",
    "relay-fuse,relay-defuse-ops",
    "relay-simplify-expr",
    "relay-simplify-inference",
]
SHAPE = (2, 4, 3, 3)


def random_program(choices, shape):
    def const(*extents):
        return ops.constant(random(*extents, dtype="float64", seed=choices.randrange(99)))

    def item(value, index=0):
        return ops.tuple_get_item(value, index=index)

    def conv(x):
        return ops.nn.conv2d(x, const(4, 4, 1, 1))

    def swap_halves(x):
        parts = ops.split(x, indices_or_sections=[2], axis=1)
        return ops.concatenate(ops.tuple(item(parts, 1), item(parts, 0)), axis=1)

    def twice(x):
        def step(state):
            count = ops.add(item(state, 0), ops.constant(1))
            return ops.tuple(count, ops.tanh(conv(item(state, 1))))

        start = ops.tuple(ops.constant(0), x)
        return item(build_while(start, lambda s: ops.less(item(s), ops.constant(2)), step), 1)

    steps = [
        *[lambda x, y: conv(x)] * 4,
        lambda x, y: ops.add(conv(x), conv(x)),
        lambda x, y: ops.add(x, y),
        lambda x, y: ops.subtract(const(4, 1, 1), x),
        lambda x, y: ops.multiply(x, ops.exp(const(4, 1, 1))),
        lambda x, y: ops.multiply(const(), x),
        lambda x, y: ops.nn.relu(x),
        lambda x, y: ops.nn.bias_add(x, const(4)),
        lambda x, y: item(ops.nn.batch_norm(x, const(4), const(4), const(4), ops.exp(const(4)))),
        lambda x, y: ops.nn.instance_norm(x, const(4), const(4)),
        lambda x, y: ops.nn.avg_pool2d(x, pool_size=(3, 3), padding=[1] * 4),
        lambda x, y: ops.subtract(x, ops.mean(y, axis=[choices.randrange(4)], keepdims=True)),
        lambda x, y: ops.transpose(x, axes=[0, 1, 3, 2]),
        lambda x, y: ops.add(ops.nn.dense(x, const(3, 3)), ops.nn.dense(x, const(3, 3))),
        lambda x, y: swap_halves(x),
        lambda x, y: twice(x),
        lambda x, y: build_if(ops.less(const(), const()), lambda: conv(x), lambda: y),
        lambda x, y: build_if(ops.less(const(), ops.mean(y)), lambda: x, lambda: conv(y)),
    ]
    with building() as module:
        function = start_function("main", [("x", to_type(TensorSpec(shape, np.dtype("float64"))))])
        values = list(function.arguments)
        with ir.InsertionPoint(function.entry_block):
            for _ in range(12):
                step = choices.choice(steps)
                values.append(step(choices.choice(values[-2:]), choices.choice(values)))
        finish_function(function, [("last", values[-1]), ("other", choices.choice(values))])
    return module


@pytest.mark.sampled(every=15)
@pytest.mark.parametrize("seed", range(150))
def test_any_order(seed):
    choices = Random(seed)
    shape = [DYNAMIC if seed % 2 and choices.random() < 0.5 else extent for extent in SHAPE]
    pipeline = ",".join([*choices.sample(PASSES, len(PASSES)), "relay-fuse", *PASSES[:3]])
    pipeline = f"func.func({pipeline})" if seed % 3 else pipeline
    inputs = {"x": random(*SHAPE, dtype="float64")}
    assert_passes_keep_result(pipeline, random_program(choices, tuple(shape)), inputs, 1e-8)
