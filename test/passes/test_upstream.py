"""Programs that `relay-to-linalg` hands to upstream's passes, in an `mlir-opt` with no plugin."""

import numpy as np
import pytest

from baton.ir.dialect import build_if, build_while, ops
from baton.ir.dialect.types import flatten
from baton.ir.interpreter import interpret
from baton.passes import run_pipeline
from support.doc_examples import blocks
from support.operators import (
    DTYPES,
    OPERATORS,
    Case,
    Known,
    changed,
    example_case,
    in_dtype,
    valid,
)
from support.programs import assert_close, random
from support.sized_programs import inputs_at, trace_open
from support.upstream import Compiled, assert_upstream_runs_cases_right

VARIANTS = {
    "constants": Known,
    "scalars": lambda x: np.asarray(x.flat[0]) if x.size else x,
    "empty tensors": lambda x: x[:0] if x.ndim else x,
}


@pytest.fixture(scope="module")
def examples():
    return [example_case(name) for name in OPERATORS]


def test_only_the_first_command_has_the_plugin():
    (commands,) = blocks("upstream", "sh")
    ours, upstreams = commands.split("\n\n")
    assert ours.endswith("'builtin.module(relay-to-linalg,relay-kernels-to-scf)'")
    assert upstreams.startswith("mlir-opt ") and "plugin" not in upstreams


@pytest.mark.parametrize("step", [24, pytest.param(1, marks=pytest.mark.full)])
def test_every_operator(examples, step, tmp_path):
    others = [
        Case("logical_and", Known(random(40, dtype=bool)), random(40, dtype=bool, seed=1)),
        Case("dyn.reshape", random(4, 6), np.array([-1, 2, 3]), extents=[-1, -1, 3]),
    ]
    assert_upstream_runs_cases_right([*examples[::step], *others], tmp_path)


def test_the_ops_that_are_not_operators(tmp_path):
    """Control flow and fused groups, on an open axis. The language's ops never reach linalg."""

    def body(x, w):
        zero, one, three = (ops.constant(np.int32(n)) for n in (0, 1, 3))

        def step(state):
            count, rows = (ops.tuple_get_item(state, index=i) for i in range(2))
            return ops.tuple(ops.add(count, one), ops.tanh(ops.nn.dense(rows, w)))

        def goes_on(state):
            return ops.less(ops.tuple_get_item(state, index=0), three)

        rows = ops.tuple_get_item(build_while(ops.tuple(zero, x), goes_on, step), index=1)
        is_long = ops.greater(ops.ndarray_size(x), ops.constant(np.int32(8)))
        return build_if(is_long, lambda: ops.nn.softmax(rows), lambda: w), x

    shapes = ("n", 4), (4, 4)
    module = trace_open(body, *shapes)
    run_pipeline(module, "relay-fuse")
    assert all(f"relay.{name}" in str(module) for name in ("constant", "fused", "if", "while"))
    compiled = Compiled(module, tmp_path)
    for n in (1, 5):
        inputs = inputs_at(shapes, {"n": n})
        expected = flatten(tuple(interpret(module, inputs).values()))
        for found, wanted in zip(compiled.run("main", inputs.values()), expected, strict=True):
            assert_close(found, wanted)


@pytest.mark.full
@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype(examples, dtype, tmp_path):
    assert_upstream_runs_cases_right(valid(in_dtype(case, dtype) for case in examples), tmp_path)


@pytest.mark.full
@pytest.mark.parametrize("variant", VARIANTS)
def test_other_operands(examples, variant, tmp_path):
    cases = valid(changed(case, VARIANTS[variant]) for case in examples)
    assert_upstream_runs_cases_right(cases, tmp_path)
