"""Compiles small programs once with open axes, and runs them at several sizes."""

import numpy as np
import pytest
from mlir import ir

import baton
from baton.errors import BatonError
from baton.ir.dialect import DYNAMIC, TensorSpec
from baton.ir.interpreter import interpret
from support.kernels import (
    HASWELL,
    combined_body,
    differences,
    require_machine_for,
    run_in_dirty_memory,
    schedules,
)
from support.programs import trace_specs

# Which axes are open, by position and rank. A program takes the first choice that it allows.
OPENINGS = (
    lambda axis, rank: True,
    lambda axis, rank: axis < rank - 1,
    lambda axis, rank: axis != 1,
    lambda axis, rank: axis == 0,
    lambda axis, rank: False,
)

# Each maps a program's own extent to another. Equal extents stay equal.
GROWTHS = (lambda n: n, lambda n: n + (n > 1), lambda n: min(2 * n - 1, n + 17))
SHRINKAGES = (lambda n: -(-n // 3), lambda n: 1, lambda n: 0)

_REFUSALS = (BatonError, ValueError, ir.MLIRError)


def _shape(array, is_open, resize):
    return tuple(resize(n) if is_open(i, array.ndim) else n for i, n in enumerate(array.shape))


def _open(program, is_open):
    return [TensorSpec(_shape(x, is_open, lambda _: DYNAMIC), x.dtype) for x in program.inputs]


def _case(program, is_open, resize):
    """The resized inputs and their result, or None if the program does not allow that size."""
    arrays = [np.resize(x, _shape(x, is_open, resize)) for x in map(np.asarray, program.inputs)]
    try:
        module = trace_specs(program.body, *_open(program, is_open))
        (result,) = interpret(module, {f"x{i}": x for i, x in enumerate(arrays)}).values()
    except _REFUSALS:
        return None
    return arrays, result


def _opened(program):
    """The program's open types, and its case for each size."""
    for is_open in OPENINGS:
        if all(cases := [_case(program, is_open, each) for each in GROWTHS]):
            cases += [_case(program, is_open, each) or cases[0] for each in SHRINKAGES]
            return _open(program, is_open), cases
    raise AssertionError("the program does not run at its own size")


def combine_open(programs):
    """One module of all the programs with open axes, and each program's cases."""
    specs, cases = zip(*map(_opened, programs.values()), strict=True)
    return trace_specs(combined_body(programs), *(x for each in specs for x in each)), cases


def assert_open_programs_compile_right(programs, target=HASWELL):
    """One plan gives the NumPy meaning at each size, with no scalar loop. Returns its schedules."""
    require_machine_for(target)
    module, cases = combine_open(programs)
    model = baton.compile(module, target=target)
    assert [plan.is_open for plan in model._plans] == [True], model._variants[0].obstacle
    failures = []
    for size, of_size in enumerate(zip(*cases, strict=True)):
        inputs = {f"x{i}": x for i, x in enumerate(x for arrays, _ in of_size for x in arrays)}
        for threads in (1, 3):
            found = run_in_dirty_memory(model, inputs, threads).values()
            wrong = differences(programs, found, [result for _, result in of_size])
            failures += [f"size {size}, {threads} threads, {each}" for each in wrong]
    failures += [f"{name} is scalar" for name in programs if "scalar" in schedules(model, name)]
    if failures:
        pytest.fail("\n\n".join(failures), pytrace=False)
    return schedules(model)
