"""Tensors share the arena through branches and loops, and none is overwritten too early."""

import numpy as np
import pytest

import baton
from baton.errors import InputError
from baton.ir.dialect import build_if, build_while, ops
from baton.ir.interpreter import interpret
from baton.ir.module import parse_module
from support.kernels import run_in_dirty_memory
from support.programs import assert_same_outputs, random, trace

X, Y = random(6, 50), random(6, 50, seed=1)


def repeat(count, state, step):
    """The state after `count` steps."""

    def fields(whole):
        return [ops.tuple_get_item(whole, index=i) for i in range(len(state) + 1)]

    def body(whole):
        done, *rest = fields(whole)
        return ops.tuple(ops.add(done, ops.constant(1, "int64")), *step(*rest))

    start = ops.tuple(ops.constant(0, "int64"), *state)
    return fields(build_while(start, lambda whole: ops.less(fields(whole)[0], count), body))[1:]


def is_above(count, limit):
    return ops.greater(count, ops.constant(limit, "int64"))


def rotating(count, x, y):
    def step(a, b, c):
        return b, ops.reshape(c, newshape=(6, 50)), ops.reshape(a, newshape=(300,))

    return repeat(count, [x, y, ops.reshape(ops.add(x, y), newshape=(300,))], step)


def nested(count, x, y):
    outer = ops.tanh(x)

    def step(a, b):
        inner = repeat(count, [b, a], lambda c, d: (d, ops.sin(ops.add(c, outer))))
        return build_if(is_above(count, 2), lambda: b, lambda: inner[0]), ops.subtract(inner[1], a)

    return repeat(count, [ops.negative(y), outer], step)


def of_either_size(count, x, y):
    row = ops.take(y, ops.constant([0]), axis=0)
    either = build_if(is_above(count, 1), lambda: ops.exp(row), lambda: ops.negative(x))
    return either, ops.cos(ops.add(x, y)), ops.sum(either, axis=[0]), x


def made_in_place(count, x, y):
    """A scatter's operand, a loop's start and a branch's result, each inside the next."""

    def loop():
        start = ops.scatter_nd(ops.exp(x), ops.constant([[4]]), ops.constant(X[:1]))
        beside = ops.nn.softmax(y)
        return repeat(count, [start], lambda a: [ops.add(ops.reverse(a, axis=0), beside)])[0]

    first, second = (build_if(is_above(count, n), loop, lambda: ops.tanh(y)) for n in (0, 2))
    return ops.reshape(first, newshape=(300,)), ops.multiply(second, ops.nn.softmax(x))


@pytest.mark.parametrize("body", [rotating, nested, of_either_size, made_in_place])
def test_control_flow(body):
    module, inputs = trace(body, np.int64(0), X, Y)
    model = baton.compile(module, opt_level=0)
    for count in range(4):
        inputs["x0"] = np.int64(count)
        assert_same_outputs(run_in_dirty_memory(model, inputs, 2), interpret(module, inputs))


def test_a_chain_needs_room_for_two_links():
    def chain(x):
        for _ in range(12):
            x = ops.tanh(x)
        return x

    (plan,) = baton.compile(trace(chain, random(64, 16))[0], opt_level=0)._plans
    assert plan.manifest.arena_bytes == 2 * 64 * 16 * 4
    assert len({step.kernel for step in plan.manifest.steps}) == 1


def test_a_failed_check_ends_a_loop():
    def body(count, table):
        start = ops.constant(0, "int64")
        return repeat(count, [start], lambda i: [ops.take(table, i, mode="error")])

    module, inputs = trace(body, np.int64(2**62), np.array([1, 2, 3]))
    with pytest.raises(InputError, match="index"):
        baton.compile(module).run(inputs)


def test_control_flow_with_open_inputs():
    module, inputs = trace(nested, np.int64(2), X, Y)
    opened = parse_module(str(module).replace("6x50", "?x50"))
    found = baton.compile(opened).run(inputs)
    assert_same_outputs(found, interpret(module, inputs))


def test_a_lookup_counts_only_the_rows_that_it_reads():
    module, _ = trace(lambda table, rows: ops.take(table, rows, axis=0), X, np.int64([4, 1]))
    (step,) = baton.compile(module)._plans[0].manifest.steps
    assert step.bytes == 2 * (2 * 50 * 4) + 2 * 8


def test_a_plan_that_is_too_long_to_optimize():
    def chain(x):
        for _ in range(255):
            x = ops.negative(ops.tanh(x))
        return repeat(ops.constant(2, "int64"), [x], lambda y: [ops.add(y, y)])

    module, inputs = trace(chain, X)
    model = baton.compile(module, opt_level=0)
    assert_same_outputs(model.run(inputs), interpret(module, inputs))
