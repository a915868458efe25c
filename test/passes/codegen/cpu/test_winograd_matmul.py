"""Winograd's inner product is about as accurate as a plain sum, or else is not used."""

import functools
import re

import numpy as np
import pytest

import baton
from baton.ir.dialect import ops
from baton.passes.codegen.cpu.winograd_layers import Layer
from support.kernels import (
    Program,
    assert_programs_compile_right,
    require_machine_for,
    run_in_dirty_memory,
    schedules,
    weight,
)
from support.open_kernels import assert_open_programs_compile_right
from support.programs import random, trace
from support.templates import SAME, convolving, dense

ZEN4 = "llvm -mcpu=znver4"
ROWS, DEPTH, COLUMNS = 254, 250, 635
METHOD = "winograd matmul"

PROGRAMS = {
    "tails": Program(
        f"^scaling, {METHOD}",
        lambda x, y: ops.multiply(ops.nn.relu(ops.add(dense(x, 635), weight(635))), y),
        (3, 85, 215),
        (85, 1),
    ),
    "fused": Program(f"^{METHOD}", lambda x: dense(x, 640), (1013, 192)),
    "strided": convolving(METHOD, (2, 23, 21, 20), 640, strides=(2, 2), padding=SAME),
    "half floats": Program(
        METHOD,
        lambda x: ops.nn.dense(x, weight(640, 200, dtype="float16")),
        random(240, 200, dtype="float16"),
    ),
}


def test_layers_of_awkward_sizes():
    assert_programs_compile_right(PROGRAMS, ZEN4, checks_schedules=True)


def test_open_rows(monkeypatch):
    monkeypatch.setattr(Layer, "is_faster", lambda _: True)
    found = assert_open_programs_compile_right({"tails": PROGRAMS["tails"]}, ZEN4)
    assert re.search(f"{METHOD} 5x64, matmul 6x64, single row", found)


def compile_layer(weights, target=ZEN4, **options):
    module, _ = trace(lambda x: ops.nn.matmul(x, ops.constant(weights)), random(ROWS, DEPTH))
    cross = target.replace("-mcpu", "-mtriple=x86_64-linux-gnu -mcpu")
    return baton.compile(module, target=cross, **options)


def magnitudes(count, decades, seed):
    return (10 ** np.random.default_rng(seed).uniform(-decades, decades, count)).astype("float32")


@functools.cache
def uneven_layer():
    """Its inputs and outputs are in units that lie far apart, and some are dead."""
    require_machine_for(ZEN4)
    units = magnitudes(DEPTH, 5, 1)
    weights = random(DEPTH, COLUMNS) / units[:, None] * magnitudes(COLUMNS, 5, 2)
    weights[7], weights[:, 11] = 0, 0
    model = compile_layer(weights)
    assert METHOD in schedules(model)
    (name,) = model.outputs
    return weights, units, lambda x: run_in_dirty_memory(model, {"x0": x}, 1)[name]


@pytest.mark.parametrize("kind", [np.positive, np.abs, np.ones_like, lambda x: x**5])
def test_the_error_is_that_of_a_plain_sum(kind):
    weights, units, run = uneven_layer()
    x = kind(random(ROWS, DEPTH, seed=3)) * units * magnitudes(ROWS, 18, 4)[:, None]
    x[:, 7] = 1e30
    wide = x.astype("float64")
    assert (abs(run(x) - wide @ weights) <= 2e-6 * (abs(wide) @ abs(weights))).all()


def test_odd_rows_are_exact_and_leave_the_others_alone():
    weights, units, run = uneven_layer()
    plain = random(ROWS, DEPTH, seed=3) * units
    x, odd = plain.copy(), [0, 5, 6, 13, 21, 30, 253]
    x[0], x[5] = 0, np.eye(DEPTH)[100]
    x[6, 9], x[13, 0], x[21, [3, 4]], x[30, 7], x[253, -1] = np.inf, np.nan, np.inf, np.inf, -np.inf
    found = run(x)
    with np.errstate(invalid="ignore"):
        np.testing.assert_array_equal(found[odd], (x[odd, :, None] * weights).sum(axis=1))
    np.testing.assert_array_equal(*(np.delete(each, odd, axis=0) for each in (found, run(plain))))


@pytest.mark.parametrize("count", [2, 9, 40])
def test_huge_inputs_do_not_disturb_the_columns_that_ignore_them(count):
    require_machine_for(ZEN4)
    weights, x = random(DEPTH, COLUMNS), random(ROWS, DEPTH, seed=1)
    weights[:count, ::3], x[::2, :count] = 0, 1.7e9
    model = compile_layer(weights)
    assert METHOD in schedules(model)
    (found,) = model.run({"x0": x}).values()
    np.testing.assert_allclose(found[:, ::3], x.astype("float64") @ weights[:, ::3], atol=1e-4)


def with_column(column):
    weights = random(DEPTH, COLUMNS)
    weights[:, 200] = column
    return weights


@pytest.mark.parametrize(
    ("weights", "options"),
    [
        (with_column(random(DEPTH) * (np.arange(DEPTH) > 80)), {}),
        (with_column(np.exp(-np.arange(DEPTH) / 9)), {}),
        (with_column(np.arange(DEPTH) % 7 + 1), {}),
        (with_column(np.append(random(DEPTH - 1), np.inf)), {}),
        (random(DEPTH, COLUMNS), {"strict_math": True}),
        (random(DEPTH, COLUMNS), {"target": "llvm -mcpu=skylake-avx512"}),
    ],
    ids=["sparse", "decaying", "whole", "infinite", "strict", "no adders"],
)
def test_these_are_multiplied_directly(weights, options):
    assert schedules(compile_layer(weights, **options)).startswith("matmul")
