"""Gathers, scatters, sorts and data-dependent sizes: generated code against the NumPy meaning."""

import numpy as np
import pytest

import baton
from baton.errors import InputError
from support.operators import DTYPES, Case, assert_cases_compile_right, program, special_values
from support.programs import random

MODES = ["update", "add", "mul", "min", "max"]


def indices(*shape, dtype="int64"):
    """Repeats and negative ones, all in range for an extent of 10."""
    return random(*shape, dtype=dtype)


def test_gathers_and_scatters():
    x, flags = random(3, 10, 10), random(10, dtype="bool")
    cases = [
        Case("gather", x, indices(2, 15, 4, dtype="uint8"), axis=-2),
        Case("gather", random(0, 3), indices(0, 3), axis=0),
        Case("gather_nd", x, indices(1, 3, 2, dtype="int32"), batch_dims=1),
        Case("gather_nd", x, indices(0, 2)),
        Case("take", x, indices(21), axis=2, mode="error"),
        Case("scatter_elements", flags, indices(30), random(30, dtype="bool"), reduction="add"),
    ]
    for mode in MODES:
        updates = random(2, 15, 4)
        cases.append(
            Case("scatter_elements", x, indices(2, 15, 4), updates, axis=1, reduction=mode)
        )
        cases.append(Case("scatter_nd", x[0], indices(1, 15), random(15, 10), mode=mode))
    assert_cases_compile_right(cases)


def test_sorts_and_running_totals():
    awkward = np.tile(special_values("float32"), 3)
    data = [awkward, random(17, 3, dtype="uint8"), random(1, 2), random(0, 2)]
    cases = [Case("argsort", x, axis=0, is_ascend=up) for x in data for up in (True, False)]
    cases += [Case("topk", x, axis=0, k=k, is_ascend=k == 2) for x in data for k in (0, 2, 11)]
    cases += [
        Case("cumsum", random(3, 7, dtype="bool"), dtype="int32"),
        Case("cumsum", random(300, 2, dtype="float16"), axis=0, exclusive=True),
        Case("cumprod", random(3, 30, dtype="int8"), axis=-1),
    ]
    assert_cases_compile_right(cases)


def test_long_rows_with_ties():
    """These go through the digits, and through several rounds of keeping the best."""
    rng = np.random.default_rng(0)
    floats = rng.choice(np.append(special_values("float32"), random(40)), (3, 300))
    wide = rng.choice(special_values("int64"), (200, 2))
    cases = [
        Case("argsort", floats, axis=1, is_ascend=False),
        Case("argsort", wide, axis=0),
        Case("topk", floats, axis=1, k=70),
        Case("topk", np.sort(floats), axis=1, k=3, is_ascend=False),
        Case("argmax", floats[:, :70].round(), axis=[1], select_last_index=True),
        Case("argwhere", floats > 0),
        Case("cumsum", random(3, 2100), axis=0, reverse=True, exclusive=True),
    ]
    assert_cases_compile_right(cases)


@pytest.mark.full
@pytest.mark.parametrize("dtype", DTYPES)
def test_sorts_in_every_dtype(dtype):
    rows = [np.random.default_rng(0).choice(special_values(dtype), (70, n)) for n in (45, 400)]
    cases = [Case("argsort", x, is_ascend=up) for x in rows for up in (True, False)]
    assert_cases_compile_right([*cases, *(Case("topk", x, k=k) for x in rows for k in (2, 100))])


@pytest.mark.parametrize("hits", [1, 5000])
def test_a_crowded_scatter_of_slices_is_summed_widely(hits):
    rows, updates = np.arange(5000)[None] // hits, np.full((5000, 17), 0.1, np.float32)
    module, inputs = program([Case("scatter_nd", updates * 0, rows, updates, mode="add")])
    (found,) = baton.compile(module).run(inputs).values()
    np.testing.assert_allclose(found[0], 0.1 * hits, rtol=2e-7)


def test_sizes_that_depend_on_data():
    wide = np.iinfo(np.int64)
    ranges = [
        np.int8([-128, 127, 50]),
        np.int64([wide.max, wide.min, -(2**62)]),
        np.int32([1, 5, 0]),
    ]
    ranges += [np.float32([1, 0, -0.3]), np.float32([0, np.nan, 1]), np.uint8([5, 2, 1])]
    cases = [Case("arange", *bounds) for bounds in ranges]
    cases += [Case("argwhere", x) for x in (special_values("float32"), np.zeros((2, 3)), random())]
    cases += [
        Case("dyn.reshape", random(4, 6), np.array([-1, 2, 3]), extents=[-1, -1, 3]),
        Case("dyn.broadcast_to", random(3, 1), np.array([2, 3, 5]), extents=[-1, 3, -1]),
    ]
    assert_cases_compile_right(cases)


@pytest.mark.parametrize(
    "case",
    [
        Case("gather_nd", random(3, 4), np.array([[0], [4]])),
        Case("scatter_elements", random(3), np.array([-4]), random(1)),
        Case("scatter_nd", random(0, 2), np.array([[0]]), random(1, 2)),
        Case("dyn.reshape", random(6), np.array([4000, 2]), extents=[-1, -1]),
        Case("dyn.broadcast_to", random(3), np.array([-2]), extents=[-1]),
    ],
    ids=repr,
)
def test_operands_that_do_not_fit_are_an_error_of_the_run(case):
    with pytest.raises(InputError):
        case.evaluate()
    module, inputs = program([case])
    with pytest.raises(InputError):
        baton.compile(module).run(inputs)
