"""Naming a function's open axes, keeping the names, and fixing them again."""

import numpy as np
import pytest

from baton import InputError, relay, te
from baton.driver.mlir_source import MlirSource
from baton.expr.module import IRModule
from baton.ir.dialect import build_if, ops
from baton.ir.interpreter import interpret
from baton.ir.module import entry_function
from baton.ir.sizes import Sizes
from baton.passes import run_pipeline
from support.graphs import counts
from support.programs import assert_same_outputs
from support.sized_programs import after_open, inputs_at, trace_open


def named(body, *shapes):
    return after_open("relay-name-sizes", body, *shapes, named=False)


def guards(module):
    return [guard.condition for guard in Sizes.of(entry_function(module)).guards]


def joined(x, y):
    return ops.concatenate(ops.tuple(x, y), axis=1)


def from_shapes(x):
    shape = ops.shape_of(x, dtype="int64")
    rows = ops.strided_slice(shape, begin=[0], end=[1])
    flat = ops.concatenate(ops.tuple(rows, ops.constant([-1])), axis=0)
    last = ops.subtract(ops.take(shape, ops.constant(1)), ops.constant(1))
    return (
        ops.dyn.reshape(x, flat, extents=[-1, -1]),
        ops.dyn.broadcast_to(ops.constant(1.0), shape, extents=[-1, -1, 4]),
        ops.arange(last, ops.constant(-1), ops.constant(-2)),
    )


def test_what_an_op_needs_becomes_a_guard():
    assert guards(named(joined, ("n", 2), ("n", 3))) == ["x0_0 == x1_0"]


def test_a_broadcast_needs_no_guard():
    assert guards(named(ops.add, ("n",), ("m",))) == []


def test_an_op_in_a_branch_makes_no_guard():
    def body(x, y):
        return build_if(ops.constant(False), lambda: joined(x, y), lambda: joined(x, x))

    assert guards(named(body, ("n", 2), ("m", 2))) == []


def test_shape_arithmetic_becomes_sized_ops():
    found = counts(named(from_shapes, ("b", "n", 4)))
    assert found["sized.reshape"] == found["sized.broadcast_to"] == found["sized.range"] == 1
    assert not found["shape_of"]


def test_a_shape_from_data_stays():
    def body(x):
        count = ops.shape_of(ops.argwhere(x), dtype="int64")
        return ops.dyn.broadcast_to(ops.constant(1.0), count, extents=[-1, -1])

    assert counts(named(body, ("n",)))["dyn.broadcast_to"] == 1


def test_sizes_survive_expressions():
    module = named(lambda x, y: [*from_shapes(x), joined(x, y)], ("b", "n", 4), ("b", 2, 4))
    again = IRModule.from_mlir(module).to_mlir()
    for key in ("relay.sizes", "relay.guards", "relay.hints"):
        assert len({str(entry_function(each).attributes[key]) for each in (module, again)}) == 1
    inputs = inputs_at([(2, 3, 4), (2, 2, 4)], {})
    assert_same_outputs(interpret(again, inputs), interpret(module, inputs))


def test_variables_name_their_axes():
    x = relay.var("x", shape=(te.size_var("batch"), te.var("length"), relay.Any()))
    module = IRModule.from_expr(relay.Function([x], relay.exp(x))).to_mlir()
    run_pipeline(module, "relay-name-sizes")
    assert Sizes.of(entry_function(module)).inputs == [("batch", "length", "x_2")]


@pytest.mark.parametrize("n", [1, 2, 5])
def test_fixing_leaves_plain_ops(n):
    def body(x):
        return (
            ops.sized.slice(x, begin=["n - 1", 1], shape=["n", 2], strides=[-1, 2]),
            ops.sized.broadcast_to(ops.sized.reshape(x, shape=["4 * n"]), shape=[2, "4 * n"]),
            ops.add(ops.sized.range(shape=["n"]), ops.sized.values(values=["n"], shape=[])),
        )

    module, inputs = trace_open(body, ("n", 4)), inputs_at([(n, 4)], {})
    fixed = MlirSource(module).to_module({"x0": (n, 4)}, {})
    assert "size" not in str(fixed) and "?" not in str(fixed)
    assert_same_outputs(interpret(fixed, inputs), interpret(module, inputs))


def test_fixing_one_axis_leaves_the_other_open():
    module = named(lambda x, y: [*from_shapes(x), joined(x, y)], ("b", "n", 4), ("b", 2, 4))
    partly = MlirSource(module).to_open_module({"x1": (3, 2, 4)}, {})
    assert "x0_0 == 3" in guards(partly)
    inputs = inputs_at([(3, 5, 4), (3, 2, 4)], {})
    assert_same_outputs(interpret(partly, inputs), interpret(module, inputs))


def test_fixing_checks_the_guards():
    source = MlirSource(named(joined, ("n", 2), ("n", 3)))
    with pytest.raises(InputError, match="needs x0_0 == x1_0"):
        source.to_module({"x0": (2, 2), "x1": (3, 3)}, {})


def test_fixing_assumes_nothing_of_axes_without_names():
    module = trace_open(lambda x, y: ops.add(ops.tile(x, reps=[2]), y), ("n",), ("m",), named=False)
    fixed = MlirSource(module).to_module({"x0": (3,), "x1": (1,)}, {})
    assert np.shape(interpret(fixed, inputs_at([(3,), (1,)], {}))["y0"]) == (6,)


def test_naming_sizes_from_data_assumes_nothing_new_of_named_axes():
    def body(x, y):
        return ops.argwhere(x), ops.add(ops.tile(x, reps=[2]), y)

    module = trace_open(body, ("n",), ("n__2",))
    run_pipeline(module, "relay-name-sizes{data=true}")
    assert counts(module)["sized.name"] == 1 and guards(module) == []
