"""Searches, scans and sorts along axes that are long enough to be shared among threads."""

import itertools

import numpy as np
import pytest

from baton.ir.dialect import ops
from support.gpu import EMULATED, emulate, schedules_of
from support.gpu_programs import PROGRAMS
from support.operators import Case, assert_cases_compile_right, special_values
from support.programs import assert_compiles_right, random, trace

BOTH = (False, True)


@pytest.mark.parametrize("name", ["search", "sort", "running-sum"])
def test_no_row_is_left_to_one_thread(name):
    launches = schedules_of(emulate(PROGRAMS[name].trace()[0]))
    assert not any(each.startswith(("procedure", "window")) for each in launches), launches


@pytest.mark.full
def test_a_number_of_rows_that_depends_on_data():
    def body(x, keeps):
        rows = ops.take(x, ops.reshape(ops.argwhere(keeps), newshape=[-1]), axis=0)
        best = ops.topk(rows, k=2, ret_type="values")
        return ops.argmax(rows, axis=[1]), ops.cumsum(rows, axis=1), best

    assert_compiles_right(*trace(body, random(9, 20), random(9, dtype="bool")), **EMULATED)


def awkward(dtype):
    """Columns with every special value, with all but NaN, and with only one value."""
    every = np.resize(special_values(dtype), 67)
    numbers = np.where(every == every, every, 0).astype(dtype)
    return np.stack([every, numbers, *(np.full_like(every, x) for x in numbers[:6])], axis=1)


@pytest.mark.full
@pytest.mark.parametrize("dtype", ["float32", "float16", "float64", "int64", "uint8", "bool"])
def test_ties_and_special_values(dtype):
    x = awkward(dtype)
    cases = [
        Case(name, x, axis=[0], select_last_index=last)
        for name, last in itertools.product(("argmax", "argmin"), BOTH)
    ]
    cases += [Case("argsort", x, axis=0, is_ascend=up) for up in BOTH]
    cases += [Case("topk", x.T.copy(), k=3)]
    assert_cases_compile_right([case for case in cases if case.is_valid()], **EMULATED)


@pytest.mark.full
@pytest.mark.parametrize("length", [17, 32, 256, 257, 4099])
def test_lengths_round_the_pieces_and_the_runs(length):
    x = random(2, length, dtype="int32")
    cases = [Case("cumsum", x, axis=-1, exclusive=exclusive) for exclusive in BOTH]
    cases += [Case("cumsum", x), Case("argsort", x), Case("argmax", x)]
    assert_cases_compile_right(cases, **EMULATED)
